# Finding identical rows, and how likely each is to recur by chance. See data/copies.py.

cdef double IMPOSSIBLE = 1024  # bits


cdef inline uint64_t hash_cell(double value, uint64_t column_key) noexcept nogil:
    """Zero for a zero, so that a sparse column need only hash what it stores. All NaNs are alike."""
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    bits = scramble((bits if value == value else 1) ^ column_key)
    return 0 if value == 0 else bits


cdef int32_t[::1] places_of_rows(Columns columns, const int32_t[::1] rows):
    """For reading sparse columns, if there are any: each row's place among `rows`, or -1."""
    if not np.asarray(columns.layouts)[:, 3].any():
        return None
    places = np.full(columns.n_rows, -1, np.int32)
    places[rows] = np.arange(rows.shape[0])
    return places


def hash_rows(Columns columns, const int32_t[::1] rows, intp first_column=0):
    """A hash of the values of each of some different rows, whatever the values' types.

    Hashes add up over any division of the columns. These are numbered from `first_column`.
    """
    result = np.zeros(rows.shape[0], np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef Columns stored = columns.stored_values()
    cdef int32_t[::1] place_of_row = places_of_rows(columns, rows)
    cdef intp[::1] dense = np.flatnonzero(np.asarray(columns.layouts)[:, 3] == 0)
    cdef double values[BLOCK]
    cdef const int32_t* stored_rows
    cdef intp i, n, column, start = 0
    cdef uint64_t key
    with nogil:
        while start < rows.shape[0]:
            n = min(<intp>BLOCK, rows.shape[0] - start)
            for column in range(dense.shape[0]):
                columns.read(dense[column], &rows[start], 0, n, values)
                key = scramble(first_column + dense[column])
                for i in range(n):
                    hashes[start + i] += hash_cell(values[i], key)
            start += n
        for column in range(columns.n_columns):
            stored_rows = <const int32_t*><uintptr_t>columns.layout(column).stored_rows
            key, start = scramble(first_column + column), 0
            while start < columns.layout(column).n_stored:
                n = min(<intp>BLOCK, columns.layout(column).n_stored - start)
                stored.read(column, NULL, start, n, values)
                for i in range(n):
                    if place_of_row[stored_rows[start + i]] >= 0:
                        hashes[place_of_row[stored_rows[start + i]]] += hash_cell(values[i], key)
                start += n
    return result


def hash_with(const uint64_t[::1] hashes, const double[::1] values):
    """The hashes of the same rows with one more value each, such as a target."""
    result = np.empty(hashes.shape[0], np.uint64)
    cdef uint64_t[::1] out = result
    cdef intp i
    with nogil:
        for i in range(hashes.shape[0]):
            out[i] = scramble(hashes[i] + hash_cell(values[i], 0))
    return result


cdef struct Level:
    uint64_t key  # 0 in an empty slot
    int64_t copies
    int64_t n_rows


cdef inline Level* find_level(Level* levels, uint64_t mask, uint64_t key) noexcept nogil:
    cdef uint64_t slot = key & mask
    while levels[slot].key and levels[slot].key != key:
        slot = (slot + 1) & mask
    return levels + slot


def row_surprises(Columns columns, const int32_t[::1] rows, const int64_t[::1] copies, const int64_t[::1] max_levels):
    """Minus log2 of each row's chance, if each column's value were drawn by itself from these rows' copies.

    A column with more than its `max_levels` values is continuous: a value that just one row has cannot recur.
    """
    result = np.zeros(rows.shape[0])
    cdef double[::1] out = result
    cdef Columns stored = columns.stored_values()
    cdef int32_t[::1] place_of_row = places_of_rows(columns, rows)
    cdef Buffer value_memory = Buffer(), level_memory = Buffer()
    cdef int32_t[::1] places = np.empty(rows.shape[0], np.int32)
    cdef const int32_t* stored_rows
    cdef double* values
    cdef Level* levels
    cdef Level* level
    cdef int64_t total = np.sum(copies), zeros
    cdef intp column, i, place, n_read, n, n_levels
    cdef uint64_t mask
    cdef double of_zeros = 0, of_zero
    with nogil:
        for column in range(columns.n_columns):
            stored_rows = <const int32_t*><uintptr_t>columns.layout(column).stored_rows
            n_read = rows.shape[0] if stored_rows == NULL else columns.layout(column).n_stored
            values = <double*>value_memory.reserve(n_read * sizeof(double))
            stored.read(column, &rows[0] if stored_rows == NULL else NULL, 0, n_read, values)
            n, mask = 0, 1
            for i in range(n_read):
                place = i if stored_rows == NULL else place_of_row[stored_rows[i]]
                if place >= 0 and values[i] != 0:
                    places[n], values[n] = <int32_t>place, values[i]
                    n += 1
            while mask < <uint64_t>(2 * n):
                mask = 2 * mask + 1
            levels, zeros, n_levels = <Level*>level_memory.zeros((mask + 1) * sizeof(Level)), total, 0
            for i in range(n):
                level = find_level(levels, mask, hash_cell(values[i], 0))
                n_levels += level.n_rows == 0
                level[0] = Level(hash_cell(values[i], 0), level.copies + copies[places[i]], level.n_rows + 1)
                zeros -= copies[places[i]]
            # Every row is charged for a zero, and the others for the difference.
            of_zero = -log2_of(<double>zeros / total) if zeros else 0
            of_zeros += of_zero
            for i in range(n):
                level = find_level(levels, mask, hash_cell(values[i], 0))
                if level.n_rows == 1 and n_levels > max_levels[column]:
                    out[places[i]] += IMPOSSIBLE
                else:
                    out[places[i]] -= log2_of(<double>level.copies / total) + of_zero
    return result + of_zeros
