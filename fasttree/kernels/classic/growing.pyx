# Growing a whole tree, depth first. Threads share the columns of large nodes, and then take whole subtrees.

cdef enum:
    MOST_WRITTEN_CELLS = 1 << 27  # nodes times (classes + 8)


@cython.final
cdef class Grower:
    """Without a `pessimist` there is no pruning. Subtrees of up to `task_size` cases go to other threads."""
    cdef Casebook book
    cdef Splitter splitter
    cdef Pruner pruner
    cdef tuple settings
    cdef intp task_size, n_copied
    cdef Buffer stack, tasks, unfinished
    cdef list idle_growers
    cdef Twig* root

    def __init__(self, Casebook book, rules, Pessimist pessimist, bint raises, StopFlag stop, workers, intp task_size):
        self.book, self.task_size, self.settings = book, task_size, (book, rules, pessimist, raises, stop)
        self.splitter = Splitter(book, rules, workers, stop)
        self.pruner = None if pessimist is None else Pruner(self.splitter, pessimist, raises)
        self.stack, self.tasks, self.unfinished, self.idle_growers = Buffer(), Buffer(), Buffer(), []

    def grow(self):
        """By node, level by level: its QUESTION, its number of children and its class weights."""
        with nogil:
            self.root = self.splitter.plant()
            self.complete(self.root)
        return self.write_out()

    cdef int complete(self, Twig* top) except -1 nogil:
        cdef intp n_cases = top.n_cases
        cdef Twig* twig
        if self.pruner is not None:
            self.pruner.remember(top)
        push_twig(self.stack, top)
        while self.stack.used:
            self.stack.used -= sizeof(Twig*)
            twig = twig_at(self.stack, count_twigs(self.stack))
            if twig.child == NULL:
                self.open(twig)
            elif self.task_size:
                push_twig(self.unfinished, twig)
            else:
                self.finish(twig)
            # Waiting subtrees hold their own copies of shared cases, so only so many may wait.
            if self.task_size and (self.n_copied > 2 * n_cases or not self.stack.used):
                self.run_tasks()
        if self.pruner is not None:
            self.pruner.prune(top, n_cases)
        return 0

    cdef int open(self, Twig* twig) except -1 nogil:
        if not self.splitter.may_split(twig):
            return self.finish(twig)
        self.n_copied += twig.n_cases * (twig.share >= 0 and not twig.is_heir)
        self.splitter.gather(twig)
        if twig.n_cases <= self.task_size:
            return push_twig(self.tasks, twig)
        if not self.splitter.choose(twig):
            return self.finish(twig)
        self.splitter.split(twig, twig.crowd)
        cdef Twig* heir = twig.child
        cdef Twig* child = twig.child
        while child != NULL:
            heir = child if child.n_cases > heir.n_cases else heir
            child = child.sibling
        self.hand_down(twig, heir)
        push_twig(self.stack, twig)
        push_twig(self.stack, heir)
        child = twig.child
        while child != NULL:
            if child != heir:
                push_twig(self.stack, child)
            child = child.sibling
        return 0

    cdef int hand_down(self, Twig* twig, Twig* heir) except -1 nogil:
        """The heir takes the histogram, if counting the others out of it is quicker than counting afresh."""
        cdef Crowd crowd = twig.crowd, own = heir.crowd
        heir.is_heir = True
        if 2 * (own.stop - own.start) > crowd.stop - crowd.start and self.splitter.may_split(heir):
            self.splitter.count(twig, crowd.cases + crowd.start, own.start - crowd.start, -1)
            self.splitter.count(twig, crowd.cases + own.stop, crowd.stop - own.stop, -1)
            heir.histogram = twig.histogram
        else:
            free(twig.histogram)
        twig.histogram = NULL
        return 0

    cdef int finish(self, Twig* twig) except -1 nogil:
        """C4.5 collapses a subtree that makes no fewer training errors than a leaf."""
        cdef Twig* child = twig.child
        release(twig)
        twig.grown_errors = twig.errors if child == NULL else 0
        while child != NULL:
            twig.grown_errors += child.grown_errors
            child = child.sibling
        if self.splitter.judge.shares_missing and twig.grown_errors >= twig.errors - SHORTFALL:
            make_leaf(twig)
        return 0

    cdef int run_tasks(self) except -1 nogil:
        cdef intp i
        with gil:
            sizes = np.array([twig_at(self.tasks, i).n_cases for i in range(count_twigs(self.tasks))], np.float64)
            costs = sizes * (300 + 5 * self.book.n_coded + 50 * self.book.n_listed + self.book.n_scattered)
            self.splitter.workers.share(self._take_tasks, costs)
        for i in range(count_twigs(self.unfinished)):
            self.finish(twig_at(self.unfinished, i))
        self.tasks.used = self.unfinished.used = self.n_copied = 0
        return 0

    def _take_tasks(self, intp first, intp stop):
        cdef Grower grower
        cdef intp i
        try:
            grower = self.idle_growers.pop()
        except IndexError:
            grower = Grower(*self.settings, None, 0)
        with nogil:
            for i in range(first, stop):
                grower.complete(twig_at(self.tasks, i))
        self.idle_growers.append(grower)

    cdef tuple write_out(self):
        cdef Buffer nodes = Buffer()
        cdef intp i = 0, k, n_classes = self.book.n_classes, first
        cdef Twig* twig
        push_twig(nodes, self.root)
        while i < count_twigs(nodes):
            twig, first = twig_at(nodes, i), count_twigs(nodes)
            i += 1
            if twig == NULL or twig.child == NULL:
                continue
            if first * (n_classes + 8) > MOST_WRITTEN_CELLS:
                raise ValueError(
                    f"The tree would have more than {first:,} nodes, since each test of a category has a branch for "
                    "every level. Drop the columns that have very many levels, or use binary splits.")
            nodes.append(self.count_children(twig) * sizeof(Twig*))
            twig = twig.child
            while twig != NULL:
                (<Twig**>nodes.data)[first + twig.branch] = twig
                twig = twig.sibling
        result = np.zeros(i, QUESTION), np.zeros(i, np.int32), np.zeros((i, n_classes))
        cdef Question[::1] questions = result[0]
        cdef int32_t[::1] n_children = result[1]
        cdef double[:, ::1] weights = result[2]
        for i in range(count_twigs(nodes)):
            twig = twig_at(nodes, i)
            for k in range(0 if twig == NULL else n_classes):
                weights[i, k] = twig.totals[k]
            if twig != NULL and twig.child != NULL:
                questions[i], n_children[i] = twig.question, self.count_children(twig)
        return result

    cdef int32_t count_children(self, const Twig* twig) noexcept:
        """ID3 may have one more than the question has branches, for missing values."""
        cdef const Twig* last = twig.child
        while last.sibling != NULL:
            last = last.sibling
        return max(count_branches(self.book, twig.question), last.branch + 1)
