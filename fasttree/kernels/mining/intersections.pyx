# Closed and maximal itemsets of a few long baskets, by choosing baskets and not items. A closed set is what some
# baskets share, and a maximal set is what just `least_count` of them do.

@cython.final
cdef class BasketIntersector:
    """`baskets` has a bit for each item. The miner records what is found."""
    cdef ItemsetMiner miner
    cdef const uint64_t[:, ::1] baskets
    cdef uint64_t[:, ::1] shared  # by the number of baskets chosen
    cdef uint8_t[::1] is_holder
    cdef intp n_baskets, n_words, most_chosen

    def __init__(self, ItemsetMiner miner, const uint64_t[:, ::1] baskets):
        self.miner, self.baskets, self.n_baskets, self.n_words = miner, baskets, baskets.shape[0], baskets.shape[1]
        self.most_chosen = miner.least_count if miner.kind == MAXIMAL_ITEMSETS else self.n_baskets
        self.shared = np.full((self.most_chosen + 1, self.n_words), np.iinfo(np.uint64).max, np.uint64)
        self.is_holder = np.zeros(self.n_baskets, np.uint8)

    def mine(self, intp first, intp stop):
        """The itemsets whose first basket is one of these."""
        with nogil:
            self.choose(first, stop, 1)
        return self.miner.mine(0, 0)

    cdef inline bint holds(self, intp basket, const uint64_t* items) noexcept nogil:
        cdef intp word
        for word in range(self.n_words):
            if items[word] & ~self.baskets[basket, word]:
                return False
        return True

    cdef bint can_grow(self, const uint64_t* items) noexcept nogil:
        cdef intp basket, word, item
        cdef int32_t* tallies = self.miner.tallies
        cdef uint64_t others
        cdef bint is_frequent = False
        for basket in range(self.n_baskets):
            if is_frequent or not self.is_holder[basket]:
                continue
            for word in range(self.n_words):
                others = self.baskets[basket, word] & ~items[word]
                while others:
                    item = 64 * word + lowest_bit(others)
                    tallies[item] += 1
                    is_frequent |= tallies[item] == self.miner.least_count
                    others &= others - 1
        memset(tallies, 0, 4 * self.miner.root.n_items)
        return is_frequent

    cdef int record(self, const uint64_t* items, intp n_chosen, intp last_chosen) except -1 nogil:
        cdef intp basket, word, length = 0, count = n_chosen
        cdef uint64_t rest
        for basket in range(last_chosen + 1, self.n_baskets):
            self.is_holder[basket] = self.holds(basket, items)
            count += self.is_holder[basket]
        if count == n_chosen or (self.miner.kind == MAXIMAL_ITEMSETS and not self.can_grow(items)):
            for word in range(self.n_words):
                rest = items[word]
                while rest:
                    self.miner.required[length] = <int32_t>(64 * word + lowest_bit(rest))
                    length += 1
                    rest &= rest - 1
            self.miner.record(count, length)
        for basket in range(last_chosen + 1, self.n_baskets):
            self.is_holder[basket] = False
        return 0

    cdef int choose(self, intp first, intp stop, intp n_chosen) except -1 nogil:
        """Only an itemset's earliest baskets lead to it, so that it is met once."""
        cdef uint64_t* items = &self.shared[n_chosen, 0]
        cdef const uint64_t* before = &self.shared[n_chosen - 1, 0]
        cdef uint64_t any_item
        cdef intp basket, word, earlier
        for basket in range(first, min(stop, self.n_baskets - max(self.miner.least_count - n_chosen, 0))):
            if self.miner.stop.is_set or self.miner.quota.is_spent:
                break
            any_item = earlier = 0
            for word in range(self.n_words):
                items[word] = before[word] & self.baskets[basket, word]
                any_item |= items[word]
            while any_item and earlier < basket and (self.is_holder[earlier] or not self.holds(earlier, items)):
                earlier += 1
            if any_item and earlier == basket:
                self.is_holder[basket] = True
                if n_chosen >= self.miner.least_count:
                    self.record(items, n_chosen, basket)
                if n_chosen < self.most_chosen:
                    self.choose(basket + 1, self.n_baskets, n_chosen + 1)
                self.is_holder[basket] = False
        return 0
