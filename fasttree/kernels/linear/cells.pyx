# The training rows of a table, and each column's statistics over them.

from libc.math cimport fabs, frexp, ldexp, sqrt

cdef enum:
    COLUMNS_A_SWEEP = 64

cdef struct ColumnFacts:
    # All but the last two fields describe the finite values.
    double low
    double high
    double weight
    double mean
    double deviation
    int64_t n_not_zero
    int64_t n_infinite

COLUMN_FACTS = np.dtype(
    [(name, "f8") for name in ("low", "high", "weight", "mean", "deviation")]
    + [("n_not_zero", "i8"), ("n_infinite", "i8")])


cdef struct ColumnSums:
    # Zeros are left out, and position i adds to lane i % 4, so that a sparse column and a dense one round alike.
    double scale
    double origin  # the first value, or NaN until there is one
    double weights[4]
    double totals[4]
    double squares[4]
    double lost_weight


cdef inline void add_each_to_sums(
    const double* values, const int32_t* positions, const double* weights, intp n, ColumnSums* sums, ColumnFacts* facts
) noexcept nogil:
    cdef double x, step, weight
    cdef intp i, lane
    for i in range(n):
        x, lane = values[i], positions[i] & 3
        if x == 0:
            continue
        weight = 1 if weights == NULL else weights[positions[i]]
        facts.n_not_zero += 1
        if fabs(x) < INFINITY:
            step = x * sums.scale - sums.origin
            sums.weights[lane] += weight
            sums.totals[lane] += weight * step
            sums.squares[lane] += weight * step * step
            facts.low, facts.high = min(facts.low, x), max(facts.high, x)
        else:
            sums.lost_weight += weight
            facts.n_infinite += x == x


cdef inline bint add_block_to_sums(const double* values, ColumnSums* sums, ColumnFacts* facts) noexcept nogil:
    """The same for a whole block of a dense column without weights. It declines one that has an infinity."""
    cdef Quad low = quad_of(facts.low), high = quad_of(facts.high), n_lost = quad_of(0), n_kept = quad_of(0), x, step
    cdef Quad totals = quad_load(sums.totals), squares = quad_load(sums.squares)
    cdef Quad scale = quad_of(sums.scale), origin = quad_of(sums.origin)
    cdef double ends[8]
    cdef intp i
    for i in range(0, BLOCK, 4):
        x = quad_load(values + i)
        low, high = quad_min(x, low), quad_max(x, high)  # each passes over a NaN in its first place
        step = quad_where(x, quad_sub(quad_mul(x, scale), origin))
        totals, squares = quad_add(totals, step), quad_add(squares, quad_mul(step, step))
        n_kept = quad_add(n_kept, quad_where(x, quad_of(1)))
        n_lost = quad_add(n_lost, quad_fill(quad_sub(x, x), quad_of(1)))
    quad_store(ends, low)
    quad_store(ends + 4, high)
    ends[0], ends[4] = min(ends[0], ends[1], ends[2], ends[3]), max(ends[4], ends[5], ends[6], ends[7])
    if ends[0] == -INFINITY or ends[4] == INFINITY or ends[0] > ends[4]:
        return False
    facts.low, facts.high = ends[0], ends[4]
    facts.n_not_zero += <int64_t>quad_sum(quad_add(n_kept, n_lost))
    sums.lost_weight += quad_sum(n_lost)
    quad_store(sums.weights, quad_add(quad_load(sums.weights), n_kept))
    quad_store(sums.totals, totals)
    quad_store(sums.squares, squares)
    return True


