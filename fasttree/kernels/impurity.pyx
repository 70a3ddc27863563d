# Scoring two-way splits from counts: entropy, gain ratio, Gini and squared error.

cdef enum:
    ENTROPY, GAIN_RATIO, GINI, AGREEMENT, SQUARED_ERROR

cdef enum:
    MOST_BANDS = 8

# "agreement" is the weight that a test puts right, if class 0 should go one way and class 1 the other.
CRITERIA = ("entropy", "gain_ratio", "gini", "agreement", "squared_error")


cdef struct Style:
    double charge
    double column_share
    double softness
    int32_t max_test_size
    int32_t criterion
    int64_t max_probes

STYLE = np.dtype([
    ("charge", "f8"), ("column_share", "f8"), ("softness", "f8"), ("max_test_size", "i4"), ("criterion", "i4"),
    ("max_probes", "i8"),
])

cdef double TIE = 1e-12  # of a node's weight: merits this close are equal, and the earlier one wins
cdef double NUMERIC_TIE = 1e-9  # wider, since targets are rounded to steps
cdef double BITS_A_VARIANCE = 0.7213475204444817  # what a row gains if a small share of its variance is explained
cdef double TINY = 1e-300


cdef inline double log2_of(double x) noexcept nogil:
    """Built from basic operations, so that it vectorises and every platform rounds it alike. Finite at 0."""
    cdef uint64_t bits, exponent_bits
    cdef double exponent, fraction
    memcpy(&bits, &x, 8)
    # x = 2**exponent * fraction, with the fraction between the square roots of 1/2 and 2.
    bits += 0x3ff0000000000000ULL - 0x3fe6a09e667f3bcdULL
    exponent_bits = (bits >> 52) | 0x4330000000000000ULL
    bits = (bits & 0x000fffffffffffffULL) + 0x3fe6a09e667f3bcdULL
    memcpy(&exponent, &exponent_bits, 8)
    memcpy(&fraction, &bits, 8)
    cdef double z = (fraction - 1) / (fraction + 1)
    cdef double s = z * z, s2 = s * s, s4 = s2 * s2
    cdef double series = (
        (1 + s * (1 / 3.0)) + s2 * (1 / 5.0 + s * (1 / 7.0))
        + s4 * ((1 / 9.0 + s * (1 / 11.0)) + s2 * (1 / 13.0 + s * (1 / 15.0))))
    return (exponent - (4503599627370496.0 + 1023)) + z * series * 2.8853900817779268


cdef inline double xlog2x(double x) noexcept nogil:
    return x * log2_of(x)


