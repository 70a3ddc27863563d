# Turning raw values into the row-major matrix of codes.

cdef enum:
    MOST_CELLS = 2048
    COLUMN_GROUP = 64

cdef enum:
    DECIMAL, WHOLE, MICROSECONDS, CATEGORY

VALUE_KINDS = ("decimal", "whole", "microseconds", "category")


cdef struct Finder:
    # Equal-width cells give each value a first guess, at most 2 * reach - 1 bins too low.
    double origin
    double scale
    double top
    intp reach
    intp last
    const double* edges
    uint16_t guesses[MOST_CELLS + 1]


cdef inline int32_t find_cell(double value, double origin, double scale, double top) noexcept nogil:
    """Never falls as the value rises. Only NaN gets cell 0."""
    cdef double cell = (value - origin) * scale + 2
    cell = cell if cell > 1 else 1
    cell = cell if cell < top else top
    return <int32_t>(cell if value == value else 0)


cdef void prepare_finder(Finder* finder, const double* edges, intp last, intp n_cells) noexcept nogil:
    cdef intp code = 1, cell, crowd = 1, first = 2 if edges[1] == -INFINITY else 1
    finder.edges = edges
    finder.last = last
    finder.top = n_cells
    finder.origin = finder.scale = 0
    if first < last - 1 and isfinite((n_cells - 3) / (edges[last - 1] - edges[first])):
        finder.origin = edges[first]
        finder.scale = (n_cells - 3) / (edges[last - 1] - edges[first])
    finder.guesses[0] = 0
    for cell in range(1, n_cells + 1):
        finder.guesses[cell] = <uint16_t>code
        while code < last and find_cell(edges[code], finder.origin, finder.scale, finder.top) == cell:
            code += 1
        crowd = max(crowd, code - finder.guesses[cell])
    finder.reach = 1
    while 2 * finder.reach <= crowd:
        finder.reach *= 2


cdef void find_codes(Finder* finder, const double* values, intp n, code_t* out, intp stride) noexcept nogil:
    cdef int32_t found[BLOCK]
    cdef const double* edges = finder.edges
    cdef const uint16_t* guesses = &finder.guesses[0]
    cdef double origin = finder.origin, scale = finder.scale, top = finder.top
    cdef intp i, code, step = finder.reach, last = finder.last
    for i in range(n):
        found[i] = find_cell(values[i], origin, scale, top)
    if step == 1:
        for i in range(n):
            code = guesses[found[i]]
            out[i * stride] = <code_t>(code + (values[i] > edges[code]))
        return
    for i in range(n):
        found[i] = guesses[found[i]]
    while step > 1:
        for i in range(n):
            found[i] += <int32_t>(step * (values[i] > edges[min(found[i] + step - 1, last)]))
        step >>= 1
    for i in range(n):
        out[i * stride] = <code_t>(found[i] + (values[i] > edges[found[i]]))


@cython.final
cdef class Binned:
    """A table as codes, beside its raw values. `bins` is a fasttree.data.bins.Bins."""
    cdef Columns raw
    cdef readonly object codes
    cdef uint8_t* data
    cdef bint is_wide
    cdef intp n_columns
    cdef const int64_t[::1] offsets
    cdef const double[::1] edges
    cdef const double[::1] only_values
    cdef const uint8_t[::1] kinds

    def __init__(self, Columns raw, bins):
        self.raw = raw
        self.n_columns = raw.n_columns
        self.offsets = bins.offsets
        self.edges = bins.edges
        self.only_values = bins.only_values
        self.kinds = bins.kinds
        self.is_wide = np.diff(bins.offsets).max() > 256
        self.codes = np.empty((raw.n_rows, raw.n_columns), np.uint16 if self.is_wide else np.uint8)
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
        cdef const uint8_t* narrow = self.data + column
        cdef const uint16_t* wide = <const uint16_t*>self.data + column
        cdef intp i, stride = self.n_columns
        if self.is_wide:
            for i in range(n):
                out[i] = wide[rows[i] * stride]
        else:
            for i in range(n):
                out[i] = narrow[rows[i] * stride]

    cdef inline void prefetch_row(self, intp row, intp first_column, intp stop_column) noexcept nogil:
        cdef const uint8_t* at = self.data + ((row * self.n_columns + first_column) << self.is_wide)
        cdef const uint8_t* last = at + ((stop_column - first_column) << self.is_wide) - 1
        while at < last:
            prefetch(at)
            at += 64
        prefetch(last)

    def fill(self, intp start, intp stop):
        """Bin the rows from start to stop."""
        cdef Buffer memory = Buffer()
        cdef Finder* finders = <Finder*>memory.reserve(min(<intp>COLUMN_GROUP, self.n_columns) * sizeof(Finder))
        cdef intp first = 0, n
        with nogil:
            while first < self.n_columns:
                n = min(<intp>COLUMN_GROUP, self.n_columns - first)
                if self.is_wide:
                    fill_group(self, <uint16_t*>self.data, finders, first, n, start, stop)
                else:
                    fill_group(self, self.data, finders, first, n, start, stop)
                first += n


cdef void fill_group(
    Binned table, code_t* codes, Finder* finders, intp first, intp n_columns, intp start, intp stop
) noexcept nogil:
    cdef double values[BLOCK]
    cdef intp i, n, column, stride = table.n_columns
    cdef intp n_cells = min(max((stop - start) // 2, 8), <intp>MOST_CELLS)
    cdef code_t* out
    for column in range(first, first + n_columns):
        if not table.is_category(column):
            prepare_finder(
                &finders[column - first], &table.edges[table.offsets[column]], table.n_codes(column) - 1, n_cells)
    while start < stop:
        n = min(<intp>BLOCK, stop - start)
        for column in range(first, first + n_columns):
            out = codes + start * stride + column
            table.raw.read(column, NULL, start, n, values)
            if table.is_category(column):
                for i in range(n):
                    out[i * stride] = <code_t>values[i]
            else:
                find_codes(&finders[column - first], values, n, out, stride)
        start += n
