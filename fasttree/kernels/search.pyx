# The search for an m-of-n test over a bit matrix: a beam of additions, then drops, swaps and refits.

cdef enum:
    WIDEST_BEAM = 16
    POLISH_ROUNDS = 4


cdef struct Draft:
    double merit
    double cost
    uint64_t key  # the same for the same literals in any order
    int32_t m
    int32_t n
    int32_t literals[LARGEST_TEST]


cdef struct Beam:
    intp width
    intp n
    Draft drafts[WIDEST_BEAM]


@cython.final
cdef class Search:
    cdef Scanner scanner
    cdef Scorer scorer
    cdef BitMatrix matrix
    cdef Tally tally
    cdef StopFlag stop
    cdef Buffer cut_memory, merit_memory, row_memory
    cdef int64_t[::1] spans
    cdef double[::1] base
    cdef intp[::1] n_occupied  # each column's bins at the node, or 0 if it is sure to have no cut
    cdef intp max_size, width, lookahead
    cdef double charge
    cdef bint is_classic  # literals as in ID2-of-3: one category each, never negated, and no polishing
    cdef intp n_cuts
    cdef intp n_offered  # later cuts were refitted for one place in one test
    cdef Beam beam, next_beam
    cdef Draft best
    cdef double seed_merit

    def __init__(self, Scanner scanner, settings, StopFlag stop):
        self.scanner = scanner
        self.scorer = scanner.scorer
        self.matrix = BitMatrix()
        self.tally = Tally(self.matrix)
        self.stop = stop
        self.cut_memory, self.merit_memory, self.row_memory = Buffer(), Buffer(), Buffer()
        self.spans = np.empty(2 * self.scorer.labels.shape[0], np.int64)
        self.base = np.empty(self.scorer.labels.shape[0])
        self.n_occupied = np.empty(scanner.table.n_columns, np.intp)
        self.width = min(settings.beam_width, WIDEST_BEAM)
        self.lookahead = settings.lookahead
        self.is_classic = settings.is_classic

    cdef inline Cut* cut(self, intp index) noexcept nogil:
        return <Cut*>self.cut_memory.data + index

    cdef int add_cut(self, Cut cut) except -1 nogil:
        self.cut_memory.reserve((self.n_cuts + 1) * sizeof(Cut))
        self.cut(self.n_cuts)[0] = cut
        self.n_cuts += 1
        return 0

    cdef inline void put(self, Draft* draft, int32_t literal) noexcept nogil:
        draft.literals[draft.n] = literal
        draft.n += 1
        draft.cost += self.charge + self.cut(literal >> 1).surcharge
        draft.key += scramble(literal)

    cdef void leave_out(self, const Draft* draft, intp position, Draft* rest) noexcept nogil:
        cdef intp i
        rest.n, rest.m, rest.cost, rest.key = 0, draft.m, 0, 0
        for i in range(draft.n):
            if i != position:
                self.put(rest, draft.literals[i])

    cdef bint fits(self, const Draft* draft, int32_t literal) noexcept nogil:
        """Whether a literal neither repeats nor implies one that the draft has."""
        cdef const Cut* cut = self.cut(literal >> 1)
        cdef const Cut* other
        cdef bint is_category = self.scanner.table.is_category(cut.column)
        cdef intp i
        if self.is_classic and is_category and literal & 1:
            return False
        for i in range(draft.n):
            other = self.cut(draft.literals[i] >> 1)
            if other.column != cut.column:
                continue
            if draft.literals[i] == literal:
                return False
            # ID2-of-3 undoes a literal by adding its opposite. The pair is removed when the test is written.
            if self.is_classic and (is_category or draft.literals[i] == literal ^ 1):
                continue
            if is_category or not (draft.literals[i] ^ literal) & 1:
                return False
            if other.last == cut.last or other.following == 0 or cut.following == 0:
                return False
        return True

    cdef void admit(self, Beam* beam, const Draft* draft) noexcept nogil:
        cdef intp i, place = 0
        for i in range(beam.n):
            if beam.drafts[i].key == draft.key and beam.drafts[i].m == draft.m:
                return
            place += draft.merit <= beam.drafts[i].merit + self.scorer.tolerance
        if place == beam.width:
            return
        beam.n = min(beam.n + 1, beam.width)
        for i in range(beam.n - 1, place, -1):
            beam.drafts[i] = beam.drafts[i - 1]
        beam.drafts[place] = draft[0]

    cdef int extend(self, const Draft* draft, Beam* beam) except -1 nogil:
        """Offer the beam every draft with one more literal: m kept first, then m raised."""
        cdef intp n_literals = 2 * self.n_offered, first = 0, n, i, raised
        cdef double* merits = <double*>self.merit_memory.reserve(2 * n_literals * sizeof(double))
        cdef double* yes = &self.scanner.sweep.queued[0, 0]
        cdef double costs[BLOCK]
        cdef double scored[BLOCK]
        cdef double bar = -INFINITY
        cdef Draft longer
        self.tally.hold(draft.literals, draft.n)
        self.tally.focus(draft.m)
        while first < self.n_offered and not self.stop.is_set:
            n = min(<intp>CUTS_A_BLOCK, self.n_offered - first)
            self.tally.count_additions(first, n, yes)
            for i in range(2 * n):
                costs[i] = costs[2 * n + i] = draft.cost + self.charge + self.cut(first + (i >> 1)).surcharge
            self.scorer.score(yes, costs, 4 * n, False, scored)
            memcpy(merits + 2 * first, scored, 2 * n * sizeof(double))
            memcpy(merits + n_literals + 2 * first, scored + 2 * n, 2 * n * sizeof(double))
            first += n
        for raised in range(0 if self.stop.is_set else 2):
            for i in range(n_literals):
                if merits[i] > bar and self.fits(draft, <int32_t>i):
                    longer = draft[0]
                    self.put(&longer, <int32_t>i)
                    longer.m += <int32_t>raised
                    longer.merit = merits[i]
                    self.admit(beam, &longer)
                    if beam.n == beam.width:
                        bar = beam.drafts[beam.n - 1].merit + self.scorer.tolerance
            merits += n_literals
        return 0

    cdef void count_passing(self, const Draft* draft) noexcept nogil:
        self.tally.hold(draft.literals, draft.n)
        self.tally.count_passing(draft.m, &self.base[0])

    cdef void estimate_passing(self, const intp* n_drawn) noexcept nogil:
        """Leave in `base` the best draft's counts, scaled from the sample to the scorer's node."""
        cdef intp k
        self.count_passing(&self.best)
        for k in range(self.scorer.n_classes):
            self.base[k] = self.base[k] / n_drawn[k] * self.scorer.totals[k]

    cdef double merit_of(self, const Draft* draft) noexcept nogil:
        self.count_passing(draft)
        return self.scanner.sweep.merit_of(&self.base[0], draft.cost)

    cdef bint keep_if_better(self, const Draft* draft) noexcept nogil:
        # ID2-of-3 asks for 1e-9 bits a row, which is a thousand ties.
        if draft.merit > self.best.merit + 1000 * self.scorer.tolerance:
            self.best = draft[0]
            return True
        return False

    cdef int climb(self) except -1 nogil:
        """Add literals to the beam's drafts until `lookahead` steps past the best have failed to beat it."""
        cdef intp i, failures = 0
        cdef Draft* draft
        while failures <= self.lookahead:
            self.next_beam.n, self.next_beam.width = 0, self.width
            for i in range(self.beam.n):
                draft = &self.beam.drafts[i]
                if draft.n < self.max_size and self.scorer.ceiling(draft.cost + self.charge) > self.best.merit:
                    self.extend(draft, &self.next_beam)
            if self.next_beam.n == 0:
                break
            self.beam.n = self.next_beam.n
            memcpy(self.beam.drafts, self.next_beam.drafts, self.beam.n * sizeof(Draft))
            failures = 0 if self.keep_if_better(&self.beam.drafts[0]) else failures + 1
        return 0

    cdef int replace(self, intp position) except -1 nogil:
        """Try the best draft without one literal, and with another in its place. Returns whether either helped."""
        cdef Draft rest
        cdef bint improved = False
        cdef int32_t m = self.best.m
        self.leave_out(&self.best, position, &rest)
        for rest.m in range(max(m - 1, 1), min(m, rest.n) + 1):
            rest.merit = self.merit_of(&rest)
            improved |= self.keep_if_better(&rest)
        rest.m = max(m - 1, 1)
        self.next_beam.n, self.next_beam.width = 0, 1
        self.extend(&rest, &self.next_beam)
        if self.next_beam.n:
            improved |= self.keep_if_better(&self.next_beam.drafts[0])
        return improved

    cdef bint drop_range(self) noexcept nogil:
        """Try the best draft without both ends of a range, which may be a seed and what was added to undo it."""
        cdef Draft start = self.best, shorter, rest
        cdef intp i, j
        cdef bint improved = False
        for i in range(start.n if start.n > 2 else 0):
            for j in range(i):
                if self.cut(start.literals[i] >> 1).column == self.cut(start.literals[j] >> 1).column:
                    self.leave_out(&start, i, &shorter)
                    self.leave_out(&shorter, j, &rest)
                    rest.m = min(max(start.m - 1, 1), rest.n)
                    rest.merit = self.merit_of(&rest)
                    improved |= self.keep_if_better(&rest)
        return improved

    cdef int refit(self, intp position) except -1 nogil:
        """Choose one literal's cut again, over all bins, from the rows that it decides. Returns whether that helped."""
        cdef int32_t literal = self.best.literals[position]
        cdef intp k, column = self.cut(literal >> 1).column
        cdef bint is_category = self.scanner.table.is_category(column), negated = literal & 1
        cdef int32_t* rows = <int32_t*>self.row_memory.reserve(64 * self.matrix.n_words * sizeof(int32_t))
        cdef Draft draft
        cdef Cut cut
        self.leave_out(&self.best, position, &draft)
        self.tally.hold(draft.literals, draft.n)
        self.tally.focus(draft.m)
        self.matrix.list_rows(self.tally.exactly[1], rows, &self.spans[0])
        self.scanner.load_rows(column, rows, NULL, NULL, &self.spans[0], True)
        for k in range(self.scorer.n_classes):
            self.base[k] = self.tally.n_at_least[2][k]
            if negated:  # the cut's rows join those that fail whatever it says
                self.base[k] = self.scorer.totals[k] - self.tally.n_at_least[1][k]
        if is_category:
            self.scanner.best_set(&self.base[0], draft.cost + self.charge, &cut)
        else:
            cut = self.scanner.best_threshold(&self.base[0], draft.cost + self.charge)
        if cut.merit == -INFINITY:
            return False
        if is_category:
            negated ^= self.scanner.name_lighter_side(&cut)
        self.add_cut(cut)
        literal = <int32_t>(2 * (self.n_cuts - 1) + negated)
        if not self.fits(&draft, literal):
            return False
        self.matrix.pack(self.scanner, self.cut(0), self.n_cuts - 1, self.n_cuts)
        self.put(&draft, literal)
        draft.merit = self.merit_of(&draft) if self.tally.softness else cut.merit
        if self.keep_if_better(&draft):
            return True
        # An equally good threshold is taken too: its window lies between rows that matter.
        if not is_category and draft.merit >= self.best.merit - self.scorer.tolerance:
            self.best = draft
        return False

    cdef int polish(self) except -1 nogil:
        """Refit and replace each literal in turn. Returns whether anything helped."""
        cdef Draft start
        cdef intp i, position
        cdef bint improved = self.drop_range(), refitting
        for refitting in range(1, -1, -1):
            start = self.best
            for i in range(start.n):
                for position in range(self.best.n):
                    if self.best.literals[position] != start.literals[i] or self.best.n == 1:
                        continue
                    if not refitting:
                        improved |= self.replace(position)
                    elif self.n_occupied[self.cut(start.literals[i] >> 1).column] > 2:
                        improved |= self.refit(position)
                    break
        return improved

    cdef int run(self, const intp* seeds, intp n_seeds, Draft* incumbent) except -1 nogil:
        """Leave in `best` the best test that grows from the seed cuts, or from a draft over the cuts not offered."""
        cdef Draft draft
        cdef intp i
        self.matrix.pack(self.scanner, self.cut(0), 0, self.n_offered)
        if self.n_cuts > self.n_offered:
            self.matrix.pack(self.scanner, self.cut(0), self.n_offered, self.n_cuts)
        self.scorer.tabulate(0 if self.tally.softness else 40 * self.n_cuts)
        self.tally.clear(self.max_size)
        self.best.merit, self.best.n = -INFINITY, 0
        self.beam.n = n_seeds
        for i in range(n_seeds):
            draft.n, draft.m, draft.cost, draft.key = 0, 1, 0, 0
            self.put(&draft, <int32_t>(2 * seeds[i]))
            draft.merit = self.merit_of(&draft)
            self.beam.drafts[i] = draft
            self.keep_if_better(&draft)
        self.seed_merit = self.best.merit
        self.climb()
        if not self.is_classic:
            self.improve()
        if incumbent.n:
            draft = self.best
            incumbent.merit = self.merit_of(incumbent)
            self.best = incumbent[0]
            self.climb_from_best()
            self.improve()
            self.keep_if_better(&draft)
        return 0

    cdef int probe_pairs(self, intp max_probes) except -1 nogil:
        """Extend some columns' middle cuts, to find two columns that matter only together."""
        cdef intp first = 0, stop, n_probes = 0
        cdef Draft draft
        self.next_beam.n, self.next_beam.width = 0, 1
        while first < self.n_offered and n_probes < max_probes:
            stop = first + 1
            while stop < self.n_offered and self.cut(stop).column == self.cut(first).column:
                stop += 1
            draft.n, draft.m, draft.cost, draft.key = 0, 1, 0, 0
            self.put(&draft, <int32_t>(2 * ((first + stop) // 2)))
            self.extend(&draft, &self.next_beam)
            first, n_probes = stop, n_probes + 1
        # Among so many pairs, the best of chance alone comes near to paying.
        if self.next_beam.n and self.next_beam.drafts[0].merit > self.charge:
            self.keep_if_better(&self.next_beam.drafts[0])
            self.improve()
        return 0

    cdef int climb_from_best(self) except -1 nogil:
        self.beam.n = 1
        self.beam.drafts[0] = self.best
        return self.climb()

    cdef int improve(self) except -1 nogil:
        cdef intp _
        for _ in range(POLISH_ROUNDS):
            if self.best.n < 2 or not self.polish():
                break
            self.climb_from_best()
        return 0
