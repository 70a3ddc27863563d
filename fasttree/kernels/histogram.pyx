# Counting each code of each column over spans of rows.

from libc.string cimport memchr


cdef enum:
    ROWS_AHEAD = 16
    GROUP = 64  # columns counted in one pass over the rows
    # Constant offsets make a count 1.6 times quicker, and the padding spreads columns over the cache's sets.
    PITCH = 272
    FEW = 4  # usual codes of a column that is counted by comparing
    LEAST_RUN = 8

ctypedef fused counter_t:
    uint32_t
    int64_t
    Pair


cdef inline void add_to_counter(counter_t* counter, counter_t step) noexcept nogil:
    if counter_t is Pair:
        add_pair(counter, step)
    else:
        counter[0] += step


cdef void count_group(
    Binned table, const int32_t* rows, const int64_t* weights, const int64_t* targets, intp n, intp first, intp stop,
    counter_t* counters, int64_t* histogram,
) noexcept nogil:
    """Count up to GROUP columns of byte codes. `counters` is all zero before and after."""
    cdef const uint8_t* row
    cdef counter_t* counter
    cdef intp _, i, j, column, code, n_columns = stop - first, stride = table.n_columns
    cdef counter_t step
    cdef uint64_t eight
    for i in range(n):
        if i + ROWS_AHEAD < n:
            table.prefetch_row(rows[i + ROWS_AHEAD], first, stop)
        row = table.data + rows[i] * stride + first
        if counter_t is Pair:
            step.weight = 1 if weights == NULL else weights[i]
            step.amount = step.weight * targets[i]
        elif counter_t is int64_t:
            step = weights[i]
        else:
            step = 1
        counter = counters
        for _ in range(n_columns >> 3):
            memcpy(&eight, row, 8)
            for j in range(8):
                add_to_counter(&counter[j * PITCH + ((eight >> (8 * j)) & 255)], step)
            row += 8
            counter += 8 * PITCH
        for j in range(n_columns & 7):
            add_to_counter(&counter[j * PITCH + row[j]], step)
    for column in range(first, stop):
        counter = counters + (column - first) * PITCH
        for code in range(table.n_codes(column)):
            if counter_t is Pair:
                histogram[table.offsets[column] + code] = counter[code].weight
                histogram[table.offsets[stride] + table.offsets[column] + code] = counter[code].amount
            else:
                histogram[table.offsets[column] + code] = counter[code]
        memset(counter, 0, table.n_codes(column) * sizeof(counter_t))


cdef void count_strip(
    Binned table, const uint8_t* usual, const int32_t* rows, intp n, intp n_ahead, intp first, intp stop,
    int64_t* histogram,
) noexcept nogil:
    """Count up to 255 rows of up to STRIP columns, by comparing all columns at once with their usual codes."""
    cdef uint8_t wanted[FEW][STRIP]
    cdef uint8_t found[FEW][STRIP]
    cdef const uint8_t* row
    cdef int64_t* counts
    cdef intp i, j, k, total, stride = table.n_columns
    for k in range(FEW):
        for j in range(STRIP):
            wanted[k][j] = usual[FEW * min(first + j, stop - 1) + k]
            found[k][j] = 0
    for i in range(n):
        if i < n_ahead:
            prefetch(table.data + rows[n + i] * stride + stop - 1)
        row = table.data + rows[i] * stride + first
        for k in range(FEW):
            for j in range(STRIP):
                found[k][j] += row[j] == wanted[k][j]
    for j in range(stop - first):
        counts = histogram + table.offsets[first + j]
        total = 0
        for k in range(FEW):
            if found[k][j]:
                counts[wanted[k][j]] += found[k][j]
                total += found[k][j]
        for i in range(n if total < n else 0):
            row = table.data + rows[i] * stride + first + j
            counts[row[0]] += memchr(usual + FEW * (first + j), row[0], FEW) == NULL


cdef void count_run(
    Binned table, const uint8_t* usual, const int32_t* rows, intp n, intp first, intp stop, int64_t* histogram
) noexcept nogil:
    cdef intp start = 0, size, strip
    while start < n:
        size = min(128, n - start)
        strip = first
        while strip < stop:
            count_strip(
                table, usual, rows + start, size, n - start - size, strip, min(strip + STRIP, stop), histogram)
            strip += STRIP
        start += size


cdef void count_wide(
    Binned table, const int32_t* rows, const int64_t* weights, const int64_t* targets, intp n, int64_t* histogram
) noexcept nogil:
    cdef const int64_t* offsets = &table.offsets[0]
    cdef const uint16_t* row
    cdef intp i, column, n_columns = table.n_columns
    cdef int64_t weight
    for i in range(n):
        if i + ROWS_AHEAD < n:
            table.prefetch_row(rows[i + ROWS_AHEAD], 0, n_columns)
        row = <const uint16_t*>table.data + rows[i] * n_columns
        weight = 1 if weights == NULL else weights[i]
        for column in range(n_columns):
            histogram[offsets[column] + row[column]] += weight
        for column in range(0 if targets == NULL else n_columns):
            histogram[offsets[n_columns] + offsets[column] + row[column]] += weight * targets[i]


