# Finding and making the splits of M5'. Each column's entries are sorted once, and parted stably.
#
# slot   a row's place in an order that keeps each node's rows together. Entries name their rows by slot
# run    the entries of one column at one node. The rows that it lacks hold zero
#
# An inner cut leaves over a fifth of a node's rows on each side, and Weka tries no other. A column that mostly has one
# value, such as a rare flag, has none. Its outer cuts are the one or two on either side of that value.

cdef enum:
    CUT_BATCH = 128
    NODE_TERM_LIMIT = 512

cdef double CLEAR_CUT_BITS = 25  # what six standard errors save in a large node

cdef struct EntryRun:
    int64_t first
    int32_t length
    int32_t term

cdef struct TargetSums:
    # About a node's mean.
    double weight
    double total
    double squares

cdef struct M5Cut:
    double cost
    double low  # the neighbouring values
    double high
    intp run  # -1 if no cut is allowed

cdef struct CutList:
    intp n
    M5Cut cuts[NODE_TERM_LIMIT]

cdef struct CutSearch:
    TargetSums whole
    double mean
    double least_weight  # of a side
    double noise  # what rounding may leave of a constant side's squares
    double tie
    double step  # by how much a cut must beat another of the same column
    double bar  # the cost to beat
    M5Cut best
    bint is_outer
    bint has_cuts  # in the column in hand
    # Cuts that wait to be costed: each one's left side and neighbouring values.
    intp n
    double weights[CUT_BATCH]
    double totals[CUT_BATCH]
    double squares[CUT_BATCH]
    double lows[CUT_BATCH]
    double highs[CUT_BATCH]


cdef inline double improve_root(double x, double r) noexcept nogil:
    """Newton's step towards x ** -0.2, which never overshoots."""
    cdef double square = r * r
    return r * (1.2 - (0.2 * x * r) * (square * square))


cdef inline double rough_inverse_root(double x) noexcept nogil:
    """Up to 0.01% under x ** -0.2. A float's bits are nearly its logarithm, which gives the first guess."""
    cdef uint64_t bits
    cdef double logarithm
    memcpy(&bits, &x, 8)
    bits = (bits >> 12) | 0x4330000000000000ULL
    memcpy(&logarithm, &bits, 8)
    logarithm = (1.2 * 4503599627370496.0 + 1227.53 * 1099511627776.0) - 0.2 * logarithm
    memcpy(&bits, &logarithm, 8)
    bits <<= 12
    memcpy(&logarithm, &bits, 8)
    return improve_root(x, improve_root(x, logarithm))


cdef inline double root_from_inverse(double x, double r) noexcept nogil:
    return x * ((r * r) * (r * r))


cdef inline double fifth_root(double x) noexcept nogil:
    """Built from basic operations, so that every platform rounds it alike."""
    return root_from_inverse(x, improve_root(x, improve_root(x, rough_inverse_root(x))))


cdef inline double spread_of(double weight, double total, double squares, double noise) noexcept nogil:
    """The variance times the square of the weight. A root would magnify rounding, so that counts as none."""
    cdef double spread = weight * squares - total * total
    return spread if spread > weight * noise else 0


cdef void cost_cuts(CutSearch* search, intp run, bint takes_square_roots) noexcept nogil:
    """Cost the waiting cuts, by each side's weight times a root of its variance."""
    cdef double lefts[CUT_BATCH]
    cdef double rights[CUT_BATCH]
    cdef double floors[CUT_BATCH]
    cdef TargetSums whole = search.whole
    cdef double left, right, cost, noise = search.noise
    cdef intp i, n = search.n
    search.n = 0
    for i in range(n):
        left, right = search.weights[i], whole.weight - search.weights[i]
        lefts[i] = spread_of(left, search.totals[i], search.squares[i], noise)
        rights[i] = spread_of(right, whole.total - search.totals[i], whole.squares - search.squares[i], noise)
    if takes_square_roots:
        for i in range(n):
            floors[i] = sqrt(lefts[i]) + sqrt(rights[i])
    else:
        for i in range(n):
            left, right = search.weights[i], whole.weight - search.weights[i]
            left, right = lefts[i] * (left * left * left), rights[i] * (right * right * right)
            lefts[i], rights[i] = left, right
            floors[i] = (
                root_from_inverse(left, rough_inverse_root(left)) + root_from_inverse(right, rough_inverse_root(right)))
    for i in range(n):
        if floors[i] < search.bar:
            cost = floors[i] if takes_square_roots else fifth_root(lefts[i]) + fifth_root(rights[i])
            if cost < search.bar:
                search.best, search.bar = M5Cut(cost, search.lows[i], search.highs[i], run), cost - search.step


