# A table as a matrix of codes.

cdef enum:
    STRIP = 32  # codes that are read as one vector, which may run past the last row

CODE_PADDING = STRIP

cdef enum:
    DECIMAL, WHOLE, MICROSECONDS, CATEGORY

VALUE_KINDS = ("decimal", "whole", "microseconds", "category")


cdef inline void gather_codes(
    const uint8_t* codes, bint is_wide, intp stride, const int32_t* rows, intp n, uint16_t* out
) noexcept nogil:
    cdef intp i
    if is_wide:
        for i in range(n):
            out[i] = (<const uint16_t*>codes)[rows[i] * stride]
    else:
        for i in range(n):
            out[i] = codes[rows[i] * stride]


@cython.final
cdef class Binned:
    """A table as codes, beside its raw values. `bins` is a fasttree.data.bins.Bins."""
    cdef readonly Columns raw
    cdef readonly object codes
    cdef uint8_t* data
    cdef object transpose
    cdef uint8_t* by_column  # NULL, or the codes again: one column can stay in a cache that the matrix overflows
    cdef bint is_wide
    cdef readonly intp n_columns
    cdef readonly double cells_a_row
    # A sparse table has no matrix. Each row lists, in order, the bins of its values other than those that hold 0.
    cdef bint is_sparse
    cdef int64_t[::1] row_starts
    cdef int32_t[::1] row_bins
    cdef int32_t[::1] bin_columns
    cdef uint16_t[::1] zero_codes
    cdef const int64_t[::1] offsets
    cdef const double[::1] edges
    cdef const double[::1] only_values
    cdef const uint8_t[::1] kinds

    def __init__(self, Columns raw, bins, bint keeps_transpose, padded=None, bint is_sparse=False):
        # `padded` has codes that are already found: row after row, and then CODE_PADDING more.
        self.raw = raw
        self.cells_a_row = self.n_columns = raw.n_columns
        self.offsets = bins.offsets
        self.edges = bins.edges
        self.only_values = bins.only_values
        self.kinds = bins.kinds
        self.is_wide = np.diff(bins.offsets).max() > 256
        if is_sparse:
            self.is_sparse, self.cells_a_row = True, 1 + <double>raw.n_cells / raw.n_rows
            self.bin_columns = np.arange(raw.n_columns, dtype=np.int32).repeat(np.diff(bins.offsets))
            self.codes = np.empty((0, raw.n_columns), np.uint8)
            return
        if padded is None:
            padded = np.empty(raw.n_rows * raw.n_columns + STRIP, np.uint16 if self.is_wide else np.uint8)
        self.codes = padded[:raw.n_rows * raw.n_columns].reshape(raw.n_rows, raw.n_columns)
        if keeps_transpose:
            self.transpose = np.empty_like(padded)
            self.by_column = <uint8_t*><uintptr_t>self.transpose.ctypes.data
        self.data = <uint8_t*><uintptr_t>self.codes.ctypes.data

    cdef inline bint is_category(self, intp column) noexcept nogil:
        return self.kinds[column] == CATEGORY

    cdef inline intp n_codes(self, intp column) noexcept nogil:
        return self.offsets[column + 1] - self.offsets[column]

    cdef inline double edge(self, intp column, intp code) noexcept nogil:
        return self.edges[self.offsets[column] + code]

    cdef inline double only_value(self, intp column, intp code) noexcept nogil:
        return self.only_values[self.offsets[column] + code]

    cdef inline bint is_mixed(self, intp column, intp code) noexcept nogil:
        """Whether a bin may hold different values."""
        return self.only_value(column, code) != self.only_value(column, code)

    cdef inline void gather(self, intp column, const int32_t* rows, intp n, uint16_t* out) noexcept nogil:
        if self.is_sparse:
            self.gather_sparse(column, rows, n, out)
        else:
            gather_codes(self.data + (column << self.is_wide), self.is_wide, self.n_columns, rows, n, out)

    cdef void gather_sparse(self, intp column, const int32_t* rows, intp n, uint16_t* out) noexcept nogil:
        cdef intp i, at, stop, first = self.offsets[column], end = self.offsets[column + 1]
        cdef const int32_t* bins = &self.row_bins[0]
        for i in range(n):
            at, stop = self.row_starts[rows[i]], self.row_starts[rows[i] + 1]
            at += first_at_least(bins + at, stop - at, first)
            out[i] = <uint16_t>(bins[at] - first) if at < stop and bins[at] < end else self.zero_codes[column]

    cdef inline void gather_alone(self, intp column, const int32_t* rows, intp n, uint16_t* out) noexcept nogil:
        """The same, for a caller that will not go on to the rows' other columns."""
        if self.by_column != NULL:
            gather_codes(self.by_column + (column * self.raw.n_rows << self.is_wide), self.is_wide, 1, rows, n, out)
        else:
            self.gather(column, rows, n, out)

    cdef inline void prefetch_row(self, intp row, intp first_column, intp stop_column) noexcept nogil:
        if self.is_sparse:
            return
        cdef const uint8_t* at = self.data + ((row * self.n_columns + first_column) << self.is_wide)
        cdef const uint8_t* last = at + ((stop_column - first_column) << self.is_wide) - 1
        while at < last:
            prefetch(at)
            at += 64
        prefetch(last)
