# Settling proposed tests on a survey: each threshold moves to its best gap between raw values.

from libc.math cimport floor
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod


cdef double[6] TIME_UNITS = [86400e6, 3600e6, 60e6, 1e6, 1e3, 1]


cdef double shortest_decimal(double low, double high) noexcept nogil:
    """The shortest decimal in the middle half of a gap that still parts its ends, or else the lower end."""
    cdef double middle = low / 2 + high / 2, reach = high / 4 - low / 4, value = 0
    cdef char text[32]
    cdef int decimals
    for decimals in range(-1, 17 if isfinite(middle) else -1):
        if decimals >= 0:
            snprintf(text, sizeof(text), "%.*e", decimals, middle)
            value = strtod(text, NULL)
        if low <= value < high and middle - reach <= value <= middle + reach:
            return value
    return low


cdef double threshold_between(double low, double high, int kind) noexcept nogil:
    cdef double unit, value, reach = high / 4 - low / 4, middle = low / 2 + high / 2
    cdef intp i
    if kind == MICROSECONDS:
        for i in range(6):
            unit = TIME_UNITS[i]
            value = floor(middle / unit) * unit
            if low <= value < high and (
                value >= middle - reach or floor(low / unit) * unit == low and floor(high / unit) * unit == high
            ):
                return value
        return low
    if kind == WHOLE and low == floor(low):
        return low if high - low == 1 else floor(shortest_decimal(low, high))
    return shortest_decimal(low, high)


def round_threshold(double low, double high, int kind):
    """The threshold that stands for a gap, in a column of one of the VALUE_KINDS."""
    return threshold_between(low, high, kind)


