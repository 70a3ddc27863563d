# C4.5's pruning: by an upper limit on each leaf's errors, with a node's heaviest branch raised where that is better.

from libc.math cimport exp, log, sqrt

cdef double LEAF_BONUS = 0.1  # errors by which a simpler tree may be worse


@cython.final
cdef class Pessimist:
    """`deviate` is the normal quantile at 1 - confidence."""
    cdef double log_confidence, deviate

    def __init__(self, double confidence, double deviate):
        self.log_confidence, self.deviate = log(confidence), deviate

    cdef double margin(self, double n, double errors) noexcept nogil:
        cdef double z = self.deviate, base, rate
        if errors < 1:
            base = n * (1 - exp(self.log_confidence / n))
            return base + errors * (self.margin(n, 1) - base) if errors else base
        if errors + 0.5 >= n:
            return max(n - errors, 0.0)
        rate = errors + 0.5
        return (rate + z * z / 2 + z * sqrt(rate * (1 - rate / n) + z * z / 4)) * n / (n + z * z) - errors

    cdef inline double cost(self, double n, double errors) noexcept nogil:
        return 0 if n < SLACK else errors + self.margin(n, errors) if self.deviate >= 0 else errors

    def costs(self, const double[::1] weights, const double[::1] errors):
        """The estimated errors of leaves."""
        cdef double[::1] out = np.empty(weights.shape[0])
        cdef intp i
        for i in range(weights.shape[0]):
            out[i] = self.cost(weights[i], errors[i])
        return np.asarray(out)


cdef inline bint is_no_worse(double simpler, double other) noexcept nogil:
    return simpler - (other + LEAF_BONUS) < SLACK


cdef struct Errand:
    Twig* twig  # NULL for a branch that had no cases
    Leg leg
    double share
    bint is_return  # its children are done


