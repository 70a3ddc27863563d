# The best threshold of a listed column.

cdef struct Stretch:
    # The known values of a list. A cut may follow any from `first` to `last`, and leave both sides heavy enough.
    const Ranked* order
    const Case* cases
    intp column
    intp first
    intp last
    double known
    double information


cdef int judge_lists(Judge judge, intp first, intp stop, Verdict* verdicts) except -1 nogil:
    cdef Crowd crowd = judge.twig.crowd
    cdef const Ranked* order
    cdef intp index, column
    for index in range(first, stop):
        column, order = judge.book.listed[index], crowd.lists + index * crowd.stride + crowd.start
        judge_sorted(judge, column, crowd.cases, order, crowd.stop - crowd.start, verdicts + column)
    return 0


cdef inline int judge_sorted(
    Judge judge, intp column, const Case* cases, const Ranked* order, intp n, Verdict* verdict
) except -1 nogil:
    if judge.book.traits[column].kind != NUMERIC:
        return judge.judge_listed_levels(cases, order, n, verdict)
    judge_list(judge, column, cases, order, n, verdict)
    return 0


cdef void judge_list(
    Judge judge, intp column, const Case* cases, const Ranked* order, intp n, Verdict* verdict
) noexcept nogil:
    cdef double known = judge.twig.weight, left = 0, right = 0
    cdef intp first = -1
    verdict.gain = -1
    judge.know_all()
    while n and order[0].key == 0:
        judge.known[cases[order[0].position].label] -= cases[order[0].position].weight
        known -= cases[order[0].position].weight
        order, n = order + 1, n - 1
    cdef double least = judge.least_side(known)
    if known <= 2 * least:
        return
    while left <= least:
        first += 1
        left += cases[order[first].position].weight
    while right <= least:
        n -= 1
        right += cases[order[n].position].weight
    cdef Stretch stretch = Stretch(
        order, cases, column, first, n - 1, known, judge.known_information(judge.twig.weight - known))
    if first < n and not (judge.n_present == 2 and is_hopeless(judge, stretch)):
        scan_stretch(judge, stretch, verdict)


cdef inline void fetch_ahead(const Stretch* stretch, intp index) noexcept nogil:
    if index + STEPS_AHEAD <= stretch.last:
        prefetch(stretch.cases + stretch.order[index + STEPS_AHEAD].position)


cdef bint is_hopeless(Judge judge, Stretch stretch) noexcept nogil:
    """Whether no cut between two classes gains the bits that name it. Most columns are so at most nodes.

    A gain in nats is at most Pearson's chi-square, which needs no logarithm.
    """
    cdef const Ranked* order = stretch.order
    cdef uint32_t near = judge.book.traits[stretch.column].near, n_sure_cuts = 0
    cdef intp i
    for i in range(stretch.first, stretch.last + 1):
        n_sure_cuts += <uint32_t>(order[i + 1].key - order[i].key) > near
    cdef int32_t second = judge.present[1]
    cdef double known = stretch.known, total = judge.known[second], share = total / known, left = 0, excess = 0, part
    cdef double price = log2_of(max(n_sure_cuts, 1U)), bar = price * LN2 * share * (1 - share) / known
    cdef double pulls[2]
    cdef const Case* case
    pulls[0], pulls[1] = -share, 1 - share
    for i in range(stretch.last + 1):
        fetch_ahead(&stretch, i)
        case = stretch.cases + order[i].position
        left += case.weight
        excess += case.weight * pulls[case.label == second]
        if excess * excess > bar * left * (known - left) and i >= stretch.first and order[i].key != order[i + 1].key:
            part = excess + share * left
            if judge.terms != NULL:
                part = <intp>(part + 0.5)
            if price < stretch.information - judge.term(left) - judge.term(known - left) + (
                judge.term(part) + judge.term(left - part) + judge.term(total - part)
                + judge.term(known - left - total + part)
            ):
                return False
    return True


cdef inline double value_in(Judge judge, const Stretch* stretch, intp index) noexcept nogil:
    return judge.book.value_at(stretch.column, stretch.cases[stretch.order[index].position].row)


cdef void scan_stretch(Judge judge, Stretch stretch, Verdict* verdict) noexcept nogil:
    # Each block is passed over three times, so that its logarithms are taken together.
    cdef double sides[4 * BLOCK]
    cdef double terms[4 * BLOCK]
    cdef int32_t labels[BLOCK]
    cdef const Ranked* order = stretch.order
    cdef const Case* case
    cdef Trait trait = judge.book.traits[stretch.column]
    cdef double* lefts = judge.lefts
    cdef double* class_terms = judge.class_terms
    cdef double left = 0, bits, best_bits = 0, best_left = 0, step = SLACK * judge.twig.weight, term
    cdef double kept = stretch.information
    cdef intp i, k, n, start = 0, n_cuts = 0, best = -1
    cdef uint32_t distance
    cdef bint is_cut
    for i in range(judge.n_present):
        k = judge.present[i]
        lefts[k], class_terms[k] = 0, judge.term(judge.known[k])
        kept += class_terms[k]
    while start <= stretch.last:
        n = min(<intp>BLOCK, stretch.last + 1 - start)
        for i in range(n):
            fetch_ahead(&stretch, start + i)
            case = stretch.cases + order[start + i].position
            labels[i] = k = case.label
            term = lefts[k] + case.weight
            lefts[k] = term
            left += case.weight
            sides[4 * i], sides[4 * i + 1] = term, judge.known[k] - term
            sides[4 * i + 2], sides[4 * i + 3] = left, stretch.known - left
        memset(terms, 0, 4 * n * sizeof(double))
        judge.add_terms(sides, 4 * n, terms)
        for i in range(n):
            term = terms[4 * i] + terms[4 * i + 1]
            kept += term - class_terms[labels[i]]
            class_terms[labels[i]] = term
            distance = order[start + i + 1].key - order[start + i].key
            is_cut = distance > trait.near
            if (distance >= trait.far) & (not is_cut):
                is_cut = (
                    value_in(judge, &stretch, start + i) + NARROWEST_GAP * trait.scale
                    < value_in(judge, &stretch, start + i + 1))
            is_cut &= start + i >= stretch.first
            n_cuts += is_cut
            bits = kept - (terms[4 * i + 2] + terms[4 * i + 3])
            if (bits - best_bits > step) & is_cut:
                best_bits, best, best_left = bits, start + i, sides[4 * i + 2]
        start += n
    if best >= 0 and judge.charge(verdict, best_bits, n_cuts, best_left, judge.twig.weight - stretch.known):
        verdict.low, verdict.high = value_in(judge, &stretch, best), value_in(judge, &stretch, best + 1)
