# Splitting itemsets into an antecedent and a consequent, each of which is found again among the itemsets.

cdef enum:
    MAY_PRECEDE = 1
    MAY_FOLLOW = 2
    MUST_APPEAR = 4
    LONGEST_SPLIT = 62
    SPLITS_A_CALL = 1 << 16  # keeps a batch in the cache, and the caller able to take Ctrl-C

LONGEST_RULE = LONGEST_SPLIT


@cython.final
cdef class RuleSplitter:
    """Itemsets are runs in rising order, of at most LONGEST_RULE items. A part of one is a mask over its run.

    A set's key is the sum of its items' hashes, so moving an item across a rule changes both keys in one step.
    """
    cdef const int64_t[::1] starts
    cdef const int32_t[::1] items
    cdef const double[::1] counts
    cdef uint8_t[::1] roles
    cdef uint64_t[::1] keys
    cdef int64_t[::1] slots  # an itemset plus one, or 0
    cdef intp n_needed, longest_antecedent, longest_consequent
    cdef Buffer found
    cdef double least_confidence
    cdef intp whole, length, n_tried
    cdef const int32_t* run

    def __init__(self, starts, items, counts, may_precede, may_follow, must_appear, longest_antecedent,
                 longest_consequent):
        self.starts, self.items, self.counts = starts, items, counts
        self.roles = (MAY_PRECEDE * may_precede + MAY_FOLLOW * may_follow + MUST_APPEAR * must_appear).astype(np.uint8)
        self.n_needed = np.count_nonzero(must_appear)
        self.longest_antecedent, self.longest_consequent = longest_antecedent, longest_consequent
        self.keys = np.zeros(len(counts), np.uint64)
        self.slots = np.zeros(2 << len(counts).bit_length(), np.int64)
        cdef intp itemset, at, slot, last_slot = self.slots.shape[0] - 1
        for itemset in range(self.counts.shape[0]):
            for at in range(self.starts[itemset], self.starts[itemset + 1]):
                self.keys[itemset] += scramble(self.items[at])
        for itemset in range(self.counts.shape[0]):
            slot = self.keys[itemset] & last_slot
            while self.slots[slot]:
                slot = (slot + 1) & last_slot
            self.slots[slot] = itemset + 1

    cdef inline bint is_part(self, intp itemset, uint64_t part) noexcept:
        cdef intp at
        if self.starts[itemset + 1] - self.starts[itemset] != <intp>popcount(part):
            return False
        for at in range(self.starts[itemset], self.starts[itemset + 1]):
            if self.items[at] != self.run[lowest_bit(part)]:
                return False
            part &= part - 1
        return True

    cdef intp find(self, uint64_t part, uint64_t key) except -1:
        cdef intp i, last_slot = self.slots.shape[0] - 1, slot = key & last_slot
        while self.slots[slot]:
            if self.keys[self.slots[slot] - 1] == key and self.is_part(self.slots[slot] - 1, part):
                return self.slots[slot] - 1
            slot = (slot + 1) & last_slot
        raise KeyError([self.run[i] for i in range(self.length) if part >> i & 1])

    cdef int move_across(self, uint64_t consequent, uint64_t key, uint64_t movable) except -1:
        """This split, and those with more of the movable items in the consequent, whose confidence is no higher."""
        cdef intp antecedent, size = popcount(consequent)
        cdef int64_t* rule
        cdef int moved
        if size == self.length or size > self.longest_consequent:
            return 0
        if size:
            self.n_tried += 1
            antecedent = self.find(((1ULL << self.length) - 1) ^ consequent, self.keys[self.whole] - key)
            if self.counts[self.whole] < self.least_confidence * self.counts[antecedent]:
                return 0
            if self.length - size <= self.longest_antecedent:
                rule = <int64_t*>self.found.append(32)
                rule[0], rule[1], rule[2] = self.whole, antecedent, self.find(consequent, key)
                rule[3] = consequent
            if not self.n_tried % SPLITS_A_CALL:
                PyErr_CheckSignals()
        while movable:
            moved = lowest_bit(movable)
            movable &= movable - 1
            self.move_across(consequent | (1ULL << moved), key + scramble(self.run[moved]), movable)
        return 0

    cdef int split_one(self, intp itemset) except -1:
        cdef uint64_t consequent = 0, key = 0, movable = 0
        cdef intp i, n_needed = 0
        cdef uint8_t role
        self.whole, self.length = itemset, self.starts[itemset + 1] - self.starts[itemset]
        if not 2 <= self.length <= min(self.longest_antecedent + self.longest_consequent, <intp>LONGEST_SPLIT):
            return 0
        self.run = &self.items[self.starts[itemset]]
        for i in range(self.length):
            role = self.roles[self.run[i]]
            n_needed += (role & MUST_APPEAR) != 0
            if not role & (MAY_PRECEDE | MAY_FOLLOW):
                return 0
            if not role & MAY_PRECEDE:
                consequent |= 1ULL << i
                key += scramble(self.run[i])
            elif role & MAY_FOLLOW:
                movable |= 1ULL << i
        # Of an itemset that is listed twice, only the first gives rules.
        if n_needed == self.n_needed and self.find((1ULL << self.length) - 1, self.keys[itemset]) == itemset:
            self.move_across(consequent, key, movable)
        return 0

    def split(self, intp first, double least_confidence, double count_to_pass):
        """A batch of rules from the itemsets from `first` on, and where to go on.

        A rule is its whole, its antecedent and its consequent as itemsets, and then the consequent as a mask.
        Raises KeyError with the items of a part that is not among the itemsets.
        """
        self.found, self.least_confidence, self.n_tried = Buffer(), least_confidence, 0
        while first < self.counts.shape[0] and self.n_tried < SPLITS_A_CALL:
            if self.counts[first] > count_to_pass:
                self.split_one(first)
            first += 1
        return self.found.to_array(np.int64).reshape(-1, 4), first
