# What a condition means. The arrays are those of fasttree.model.node_tests.NodeTests.

cdef struct Condition:
    double threshold
    int32_t column
    int16_t negated
    int16_t with_missing

CONDITION = np.dtype([("threshold", "f8"), ("column", "i4"), ("negated", "i2"), ("with_missing", "i2")])


@cython.final
cdef class TestView:
    cdef const int32_t[::1] m
    cdef const int64_t[::1] starts
    cdef const Condition[::1] conditions
    cdef const int64_t[::1] word_starts
    cdef const uint64_t[::1] words

    def __init__(self, tests):
        self.m = tests.m
        self.starts = tests.starts
        self.conditions = tests.conditions
        self.word_starts = tests.word_starts
        self.words = tests.words

    cdef inline const uint64_t* levels(self, intp index) noexcept nogil:
        """A category condition's bit for each code, or NULL for a numeric condition."""
        if self.word_starts[index] == self.word_starts[index + 1]:
            return NULL
        return &self.words[self.word_starts[index]]

    cdef void count_values(self, intp index, const double* values, intp n, uint8_t* counts) noexcept nogil:
        """Add one to the count of each value that meets a condition. A category's value is its code."""
        cdef Condition condition = self.conditions[index]
        cdef const uint64_t* levels = self.levels(index)
        cdef double threshold = condition.threshold
        cdef intp i, code
        if levels != NULL:
            for i in range(n):
                code = <intp>values[i]
                counts[i] += has_bit(levels, code) ^ condition.negated if code else condition.with_missing
        # Every comparison with NaN is false.
        elif condition.negated and condition.with_missing:
            for i in range(n):
                counts[i] += not values[i] <= threshold
        elif condition.negated:
            for i in range(n):
                counts[i] += values[i] > threshold
        elif condition.with_missing:
            for i in range(n):
                counts[i] += not values[i] > threshold
        else:
            for i in range(n):
                counts[i] += values[i] <= threshold


ctypedef fused item_t:
    int32_t
    int64_t


cdef inline intp part_block(
    const item_t* items, const uint8_t* counts, intp n, intp m, item_t* yes, item_t* no
) noexcept nogil:
    """Send each item to `yes` if its count reaches m, and return how many went. `yes` may trail `items`."""
    cdef intp i, start = 0, n_yes = 0
    cdef item_t four[4]
    cdef bint passes[4]
    # A load must wait for the address of each store before it, so the loads go first, four at a time.
    while start + 4 <= n:
        for i in range(4):
            four[i], passes[i] = items[start + i], counts[start + i] >= m
        for i in range(4):
            yes[n_yes] = no[start + i - n_yes] = four[i]
            n_yes += passes[i]
        start += 4
    for i in range(start, n):
        four[0] = items[i]
        yes[n_yes] = no[i - n_yes] = four[0]
        n_yes += counts[i] >= m
    return n_yes
