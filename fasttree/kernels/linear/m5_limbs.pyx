# Growing and pruning M5'. A subtree is pruned as soon as it has grown, while its rows are in the cache.

cdef struct M5Node:
    double weight
    double mean
    double squares  # about the mean
    double intercept
    double error  # the squares that the subtree leaves
    double low  # the values beside the cut
    double high
    int32_t splitter  # the term that is cut, or -1 at a leaf
    int32_t n_rows
    int32_t depth
    int32_t n_slopes
    int64_t n_parameters  # of the subtree

cdef struct M5Slope:
    double slope
    int64_t term

M5_NODE = np.dtype(
    [(name, "f8") for name in ("weight", "mean", "squares", "intercept", "error", "low", "high")]
    + [(name, "i4") for name in ("splitter", "n_rows", "depth", "n_slopes")] + [("n_parameters", "i8")])
M5_SLOPE = np.dtype([("slope", "f8"), ("term", "i8")])

cdef struct M5Task:
    intp start
    intp stop
    intp depth
    intp first_run  # in the limb's runs
    intp n_runs
    # Set by the split.
    intp n_children_begun
    intp middle
    intp first_right_run
    intp n_right_runs
    M5Cut cut
    int32_t splitter
    intp n_terms  # its own, which are on top of the limb's when it is closed
    intp nodes_used  # the limb's results before the subtree's
    intp slopes_used
    M5Node left_node
    Scatter* left_scatter


cdef inline double pessimistic_error(double squares, double weight, intp n_parameters) noexcept nogil:
    cdef double factor = 10
    if weight > n_parameters + 1e-9:
        factor = (weight + 2 * n_parameters) / (weight - n_parameters)
    return sqrt(max(squares, 0) / weight) * factor


