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
    int32_t condition  # counted within its test
    int32_t row  # numbered within its test, since one row may lie in several windows
    int32_t label
    int32_t count  # of the row's true conditions

SIGHTING = np.dtype(
    [("value", "f8"), ("weight", "i8"), ("condition", "i4"), ("row", "i4"), ("label", "i4"), ("count", "i4")])


cdef int64_t survey_block(
    Rows rows, TestView tests, const Window* windows, intp test, intp label, intp start, intp n,
    Buffer sightings, int32_t* n_sighted_rows,
) except -1 nogil:
    cdef uint16_t codes[BLOCK]
    cdef uint8_t counts[BLOCK]
    cdef int32_t positions[BLOCK]
    cdef double values[BLOCK]
    cdef const int64_t* weights = rows.weights_from(start)
    cdef intp i, index, column, found, position, first_byte = sightings.used
    cdef Window window
    cdef Sighting* added
    cdef uint8_t m = <uint8_t>tests.m[test]
    cdef int64_t yes_weight = 0
    memset(counts, 0, BLOCK)
    memset(codes, 0, sizeof(codes))
    for index in range(tests.starts[test], tests.starts[test + 1]):
        count_condition(rows.table, tests, index, &rows.order[start], n, codes, counts)
        window = windows[index]
        if window.low == 0:
            continue
        column = tests.conditions[index].column
        found = find_in_range(
            codes, n, window.low + (not rows.table.is_mixed(column, window.low)),
            window.high - (not rows.table.is_mixed(column, window.high)), positions)
        read_positions(rows.table, column, &rows.order[start], positions, found, values)
        added = <Sighting*>sightings.append(found * sizeof(Sighting))
        for i in range(found):
            added[i] = Sighting(
                values[i], 1 if weights == NULL else weights[positions[i]],
                <int32_t>(index - tests.starts[test]), positions[i], <int32_t>label, 0)
    if sightings.used > first_byte:
        added = <Sighting*>(sightings.data + first_byte)
        memset(positions, -1, sizeof(positions))
        for i in range((sightings.used - first_byte) // <intp>sizeof(Sighting)):
            position = added[i].row
            if positions[position] < 0:
                positions[position] = n_sighted_rows[0]
                n_sighted_rows[0] += 1
            added[i].row = positions[position]
            added[i].count = counts[position]
    if weights == NULL:
        for i in range(n):
            yes_weight += counts[i] >= m
    else:
        for i in range(n):
            yes_weight += weights[i] * (counts[i] >= m)
    return yes_weight


def survey(Rows rows, proposals, intp first, intp stop, const int64_t[:, :, ::1] spans):
    """For proposals first to stop: the weight that passes, by class; where their sightings start; the sightings."""
    cdef TestView tests = TestView(proposals.tests)
    cdef const Window[::1] windows = proposals.windows
    cdef const int64_t[::1] nodes = proposals.nodes
    yes_weights = np.zeros((stop - first, spans.shape[1]), np.int64)
    starts = np.zeros(stop - first + 1, np.int64)
    cdef int64_t[:, ::1] yes = yes_weights
    cdef int64_t[::1] sighting_starts = starts
    cdef Buffer sightings = Buffer()
    cdef intp test, label, start, n
    cdef int32_t n_sighted_rows
    with nogil:
        for test in range(first, stop):
            n_sighted_rows = 0
            for label in range(spans.shape[1]):
                start = spans[nodes[test], label, 0]
                while start < spans[nodes[test], label, 1]:
                    n = min(<intp>BLOCK, spans[nodes[test], label, 1] - start)
                    yes[test - first, label] += survey_block(
                        rows, tests, &windows[0], test, label, start, n, sightings, &n_sighted_rows)
                    start += n
            sighting_starts[test - first + 1] = sightings.used // <intp>sizeof(Sighting)
    return yes_weights, starts, sightings.to_array(SIGHTING)
