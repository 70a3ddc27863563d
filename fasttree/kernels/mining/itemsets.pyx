# The depth-first search for all, closed or maximal itemsets. It lists families, so that a result which is too large
# is counted long before it could be written out.

cdef enum:
    ALL_ITEMSETS, CLOSED_ITEMSETS, MAXIMAL_ITEMSETS

cdef enum:
    DEEPEST_PROJECTION = 2000
    ITEMS_BETWEEN_REPORTS = 1 << 18
    HOLDERS_AHEAD = 10

ITEMSET_KINDS = ("all", "closed", "maximal")
MOST_ITEMSET_DEPTH = DEEPEST_PROJECTION


@cython.final
cdef class ItemsetQuota:
    """What the threads of one search have found between them. It changes only under the GIL."""
    cdef double most_sets, most_items
    cdef readonly double n_sets, n_items
    cdef readonly bint is_spent, is_too_deep

    def __init__(self, double most_sets, double most_items):
        self.most_sets, self.most_items = most_sets, most_items

    cdef void charge(self, double n_sets, double n_items, bint is_too_deep) noexcept with gil:
        self.n_sets += n_sets
        self.n_items += n_items
        self.is_too_deep |= is_too_deep
        self.is_spent = self.is_too_deep or self.n_sets > self.most_sets or self.n_items > self.most_items


