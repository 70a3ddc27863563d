# Terms, read from the training rows as blocks or as entries.

cdef enum:
    SPAN = 16  # a block's rows are padded to a multiple of this

cdef struct Reading:
    # A term is value * scale - shift, with `fill` for a missing value.
    double fill
    double scale
    double shift
    int64_t first_rank  # where a category's ranks by code start, with -1 for missing. It is -1 for a number
    int32_t column
    int32_t least  # a category's value is whether least <= rank <= most, or if `least` is -1, the rank
    int32_t most
    int32_t skips_zeros  # whether its entries leave out the zeros. Then `shift` is 0

READING = np.dtype(
    [(name, "f8") for name in ("fill", "scale", "shift")] + [("first_rank", "i8")]
    + [(name, "i4") for name in ("column", "least", "most", "skips_zeros")])


cdef inline intp padded_to_span(intp n) noexcept nogil:
    return (n + SPAN - 1) & ~(SPAN - 1)


cdef inline void convert_row(
    const cython.floating* raw, const double* fills, const double* scales, const double* shifts, intp n, double* out
) noexcept nogil:
    cdef intp j
    cdef double x, fill
    for j in range(n):
        x, fill = raw[j], fills[j]
        out[j] = (x if x == x else fill) * scales[j] - shifts[j]


@cython.final
cdef class Design:
    """Some terms of a table. Blocks have a row for each position, and a column for each term."""
    cdef readonly Cells cells
    cdef readonly intp n_terms
    cdef const Reading[::1] readings
    cdef const int32_t[::1] ranks
    # Set if the terms are floats that lie side by side in each row: the first's layout, and fills, scales and shifts.
    cdef const Layout* matrix
    cdef const double[:, ::1] factors

    def __init__(self, Cells cells, readings, const int32_t[::1] ranks):
        self.cells, self.readings, self.ranks, self.n_terms = cells, readings, ranks, len(readings)
        cdef const Layout* first
        cdef const Layout* layout
        cdef intp j
        if not self.n_terms:
            return
        first = cells.columns.layout(self.readings[0].column)
        for j in range(self.n_terms):
            layout = cells.columns.layout(self.readings[j].column)
            if (layout.type > FLOAT64 or layout.type != first.type or layout.stride != first.stride
                    or layout.stored_rows or layout.address != first.address + j * (4 << first.type)):
                return
        self.matrix, self.factors = first, np.array([readings[name] for name in ("fill", "scale", "shift")])

    cdef inline void convert(self, intp term, const double* raw, intp n, double* out, intp stride) noexcept nogil:
        cdef Reading reading = self.readings[term]
        cdef double values[BLOCK]
        cdef double filled = reading.fill * reading.scale - reading.shift, x
        cdef double by_truth[2]
        cdef intp i
        cdef int32_t rank
        if reading.first_rank < 0:
            for i in range(n):
                x = raw[i] * reading.scale - reading.shift
                values[i] = x if raw[i] == raw[i] else filled
            for i in range(n):
                out[i * stride] = values[i]
        elif reading.least < 0:
            for i in range(n):
                out[i * stride] = self.ranks[reading.first_rank + <intp>raw[i]]
        else:
            by_truth[0], by_truth[1] = 0 - reading.shift, reading.scale - reading.shift
            for i in range(n):
                rank = self.ranks[reading.first_rank + <intp>raw[i]]
                out[i * stride] = by_truth[(rank >= reading.least) & (rank <= reading.most)] if rank >= 0 else filled

    cdef void fill_some(
        self, const int32_t* terms, intp n_terms, const int32_t* positions, intp n, double* out, intp stride
    ) noexcept nogil:
        """At most BLOCK rows of some terms, or of the first n_terms if `terms` is NULL."""
        cdef double raw[BLOCK]
        cdef int32_t rows[BLOCK]
        cdef intp i, j, term, column = -1
        if self.cells.rows != NULL:
            for i in range(n):
                rows[i] = self.cells.rows[positions[i]]
            positions = rows
        for j in range(n_terms):
            term = j if terms == NULL else terms[j]
            if self.readings[term].column != column:
                column = self.readings[term].column
                self.cells.columns.read(column, positions, 0, n, raw)
            self.convert(term, raw, n, out + j, stride)

    cdef inline const char* matrix_row(self, intp position) noexcept nogil:
        cdef intp row = position if self.cells.rows == NULL else self.cells.rows[position]
        return <const char*><uintptr_t>(self.matrix.address + row * self.matrix.stride)

    cdef inline void fill(self, const int32_t* positions, intp n, double* out, intp stride) noexcept nogil:
        """At most BLOCK rows of every term."""
        cdef intp i, q = self.n_terms
        cdef const double* fills
        if self.matrix == NULL:
            self.fill_some(NULL, q, positions, n, out, stride)
            return
        fills = &self.factors[0, 0]
        for i in range(n):
            if self.matrix.type == FLOAT32:
                convert_row(<const float*>self.matrix_row(positions[i]), fills, fills + q, fills + 2 * q, q, out)
            else:
                convert_row(<const double*>self.matrix_row(positions[i]), fills, fills + q, fills + 2 * q, q, out)
            out += stride

    cdef intp read_entries(self, intp term, double* values, int32_t* positions) noexcept nogil:
        """Write a term's entries in order of position, unless `values` is NULL, and return their number."""
        cdef double raw[BLOCK]
        cdef double block[BLOCK]
        cdef int32_t found[BLOCK]
        cdef intp i, n, first = 0, n_entries = 0, column = self.readings[term].column
        if not self.readings[term].skips_zeros:
            while values != NULL and first < self.cells.n_rows:
                n = min(<intp>BLOCK, self.cells.n_rows - first)
                self.cells.read(column, first, n, raw)
                self.convert(term, raw, n, values + first, 1)
                for i in range(first, first + n):
                    positions[i] = <int32_t>i
                first += n
            return self.cells.n_rows
        while first < self.cells.n_held(column):
            n = self.cells.read_held(column, first, raw, found)
            self.convert(term, raw, n, block, 1)
            for i in range(n):
                if block[i] != 0:
                    if values != NULL:
                        values[n_entries], positions[n_entries] = block[i], found[i]
                    n_entries += 1
            first += BLOCK
        return n_entries

    def count_entries(self, intp first, intp stop):
        result = np.empty(stop - first, np.int64)
        cdef int64_t[::1] counts = result
        cdef intp term
        with nogil:
            for term in range(first, stop):
                counts[term - first] = self.read_entries(term, NULL, NULL)
        return result

    def write_entries(self, const int64_t[::1] starts, double[::1] values, int32_t[::1] positions,
                      intp first, intp stop):
        cdef intp term
        with nogil:
            for term in range(first, stop):
                if starts[term] < starts[term + 1]:
                    self.read_entries(term, &values[starts[term]], &positions[starts[term]])
