# The order of the training rows, and samples of them.

def group_by_class(const intp[::1] labels, intp n_classes):
    """The rows in order of class, without those labelled -1, and where each class starts and the last ends."""
    bounds = np.zeros(n_classes + 2, np.int64)
    cdef int64_t[::1] next_free = bounds
    cdef intp row
    with nogil:
        for row in range(labels.shape[0]):
            next_free[labels[row] + 2] += labels[row] >= 0
    np.cumsum(bounds, out=bounds)
    order = np.empty(bounds[n_classes + 1], np.int32)
    cdef int32_t[::1] out = order
    with nogil:
        for row in range(labels.shape[0]):
            if labels[row] >= 0:
                out[next_free[labels[row] + 1]] = <int32_t>row
                next_free[labels[row] + 1] += 1
    return order, bounds[:n_classes + 1]


cdef void draw_rows(
    const int32_t* rows, const int64_t* weights, int64_t total, intp n_draws, uint64_t seed, int32_t* out
) noexcept nogil:
    """Draw one unit of weight from each of n equal stretches of the total. NULL weights are all 1.

    A row of weight w is thus drawn just as w copies of it would be, and n = total takes every copy.
    With NULL rows, it gives their positions.
    """
    cdef int64_t width = total // n_draws, excess = total % n_draws, carried = 0
    cdef int64_t start = 0, passed = 0, length, unit
    cdef intp i, at = 0
    for i in range(n_draws):
        carried += excess
        length = width + (carried >= n_draws)
        carried -= n_draws * (carried >= n_draws)
        unit = start + min(<int64_t>(<int64_t>(scramble(seed + i) >> 32) * (length / 4294967296.0)), length - 1)
        start += length
        if weights == NULL:
            at = unit
        else:
            while passed + weights[at] <= unit:
                passed += weights[at]
                at += 1
        out[i] = <int32_t>at if rows == NULL else rows[at]


def draw(const int32_t[::1] rows, int64_t[::1] weights, intp n_draws, uint64_t seed):
    """A sample of the rows in proportion to their weights, or all their copies if those are fewer."""
    cdef int64_t total = rows.shape[0] if weights is None else np.sum(weights)
    sample = np.empty(min(n_draws, total), np.int32)
    cdef int32_t[::1] out = sample
    if out.shape[0]:
        draw_rows(&rows[0], NULL if weights is None else &weights[0], total, out.shape[0], scramble(seed), &out[0])
    return sample


@cython.final
cdef class Rows:
    """Rows of a binned table, in an order that keeps each span together. Weights and targets move with it."""
    cdef Binned table
    cdef int32_t[::1] order
    cdef int32_t[::1] spare_order
    cdef int64_t[::1] weights
    cdef int64_t[::1] spare_weights
    cdef int64_t[::1] targets
    cdef int64_t[::1] spare_targets
    cdef bint is_weighted, is_numeric
    cdef double per_square
    cdef cython.pymutex histogram_lock

    def __init__(self, Binned table, order, weights, targets=None, int n_bits=0):
        self.table = table
        self.order = order
        self.spare_order = np.empty_like(order)
        self.is_weighted, self.is_numeric = weights is not None, targets is not None
        if self.is_weighted:
            self.weights = weights
            self.spare_weights = np.empty_like(weights)
        if self.is_numeric:
            self.targets = targets
            self.spare_targets = np.empty_like(targets)
            self.per_square = ldexp(1, -n_bits)

    cdef inline int64_t* weights_from(self, intp position) noexcept nogil:
        return &self.weights[position] if self.is_weighted else NULL

    cdef inline int64_t* targets_from(self, intp position) noexcept nogil:
        return &self.targets[position] if self.is_numeric else NULL


def hash_rows(Columns columns):
    """A hash of each row's values, whatever their types."""
    result = np.zeros(columns.n_rows, np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef double values[BLOCK]
    cdef double value
    cdef intp i, n, column, start = 0
    cdef uint64_t bits
    with nogil:
        while start < columns.n_rows:
            n = min(<intp>BLOCK, columns.n_rows - start)
            for column in range(columns.n_columns):
                columns.read(column, NULL, start, n, values)
                for i in range(n):
                    value = 0.0 if values[i] == 0 else values[i]  # for -0
                    memcpy(&bits, &value, 8)
                    hashes[start + i] = scramble(hashes[start + i] ^ (bits if value == value else 1))
            start += n
    return result