@cython.final
cdef class Pruner:
    cdef Casebook book
    cdef Pessimist pessimist
    cdef Dealer dealer
    cdef Nursery nursery
    cdef Pulse pulse
    cdef bint raises
    cdef Buffer errands, case_memory, class_memory
    cdef Case* cases  # a stack
    cdef double* added  # by class; all zero between calls

    def __init__(self, Splitter splitter, Pessimist pessimist, bint raises):
        self.book, self.dealer, self.nursery = splitter.book, splitter.dealer, splitter.nursery
        self.pulse, self.pessimist, self.raises = splitter.pulse, pessimist, raises
        self.errands, self.case_memory, self.class_memory = Buffer(), Buffer(), Buffer()
        self.added = <double*>self.class_memory.zeros(self.book.n_classes * sizeof(double))

    cdef inline int make_room(self, intp n) except -1 nogil:
        self.cases = <Case*>self.case_memory.reserve(n * sizeof(Case))
        return 0

    cdef int remember(self, Twig* top) except -1 nogil:
        """Copy the cases of a twig that is about to be grown, since growth overwrites them."""
        self.make_room(top.n_cases)
        memcpy(self.cases, top.crowd.cases + top.crowd.start, top.n_cases * sizeof(Case))
        return 0

    cdef inline int queue(self, Errand errand) except -1 nogil:
        (<Errand*>(<char*>self.errands.reserve(self.errands.used + sizeof(Errand)) + self.errands.used))[0] = errand
        self.errands.used += sizeof(Errand)
        return 0

    cdef inline int take(self, Errand* errand) except -1 nogil:
        """The last errand, with all its cases in one range."""
        self.errands.used -= sizeof(Errand)
        errand[0] = (<Errand*>(self.errands.data + self.errands.used))[0]
        cdef Leg leg = errand.leg
        cdef intp i, stop = leg.top + leg.stop - leg.start
        self.pulse.beat(50 + 5 * (leg.stop - leg.start + leg.shared_stop - leg.shared_start))
        if errand.share > 0:
            self.make_room(stop + leg.shared_stop - leg.shared_start)
            memcpy(self.cases + leg.top, self.cases + leg.start, (leg.stop - leg.start) * sizeof(Case))
            for i in range(leg.shared_start, leg.shared_stop):
                self.cases[stop] = self.cases[i]
                self.cases[stop].weight = self.book.part_of(self.cases[i].weight, errand.share)
                stop += 1
            errand.leg, errand.share = Leg(0, leg.top, stop, 0, 0, stop), 0
        return 0

    cdef inline double weight_in(self, intp start, intp stop) noexcept nogil:
        cdef double weight = 0
        cdef intp i
        for i in range(start, stop):
            weight += self.cases[i].weight
        return weight

    cdef int send_down(self, Twig* twig, Leg leg, bint rebuilds) except -1 nogil:
        """Queue each branch that the cases take, and return how many do. Only a rebuild changes the tree."""
        cdef Twig** link = &twig.child
        cdef Twig* child = twig.child
        cdef Errand errand = Errand(NULL, Leg(0, 0, 0, leg.stop, leg.stop, leg.top), 0, False)
        cdef double known = 0
        cdef Hand hand
        cdef intp i
        self.dealer.deal(twig.question, self.cases + leg.start, leg.stop - leg.start, self.cases + leg.start)
        cdef intp n_branches = self.dealer.n_hands - self.dealer.has_missing
        if self.dealer.has_missing:
            errand.leg.shared_start = leg.start + self.dealer.hands[n_branches].start
            known = self.weight_in(leg.start, errand.leg.shared_start)
        for i in range(n_branches):
            hand = self.dealer.hands[i]
            errand.leg.start, errand.leg.stop = leg.start + hand.start, leg.start + hand.stop
            if known:
                errand.share = share_of(self.weight_in(errand.leg.start, errand.leg.stop), known)
            while child != NULL and child.branch < hand.branch:
                child = child.sibling
            errand.twig = child if child != NULL and child.branch == hand.branch else NULL
            if rebuilds:
                if errand.twig == NULL:
                    errand.twig = self.nursery.sprout(twig, hand.branch)
                else:
                    child = child.sibling
                errand.twig.crowd.start, errand.twig.crowd.stop = errand.leg.start, errand.leg.stop
                link[0] = errand.twig
                link = &errand.twig.sibling
            self.queue(errand)
        if rebuilds:
            link[0] = NULL
        return <int>n_branches

    cdef int prune(self, Twig* top, intp n_cases) except -1 nogil:
        """Prune with the remembered cases. A subtree that is settled on the same cases is left alone."""
        cdef Errand errand
        cdef Twig* twig
        cdef intp start, stop
        self.queue(Errand(top, Leg(0, 0, n_cases, 0, 0, n_cases), 0, False))
        while self.errands.used:
            self.take(&errand)
            twig, start, stop = errand.twig, errand.leg.start, errand.leg.stop
            if errand.is_return:
                self.settle(twig, errand.leg)
            elif not (twig.is_settled and twig.n_cases == stop - start and twig.weight == self.weight_in(start, stop)):
                weigh(twig, self.cases + start, stop - start, self.book.n_classes)
                if twig.child == NULL:
                    self.settle(twig, errand.leg)
                else:
                    self.queue(Errand(twig, errand.leg, 0, True))
                    self.send_down(twig, errand.leg, True)
        return 0

    cdef int settle(self, Twig* twig, Leg leg) except -1 nogil:
        cdef double as_leaf = self.pessimist.cost(twig.weight, twig.errors), as_tree = 0, raised = INFINITY
        cdef Twig* heaviest = twig.child
        cdef Twig* child = twig.child
        twig.is_settled = True
        twig.meets_missing = child != NULL and self.book.traits[twig.question.column].has_missing
        while child != NULL:
            as_tree += child.cost
            twig.meets_missing |= child.meets_missing
            if child.weight - heaviest.weight > -SLACK:
                heaviest = child
            child = child.sibling
        if self.raises and heaviest != NULL and heaviest.child != NULL:
            raised = self.cost_if_raised(twig, heaviest, leg)
        twig.cost = as_tree
        if heaviest == NULL or is_no_worse(as_leaf, min(as_tree, raised)):
            make_leaf(twig)
            twig.cost, twig.meets_missing = as_leaf, False
        elif is_no_worse(raised, as_tree):
            twig.question, twig.child, twig.is_settled = heaviest.question, heaviest.child, False
            self.queue(Errand(twig, leg, 0, False))
        return 0

    cdef double cost_if_raised(self, Twig* twig, Twig* heaviest, Leg leg) except -1 nogil:
        """Where no value is missing, the branch's own cases stay as they are, and only the others need be sent."""
        cdef bint only_adds = not (heaviest.meets_missing or self.book.traits[twig.question.column].has_missing)
        cdef intp floor = self.errands.used, n_before = heaviest.crowd.start - leg.start
        cdef intp n_after = leg.stop - heaviest.crowd.stop
        cdef double cost = heaviest.cost if only_adds else 0
        cdef Errand errand
        if only_adds:
            self.make_room(leg.top + n_before + n_after)
            memcpy(self.cases + leg.top, self.cases + leg.start, n_before * sizeof(Case))
            memcpy(self.cases + leg.top + n_before, self.cases + heaviest.crowd.stop, n_after * sizeof(Case))
            leg = Leg(0, leg.top, leg.top + n_before + n_after, 0, 0, leg.top + n_before + n_after)
        self.queue(Errand(heaviest, leg, 0, False))
        while self.errands.used > floor:
            self.take(&errand)
            twig = errand.twig
            if twig == NULL or twig.child == NULL or not self.send_down(twig, errand.leg, False):
                cost += self.cost_of_adding(twig if only_adds else NULL, errand.leg.start, errand.leg.stop)
        return cost

    cdef double cost_of_adding(self, const Twig* leaf, intp start, intp stop) noexcept nogil:
        cdef double weight = 0 if leaf == NULL else leaf.weight
        cdef double largest = 0 if leaf == NULL else leaf.weight - leaf.errors
        cdef intp i, label
        add_cases(self.added, self.cases + start, stop - start)
        for i in range(min(stop - start, self.book.n_classes)):
            label = i if stop - start >= self.book.n_classes else self.cases[start + i].label
            weight += self.added[label]
            largest = max(largest, self.added[label] + (0 if leaf == NULL else leaf.totals[label]))
            self.added[label] = 0
        return self.pessimist.cost(weight, weight - largest) - (0 if leaf == NULL else leaf.cost)
