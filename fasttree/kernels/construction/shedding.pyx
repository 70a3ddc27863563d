# Dropping the conditions of a conjunction that are not worth their price.

cdef double LEAST_GAIN = 1e-9  # in bits; less is a rounding error


@cython.final
cdef class Shedder:
    cdef const uint64_t[:, ::1] masks, sides
    cdef const double[::1] weights
    cdef uint64_t[::1] failed, failed_twice, spare
    # The words that have a row which fails one mask at most, and their weights.
    cdef intp[::1] words
    cdef double[::1] word_weights
    cdef intp n_words

    def __init__(self, masks, sides, weights):
        self.masks, self.sides, self.weights = masks, sides, weights
        self.failed, self.failed_twice, self.spare = np.empty((3, len(weights)), np.uint64)
        self.words, self.word_weights = np.empty(len(weights), np.intp), np.empty(len(weights))

    cdef void count_failures(self, const intp* kept, intp n_kept) noexcept nogil:
        cdef uint64_t* failed = &self.failed[0]
        cdef uint64_t* twice = &self.failed_twice[0]
        cdef const uint64_t* mask
        cdef intp i, word, n = self.weights.shape[0]
        for word in range(n):
            failed[word] = twice[word] = ~(self.sides[0, word] | self.sides[1, word])
        for i in range(n_kept):
            mask = &self.masks[kept[i], 0]
            for word in range(n):
                twice[word] |= failed[word] & ~mask[word]
                failed[word] |= ~mask[word]
        self.n_words = 0
        for word in range(n):
            self.words[self.n_words], self.word_weights[self.n_words] = word, self.weights[word]
            self.n_words += ~twice[word] != 0

    cdef double weigh_without(self, intp left_out, intp side) noexcept nogil:
        """A side's rows that meet every kept mask but one, or with -1, all of them."""
        cdef intp i, word
        cdef uint64_t excused
        for i in range(self.n_words):
            word = self.words[i]
            excused = 0 if left_out < 0 else ~self.masks[left_out, word] & ~self.failed_twice[word]
            self.spare[i] = (~self.failed[word] | excused) & self.sides[side, word]
        return weigh_words(&self.spare[0], &self.word_weights[0], 0, self.n_words)

    cdef double worth(self, intp mask, double positive, double negative, double price) noexcept nogil:
        cdef double more_positive = self.weigh_without(mask, 0), more_negative = self.weigh_without(mask, 1)
        if not price:
            return INFINITY if more_negative > negative else positive - more_positive
        if positive * more_negative > negative * more_positive:
            return two_sided_gain(positive, negative, more_positive, more_negative)
        return 0

    def keep(self, double price):
        """The positions of the masks that stay, after dropping the weakest while it gains no more than `price`.

        A mask's gain is that of its split of the rows which meet all the others. One that lowers the share of
        positives gains nothing. At a price of 0, a mask is dropped only if that lets in no negative.
        """
        cdef intp i, weakest, n_kept = self.masks.shape[0]
        cdef intp[::1] kept = np.arange(n_kept + 1, dtype=np.intp)
        cdef double[::1] worths = np.empty(n_kept + 1)
        cdef double positive, negative, least
        with nogil:
            while n_kept:
                self.count_failures(&kept[0], n_kept)
                positive, negative, least = self.weigh_without(-1, 0), self.weigh_without(-1, 1), INFINITY
                for i in range(n_kept):
                    worths[i] = self.worth(kept[i], positive, negative, price)
                    least = min(least, worths[i])
                if least > price:
                    break
                weakest = n_kept = n_kept - 1
                while worths[weakest] > least + LEAST_GAIN:
                    weakest -= 1
                for i in range(weakest, n_kept):
                    kept[i] = kept[i + 1]
        return np.asarray(kept)[:n_kept].tolist()
