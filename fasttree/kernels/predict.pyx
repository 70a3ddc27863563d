# Routing raw rows down a tree. A tile of rows is parted node by node, so no branch depends on one row.

cdef enum:
    TILE = 8192


cdef struct Visit:
    int32_t node
    int32_t start
    int32_t stop


cdef inline intp visit_children(Visit visit, int32_t first_child, intp n_yes, Visit* pending) noexcept nogil:
    """Queue the children that have rows, and return how many do."""
    cdef int32_t middle = visit.start + <int32_t>n_yes
    cdef intp n = 0
    if middle < visit.stop:
        pending[n] = Visit(first_child + 1, middle, visit.stop)
        n += 1
    if visit.start < middle:
        pending[n] = Visit(first_child, visit.start, middle)
        n += 1
    return n


cdef intp part_raw_rows(
    Columns columns, TestView tests, intp test, int32_t* rows, intp n, int32_t* spare
) noexcept nogil:
    cdef double values[BLOCK]
    cdef uint8_t counts[BLOCK]
    cdef intp start = 0, n_yes = 0, size, index
    while start < n:
        size = min(<intp>BLOCK, n - start)
        for index in range((size + 31) >> 5):
            memset(counts + 32 * index, 0, 32)
        for index in range(tests.starts[test], tests.starts[test + 1]):
            columns.read(tests.conditions[index].column, rows + start, 0, size, values)
            tests.count_values(index, values, size, counts)
        n_yes += part_block(rows + start, counts, size, tests.m[test], rows + n_yes, spare + start - n_yes)
        start += size
    memcpy(rows + n_yes, spare, (n - n_yes) * sizeof(int32_t))
    return n_yes


def find_leaves(Columns columns, tests, const int32_t[::1] first_child, intp first, intp stop):
    """The leaf of each row from first to stop. Node i has test i, and a leaf's first child is -1."""
    result = np.empty(stop - first, np.intp)
    cdef intp[::1] leaves = result
    cdef TestView view = TestView(tests)
    cdef Buffer memory = Buffer()
    # Pending visits hold disjoint, non-empty ranges of the tile.
    cdef Visit* pending = <Visit*>memory.reserve(TILE * (sizeof(Visit) + 2 * sizeof(int32_t)))
    cdef int32_t* rows = <int32_t*>(pending + TILE)
    cdef Visit visit
    cdef intp i, n, n_yes, n_pending, start = first
    cdef int32_t child
    with nogil:
        while start < stop:
            n = min(<intp>TILE, stop - start)
            for i in range(n):
                rows[i] = <int32_t>(start + i)
            pending[0] = Visit(0, 0, <int32_t>n)
            n_pending = 1
            while n_pending:
                n_pending -= 1
                visit = pending[n_pending]
                child = first_child[visit.node]
                if child < 0:
                    for i in range(visit.start, visit.stop):
                        leaves[rows[i] - first] = visit.node
                    continue
                n_yes = part_raw_rows(
                    columns, view, visit.node, rows + visit.start, visit.stop - visit.start, rows + TILE)
                n_pending += visit_children(visit, child, n_yes, pending + n_pending)
            start += n
    return result
