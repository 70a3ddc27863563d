# Choosing among the subtrees of a tree whose children follow their parents.

def cheapest_subtree(const int32_t[::1] first_child, const double[::1] leaf_costs, const double[::1] test_costs):
    """Which nodes keep their tests, if the sum of costs is to be least. On a tie, the leaf wins."""
    keeps = np.zeros(first_child.shape[0], np.uint8)
    cdef uint8_t[::1] keep = keeps
    cdef double[::1] costs = np.array(leaf_costs)
    cdef intp node, child
    cdef double split_cost
    with nogil:
        for node in range(first_child.shape[0] - 1, -1, -1):
            child = first_child[node]
            if child >= 0:
                split_cost = test_costs[node] + costs[child] + costs[child + 1]
                keep[node] = split_cost < costs[node] - TIE * leaf_costs[0]
                costs[node] = split_cost if keep[node] else costs[node]
        for node in range(first_child.shape[0]):
            if first_child[node] >= 0 and not keep[node]:
                keep[first_child[node]] = keep[first_child[node] + 1] = False
    return keeps.view(bool)


@cython.final
cdef class Budgets:
    """The cheapest subtree under each node for each number of conditions up to a limit."""
    cdef const int32_t[::1] first_child
    cdef const int64_t[::1] sizes
    cdef intp[::1] starts  # of each node's entries
    cdef intp[::1] reach  # the most conditions that its entries cover
    cdef double[::1] costs
    cdef int32_t[::1] yes_budgets  # or -1 where the leaf is cheapest

    def __init__(self, first_child, sizes, const double[::1] leaf_costs, const double[::1] test_costs, intp limit):
        cdef intp node, yes, budget, rest, share, used = 0, n_nodes = first_child.shape[0]
        cdef double cost
        cdef double* costs
        self.first_child, self.sizes = first_child, sizes
        self.starts, self.reach = np.zeros((2, n_nodes), np.intp)
        for node in range(n_nodes - 1, -1, -1):
            yes = self.first_child[node]
            if yes >= 0:
                self.reach[node] = min(self.sizes[node] + self.reach[yes] + self.reach[yes + 1], limit)
            self.starts[node] = used
            used += self.reach[node] + 1
        self.costs, self.yes_budgets = np.empty(used), np.full(used, -1, np.int32)
        with nogil:
            for node in range(n_nodes - 1, -1, -1):
                yes, costs = self.first_child[node], &self.costs[self.starts[node]]
                for budget in range(self.reach[node] + 1):
                    costs[budget] = leaf_costs[node]
                    rest = budget - self.sizes[node]
                    if yes < 0 or rest < 0:
                        continue
                    for share in range(max(rest - self.reach[yes + 1], 0), min(rest, self.reach[yes]) + 1):
                        cost = self.costs[self.starts[yes] + share] + self.costs[self.starts[yes + 1] + rest - share]
                        if cost + test_costs[node] < costs[budget] - TIE * leaf_costs[0]:
                            costs[budget] = cost + test_costs[node]
                            self.yes_budgets[self.starts[node] + budget] = <int32_t>share

    def cost(self, intp node, intp budget):
        return self.costs[self.starts[node] + min(budget, self.reach[node])]

    def keep(self, intp n_roots, intp budget):
        """Which nodes keep their tests, if each root has this budget."""
        keeps = np.zeros(self.first_child.shape[0], np.uint8)
        cdef uint8_t[::1] keep = keeps
        cdef intp[::1] budgets = np.zeros(self.first_child.shape[0], np.intp)
        cdef intp node, share, yes
        for node in range(self.first_child.shape[0]):
            budgets[node] = min(budget if node < n_roots else budgets[node], self.reach[node])
            share, yes = self.yes_budgets[self.starts[node] + budgets[node]], self.first_child[node]
            if share >= 0:
                keep[node] = True
                budgets[yes], budgets[yes + 1] = share, budgets[node] - self.sizes[node] - share
        return keeps.view(bool)