cdef void count_sparse(Rows rows, intp start, intp stop, int64_t* histogram) noexcept nogil:
    """Add to an empty histogram. The bin that holds 0 gets what a column's others leave."""
    cdef const int64_t* offsets = &rows.table.offsets[0]
    cdef intp position, cell, row, channel, column, bin
    cdef int64_t step, total, rest
    for channel in range(1 + rows.is_numeric):
        total = 0
        for position in range(start, stop):
            row, step = rows.order[position], rows.weights[position] if rows.is_weighted else 1
            step *= rows.targets[position] if channel else 1
            total += step
            for cell in range(rows.table.row_starts[row], rows.table.row_starts[row + 1]):
                histogram[rows.table.row_bins[cell]] += step
        for column in range(rows.table.n_columns):
            rest = total
            for bin in range(offsets[column], offsets[column + 1]):
                rest -= histogram[bin]
            histogram[offsets[column] + rows.table.zero_codes[column]] = rest
        histogram += offsets[rows.table.n_columns]


cdef void find_usual_codes(Binned table, uint8_t* usual, intp* run_ends) noexcept nogil:
    """List the codes of columns that have few values, and where each run of such columns ends."""
    cdef intp column, code, n
    memset(usual, 255, FEW * table.n_columns)
    for column in range(table.n_columns - 1, -1, -1):
        n = 0
        for code in range(table.n_codes(column) if table.n_codes(column) <= 2 * FEW + 2 else 0):
            if code and not table.is_mixed(column, code):
                usual[FEW * column + min(n, FEW - 1)] = <uint8_t>code
                n += 1
        if 0 < n < FEW:
            usual[FEW * column + n] = 0
        run_ends[column] = column
        if 0 < n <= FEW:
            run_ends[column] = run_ends[column + 1] if column + 1 < table.n_columns else column + 1


cdef void count_piece(
    Rows rows, intp start, intp n, const uint8_t* usual, const intp* run_ends, void* counters, int64_t* histogram
) noexcept nogil:
    cdef const int32_t* order = &rows.order[start]
    cdef const int64_t* weights = rows.weights_from(start)
    cdef const int64_t* targets = rows.targets_from(start)
    cdef intp first = 0, stop, n_columns = rows.table.n_columns
    cdef bint is_plain = weights == NULL and targets == NULL
    if rows.table.is_sparse:
        count_sparse(rows, start, start + n, histogram)
        return
    if rows.table.is_wide:
        count_wide(rows.table, order, weights, targets, n, histogram)
        return
    while first < n_columns:
        if is_plain and run_ends[first] - first >= LEAST_RUN:
            stop = min(run_ends[first], first + 8 * STRIP)
            count_run(rows.table, usual, order, n, first, stop, histogram)
        else:
            stop = first + 1
            while stop < min(first + GROUP, n_columns) and (not is_plain or run_ends[stop] - stop < LEAST_RUN):
                stop += 1
            if is_plain:
                count_group(rows.table, order, NULL, NULL, n, first, stop, <uint32_t*>counters, histogram)
            elif targets == NULL:
                count_group(rows.table, order, weights, NULL, n, first, stop, <int64_t*>counters, histogram)
            else:
                count_group(rows.table, order, weights, targets, n, first, stop, <Pair*>counters, histogram)
        first = stop


def count_histograms(Rows rows, const int64_t[:, ::1] pieces, int64_t[:, ::1] histograms):
    """Count each piece: (start, stop, the histogram to add to, the one to subtract from), with -1 for none.

    A numeric target's histogram has one channel after the other.
    Threads may share `histograms`. Counts are integers, so the order of adding does not matter.
    """
    cdef intp piece, i, n_bins = histograms.shape[1], n_columns = rows.table.n_columns
    cdef intp n_counters = min(<intp>GROUP, n_columns) * PITCH * (1 + rows.is_numeric)
    cdef Buffer memory = Buffer()
    cdef int64_t* counts = <int64_t*>memory.zeros(8 * (n_bins + n_counters + n_columns) + FEW * n_columns)
    cdef intp* run_ends = <intp*>(counts + n_bins + n_counters)
    cdef uint8_t* usual = <uint8_t*>(run_ends + n_columns)
    cdef int64_t* target
    with nogil:
        find_usual_codes(rows.table, usual, run_ends)
        for piece in range(pieces.shape[0]):
            memset(counts, 0, 8 * n_bins)
            count_piece(
                rows, pieces[piece, 0], pieces[piece, 1] - pieces[piece, 0], usual, run_ends, counts + n_bins, counts)
            with rows.histogram_lock:
                if pieces[piece, 2] >= 0:
                    target = &histograms[pieces[piece, 2], 0]
                    for i in range(n_bins):
                        target[i] += counts[i]
                if pieces[piece, 3] >= 0:
                    target = &histograms[pieces[piece, 3], 0]
                    for i in range(n_bins):
                        target[i] -= counts[i]
