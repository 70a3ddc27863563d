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


cdef struct Drawer:
    # Draws one unit of weight from each of n equal stretches of a total.
    int64_t n_draws, width, excess, carried, start
    uint64_t seed


cdef inline Drawer start_drawing(int64_t total, intp n_draws, uint64_t seed) noexcept nogil:
    return Drawer(n_draws, total // n_draws, total % n_draws, 0, 0, seed)


cdef inline int64_t draw_unit(Drawer* drawer) noexcept nogil:
    drawer.carried += drawer.excess
    cdef int64_t length = drawer.width + (drawer.carried >= drawer.n_draws), start = drawer.start
    cdef int64_t offset = <int64_t>(<int64_t>(scramble(drawer.seed) >> 32) * (length / 4294967296.0))
    drawer.carried -= drawer.n_draws * (drawer.carried >= drawer.n_draws)
    drawer.start += length
    drawer.seed += 1
    return start + min(offset, length - 1)


cdef inline intp find_unit(const int64_t* weights, int64_t unit, intp at, int64_t* passed) noexcept nogil:
    """The position that holds a unit, from one before it that has `passed` units ahead of it."""
    if weights == NULL:
        return unit
    while passed[0] + weights[at] <= unit:
        passed[0] += weights[at]
        at += 1
    return at


cdef void draw_rows(
    const int32_t* rows, const int64_t* weights, int64_t total, intp n_draws, uint64_t seed, int32_t* out
) noexcept nogil:
    """A row of weight w is drawn just as w copies of it would be, and n = total takes every copy.

    NULL weights are all 1. With NULL rows, it gives their positions.
    """
    cdef Drawer drawer = start_drawing(total, n_draws, seed)
    cdef int64_t passed = 0
    cdef intp i, at = 0
    for i in range(n_draws):
        at = find_unit(weights, draw_unit(&drawer), at, &passed)
        out[i] = <int32_t>at if rows == NULL else rows[at]


def draw_units(int64_t total, intp n_draws, uint64_t seed):
    """The numbers of the copies that `draw` takes."""
    units = np.empty(min(n_draws, total), np.int64)
    cdef int64_t[::1] out = units
    cdef Drawer drawer = start_drawing(total, max(out.shape[0], 1), scramble(seed))
    cdef intp i
    for i in range(out.shape[0]):
        out[i] = draw_unit(&drawer)
    return units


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
    cdef readonly bint is_weighted, is_numeric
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
        return &self.weights[position] if self.is_weighted and position < self.weights.shape[0] else NULL

    cdef inline int64_t* targets_from(self, intp position) noexcept nogil:
        return &self.targets[position] if self.is_numeric and position < self.targets.shape[0] else NULL
