# Proposing tests for a batch of nodes: the best single cut, rivals to it inside bins, and an m-of-n test.

cdef enum:
    MOST_MATRIX_BITS = 1 << 30
    CLEAR_BITS = 20
    LEAST_PROBED_SAMPLE = 150


cdef inline double grid_share(intp index, intp grid_size) noexcept nogil:
    """Quantiles follow a smoothstep, since conditions in a tail are the likelier to help."""
    cdef double share = (index + 1.0) / (grid_size + 1)
    return share * share * (3 - 2 * share)


@cython.final
cdef class Chooser:
    """Scratch space for one thread. `settings` is a fasttree.growth.settings.SearchSettings."""
    cdef Binned table
    cdef Scorer scorer
    cdef Scanner scanner
    cdef Search search
    cdef ProposalWriter writer
    cdef StopFlag stop
    cdef bint is_exact
    cdef intp grid_size, most_columns, n_seeds
    cdef TestView incumbents
    cdef intp sample_size
    cdef double column_share
    cdef intp max_probes
    cdef Buffer best_memory, rank_memory, sample_memory
    cdef Cut* best_cuts  # by column
    cdef int64_t[::1] spans  # of the open node, by the scorer's classes
    cdef intp[::1] n_drawn
    cdef const int64_t* histograms
    cdef intp n_bins

    def __init__(self, Binned table, scoring, settings, StopFlag stop):
        self.table = table
        self.scorer = Scorer(scoring)
        self.scanner = Scanner(table, self.scorer)
        self.search = Search(self.scanner, settings, stop)
        self.writer = ProposalWriter(self.scanner)
        self.stop = stop
        self.is_exact = settings.is_exact
        self.grid_size, self.most_columns = settings.grid_size, settings.most_columns
        self.n_seeds = min(settings.n_seeds, WIDEST_BEAM)
        self.best_memory, self.rank_memory, self.sample_memory = Buffer(), Buffer(), Buffer()
        self.best_cuts = <Cut*>self.best_memory.reserve(table.n_columns * sizeof(Cut))
        self.spans = np.empty(2 * len(scoring.class_scales), np.int64)
        self.n_drawn = np.empty(self.scorer.labels.shape[0], np.intp)
        self.column_share = 1
        self.n_bins = table.offsets[table.n_columns]

    def propose(self, Rows rows, const int64_t[:, :, ::1] histograms, request, intp first, intp stop):
        """Propose for nodes first to stop of a fasttree.growth.proposals.Request."""
        cdef const int64_t[:, :, ::1] spans = request.nodes.spans
        cdef const int64_t[:, ::1] totals = request.nodes.totals
        cdef const int64_t[::1] slots = request.slots, seeds = request.seeds, sample_sizes = request.sample_sizes
        cdef const Style[::1] styles = request.styles
        cdef intp node, k
        self.incumbents = None if request.incumbents is None else TestView(request.incumbents)
        self.writer.clear()
        with nogil:
            for node in range(first, stop):
                self.scorer.criterion, self.search.charge = styles[node].criterion, styles[node].charge
                self.search.max_size = min(styles[node].max_test_size, <int32_t>LARGEST_TEST)
                self.column_share, self.sample_size = styles[node].column_share, sample_sizes[node]
                self.search.tally.softness, self.max_probes = styles[node].softness, styles[node].max_probes
                self.scorer.open_node(&totals[node, 0])
                for k in range(1 if rows.is_numeric else self.scorer.n_classes):
                    self.spans[2 * k] = spans[node, self.scorer.labels[k], 0]
                    self.spans[2 * k + 1] = spans[node, self.scorer.labels[k], 1]
                self.histograms = &histograms[slots[node], 0, 0] if slots[node] >= 0 else NULL
                if self.histograms == NULL:
                    self.scanner.open_rows(&rows.order[0], rows.weights_from(0), rows.targets_from(0), &self.spans[0])
                self.propose_for(rows, node, &totals[node, 0], scramble(seeds[node]))
        return self.writer.to_arrays()

    cdef int load(self, intp column) except -1 nogil:
        if self.histograms != NULL:
            return self.scanner.load_histogram(column, self.histograms, self.n_bins)
        return self.scanner.load_open_rows(column)

    cdef int scan_columns(self, uint64_t seed, intp grid_size, intp* best_column) except -1 nogil:
        """Find each column's best cut and the best of all, or -1. With a grid, offer the search its cuts too."""
        cdef double merit = -INFINITY
        cdef intp column
        cdef Cut* cut
        self.scorer.tabulate(self.n_bins)
        self.scanner.pool.used = self.search.n_cuts = 0
        best_column[0] = -1
        for column in range(self.table.n_columns):
            cut = &self.best_cuts[column]
            cut.merit, self.search.n_occupied[column] = -INFINITY, 0
            if self.stop.is_set or (self.histograms == NULL and self.scanner.is_all_zeros(column)):
                continue
            if self.column_share < 1 and scramble(seed - column) >> 11 >= self.column_share * 2.0 ** 53:
                continue
            self.load(column)
            if self.scanner.n > 1 or self.table.is_mixed(column, self.scanner.codes[0]):
                self.search.n_occupied[column] = self.scanner.n
            self.writer.has_missing[column] = self.scanner.has_missing
            self.find_best_cut(cut)
            if cut.merit > merit + self.scorer.tolerance:
                merit, best_column[0] = cut.merit, column
            if grid_size and cut.merit > -INFINITY:
                self.offer_cuts(cut, grid_size)
        return 0

    cdef int propose_for(self, Rows rows, intp node, const int64_t* totals, uint64_t seed) except -1 nogil:
        cdef double charge = self.search.charge
        cdef intp seeds[WIDEST_BEAM]
        cdef intp n_seeds, best_column, grid_size = 0
        cdef bint may_search = self.search.max_size > 1 and self.scorer.ceiling(2 * charge) > -charge
        cdef Draft incumbent
        if may_search:
            grid_size = min(self.grid_size, max(
                MOST_MATRIX_BITS // (self.plan_sample() * min(self.table.n_columns, self.most_columns)), 2))
        self.scan_columns(seed, grid_size, &best_column)
        if self.stop.is_set:
            return 0
        if best_column < 0:
            return self.propose_rivals(rows, node, -INFINITY)
        cdef double merit = self.best_cuts[best_column].merit
        # Under softness, a test may be worth its conditions although a single cut is as good on these rows.
        may_search = may_search and self.scorer.ceiling(2 * charge) > (
            4 * charge if self.search.tally.softness else merit)
        if may_search:
            n_seeds = self.keep_best_columns(seeds)
            self.adopt_incumbent(rows, node, &incumbent)
            self.draw_sample(rows, seed)
            self.search.run(seeds, n_seeds, &incumbent)
            if self.search.best.merit < charge and self.is_worth_probing():
                self.search.probe_pairs(self.max_probes)
            self.scorer.open_node(totals)
            if self.is_clear_win():
                # With no other proposal to beat, the sample's counts will do.
                self.writer.write_best(node, self.search)
                if not rows.is_numeric:
                    self.search.estimate_passing(&self.n_drawn[0])
                    self.writer.skip_survey(&self.search.base[0])
                return 0
        self.writer.write_single(node, self.best_cuts[best_column], charge)
        self.load(best_column)
        self.writer.skip_survey(self.scanner.count_cut(&self.best_cuts[best_column]))
        self.propose_rivals(rows, node, merit)
        if may_search and self.search.best.n > 1:
            self.writer.write_best(node, self.search)
        return 0

    cdef bint is_worth_probing(self) noexcept nogil:
        if self.search.is_classic or self.search.tally.softness or self.scorer.criterion == AGREEMENT:
            return False
        return self.sample_size >= LEAST_PROBED_SAMPLE

    cdef bint is_clear_win(self) noexcept nogil:
        """Whether the search's test is sure to be valid on all the rows, and far better than any single cut."""
        cdef Draft* best = &self.search.best
        cdef intp i, j
        if self.is_exact or self.scorer.least_rows > 1 or self.scorer.criterion in (GAIN_RATIO, AGREEMENT):
            return False
        if self.search.tally.softness:
            return False
        for i in range(best.n):
            for j in range(i):
                if self.search.cut(best.literals[i] >> 1).column == self.search.cut(best.literals[j] >> 1).column:
                    return False
        return best.n > 1 and best.merit > 1.1 * self.search.seed_merit + CLEAR_BITS

    cdef int find_best_cut(self, Cut* cut) except -1 nogil:
        if self.scanner.n < 2:
            cut.merit = -INFINITY
        elif not self.table.is_category(self.scanner.column):
            cut[0] = self.scanner.best_threshold(NULL, self.search.charge)
        elif self.search.is_classic:
            cut[0] = self.scanner.best_level(self.search.charge)
        else:
            self.scanner.best_set(NULL, self.search.charge, cut)
            if cut.merit > -INFINITY:
                self.scanner.name_lighter_side(cut)
        return 0

    cdef int propose_rivals(self, Rows rows, intp node, double merit) except -1 nogil:
        """Propose the windows that might hide a better threshold: all, or those where bins show nothing."""
        cdef intp column, with_missing, n_known, position, first, part, n_parts
        cdef Cut rival
        self.scanner.lowest = NAN
        if self.is_exact and rows.is_numeric:
            self.scanner.lowest, self.scanner.highest = INFINITY, -INFINITY
            for position in range(self.spans[0], self.spans[1]):
                self.scanner.lowest = min(self.scanner.lowest, <double>(rows.targets[position] - self.scorer.centre))
                self.scanner.highest = max(self.scanner.highest, <double>(rows.targets[position] - self.scorer.centre))
        for column in range(self.table.n_columns):
            if self.table.is_category(column) or self.search.n_occupied[column] == 0 or self.stop.is_set:
                continue
            n_known = self.search.n_occupied[column] - self.writer.has_missing[column]
            if self.is_exact or merit == -INFINITY or n_known == 1:
                self.load(column)
                # A number's bounds are loose at both ends of a column, and one window would take in all between.
                first, n_parts = self.scanner.has_missing, 1 + (rows.is_numeric and merit > -INFINITY)
                for with_missing in range(1 + self.scanner.has_missing):
                    for part in range(n_parts):
                        rival = self.scanner.rival_window(
                            first + n_known * part // n_parts, first + n_known * (part + 1) // n_parts, with_missing,
                            merit, self.search.charge)
                        if rival.following:
                            self.writer.write_single(node, rival, self.search.charge)
        return 0

    cdef int offer_cuts(self, const Cut* best, intp grid_size) except -1 nogil:
        """Give the search a column's best cut, and a grid of others."""
        cdef intp index, n = self.scanner.n, passed = 0
        cdef double total = 0, below = 0, quantile
        cdef const double* weights = self.scanner.weigh_bins()
        cdef bint is_wanted
        for index in range(n):
            total += weights[index]
        if self.table.is_category(best.column):
            if best.levels >= 0:
                self.search.add_cut(best[0])
            for index in range(n):
                if n == 2:  # each category is the other's negation
                    is_wanted = self.search.is_classic
                else:
                    is_wanted = n <= 3 * grid_size or weights[index] * 3 * grid_size >= total
                if is_wanted or best.levels < 0 and self.scanner.codes[index] == best.first:
                    self.search.add_cut(self.scanner.cut_of_level(index, self.search.is_classic))
            return 0
        if self.scanner.has_missing:
            total -= weights[0]
        quantile = total * grid_share(0, grid_size)
        for index in range(self.scanner.has_missing, n - 1):
            below += weights[index]
            is_wanted = n - 1 <= grid_size or self.scanner.codes[index] == best.last
            while passed < grid_size and below >= quantile:
                is_wanted = True
                passed += 1
                quantile = total * grid_share(passed, grid_size)
            if is_wanted:
                self.search.add_cut(self.scanner.cut_after(index, False))
                if self.scanner.has_missing:
                    self.search.add_cut(self.scanner.cut_after(index, True))
        if self.scanner.has_missing:
            self.search.add_cut(self.scanner.cut_after(n - 1, False))
        return 0

    cdef inline intp plan_sample(self) noexcept nogil:
        return plan_sample(self.scorer, self.sample_size, &self.n_drawn[0])

    cdef int draw_sample(self, Rows rows, uint64_t seed) except -1 nogil:
        cdef intp k, start
        if rows.is_numeric:
            return self.draw_bands(rows, seed)
        self.search.matrix.lay_out(&self.n_drawn[0], self.scorer.n_classes)
        for k in range(self.scorer.n_classes):
            start = self.spans[2 * k]
            draw_rows(&rows.order[start], rows.weights_from(start), <int64_t>self.scorer.totals[k], self.n_drawn[k],
                      scramble(seed + k), self.search.matrix.rows + 64 * self.search.matrix.word_starts[k])
        self.scorer.open_sample(&self.n_drawn[0])
        return 0

    cdef int draw_bands(self, Rows rows, uint64_t seed) except -1 nogil:
        cdef intp i, start = self.spans[0], n = self.plan_sample()
        cdef double* deviations = <double*>self.sample_memory.reserve(n * (sizeof(double) + sizeof(int32_t)))
        cdef int32_t* drawn = <int32_t*>(deviations + n)
        draw_rows(NULL, rows.weights_from(start), <int64_t>self.scorer.totals[0], n, scramble(seed), drawn)
        for i in range(n):
            deviations[i] = rows.targets[start + drawn[i]] - self.scorer.centre
            drawn[i] = rows.order[start + drawn[i]]
        return lay_out_bands(self.search.matrix, self.scorer, drawn, deviations, n, &self.n_drawn[0])

    cdef int adopt_incumbent(self, Rows rows, intp node, Draft* draft) except -1 nogil:
        """Make a draft of the node's present test, less any conditions that are the same on all its rows."""
        cdef intp index, n_held
        cdef bint negated
        cdef Cut cut
        draft.n, draft.cost, draft.key = 0, 0, 0
        if self.incumbents is None:
            return 0
        draft.m = self.incumbents.m[node]
        for index in range(self.incumbents.starts[node], self.incumbents.starts[node + 1]):
            self.load(self.incumbents.conditions[index].column)
            n_held = self.scanner.copy_condition(self.incumbents, index, &cut)
            negated = self.incumbents.conditions[index].negated
            if 0 < n_held < self.scanner.n:
                self.search.add_cut(cut)
                if self.search.fits(draft, <int32_t>(2 * self.search.n_cuts - 2 + negated)):
                    self.search.put(draft, <int32_t>(2 * self.search.n_cuts - 2 + negated))
            else:
                draft.m -= (n_held > 0) != negated
        draft.m = min(max(draft.m, 1), draft.n)
        return 0

    cdef intp keep_best_columns(self, intp* seeds) except -1 nogil:
        """Drop the cuts of all but the best columns, and list the best cuts of the very best. Returns how many."""
        cdef intp n = 0, n_columns = self.table.n_columns, column, index, kept = 0, n_seeds = 0
        cdef intp* ranks = <intp*>self.rank_memory.reserve(n_columns * (sizeof(intp) + 2 * sizeof(Keyed)))
        cdef Keyed* keyed = <Keyed*>(ranks + n_columns)
        cdef Cut cut
        cdef const Cut* best
        for column in range(n_columns):
            keyed[n] = Keyed(-self.best_cuts[column].merit, column)
            n += self.best_cuts[column].merit > -INFINITY
        cdef Keyed* order = sort_keyed(keyed, n)
        # A column within a tie of its better neighbour takes that neighbour's key, and so ranks by position.
        for index in range(n):
            ranks[order[index].index] = index
            if index and order[index].key <= order[index - 1].key + self.scorer.tolerance:
                ranks[order[index].index] = ranks[order[index - 1].index]
        # Only those that may be kept are sorted again.
        n = 0
        for column in range(n_columns):
            if self.best_cuts[column].merit > -INFINITY and ranks[column] < self.most_columns:
                keyed[n] = Keyed(ranks[column], column)
                n += 1
        order = sort_keyed(keyed, n)
        for index in range(n):
            ranks[order[index].index] = index
        for index in range(self.search.n_cuts):
            cut = self.search.cut(index)[0]
            best = &self.best_cuts[cut.column]
            if ranks[cut.column] >= self.most_columns:
                continue
            if ranks[cut.column] < self.n_seeds and cut.levels == best.levels and (
                cut.first == best.first and cut.last == best.last
            ):
                seeds[ranks[cut.column]] = kept
                n_seeds += 1
            self.search.cut(kept)[0] = cut
            kept += 1
        self.search.n_cuts = self.search.n_offered = kept
        return n_seeds
