# Evaluating the linear models in a tree's leaves. Each row's products are added in the order of its equation.

cdef enum:
    TERM_TILE_CELLS = 16384


cdef Columns stored_values_of(Columns columns):
    """The same table, with each sparse column replaced by its stored values, end to end."""
    layouts = np.array(columns.layouts)
    layouts[:, 3] = 0
    return Columns(layouts, columns.n_rows, columns)


@cython.final
cdef class EquationView:
    """The arrays of fasttree.model.equations.PackedEquations."""
    cdef const int32_t[::1] columns
    cdef const double[::1] fills
    cdef const int64_t[::1] flag_starts
    cdef const uint8_t[::1] flags
    cdef const double[::1] intercepts
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] terms
    cdef const double[::1] coefficients

    def __init__(self, packed):
        (self.columns, self.fills, self.flag_starts, self.flags,
         self.intercepts, self.starts, self.terms, self.coefficients) = packed

    cdef inline void to_term(self, intp term, double* values, intp n) noexcept nogil:
        """Turn a column's raw values into a term's."""
        cdef intp i, code, first = self.flag_starts[term], last = self.flag_starts[term + 1] - first - 1
        cdef double fill = self.fills[term]
        if last < 0:
            for i in range(n):
                values[i] = values[i] if values[i] == values[i] else fill
        else:
            for i in range(n):
                code = min(<intp>values[i], last)
                values[i] = self.flags[first + code] if code else fill

    cdef void add_stored(
        self, intp index, const Layout* layout, Columns stored, intp first, intp n, double* out
    ) noexcept nogil:
        """Add one product to the rows that a sparse column stores. It is zero for the others."""
        cdef const int32_t* rows = <const int32_t*><uintptr_t>layout.stored_rows
        cdef intp i, size, term = self.terms[index]
        cdef intp at = first_at_least(rows, layout.n_stored, first)
        cdef intp stop = first_at_least(rows, layout.n_stored, first + n)
        cdef double values[BLOCK]
        while at < stop:
            size = min(<intp>BLOCK, stop - at)
            stored.read(self.columns[term], NULL, at, size, values)
            self.to_term(term, values, size)
            for i in range(size):
                out[rows[at + i] - first] += self.coefficients[index] * values[i]
            at += size

    cdef void evaluate_one(self, Columns columns, Columns stored, intp first, intp n, double* out) noexcept nogil:
        """For a tree of one leaf. `stored` is None unless the table is sparse."""
        cdef intp i, index, column, size, start = 0
        cdef double coefficient
        cdef double values[BLOCK]
        for i in range(n):
            out[i] = self.intercepts[0]
        for index in range(self.starts[1]):
            column, coefficient = self.columns[self.terms[index]], self.coefficients[index]
            if stored is not None and columns.layout(column).stored_rows:
                self.add_stored(index, columns.layout(column), stored, first, n, out)
                continue
            start = 0
            while start < n:
                size = min(<intp>BLOCK, n - start)
                columns.read(column, NULL, first + start, size, values)
                self.to_term(self.terms[index], values, size)
                for i in range(size):
                    out[start + i] += coefficient * values[i]
                start += size

    cdef void evaluate_each(
        self, Columns columns, const intp* leaves, intp first, intp n, double* tile, double* out
    ) noexcept nogil:
        """`tile` has room for n values of every term."""
        cdef intp i, term, index
        cdef double total
        for term in range(self.columns.shape[0]):
            columns.read(self.columns[term], NULL, first, n, tile + term * n)
            self.to_term(term, tile + term * n, n)
        for i in range(n):
            total = self.intercepts[leaves[i]]
            for index in range(self.starts[leaves[i]], self.starts[leaves[i] + 1]):
                total += self.coefficients[index] * tile[self.terms[index] * n + i]
            out[i] = total


def evaluate_equations(Columns columns, packed, const intp[::1] leaves, intp first):
    """The predictions for the rows from `first`, which have reached these leaves."""
    cdef EquationView view = EquationView(packed)
    cdef intp term, n, start = 0, n_rows = leaves.shape[0], n_terms = view.columns.shape[0]
    cdef intp height = max(8, min(<intp>BLOCK, TERM_TILE_CELLS // max(n_terms, 1)))
    cdef bint is_one_leaf = view.intercepts.shape[0] == 1
    cdef Columns stored = None
    cdef Buffer memory = Buffer()
    cdef double* tile = <double*>memory.reserve(min(height, n_rows) * n_terms * sizeof(double))
    result = np.empty(n_rows)
    cdef double[::1] out = result
    for term in range(n_terms if is_one_leaf else 0):
        if columns.layout(view.columns[term]).stored_rows:
            stored, height = stored_values_of(columns), n_rows
            break
    with nogil:
        while start < n_rows:
            n = min(height, n_rows - start)
            if is_one_leaf:
                view.evaluate_one(columns, stored, first + start, n, &out[start])
            else:
                view.evaluate_each(columns, &leaves[start], first + start, n, tile, &out[start])
            start += n
    return result