@cython.final
cdef class Cells:
    """`rows` rise. `weights` are by position, or None if all are 1."""
    cdef readonly Columns columns
    cdef readonly intp n_rows
    cdef readonly double total_weight
    cdef Columns stored
    cdef object owners
    cdef const int32_t* rows  # NULL if every row is a training row
    cdef const int32_t* positions  # by row of a sparse table, with -1 for the rows left out
    cdef const double* weights

    def __init__(self, Columns columns, const int32_t[::1] rows, const double[::1] weights):
        cdef int32_t[::1] positions = None
        self.columns, self.n_rows, self.total_weight = columns, rows.shape[0], rows.shape[0]
        self.stored = stored_values_of(columns)
        if self.n_rows < columns.n_rows:
            self.rows = &rows[0]
            if np.asarray(columns.layouts)[:, 3].any():
                positions = by_row = np.full(columns.n_rows, -1, np.int32)
                by_row[np.asarray(rows)] = np.arange(self.n_rows)
                self.positions = &positions[0]
        if weights is not None:
            self.weights, self.total_weight = &weights[0], np.asarray(weights).cumsum()[self.n_rows - 1]
        self.owners = rows, weights, positions

    cdef inline void read(self, intp column, intp first, intp n, double* out) noexcept nogil:
        self.columns.read(column, self.rows + first if self.rows != NULL else NULL, first, n, out)

    cdef inline intp n_held(self, intp column) noexcept nogil:
        cdef const Layout* layout = self.columns.layout(column)
        return layout.n_stored if layout.stored_rows else self.n_rows

    cdef intp read_held(self, intp column, intp first, double* values, int32_t* positions) noexcept nogil:
        """Read a block of the values that a column holds in memory, and return how many are of training rows."""
        cdef const int32_t* rows = <const int32_t*><uintptr_t>self.columns.layout(column).stored_rows
        cdef intp i, n_kept = 0, n = min(<intp>BLOCK, self.n_held(column) - first)
        if n <= 0:
            return 0
        if rows == NULL:
            self.read(column, first, n, values)
            for i in range(n):
                positions[i] = <int32_t>(first + i)
            return n
        self.stored.read(column, NULL, first, n, values)
        if self.positions == NULL:
            memcpy(positions, rows + first, n * sizeof(int32_t))
            return n
        for i in range(n):
            if self.positions[rows[first + i]] >= 0:
                values[n_kept], positions[n_kept] = values[i], self.positions[rows[first + i]]
                n_kept += 1
        return n_kept

    cdef void sweep(self, const intp* columns, intp n_columns, double scale, ColumnFacts* facts) noexcept nogil:
        """Go down several columns at once, since they may share cache lines."""
        cdef ColumnSums sums[COLUMNS_A_SWEEP]
        cdef double values[BLOCK]
        cdef int32_t positions[BLOCK]
        cdef intp i, j, n, first = 0, longest = 0
        cdef bint is_plain
        for j in range(n_columns):
            memset(sums + j, 0, sizeof(ColumnSums))
            sums[j].scale, sums[j].origin, facts[j] = scale, NAN, ColumnFacts(INFINITY, -INFINITY, 0, 0, 0, 0, 0)
            longest = max(longest, self.n_held(columns[j]))
        while first < longest:
            for j in range(n_columns):
                n, i = self.read_held(columns[j], first, values, positions), 0
                while sums[j].origin != sums[j].origin and i < n:
                    if 0 < fabs(values[i]) < INFINITY:
                        sums[j].origin = values[i] * scale
                    i += 1
                is_plain = n == BLOCK and self.weights == NULL and self.columns.layout(columns[j]).stored_rows == 0
                if not (is_plain and add_block_to_sums(values, sums + j, facts + j)):
                    add_each_to_sums(values, positions, self.weights, n, sums + j, facts + j)
            first += BLOCK
        for j in range(n_columns):
            self.conclude(sums + j, facts + j)

    cdef void conclude(self, const ColumnSums* sums, ColumnFacts* facts) noexcept nogil:
        cdef double weight = quad_sum(quad_load(sums.weights)), total = quad_sum(quad_load(sums.totals))
        cdef double mean, squares = quad_sum(quad_load(sums.squares)), zeros = 0
        if facts.n_not_zero < self.n_rows or weight == 0:
            facts.low, facts.high = min(facts.low, 0), max(facts.high, 0)
        if facts.n_not_zero < self.n_rows:
            zeros = max(self.total_weight - weight - sums.lost_weight, 0)
        facts.weight = weight + zeros
        if weight > 0:
            mean = sums.origin + total / weight
            squares += mean * mean * zeros * (weight / facts.weight) - total * (total / weight)
            facts.mean = min(max(mean * (weight / facts.weight) / sums.scale, facts.low), facts.high)
            facts.deviation = sqrt(max(squares, 0) / facts.weight) / sums.scale

    def describe(self, const intp[::1] columns):
        """The COLUMN_FACTS of these columns. One with no finite value reads as zeros."""
        result = np.empty(columns.shape[0], COLUMN_FACTS)
        cdef ColumnFacts[::1] facts = result
        cdef intp j = 0, n = columns.shape[0]
        cdef int exponent
        with nogil:
            while j < n:
                self.sweep(&columns[j], min(<intp>COLUMNS_A_SWEEP, n - j), 1, &facts[j])
                j += COLUMNS_A_SWEEP
            for j in range(n):
                frexp(max(-facts[j].low, facts[j].high), &exponent)
                if exponent < -400 or exponent > 400:  # the squares may have left the range of a float
                    self.sweep(&columns[j], 1, ldexp(1, min(-exponent, 1000)), &facts[j])
        return result
