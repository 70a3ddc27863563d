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
    # Zeros are left out, so that a sparse column and a dense one round alike.
    double scale
    double origin
    double weight
    double total
    double squares
    double lost_weight
    int64_t n_lost


cdef inline void add_to_sums(
    const double* values, const double* weights, intp n, ColumnSums* kept, ColumnFacts* facts
) noexcept nogil:
    cdef ColumnSums sums = kept[0]
    cdef double x, step, weight, low = facts.low, high = facts.high
    cdef intp i = 0, n_finite = 0
    while sums.weight == 0 and i < n:
        if values[i] != 0 and fabs(values[i]) < INFINITY:
            sums.origin = values[i] * sums.scale
            break
        i += 1
    for i in range(n):
        x = values[i]
        if fabs(x) > 0 and fabs(x) < INFINITY:
            weight = 1 if weights == NULL else weights[i]
            step = x * sums.scale - sums.origin
            sums.weight += weight
            sums.total += weight * step
            sums.squares += weight * step * step
            low, high = min(low, x), max(high, x)
            n_finite += 1
        elif x != 0:
            sums.lost_weight += 1 if weights == NULL else weights[i]
            sums.n_lost += 1
            facts.n_infinite += x == x
    kept[0], facts.low, facts.high = sums, low, high
    facts.n_not_zero += n_finite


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
        cdef double weights[BLOCK]
        cdef int32_t positions[BLOCK]
        cdef intp i, j, n, first = 0, longest = 0
        for j in range(n_columns):
            sums[j], facts[j] = ColumnSums(scale, 0, 0, 0, 0, 0, 0), ColumnFacts(INFINITY, -INFINITY, 0, 0, 0, 0, 0)
            longest = max(longest, self.n_held(columns[j]))
        while first < longest:
            for j in range(n_columns):
                n = self.read_held(columns[j], first, values, positions)
                if self.weights == NULL:
                    add_to_sums(values, NULL, n, sums + j, facts + j)
                    continue
                for i in range(n):
                    weights[i] = self.weights[positions[i]]
                add_to_sums(values, weights, n, sums + j, facts + j)
            first += BLOCK
        for j in range(n_columns):
            self.conclude(sums[j], facts + j)

    cdef void conclude(self, ColumnSums sums, ColumnFacts* facts) noexcept nogil:
        cdef double mean, squares, zeros = 0
        facts.n_not_zero += sums.n_lost
        if facts.n_not_zero < self.n_rows or sums.weight == 0:
            facts.low, facts.high = min(facts.low, 0), max(facts.high, 0)
        if facts.n_not_zero < self.n_rows:
            zeros = max(self.total_weight - sums.weight - sums.lost_weight, 0)
        facts.weight = sums.weight + zeros
        if sums.weight > 0:
            mean = sums.origin + sums.total / sums.weight
            squares = sums.squares - sums.total * (sums.total / sums.weight)
            squares += mean * mean * zeros * (sums.weight / facts.weight)
            facts.mean = min(max(mean * (sums.weight / facts.weight) / sums.scale, facts.low), facts.high)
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
