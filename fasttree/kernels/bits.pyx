# Cuts as rows of bits over a node's sample, and each sampled row's count of true literals in bit planes.

cdef enum:
    CUTS_A_BLOCK = 64  # each can be added in four ways


@cython.final
cdef class BitMatrix:
    """Each class has its own run of words. LANES cuts are interleaved, so one mask word serves them all."""
    cdef Buffer bit_memory, row_memory, valid_memory, start_memory
    cdef intp n_classes
    cdef intp n_words
    cdef intp* word_starts  # by class
    cdef int32_t* rows  # 64 for each word; the padding repeats row 0
    cdef uint64_t* valid
    cdef uint64_t* bits

    def __init__(self):
        self.bit_memory, self.row_memory, self.valid_memory, self.start_memory = Buffer(), Buffer(), Buffer(), Buffer()

    cdef int lay_out(self, const intp* class_sizes, intp n_classes) except -1 nogil:
        cdef intp k
        self.n_classes = n_classes
        self.word_starts = <intp*>self.start_memory.zeros((n_classes + 1) * sizeof(intp))
        for k in range(n_classes):
            self.word_starts[k + 1] = self.word_starts[k] + words_for(class_sizes[k])
        self.n_words = self.word_starts[n_classes]
        self.rows = <int32_t*>self.row_memory.zeros(64 * self.n_words * sizeof(int32_t))
        self.valid = <uint64_t*>memset(self.valid_memory.reserve(8 * self.n_words), 255, 8 * self.n_words)
        for k in range(n_classes):
            if class_sizes[k] & 63:
                self.valid[self.word_starts[k + 1] - 1] = (1ULL << (class_sizes[k] & 63)) - 1
        return 0

    cdef inline uint64_t* row_of(self, intp cut) noexcept nogil:
        """A cut's first word. Its others follow at a stride of LANES."""
        return self.bits + (cut // LANES) * self.n_words * LANES + cut % LANES

    cdef int pack(self, Scanner scanner, const Cut* cuts, intp first, intp stop) except -1 nogil:
        """Fill the rows of cuts first to stop, which are in order of column."""
        cdef uint16_t codes[BLOCK]
        cdef uint16_t flags[BLOCK]
        cdef const uint64_t* levels
        cdef uint64_t* out
        cdef intp word = 0, n, cut, i, column
        cdef intp low = cuts[first].column, high = cuts[stop - 1].column + 1
        cdef intp ahead = (BLOCK + stop - first - 1) // (stop - first) if high - low <= 512 else 0
        cdef intp fetched = BLOCK
        self.bits = <uint64_t*>self.bit_memory.reserve(8 * self.n_words * LANES * ((stop + LANES - 1) // LANES))
        while word < self.n_words:
            n = min(BLOCK // 64, self.n_words - word)
            column = -1
            for cut in range(first, stop):
                # The next block's rows arrive while this block's cuts are packed.
                for i in range(fetched, min(fetched + ahead, 64 * word + 2 * BLOCK, 64 * self.n_words)):
                    scanner.table.prefetch_row(self.rows[i], low, high)
                    fetched += 1
                if cuts[cut].column != column:
                    column = cuts[cut].column
                    scanner.table.gather(column, self.rows + 64 * word, 64 * n, codes)
                out = self.row_of(cut) + word * LANES
                if cuts[cut].levels < 0:
                    for i in range(n):
                        out[i * LANES] = pack_range(codes + 64 * i, <uint16_t>cuts[cut].first, <uint16_t>cuts[cut].last)
                    continue
                levels = scanner.levels(&cuts[cut])
                for i in range(64 * n):
                    flags[i] = has_bit(levels, codes[i])
                for i in range(n):
                    out[i * LANES] = pack_range(flags + 64 * i, 1, 1)
            word += n
        return 0

    cdef void count_mask(self, const uint64_t* mask, double* counts) noexcept nogil:
        cdef intp k, word
        cdef int64_t count
        for k in range(self.n_classes):
            count = 0
            for word in range(self.word_starts[k], self.word_starts[k + 1]):
                count += popcount(mask[word])
            counts[k] = count

    cdef void list_rows(self, const uint64_t* mask, int32_t* rows, int64_t* spans) noexcept nogil:
        cdef intp k, index, n = 0
        cdef uint64_t word
        for k in range(self.n_classes):
            spans[2 * k] = n
            for index in range(self.word_starts[k], self.word_starts[k + 1]):
                word = mask[index]
                while word:
                    rows[n] = self.rows[64 * index + lowest_bit(word)]
                    n += 1
                    word &= word - 1
            spans[2 * k + 1] = n


cdef inline bint contains(const int32_t* literals, intp n, int32_t literal) noexcept nogil:
    cdef intp i
    for i in range(n):
        if literals[i] == literal:
            return True
    return False


@cython.final
cdef class Tally:
    """How many of a set of literals each row meets, kept up to date as literals come and go."""
    cdef BitMatrix matrix
    cdef Buffer memory
    cdef intp n_planes
    cdef uint64_t* planes
    cdef uint64_t* carry
    cdef int32_t held[LARGEST_TEST]
    cdef intp n_held
    # Set by `focus`: the rows whose count is m - 1 and m, and by class, their number and that of the rows above m.
    cdef uint64_t* one_short
    cdef uint64_t* just_enough
    cdef double* n_one_short
    cdef double* n_just_enough
    cdef double* n_above

    def __init__(self, BitMatrix matrix):
        self.matrix = matrix
        self.memory = Buffer()

    cdef int clear(self, intp most_literals) except -1 nogil:
        cdef intp n_words = self.matrix.n_words, n_classes = self.matrix.n_classes
        self.n_held = 0
        self.n_planes = 1
        while (1 << self.n_planes) <= most_literals + 1:
            self.n_planes += 1
        self.planes = <uint64_t*>self.memory.zeros(8 * ((self.n_planes + 3) * n_words + 3 * n_classes))
        self.carry = self.planes + self.n_planes * n_words
        self.one_short = self.carry + n_words
        self.just_enough = self.one_short + n_words
        self.n_one_short = <double*>(self.just_enough + n_words)
        self.n_just_enough = self.n_one_short + n_classes
        self.n_above = self.n_just_enough + n_classes
        return 0

    cdef void ripple(self, int32_t literal, bint subtract) noexcept nogil:
        cdef const uint64_t* bits = self.matrix.row_of(literal >> 1)
        cdef uint64_t negation = -<uint64_t>(literal & 1), borrow = -<uint64_t>subtract, before
        cdef uint64_t* carry = self.carry
        cdef uint64_t* plane = self.planes
        cdef intp word, _, n_words = self.matrix.n_words
        for word in range(n_words):
            carry[word] = bits[word * LANES] ^ negation
        for _ in range(self.n_planes):
            for word in range(n_words):
                before = plane[word]
                plane[word] = before ^ carry[word]
                carry[word] &= before ^ borrow
            plane += n_words

    cdef void hold(self, const int32_t* literals, intp n) noexcept nogil:
        cdef intp i
        for i in range(self.n_held):
            if not contains(literals, n, self.held[i]):
                self.ripple(self.held[i], True)
        for i in range(n):
            if not contains(self.held, self.n_held, literals[i]):
                self.ripple(literals[i], False)
        memcpy(self.held, literals, n * sizeof(int32_t))
        self.n_held = n

    cdef void at_least(self, intp count, uint64_t* mask) noexcept nogil:
        cdef intp word, bit, n_words = self.matrix.n_words
        cdef const uint64_t* plane = self.planes
        cdef const uint64_t* valid = self.matrix.valid
        memset(mask, 255, 8 * n_words)
        for bit in range(self.n_planes):
            if (count >> bit) & 1:
                for word in range(n_words):
                    mask[word] &= plane[word]
            else:
                for word in range(n_words):
                    mask[word] |= plane[word]
            plane += n_words
        for word in range(n_words):
            mask[word] &= valid[word]

    cdef void focus(self, intp m) noexcept nogil:
        """Find the only rows that one more literal can move, whether m stays or rises."""
        cdef uint64_t* one_short = self.one_short
        cdef uint64_t* just_enough = self.just_enough
        cdef uint64_t* above = self.carry
        cdef intp word
        self.at_least(m - 1, one_short)
        self.at_least(m, just_enough)
        self.at_least(m + 1, above)
        for word in range(self.matrix.n_words):
            one_short[word] ^= just_enough[word]
            just_enough[word] ^= above[word]
        self.matrix.count_mask(one_short, self.n_one_short)
        self.matrix.count_mask(just_enough, self.n_just_enough)
        self.matrix.count_mask(above, self.n_above)

    cdef void count_additions(self, intp first_cut, intp n_cuts, double* yes) noexcept nogil:
        """The class counts that pass after each way to add each of up to CUTS_A_BLOCK cuts.

        `yes` has BLOCK counts for each class: literals with m kept, then literals with m raised.
        """
        cdef int64_t short_met[CUTS_A_BLOCK]
        cdef int64_t enough_met[CUTS_A_BLOCK]
        cdef intp k, i, start, n_words
        cdef double passing, above, a, b, all_a, all_b
        for k in range(self.matrix.n_classes):
            start = self.matrix.word_starts[k]
            n_words = self.matrix.word_starts[k + 1] - start
            for i in range((n_cuts + LANES - 1) // LANES):
                count_lanes(
                    self.matrix.row_of(first_cut + i * LANES) + start * LANES, self.one_short + start,
                    self.just_enough + start, n_words, short_met + i * LANES, enough_met + i * LANES)
            above, all_a, all_b = self.n_above[k], self.n_one_short[k], self.n_just_enough[k]
            passing = above + all_b
            for i in range(n_cuts):
                a, b = <int32_t>short_met[i], <int32_t>enough_met[i]
                yes[2 * i] = passing + a
                yes[2 * i + 1] = passing + all_a - a
                yes[2 * (n_cuts + i)] = above + b
                yes[2 * (n_cuts + i) + 1] = above + all_b - b
            yes += BLOCK


def count_additions(Binned table, scoring, class_rows, const int32_t[:, ::1] ranges, steps):
    """Run the matrix and the tally by themselves, on cuts given as (column, first code, last code).

    For each step (literals, m), returns the rows that would pass, by class, raising of m and added literal.
    """
    cdef BitMatrix matrix = BitMatrix()
    cdef Tally tally = Tally(matrix)
    cdef Buffer memory = Buffer()
    cdef intp i, k, first, n, n_cuts = ranges.shape[0]
    cdef Cut* cuts = <Cut*>memory.reserve(n_cuts * sizeof(Cut))
    cdef intp[::1] sizes = np.array([len(rows) for rows in class_rows], np.intp)
    cdef int32_t[::1] held
    block = np.empty((len(class_rows), BLOCK))
    cdef double[:, ::1] yes = block
    matrix.lay_out(&sizes[0], sizes.shape[0])
    for k in range(sizes.shape[0]):
        for i in range(sizes[k]):
            matrix.rows[64 * matrix.word_starts[k] + i] = class_rows[k][i]
    for i in range(n_cuts):
        cuts[i] = Cut(ranges[i, 0], ranges[i, 1], ranges[i, 2], 0, -1, 0, 0)
    matrix.pack(Scanner(table, Scorer(scoring)), cuts, 0, n_cuts)
    tally.clear(LARGEST_TEST)
    result = np.empty((len(steps), len(class_rows), 2, 2 * n_cuts))
    for i, (literals, m) in enumerate(steps):
        held = np.array([*literals, 0], np.int32)
        tally.hold(&held[0], len(literals))
        tally.focus(m)
        for first in range(0, n_cuts, CUTS_A_BLOCK):
            n = min(<intp>CUTS_A_BLOCK, n_cuts - first)
            tally.count_additions(first, n, &yes[0, 0])
            result[i, :, :, 2 * first:2 * (first + n)] = block[:, :4 * n].reshape(-1, 2, 2 * n)
    return result
