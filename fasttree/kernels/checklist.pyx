# Scoring every way to add one literal to a checklist, at every m.

@cython.final
cdef class ChecklistMatrix:
    """Single conditions as bits. Rows come in strands, each of one class (0 or 1) and one weight."""
    cdef BitMatrix matrix
    cdef const intp[::1] labels
    cdef const double[::1] weights
    cdef intp n_cuts

    def __init__(self, Binned table, conditions, strands, labels, weights, StopFlag stop):
        cdef TestView tests = TestView(conditions)
        cdef intp[::1] sizes = np.array([len(rows) for rows in strands], np.intp)
        cdef const int32_t[::1] rows
        cdef uint8_t counts[BLOCK]
        cdef uint16_t flags[BLOCK]
        cdef intp k, word, cut, i
        self.matrix, self.labels, self.weights, self.n_cuts = BitMatrix(), labels, weights, tests.m.shape[0]
        self.matrix.lay_out(&sizes[0], sizes.shape[0])
        for k, rows in enumerate(strands):
            memcpy(self.matrix.rows + 64 * self.matrix.word_starts[k], &rows[0], sizes[k] * sizeof(int32_t))
        self.matrix.reserve(self.n_cuts)
        with nogil:
            for word in range(self.matrix.n_words):
                for cut in range(0 if stop.is_set else self.n_cuts):
                    count_test(table, tests, cut, self.matrix.rows + 64 * word, 64, counts)
                    for i in range(64):
                        flags[i] = counts[i]
                    self.matrix.row_of(cut)[word * LANES] = pack_range(flags, 1, 1)

    def extend(
        self, const int32_t[:, ::1] sets, const double[::1] costs, const double[::1] floors, double[:, :, ::1] out
    ):
        """For each set and added literal, write the least cost over all m, and the least Gini impurity.

        Class 1 should pass. A wrong row costs its class's cost, and weight short of a class's floor far more.
        """
        cdef Tally tally = Tally(self.matrix)
        cdef Buffer memory = Buffer()
        cdef intp n_strands = self.labels.shape[0], size = sets.shape[1], index, m, block, first, n, k, i, raised
        cdef double* yes = <double*>memory.reserve(n_strands * BLOCK * sizeof(double))
        cdef double passing[2][BLOCK]
        cdef double totals[2]
        cdef double* cost
        cdef double* impurity
        cdef double a, b, weight, dear
        tally.clear(size + 1)
        tally.focus(1)
        totals[0] = totals[1] = 0
        for k in range(n_strands):
            totals[self.labels[k]] += self.weights[k] * tally.n_at_least[1][k]
        dear = 1024 * (totals[0] * costs[0] + totals[1] * costs[1])
        out[:] = INFINITY
        with nogil:
            for index in range(sets.shape[0]):
                if size:
                    tally.hold(&sets[index, 0], size)
                for m in range(1, size + 2, 2):
                    tally.focus(m)
                    for block in range((self.n_cuts + CUTS_A_BLOCK - 1) // CUTS_A_BLOCK):
                        first = block * CUTS_A_BLOCK
                        n = 2 * min(<intp>CUTS_A_BLOCK, self.n_cuts - first)
                        tally.count_additions(first, n >> 1, yes)
                        memset(passing, 0, sizeof(passing))
                        for k in range(n_strands):
                            cost, weight = passing[self.labels[k]], self.weights[k]
                            for i in range(2 * n):
                                cost[i] += weight * yes[k * BLOCK + i]
                        cost, impurity = &out[0, index, 2 * first], &out[1, index, 2 * first]
                        for raised in range(1 + (m <= size)):
                            for i in range(n):
                                a, b = passing[0][raised * n + i], passing[1][raised * n + i]
                                cost[i] = min(cost[i], a * costs[0] + (totals[1] - b) * costs[1] + dear * (
                                    max(floors[0] - (totals[0] - a), 0.0) + max(floors[1] - b, 0.0)))
                                impurity[i] = min(impurity[i], a * b / max(a + b, TINY) + (
                                    (totals[0] - a) * (totals[1] - b) / max(totals[0] + totals[1] - a - b, TINY)
                                ) if b * totals[0] >= a * totals[1] else INFINITY)
