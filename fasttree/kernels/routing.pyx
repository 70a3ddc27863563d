# Sending binned rows down a finished tree, to count its nodes or to ask what each row would like a test to do.

cdef void descend(
    Binned table, TestView tests, const int32_t* first_child, int32_t root, const int32_t* rows, intp n, int32_t* leaves
) noexcept nogil:
    """Find the leaves under `root` of a block of rows."""
    cdef Visit pending[BLOCK]
    cdef int32_t positions[BLOCK]
    cdef int32_t chosen[BLOCK]
    cdef uint8_t counts[BLOCK]
    cdef intp i, size, n_yes, n_pending = 1
    cdef Visit visit
    for i in range(n):
        positions[i] = <int32_t>i
    pending[0] = Visit(root, 0, <int32_t>n)
    while n_pending:
        n_pending -= 1
        visit = pending[n_pending]
        size = visit.stop - visit.start
        if first_child[visit.node] < 0:
            for i in range(visit.start, visit.stop):
                leaves[positions[i]] = visit.node
            continue
        for i in range(size):
            chosen[i] = rows[positions[visit.start + i]]
        count_test(table, tests, visit.node, chosen, size, counts)
        n_yes = part_block(positions + visit.start, counts, size, tests.m[visit.node], positions + visit.start, chosen)
        memcpy(positions + visit.start + n_yes, chosen, (size - n_yes) * sizeof(int32_t))
        n_pending += visit_children(visit, first_child[visit.node], n_yes, pending + n_pending)


def count_nodes(Rows rows, tests, const int32_t[::1] first_child, const int64_t[:, ::1] pieces, intp n_totals):
    """Send each piece (start, stop, root, class label) down the tree.

    Returns for each node the units of each class that reach it, or its moments, and then the number of rows.
    """
    cdef TestView view = TestView(tests)
    result = np.zeros((first_child.shape[0], n_totals + 1), np.int64)
    cdef int64_t[:, ::1] counts = result
    cdef int32_t leaves[BLOCK]
    cdef intp piece, start, n, i, node
    cdef int64_t weight
    with nogil:
        for piece in range(pieces.shape[0]):
            start = pieces[piece, 0]
            while start < pieces[piece, 1]:
                n = min(<intp>BLOCK, pieces[piece, 1] - start)
                descend(rows.table, view, &first_child[0], <int32_t>pieces[piece, 2], &rows.order[start], n, leaves)
                for i in range(n):
                    weight = rows.weights[start + i] if rows.is_weighted else 1
                    if rows.is_numeric:
                        add_moments(&counts[leaves[i], 0], rows.targets[start + i], weight, rows.per_square)
                    else:
                        counts[leaves[i], pieces[piece, 3]] += weight
                    counts[leaves[i], n_totals] += 1
                start += n
        for node in range(first_child.shape[0] - 1, -1, -1):
            for i in range(n_totals + 1 if first_child[node] >= 0 else 0):
                counts[node, i] = <int64_t>(
                    <uint64_t>counts[first_child[node], i] + <uint64_t>counts[first_child[node] + 1, i])
    return result


def weigh_wishes(
    Rows rows, const int64_t[:, :, ::1] spans, const intp[::1] guides, tests, const int32_t[::1] first_child,
    const double[:, ::1] losses, double step, Rows wishes,
    int64_t[:, :, ::1] wish_spans, int64_t[:, ::1] wish_totals, int64_t[::1] granted,
):
    """Relabel each node's rows by the subtree of its guide node that loses less on them: 0 for yes and 1 for no.

    `losses` are in whole steps, by node and class. For a numeric target they are predictions, and `step` a square.
    A row's new weight is what is at stake, and rows with nothing at stake are left out. The two wish spans
    start empty, at either end of the node's room in `wishes`. `granted` is the weight that the guide's test satisfies.
    """
    cdef TestView view = TestView(tests)
    cdef int32_t leaves[2][BLOCK]
    cdef uint8_t counts[BLOCK]
    cdef intp node, label, start, n, i, side, place, guide
    cdef int64_t stake
    cdef double yes, no
    with nogil:
        for node in range(spans.shape[0]):
            guide = guides[node]
            for label in range(spans.shape[1]):
                start = spans[node, label, 0]
                while start < spans[node, label, 1]:
                    n = min(<intp>BLOCK, spans[node, label, 1] - start)
                    count_test(rows.table, view, guide, &rows.order[start], n, counts)
                    for side in range(2):
                        descend(rows.table, view, &first_child[0], <int32_t>(first_child[guide] + side),
                                &rows.order[start], n, leaves[side])
                    for i in range(n):
                        yes, no = losses[leaves[0][i], label], losses[leaves[1][i], label]
                        if rows.is_numeric:
                            stake = <int64_t>((yes - no) * (2 * rows.targets[start + i] - yes - no) / step)
                        else:
                            stake = <int64_t>(no - yes)
                        if stake == 0:
                            continue
                        side = stake < 0
                        stake *= (1 - 2 * side) * (rows.weights[start + i] if rows.is_weighted else 1)
                        wish_spans[node, side, 1 - side] += 1 - 2 * side
                        place = wish_spans[node, side, 1 - side] - (1 - side)
                        wishes.order[place], wishes.weights[place] = rows.order[start + i], stake
                        wish_totals[node, side] += stake
                        granted[node] += stake * (side == (counts[i] < view.m[guide]))
                    start += n