@cython.final
cdef class Placer:
    cdef Binned table
    cdef Scorer scorer
    cdef Sweep sweep
    cdef Buffer count_memory, order_memory
    cdef intp[::1] class_of_label
    cdef double[::1] yes
    cdef const Sighting* sightings
    cdef intp n_sightings
    cdef uint8_t* counts  # by position in the row order; only those of sighted rows are set

    def __init__(self, Binned table, scoring):
        self.table = table
        self.scorer = Scorer(scoring)
        self.sweep = Sweep(self.scorer)
        self.count_memory, self.order_memory = Buffer(), Buffer()
        self.class_of_label = np.empty(self.scorer.n_labels, np.intp)
        self.yes = np.empty(self.scorer.n_labels)

    def place(
        self, proposals, intp first, request, int64_t[:, ::1] yes_weights,
        const int64_t[::1] starts, const Sighting[::1] sightings,
    ):
        """Rewrite the surveyed proposals, which start at `first`, and their counts. Returns their merits."""
        cdef TestView tests = TestView(proposals.tests)
        cdef Condition[::1] conditions = proposals.tests.conditions
        cdef int32_t[::1] m = proposals.tests.m
        cdef const Window[::1] windows = proposals.windows
        cdef const int64_t[::1] nodes = proposals.nodes
        cdef const int64_t[:, ::1] totals = request.nodes.totals
        cdef const Style[::1] styles = request.styles
        cdef const double[::1] costs = proposals.costs
        result = np.empty(yes_weights.shape[0])
        cdef double[::1] merits = result
        cdef intp i, test, start, n, index
        cdef bint negates
        with nogil:
            for i in range(yes_weights.shape[0]):
                test = first + i
                start = tests.starts[test]
                n = tests.starts[test + 1] - start
                self.scorer.criterion = styles[nodes[test]].criterion
                self.open_test(&totals[nodes[test], 0], &yes_weights[i, 0])
                self.n_sightings = starts[i + 1] - starts[i]
                self.sightings = &sightings[starts[i]] if self.n_sightings else NULL
                for index in range(self.n_sightings):
                    self.counts = <uint8_t*>self.count_memory.reserve(self.sightings[index].row + 1)
                    self.counts[self.sightings[index].row] = <uint8_t>self.sightings[index].count
                for index in range(n):
                    if windows[start + index].low:
                        self.place_threshold(
                            &conditions[start + index], windows[start + index], index, m[test], costs[test])
                merits[i] = self.sweep.merit_of(&self.yes[0], costs[test])
                for index in range(start + 1, start + n):
                    if conditions[index].column == conditions[index - 1].column and (
                        conditions[index].threshold == conditions[index - 1].threshold
                    ):
                        merits[i] = -INFINITY  # the two ends of a range have met
                negates = self.reads_better_negated(&conditions[start], n)
                for index in range(self.scorer.n_classes if negates else 0):
                    self.yes[index] = self.scorer.totals[index] - self.yes[index]
                self.scorer.write_counts(&self.yes[0], &yes_weights[i, 0])
                if negates:
                    m[test] = <int32_t>(n + 1 - m[test])
                    for index in range(start, start + n):
                        conditions[index].negated ^= 1
                        conditions[index].with_missing ^= <int16_t>windows[index].saw_missing
                for index in range(start, start + n):
                    if not windows[index].saw_missing and self.needs_short_form(tests, index):
                        conditions[index].with_missing = True
        return result

    def pick(self, const int64_t[::1] nodes, const int64_t[:, ::1] totals, const double[::1] merits):
        """The first best proposal of each node that has a valid one."""
        picked = np.empty(nodes.shape[0], np.intp)
        cdef intp[::1] out = picked
        cdef intp i, n = 0
        for i in range(nodes.shape[0]):
            if n and nodes[out[n - 1]] == nodes[i]:
                if merits[i] > merits[out[n - 1]] + self.scorer.tolerance:
                    out[n - 1] = i
            elif merits[i] > -INFINITY:
                self.scorer.open_node(&totals[nodes[i], 0])
                out[n] = i
                n += 1
        return picked[:n]

    cdef void open_test(self, const int64_t* totals, const int64_t* yes_weights) noexcept nogil:
        cdef intp k
        self.scorer.open_node(totals)
        for k in range(self.scorer.n_classes):
            self.class_of_label[self.scorer.labels[k]] = k
        self.scorer.read_counts(yes_weights, 1, &self.yes[0])

    cdef inline void add_sighting(self, const Sighting* seen, intp times, double* counts) noexcept nogil:
        counts[self.class_of_label[seen.label]] += times * seen.weight
        if self.scorer.is_numeric:
            counts[1] += times * seen.weight * (seen.target - self.scorer.centre)

    cdef int place_threshold(
        self, Condition* condition, Window window, intp index, intp m, double cost
    ) except -1 nogil:
        cdef double current = self.sweep.merit_of(&self.yes[0], cost), edge = condition.threshold
        cdef double bottom = self.table.only_value(condition.column, window.low), low = bottom
        cdef double top = self.table.only_value(condition.column, window.high), high = top, previous
        cdef Keyed* order = <Keyed*>self.order_memory.reserve(2 * self.n_sightings * sizeof(Keyed))
        cdef const Sighting* seen
        cdef intp i, k, n = 0, change
        # The sweep's side is that of the values below the threshold. It starts with none of the deciding rows.
        for k in range(self.scorer.n_classes):
            self.sweep.side[k] = self.scorer.totals[k] - self.yes[k] if condition.negated else self.yes[k]
        for i in range(self.n_sightings):
            seen = &self.sightings[i]
            if seen.condition != index:
                continue
            if seen.value <= edge and not seen.value <= low:
                low = seen.value
            if seen.value > edge and not seen.value >= high:
                high = seen.value
            if self.counts[seen.row] - ((seen.value <= edge) ^ condition.negated) == m - 1:
                order[n] = Keyed(seen.value, i)
                n += 1
                self.add_sighting(seen, -<intp>(seen.value <= edge), &self.sweep.side[0])
        order = sort_keyed(order, n)
        self.sweep.start()
        previous = bottom
        for i in range(n):
            if previous < order[i].key:
                self.sweep.offer(i, cost)
            self.add_sighting(&self.sightings[order[i].index], 1, &self.sweep.side[0])
            previous = order[i].key
        if previous < top:
            self.sweep.offer(n, cost)
        self.sweep.finish()
        if self.sweep.tag >= 0 and self.sweep.merit >= current - self.scorer.tolerance:
            low = order[self.sweep.tag - 1].key if self.sweep.tag else bottom
            high = order[self.sweep.tag].key if self.sweep.tag < n else top
        if not low < high:
            return 0
        condition.threshold = threshold_between(low, high, self.table.kinds[condition.column])
        for i in range(self.n_sightings):
            seen = &self.sightings[i]
            change = <intp>(seen.value <= condition.threshold) - <intp>(seen.value <= edge)
            if change and seen.condition == index:
                change = -change if condition.negated else change
                if max(self.counts[seen.row] + change, <intp>self.counts[seen.row]) == m:
                    self.add_sighting(seen, change, &self.yes[0])
                self.counts[seen.row] += <uint8_t>change
        return 0

    cdef bint reads_better_negated(self, const Condition* conditions, intp n) noexcept nogil:
        """A test should name categories and flags that are present, or else pick out its lighter side.

        A missing value then follows the majority, unless the node had some to learn from.
        """
        cdef intp i, positive = 0
        cdef double balance = 0
        for i in range(n):
            if self.table.is_category(conditions[i].column):
                positive += -1 if conditions[i].negated else 1
            elif n > 1 and self.table.kinds[conditions[i].column] == WHOLE and conditions[i].threshold == 0:
                positive += 1 if conditions[i].negated else -1
        for i in range(self.scorer.n_classes):
            balance += (2 * self.yes[i] - self.scorer.totals[i]) * self.scorer.scales[i]
        return positive < 0 if positive else balance > self.scorer.tolerance

    cdef bint needs_short_form(self, TestView tests, intp index) noexcept nogil:
        """Whether a condition would list many categories, unless it reads "not in {...} or missing"."""
        cdef intp word, listed = 0, n_levels = self.table.n_codes(tests.conditions[index].column) - 1
        for word in range(tests.word_starts[index], tests.word_starts[index + 1]):
            listed += popcount(tests.words[word])
        return listed and tests.conditions[index].negated and n_levels - listed > max(listed, <intp>SHORT_LIST)
