# X-of-N: the search for a set of conditions, by additions and deletions, on the bit matrix of a node's sample.
#
# Steps are judged with a branch for each count, which shows a concept before all its conditions are in. The sets that
# they reach are judged with their counts merged, less the bits that name their conditions.

@cython.final
cdef class CountSearch:
    """Scratch space for one thread. It takes its candidates, matrix and tally from a Chooser of its own."""
    cdef Chooser chooser
    cdef Search search
    cdef Scorer scorer
    cdef CountTable table
    cdef Buffer memory
    cdef intp patience
    cdef double bits_a_branch, least_merit
    cdef double records[LARGEST_TEST + 1]  # by size: the least length so far

    def __init__(self, Chooser chooser, plan):
        self.chooser, self.search, self.scorer = chooser, chooser.search, chooser.scorer
        self.table, self.memory = CountTable(chooser.scorer), Buffer()
        self.patience, self.bits_a_branch, self.least_merit = plan.patience, plan.bits_a_branch, plan.least_merit
        self.search.max_size, self.search.charge, self.scorer.criterion = plan.max_test_size, plan.charge, ENTROPY

    def propose(
        self, Rows rows, const int64_t[:, :, ::1] spans, const int64_t[:, ::1] totals, const int64_t[::1] sample_sizes,
        const int64_t[::1] n_starts, intp first, intp stop,
    ):
        """The arrays of some NodeTests, and the nodes that they are for."""
        cdef intp node, k
        self.chooser.writer.clear()
        with nogil:
            for node in range(first, stop):
                self.scorer.open_node(&totals[node, 0])
                for k in range(self.scorer.n_classes):
                    self.chooser.spans[2 * k] = spans[node, self.scorer.labels[k], 0]
                    self.chooser.spans[2 * k + 1] = spans[node, self.scorer.labels[k], 1]
                self.chooser.sample_size, self.chooser.n_seeds = sample_sizes[node], min(n_starts[node], WIDEST_BEAM)
                self.chooser.plan_sample()
                self.chooser.draw_sample(rows, scramble(node))
                self.find_best()
                if self.search.best.merit > self.least_merit:
                    self.write_best(rows, node)
        return self.chooser.writer.to_arrays()[:2]

    cdef int offer_cuts(self) except -1 nogil:
        cdef int64_t* spans = &self.search.spans[0]
        cdef intp k, column
        for k in range(self.scorer.n_classes):
            spans[2 * k] = 64 * self.search.matrix.word_starts[k]
            spans[2 * k + 1] = spans[2 * k] + self.chooser.n_drawn[k]
        self.search.scanner.open_rows(self.search.matrix.rows, NULL, NULL, spans)
        return self.chooser.scan_columns(0, self.chooser.grid_size, &column)

    cdef int find_best(self) except -1 nogil:
        cdef intp seeds[WIDEST_BEAM]
        cdef Draft draft
        cdef intp i, size
        self.search.best.merit = -INFINITY
        self.offer_cuts()
        cdef intp n_seeds = self.chooser.keep_best_columns(seeds)
        if not n_seeds:
            return 0
        self.search.matrix.pack(self.search.scanner, self.search.cut(0), 0, self.search.n_offered)
        self.search.tally.clear(self.search.max_size + 2)
        for i in range(n_seeds):
            draft.n, draft.m, draft.cost, draft.key = 0, 1, 0, 0
            self.search.put(&draft, <int32_t>(2 * seeds[i]))
            for size in range(self.search.max_size + 1):
                self.records[size] = INFINITY
            self.wander(&draft)
        return 0

    cdef int wander(self, Draft* draft) except -1 nogil:
        """Delete whenever that beats the record for the smaller size, and otherwise add, until patience runs out."""
        cdef double best = -INFINITY, merit, ceiling
        cdef intp idle = 0
        while not self.search.stop.is_set:
            self.count(draft)
            self.records[draft.n] = min(self.records[draft.n], self.table.unmerged_length())
            draft.merit = merit = self.table.merge(self.bits_a_branch) - self.price(draft)
            self.search.keep_if_better(draft)
            if merit > best + self.scorer.tolerance:
                best, idle = merit, 0
            if self.delete_one(draft):
                continue
            idle += 1
            if idle > self.patience or draft.n == self.search.max_size:
                break
            ceiling = self.scorer.impurity - self.price(draft) - self.search.charge + log2_of(draft.n + 1)
            if ceiling < max(self.search.best.merit, self.least_merit) or not self.add_one(draft):
                break
        return 0

    cdef double price(self, const Draft* draft) noexcept nogil:
        """The order in which the conditions are named is free."""
        cdef double bits = draft.cost
        cdef intp size
        for size in range(2, draft.n + 1):
            bits -= min(log2_of(size), self.search.charge / 2)
        return bits

    cdef int count(self, const Draft* draft) except -1 nogil:
        cdef intp count, k, n_classes = self.scorer.n_classes
        self.table.clear(draft.n + 1)
        self.search.tally.hold(draft.literals, draft.n)
        for count in range(draft.n + 1):
            self.search.tally.at_least(count, self.search.tally.carry)
            self.search.matrix.count_mask(self.search.tally.carry, self.table.units + count * n_classes)
        cdef double* units = self.table.units
        for k in range(draft.n * n_classes):
            units[k] -= units[k + n_classes]
        return 0

    cdef int delete_one(self, Draft* draft) except -1 nogil:
        cdef Draft rest
        cdef intp position, best = -1
        cdef double length
        for position in range(draft.n if draft.n > 1 else 0):
            self.search.leave_out(draft, position, &rest)
            self.count(&rest)
            length = self.table.unmerged_length()
            if length < self.records[rest.n] - self.scorer.tolerance:
                self.records[rest.n], best = length, position
        if best >= 0:
            self.search.leave_out(draft, best, &rest)
            draft[0] = rest
        return best >= 0

    cdef inline void add_branch(self, double* above, const double* yes, intp n, double* lengths) noexcept nogil:
        """Add the lengths of the branches between `above` and `yes`, which then becomes `above`."""
        cdef double weights[2 * CUTS_A_BLOCK]
        cdef double weight, scale
        cdef intp i, k
        memset(weights, 0, n * sizeof(double))
        for k in range(self.scorer.n_classes):
            scale = self.scorer.scales[k]
            for i in range(n):
                weight = (above[i] - yes[i]) * scale
                above[i] = yes[i]
                weights[i] += weight
                lengths[i] += cell_bits(weight)
            above, yes = above + 2 * self.search.n_offered, yes + BLOCK
        for i in range(n):
            lengths[i] += xlog2x(weights[i])

    cdef int add_one(self, Draft* draft) except -1 nogil:
        """Each pass of the tally gives the rows that would reach two counts, with each literal added."""
        cdef intp n_literals = 2 * self.search.n_offered, n_classes = self.scorer.n_classes
        cdef double* lengths = <double*>self.memory.reserve((n_classes + 1) * n_literals * sizeof(double))
        cdef double* above = lengths + n_literals  # by class and literal: the rows with the count in hand, or more
        cdef double* yes = &self.search.scanner.sweep.queued[0, 0]
        cdef double shortest = INFINITY
        cdef intp i, k, n, first, m = 1, best = -1
        for i in range(n_literals):
            lengths[i] = self.search.cut(i >> 1).surcharge
        for k in range(n_classes):
            for i in range(n_literals):
                above[k * n_literals + i] = self.scorer.totals[k]
        self.search.tally.hold(draft.literals, draft.n)
        while m <= draft.n + 2:
            self.search.tally.focus(m)
            first = 0
            while first < n_literals and not self.search.stop.is_set:
                n = min(2 * CUTS_A_BLOCK, n_literals - first)
                if m <= draft.n + 1:
                    self.search.tally.count_additions(first >> 1, n >> 1, yes)
                    self.add_branch(above + first, yes, n, lengths + first)
                else:
                    memset(yes, 0, n_classes * BLOCK * sizeof(double))
                self.add_branch(above + first, yes + n, n, lengths + first)
                first += n
            m += 2
        for i in range(n_literals):
            if lengths[i] < shortest - self.scorer.tolerance and self.search.fits(draft, <int32_t>i):
                shortest, best = lengths[i], i
        if best >= 0:
            self.search.put(draft, <int32_t>best)
        return best >= 0

    cdef int write_best(self, Rows rows, intp node) except -1 nogil:
        """Negating every condition only reverses the counts, so the plainer of the two forms is written."""
        cdef Draft* draft = &self.search.best
        cdef Keyed keyed[2 * LARGEST_TEST]
        cdef Term term
        cdef Condition* written
        cdef intp i, n_negative = 0
        for i in range(draft.n):
            term.cut = self.search.cut(draft.literals[i] >> 1)[0]
            n_negative += (draft.literals[i] & 1) == self.chooser.table.is_category(term.cut.column)
            keyed[i] = Keyed(term.cut.column, draft.literals[i])
        cdef Keyed* order = sort_keyed(keyed, draft.n)
        for i in range(draft.n):
            term = Term(self.search.cut(order[i].index >> 1)[0], (order[i].index & 1) ^ (2 * n_negative > draft.n))
            self.chooser.writer.write_condition(&term, 1)
            if term.cut.following:
                written = <Condition*>(self.chooser.writer.conditions.data + self.chooser.writer.conditions.used) - 1
                written.threshold = self.place(rows, &term.cut)
        return self.chooser.writer.close_test(node, 1, 0)

    cdef double place(self, Rows rows, const Cut* cut) noexcept nogil:
        """A round threshold in the gap that the node's values leave at a cut's edge."""
        cdef uint16_t codes[BLOCK]
        cdef int32_t positions[BLOCK]
        cdef double values[BLOCK]
        cdef double edge = self.chooser.table.edge(cut.column, cut.last), low = -INFINITY, high = INFINITY
        cdef intp i, k, n, start, n_found
        for k in range(self.scorer.n_classes):
            start = self.chooser.spans[2 * k]
            while start < self.chooser.spans[2 * k + 1]:
                n = min(<intp>BLOCK, self.chooser.spans[2 * k + 1] - start)
                self.chooser.table.gather_alone(cut.column, &rows.order[start], n, codes)
                n_found = find_in_range(codes, n, cut.last, cut.following, positions)
                read_positions(self.chooser.table, cut.column, &rows.order[start], positions, n_found, values)
                for i in range(n_found):
                    low = max(low, values[i] if values[i] <= edge else -INFINITY)
                    high = min(high, values[i] if values[i] > edge else INFINITY)
                start += n
        return threshold_between(low, high, self.chooser.table.kinds[cut.column])
