# Turning raw values into codes.

from libc.math cimport isfinite


cdef enum:
    MOST_CELLS = 1024
    COLUMN_GROUP = 64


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


cdef void find_codes(Finder* finder, const double* values, intp n, uint16_t* out) noexcept nogil:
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
            out[i] = <uint16_t>(code + (values[i] > edges[code]))
        return
    for i in range(n):
        found[i] = guesses[found[i]]
    while step > 1:
        for i in range(n):
            found[i] += <int32_t>(step * (values[i] > edges[min(found[i] + step - 1, last)]))
        step >>= 1
    for i in range(n):
        out[i] = <uint16_t>(found[i] + (values[i] > edges[found[i]]))


cdef inline bint holds_bytes(Binned table, intp column) noexcept nogil:
    cdef const Layout* layout = table.raw.layout(column)
    return (layout.type == UINT8 or layout.type == INT8) and layout.stored_rows == 0 and not table.is_category(column)


cdef void prepare_column(Binned table, intp column, intp n_cells, Finder* finder) noexcept nogil:
    """For a column of bytes, the guesses become the exact code of each byte."""
    cdef double values[BLOCK]
    cdef uint16_t codes[BLOCK]
    cdef intp i
    if table.is_category(column):
        return
    prepare_finder(finder, &table.edges[table.offsets[column]], table.n_codes(column) - 1, n_cells)
    if holds_bytes(table, column):
        for i in range(256):
            values[i] = i - 256 * (i > 127 and table.raw.layout(column).type == INT8)
        find_codes(finder, values, 256, codes)
        memcpy(finder.guesses, codes, sizeof(codes))


cdef void bin_block(Binned table, intp column, Finder* finder, intp start, intp n, uint16_t* codes) noexcept nogil:
    cdef double values[BLOCK]
    cdef intp i, step = table.raw.layout(column).stride
    cdef const uint8_t* raw_bytes = <const uint8_t*><uintptr_t>table.raw.layout(column).address + start * step
    if holds_bytes(table, column):
        for i in range(n):
            codes[i] = finder.guesses[raw_bytes[i * step]]
        return
    table.raw.read(column, NULL, start, n, values)
    if table.is_category(column):
        for i in range(n):
            codes[i] = <uint16_t>values[i]
    else:
        find_codes(finder, values, n, codes)


cdef void bin_group(
    Binned table, code_t* matrix, Finder* finders, intp first, intp last, intp start, intp stop
) noexcept nogil:
    cdef uint16_t codes[BLOCK]
    cdef intp i, n, column, stride = table.n_columns
    cdef code_t* out
    for column in range(first, last):
        prepare_column(table, column, min(max((stop - start) // 2, 8), <intp>MOST_CELLS), &finders[column - first])
    while start < stop:
        n = min(<intp>BLOCK, stop - start)
        for column in range(first, last):
            bin_block(table, column, &finders[column - first], start, n, codes)
            out = matrix + start * stride + column
            for i in range(n):
                out[i * stride] = <code_t>codes[i]
            if table.by_column != NULL:
                out = <code_t*>table.by_column + column * table.raw.n_rows + start
                for i in range(n):
                    out[i] = <code_t>codes[i]
        start += n


cdef bint find_shifts(Binned table, uint8_t* caps, uint8_t* shifts) noexcept nogil:
    """Whether each row is adjacent bytes whose codes are min(byte, cap) + shift, as in a table of flags."""
    cdef Finder finder
    cdef intp column, byte
    if table.is_wide or table.by_column != NULL:
        return False
    for column in range(table.n_columns):
        if not holds_bytes(table, column) or table.raw.layout(column).address != table.raw.layout(0).address + column:
            return False
        prepare_column(table, column, 8, &finder)
        shifts[column] = <uint8_t>finder.guesses[0]
        caps[column] = <uint8_t>(finder.guesses[255] - finder.guesses[0])
        for byte in range(256):
            if finder.guesses[byte] != min(byte, <intp>caps[column]) + shifts[column]:
                return False
        if table.raw.layout(column).stride != table.raw.layout(0).stride:
            return False
    return True


def bin_rows(Binned table, intp start, intp stop):
    """Fill in the codes of the rows from start to stop."""
    cdef intp first = 0, last, row, column, n_columns = table.n_columns
    cdef Buffer memory = Buffer()
    cdef intp n_finders = min(<intp>COLUMN_GROUP, n_columns)
    cdef Finder* finders = <Finder*>memory.reserve(n_finders * sizeof(Finder) + 2 * n_columns)
    cdef uint8_t* caps = <uint8_t*>(finders + n_finders)
    cdef uint8_t* shifts = caps + n_columns
    cdef const uint8_t* raw_bytes
    cdef uint8_t* out
    with nogil:
        if find_shifts(table, caps, shifts):
            for row in range(start, stop):
                raw_bytes = <const uint8_t*><uintptr_t>table.raw.layout(0).address + row * table.raw.layout(0).stride
                out = table.data + row * n_columns
                for column in range(n_columns):
                    out[column] = min(raw_bytes[column], caps[column]) + shifts[column]
            first = n_columns
        while first < n_columns:
            last = min(first + COLUMN_GROUP, n_columns)
            if table.is_wide:
                bin_group(table, <uint16_t*>table.data, finders, first, last, start, stop)
            else:
                bin_group(table, table.data, finders, first, last, start, stop)
            first = last


def bin_sparse(Binned table):
    """Fill in the bins of a table whose columns are all sparse."""
    cdef Finder finder
    cdef Layout stored
    cdef Columns values = table.raw.stored_values()
    cdef const int32_t* rows
    cdef double block[BLOCK]
    cdef intp column, start, n, i, cell = 0
    cdef uint16_t[::1] codes = np.empty(table.raw.n_cells + 1, np.uint16)
    starts = np.zeros(table.raw.n_rows + 2, np.int64)
    cdef int64_t[::1] next_free = starts
    table.zero_codes = np.empty(table.n_columns, np.uint16)
    with nogil:
        for column in range(table.n_columns):
            stored, start, block[0] = table.raw.layout(column)[0], 0, 0
            rows = <const int32_t*><uintptr_t>stored.stored_rows
            prepare_column(table, column, min(max(stored.n_stored // 2, 8), <intp>MOST_CELLS), &finder)
            find_codes(&finder, block, 1, &table.zero_codes[column])
            while start < stored.n_stored:
                n = min(<intp>BLOCK, stored.n_stored - start)
                values.read(column, NULL, start, n, block)
                find_codes(&finder, block, n, &codes[cell])
                for i in range(n):
                    next_free[rows[start + i] + 2] += codes[cell + i] != table.zero_codes[column]
                start, cell = start + n, cell + n
    np.cumsum(starts, out=starts)
    table.row_starts, table.row_bins, cell = starts, np.empty(next_free[table.raw.n_rows + 1] + 1, np.int32), 0
    with nogil:
        for column in range(table.n_columns):
            rows = <const int32_t*><uintptr_t>table.raw.layout(column).stored_rows
            for i in range(table.raw.layout(column).n_stored):
                if codes[cell] != table.zero_codes[column]:
                    table.row_bins[next_free[rows[i] + 1]] = <int32_t>(table.offsets[column] + codes[cell])
                    next_free[rows[i] + 1] += 1
                cell += 1
