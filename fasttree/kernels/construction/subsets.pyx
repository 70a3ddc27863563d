# The best conjunction of some of a path's conditions, by branch and bound.


cdef inline double two_sided_entropy(double positive, double negative) noexcept nogil:
    return xlog2x(positive + negative) - xlog2x(positive) - xlog2x(negative)


cdef inline double two_sided_gain(
    double positive, double negative, double all_positive, double all_negative
) noexcept nogil:
    return (
        two_sided_entropy(all_positive, all_negative) - two_sided_entropy(positive, negative)
        - two_sided_entropy(max(all_positive - positive, 0), max(all_negative - negative, 0)))


@cython.final
cdef class SubsetSearch:
    """A conjunction's merit is the bits that it gains on one range of words against the others, less its price."""
    cdef const uint64_t[:, ::1] conditions
    cdef const double[::1] weights
    cdef uint64_t[:, ::1] masks  # by size: the rows that meet the conjunction in hand
    cdef intp first, stop, most_size
    cdef double price, positive, negative, best_merit
    cdef uint64_t best

    def __init__(self, conditions, valid, weights, intp first, intp stop, intp most_size, double price):
        self.conditions, self.weights = conditions, weights
        self.first, self.stop, self.most_size, self.price = first, stop, most_size, price
        self.masks = np.tile(valid, (most_size + 1, 1))
        self.weigh(0, &self.positive, &self.negative)

    cdef void weigh(self, intp size, double* positive, double* negative) noexcept nogil:
        cdef const uint64_t* mask = &self.masks[size, 0]
        positive[0] = weigh_words(mask, &self.weights[0], self.first, self.stop)
        negative[0] = weigh_words(mask, &self.weights[0], 0, self.first)
        negative[0] += weigh_words(mask, &self.weights[0], self.stop, self.masks.shape[1])

    cdef double gain(self, double positive, double negative) noexcept nogil:
        return two_sided_gain(positive, negative, self.positive, self.negative)

    cdef void extend(self, uint64_t chosen, intp size, intp start) noexcept nogil:
        cdef const uint64_t* before = &self.masks[size, 0]
        cdef uint64_t* after = &self.masks[size + 1, 0]
        cdef const uint64_t* bits
        cdef double positive, negative, merit
        cdef intp index, word
        for index in range(start, self.conditions.shape[0] if size else 1):
            bits = &self.conditions[index, 0]
            for word in range(self.masks.shape[1]):
                after[word] = before[word] & bits[word]
            self.weigh(size + 1, &positive, &negative)
            merit = self.gain(positive, negative) - self.price * (size + 1)
            if size and merit > self.best_merit:
                self.best_merit, self.best = merit, chosen | 1ULL << index
            # The gain is convex, so no longer conjunction does better than one that keeps just one side's rows.
            merit = max(self.gain(positive, 0), self.gain(0, negative)) - self.price * (size + 2)
            if size + 1 < self.most_size and merit > self.best_merit:
                self.extend(chosen | 1ULL << index, size + 1, index + 1)

    def find(self):
        """The positions of the first condition and the best one or more others. There may be 64 in all."""
        self.best_merit, self.best = -INFINITY, 0
        with nogil:
            self.extend(0, 0, 0)
        return [index for index in range(self.conditions.shape[0]) if self.best >> index & 1]
