# Scoring every way to add one literal to a checklist, at every m.

@cython.final
cdef class ChecklistMatrix:
    """Single conditions as bits. Rows come in strands, each of one class (0 or 1) and one weight."""
    cdef BitMatrix matrix
    cdef const intp[::1] labels
    cdef const double[::1] weights
    cdef Binned table
    cdef TestView tests
    cdef intp n_cuts
    cdef readonly intp n_words

    def __init__(self, Binned table, conditions, strands, labels, weights):
        cdef intp[::1] sizes = np.array([len(rows) for rows in strands], np.intp)
        cdef const int32_t[::1] rows
        cdef intp k
        self.table, self.tests, self.n_cuts = table, TestView(conditions), len(conditions.m)
        self.matrix, self.labels, self.weights = BitMatrix(), labels, weights
        self.matrix.lay_out(&sizes[0], sizes.shape[0])
        for k, rows in enumerate(strands):
            memcpy(self.matrix.rows + 64 * self.matrix.word_starts[k], &rows[0], sizes[k] * sizeof(int32_t))
        self.matrix.reserve(self.n_cuts)
        self.n_words = self.matrix.n_words

    def fill(self, intp word, intp stop):
        """Set these words of every cut. Threads may fill different ones."""
        cdef uint8_t counts[BLOCK]
        cdef uint16_t flags[BLOCK]
        cdef intp cut, i, n
        with nogil:
            while word < stop:
                n = min(<intp>BLOCK >> 6, stop - word)
                for cut in range(self.n_cuts):
                    count_test(self.table, self.tests, cut, self.matrix.rows + 64 * word, 64 * n, counts)
                    for i in range(64 * n):
                        flags[i] = counts[i]
                    for i in range(n):
                        self.matrix.row_of(cut)[(word + i) * LANES] = pack_range(flags + 64 * i, 1, 1)
                word += n

    def extend(
        self, const int32_t[:, ::1] sets, const double[::1] costs, const double[::1] targets,
        const double[::1] penalties, double[:, :, ::1] out
    ):
        """For each set and added literal, write the least cost over all m, and the least Gini impurity.

        Class 1 should pass. A wrong row costs its class's cost. The larger of the classes' shortfalls from their
        targets, each times its penalty, costs far more. For the impurity the classes weigh the same in all, since
        otherwise it favours a few rows of a rare class that happen to stand together.
        """
        cdef Tally tally = Tally(self.matrix)
        cdef Buffer memory = Buffer()
        cdef intp n_strands = self.labels.shape[0], size = sets.shape[1], index, m, block, first, n, k, i, raised
        cdef double* yes = <double*>memory.reserve(n_strands * BLOCK * sizeof(double))
        cdef double passing[2][BLOCK]
        cdef double totals[2]
        cdef double* cost
        cdef double* impurity
        cdef double a, b, weight, dear, balance
        tally.clear(size + 1)
        tally.focus(1)
        totals[0] = totals[1] = 0
        for k in range(n_strands):
            totals[self.labels[k]] += self.weights[k] * tally.n_at_least[1][k]
        dear = 1024 * (totals[0] * costs[0] + totals[1] * costs[1])
        balance = totals[0] / max(totals[1], TINY)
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
                                cost[i] = min(cost[i], a * costs[0] + (totals[1] - b) * costs[1] + dear * max(
                                    (targets[0] - (totals[0] - a)) * penalties[0],
                                    (targets[1] - b) * penalties[1], 0.0))
                                b *= balance
                                impurity[i] = min(impurity[i], a * b / max(a + b, TINY) + (
                                    (totals[0] - a) * (totals[0] - b) / max(2 * totals[0] - a - b, TINY)
                                ) if b >= a else INFINITY)


def tally_counts(Binned table, tests, const int32_t[::1] rows, const int64_t[::1] weights):
    """By test, and by the number of its conditions that are met: the rows, and their weight."""
    cdef TestView view = TestView(tests)
    result = np.zeros((view.m.shape[0], LARGEST_TEST + 1, 2), np.int64)
    cdef int64_t[:, :, ::1] tallies = result
    cdef uint8_t counts[BLOCK]
    cdef intp i, n, test, start = 0
    with nogil:
        while start < rows.shape[0]:
            n = min(<intp>BLOCK, rows.shape[0] - start)
            for test in range(view.m.shape[0]):
                count_test(table, view, test, &rows[start], n, counts)
                for i in range(n):
                    tallies[test, counts[i], 0] += 1
                    tallies[test, counts[i], 1] += 1 if weights is None else weights[start + i]
            start += n
    return result
