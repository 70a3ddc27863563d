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


cdef inline double* aligned_zeros(Buffer memory, intp n) except NULL nogil:
    """Room for n floats, from the start of a cache line."""
    return <double*>((<uintptr_t>memory.zeros(n * sizeof(double) + 64) + 63) & ~<uintptr_t>63)


cdef inline Quad convert_quad(const cython.floating* raw, Quad fill, Quad scale, Quad shift) noexcept nogil:
    cdef Quad values
    if cython.floating is float:
        values = quad_widen(raw)
    else:
        values = quad_load(raw)
    return quad_sub(quad_mul(quad_fill(values, fill), scale), shift)


cdef inline void convert_rows(
    const cython.floating* matrix, intp step, const int32_t* rows, intp n, const double* factors, intp q,
    double* out, intp stride
) noexcept nogil:
    """`factors` has the fills, scales and shifts of q >= 4 terms. The last four may overlap those before."""
    cdef intp i, j = 0
    cdef Quad fill, scale, shift
    while j < q:
        j = min(j, q - 4)
        fill, scale, shift = quad_load(factors + j), quad_load(factors + q + j), quad_load(factors + 2 * q + j)
        for i in range(n):
            quad_store(out + i * stride + j, convert_quad(matrix + rows[i] * step + j, fill, scale, shift))
        j += 4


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
        if self.n_terms < 4:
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
        cdef double filled = reading.fill * reading.scale - reading.shift
        cdef double by_truth[2]
        cdef double four[4]
        cdef Quad fill = quad_of(reading.fill), scale = quad_of(reading.scale), shift = quad_of(reading.shift)
        cdef intp i, k
        cdef int32_t rank
        if reading.first_rank < 0:
            for i in range(0, n - 3, 4):
                quad_store(four, convert_quad(raw + i, fill, scale, shift))
                for k in range(4):
                    out[(i + k) * stride] = four[k]
            for i in range(n & ~3, n):
                out[i * stride] = raw[i] * reading.scale - reading.shift if raw[i] == raw[i] else filled
        elif reading.least < 0:
            for i in range(n):
                out[i * stride] = self.ranks[reading.first_rank + <intp>raw[i]]
        else:
            by_truth[0], by_truth[1] = 0 - reading.shift, reading.scale - reading.shift
            for i in range(n):
                rank = self.ranks[reading.first_rank + <intp>raw[i]]
                out[i * stride] = by_truth[(rank >= reading.least) & (rank <= reading.most)] if rank >= 0 else filled

    cdef inline const int32_t* rows_at(self, const int32_t* positions, intp n, int32_t* room) noexcept nogil:
        cdef intp i
        if self.cells.rows == NULL:
            return positions
        for i in range(n):
            room[i] = self.cells.rows[positions[i]]
        return room

    cdef void fill_some(
        self, const int32_t* terms, intp n_terms, const int32_t* positions, intp n, double* out, intp stride
    ) noexcept nogil:
        """At most BLOCK rows of some terms, or of the first n_terms if `terms` is NULL."""
        cdef double room[BLOCK]
        cdef int32_t spare[BLOCK]
        cdef const int32_t* rows = self.rows_at(positions, n, spare)
        cdef const double* raw = room
        cdef const Layout* layout
        cdef intp i, j, term, column = -1
        cdef int32_t strays = 0
        for i in range(n):
            strays |= rows[i] - rows[0] - <int32_t>i
        for j in range(n_terms):
            term = j if terms == NULL else terms[j]
            if self.readings[term].column != column:
                column = self.readings[term].column
                layout, raw = self.cells.columns.layout(column), room
                if not strays and layout.type == FLOAT64 and layout.stride == 8 and not layout.stored_rows:
                    raw = <const double*><uintptr_t>layout.address + rows[0]
                else:
                    self.cells.columns.read(column, rows if strays else NULL, rows[0], n, room)
            self.convert(term, raw, n, out + j, stride)

    cdef void fill(self, const int32_t* positions, intp n, double* out, intp stride) noexcept nogil:
        """At most BLOCK rows of every term."""
        cdef int32_t spare[BLOCK]
        cdef const Layout* matrix = self.matrix
        if matrix == NULL:
            self.fill_some(NULL, self.n_terms, positions, n, out, stride)
        elif matrix.type == FLOAT32:
            convert_rows(<const float*><uintptr_t>matrix.address, matrix.stride // 4, self.rows_at(positions, n, spare),
                         n, &self.factors[0, 0], self.n_terms, out, stride)
        else:
            convert_rows(<const double*><uintptr_t>matrix.address, matrix.stride // 8,
                         self.rows_at(positions, n, spare), n, &self.factors[0, 0], self.n_terms, out, stride)

    cdef intp list_lines(self, const int32_t* positions, intp n, int64_t* lines, intp room) noexcept nogil:
        """List addresses worth prefetching for a block, as far as there is room, and return their number."""
        cdef int32_t spare[BLOCK]
        cdef const int32_t* rows = self.rows_at(positions, n, spare)
        cdef const Layout* layout = self.matrix
        cdef intp i, j, n_lines, n_listed = 0
        if layout != NULL:
            n_lines = min((self.n_terms * (4 << layout.type) + 63) >> 6, room // n)
            for i in range(n):
                for j in range(n_lines):
                    lines[i * n_lines + j] = layout.address + rows[i] * layout.stride + 64 * j
            return n * n_lines
        for j in range(min(self.n_terms, room // (n // 8 + 1))):
            layout = self.cells.columns.layout(self.readings[j].column)
            if not layout.stored_rows:
                for i in range(n - 1, -1, -8):
                    lines[n_listed] = layout.address + rows[i] * layout.stride
                    n_listed += 1
        return n_listed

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
