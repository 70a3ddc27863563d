# Which of a node's rows its m-of-n search sees.

from libc.math cimport ceil


cdef intp plan_sample(Scorer scorer, intp sample_size, intp* n_drawn) noexcept nogil:
    """Decide how many rows of each class to draw, with more than its share for a rare one. Returns their sum."""
    cdef intp k, n_classes = 1 if scorer.is_numeric else scorer.n_classes, planned = 0
    cdef double n_units = 0, share
    for k in range(n_classes):
        n_units += scorer.totals[k]
    for k in range(n_classes):
        share = max(scorer.totals[k] * scorer.scales[k] / scorer.weight, 0.5 / n_classes)
        share = 1 if n_units <= sample_size else share
        n_drawn[k] = <intp>min(scorer.totals[k], ceil(sample_size * share))
        planned += n_drawn[k]
    return planned


def find_drawn(
    Rows rows, scoring, request, const intp[::1] nodes, const int64_t[:, :, ::1] spans,
    const int64_t[:, ::1] units_before, const int64_t[:, ::1] units_here,
):
    """The rows, in one part of a table, that the Chooser would draw from the whole table for some nodes of a request.

    Returns (span, position, weight) for each draw. A weight is the step from the unit drawn before, so that the same
    draws from just these rows of all parts take each row in turn.
    """
    cdef Scorer scorer = Scorer(scoring)
    cdef const int64_t[:, ::1] totals = request.nodes.totals
    cdef const int64_t[::1] seeds = request.seeds, sample_sizes = request.sample_sizes
    cdef intp[::1] n_drawn = np.empty(scorer.labels.shape[0], np.intp)
    cdef Buffer found = Buffer()
    cdef Drawer drawer
    cdef int64_t* out
    cdef int64_t unit, previous, passed
    cdef intp _, index, node, k, label, at
    with nogil:
        for index in range(nodes.shape[0]):
            node = nodes[index]
            scorer.open_node(&totals[node, 0])
            plan_sample(scorer, sample_sizes[node], &n_drawn[0])
            for k in range(1 if scorer.is_numeric else scorer.n_classes):
                label, at, passed = scorer.labels[k], 0, 0
                drawer = start_drawing(totals[node, label], n_drawn[k], scramble(scramble(seeds[node]) + k))
                unit = -1 - units_before[node, label]
                for _ in range(n_drawn[k]):
                    previous, unit = unit, draw_unit(&drawer) - units_before[node, label]
                    if 0 <= unit < units_here[node, label]:
                        at = find_unit(rows.weights_from(spans[node, label, 0]), unit, at, &passed)
                        out = <int64_t*>found.append(24)
                        out[0], out[1] = node * spans.shape[1] + label, spans[node, label, 0] + at
                        out[2] = unit - previous
    return found.to_array(np.int64).reshape(-1, 3)
