# Scoring splits in blocks, and keeping the best.

@cython.final
cdef class Sweep:
    """Finds the first best of many splits, offered one at a time as `side` changes."""
    cdef Scorer scorer
    cdef double[::1] side
    cdef double[:, ::1] queued
    cdef double costs[BLOCK]
    cdef int64_t tags[BLOCK]
    cdef intp n_queued
    cdef bint is_bounding
    cdef double merit
    cdef int64_t tag  # of the best split, or when bounding, of the last above the floor
    cdef int64_t first_tag

    def __init__(self, Scorer scorer):
        self.scorer = scorer
        self.side = np.empty(scorer.labels.shape[0])
        self.queued = np.empty((scorer.labels.shape[0], BLOCK))

    cdef inline void start(self) noexcept nogil:
        self.n_queued = 0
        self.is_bounding = False
        self.merit = -INFINITY
        self.tag = self.first_tag = -1

    cdef inline void start_bounding(self, double floor_merit) noexcept nogil:
        """Find instead the first and last splits, of any size, that beat a floor."""
        self.start()
        self.is_bounding = True
        self.merit = floor_merit

    cdef inline void set_side(self, const double* counts) noexcept nogil:
        cdef intp k
        for k in range(self.scorer.n_classes):
            self.side[k] = 0 if counts == NULL else counts[k]

    cdef inline void add(self, const double* counts) noexcept nogil:
        cdef intp k
        for k in range(self.scorer.n_classes):
            self.side[k] += counts[k]

    cdef inline void offer(self, int64_t tag, double cost) noexcept nogil:
        cdef double* column = &self.queued[0, self.n_queued]
        cdef intp k
        for k in range(self.scorer.n_classes):
            column[k * BLOCK] = self.side[k]
        self.costs[self.n_queued] = cost
        self.tags[self.n_queued] = tag
        self.n_queued += 1
        if self.n_queued == BLOCK:
            self.finish()

    cdef void offer_sums(self, const double* counts, intp n, int64_t first_tag, double cost) noexcept nogil:
        """Add n rows of class counts in turn, and offer the side after each."""
        cdef intp i, k, size, n_classes = self.scorer.n_classes
        cdef double* out
        cdef double total
        while n > 0:
            size = min(n, BLOCK - self.n_queued)
            for k in range(n_classes):
                out, total = &self.queued[k, self.n_queued], self.side[k]
                for i in range(size):
                    total += counts[i * n_classes + k]
                    out[i] = total
                self.side[k] = total
            for i in range(size):
                self.costs[self.n_queued + i] = cost
                self.tags[self.n_queued + i] = first_tag + i
            self.n_queued += size
            counts, first_tag, n = counts + size * n_classes, first_tag + size, n - size
            if self.n_queued == BLOCK:
                self.finish()

    cdef void finish(self) noexcept nogil:
        cdef double merits[BLOCK]
        cdef double bar = self.merit + self.scorer.tolerance
        cdef intp i
        self.scorer.score(&self.queued[0, 0], self.costs, self.n_queued, self.is_bounding, merits)
        for i in range(self.n_queued):
            if merits[i] > bar:
                self.tag = self.tags[i]
                if self.first_tag < 0:
                    self.first_tag = self.tag
                if not self.is_bounding:
                    self.merit = merits[i]
                    bar = self.merit + self.scorer.tolerance
        self.n_queued = 0

    cdef double merit_of(self, const double* counts, double cost) noexcept nogil:
        self.start()
        self.set_side(counts)
        self.offer(0, cost)
        self.finish()
        return self.merit