cdef void tabulate_terms(int32_t total, double scale, double* terms) noexcept nogil:
    cdef int32_t count
    for count in range(total + 1):
        terms[count] = xlog2x(count * scale)
    for count in range(total // 2 + 1):
        terms[count] = terms[total - count] = terms[count] + terms[total - count]


@cython.final
cdef class Scorer:
    """Scores splits of one node. Counts are whole units; it numbers only the classes that the node has.

    For a numeric target, its classes are the two channels, or the bands of a sample.
    """
    cdef int criterion
    cdef double least_rows
    cdef const double[::1] class_scales
    cdef double rows_per_unit
    cdef intp n_labels  # in a histogram or a survey
    cdef intp n_classes
    cdef intp[::1] labels
    cdef double[::1] totals
    cdef double[::1] scales  # the weight of a unit
    cdef double[::1] sizes  # the rows that a unit stands for
    cdef double weight
    cdef double impurity  # in bits, and so the largest gain
    cdef double bits_per_gini
    cdef double tolerance
    cdef Buffer table_memory
    cdef double* table  # NULL, or the entropy terms of every count: of each class in turn, then of both sides
    cdef bint has_side_table
    cdef bint is_numeric
    cdef double per_square
    cdef int64_t centre  # is taken from each target while sums are whole, so that they lose nothing as floats
    cdef double deviations[MOST_BANDS]  # what a unit adds to a side's weighted sum about the node's mean
    cdef double bits_per_square

    def __init__(self, scoring):
        self.least_rows = max(scoring.least_rows * (1 - 1e-9), TINY)
        self.class_scales = scoring.class_scales
        self.rows_per_unit = scoring.rows_per_unit
        self.table_memory = Buffer()
        self.is_numeric, self.per_square = scoring.is_numeric, ldexp(1, -scoring.n_bits)
        self.n_labels = N_CHANNELS if self.is_numeric else len(scoring.class_scales)
        self.labels = np.arange(MOST_BANDS if self.is_numeric else self.n_labels, dtype=np.intp)
        self.totals, self.scales, self.sizes = np.empty((3, self.labels.shape[0]))

    cdef void open_node(self, const int64_t* totals) noexcept nogil:
        cdef intp label, k = 0
        if self.is_numeric:
            self.open_moments(totals)
            return
        for label in range(self.class_scales.shape[0]):
            if totals[label]:
                self.labels[k] = label
                self.totals[k] = totals[label]
                self.scales[k] = self.class_scales[label]
                self.sizes[k] = self.rows_per_unit
                k += 1
        self.n_classes = k
        self.refresh()

    cdef void open_moments(self, const int64_t* moments) noexcept nogil:
        cdef double scale = self.class_scales[0]
        self.n_classes, self.centre = N_CHANNELS, moments[1] // moments[0]
        self.read_counts(moments, 1, &self.totals[0])
        self.scales[0], self.scales[1] = scale, 0
        self.sizes[0], self.sizes[1] = self.rows_per_unit, 0
        self.deviations[0], self.deviations[1] = -scale * self.totals[1] / self.totals[0], scale
        self.bits_per_square = BITS_A_VARIANCE * moments[0] / max(squared_error(moments, self.per_square), TINY)
        self.refresh()

    cdef inline void read_counts(self, const int64_t* counts, intp stride, double* out) noexcept nogil:
        """From counts by label to the scorer's."""
        cdef intp k
        if self.is_numeric:
            out[0], out[1] = counts[0], counts[stride] - self.centre * counts[0]
        else:
            for k in range(self.n_classes):
                out[k] = counts[self.labels[k] * stride]

    cdef inline void write_counts(self, const double* counts, int64_t* out) noexcept nogil:
        cdef intp k
        for k in range(self.n_classes):
            out[self.labels[k]] = <int64_t>rint(counts[k])
        if self.is_numeric:
            out[1] += self.centre * out[0]

    cdef void open_bands(self, const intp* sizes, const double* means, intp n_bands, intp n_drawn) noexcept nogil:
        """Go on with a sample of the open node, whose bands have these means about their own."""
        cdef double scale = min(1.0, self.weight / n_drawn), size = self.totals[0] * self.sizes[0] / n_drawn
        cdef intp k
        self.n_classes = n_bands
        for k in range(n_bands):
            self.totals[k], self.scales[k], self.sizes[k] = sizes[k], scale, size
            self.deviations[k] = scale * means[k]
        self.refresh()

    cdef void open_sample(self, const intp* n_drawn) noexcept nogil:
        """Go on with a sample of each class, weighed to hold no more evidence than its rows do."""
        cdef double drawn = 0, information = 0, shrink
        cdef intp k
        for k in range(self.n_classes):
            drawn += n_drawn[k]
            information -= xlog2x(n_drawn[k])
        shrink = min(1.0, (information + xlog2x(drawn)) / max(self.entropy(), TINY))
        for k in range(self.n_classes):
            self.scales[k] *= shrink * self.totals[k] / n_drawn[k]
            self.sizes[k] *= self.totals[k] / n_drawn[k]
            self.totals[k] = n_drawn[k]
        self.refresh()

    cdef double entropy(self) noexcept nogil:
        cdef double parts = 0
        cdef intp k
        for k in range(self.n_classes):
            parts += xlog2x(self.totals[k] * self.scales[k])
        return xlog2x(self.weight) - parts

    cdef void refresh(self) noexcept nogil:
        cdef double squares = 0, weight
        cdef intp k
        self.weight = 0
        self.table = NULL
        self.has_side_table = False
        for k in range(self.n_classes):
            weight = self.totals[k] * self.scales[k]
            self.weight += weight
            squares += weight * weight
        self.tolerance = (NUMERIC_TIE if self.is_numeric else TIE) * self.weight
        if self.is_numeric:
            self.impurity = self.weight * BITS_A_VARIANCE
        elif self.criterion == GINI:
            # Scaled so, a fall in Gini is near the gain in bits, and can be set against the same costs.
            self.impurity = self.weight * max(self.n_classes - 1, 1) * BITS_A_VARIANCE
            self.bits_per_gini = self.impurity / max(self.weight - squares / self.weight, self.tolerance)
        else:
            self.impurity = self.weight if self.criterion == AGREEMENT else self.entropy()

    cdef int tabulate(self, double n_splits) except -1 nogil:
        """Work out the logarithms once, if the node has fewer units than there are splits to score."""
        cdef double n_units = 0
        cdef double* terms
        cdef bint is_even = True
        cdef intp k
        for k in range(self.n_classes):
            n_units += self.totals[k]
            is_even &= self.scales[k] == self.scales[0]
        if self.criterion >= GINI or n_units > min(n_splits, 1e6):
            return 0
        self.table = terms = <double*>self.table_memory.reserve((2 * <intp>n_units + self.n_classes + 1) * 8)
        for k in range(self.n_classes):
            tabulate_terms(<int32_t>self.totals[k], self.scales[k], terms)
            terms += <intp>self.totals[k] + 1
        if is_even:
            tabulate_terms(<int32_t>n_units, self.scales[0], terms)
        self.has_side_table = is_even
        return 0

    cdef inline double ceiling(self, double cost) noexcept nogil:
        """No test of this cost has more merit."""
        return INFINITY if self.criterion == GAIN_RATIO and self.impurity > cost else self.impurity - cost

    cdef void score(
        self, const double* yes, const double* costs, intp n, bint any_size, double* merits
    ) noexcept nogil:
        """Score up to BLOCK splits; `yes` has BLOCK counts for each class. Too small a side scores -inf."""
        cdef double yes_weight[BLOCK]
        cdef double yes_rows[BLOCK]
        cdef double yes_terms[BLOCK]
        cdef double no_terms[BLOCK]
        cdef double no_weight[BLOCK]
        cdef double total, scale, size, a, b, split, n_rows = 0, least = -1 if any_size else self.least_rows
        cdef double impurity = self.impurity, weight = self.weight, bits_per_gini = self.bits_per_gini
        cdef const double* table = self.table
        cdef intp i, k
        for i in range(n):
            yes_weight[i] = no_weight[i] = yes_rows[i] = yes_terms[i] = no_terms[i] = 0
        for k in range(self.n_classes):
            total, scale, size = self.totals[k], self.scales[k], self.sizes[k]
            n_rows += total * size
            if self.has_side_table:
                for i in range(n):
                    yes_rows[i] += yes[i] * size
                    yes_weight[i] += yes[i]  # in units
            else:
                for i in range(n):
                    yes_rows[i] += yes[i] * size
                    yes_weight[i] += yes[i] * scale
                    no_weight[i] += (total - yes[i]) * scale
            if self.criterion == SQUARED_ERROR:
                a = self.deviations[k]
                for i in range(n):
                    yes_terms[i] += yes[i] * a
            elif self.criterion == GINI:
                for i in range(n):
                    a, b = yes[i] * scale, (total - yes[i]) * scale
                    yes_terms[i] += a * a
                    no_terms[i] += b * b
            elif self.criterion == AGREEMENT:
                for i in range(n):
                    yes_terms[i] += (total - yes[i] if k else yes[i]) * scale
            elif table != NULL:
                for i in range(n):
                    yes_terms[i] += table[<intp>yes[i]]
                table += <intp>total + 1
            else:
                for i in range(n):
                    yes_terms[i] += xlog2x(yes[i] * scale) + xlog2x((total - yes[i]) * scale)
            yes += BLOCK
        if self.criterion == SQUARED_ERROR:
            a = self.bits_per_square * weight
            for i in range(n):
                merits[i] = a * yes_terms[i] * yes_terms[i] / max(yes_weight[i] * no_weight[i], TINY) - costs[i]
        elif self.criterion == GINI:
            for i in range(n):
                a = yes_terms[i] / max(yes_weight[i], TINY) + no_terms[i] / max(no_weight[i], TINY)
                merits[i] = impurity - (weight - a) * bits_per_gini - costs[i]
        elif self.criterion == AGREEMENT:
            for i in range(n):
                merits[i] = max(yes_terms[i], weight - yes_terms[i]) - costs[i]
        else:
            if self.has_side_table:
                for i in range(n):
                    no_terms[i] = table[<intp>yes_weight[i]]
            else:
                for i in range(n):
                    no_terms[i] = xlog2x(yes_weight[i]) + xlog2x(no_weight[i])
            for i in range(n):
                merits[i] = impurity - (no_terms[i] - yes_terms[i]) - costs[i]
        if self.criterion == GAIN_RATIO:
            # A loss is left undivided, or it would be smallest for the most even split.
            total = xlog2x(weight)
            for i in range(n):
                split = max(total - no_terms[i], TINY)
                merits[i] = merits[i] * weight / split if merits[i] > 0 else merits[i]
        for i in range(n):
            merits[i] = merits[i] if min(yes_rows[i], n_rows - yes_rows[i]) >= least else -INFINITY


def entropies(const double[:, ::1] weights):
    """For each row of class weights, its entropy in bits times its total."""
    result = np.empty(weights.shape[0])
    cdef double[::1] out = result
    cdef double total, parts
    cdef intp row, k
    for row in range(weights.shape[0]):
        total = parts = 0
        for k in range(weights.shape[1]):
            total += weights[row, k]
            parts += xlog2x(weights[row, k])
        out[row] = xlog2x(total) - parts
    return result
