# One column's counts at a node, by occupied bin and class, from its histograms or its rows.

cdef struct StoredCell:
    int32_t code
    int32_t k  # the scorer's class
    int32_t position


cdef inline intp drain_counts(
    int64_t* dense, uint16_t* seen, intp n_codes, intp n_classes, int32_t* codes, double* counts
) noexcept nogil:
    """Move the counts of the codes that were seen into lists, leave zeros, and return their number."""
    cdef intp k, code, word_index, n = 0
    cdef uint64_t word
    for word_index in range(words_for(n_codes)):
        word = pack_range(seen + 64 * word_index, 1, 1)
        memset(seen + 64 * word_index, 0, 64 * sizeof(uint16_t))
        while word:
            code = 64 * word_index + lowest_bit(word)
            word &= word - 1
            codes[n] = <int32_t>code
            for k in range(n_classes):
                counts[n * n_classes + k] = dense[code * n_classes + k]
                dense[code * n_classes + k] = 0
            n += 1
    return n


cdef class BinCounts:
    cdef Binned table
    cdef Scorer scorer
    cdef Buffer dense_memory, seen_memory, code_memory, count_memory, weight_memory, start_memory, cell_memory
    cdef intp column
    cdef intp n  # occupied bins
    cdef int32_t* codes
    cdef double* counts  # by occupied bin, then class
    cdef bint has_missing
    # Set by `open_rows`.
    cdef const int32_t* rows
    cdef const int64_t* weights
    cdef const int64_t* targets
    cdef const int64_t* spans

    def __init__(self, Binned table, Scorer scorer):
        self.table, self.scorer = table, scorer
        self.dense_memory, self.seen_memory, self.start_memory = Buffer(), Buffer(), Buffer()
        self.code_memory, self.count_memory = Buffer(), Buffer()
        self.weight_memory, self.cell_memory = Buffer(), Buffer()

    cdef inline const double* bin(self, intp index) noexcept nogil:
        return self.counts + index * self.scorer.n_classes

    cdef inline const double* weigh_bins(self) except NULL nogil:
        cdef double* weights = <double*>self.weight_memory.zeros(self.n * sizeof(double))
        cdef const double* counts = self.counts
        cdef intp index, k, n = self.n, n_classes = self.scorer.n_classes
        cdef double scale
        for k in range(n_classes):
            scale = self.scorer.scales[k]
            for index in range(n):
                weights[index] += counts[index * n_classes + k] * scale
        return weights

    cdef inline int open_column(self, intp column, intp most_bins) except -1 nogil:
        self.column = column
        self.n = 0
        self.codes = <int32_t*>self.code_memory.reserve(most_bins * sizeof(int32_t))
        self.counts = <double*>self.count_memory.reserve(most_bins * self.scorer.n_classes * sizeof(double))
        return 0

    @cython.final
    cdef int load_histogram(self, intp column, const int64_t* histograms, intp stride) except -1 nogil:
        """Take the counts from a node's histograms, one for each class label."""
        cdef intp code, k, n = 0, n_classes = self.scorer.n_classes, n_codes = self.table.n_codes(column)
        cdef const intp* labels = &self.scorer.labels[0]
        cdef int64_t count, occupied
        self.open_column(column, n_codes)
        histograms += self.table.offsets[column]
        for code in range(n_codes if self.scorer.is_numeric else 0):
            self.scorer.read_counts(histograms + code, stride, self.counts + N_CHANNELS * n)
            self.codes[n] = <int32_t>code
            n += histograms[code] != 0
        for code in range(0 if self.scorer.is_numeric else n_codes):
            occupied = 0
            for k in range(n_classes):
                count = histograms[labels[k] * stride + code]
                self.counts[n * n_classes + k] = count
                occupied |= count
            self.codes[n] = <int32_t>code
            n += occupied != 0
        self.n = n
        self.has_missing = n and self.codes[0] == 0
        return 0

    cdef inline int open_tally(self, intp column) except -1 nogil:
        """The dense counts and the marks of the codes seen are all zero between loads."""
        cdef intp n_codes = self.table.n_codes(column), n_bytes = 8 * n_codes * self.scorer.n_classes
        if self.dense_memory.used < n_bytes:
            self.dense_memory.append(n_bytes)
        if self.seen_memory.used < 128 * words_for(n_codes):
            self.seen_memory.append(128 * words_for(n_codes))
        return self.open_column(column, n_codes)

    cdef inline void close_tally(self) noexcept nogil:
        cdef int64_t* dense = <int64_t*>self.dense_memory.data
        cdef uint16_t* seen = <uint16_t*>self.seen_memory.data
        cdef intp n_codes = self.table.n_codes(self.column)
        # With a constant, the compiler drops the inner loop, which is most of the work in a small node.
        if self.scorer.n_classes == 2:
            self.n = drain_counts(dense, seen, n_codes, 2, self.codes, self.counts)
        else:
            self.n = drain_counts(dense, seen, n_codes, self.scorer.n_classes, self.codes, self.counts)
        self.has_missing = self.n and self.codes[0] == 0

    @cython.final
    cdef int load_rows(
        self, intp column, const int32_t* rows, const int64_t* weights, const int64_t* targets, const int64_t* spans,
        bint is_alone,
    ) except -1 nogil:
        """Count the rows directly, at a cost that follows their number.

        `spans` are by the scorer's classes, or with targets, there is just one.
        """
        cdef intp i, k, start, n, n_classes = self.scorer.n_classes
        cdef uint16_t codes[BLOCK]
        cdef int64_t centre = self.scorer.centre
        self.open_tally(column)
        cdef int64_t* dense = <int64_t*>self.dense_memory.data
        cdef uint16_t* seen = <uint16_t*>self.seen_memory.data
        for k in range(n_classes if targets == NULL else 1):
            start = spans[2 * k]
            while start < spans[2 * k + 1]:
                n = min(<intp>BLOCK, spans[2 * k + 1] - start)
                if is_alone:
                    self.table.gather_alone(column, rows + start, n, codes)
                else:
                    self.table.gather(column, rows + start, n, codes)
                for i in range(n):
                    dense[codes[i] * n_classes + k] += 1 if weights == NULL else weights[start + i]
                    seen[codes[i]] = 1
                for i in range(0 if targets == NULL else n):
                    dense[codes[i] * N_CHANNELS + 1] += (
                        (targets[start + i] - centre) * (1 if weights == NULL else weights[start + i]))
                start += n
        self.close_tally()
        return 0

    @cython.final
    cdef int open_rows(
        self, const int32_t* rows, const int64_t* weights, const int64_t* targets, const int64_t* spans
    ) except -1 nogil:
        """Get ready to load every column of these rows. Those of a sparse table have their cells grouped by column."""
        self.rows, self.weights, self.targets, self.spans = rows, weights, targets, spans
        if not self.table.is_sparse:
            return 0
        cdef intp k, position, cell, column, n_columns = self.table.n_columns
        cdef intp n_spans = self.scorer.n_classes if targets == NULL else 1
        cdef int64_t* starts = <int64_t*>self.start_memory.zeros(8 * (n_columns + 2 + self.scorer.n_classes))
        cdef int64_t* totals = starts + n_columns + 2
        cdef const int64_t* row_starts = &self.table.row_starts[0]
        for k in range(n_spans):
            for position in range(spans[2 * k], spans[2 * k + 1]):
                self.add_row(totals, k, position, 1)
                for cell in range(row_starts[rows[position]], row_starts[rows[position] + 1]):
                    starts[self.table.bin_columns[self.table.row_bins[cell]] + 2] += 1
        for column in range(n_columns):
            starts[column + 2] += starts[column + 1]
        cdef StoredCell* cells = <StoredCell*>self.cell_memory.reserve(starts[n_columns + 1] * sizeof(StoredCell))
        for k in range(n_spans):
            for position in range(spans[2 * k], spans[2 * k + 1]):
                for cell in range(row_starts[rows[position]], row_starts[rows[position] + 1]):
                    column = self.table.bin_columns[self.table.row_bins[cell]]
                    cells[starts[column + 1]] = StoredCell(
                        <int32_t>(self.table.row_bins[cell] - self.table.offsets[column]), <int32_t>k,
                        <int32_t>position)
                    starts[column + 1] += 1
        return 0

    cdef inline void add_row(self, int64_t* counts, intp k, intp position, int64_t times) noexcept nogil:
        cdef int64_t weight = times if self.weights == NULL else times * self.weights[position]
        counts[k] += weight
        if self.targets != NULL:
            counts[1] += (self.targets[position] - self.scorer.centre) * weight

    cdef inline bint is_all_zeros(self, intp column) noexcept nogil:
        """Whether the open rows, of a sparse table, have no stored cell in a column and no other value in 0's bin."""
        cdef const int64_t* starts = <const int64_t*>self.start_memory.data
        return self.table.is_sparse and starts[column] == starts[column + 1] and not self.table.is_mixed(
            column, self.table.zero_codes[column])

    @cython.final
    cdef int load_open_rows(self, intp column) except -1 nogil:
        if not self.table.is_sparse:
            return self.load_rows(column, self.rows, self.weights, self.targets, self.spans, False)
        cdef const int64_t* starts = <const int64_t*>self.start_memory.data
        cdef const int64_t* totals = starts + self.table.n_columns + 2
        cdef const StoredCell* cells = <const StoredCell*>self.cell_memory.data
        cdef intp i, k, n_classes = self.scorer.n_classes, zero_code = self.table.zero_codes[column]
        self.open_tally(column)
        cdef int64_t* dense = <int64_t*>self.dense_memory.data
        cdef uint16_t* seen = <uint16_t*>self.seen_memory.data
        cdef int64_t* zeros = <int64_t*>memcpy(dense + zero_code * n_classes, totals, 8 * n_classes)
        for i in range(starts[column], starts[column + 1]):
            self.add_row(dense + cells[i].code * n_classes, cells[i].k, cells[i].position, 1)
            self.add_row(zeros, cells[i].k, cells[i].position, -1)
            seen[cells[i].code] = 1
        for k in range(n_classes):
            seen[zero_code] |= zeros[k] != 0
        self.close_tally()
        return 0
