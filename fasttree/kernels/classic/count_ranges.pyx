# X-of-N: merging neighbouring counts into branches, and parting a node's rows by them.

cdef double BITS_A_CELL = 1.0  # to state one class's share of one branch


cdef inline double cell_bits(double weight) noexcept nogil:
    """What a class's weight in a branch adds to the branch's length, beside the term of the whole branch."""
    return BITS_A_CELL * (weight > 0) - xlog2x(weight)


@cython.final
cdef class CountTable:
    """Units by count of true conditions, and then by the scorer's classes."""
    cdef Scorer scorer
    cdef Buffer memory
    cdef double* units
    cdef intp n_counts
    cdef intp n_ranges
    cdef int32_t least_counts[LARGEST_TEST + 2]  # of each range, and then n_counts

    def __init__(self, Scorer scorer):
        self.scorer, self.memory = scorer, Buffer()

    cdef int clear(self, intp n_counts) except -1 nogil:
        self.n_counts = n_counts
        self.units = <double*>self.memory.zeros((n_counts + 1) * self.scorer.n_classes * sizeof(double))
        return 0

    cdef double length_of(self, const double* units, double least_rows) noexcept nogil:
        """The bits that a branch's classes take. They are infinite if it is too small."""
        cdef double weight = 0, n_rows = 0, bits = 0
        cdef intp k
        for k in range(self.scorer.n_classes):
            if units[k]:
                weight += units[k] * self.scorer.scales[k]
                n_rows += units[k] * self.scorer.sizes[k]
                bits += cell_bits(units[k] * self.scorer.scales[k])
        return bits + xlog2x(weight) if n_rows >= least_rows else INFINITY

    cdef double unmerged_length(self) noexcept nogil:
        cdef double bits = 0
        cdef intp count
        for count in range(self.n_counts):
            bits += self.length_of(self.units + count * self.scorer.n_classes, 0)
        return bits

    cdef double merge(self, double bits_a_branch) noexcept nogil:
        """Find the two or more ranges of least length, and return the bits that they save. It is -inf with none."""
        cdef double lengths[LARGEST_TEST + 2]  # of the counts below each
        cdef int32_t starts[LARGEST_TEST + 2]
        cdef intp k, start, stop, n_classes = self.scorer.n_classes
        cdef double* units = self.units + self.n_counts * n_classes
        cdef double length = 0
        lengths[0] = 0
        for stop in range(1, self.n_counts + 1):
            lengths[stop] = INFINITY
            memset(units, 0, n_classes * sizeof(double))
            for start in range(stop - 1, -1, -1):
                for k in range(n_classes):
                    units[k] += self.units[start * n_classes + k]
                length = self.length_of(units, self.scorer.least_rows) + bits_a_branch
                if lengths[start] + length < lengths[stop] - self.scorer.tolerance and stop - start < self.n_counts:
                    lengths[stop], starts[stop] = lengths[start] + length, <int32_t>start
        self.n_ranges, stop = 0, self.n_counts
        if lengths[stop] == INFINITY:
            return -INFINITY
        while stop:
            self.n_ranges, stop = self.n_ranges + 1, starts[stop]
        stop = self.n_counts
        for k in range(self.n_ranges, -1, -1):
            self.least_counts[k], stop = <int32_t>stop, starts[stop] if stop else 0
        return length + bits_a_branch - lengths[self.n_counts]


cdef void part_by_ranges(
    Rows rows, intp start, intp stop, const uint8_t* counts, CountTable table, int64_t* ends
) noexcept nogil:
    """Put a span's rows in order of range, and write where each range ends. `counts` are from `start`."""
    cdef int64_t next_free[LARGEST_TEST + 2]
    cdef uint8_t range_of[LARGEST_TEST + 1]
    cdef intp i, at
    for i in range(table.n_ranges):
        memset(range_of + table.least_counts[i], <int>i, table.least_counts[i + 1] - table.least_counts[i])
        ends[i] = 0
    for i in range(stop - start):
        ends[range_of[counts[i]]] += 1
    at = start
    for i in range(table.n_ranges):
        next_free[i], at = at, at + ends[i]
        ends[i] = at
    for i in range(start, stop):
        at = next_free[range_of[counts[i - start]]]
        next_free[range_of[counts[i - start]]] = at + 1
        rows.spare_order[at] = rows.order[i]
        if rows.is_weighted:
            rows.spare_weights[at] = rows.weights[i]
    memcpy(&rows.order[start], &rows.spare_order[start], (stop - start) * sizeof(int32_t))
    if rows.is_weighted:
        memcpy(&rows.weights[start], &rows.spare_weights[start], (stop - start) * sizeof(int64_t))


def split_by_counts(
    Rows rows, scoring, tests, const int64_t[:, :, ::1] spans, const int64_t[:, ::1] totals, double bits_a_branch
):
    """Part each node's rows by its test, with the counts merged as all those rows suggest.

    Returns each node's number of children, and each child's least count, and its span and total for each class.
    """
    cdef Scorer scorer = Scorer(scoring)
    cdef CountTable table = CountTable(scorer)
    cdef TestView view = TestView(tests)
    cdef Buffer count_memory = Buffer(), least_counts = Buffer(), children = Buffer()
    cdef int32_t[::1] n_children = np.zeros(spans.shape[0], np.int32)
    cdef int64_t ends[LARGEST_TEST + 2]
    cdef intp node, i, k, n, start, stop, count, n_labels = totals.shape[1]
    cdef uint8_t* counts
    cdef int64_t* child
    cdef int64_t* first_child
    with nogil:
        for node in range(spans.shape[0]):
            scorer.open_node(&totals[node, 0])
            table.clear(view.starts[node + 1] - view.starts[node] + 1)
            count_memory.used = 0
            for k in range(scorer.n_classes):
                start, stop = spans[node, scorer.labels[k], 0], spans[node, scorer.labels[k], 1]
                while start < stop:
                    n = min(<intp>BLOCK, stop - start)
                    count_memory.reserve(count_memory.used + BLOCK)
                    counts = <uint8_t*>count_memory.append(n)
                    count_test(rows.table, view, node, &rows.order[start], n, counts)
                    for i in range(n):
                        table.units[counts[i] * scorer.n_classes + k] += (
                            rows.weights[start + i] if rows.is_weighted else 1)
                    start += n
            if table.merge(bits_a_branch) == -INFINITY:
                continue
            n_children[node], counts = <int32_t>table.n_ranges, <uint8_t*>count_memory.data
            memcpy(least_counts.append(4 * table.n_ranges), table.least_counts, 4 * table.n_ranges)
            first_child = <int64_t*>children.append(table.n_ranges * n_labels * 3 * sizeof(int64_t))
            for k in range(scorer.n_classes):
                start, stop = spans[node, scorer.labels[k], 0], spans[node, scorer.labels[k], 1]
                part_by_ranges(rows, start, stop, counts, table, ends)
                counts += stop - start
                for i in range(table.n_ranges):
                    child = first_child + 3 * (i * n_labels + scorer.labels[k])
                    child[0], child[1], start = start, ends[i], ends[i]
                    for count in range(table.least_counts[i], table.least_counts[i + 1]):
                        child[2] += <int64_t>table.units[count * scorer.n_classes + k]
    return np.asarray(n_children), least_counts.to_array(np.int32), children.to_array(np.int64).reshape(-1, n_labels, 3)