def shrink(const int32_t[::1] first_child, const double[:, ::1] weights, const double[::1] strengths):
    """Each node's class probabilities, as if it had `strengths` more rows that followed its parent's.

    Past half a row, a node takes no more than leaves its own majority in the lead.
    """
    result = np.array(weights)
    cdef double[:, ::1] shares = result
    cdef intp node, child, k, top
    cdef double total, taken, excess
    for node in range(weights.shape[0]):
        total = 0
        for k in range(weights.shape[1]):
            total += shares[node, k]
        for k in range(weights.shape[1]):
            shares[node, k] /= max(total, TINY)
        for child in range(first_child[node], first_child[node] + 2 * (first_child[node] >= 0)):
            top, taken = 0, strengths[child]
            if not taken:
                continue
            for k in range(weights.shape[1]):
                if weights[child, k] + shares[node, k] / 2 > weights[child, top] + shares[node, top] / 2:
                    top = k
            for k in range(weights.shape[1]):
                excess = shares[node, k] - shares[node, top]
                if excess > 0:
                    taken = min(taken, max(0.9 * (weights[child, top] - weights[child, k]) / excess, 0.5))
            for k in range(weights.shape[1]):
                shares[child, k] += taken * shares[node, k]
    return result


def damp_steps(
    const int32_t[::1] first_child, const double[:] values, const double[::1] factors, double lowest, double highest
):
    """Each node's value, if both steps from a parent to its children are multiplied by the parent's factor.

    A factor is lowered where it would take a child beyond the limits.
    """
    result = np.array(values)
    cdef double[::1] out = result
    cdef intp node, child, yes
    cdef double factor, step
    for node in range(values.shape[0]):
        yes, factor = first_child[node], factors[node]
        if yes < 0:
            continue
        for child in range(yes, yes + 2):
            step = values[child] - values[node]
            if step:
                factor = min(factor, ((highest if step > 0 else lowest) - out[node]) / step)
        for child in range(yes, yes + 2):
            out[child] += (out[node] - values[node]) - (1 - factor) * (values[child] - values[node])
    return result


def class_losses(const double[:, ::1] probabilities, const double[:, ::1] weights):
    """By node, for rows of these weights by class: the log loss in bits, the Brier score, and the errors."""
    result = np.zeros((3, weights.shape[0]))
    cdef double[:, ::1] out = result
    cdef intp node, k, top
    cdef double squares
    for node in range(weights.shape[0]):
        top, squares = 0, 0
        for k in range(weights.shape[1]):
            top = k if probabilities[node, k] > probabilities[node, top] else top
            squares += probabilities[node, k] * probabilities[node, k]
        for k in range(weights.shape[1]):
            if weights[node, k]:
                out[0, node] += weights[node, k] * min(-log2_of(probabilities[node, k]), 64.0)
                out[1, node] += weights[node, k] * (1 - 2 * probabilities[node, k] + squares)
                out[2, node] += weights[node, k] * (k != top)
    return result


def surprises(const double[:, ::1] probabilities):
    """Minus log2 of each, rounded alike on every platform, and at most 64."""
    result = np.empty((probabilities.shape[0], probabilities.shape[1]))
    cdef double[:, ::1] out = result
    cdef intp row, k
    for row in range(probabilities.shape[0]):
        for k in range(probabilities.shape[1]):
            out[row, k] = min(-log2_of(probabilities[row, k]), 64.0)
    return result


def surcharges(tests, const int64_t[::1] offsets):
    """The bits that each test's sets of categories cost. `offsets` are those of the table's bins."""
    cdef TestView view = TestView(tests)
    result = np.zeros(view.m.shape[0])
    cdef double[::1] out = result
    cdef intp test, index, word, size, n, column
    cdef double bits
    for test in range(view.m.shape[0]):
        for index in range(view.starts[test], view.starts[test + 1]):
            size, bits, column = 0, 0, view.conditions[index].column
            n = offsets[column + 1] - offsets[column] - 1
            for word in range(view.word_starts[index], view.word_starts[index + 1]):
                size += popcount(view.words[word])
            for size in range(1, min(size, n - size) + 1):
                bits += bits_for_one_more(n, size)
            out[test] += bits
    return result
