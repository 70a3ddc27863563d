# PART: one rule from each of a series of partial trees.
#
# The tree is kept from one round to the next. A rule's cases lie only in the twigs on its path, so just those choose
# again, from histograms with the cases counted out. Where the question stays the same, so do the other children.

cdef struct Step:
    double bound
    int32_t column
    int32_t level
    double share
    int64_t branch

STEP = np.dtype([("bound", "f8"), ("column", "i4"), ("level", "i4"), ("share", "f8"), ("branch", "i8")])


@cython.final
cdef class RuleMaker:
    cdef Casebook book
    cdef Splitter splitter
    cdef Pessimist pessimist
    cdef Twig* root
    cdef double[::1] remaining  # by row: the weight that no rule has taken
    cdef Buffer path, taken, steps, sizes, weights
    cdef readonly bint is_done

    def __init__(self, Casebook book, rules, Pessimist pessimist, workers):
        self.book, self.pessimist, self.splitter = book, pessimist, Splitter(book, rules, workers, workers.stop)
        self.path, self.taken, self.steps, self.sizes, self.weights = Buffer(), Buffer(), Buffer(), Buffer(), Buffer()
        self.root = self.splitter.plant()
        self.remaining = np.zeros(book.columns.n_rows)
        cdef intp i
        for i in range(book.cases.shape[0]):
            self.remaining[book.cases[i].row] = book.cases[i].weight

    def add_rules(self, intp n_rules):
        """Returns the weight that is left."""
        with nogil:
            while n_rules and not self.is_done:
                self.expand()
                self.take_rule(self.root.best_leaf)
                n_rules -= 1
        return self.root.weight

    def write_out(self):
        """Each rule's STEPs and their number, and the class weights of each node of the chain."""
        weights = self.weights.to_array(np.float64).reshape(-1, self.book.n_classes)
        return self.steps.to_array(STEP), self.sizes.to_array(np.int64), weights

    cdef int expand(self) except -1 nogil:
        cdef Twig* twig = self.root
        cdef Twig* child
        self.review(twig)
        while twig != NULL:
            child = self.next_child(twig)
            if child != NULL and not child.is_settled:
                self.review(child)
                twig = child
            else:
                self.settle(twig, child)
                twig = twig.parent
        return 0

    cdef int review(self, Twig* twig) except -1 nogil:
        """Choose a twig's question, and keep its children if that parts the cases as before."""
        cdef bint has_question = self.splitter.may_split(twig)
        cdef Crowd target
        if has_question:
            if self.book.n_listed or self.book.n_scattered or twig.histogram == NULL:
                self.catch_up(twig)
            has_question = self.splitter.choose(twig)
        cdef Question old = twig.question, new = self.splitter.question
        if has_question and old.column == new.column and old.level == new.level and (
            new.level != BY_BOUND or self.splitter.low <= old.bound < self.splitter.high
        ):
            twig.question = new
            return 0
        self.splitter.nursery.cut_children(twig)
        if not has_question:
            return 0
        self.catch_up(twig)
        self.splitter.open_block(&twig.children_block, twig.crowd.stop - twig.crowd.start, &target)
        self.splitter.split(twig, target)
        twig = twig.child
        while twig != NULL:
            self.measure(twig)
            if not self.splitter.may_split(twig):
                twig.is_settled, twig.best_leaf = True, twig
            twig = twig.sibling
        return 0

    cdef int catch_up(self, Twig* twig) except -1 nogil:
        """Bring a crowd up to date. Only twigs with no shared cases above them can be stale."""
        self.splitter.gather(twig)
        if not twig.is_stale:
            return 0
        cdef Case* cases = twig.crowd.cases + twig.crowd.start
        cdef intp i, n = twig.crowd.stop - twig.crowd.start
        self.splitter.dealer.make_room(n)
        cdef int32_t* answers = self.splitter.dealer.answers
        for i in range(n):
            cases[i].weight = self.remaining[cases[i].row]
            answers[i] = cases[i].weight == 0
        self.splitter.dealer.deal_two(cases, n, cases)
        self.splitter.follow_deal(twig.crowd, twig.crowd)
        twig.crowd.stop, twig.is_stale = twig.crowd.start + self.splitter.dealer.hands[0].stop, False
        return 0

    cdef void measure(self, Twig* twig) noexcept nogil:
        cdef double information = weight_term(twig.weight)
        cdef intp k
        for k in range(self.book.n_classes):
            if twig.totals[k]:
                information -= weight_term(twig.totals[k])
        twig.entropy = information / max(twig.weight, TINY)
        twig.cost = self.pessimist.cost(twig.weight, twig.errors)

    cdef inline bint is_heavy(self, const Twig* twig) noexcept nogil:
        return twig.weight > self.splitter.judge.least - SLACK

    cdef Twig* next_child(self, Twig* twig) noexcept nogil:
        """The child of lowest entropy among those not known to end as leaves."""
        cdef Twig* child = twig.child
        cdef Twig* best = NULL
        while child != NULL:
            if not (child.is_settled and child.best_leaf == child):
                if best == NULL or best.entropy - child.entropy > SLACK:
                    best = child
            child = child.sibling
        return best

    cdef int settle(self, Twig* twig, const Twig* subtree) except -1 nogil:
        """Find the heaviest leaf that is built. Building stops at the first `subtree` that is no leaf, if any."""
        cdef Twig* child = twig.child
        cdef Twig* best = NULL
        cdef double as_tree = 0
        while child != NULL:
            self.splitter.pulse.beat(10)
            as_tree += child.cost
            if child.is_settled and self.is_heavy(child) and (subtree == NULL or child == subtree or (
                child.best_leaf == child
                and child.entropy < subtree.entropy + (SLACK if child.branch < subtree.branch else -SLACK)
            )):
                if best == NULL or child.best_leaf.weight - best.weight > SLACK:
                    best = child.best_leaf
            child = child.sibling
        if best == NULL or (subtree == NULL and is_no_worse(self.pessimist.cost(twig.weight, twig.errors), as_tree)):
            best = twig
        twig.is_settled, twig.best_leaf = True, best
        return 0

    cdef int write_weights(self, const Twig* twig) except -1 nogil:
        cdef intp size = self.book.n_classes * sizeof(double)
        memcpy(self.weights.append(size), twig.totals, size)
        return 0

    cdef int take_rule(self, Twig* leaf) except -1 nogil:
        cdef Twig* twig = leaf
        cdef Question question
        cdef intp i
        self.write_weights(self.root)
        if leaf == self.root:
            self.is_done = True
            return 0
        self.catch_up(leaf)
        self.write_weights(leaf)
        self.path.used = 0
        while twig != self.root:
            push_twig(self.path, twig)
            twig = twig.parent
        (<int64_t*>self.sizes.append(sizeof(int64_t)))[0] = count_twigs(self.path)
        for i in range(count_twigs(self.path) - 1, -1, -1):
            twig = twig_at(self.path, i)
            question = twig.parent.question
            (<Step*>self.steps.append(sizeof(Step)))[0] = Step(
                question.bound, question.column, question.level, twig.weight / twig.parent.weight, twig.branch)
        return self.remove(leaf)

    cdef Case* take_cases(self, Twig* leaf, intp n) except NULL nogil:
        """What a leaf takes of each of its cases. One that it covers only in part stays, however light."""
        cdef Case* cases = <Case*>self.taken.reserve(n * (sizeof(Case) + sizeof(double) + sizeof(int32_t)))
        cdef double* coverages = <double*>(cases + n)
        cdef int32_t* answers = <int32_t*>(coverages + n)
        cdef Twig* twig = leaf
        cdef double remaining
        cdef intp i
        memcpy(cases, leaf.crowd.cases + leaf.crowd.start, n * sizeof(Case))
        for i in range(n):
            coverages[i] = 1
        while twig != self.root:
            if twig.parent.shared.start < twig.parent.shared.stop:
                self.splitter.dealer.ask(twig.parent.question, cases, n, answers)
                for i in range(n):
                    coverages[i] *= 1 if answers[i] == twig.branch else twig.weight / twig.parent.weight
            twig = twig.parent
        for i in range(n):
            remaining = self.remaining[cases[i].row]
            cases[i].weight = (
                remaining if coverages[i] >= 1 - SLACK else min(cases[i].weight, remaining - self.book.quantum))
            self.remaining[cases[i].row] -= cases[i].weight
        return cases

    cdef int remove(self, Twig* leaf) except -1 nogil:
        """Take a leaf's cases out of the twigs above it."""
        cdef intp i, depth, n = leaf.crowd.stop - leaf.crowd.start
        cdef Case* cases = self.take_cases(leaf, n)
        cdef Twig* twig
        cdef bint is_whole = leaf.is_whole
        for depth in range(count_twigs(self.path) - 1, -1, -1):
            twig = twig_at(self.path, depth).parent
            for i in range(n):
                twig.totals[cases[i].label] -= cases[i].weight
            sum_up(twig, self.book.n_classes)
            self.measure(twig)
            self.splitter.count(twig, cases, n, -1)
            twig.is_settled, twig.is_stale, twig.is_whole = False, True, twig.is_whole and is_whole
            if twig.shared.start < twig.shared.stop:  # every child's share changes
                self.splitter.nursery.cut_children(twig)
                return 0
        self.splitter.nursery.cut_children(leaf)
        release(leaf)
        memset(leaf.totals, 0, self.book.n_classes * sizeof(double))
        leaf.weight = leaf.errors = leaf.cost = 0
        return 0
