# Routing raw rows down a tree that forks or blends. The arrays are those of fasttree.model.branching.

cdef enum:
    YES_NO, BY_CATEGORY, BY_COUNT


cdef struct Leg:
    # A node's rows on the stack: its own, and those that it shares with its siblings. The stack is free from `top`.
    intp node
    intp start
    intp stop
    intp shared_start
    intp shared_stop
    intp top


cdef class Journey:
    """Rows on their way to a tree's leaves. `out` takes each row's leaf, or by row and class, the leaves' mixture."""
    cdef Columns columns
    cdef TestView tests
    cdef const int32_t[::1] first_child
    cdef const double[::1] condition_shares
    cdef const double[:, ::1] probabilities
    cdef bint blends, mixes
    cdef intp first
    cdef intp[::1] leaves
    cdef double[:, ::1] mixtures

    def __init__(self, Columns columns, tree, intp first, out):
        self.columns, self.tests, self.first_child, self.first = columns, TestView(tree.tests), tree.first_child, first
        self.blends, self.mixes = tree.blending is not None, out.ndim == 2
        if self.blends:
            self.condition_shares = tree.blending.condition_shares
        if self.mixes:
            self.probabilities, self.mixtures = np.ascontiguousarray(tree.probabilities), out
        else:
            self.leaves = out

    cdef void arrive(self, intp leaf, const int32_t* rows, const double* shares, intp n) noexcept nogil:
        cdef intp i, k
        cdef double* mixture
        if not self.mixes:
            for i in range(n):
                self.leaves[rows[i] - self.first] = leaf
            return
        cdef const double* probabilities = &self.probabilities[leaf, 0]
        for i in range(n):
            mixture = &self.mixtures[rows[i] - self.first, 0]
            for k in range(self.mixtures.shape[1]):
                mixture[k] += shares[i] * probabilities[k]

    cdef inline double missing_mark(self, intp condition) noexcept nogil:
        """A value is missing just if it is NaN or equals this."""
        return NAN if self.tests.levels(condition) == NULL else 0


