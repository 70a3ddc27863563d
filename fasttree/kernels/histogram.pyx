# Counting each code of each column over spans of rows.

cdef enum:
    BINS_A_PASS = 14336  # their 16-bit counters about fill a first-level cache
    ROWS_AHEAD = 16
    MOST_COUNTED = 65535  # rows between flushes of the 16-bit counters

ctypedef fused counter_t:
    uint16_t
    int64_t


cdef void count_codes(
    Binned table, const code_t* codes, const int32_t* rows, const int64_t* weights, intp n,
    intp first, intp stop, counter_t* counters,
) noexcept nogil:
    """Count columns first to stop. `counters` is indexed like the table's edges."""
    cdef const int64_t* offsets = &table.offsets[0]
    cdef const code_t* row
    cdef intp i, column, stride = table.n_columns
    cdef counter_t weight = 1
    for i in range(n):
        if i + ROWS_AHEAD < n:
            table.prefetch_row(rows[i + ROWS_AHEAD], first, stop)
        row = codes + rows[i] * stride
        if counter_t is int64_t:
            weight = weights[i]
        for column in range(first, stop):
            counters[offsets[column] + row[column]] += weight


cdef void count_piece(
    Rows rows, intp start, intp n, counter_t* counters, int64_t* add_to, int64_t* subtract_from
) noexcept nogil:
    cdef const int64_t* offsets = &rows.table.offsets[0]
    cdef intp first = 0, stop, i, n_bins = offsets[rows.table.n_columns]
    memset(counters, 0, n_bins * sizeof(counter_t))
    while first < rows.table.n_columns:
        stop = first + 1
        while stop < rows.table.n_columns and offsets[stop + 1] - offsets[first] <= BINS_A_PASS:
            stop += 1
        if rows.table.is_wide:
            count_codes(rows.table, <const uint16_t*>rows.table.data, &rows.order[start],
                        rows.weights_from(start), n, first, stop, counters)
        else:
            count_codes(rows.table, <const uint8_t*>rows.table.data, &rows.order[start],
                        rows.weights_from(start), n, first, stop, counters)
        first = stop
    with rows.histogram_lock:
        if add_to != NULL:
            for i in range(n_bins):
                add_to[i] += counters[i]
        if subtract_from != NULL:
            for i in range(n_bins):
                subtract_from[i] -= counters[i]


def count_histograms(Rows rows, const int64_t[:, ::1] pieces, int64_t[:, ::1] histograms):
    """Count each piece: (start, stop, the histogram to add to, the one to subtract from), with -1 for none.

    Threads may share `histograms`. Counts are integers, so the order of adding does not matter.
    """
    cdef Buffer memory = Buffer()
    cdef void* counters = memory.reserve(histograms.shape[1] * sizeof(int64_t))
    cdef intp piece, start, n
    cdef int64_t* add_to
    cdef int64_t* subtract_from
    with nogil:
        for piece in range(pieces.shape[0]):
            start = pieces[piece, 0]
            add_to = &histograms[pieces[piece, 2], 0] if pieces[piece, 2] >= 0 else NULL
            subtract_from = &histograms[pieces[piece, 3], 0] if pieces[piece, 3] >= 0 else NULL
            while start < pieces[piece, 1]:
                n = min(pieces[piece, 1] - start, <intp>MOST_COUNTED)
                if rows.is_weighted:
                    count_piece(rows, start, n, <int64_t*>counters, add_to, subtract_from)
                else:
                    count_piece(rows, start, n, <uint16_t*>counters, add_to, subtract_from)
                start += n
