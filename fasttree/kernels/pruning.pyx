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
                keep[node] = split_cost < costs[node] * (1 - TIE)
                costs[node] = min(costs[node], split_cost)
        for node in range(first_child.shape[0]):
            if first_child[node] >= 0 and not keep[node]:
                keep[first_child[node]] = keep[first_child[node] + 1] = False
    return keeps.view(bool)
