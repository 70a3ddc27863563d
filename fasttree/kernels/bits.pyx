# Cuts as rows of bits over a node's sample, and each sampled row's count of true literals in bit planes.

cdef enum:
    CUTS_A_BLOCK = 64  # each can be added in four ways


@cython.final
cdef class BitMatrix:
    """Each class has its own run of words. LANES cuts are interleaved, so one mask word serves them all."""
    cdef Buffer bit_memory, row_memory, valid_memory, start_memory, column_memory
    cdef intp n_classes
    cdef intp n_words
    cdef intp* word_starts  # by class
    cdef int32_t* rows  # 64 for each word; the padding repeats row 0
    cdef uint64_t* valid
    cdef uint64_t* bits

    def __init__(self):
        self.bit_memory, self.row_memory, self.valid_memory, self.start_memory = Buffer(), Buffer(), Buffer(), Buffer()
        self.column_memory = Buffer()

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

    cdef int reserve(self, intp n_cuts) except -1 nogil:
        self.bits = <uint64_t*>self.bit_memory.reserve(8 * self.n_words * LANES * ((n_cuts + LANES - 1) // LANES))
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
        self.reserve(stop)
        if scanner.table.is_sparse:
            return self.pack_sparse(scanner, cuts, first, stop)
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

    cdef int pack_sparse(self, Scanner scanner, const Cut* cuts, intp first, intp stop) except -1 nogil:
        """Start from rows of zeros, and flip the bits that stored cells change."""
        cdef const int64_t* row_starts = &scanner.table.row_starts[0]
        cdef intp cut, word, place, cell, column, code, n_columns = scanner.table.n_columns
        cdef uint64_t fill
        cdef bint differs
        self.column_memory.append(max(n_columns * <intp>sizeof(int32_t) - self.column_memory.used, 0))
        cdef int32_t* ends = <int32_t*>self.column_memory.data  # of each column's cuts; all zero between calls
        for cut in range(first, stop):
            ends[cuts[cut].column] = <int32_t>cut + 1
            fill = -<uint64_t>scanner.holds(cuts + cut, scanner.table.zero_codes[cuts[cut].column])
            for word in range(self.n_words):
                self.row_of(cut)[word * LANES] = fill
        for place in range(64 * self.n_words):
            for cell in range(row_starts[self.rows[place]], row_starts[self.rows[place] + 1]):
                column = scanner.table.bin_columns[scanner.table.row_bins[cell]]
                cut, code = ends[column] - 1, scanner.table.row_bins[cell] - scanner.table.offsets[column]
                while cut >= first and cuts[cut].column == column:
                    differs = scanner.holds(cuts + cut, code) != scanner.holds(
                        cuts + cut, scanner.table.zero_codes[column])
                    self.row_of(cut)[(place >> 6) * LANES] ^= <uint64_t>differs << (place & 63)
                    cut -= 1
        for cut in range(first, stop):
            ends[cuts[cut].column] = 0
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
    # Set by `focus`, for counts m - 2 to m + 1: the rows with just that count, and by class, with at least that.
    cdef uint64_t* exactly[4]
    cdef double* n_at_least[5]
    cdef double softness  # the share of a row that crosses over, if one condition could take it across

    def __init__(self, BitMatrix matrix):
        self.matrix = matrix
        self.memory = Buffer()

    cdef int clear(self, intp most_literals) except -1 nogil:
        cdef intp i, n_words = self.matrix.n_words, n_classes = self.matrix.n_classes
        self.n_held = 0
        self.n_planes = 1
        while (1 << self.n_planes) <= most_literals + 2:
            self.n_planes += 1
        self.planes = <uint64_t*>self.memory.zeros(8 * ((self.n_planes + 5) * n_words + 5 * n_classes))
        self.carry = self.planes + self.n_planes * n_words
        for i in range(4):
            self.exactly[i] = self.carry + (i + 1) * n_words
        for i in range(5):
            self.n_at_least[i] = <double*>(self.carry + 5 * n_words) + i * n_classes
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
        for bit in range(self.n_planes if count > 0 else 0):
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
        cdef intp word, level, first = self.softness == 0, last = 4 - first
        cdef uint64_t* mask
        cdef uint64_t* below
        for level in range(first, last + 1):
            mask = self.exactly[level] if level < 4 else self.carry
            self.at_least(m - 2 + level, mask)
            self.matrix.count_mask(mask, self.n_at_least[level])
            below = self.exactly[max(level - 1, 0)]
            for word in range(self.matrix.n_words if level > first else 0):
                below[word] ^= mask[word]

    cdef inline double blend(self, double looser, double exact, double stricter) noexcept nogil:
        return exact + self.softness * (looser - 2 * exact + stricter)

    cdef void count_passing(self, intp m, double* yes) noexcept nogil:
        cdef intp k
        self.focus(m)
        for k in range(self.matrix.n_classes):
            yes[k] = self.blend(self.n_at_least[1][k], self.n_at_least[2][k], self.n_at_least[3][k])

    cdef void count_additions(self, intp first_cut, intp n_cuts, double* yes) noexcept nogil:
        """The class counts that pass after each way to add each of up to CUTS_A_BLOCK cuts.

        `yes` has BLOCK counts for each class: literals with m kept, then literals with m raised.
        """
        cdef int64_t met[4][CUTS_A_BLOCK]
        cdef double reaching[4][2 * CUTS_A_BLOCK]  # one above each count, once a literal is added
        cdef intp k, i, level, start, n_words, first = self.softness == 0
        cdef double already, possible
        cdef double* out
        for k in range(self.matrix.n_classes):
            start = self.matrix.word_starts[k]
            n_words = self.matrix.word_starts[k + 1] - start
            for level in range(first, 4 - first, 2):
                for i in range((n_cuts + LANES - 1) // LANES):
                    count_lanes(
                        self.matrix.row_of(first_cut + i * LANES) + start * LANES, self.exactly[level] + start,
                        self.exactly[level + 1] + start, n_words, met[level] + i * LANES, met[level + 1] + i * LANES)
            for level in range(first, 4 - first):
                out = yes + (level - 1) * 2 * n_cuts if first else &reaching[level][0]
                already, possible = self.n_at_least[level + 1][k], self.n_at_least[level][k]
                for i in range(n_cuts):
                    out[2 * i] = already + <int32_t>met[level][i]
                    out[2 * i + 1] = possible - <int32_t>met[level][i]
            for level in range(0 if first else 2):
                out = yes + level * 2 * n_cuts
                for i in range(2 * n_cuts):
                    out[i] = self.blend(reaching[level][i], reaching[level + 1][i], reaching[level + 2][i])
            yes += BLOCK


def count_additions(Binned table, scoring, class_rows, const int32_t[:, ::1] ranges, steps, double softness):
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
    tally.softness = softness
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