@cython.final
cdef class ItemsetMiner:
    """One search. `mine` gives each family's count and numbers of required and perfect items, and those."""
    cdef Projection root
    cdef ItemsetQuota quota
    cdef StopFlag stop
    cdef int kind
    cdef int64_t least_count
    cdef intp longest
    cdef Buffer memory, heads, members, key_memory, word_memory
    cdef int32_t* required
    cdef int32_t* perfect
    cdef int32_t* tallies  # by position in a projection of lists; all 0 between uses
    cdef int32_t* touched
    cdef intp n_perfect
    cdef intp n_listed  # the cells that the last count of lists went through
    cdef intp n_swept  # the leading tallies that it went through in turn, and that are to be cleared at once
    cdef double unreported_sets, unreported_items

    def __init__(self, Projection root, int kind, int64_t least_count, intp longest, ItemsetQuota quota, StopFlag stop):
        self.root, self.quota, self.stop = root, quota, stop
        self.kind, self.least_count, self.longest = kind, least_count, longest
        self.memory, self.heads, self.members = Buffer(), Buffer(), Buffer()
        self.key_memory, self.word_memory = Buffer(), Buffer()
        cdef intp room = root.n_items + 1
        self.required = <int32_t*>self.memory.zeros(4 * 4 * room)
        self.perfect, self.tallies = self.required + room, self.required + 2 * room
        self.touched = self.required + 3 * room

    def mine(self, intp first, intp stop):
        """The families whose rarest item is at one of these places in the root, counted from its rarest."""
        cdef Projection below = Projection()
        cdef intp position
        with nogil:
            for position in range(first, stop):
                self.n_perfect = 0
                self.extend(self.root, self.root.n_items - 1 - position, below, 0)
            self.report(False)
        if self.quota.is_spent or self.stop.is_set:
            self.heads.used = self.members.used = 0
        return self.heads.to_array(np.int32).reshape(-1, 3), self.members.to_array(np.int32)

    cdef void report(self, bint is_too_deep) noexcept nogil:
        self.quota.charge(self.unreported_sets, self.unreported_items, is_too_deep)
        self.unreported_sets = self.unreported_items = 0

    cdef int record(self, int64_t count, intp n_required) except -1 nogil:
        """Only among all itemsets are the perfect items optional."""
        cdef intp size, n = n_required + self.n_perfect
        cdef intp n_optional = self.n_perfect if self.kind == ALL_ITEMSETS else 0
        cdef double n_sets = 1
        if n - n_optional > self.longest:
            return 0
        if n_required == self.longest:
            n, n_optional = n_required, 0
        cdef int32_t* head = <int32_t*>self.heads.append(12)
        cdef int32_t* out = <int32_t*>self.members.reserve(self.members.used + 4 * n) + self.members.used // 4
        self.members.used += 4 * n
        head[0], head[1], head[2] = <int32_t>count, <int32_t>(n - n_optional), <int32_t>n_optional
        memcpy(out, self.required, 4 * n_required)
        memcpy(out + n_required, self.perfect, 4 * (n - n_required))
        for size in range(n - n_optional, min(n, self.longest) + 1):
            self.unreported_sets += n_sets
            self.unreported_items += n_sets * size
            n_sets = n_sets * (n - size) / (size - (n - n_optional) + 1)
        if self.unreported_items > ITEMS_BETWEEN_REPORTS:
            self.report(False)
        return 0

    cdef inline void consider(self, Projection above, intp position, int64_t count, Projection below) noexcept nogil:
        if count >= self.least_count:
            below.extensions[below.n_items] = Extension(above.extensions[position].item, <int32_t>position, count)
            below.n_items += 1

    cdef inline void consider_open(
        self, Projection above, intp position, int64_t count, int64_t whole, Projection below
    ) noexcept nogil:
        if count == whole:
            self.perfect[self.n_perfect] = above.extensions[position].item
            self.n_perfect += 1
        else:
            self.consider(above, position, count, below)
            below.n_open = below.n_items

    cdef int count_in_bits(self, Projection above, intp chosen, Projection below) except -1 nogil:
        """Find the extensions of the chosen item. Returns false if a barred one is perfect: nothing below is closed."""
        cdef const uint64_t* row = above.row_of(chosen)
        cdef int64_t count, whole = above.extensions[chosen].count
        cdef intp position, n_barred = 0
        if self.kind != ALL_ITEMSETS:
            n_barred = above.n_items - chosen - 1
            for position in range(n_barred):
                count = count_shared(row, above.row_of(chosen + 1 + position), above.shifts, above.n_words)
                if count == whole:
                    return False
                self.touched[position] = <int32_t>count
        for position in range(chosen):
            count = count_shared(row, above.row_of(position), above.shifts, above.n_words)
            self.consider_open(above, position, count, whole, below)
        if below.n_open > 1:
            below.sort_open()
        for position in range(n_barred):
            self.consider(above, chosen + 1 + position, self.touched[position], below)
        return True

    cdef intp tally_lists(self, Projection above, intp chosen) noexcept nogil:
        """Count the items beside the chosen one. Returns how many positions, listed in `touched`, may be frequent."""
        cdef int32_t* tallies = self.tallies
        cdef int32_t* touched = self.touched
        cdef const int32_t* basket
        cdef const int32_t* item
        cdef const int32_t* last
        cdef intp at, n_listed = 0, n_touched = 0, first = above.holder_starts[chosen]
        cdef intp stop = above.holder_starts[chosen + 1]
        cdef intp n_items = chosen if self.kind == ALL_ITEMSETS else above.n_items
        cdef int64_t least_count = self.least_count
        cdef int32_t weight, position, end = <int32_t>chosen if self.kind == ALL_ITEMSETS else -1
        # Noting each item as it is met costs more than going through them all, unless there are few baskets.
        cdef bint notes_items = n_items > 48 * (stop - first)
        for at in range(first, stop):
            if at + HOLDERS_AHEAD < stop:
                prefetch(above.baskets + above.holders[at + HOLDERS_AHEAD])
                prefetch(above.baskets + above.holders[at + HOLDERS_AHEAD] + 12)
            basket = above.baskets + above.holders[at]
            weight, item, last = basket[0], basket + BASKET_HEAD, basket + BASKET_HEAD + basket[1]
            while item < last and item[0] != end:
                position = item[0]
                if notes_items and not tallies[position]:
                    touched[n_touched] = position
                    n_touched += 1
                tallies[position] += weight
                item += 1
            n_listed += item - basket
        self.n_listed, self.n_swept = n_listed, 0
        if notes_items:
            return n_touched
        for at in range(n_items):
            if tallies[at] >= least_count:
                touched[n_touched] = <int32_t>at
                n_touched += 1
        self.n_swept = n_items
        return n_touched

    cdef int count_in_lists(self, Projection above, intp chosen, Projection below) except -1 nogil:
        """As `count_in_bits`."""
        cdef intp i, position, n_frequent = 0, n_touched = self.tally_lists(above, chosen)
        cdef int64_t count, whole = above.extensions[chosen].count
        cdef bint is_closed = True
        cdef Keyed* keys = <Keyed*>self.key_memory.reserve(2 * n_touched * sizeof(Keyed))
        for i in range(n_touched):
            position = self.touched[i]
            count, self.tallies[position] = self.tallies[position], 0
            if count >= self.least_count and position != chosen:
                keys[n_frequent] = Keyed(position, count)
                n_frequent += 1
                is_closed &= (position < chosen) | (count != whole)
        memset(self.tallies, 0, 4 * self.n_swept)
        if not is_closed:
            return False
        keys = sort_keyed(keys, n_frequent)
        for i in range(n_frequent):
            if keys[i].key < chosen:
                self.consider_open(above, <intp>keys[i].key, keys[i].index, whole, below)
            else:
                self.consider(above, <intp>keys[i].key, keys[i].index, below)
        return True

    cdef int copy_lists(self, Projection above, intp chosen, Projection below) except -1 nogil:
        cdef int32_t* renumbered = self.tallies  # the position below plus one, or 0
        cdef const int32_t* basket
        cdef const int32_t* items
        cdef int32_t* out
        cdef uint64_t kept
        cdef intp at, i, n_left, length, first = above.holder_starts[chosen], stop = above.holder_starts[chosen + 1]
        cdef int32_t end = <int32_t>chosen if self.kind == ALL_ITEMSETS else -1
        below.start_baskets(stop - first, self.n_listed)
        for i in range(below.n_items):
            renumbered[below.extensions[i].source] = <int32_t>i + 1
        for at in range(first, stop):
            if at + HOLDERS_AHEAD < stop:
                prefetch(above.baskets + above.holders[at + HOLDERS_AHEAD])
            basket, out, length = above.baskets + above.holders[at], below.next_items(), 0
            items, n_left = basket + BASKET_HEAD, basket[1]
            # Most items are dropped. Marking the others first keeps stores, which loads wait for, out of that loop.
            while n_left > 0:
                kept = 0
                for i in range(min(n_left, 64)):
                    if items[i] == end:
                        n_left = 0
                        break
                    kept |= <uint64_t>(renumbered[items[i]] != 0) << i
                if basket[1] <= 64 and not kept & (kept - 1):
                    break
                while kept:
                    out[length] = renumbered[items[lowest_bit(kept)]] - 1
                    length += 1
                    kept &= kept - 1
                items, n_left = items + 64, n_left - 64
            below.add_basket(length, basket[0])
        for i in range(below.n_items):
            renumbered[below.extensions[i].source] = 0
        return below.finish_baskets()

    cdef bint must_overflow(self, Projection here, int64_t count, intp n_required) noexcept nogil:
        """Whether counts alone prove too many itemsets: items that each lose few baskets are frequent together."""
        cdef intp n, size
        cdef int64_t most_lost = 1
        cdef double n_sets
        for n in range(1, here.n_open + 1):
            most_lost = max(most_lost, count - here.extensions[n - 1].count)
            n_sets = 1
            for size in range(min((count - self.least_count) // most_lost, self.longest - n_required, n // 2)):
                n_sets = n_sets * (n - size) / (size + 1)
                if n_sets > self.quota.most_sets + 1:
                    return True
        return False

    cdef int take_all_open(self, Projection here, intp n_required) except -1 nogil:
        """Whether the open items are frequent together. If so, no smaller set below can be maximal."""
        cdef uint64_t* shared = <uint64_t*>self.word_memory.reserve(8 * here.n_words)
        cdef const uint64_t* row
        cdef int64_t count = here.extensions[here.n_open - 1].count
        cdef intp i, word
        memcpy(shared, here.row_of(here.n_open - 1), 8 * here.n_words)
        for i in range(here.n_open - 2, -1, -1):
            row = here.row_of(i)
            count = count_shared(shared, row, here.shifts, here.n_words)
            if count < self.least_count:
                return False
            for word in range(here.n_words):
                shared[word] &= row[word]
        for i in range(here.n_open, here.n_items):
            if count_shared(shared, here.row_of(i), here.shifts, here.n_words) >= self.least_count:
                return True
        for i in range(here.n_open):
            self.required[n_required + i] = here.extensions[i].item
        self.record(count, n_required + here.n_open)
        return True

    cdef int extend(self, Projection above, intp chosen, Projection below, intp n_required) except -1 nogil:
        """Add an open item to the itemset, and search all that follows. The caller restores `n_perfect`."""
        cdef int64_t count = above.extensions[chosen].count
        cdef bint wants_all = self.kind == ALL_ITEMSETS
        cdef intp position, n_perfect
        if self.stop.is_set or self.quota.is_spent:
            return 0
        self.required[n_required] = above.extensions[chosen].item
        n_required += 1
        if wants_all and (chosen == 0 or n_required == self.longest):
            return self.record(count, n_required)
        below.clear(chosen if wants_all else above.n_items)
        if above.has_bits:
            if not self.count_in_bits(above, chosen, below):
                return 0
        elif not self.count_in_lists(above, chosen, below):
            return 0
        n_perfect = self.n_perfect
        if self.kind != MAXIMAL_ITEMSETS or not below.n_items:
            self.record(count, n_required)
        if not below.n_open or (not wants_all and n_required + n_perfect >= self.longest):
            return 0
        if wants_all and n_required <= 2 and self.must_overflow(below, count, n_required):
            self.quota.charge(INFINITY, 0, False)
            return 0
        if not wants_all or (below.n_open > 1 and n_required + 1 < self.longest):
            if above.has_bits:
                below.intersect(above, above.row_of(chosen))
            else:
                self.copy_lists(above, chosen, below)
        if self.kind == MAXIMAL_ITEMSETS and below.has_bits and self.take_all_open(below, n_required):
            return 0
        if n_required == DEEPEST_PROJECTION:
            self.report(True)
        if below.deeper is None:
            below.add_deeper()
        for position in range(below.n_open):
            self.n_perfect = n_perfect
            self.extend(below, position, below.deeper, n_required)
        return 0