cdef void open_search(
    CutSearch* search, TargetSums whole, double mean, intp n_rows, double tie, bint is_outer
) noexcept nogil:
    search.whole, search.mean, search.n, search.best = whole, mean, 0, M5Cut(INFINITY, 0, 0, -1)
    # The slack is for weights that are not whole, whose sums are rounded.
    search.least_weight = (1 if is_outer else max(1, floor(whole.weight / 5 + 1e-9))) + 1 - 1e-9
    search.noise = (n_rows + 64) * 1e-15 * whole.squares
    search.tie, search.is_outer = tie * whole.weight, is_outer


cdef inline void open_column(CutSearch* search, bint is_category) noexcept nogil:
    # Each cut of a category stands for a column of its own.
    search.step = search.tie if is_category else 1e-4 * search.tie
    search.bar, search.has_cuts = search.best.cost - search.tie, False


cdef bint is_clear(TargetSums side, TargetSums whole) noexcept nogil:
    """Whether a cut's means differ far beyond chance, by Welch's statistic, which one huge target cannot raise.

    The smaller side has too few rows to be believed if it shows less variance than the larger.
    """
    cdef TargetSums rest = TargetSums(
        whole.weight - side.weight, whole.total - side.total, whole.squares - side.squares)
    if side.weight > rest.weight:
        side, rest = rest, side
    cdef double gap = side.total / side.weight - rest.total / rest.weight
    cdef double own = spread_of(side.weight, side.total, side.squares, 0) / (side.weight * side.weight)
    cdef double usual = spread_of(rest.weight, rest.total, rest.squares, 0) / (rest.weight * rest.weight)
    cdef double doubt = whole.weight * (max(own, usual) / side.weight + usual / rest.weight)
    return doubt == 0 or whole.weight / 2 * log2_of(1 + gap * gap / doubt) > CLEAR_CUT_BITS


