# Dropping the conditions of a conjunction that are not worth their price.

cdef double LEAST_GAIN = 1e-9  # in bits; less is a rounding error


@cython.final
cdef class Shedder:
    cdef const uint64_t[:, ::1] masks, sides
    cdef const double[::1] weights
    cdef intp[::1] run_starts  # of the words that have one weight, and then the end
    cdef uint64_t[:, ::1] met, nearly_met  # by side: the rows that fail no kept mask, and those that fail one at most

    def __init__(self, masks, sides, weights):
        self.masks, self.sides, self.weights = masks, sides, weights
        self.run_starts = np.concatenate([[0], np.flatnonzero(weights[1:] != weights[:-1]) + 1, [len(weights)]])
        self.met, self.nearly_met = np.empty((2, 2, len(weights)), np.uint64)

    cdef void count_failures(self, const intp* kept, intp n_kept, intp side) noexcept nogil:
        cdef intp i, word, n = self.weights.shape[0]
        cdef uint64_t* met = <uint64_t*>memcpy(&self.met[side, 0], &self.sides[side, 0], 8 * n)
        cdef uint64_t* nearly_met = <uint64_t*>memcpy(&self.nearly_met[side, 0], met, 8 * n)
        cdef const uint64_t* mask
        for i in range(n_kept):
            mask = &self.masks[kept[i], 0]
            for word in range(n):
                nearly_met[word] = (nearly_met[word] & mask[word]) | met[word]
                met[word] &= mask[word]

    cdef double weigh_shared(self, const uint64_t* a, const uint64_t* b) noexcept nogil:
        cdef double total = 0
        cdef intp run, start
        for run in range(self.run_starts.shape[0] - 1):
            start = self.run_starts[run]
            total += self.weights[start] * count_shared(a + start, b + start, NULL, self.run_starts[run + 1] - start)
        return total

    cdef void judge(self, const intp* kept, intp n_kept, double price, double* worths) noexcept nogil:
        cdef double now[2]
        cdef double near[2]
        cdef double shut_out[2]  # by one mask alone
        cdef intp i, side
        for side in range(2):
            self.count_failures(kept, n_kept, side)
            now[side] = self.weigh_shared(&self.met[side, 0], &self.met[side, 0])
            near[side] = self.weigh_shared(&self.nearly_met[side, 0], &self.nearly_met[side, 0])
        for i in range(n_kept):
            for side in range(2):
                shut_out[side] = near[side] - self.weigh_shared(&self.nearly_met[side, 0], &self.masks[kept[i], 0])
            if not price:
                worths[i] = INFINITY if shut_out[1] else -shut_out[0]
            elif now[0] * shut_out[1] > now[1] * shut_out[0]:
                worths[i] = two_sided_gain(now[0], now[1], now[0] + shut_out[0], now[1] + shut_out[1])
            else:
                worths[i] = 0

    def keep(self, double price):
        """The positions of the masks that stay, after dropping the weakest while it gains no more than `price`.

        A mask's gain is that of its split of the rows which meet all the others. One that lowers the share of
        positives gains nothing. At a price of 0, a mask is dropped only if that lets in no negative.
        """
        cdef intp i, weakest, n_kept = self.masks.shape[0]
        cdef intp[::1] kept = np.arange(n_kept + 1, dtype=np.intp)
        cdef double[::1] worths = np.empty(n_kept + 1)
        cdef double least
        with nogil:
            while n_kept:
                self.judge(&kept[0], n_kept, price, &worths[0])
                least = INFINITY
                for i in range(n_kept):
                    least = min(least, worths[i])
                if least > price:
                    break
                weakest = n_kept = n_kept - 1
                while worths[weakest] > least + LEAST_GAIN:
                    weakest -= 1
                for i in range(weakest, n_kept):
                    kept[i] = kept[i + 1]
        return np.asarray(kept)[:n_kept].tolist()