@cython.final
cdef class M5Limb:
    """A subtree, which one thread at a time works on. Its nodes are listed children first.

    `plan` has the M5Splitter, the models' Design, each splitter's first term in that, the target's deviation, the
    least weight to split, and whether to fit models and to prune.
    """
    cdef object plan
    cdef M5Splitter splitter
    cdef Design regressors
    cdef const int32_t[::1] first_terms
    cdef double deviation, least_weight
    cdef bint fits_models, prunes
    cdef StopFlag flag
    cdef ScatterMerger merger
    cdef TermSelector selector
    cdef Buffer runs, tasks, nodes, slopes, terms
    cdef CutList clear
    cdef M5Task task
    cdef Scatter* scatter  # of the subtree finished last

    def __init__(self, plan, StopFlag flag):
        self.plan, self.flag = plan, flag
        (self.splitter, self.regressors, self.first_terms, self.deviation, self.least_weight,
         self.fits_models, self.prunes) = plan
        self.runs, self.tasks, self.nodes, self.slopes = Buffer(), Buffer(), Buffer(), Buffer()
        self.terms = Buffer()

    def __dealloc__(self):
        free(self.scatter)

    @staticmethod
    def root(plan, const int64_t[::1] starts, StopFlag flag):
        cdef M5Limb limb = M5Limb(plan, flag)
        cdef intp term, n_terms = starts.shape[0] - 1
        cdef EntryRun* runs = <EntryRun*>limb.runs.append(n_terms * sizeof(EntryRun))
        for term in range(n_terms):
            runs[term] = EntryRun(starts[term], <int32_t>(starts[term + 1] - starts[term]), <int32_t>term)
        limb.task.stop, limb.task.n_runs = limb.regressors.cells.n_rows, n_terms
        return limb

    @property
    def n_rows(self):
        return self.task.stop - self.task.start

    cdef inline M5Node* last_node(self) noexcept nogil:
        return <M5Node*>(self.nodes.data + self.nodes.used) - 1

    cdef M5Node* add_node(self, const M5Task* task) except NULL nogil:
        """A leaf that predicts the mean of the current scatter."""
        cdef M5Node* node = <M5Node*>self.nodes.append(sizeof(M5Node))
        node.weight, node.splitter, node.n_parameters = self.scatter.weight, -1, 1
        node.mean = node.intercept = self.scatter.origins[0] + self.scatter.offsets[0]
        node.squares = node.error = self.scatter.products[0]
        node.n_rows, node.depth = <int32_t>(task.stop - task.start), <int32_t>task.depth
        return node

    cdef int split(self, M5Task* task) except -1 nogil:
        """Make a leaf and return 0, or part the rows and return 1.

        Then the task's runs are those of its left child.
        """
        cdef double origin = self.splitter.targets[task.start]
        cdef TargetSums sums = self.splitter.sum_rows(task.start, task.stop, origin)
        cdef double offset = sums.total / sums.weight
        cdef intp index, n_left_runs = 0
        cdef EntryRun* runs = <EntryRun*>self.runs.reserve((task.first_run + 2 * task.n_runs) * sizeof(EntryRun))
        cdef EntryRun left, right
        runs += task.first_run
        sums = self.splitter.sum_rows(task.start, task.stop, origin + offset)
        cdef double squares = max(sums.squares - sums.total * sums.total / sums.weight, 0)
        task.cut.run = -1
        if sums.weight >= self.least_weight and squares > 0 and sqrt(squares / sums.weight) >= 0.05 * self.deviation:
            task.cut = self.splitter.find(
                task.stop - task.start, origin + offset, sums, runs, task.n_runs, &self.clear, self.flag)
        if task.cut.run < 0:
            self.scatter = new_scatter(task.start, task.stop, sums.weight, 0)
            self.scatter.origins[0], self.scatter.offsets[0], self.scatter.products[0] = origin, offset, squares
            self.add_node(task)
            return 0

        task.splitter, task.nodes_used, task.slopes_used = runs[task.cut.run].term, self.nodes.used, self.slopes.used
        task.n_terms = self.push_terms(runs, task.cut) if self.fits_models else 0
        task.middle = self.splitter.move_rows(task.start, task.stop, runs[task.cut.run], task.cut.low)
        task.n_right_runs = 0
        if self.splitter.weights != NULL or max(task.middle - task.start, task.stop - task.middle) >= self.least_weight:
            for index in range(task.n_runs):
                if self.flag.is_set:
                    break
                left = right = runs[index]
                left.length = <int32_t>self.splitter.part_run(right, task.start, <int32_t>task.middle)
                right.first, right.length = right.first + left.length, right.length - left.length
                if self.splitter.varies(left, task.middle - task.start):
                    runs[n_left_runs] = left
                    n_left_runs += 1
                if self.splitter.varies(right, task.stop - task.middle):
                    runs[task.n_runs + task.n_right_runs] = right
                    task.n_right_runs += 1
        # The left child grows first and uses the space above its runs, so they go on top.
        for index in range(max(n_left_runs, task.n_right_runs)):
            runs[index], runs[task.n_runs + index] = runs[task.n_runs + index], runs[index]
        task.first_run, task.n_runs, task.first_right_run = task.first_run + task.n_runs, n_left_runs, task.first_run
        return 1

    cdef intp push_terms(self, const EntryRun* runs, M5Cut chosen) except -1 nogil:
        """List the terms of a node's cut and its clear ones, in order, and return how many there are.

        A rare flag may never win a split, and the linear models would then lack it.
        """
        cdef int32_t* terms = <int32_t*>self.terms.append((self.clear.n + 1) * sizeof(int32_t))
        cdef intp i
        for i in range(self.clear.n):
            terms[i] = self.term_of(runs, self.clear.cuts[i])
        i, terms[self.clear.n] = self.clear.n, self.term_of(runs, chosen)
        while i and terms[i - 1] > terms[i]:
            terms[i - 1], terms[i] = terms[i], terms[i - 1]
            i -= 1
        return self.clear.n + 1

    cdef inline int32_t term_of(self, const EntryRun* runs, M5Cut cut) noexcept nogil:
        cdef int32_t splitter = runs[cut.run].term
        cdef bint is_category = self.splitter.design.readings[splitter].first_rank >= 0
        return self.first_terms[splitter] + (<int32_t>cut.low if is_category else 0)

    cdef inline M5Task child_of(self, const M5Task* task, bint is_right) noexcept nogil:
        cdef M5Task child
        child.depth, child.n_children_begun = task.depth + 1, 0
        if is_right:
            child.start, child.stop = task.middle, task.stop
            child.first_run, child.n_runs = task.first_right_run, task.n_right_runs
        else:
            child.start, child.stop = task.start, task.middle
            child.first_run, child.n_runs = task.first_run, task.n_runs
        return child

    cdef int close(self, const M5Task* task) except -1 nogil:
        """Give a node its model, and prune it or not. Its right subtree is the last one finished."""
        cdef M5Node right = self.last_node()[0]
        self.terms.used -= task.n_terms * sizeof(int32_t)
        cdef const int32_t* terms = <int32_t*>(self.terms.data + self.terms.used)
        cdef Scatter* merged = self.merger.merge(task.left_scatter, self.scatter, terms, task.n_terms)
        free(task.left_scatter)
        free(self.scatter)
        self.scatter = merged

        cdef double error = merged.products[0], subtree_error = task.left_node.error + right.error
        cdef intp i, n_parameters = 1, subtree_parameters = task.left_node.n_parameters + right.n_parameters + 1
        if merged.q:
            error = self.selector.select(merged.products, merged.q, merged.weight, 1e-8)
        for i in range(merged.q):
            n_parameters += self.selector.kept_slopes[i] != 0
        cdef double as_leaf = pessimistic_error(error, merged.weight, n_parameters)
        cdef double as_subtree = pessimistic_error(subtree_error, merged.weight, subtree_parameters)
        cdef bint is_pruned = self.prunes and (as_leaf <= as_subtree * (1 + 1e-9) or as_leaf < 1e-5 * self.deviation)
        if is_pruned:
            self.nodes.used, self.slopes.used = task.nodes_used, task.slopes_used

        cdef M5Node* node = self.add_node(task)
        cdef double slope
        for i in range(merged.q):
            slope = self.selector.kept_slopes[i]
            if slope != 0:
                (<M5Slope*>self.slopes.append(sizeof(M5Slope)))[0] = M5Slope(slope, merged.terms[i])
                node.intercept -= slope * (merged.origins[i + 1] + merged.offsets[i + 1])
        node.n_slopes, node.error, node.n_parameters = <int32_t>n_parameters - 1, error, n_parameters
        if not is_pruned:
            node.splitter, node.low, node.high = task.splitter, task.cut.low, task.cut.high
            node.error, node.n_parameters = subtree_error, subtree_parameters
        return 0

    cdef take_tools(self):
        self.merger, self.selector = ScatterMerger(self.splitter, self.regressors, self.flag), TermSelector(self.flag)

    def finish(self):
        """Grow and prune the whole subtree."""
        cdef M5Task* task
        cdef M5Task child = self.task
        self.take_tools()
        with nogil:
            (<M5Task*>self.tasks.append(sizeof(M5Task)))[0] = child
            while self.tasks.used:
                task = <M5Task*>(self.tasks.data + self.tasks.used) - 1
                if task.n_children_begun == 2:
                    self.close(task)
                    self.tasks.used -= sizeof(M5Task)
                elif task.n_children_begun == 0 and not self.split(task):
                    self.tasks.used -= sizeof(M5Task)
                else:
                    if task.n_children_begun:
                        task.left_node, task.left_scatter, self.scatter = self.last_node()[0], self.scatter, NULL
                    child = self.child_of(task, task.n_children_begun)
                    task.n_children_begun += 1
                    (<M5Task*>self.tasks.append(sizeof(M5Task)))[0] = child
        self.merger = self.selector = self.runs = None

    def fork(self):
        """Split the root alone, and return its children for `join`. A leaf has none, and is finished."""
        cdef bint is_split
        cdef M5Limb child
        with nogil:
            is_split = self.split(&self.task)
        children = [M5Limb(self.plan, self.flag) for _ in range(2 * is_split)]
        for side, child in enumerate(children):
            child.task = self.child_of(&self.task, side)
            child.runs.append(child.task.n_runs * sizeof(EntryRun))
            memcpy(child.runs.data, <EntryRun*>self.runs.data + child.task.first_run, child.runs.used)
            child.task.first_run = 0
        self.runs = None
        return children

    def join(self, M5Limb left, M5Limb right):
        """Finish a forked limb, from its finished children."""
        cdef M5Limb child
        for child in (left, right):
            memcpy(self.nodes.append(child.nodes.used), child.nodes.data, child.nodes.used)
            if child.slopes.used:
                memcpy(self.slopes.append(child.slopes.used), child.slopes.data, child.slopes.used)
        self.task.left_node = left.last_node()[0]
        self.task.left_scatter, self.scatter, left.scatter, right.scatter = left.scatter, right.scatter, NULL, NULL
        self.take_tools()
        with nogil:
            self.close(&self.task)
        self.merger = self.selector = None

    def results(self):
        """The M5_NODEs, and their M5_SLOPEs end to end."""
        return self.nodes.to_array(M5_NODE), self.slopes.to_array(M5_SLOPE)
