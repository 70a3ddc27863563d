# Choosing a node's question and making its children: the step that ID3, C4.5 and PART share.

from cpython.exc cimport PyErr_CheckSignals

cdef enum:
    COUNTING, JUDGING, GLEANING, DEALING, MERGING  # the jobs that threads can share, column by column

cdef enum:
    WORK_A_PULSE = 20_000_000  # rough nanoseconds
    LEAST_SHARED_WORK = 500_000

cdef double GAIN_TIE = 1e-12
cdef double SHORTFALL = 1e-3  # by which a gain may miss the mean, or a subtree fail to beat a leaf


@cython.final
cdef class Pulse:
    """Lets long work be interrupted."""
    cdef StopFlag stop
    cdef double work

    def __init__(self, StopFlag stop):
        self.stop = stop

    cdef inline int beat(self, double work) except -1 nogil:
        self.work += work
        if self.work > WORK_A_PULSE:
            self.work = 0
            with gil:
                PyErr_CheckSignals()
                if self.stop.is_set:
                    raise InterruptedError
        return 0


@cython.final
cdef class Splitter:
    """`workers` is None in a thread that must do its own work."""
    cdef Casebook book
    cdef object rules, workers
    cdef Judge judge
    cdef list idle_judges
    cdef Dealer dealer
    cdef Gleaner gleaner
    cdef Nursery nursery
    cdef Pulse pulse
    cdef Buffer memory
    cdef Verdict* verdicts  # by column
    cdef double* shared_totals
    cdef bint uses_ratio
    cdef Question question  # the last one chosen, whose gap is from low to high
    cdef double low, high
    # The job in hand.
    cdef int job
    cdef Twig* twig
    cdef Crowd source, shared, target
    cdef double sign

    def __init__(self, Casebook book, rules, workers, StopFlag stop):
        self.book, self.rules, self.workers, self.uses_ratio = book, rules, workers, rules.uses_ratio
        self.judge, self.idle_judges, self.dealer = Judge(book, rules), [], Dealer(book)
        self.gleaner = Gleaner(book) if book.n_scattered else None
        self.nursery, self.pulse, self.memory = Nursery(book.n_classes), Pulse(stop), Buffer()
        self.shared_totals = <double*>self.memory.reserve(
            book.n_classes * sizeof(double) + book.columns.n_columns * sizeof(Verdict))
        self.verdicts = <Verdict*>(self.shared_totals + book.n_classes)

    cdef Twig* plant(self) except NULL nogil:
        cdef Twig* root = self.nursery.sprout(NULL, 0)
        root.crowd, root.is_whole = self.book.everyone, self.book.is_whole
        weigh(root, root.crowd.cases, root.crowd.stop, self.book.n_classes)
        return root

    cdef int run(self, int job, intp n_columns, double cost_each) except -1 nogil:
        self.job = job
        self.pulse.beat(n_columns * cost_each)
        if self.workers is None or n_columns < 2 or n_columns * cost_each < LEAST_SHARED_WORK:
            return self.work_on(self.judge, 0, n_columns) if n_columns else 0
        with gil:
            # Counting reads whole rows, so it goes in wide strips.
            if job == COUNTING:
                self.workers.share_evenly(self._help, (n_columns + STRIP - 1) // STRIP, cost_each * STRIP)
            else:
                self.workers.share_evenly(self._help, n_columns, cost_each)
        return 0

    def _help(self, intp first, intp stop):
        cdef Judge judge
        try:
            judge = self.idle_judges.pop()
        except IndexError:
            judge = Judge(self.book, self.rules)
        with nogil:
            if self.job == COUNTING:
                first, stop = first * STRIP, min(stop * STRIP, self.book.n_coded)
            elif self.job in (JUDGING, GLEANING):
                judge.open(self.twig)
            self.work_on(judge, first, stop)
        self.idle_judges.append(judge)

    cdef int work_on(self, Judge judge, intp first, intp stop) except -1 nogil:
        if self.job == JUDGING:
            return judge_lists(judge, first, stop, self.verdicts)
        if self.job == GLEANING:
            return self.gleaner.judge_columns(judge, first, stop, self.verdicts)
        if self.job == DEALING:
            return self.dealer.deal_lists(self.source, self.target, first, stop, judge.scratch)
        if self.job == MERGING:
            return merge_lists(self.source, self.shared, self.target, first, stop, judge.scratch)
        self.count_columns(first, stop)
        return 0

    cdef void count_columns(self, intp first, intp stop) noexcept nogil:
        cdef const Case* cases = self.source.cases
        cdef const int32_t* offsets = &self.book.offsets[0]
        cdef const int32_t* places = <const int32_t*>self.twig.histogram
        cdef double* rows = self.twig.histogram + histogram_header(self.book.n_classes)
        cdef double* counts
        cdef const uint8_t* codes
        cdef double weight
        cdef intp i, j, n = self.source.stop
        for i in range(n):
            prefetch(&self.book.codes[cases[min(i + ROWS_AHEAD, n - 1)].row, first])
            prefetch(&self.book.codes[cases[min(i + ROWS_AHEAD, n - 1)].row, stop - 1])
            codes, weight = &self.book.codes[cases[i].row, 0], self.sign * cases[i].weight
            counts = rows + places[cases[i].label] * self.book.n_slots
            for j in range(first, stop):
                counts[offsets[j] + codes[j]] += weight

    cdef int count(self, Twig* twig, Case* cases, intp n, double sign) except -1 nogil:
        """Add cases to a twig's histogram, or take them away, if it has one."""
        if twig.histogram == NULL or n == 0:
            return 0
        self.twig, self.source.cases, self.source.stop, self.sign = twig, cases, n, sign
        return self.run(COUNTING, self.book.n_coded, 0.5 * n)

    cdef int start_histogram(self, Twig* twig) except -1 nogil:
        cdef intp k, size = histogram_header(self.book.n_classes) + self.judge.n_present * self.book.n_slots
        twig.histogram = <double*>memset(allocate(size * sizeof(double)), 0, size * sizeof(double))
        for k in range(self.judge.n_present):
            (<int32_t*>twig.histogram)[self.judge.present[k]] = <int32_t>k
        return self.count(twig, twig.crowd.cases + twig.crowd.start, twig.crowd.stop - twig.crowd.start, 1)

    cdef inline bint may_split(self, const Twig* twig) noexcept nogil:
        return twig.errors >= SLACK and twig.weight >= 2 * self.judge.least - SLACK

    cdef int choose(self, Twig* twig) except -1 nogil:
        """Returns whether there is a question worth asking, and leaves it in `question`."""
        self.judge.open(twig)
        if self.book.n_coded:
            if twig.histogram == NULL:
                self.start_histogram(twig)
            self.judge.judge_coded(self.verdicts)
            self.pulse.beat(self.judge.n_present * self.book.n_slots)
        self.twig = twig
        self.run(JUDGING, self.book.n_listed, 3.0 * (twig.crowd.stop - twig.crowd.start))
        if self.book.n_scattered:
            self.run(GLEANING, self.book.n_scattered, 2 + 8.0 * self.gleaner.mark(twig.crowd) / self.book.n_scattered)
        cdef intp column = self.best_by_ratio() if self.uses_ratio else self.best_by_gain()
        if column < 0:
            return False
        cdef Verdict best = self.verdicts[column]
        self.question, self.low, self.high = Question(0, <int32_t>column, best.level), best.low, best.high
        if self.book.traits[column].kind == FLAG:
            self.question.level, self.low, self.high = BY_BOUND, 0, 1
        elif best.level == BY_BOUND:
            self.question.bound = bound_between(best.low, best.high)
        return True

    cdef intp best_by_gain(self) noexcept nogil:
        cdef double bar = SLACK
        cdef intp column, best = -1
        for column in range(self.book.columns.n_columns):
            if self.verdicts[column].gain > bar and self.book.traits[column].is_averaged:
                bar, best = self.verdicts[column].gain + GAIN_TIE, column
        return best

    cdef intp best_by_ratio(self) noexcept nogil:
        cdef double total = 0, ratio = 0
        cdef intp column, n = 0, best = -1
        cdef bint counts
        for column in range(self.book.columns.n_columns):
            counts = (self.verdicts[column].gain >= 0) & self.book.traits[column].is_averaged
            total += counts * self.verdicts[column].gain
            n += counts
        total = max(total / max(n, 1) - SHORTFALL, 0.0)
        for column in range(self.book.columns.n_columns if n else 0):
            if self.verdicts[column].gain >= total and self.verdicts[column].ratio - ratio > SLACK:
                if self.judge.shares_missing or self.book.traits[column].is_averaged:
                    ratio, best = self.verdicts[column].ratio, column
        return best

    cdef int open_block(self, void** owner, intp n, Crowd* crowd) except -1 nogil:
        owner[0] = allocate(n * (sizeof(Case) + self.book.n_listed * sizeof(Ranked)))
        crowd[0] = Crowd(<Case*>owner[0], <Ranked*>(<Case*>owner[0] + n), n, 0, n)
        return 0

    cdef int follow_deal(self, Crowd source, Crowd target) except -1 nogil:
        self.source, self.target = source, target
        self.pulse.beat(5.0 * (source.stop - source.start))
        return self.run(DEALING, self.book.n_listed, 1.5 * (source.stop - source.start))

    cdef int split(self, Twig* twig, Crowd target) except -1 nogil:
        """Ask the chosen question, and give each child its range of `target`, which may be the twig's own crowd."""
        cdef Crowd source = twig.crowd
        cdef intp i, k, n_classes = self.book.n_classes
        cdef double known = twig.weight
        cdef Twig** link = &twig.child
        cdef Twig* child
        cdef Hand hand
        twig.question, twig.shared = self.question, target
        self.dealer.deal(
            self.question, source.cases + source.start, source.stop - source.start, target.cases + target.start)
        self.follow_deal(source, target)
        cdef bint has_shared = self.dealer.has_missing and self.judge.shares_missing
        twig.shared.start = target.stop
        if has_shared:
            twig.shared.start = target.start + self.dealer.hands[self.dealer.n_hands - 1].start
            memset(self.shared_totals, 0, n_classes * sizeof(double))
            add_cases(self.shared_totals, target.cases + twig.shared.start, target.stop - twig.shared.start)
            for k in range(n_classes):
                known -= self.shared_totals[k]
        for i in range(self.dealer.n_hands - has_shared):
            hand = self.dealer.hands[i]
            child = link[0] = self.nursery.sprout(twig, hand.branch)
            link, child.crowd, child.is_whole = &child.sibling, target, twig.is_whole and not has_shared
            child.crowd.start, child.crowd.stop = target.start + hand.start, target.start + hand.stop
            weigh(child, target.cases + child.crowd.start, hand.stop - hand.start, n_classes)
            if has_shared:
                child.share = share_of(child.weight, known)
                child.n_cases += (child.share > 0) * (target.stop - twig.shared.start)
                for k in range(n_classes):
                    child.totals[k] += child.share * self.shared_totals[k]
                sum_up(child, n_classes)
        return 0

    cdef int gather(self, Twig* twig) except -1 nogil:
        """Give a twig its part of its parent's shared cases. This waits until they are needed, as few are."""
        if twig.share < 0:
            return 0
        cdef Crowd own = twig.crowd, shared = twig.parent.shared, target = twig.parent.crowd
        cdef intp i, n_own = own.stop - own.start, n = twig.n_cases
        if not twig.is_heir:
            self.open_block(&twig.block, n, &target)
        target.stop, shared.stop = target.start + n, shared.start + n - n_own
        cdef Case* cases = target.cases + target.start
        memmove(cases, own.cases + own.start, n_own * sizeof(Case))
        for i in range(n_own, n):
            cases[i] = shared.cases[shared.start + i - n_own]
            cases[i].weight = self.book.part_of(cases[i].weight, twig.share)
        self.source, self.shared, self.target = own, shared, target
        self.run(MERGING, self.book.n_listed, 3.0 * n)
        twig.crowd, twig.share = target, -1
        weigh(twig, cases, n, self.book.n_classes)
        return self.count(twig, cases + n_own, n - n_own, 1)


cdef inline double share_of(double weight, double known) noexcept nogil:
    return weight / known if weight > SLACK * known else 0


cdef inline double bound_between(double low, double high) noexcept nogil:
    """The threshold will be the largest training value up to this, which parts all training rows alike."""
    cdef double middle = low / 2 + high / 2
    return middle if low <= middle < high else low
