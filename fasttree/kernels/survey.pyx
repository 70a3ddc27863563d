# Counting what proposed tests do to all of a node's rows, and collecting the raw values in their windows.

cdef struct Window:
    # Both end bins hold rows of the node. An end that has only one value is not collected.
    int32_t low
    int32_t high
    int32_t saw_missing  # whether the node has a missing value in this column

WINDOW = np.dtype([("low", "i4"), ("high", "i4"), ("saw_missing", "i4")])


cdef struct Sighting:
    double value
    int64_t weight
    int64_t target
    int32_t condition  # counted within its test
    int32_t row  # its position in the row order; one row may lie in several windows
    int32_t label
    int32_t count  # of the row's true conditions

SIGHTING = np.dtype([
    ("value", "f8"), ("weight", "i8"), ("target", "i8"),
    ("condition", "i4"), ("row", "i4"), ("label", "i4"), ("count", "i4")])


cdef inline intp count_window_bins(Binned table, intp column, Window* window) noexcept nogil:
    """Narrow a window to the bins that are collected, and return their number."""
    window.low += not table.is_mixed(column, window.low)
    window.high -= not table.is_mixed(column, window.high)
    return window.high + 1 - window.low


cdef int survey_block(
    Rows rows, TestView tests, const Window* windows, intp test, intp label, intp start, intp n, Buffer sightings,
    int64_t* yes,
) except -1 nogil:
    cdef uint16_t codes[BLOCK]
    cdef uint8_t counts[BLOCK]
    cdef int32_t positions[BLOCK]
    cdef double values[BLOCK]
    cdef const int64_t* weights = rows.weights_from(start)
    cdef const int64_t* targets = rows.targets_from(start)
    cdef intp i, index, column, found, first_byte = sightings.used
    cdef Window window
    cdef Sighting* added
    cdef uint8_t m = <uint8_t>tests.m[test]
    cdef int64_t yes_weight = 0, yes_amount = 0
    cdef uint16_t n_yes = 0
    memset(counts, 0, BLOCK)
    memset(codes, 0, sizeof(codes))
    for index in range(tests.starts[test], tests.starts[test + 1]):
        count_condition(rows.table, tests, index, &rows.order[start], n, codes, counts)
        window = windows[index]
        column = tests.conditions[index].column
        if window.low == 0 or count_window_bins(rows.table, column, &window) < 1:
            continue
        found = find_in_range(codes, n, window.low, window.high, positions)
        read_positions(rows.table, column, &rows.order[start], positions, found, values)
        added = <Sighting*>sightings.append(found * sizeof(Sighting))
        for i in range(found):
            added[i] = Sighting(
                values[i], 1 if weights == NULL else weights[positions[i]],
                0 if targets == NULL else targets[positions[i]],
                <int32_t>(index - tests.starts[test]), <int32_t>(start + positions[i]), <int32_t>label, 0)
    added = <Sighting*>(sightings.data + first_byte)
    for i in range((sightings.used - first_byte) // <intp>sizeof(Sighting)):
        added[i].count = counts[added[i].row - start]
    if weights == NULL:
        for i in range(n):
            n_yes += counts[i] >= m
        for i in range(0 if targets == NULL else n):
            yes_amount += targets[i] & -<int64_t>(counts[i] >= m)
    else:
        for i in range(n):
            yes_weight += weights[i] * (counts[i] >= m)
        for i in range(0 if targets == NULL else n):
            yes_amount += weights[i] * targets[i] * (counts[i] >= m)
    yes[0] += n_yes + yes_weight
    yes[1] += yes_amount
    return 0


def survey(Rows rows, proposals, const int64_t[:, ::1] pieces, int64_t[:, ::1] results):
    """Survey each piece: (start, stop, proposal, class label). Returns the sightings of all in turn.

    Writes for each piece the weight that passes, the sum of its targets if numeric, and its number of sightings.
    """
    cdef TestView tests = TestView(proposals.tests)
    cdef const Window[::1] windows = proposals.windows
    cdef Buffer sightings = Buffer()
    cdef intp piece, start, n, first_byte
    with nogil:
        for piece in range(pieces.shape[0]):
            start, first_byte = pieces[piece, 0], sightings.used
            results[piece, 0] = results[piece, 1] = 0
            while start < pieces[piece, 1]:
                n = min(<intp>BLOCK, pieces[piece, 1] - start)
                survey_block(
                    rows, tests, &windows[0], pieces[piece, 2], pieces[piece, 3], start, n, sightings,
                    &results[piece, 0])
                start += n
            results[piece, 2] = (sightings.used - first_byte) // <intp>sizeof(Sighting)
    return sightings.to_array(np.uint8)
