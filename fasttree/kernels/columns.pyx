# Reading the caller's own memory, of any real type and stride, as float64.

from libc.stdint cimport int8_t, int16_t, uintptr_t

ctypedef fused value_t:
    float
    double
    int8_t
    uint8_t
    int16_t
    uint16_t
    int32_t
    uint32_t
    int64_t
    uint64_t

cdef enum:
    FLOAT32, FLOAT64, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64

VALUE_TYPES = tuple(map(np.dtype, ["f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]))


cdef struct Layout:
    int64_t address
    int64_t stride
    int64_t type  # an index into VALUE_TYPES
    int64_t stored_rows  # for a sparse column, the address of its sorted int32 row numbers
    int64_t n_stored


cdef inline intp first_at_least(const int32_t* values, intp n, intp target) noexcept nogil:
    cdef intp low = 0, half
    while n > 0:
        half = (n + 1) >> 1
        low += half * (values[low + half - 1] < target)
        n -= half
    return low


cdef inline void read_typed(
    const value_t* values, const Layout* layout, const int32_t* rows, intp first, intp n, double* out
) noexcept nogil:
    cdef const int32_t* stored = <const int32_t*><uintptr_t>layout.stored_rows
    cdef intp i, at, step = layout.stride // <intp>sizeof(value_t)
    if stored == NULL and rows == NULL:
        for i in range(n):
            out[i] = values[(first + i) * step]
    elif stored == NULL:
        for i in range(n):
            out[i] = values[rows[i] * step]
    elif rows == NULL:
        memset(out, 0, n * sizeof(double))
        at = first_at_least(stored, layout.n_stored, first)
        while at < layout.n_stored and stored[at] < first + n:
            out[stored[at] - first] = values[at]
            at += 1
    else:
        at = 0
        for i in range(n):
            # Rows mostly rise, and mostly fall in the same gap between stored rows as the one before.
            if (at < layout.n_stored and stored[at] < rows[i]) or (at and stored[at - 1] >= rows[i]):
                at = first_at_least(stored, layout.n_stored, rows[i])
            out[i] = values[at] if at < layout.n_stored and stored[at] == rows[i] else 0


@cython.final
cdef class Columns:
    """A table's raw values. `layouts` has one Layout a row, into memory that `owners` keeps alive."""
    cdef readonly const int64_t[:, ::1] layouts
    cdef object owners
    cdef readonly intp n_rows
    cdef readonly intp n_columns

    def __init__(self, const int64_t[:, ::1] layouts, intp n_rows, owners):
        self.layouts = layouts
        self.owners = owners
        self.n_rows = n_rows
        self.n_columns = layouts.shape[0]

    @property
    def n_bytes(self):
        layouts = np.asarray(self.layouts)
        sizes = np.array([dtype.itemsize for dtype in VALUE_TYPES])[layouts[:, 2]]
        return int((sizes * np.where(layouts[:, 3], layouts[:, 4], self.n_rows)).sum())

    @property
    def n_cells(self):
        """Those that are stored."""
        layouts = np.asarray(self.layouts)
        return int(np.where(layouts[:, 3], layouts[:, 4], self.n_rows).sum())

    cdef Columns stored_values(self):
        """Each sparse column's stored values, as if they were all its rows."""
        layouts = np.array(self.layouts)
        layouts[:, 3] = 0
        return Columns(layouts, 0, self)

    cdef inline const Layout* layout(self, intp column) noexcept nogil:
        return <const Layout*>&self.layouts[column, 0]

    cdef void read(self, intp column, const int32_t* rows, intp first, intp n, double* out) noexcept nogil:
        """The values at `rows`, or if that is NULL, at the n rows from `first`."""
        cdef const Layout* layout = self.layout(column)
        cdef const void* values = <const void*><uintptr_t>layout.address
        if layout.type == FLOAT32:
            read_typed(<const float*>values, layout, rows, first, n, out)
        elif layout.type == FLOAT64:
            read_typed(<const double*>values, layout, rows, first, n, out)
        elif layout.type == INT8:
            read_typed(<const int8_t*>values, layout, rows, first, n, out)
        elif layout.type == UINT8:
            read_typed(<const uint8_t*>values, layout, rows, first, n, out)
        elif layout.type == INT16:
            read_typed(<const int16_t*>values, layout, rows, first, n, out)
        elif layout.type == UINT16:
            read_typed(<const uint16_t*>values, layout, rows, first, n, out)
        elif layout.type == INT32:
            read_typed(<const int32_t*>values, layout, rows, first, n, out)
        elif layout.type == UINT32:
            read_typed(<const uint32_t*>values, layout, rows, first, n, out)
        elif layout.type == INT64:
            read_typed(<const int64_t*>values, layout, rows, first, n, out)
        else:
            read_typed(<const uint64_t*>values, layout, rows, first, n, out)

    def take(self, const int32_t[::1] rows, intp first_column, intp stop_column):
        """The values of some rows, with shape (columns, rows)."""
        values = np.empty((stop_column - first_column, rows.shape[0]))
        cdef double[:, ::1] out = values
        cdef intp start = 0, column, n
        with nogil:
            while start < rows.shape[0]:
                n = min(<intp>BLOCK, rows.shape[0] - start)
                for column in range(first_column, stop_column):
                    self.read(column, &rows[start], 0, n, &out[column - first_column, start])
                start += n
        return values
