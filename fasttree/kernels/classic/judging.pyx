# Each column's best test at a node, with its gain and gain ratio as C4.5 reckons them.

cdef double LN2 = 0.6931471805599453
cdef double LARGEST_LEAST_SIDE = 25


cdef struct Verdict:
    double gain  # negative if the column has no valid test
    double ratio
    double low  # the values on each side of a threshold
    double high
    int32_t level


cdef inline double weight_term(double weight) noexcept nogil:
    cdef double term = xlog2x(weight)
    return term if weight >= 1e-6 else 0


cdef inline intp histogram_header(intp n_classes) noexcept nogil:
    return (n_classes + 1) >> 1


@cython.final
cdef class Judge:
    """Scratch space for one thread. `rules` is a fasttree.classic.casebook.SplitRules."""
    cdef Casebook book
    cdef double least, n_declared_classes
    cdef bint is_binary, shares_missing
    cdef Buffer class_memory, bin_memory, table_memory, scratch
    cdef Twig* twig
    cdef const double* terms  # NULL unless the table has all of the node's weights
    cdef double information, weight_term
    cdef intp n_present
    cdef int32_t* present  # the node's classes
    cdef double** counts  # by present class, and then bin
    cdef double* known  # these three are by class
    cdef double* lefts
    cdef double* class_terms
    cdef double* sizes  # these three are by bin
    cdef double* size_terms
    cdef double* count_terms

    def __init__(self, Casebook book, rules):
        self.book = book
        self.least, self.n_declared_classes = rules.least_weight, rules.n_declared_classes
        self.is_binary, self.shares_missing = rules.is_binary, rules.shares_missing
        self.class_memory, self.bin_memory, self.table_memory, self.scratch = Buffer(), Buffer(), Buffer(), Buffer()
        self.known = <double*>self.class_memory.reserve(5 * book.n_classes * sizeof(double))
        self.lefts, self.class_terms = self.known + book.n_classes, self.known + 2 * book.n_classes
        self.counts = <double**>(self.known + 3 * book.n_classes)
        self.present = <int32_t*>(self.known + 4 * book.n_classes)

    cdef inline double term(self, double weight) noexcept nogil:
        return weight_term(weight) if self.terms == NULL else self.terms[<intp>weight]

    cdef inline void add_terms(self, const double* weights, intp n, double* sums) noexcept nogil:
        cdef const double* terms = self.terms
        cdef intp i
        if terms == NULL:
            for i in range(n):
                sums[i] += weight_term(weights[i])
        else:
            for i in range(n):
                sums[i] += terms[<int32_t>weights[i]]

    cdef void open(self, Twig* twig) noexcept nogil:
        cdef intp k
        self.twig, self.n_present = twig, 0
        self.terms = &self.book.terms[0] if twig.is_whole and twig.weight < self.book.terms.shape[0] else NULL
        self.information = self.weight_term = self.term(twig.weight)
        for k in range(self.book.n_classes):
            if twig.totals[k] > 0:
                self.present[self.n_present] = <int32_t>k
                self.n_present += 1
                self.information -= self.term(twig.totals[k])

    cdef inline void know_all(self) noexcept nogil:
        cdef intp k
        for k in range(self.n_present):
            self.known[self.present[k]] = self.twig.totals[self.present[k]]

    cdef double known_information(self, double missing) noexcept nogil:
        if missing == 0:
            return self.information
        cdef double information = self.term(self.twig.weight - missing)
        cdef intp k
        for k in range(self.n_present):
            information -= self.term(self.known[self.present[k]])
        return information

    cdef double leave_out_bin(self, intp missing_bin) noexcept nogil:
        """Set `known`, and return its information."""
        cdef intp k
        for k in range(self.n_present):
            self.known[self.present[k]] = self.twig.totals[self.present[k]] - self.counts[k][missing_bin]
        return self.known_information(self.sizes[missing_bin])

    cdef inline void rate(self, Verdict* verdict, double bits, double branch_terms, double missing) noexcept nogil:
        cdef double split = self.weight_term - branch_terms - (self.term(missing) if missing else 0)
        verdict.gain = bits / self.twig.weight
        if verdict.gain * (self.twig.weight - missing) < SLACK:
            verdict.gain = bits = 0
        verdict.ratio = bits / split if split >= SLACK else 0

    cdef int sum_bins(self, intp n_bins, intp n_nominal_bins) except -1 nogil:
        cdef double* sizes = <double*>self.bin_memory.zeros((n_bins + 2 * n_nominal_bins) * sizeof(double))
        cdef const double* counts
        cdef intp i, k
        self.sizes, self.size_terms, self.count_terms = sizes, sizes + n_bins, sizes + n_bins + n_nominal_bins
        for k in range(self.n_present):
            counts = self.counts[k]
            for i in range(n_bins):
                sizes[i] += counts[i]
            self.add_terms(counts, n_nominal_bins, self.count_terms)
        self.add_terms(sizes, n_nominal_bins, self.size_terms)
        return 0

    cdef int judge_coded(self, Verdict* verdicts) except -1 nogil:
        cdef const int32_t* places = <const int32_t*>self.twig.histogram
        cdef intp k, index, column, first, stop
        for k in range(self.n_present):
            self.counts[k] = (
                self.twig.histogram + histogram_header(self.book.n_classes)
                + places[self.present[k]] * self.book.n_slots)
        self.sum_bins(self.book.n_slots, self.book.n_nominal_slots)
        for index in range(self.book.n_coded):
            column, first, stop = self.book.coded[index], self.book.offsets[index], self.book.offsets[index + 1]
            if first < self.book.n_nominal_slots:
                self.judge_levels(first, stop, verdicts + column)
            else:
                self.judge_bins(column, first, stop, verdicts + column)
        return 0

    cdef inline void judge_levels(self, intp first, intp stop, Verdict* verdict) noexcept nogil:
        """The first bin has the missing values."""
        cdef double missing = self.sizes[first] * self.shares_missing, least = max(self.least - SLACK, 0.0)
        cdef double branch_terms = 0, count_terms = 0
        cdef intp i, n_heavy = 0
        verdict.gain = -1
        if self.is_binary:
            self.judge_each_level(first, stop, verdict)
            return
        for i in range(first + self.shares_missing, stop):
            n_heavy += self.sizes[i] > least
            branch_terms += self.size_terms[i]
            count_terms += self.count_terms[i]
        if n_heavy >= 2:
            count_terms += self.leave_out_bin(first) if missing else self.information
            self.rate(verdict, count_terms - branch_terms, branch_terms, missing)
            verdict.level = EVERY_LEVEL

    cdef void judge_each_level(self, intp first, intp stop, Verdict* best) noexcept nogil:
        cdef double information = self.leave_out_bin(first), rest, branch_terms, count_terms
        cdef Verdict verdict
        cdef intp i, k
        for i in range(first + 1, stop):
            rest = self.twig.weight - self.sizes[first] - self.sizes[i]
            if min(self.sizes[i], rest) <= self.least - SLACK:
                continue
            branch_terms, count_terms = self.size_terms[i] + self.term(rest), self.count_terms[i]
            for k in range(self.n_present):
                count_terms += self.term(self.known[self.present[k]] - self.counts[k][i])
            self.rate(&verdict, information + count_terms - branch_terms, branch_terms, self.sizes[first])
            verdict.level = <int32_t>(i - first)
            if best.gain < 0 or verdict.ratio - best.ratio > SLACK:
                best[0] = verdict

    cdef inline double least_side(self, double known) noexcept nogil:
        """A side must weigh more than this."""
        cdef double side = 0.1 * known / self.n_declared_classes
        return (self.least if side - self.least < SLACK else min(side, LARGEST_LEAST_SIDE)) - SLACK

    cdef inline bint charge(
        self, Verdict* verdict, double bits, intp n_cuts, double left, double missing
    ) noexcept nogil:
        """Rate a threshold, less the bits that name it among the cuts. Returns whether it is still valid."""
        bits -= log2_of(n_cuts)
        if bits < SLACK * self.twig.weight:
            return False
        self.rate(verdict, bits, self.term(left) + self.term(self.twig.weight - missing - left), missing)
        verdict.level = BY_BOUND
        return True

    cdef void judge_bins(self, intp column, intp first, intp stop, Verdict* verdict) noexcept nogil:
        cdef int32_t occupied[BLOCK]
        cdef int32_t cuts[BLOCK]
        cdef double sums[BLOCK]
        cdef double lefts[BLOCK]
        cdef double sides[2 * BLOCK]
        cdef double size_terms[2 * BLOCK]
        cdef double count_terms[2 * BLOCK]
        cdef const double* ladder = &self.book.ladders[column, 0]
        cdef const double* counts = self.sizes + first + 1
        cdef double missing = self.sizes[first], known = self.twig.weight - missing, least = self.least_side(known)
        cdef double gap = NARROWEST_GAP * self.book.traits[column].scale, left = 0, total, bits, best_bits = 0
        cdef intp i, k, n = 0, n_cuts = 0, best = -1
        verdict.gain = -1
        for i in range(stop - first - 1):
            occupied[n] = <int32_t>i
            n += counts[i] > 0
        for i in range(n - 1):
            left += counts[occupied[i]]
            cuts[n_cuts], lefts[n_cuts] = <int32_t>i, left
            n_cuts += (left > least) & (known - left > least) & (ladder[occupied[i]] + gap < ladder[occupied[i + 1]])
        if not n_cuts:
            return
        cdef double information = self.leave_out_bin(first)
        for i in range(n_cuts):
            sides[2 * i], sides[2 * i + 1] = lefts[i], known - lefts[i]
            size_terms[2 * i] = size_terms[2 * i + 1] = count_terms[2 * i] = count_terms[2 * i + 1] = 0
        self.add_terms(sides, 2 * n_cuts, size_terms)
        for k in range(self.n_present):
            counts, total, left = self.counts[k] + first + 1, self.known[self.present[k]], 0
            for i in range(cuts[n_cuts - 1] + 1):
                left += counts[occupied[i]]
                sums[i] = left
            for i in range(n_cuts):
                sides[2 * i], sides[2 * i + 1] = sums[cuts[i]], total - sums[cuts[i]]
            self.add_terms(sides, 2 * n_cuts, count_terms)
        for i in range(n_cuts):
            bits = information + (count_terms[2 * i] + count_terms[2 * i + 1]) - (
                size_terms[2 * i] + size_terms[2 * i + 1])
            if bits - best_bits > SLACK * self.twig.weight:
                best_bits, best = bits, i
        if best >= 0 and self.charge(verdict, best_bits, n_cuts, lefts[best], missing):
            verdict.low, verdict.high = ladder[occupied[cuts[best]]], ladder[occupied[cuts[best] + 1]]

    cdef int judge_listed_levels(
        self, const Case* cases, const Ranked* order, intp n, Verdict* verdict
    ) except -1 nogil:
        """Count a histogram of just the levels that the node has."""
        cdef const Case* case
        cdef intp i, k, n_bins = 1 + (order[0].key > 0), at = 0
        cdef uint32_t code = 0
        for i in range(1, n):
            n_bins += order[i].key != order[i - 1].key
        cdef double* table = <double*>self.table_memory.zeros((self.n_present + 1) * n_bins * sizeof(double))
        cdef double* codes = table + self.n_present * n_bins
        for k in range(self.n_present):
            self.counts[k] = table + k * n_bins
            self.lefts[self.present[k]] = k * n_bins
        for i in range(n):
            case = cases + order[i].position
            at += order[i].key != code
            codes[at] = code = order[i].key
            table[<intp>self.lefts[case.label] + at] += case.weight
        self.sum_bins(n_bins, n_bins)
        self.judge_levels(0, n_bins, verdict)
        if verdict.gain >= 0:
            verdict.level = <int32_t>codes[verdict.level]
        return 0
