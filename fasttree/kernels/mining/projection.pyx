# The baskets that hold an itemset, cut down to the items that are frequent among them.
#
# Equal baskets are merged into one with a weight, and a basket of under two items is dropped, since each item's own
# count is known. Sparse baskets stay lists. Dense ones become a row of bits for each item, in which a basket has a bit
# for each power of two in its weight, and the bits of one word share their power.

from libc.string cimport memcmp

cdef enum:
    BASKET_HEAD = 2  # a listed basket is its weight, its length, and then its items in rising order
    WEIGHT_POWERS = 31
    LEAST_OPEN_TO_SQUEEZE = 6  # fewer items have too few pairs to repay it


cdef struct Extension:
    int32_t item  # the caller's number for it
    int32_t source  # its position in the projection above
    int64_t count


cdef struct SqueezedWord:
    intp word
    intp first_bit  # where its chosen bits go


@cython.final
cdef class Projection:
    cdef Buffer extension_memory, basket_memory, slot_memory, index_memory, bit_memory, scratch
    cdef Projection deeper
    cdef Extension* extensions  # the open ones, and then the barred
    cdef intp n_open, n_items
    cdef readonly bint has_bits
    # As lists. Item i is in the baskets at the offsets holders[holder_starts[i]:holder_starts[i + 1]].
    cdef int32_t* baskets
    cdef intp n_cells
    cdef intp* slots  # a hash table of offsets plus one
    cdef intp slot_mask
    cdef intp* holder_starts
    cdef intp* holders
    # As bits.
    cdef intp n_words
    cdef uint64_t* shifts
    cdef uint64_t* bits

    def __init__(self):
        self.extension_memory, self.basket_memory, self.slot_memory = Buffer(), Buffer(), Buffer()
        self.index_memory, self.bit_memory, self.scratch = Buffer(), Buffer(), Buffer()

    cdef int add_deeper(self) except -1 with gil:
        self.deeper = Projection()
        return 0

    cdef inline int clear(self, intp most_items) except -1 nogil:
        self.extensions = <Extension*>self.extension_memory.reserve(most_items * sizeof(Extension))
        self.n_open = self.n_items = 0
        return 0

    cdef inline uint64_t* row_of(self, intp position) noexcept nogil:
        return self.bits + position * self.n_words

    cdef int start_baskets(self, intp most_baskets, intp most_items) except -1 nogil:
        cdef intp n_slots = 4
        if self.n_items < 30:
            most_baskets = min(most_baskets, <intp>1 << self.n_items)
        while n_slots < 2 * most_baskets:
            n_slots *= 2
        self.slots, self.slot_mask = <intp*>self.slot_memory.zeros(n_slots * sizeof(intp)), n_slots - 1
        self.baskets = <int32_t*>self.basket_memory.reserve(4 * (most_items + BASKET_HEAD * (most_baskets + 1) + 1))
        self.n_cells = 0
        return 0

    cdef inline int32_t* next_items(self) noexcept nogil:
        """Where to write a basket's items before `add_basket`."""
        return self.baskets + self.n_cells + BASKET_HEAD

    cdef inline void add_basket(self, intp length, int32_t weight) noexcept nogil:
        cdef const int32_t* items = self.next_items()
        cdef int32_t* other
        cdef uint64_t key = 0
        cdef intp i, slot
        if length < 2:
            return
        for i in range(length):
            key = key * 1021 + items[i] + 1
        slot = scramble(key) & self.slot_mask
        while self.slots[slot]:
            other = self.baskets + self.slots[slot] - 1
            if other[1] == length and memcmp(other + BASKET_HEAD, items, 4 * length) == 0:
                other[0] += weight
                return
            slot = (slot + 1) & self.slot_mask
        self.slots[slot] = self.n_cells + 1
        self.baskets[self.n_cells], self.baskets[self.n_cells + 1] = weight, <int32_t>length
        self.n_cells += BASKET_HEAD + length

    cdef int finish_baskets(self) except -1 nogil:
        """Take the form in which counting all pairs costs less, but never bits that far outweigh the lists."""
        cdef intp n_bits[WEIGHT_POWERS]
        cdef intp at = 0, n_words = 0, power
        cdef double list_cost = 0, length
        cdef uint64_t weight
        memset(n_bits, 0, sizeof(n_bits))
        while at < self.n_cells:
            weight, length = self.baskets[at], self.baskets[at + 1]
            list_cost += length * (length + 10)
            while weight:
                n_bits[lowest_bit(weight)] += 1
                weight &= weight - 1
            at += BASKET_HEAD + self.baskets[at + 1]
        for power in range(WEIGHT_POWERS):
            n_words += words_for(n_bits[power])
        self.has_bits = (
            <double>self.n_items * self.n_items * (n_words + 8) <= 10 * list_cost + 4096
            and self.n_items * n_words <= 2 * self.n_cells + 4096
        )
        return self.pack_baskets(n_bits, n_words) if self.has_bits else self.index_baskets()

    cdef int reserve_bits(self, intp n_words) except -1 nogil:
        self.has_bits, self.n_words = True, n_words
        self.shifts = <uint64_t*>self.bit_memory.reserve(8 * (n_words * (self.n_items + 1) + 1))
        self.bits = self.shifts + n_words
        return 0

    cdef int pack_baskets(self, const intp* n_bits, intp n_words) except -1 nogil:
        cdef intp next_bits[WEIGHT_POWERS]
        cdef intp at = 0, word = 0, power, i, bit
        cdef const int32_t* basket
        cdef uint64_t weight
        self.reserve_bits(n_words)
        memset(self.bits, 0, 8 * n_words * self.n_items)
        for power in range(WEIGHT_POWERS):
            next_bits[power] = 64 * word
            for i in range(words_for(n_bits[power])):
                self.shifts[word + i] = power
            word += words_for(n_bits[power])
        while at < self.n_cells:
            basket = self.baskets + at
            weight = basket[0]
            while weight:
                bit = next_bits[lowest_bit(weight)]
                next_bits[lowest_bit(weight)] += 1
                for i in range(basket[1]):
                    set_bit(self.bits + basket[BASKET_HEAD + i] * n_words, bit)
                weight &= weight - 1
            at += BASKET_HEAD + basket[1]
        return 0

    cdef int index_baskets(self) except -1 nogil:
        cdef intp at = 0, i, n_items = self.n_items
        cdef intp* starts = <intp*>self.index_memory.reserve((n_items + 2 + self.n_cells) * sizeof(intp))
        cdef intp* holders = starts + n_items + 2
        cdef const int32_t* baskets = self.baskets
        memset(starts, 0, (n_items + 2) * sizeof(intp))
        while at < self.n_cells:
            for i in range(at + BASKET_HEAD, at + BASKET_HEAD + baskets[at + 1]):
                starts[baskets[i] + 2] += 1
            at += BASKET_HEAD + baskets[at + 1]
        for i in range(n_items):
            starts[i + 2] += starts[i + 1]
        at = 0
        while at < self.n_cells:
            for i in range(at + BASKET_HEAD, at + BASKET_HEAD + baskets[at + 1]):
                holders[starts[baskets[i] + 1]] = at
                starts[baskets[i] + 1] += 1
            at += BASKET_HEAD + baskets[at + 1]
        self.holder_starts, self.holders = starts, holders
        return 0

    cdef int sort_open(self) except -1 nogil:
        """Commonest first. An item is extended by those before it, so the rarest get the most to choose from."""
        cdef intp i, n = self.n_open
        cdef Keyed* keys = <Keyed*>self.scratch.reserve(n * (2 * sizeof(Keyed) + sizeof(Extension)))
        cdef Extension* unsorted = <Extension*>memcpy(keys + 2 * n, self.extensions, n * sizeof(Extension))
        for i in range(n):
            keys[i] = Keyed(-unsorted[i].count, i)
        keys = sort_keyed(keys, n)
        for i in range(n):
            self.extensions[i] = unsorted[keys[i].index]
        return 0

    cdef int intersect(self, Projection above, const uint64_t* chosen) except -1 nogil:
        """Take each item's bits from the projection above, for the chosen baskets."""
        cdef intp i, word, n_words = above.n_words
        cdef const uint64_t* source
        cdef uint64_t* out
        if self.n_open >= LEAST_OPEN_TO_SQUEEZE and n_words > 2 and self.squeeze(above, chosen):
            return 0
        self.reserve_bits(n_words)
        self.shifts = above.shifts
        for i in range(self.n_items):
            source, out = above.row_of(self.extensions[i].source), self.row_of(i)
            for word in range(n_words):
                out[word] = source[word] & chosen[word]
        return 0

    cdef int squeeze(self, Projection above, const uint64_t* chosen) except -1 nogil:
        """The same without the other baskets' bits, if that halves the words. Returns whether it does."""
        cdef SqueezedWord* moves = <SqueezedWord*>self.scratch.reserve(above.n_words * sizeof(SqueezedWord))
        cdef intp i, move, word, bit = 0, n_moves = 0
        cdef const uint64_t* source
        cdef uint64_t* out
        cdef uint64_t packed
        for word in range(above.n_words):
            if word and above.shifts[word] != above.shifts[word - 1]:
                bit = 64 * words_for(bit)
            moves[n_moves] = SqueezedWord(word, bit)
            n_moves += chosen[word] != 0
            bit += popcount(chosen[word])
        if 2 * words_for(bit) > above.n_words:
            return False
        self.reserve_bits(words_for(bit))
        memset(self.bits, 0, 8 * (self.n_words * self.n_items + 1))
        for move in range(n_moves):
            word, bit = moves[move].word, moves[move].first_bit
            self.shifts[bit >> 6] = self.shifts[(bit + popcount(chosen[word]) - 1) >> 6] = above.shifts[word]
        for i in range(self.n_items):
            source, out = above.row_of(self.extensions[i].source), self.row_of(i)
            for move in range(n_moves):
                word, bit = moves[move].word, moves[move].first_bit
                packed = extract_bits(source[word], chosen[word])
                out[bit >> 6] |= packed << (bit & 63)
                out[(bit >> 6) + 1] |= (packed >> 1) >> (63 - (bit & 63))
        return True


def project_baskets(const int64_t[::1] starts, const int32_t[::1] ranks, const int32_t[::1] items,
                    const int64_t[::1] counts):
    """The projection of the empty set. A basket is a rising run of positions in `items` and `counts`."""
    cdef Projection root = Projection()
    cdef intp i, length
    with nogil:
        root.clear(items.shape[0])
        root.n_open = root.n_items = items.shape[0]
        for i in range(root.n_items):
            root.extensions[i] = Extension(items[i], <int32_t>i, counts[i])
        root.start_baskets(starts.shape[0] - 1, ranks.shape[0])
        for i in range(starts.shape[0] - 1):
            length = starts[i + 1] - starts[i]
            if length:
                memcpy(root.next_items(), &ranks[starts[i]], 4 * length)
                root.add_basket(length, 1)
        root.finish_baskets()
    return root
