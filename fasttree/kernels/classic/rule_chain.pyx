# Routing raw rows down a list of "all of" rules. Rules repeat their conditions, so each is packed to bits just once.

cdef enum:
    CHAIN_WORDS = 16
    CHAIN_ROWS = 1024  # a tile: 64 * CHAIN_WORDS


cdef struct ConditionBits:
    intp tile  # the first row of the tile that the bits are for, plus one
    intp condition  # the first that is like this one
    bint has_missing
    uint64_t possible[CHAIN_WORDS]  # met, or to be blended
    uint64_t missing[CHAIN_WORDS]


@cython.final
cdef class ChainJourney(Journey):
    cdef Buffer bit_memory, value_memory
    cdef int32_t[::1] slots  # a hash table of places in `bit_memory`, plus one
    cdef int32_t[::1] places  # the same, by condition
    cdef intp[::1] value_places, value_tiles  # by column
    cdef intp start, n  # of the tile

    def __init__(self, Columns columns, tree, intp first, out):
        super().__init__(columns, tree, first, out)
        self.bit_memory, self.value_memory = Buffer(), Buffer()
        self.slots = np.zeros(2 << len(tree.tests.conditions).bit_length(), np.int32)
        self.places = np.zeros(len(tree.tests.conditions), np.int32)
        self.value_places, self.value_tiles = np.zeros((2, columns.n_columns), np.intp)

    def run(self, intp stop):
        self.start = self.first
        with nogil:
            while self.start < stop:
                self.n = min(<intp>CHAIN_ROWS, stop - self.start)
                self.value_memory.used = 0
                self.follow_rules()
                self.start += self.n

    cdef const double* values_of(self, intp column) except NULL nogil:
        if self.value_tiles[column] != self.start + 1:
            self.value_tiles[column], self.value_places[column] = self.start + 1, self.value_memory.used
            self.value_memory.used += self.n * sizeof(double)
            self.value_memory.reserve(self.value_memory.used)
            self.columns.read(
                column, NULL, self.start, self.n, <double*>(self.value_memory.data + self.value_places[column]))
        return <double*>(self.value_memory.data + self.value_places[column])

    cdef bint are_alike(self, intp a, intp b) noexcept nogil:
        cdef Condition one = self.tests.conditions[a], other = self.tests.conditions[b]
        cdef intp i, n_words = self.tests.word_starts[a + 1] - self.tests.word_starts[a]
        if one.column != other.column or one.threshold != other.threshold or one.negated != other.negated:
            return False
        if one.with_missing != other.with_missing:
            return False
        if n_words != self.tests.word_starts[b + 1] - self.tests.word_starts[b]:
            return False
        for i in range(n_words):
            if self.tests.levels(a)[i] != self.tests.levels(b)[i]:
                return False
        return True

    cdef int find_place(self, intp index) except -1 nogil:
        cdef Condition condition = self.tests.conditions[index]
        cdef uint64_t key
        cdef intp word, last = self.slots.shape[0] - 1
        memcpy(&key, &condition.threshold, 8)
        key = scramble(key + 2 * condition.column + condition.negated)
        for word in range(self.tests.word_starts[index], self.tests.word_starts[index + 1]):
            key = scramble(key ^ self.tests.words[word])
        while self.slots[key & last]:
            if self.are_alike(index, (<ConditionBits*>self.bit_memory.data)[self.slots[key & last] - 1].condition):
                break
            key += 1
        else:
            (<ConditionBits*>self.bit_memory.append(sizeof(ConditionBits))).condition = index
            self.slots[key & last] = <int32_t>(self.bit_memory.used // sizeof(ConditionBits))
        self.places[index] = self.slots[key & last]
        return 0

    cdef const ConditionBits* bits_of(self, intp index) except NULL nogil:
        cdef uint8_t met[CHAIN_ROWS]
        cdef uint16_t flags[CHAIN_ROWS]
        cdef intp i, n = self.n
        if not self.places[index]:
            self.find_place(index)
        cdef ConditionBits* bits = <ConditionBits*>self.bit_memory.data + self.places[index] - 1
        if bits.tile == self.start + 1:
            return bits
        cdef const double* values = self.values_of(self.tests.conditions[index].column)
        cdef double mark = self.missing_mark(index)
        memset(met, 0, n)
        memset(flags + n, 0, (-n & 63) * sizeof(uint16_t))
        self.tests.count_values(index, values, n, met)
        for i in range(n):
            flags[i] = met[i] + 2 * (self.blends & ((values[i] != values[i]) | (values[i] == mark)))
        bits.tile, bits.has_missing = self.start + 1, False
        for i in range(words_for(n)):
            bits.possible[i], bits.missing[i] = pack_range(flags + 64 * i, 1, 3), pack_range(flags + 64 * i, 2, 3)
            bits.has_missing |= bits.missing[i] != 0
        return bits

    cdef int follow_rules(self) except -1 nogil:
        cdef uint64_t waiting[CHAIN_WORDS]
        cdef uint64_t covered[CHAIN_WORDS]
        cdef double left[CHAIN_ROWS]
        cdef double passing[CHAIN_ROWS]
        cdef double shares[CHAIN_ROWS]
        cdef int32_t rows[CHAIN_ROWS]
        cdef intp i, word, index, n, node = 0, child, n_waiting = self.n
        cdef uint64_t mask
        cdef const ConditionBits* bits
        cdef bint has_missing
        memset(waiting, 0, sizeof(waiting))
        for i in range(self.n):
            set_bit(waiting, i)
            left[i] = passing[i] = 1
        while n_waiting:
            child, mask, has_missing, n = self.first_child[node], 1, False, 0
            memcpy(covered, waiting, sizeof(waiting))
            for index in range(self.tests.starts[node], self.tests.starts[node + 1] if child >= 0 else 0):
                bits, mask = self.bits_of(index), 0
                has_missing |= bits.has_missing
                for word in range(CHAIN_WORDS):
                    covered[word] &= bits.possible[word]
                    mask |= covered[word]
                if not mask:
                    break
            if mask and has_missing:
                self.discount(node, covered, passing)
            for word in range(CHAIN_WORDS if mask else 0):
                while covered[word]:
                    i = 64 * word + lowest_bit(covered[word])
                    covered[word] &= covered[word] - 1
                    if not self.mixes:
                        passing[i] = passing[i] >= 0.5
                    rows[n], shares[n] = <int32_t>(self.start + i), left[i] * passing[i]
                    n += passing[i] > 0
                    left[i] *= 1 - passing[i]
                    passing[i] = 1
                    if left[i] <= 0:
                        waiting[word] ^= 1ULL << (i & 63)
                        n_waiting -= 1
            self.arrive(node if child < 0 else child, rows, shares, n)
            node = child + 1
        return 0

    cdef int discount(self, intp node, const uint64_t* covered, double* passing) except -1 nogil:
        """Multiply in the share of each condition whose value a covered row lacks."""
        cdef intp index, word
        cdef uint64_t mask
        cdef const ConditionBits* bits
        for index in range(self.tests.starts[node], self.tests.starts[node + 1]):
            bits = self.bits_of(index)
            for word in range(CHAIN_WORDS):
                mask = covered[word] & bits.missing[word]
                while mask:
                    passing[64 * word + lowest_bit(mask)] *= self.condition_shares[index]
                    mask &= mask - 1
        return 0