@cython.final
cdef class ForkJourney(Journey):
    """A tile of rows is parted node by node. Each row meets its leaves from first to last, so its sums are fixed."""
    cdef const uint8_t[::1] kinds
    cdef const int32_t[::1] n_children, least_counts, missing_children
    cdef const double[::1] node_shares
    cdef Buffer pending, row_memory, share_memory, spare_memory, size_memory
    cdef int32_t* rows
    cdef double* shares
    cdef double* spare_shares
    cdef int32_t* spare_rows
    cdef int32_t* branches
    cdef int32_t* taken

    def __init__(self, Columns columns, tree, intp first, out):
        super().__init__(columns, tree, first, out)
        self.pending, self.row_memory, self.share_memory = Buffer(), Buffer(), Buffer()
        self.spare_memory, self.size_memory = Buffer(), Buffer()
        self.spare_shares = <double*>self.spare_memory.reserve((TILE + 1) * (sizeof(double) + 3 * sizeof(int32_t)))
        self.spare_rows = <int32_t*>(self.spare_shares + TILE + 1)
        self.branches = self.spare_rows + TILE + 1
        self.taken = self.branches + TILE + 1
        if self.blends:
            self.node_shares = tree.blending.node_shares
        forks = tree.forks
        self.kinds = np.zeros(tree.n_nodes, np.uint8) if forks is None else forks.kinds
        if forks is not None:
            self.n_children, self.least_counts = forks.n_children, forks.least_counts
            self.missing_children = forks.missing_children

    def run(self, intp stop):
        cdef intp i, n, start = self.first
        cdef Leg leg
        with nogil:
            while start < stop:
                n = min(<intp>TILE, stop - start)
                self.make_room(n)
                for i in range(n):
                    self.rows[i], self.shares[i] = <int32_t>(start + i), 1
                self.queue(Leg(0, 0, n, 0, 0, n))
                while self.pending.used:
                    self.pending.used -= sizeof(Leg)
                    leg = (<Leg*>(self.pending.data + self.pending.used))[0]
                    self.visit(leg)
                start += n

    cdef int make_room(self, intp n) except -1 nogil:
        self.rows = <int32_t*>self.row_memory.reserve((n + 1) * sizeof(int32_t))
        self.shares = <double*>self.share_memory.reserve((n + 1) * sizeof(double))
        return 0

    cdef inline int queue(self, Leg leg) except -1 nogil:
        if leg.start < leg.stop or leg.shared_start < leg.shared_stop:
            (<Leg*>self.pending.append(sizeof(Leg)))[0] = leg
        return 0

    cdef inline void copy_in(self, intp to, const int32_t* rows, const double* shares, intp n) noexcept nogil:
        memcpy(self.rows + to, rows, n * sizeof(int32_t))
        memcpy(self.shares + to, shares, n * sizeof(double))

    cdef int visit(self, Leg leg) except -1 nogil:
        cdef intp i, n = leg.stop - leg.start
        self.make_room(leg.top + 3 * (n + leg.shared_stop - leg.shared_start))
        if leg.shared_start < leg.shared_stop:
            self.copy_in(leg.top, self.rows + leg.start, self.shares + leg.start, n)
            for i in range(leg.shared_start, leg.shared_stop):
                self.rows[leg.top + n] = self.rows[i]
                self.shares[leg.top + n] = self.shares[i] * self.node_shares[leg.node]
                n += 1
            leg = Leg(leg.node, leg.top, leg.top + n, 0, 0, leg.top + n)
        if self.first_child[leg.node] < 0:
            self.arrive(leg.node, self.rows + leg.start, self.shares + leg.start, n)
            return 0
        if self.kinds[leg.node] == YES_NO:
            return self.part_in_two(leg)
        if self.kinds[leg.node] == BY_CATEGORY:
            self.branch_by_category(leg.node, self.rows + leg.start, n)
        else:
            self.branch_by_count(leg.node, self.rows + leg.start, n)
        return self.part_by_branch(leg)

    cdef void count_met(self, intp node, const int32_t* rows, intp n, uint8_t* counts) noexcept nogil:
        cdef double values[BLOCK]
        cdef intp index
        memset(counts, 0, n)
        for index in range(self.tests.starts[node], self.tests.starts[node + 1]):
            self.columns.read(self.tests.conditions[index].column, rows, 0, n, values)
            self.tests.count_values(index, values, n, counts)

    cdef void share_passing(self, intp node, const int32_t* rows, intp n, double* passing) noexcept nogil:
        cdef double values[BLOCK]
        cdef uint8_t met[BLOCK]
        cdef intp i, index
        cdef double mark, share
        if not self.blends:
            self.count_met(node, rows, n, met)
            for i in range(n):
                passing[i] = met[i] >= self.tests.m[node]
            return
        for i in range(n):
            passing[i] = 1
        for index in range(self.tests.starts[node], self.tests.starts[node + 1]):
            self.columns.read(self.tests.conditions[index].column, rows, 0, n, values)
            memset(met, 0, n)
            self.tests.count_values(index, values, n, met)
            mark, share = self.missing_mark(index), self.condition_shares[index]
            for i in range(n):
                passing[i] *= share if (values[i] != values[i]) | (values[i] == mark) else <double>met[i]
        if not self.mixes:
            for i in range(n):
                passing[i] = passing[i] >= 0.5

    cdef int part_in_two(self, Leg leg) except -1 nogil:
        cdef double passing[BLOCK]
        cdef intp i, n, start = leg.start, n_yes = 0
        cdef intp base = leg.start if leg.stop == leg.top else leg.top
        cdef intp middle = base, child = self.first_child[leg.node]
        cdef int32_t row
        cdef double share
        while start < leg.stop:
            n = min(<intp>BLOCK, leg.stop - start)
            self.share_passing(leg.node, self.rows + start, n, passing)
            for i in range(n):
                row, share = self.rows[start + i], self.shares[start + i]
                self.spare_rows[n_yes] = self.rows[middle] = row
                self.spare_shares[n_yes], self.shares[middle] = share * passing[i], share * (1 - passing[i])
                n_yes += passing[i] > 0
                middle += passing[i] < 1
            start += n
        self.copy_in(middle, self.spare_rows, self.spare_shares, n_yes)
        self.queue(Leg(child + 1, base, middle, 0, 0, middle))
        return self.queue(Leg(child, middle, middle + n_yes, 0, 0, middle + n_yes))

    cdef void branch_by_category(self, intp node, const int32_t* rows, intp n) noexcept nogil:
        """A row to be shared takes the branch after the last."""
        cdef double codes[BLOCK]
        cdef int32_t n_children = self.n_children[node], code, missing = self.missing_children[node]
        cdef intp i, size, start = 0, column = self.tests.conditions[self.tests.starts[node]].column
        if self.mixes:
            missing = n_children
        while start < n:
            size = min(<intp>BLOCK, n - start)
            self.columns.read(column, rows + start, 0, size, codes)
            for i in range(size):
                code = <int32_t>codes[i]
                if missing < 0 and not 0 < code <= n_children:
                    missing = self.largest_share(node)
                self.branches[start + i] = code - 1 if 0 < code <= n_children else missing
            start += size

    cdef int32_t largest_share(self, intp node) noexcept nogil:
        cdef int32_t branch, best = 0, child = self.first_child[node]
        for branch in range(self.n_children[node] if self.blends else 0):
            if self.node_shares[child + branch] > self.node_shares[child + best]:
                best = branch
        return best

    cdef void branch_by_count(self, intp node, const int32_t* rows, intp n) noexcept nogil:
        cdef uint8_t counts[BLOCK]
        cdef intp i, size, child, start = 0
        memset(self.branches, 0, n * sizeof(int32_t))
        while start < n:
            size = min(<intp>BLOCK, n - start)
            self.count_met(node, rows + start, size, counts)
            for child in range(self.first_child[node] + 1, self.first_child[node] + self.n_children[node]):
                for i in range(size):
                    self.branches[start + i] += counts[i] >= self.least_counts[child]
            start += size

    cdef int part_by_branch(self, Leg leg) except -1 nogil:
        """A counting sort that touches only the branches taken, since a node may have thousands."""
        cdef intp i, n = leg.stop - leg.start, n_taken = 0, n_children = self.n_children[leg.node], start = 0, size
        cdef intp child = self.first_child[leg.node]
        cdef int32_t branch
        # By branch: where its rows end, and where they start. All zero between calls.
        self.size_memory.append(max(2 * (n_children + 1) * <intp>sizeof(int32_t) - self.size_memory.used, 0))
        cdef int32_t* ends = <int32_t*>self.size_memory.data
        cdef int32_t* starts = ends + n_children + 1
        for i in range(n):
            branch = self.taken[n_taken] = self.branches[i]
            n_taken += ends[branch] == 0
            ends[branch] += 1
        for i in range(n_taken):
            size = ends[self.taken[i]]
            starts[self.taken[i]] = ends[self.taken[i]] = <int32_t>start
            start += size
        for i in range(n):
            start = ends[self.branches[i]]
            ends[self.branches[i]] += 1
            self.spare_rows[start], self.spare_shares[start] = self.rows[leg.start + i], self.shares[leg.start + i]
        self.copy_in(leg.start, self.spare_rows, self.spare_shares, n)
        start = leg.start
        cdef intp shared_start = start + starts[n_children], shared_stop = start + ends[n_children]
        cdef bint has_shared = shared_start < shared_stop
        for i in range(n_children if has_shared else n_taken):
            branch = <int32_t>(n_children - 1 - i) if has_shared else self.taken[i]
            size = shared_stop - shared_start if has_shared and self.node_shares[child + branch] > 0 else 0
            self.queue(Leg(
                child + branch, start + starts[branch], start + ends[branch], shared_start, shared_start + size,
                leg.top))
        for i in range(n_taken):
            starts[self.taken[i]] = ends[self.taken[i]] = 0
        return 0


def first_likeliest(const double[:, ::1] probabilities, const intp[::1] class_order, double tie):
    """For each row, the first class in an order whose probability is within `tie` of the highest."""
    result = np.zeros(probabilities.shape[0], np.intp)
    cdef intp[::1] chosen = result
    cdef intp row, k, best
    cdef double highest
    with nogil:
        for row in range(probabilities.shape[0]):
            highest, best = 0, 0
            for k in range(probabilities.shape[1]):
                highest = max(highest, probabilities[row, k])
            for k in range(class_order.shape[0] - 1, -1, -1):
                best += (k - best) * (probabilities[row, class_order[k]] >= highest - tie)
            chosen[row] = class_order[best]
    return result
