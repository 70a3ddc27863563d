# Writing out every itemset of each family, with the shorter itemsets first.

cdef struct FamilyWriter:
    int32_t* items
    int32_t* counts
    int64_t* next_sets  # by length
    int64_t* next_items  # by length
    int32_t* current
    int32_t count
    intp longest


cdef void write_family(FamilyWriter* writer, intp length, const int32_t* optional, intp n_optional) noexcept nogil:
    cdef intp i
    memcpy(writer.items + writer.next_items[length], writer.current, 4 * length)
    writer.counts[writer.next_sets[length]] = writer.count
    writer.next_items[length] += length
    writer.next_sets[length] += 1
    if length < writer.longest:
        for i in range(n_optional):
            writer.current[length] = optional[i]
            write_family(writer, length + 1, optional, i)


def expand_families(const int32_t[:, ::1] heads, const int32_t[::1] members, const int64_t[::1] order, intp longest):
    """The number of itemsets of each length from 0, their items and their counts. Families are taken in `order`."""
    cdef int64_t[::1] firsts = np.zeros(heads.shape[0] + 1, np.int64)
    cdef intp family, i, added, most = 0
    cdef int64_t n_sets
    for family in range(heads.shape[0]):
        firsts[family + 1] = firsts[family] + heads[family, 1] + heads[family, 2]
        most = max(most, heads[family, 1] + heads[family, 2])
    longest = min(longest, most)
    sizes = np.zeros(longest + 1, np.int64)
    cdef int64_t[::1] size_of = sizes
    for family in range(heads.shape[0]):
        n_sets = 1
        for added in range(min(<intp>heads[family, 2], longest - heads[family, 1]) + 1):
            size_of[heads[family, 1] + added] += n_sets
            n_sets = n_sets * (heads[family, 2] - added) // (added + 1)
    volumes = sizes * np.arange(longest + 1)
    items, counts = np.empty(volumes.sum(), np.int32), np.empty(sizes.sum(), np.int32)
    if not heads.shape[0]:
        return sizes, items, counts
    cdef int32_t[::1] item_view = items, count_view = counts, current = np.empty(longest + 1, np.int32)
    cdef int64_t[::1] next_sets = sizes.cumsum() - sizes, next_items = volumes.cumsum() - volumes
    cdef FamilyWriter writer = FamilyWriter(
        &item_view[0], &count_view[0], &next_sets[0], &next_items[0], &current[0], 0, longest)
    cdef const int32_t* own
    for i in range(order.shape[0]):
        if i + 16 < order.shape[0]:
            prefetch(&firsts[order[i + 16]])
            prefetch(&heads[order[i + 16], 0])
            prefetch(&members[firsts[order[i + 8]]])
        family = order[i]
        own, writer.count = &members[firsts[family]], heads[family, 0]
        memcpy(writer.current, own, 4 * heads[family, 1])
        write_family(&writer, heads[family, 1], own + heads[family, 1], heads[family, 2])
        if heads[family, 2] > 12 or not i & RUNS_BETWEEN_SIGNALS:
            PyErr_CheckSignals()
    return sizes, items, counts