@cython.final
cdef class M5Splitter:
    """The rows of a growing tree. Threads may work on different nodes at once.

    The entries come sorted, with a spare one at the end, and are rearranged in place.
    """
    cdef Design design
    cdef object owners
    cdef const double[::1] gaps  # by term: how far apart the values beside a cut must be
    cdef double* values
    cdef int32_t* slots
    # By slot.
    cdef double* targets
    cdef double* weights  # NULL if all are 1
    cdef int32_t* positions
    cdef int32_t* moves
    cdef double* spare_values
    cdef int32_t* spare_slots
    cdef bint takes_square_roots
    cdef double tie

    def __init__(self, Design design, double[::1] values, int32_t[::1] slots, const double[::1] gaps, targets, weights,
                 bint takes_square_roots, double variance):
        cdef intp n = len(targets)
        cdef double[:, ::1] floats = np.empty((3, n))
        cdef int32_t[:, ::1] integers = np.empty((3, n), np.int32)
        self.design, self.gaps, self.owners = design, gaps, (values, slots, floats, integers)
        self.values, self.slots, self.spare_values, self.targets = &values[0], &slots[0], &floats[0, 0], &floats[1, 0]
        self.positions, self.moves, self.spare_slots = &integers[0, 0], &integers[1, 0], &integers[2, 0]
        floats.base[1], integers.base[0] = targets, np.arange(n, dtype=np.int32)
        if weights is not None:
            floats.base[2], self.weights = weights, &floats[2, 0]
        self.takes_square_roots = takes_square_roots
        self.tie = 1e-6 * (sqrt(variance) if takes_square_roots else fifth_root(variance))

    cdef inline void add_row(self, TargetSums* sums, intp slot, double mean) noexcept nogil:
        cdef double weight = 1 if self.weights == NULL else self.weights[slot], step = self.targets[slot] - mean
        sums.weight += weight
        sums.total += weight * step
        sums.squares += weight * step * step

    cdef TargetSums sum_rows(self, intp start, intp stop, double mean) noexcept nogil:
        cdef TargetSums sums = TargetSums(0, 0, 0)
        cdef intp slot
        for slot in range(start, stop):
            self.add_row(&sums, slot, mean)
        return sums

    cdef inline void offer(self, CutSearch* search, intp run, TargetSums left, double low, double high) noexcept nogil:
        cdef intp n = search.n
        if search.is_outer:  # keep just the last cut below the middle, and the first above it
            if 2 * left.weight < search.whole.weight:
                n = 0
            elif n and 2 * search.weights[n - 1] >= search.whole.weight:
                return
        search.has_cuts = True
        search.weights[n], search.totals[n], search.squares[n] = left.weight, left.total, left.squares
        search.lows[n], search.highs[n], search.n = low, high, n + 1
        if n + 1 == CUT_BATCH:
            cost_cuts(search, run, self.takes_square_roots)

    cdef void scan(self, CutSearch* search, intp index, EntryRun run, intp n_rows) noexcept nogil:
        """Offer a column's cuts. The last are left waiting."""
        cdef const double* values = self.values + run.first
        cdef const int32_t* slots = self.slots + run.first
        cdef TargetSums left = TargetSums(0, 0, 0), stored = TargetSums(0, 0, 0)
        cdef double last = 0, mean = search.mean, gap = self.gaps[run.term]
        cdef double least = search.least_weight, most = search.whole.weight - search.least_weight
        cdef intp i, stop = run.length
        cdef bint has_zeros = run.length < n_rows
        if has_zeros:
            for i in range(run.length):
                self.add_row(&stored, slots[i], mean)
                stop -= values[i] > 0
            if stored.weight < least:
                return
        i = 0
        while True:
            while i < stop and left.weight <= most:
                if i + STEPS_AHEAD < stop:
                    prefetch(self.targets + slots[i + STEPS_AHEAD])
                if left.weight >= least and values[i] - last >= gap:
                    self.offer(search, index, left, last, values[i])
                last = values[i]
                self.add_row(&left, slots[i], mean)
                i += 1
            if not has_zeros or left.weight > most:
                break
            if left.weight >= least and -last >= gap:
                self.offer(search, index, left, last, 0)
            left.weight += search.whole.weight - stored.weight
            left.total += search.whole.total - stored.total
            left.squares += search.whole.squares - stored.squares
            last, stop, has_zeros = 0, run.length, False

    cdef M5Cut find(
        self, intp n_rows, double mean, TargetSums whole, const EntryRun* runs, intp n_runs, CutList* clear,
        StopFlag flag,
    ) noexcept nogil:
        """The best of the inner cuts and the clear outer ones. With none of those, the best outer cut.

        The clear ones are also listed, in order.
        """
        cdef CutSearch search, outer
        cdef TargetSums left
        cdef intp index, i
        cdef bint is_category
        clear.n = 0
        open_search(&search, whole, mean, n_rows, self.tie, False)
        open_search(&outer, whole, mean, n_rows, self.tie, True)
        for index in range(n_runs):
            if flag.is_set:
                return M5Cut(INFINITY, 0, 0, -1)
            is_category = self.design.readings[runs[index].term].first_rank >= 0
            open_column(&search, is_category)
            self.scan(&search, index, runs[index], n_rows)
            if not search.has_cuts and outer.least_weight < search.least_weight:
                open_column(&outer, is_category)
                self.scan(&outer, index, runs[index], n_rows)
                for i in range(outer.n):
                    left = TargetSums(outer.weights[i], outer.totals[i], outer.squares[i])
                    if is_clear(left, whole):
                        self.offer(&search, index, left, outer.lows[i], outer.highs[i])
                        if clear.n < NODE_TERM_LIMIT:
                            clear.cuts[clear.n] = M5Cut(0, outer.lows[i], outer.highs[i], index)
                            clear.n += 1
                cost_cuts(&outer, index, self.takes_square_roots)
            cost_cuts(&search, index, self.takes_square_roots)
        # Outer cuts use up a column a level, which is in vain if there are more columns than a node's model can take.
        return search.best if search.best.run >= 0 or n_runs > NODE_TERM_LIMIT else outer.best

    cdef void move_values(self, double* by_slot, intp start, intp stop) noexcept nogil:
        cdef intp slot
        for slot in range(start, stop):
            self.spare_values[self.moves[slot]] = by_slot[slot]
        memcpy(by_slot + start, self.spare_values + start, (stop - start) * sizeof(double))

    cdef intp move_rows(self, intp start, intp stop, EntryRun run, double low) noexcept nogil:
        """Put the rows whose value is at most `low` first, note each one's new slot, and return where they end."""
        cdef int32_t zeros_go_right = low < 0, goes_right
        cdef intp i, left = start, right, middle = stop
        if run.length < stop - start:
            for i in range(start, stop):
                self.moves[i] = zeros_go_right
        for i in range(run.first, run.first + run.length):
            self.moves[self.slots[i]] = self.values[i] > low
        for i in range(start, stop):
            middle -= self.moves[i]
        right = middle
        for i in range(start, stop):
            goes_right = self.moves[i]
            self.moves[i] = <int32_t>(left + goes_right * (right - left))
            left, right = left + 1 - goes_right, right + goes_right
        self.move_values(self.targets, start, stop)
        if self.weights != NULL:
            self.move_values(self.weights, start, stop)
        for i in range(start, stop):
            self.spare_slots[self.moves[i]] = self.positions[i]
        memcpy(self.positions + start, self.spare_slots + start, (stop - start) * sizeof(int32_t))
        return middle

    cdef intp part_run(self, EntryRun run, intp start, int32_t middle) noexcept nogil:
        """Part a run after its rows have moved, and return the length of the left part."""
        cdef double* values = self.values + run.first
        cdef int32_t* slots = self.slots + run.first
        cdef double* right_values = self.spare_values + start
        cdef int32_t* right_slots = self.spare_slots + start
        cdef double held[4]
        cdef int32_t moved[4]
        cdef intp k, i = 0, n_left = 0
        # As in part_block, the loads go first.
        while i + 4 <= run.length:
            for k in range(4 if i + 4 + STEPS_AHEAD <= run.length else 0):
                prefetch(self.moves + slots[i + k + STEPS_AHEAD])
            for k in range(4):
                held[k], moved[k] = values[i + k], self.moves[slots[i + k]]
            for k in range(4):
                values[n_left] = right_values[i + k - n_left] = held[k]
                slots[n_left] = right_slots[i + k - n_left] = moved[k]
                n_left += moved[k] < middle
            i += 4
        for k in range(i, run.length):
            held[0], moved[0] = values[k], self.moves[slots[k]]
            values[n_left] = right_values[k - n_left] = held[0]
            slots[n_left] = right_slots[k - n_left] = moved[0]
            n_left += moved[0] < middle
        memcpy(values + n_left, right_values, (run.length - n_left) * sizeof(double))
        memcpy(slots + n_left, right_slots, (run.length - n_left) * sizeof(int32_t))
        return n_left

    cdef inline bint varies(self, EntryRun run, intp n_rows) noexcept nogil:
        if run.length == n_rows:
            return self.values[run.first] < self.values[run.first + run.length - 1]
        return run.length > (self.weights == NULL)
