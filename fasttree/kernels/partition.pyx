# Applying tests to binned rows. Raw values are read only in a bin that a threshold cuts through.

cdef intp find_in_range(const uint16_t* codes, intp n, intp first, intp last, int32_t* positions) noexcept nogil:
    """List the positions in a block whose codes are from first to last."""
    cdef intp start, found = 0
    cdef uint64_t word
    for start in range(0, n, 64):
        word = pack_range(codes + start, <uint16_t>first, <uint16_t>last)
        if n - start < 64:
            word &= (1ULL << (n - start)) - 1
        while word:
            positions[found] = <int32_t>(start + lowest_bit(word))
            found += 1
            word &= word - 1
    return found


cdef void read_positions(
    Binned table, intp column, const int32_t* rows, const int32_t* positions, intp n, double* values
) noexcept nogil:
    cdef int32_t chosen[BLOCK]
    cdef intp i
    if n < 1:
        return
    for i in range(n):
        chosen[i] = rows[positions[i]]
    table.raw.read(column, chosen, 0, n, values)


cdef intp code_of(Binned table, intp column, double value) noexcept nogil:
    cdef int32_t n_below
    count_below(&table.edges[table.offsets[column] + 1], table.n_codes(column) - 2, &value, 1, &n_below)
    return 1 + n_below


cdef void count_condition(
    Binned table, TestView tests, intp index, const int32_t* rows, intp n, uint16_t* codes, uint8_t* counts
) noexcept nogil:
    """Add one to the count of each row of a block that meets a condition, and leave the rows' codes."""
    cdef Condition condition = tests.conditions[index]
    cdef const uint64_t* levels = tests.levels(index)
    cdef uint8_t negated = <uint8_t>condition.negated, with_missing = <uint8_t>condition.with_missing
    cdef int32_t positions[BLOCK]
    cdef double values[BLOCK]
    cdef uint16_t last
    cdef intp i, found, column = condition.column
    table.gather_alone(column, rows, n, codes)
    if levels != NULL:
        for i in range(n):
            counts[i] += has_bit(levels, codes[i]) ^ negated if codes[i] else with_missing
        return
    last = <uint16_t>code_of(table, column, condition.threshold)
    if table.only_value(column, last) > condition.threshold:
        last -= 1
    elif table.is_mixed(column, last) and condition.threshold < table.edge(column, last):
        found = find_in_range(codes, n, last, last, positions)
        read_positions(table, column, rows, positions, found, values)
        for i in range(found):
            if values[i] > condition.threshold:
                counts[positions[i]] += 1 if negated else -1
    for i in range(n):
        counts[i] += <uint8_t>(codes[i] <= last) ^ negated if codes[i] else with_missing


cdef void count_test(
    Binned table, TestView tests, intp test, const int32_t* rows, intp n, uint8_t* counts
) noexcept nogil:
    cdef uint16_t codes[BLOCK]
    cdef intp index
    memset(counts, 0, n)
    memset(codes, 0, 128 * words_for(n))
    for index in range(tests.starts[test], tests.starts[test + 1]):
        count_condition(table, tests, index, rows, n, codes, counts)


def partition(
    Rows rows, tests, const int64_t[::1] test_of_span, const int64_t[:, ::1] spans,
    int64_t[::1] middles, int64_t[:, ::1] yes_totals,
):
    """Move each span's rows that pass its test to its front, in order.

    Writes where they end, and their weight or moments.
    """
    cdef TestView view = TestView(tests)
    cdef uint8_t counts[BLOCK]
    cdef intp span, test, index, first, stop, start, middle, n, n_yes, n_no
    cdef int64_t weight
    with nogil:
        for span in range(spans.shape[0]):
            test = test_of_span[span]
            first = start = middle = spans[span, 0]
            stop = spans[span, 1]
            while start < stop:
                n = min(<intp>BLOCK, stop - start)
                n_no = start - middle
                count_test(rows.table, view, test, &rows.order[start], n, counts)
                n_yes = part_block(
                    &rows.order[start], counts, n, view.m[test], &rows.order[middle], &rows.spare_order[first + n_no])
                if rows.is_weighted:
                    part_block(&rows.weights[start], counts, n, view.m[test],
                               &rows.weights[middle], &rows.spare_weights[first + n_no])
                if rows.is_numeric:
                    part_block(&rows.targets[start], counts, n, view.m[test],
                               &rows.targets[middle], &rows.spare_targets[first + n_no])
                middle += n_yes
                start += n
            if middle < stop:
                memcpy(&rows.order[middle], &rows.spare_order[first], (stop - middle) * sizeof(int32_t))
                if rows.is_weighted:
                    memcpy(&rows.weights[middle], &rows.spare_weights[first], (stop - middle) * sizeof(int64_t))
                if rows.is_numeric:
                    memcpy(&rows.targets[middle], &rows.spare_targets[first], (stop - middle) * sizeof(int64_t))
            weight = 0 if rows.is_weighted else middle - first
            for index in range(first, middle if rows.is_weighted else first):
                weight += rows.weights[index]
            middles[span] = middle
            yes_totals[span, 0] = weight
            if rows.is_numeric:
                sum_moments(
                    rows.targets_from(first), rows.weights_from(first), middle - first, rows.per_square,
                    &yes_totals[span, 0])
