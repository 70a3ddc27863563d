# The cuts that one column's counts suggest.

cdef enum:
    MOST_ORDERS = 32  # classes by whose share a column's categories are ordered
    MOST_CORNER_CLASSES = 5
    SHORT_LIST = 8  # of categories


cdef struct Cut:
    # Holds for codes first to last, or if `levels` is not -1, for the bits at that word of the pool.
    int32_t column
    int32_t first
    int32_t last
    int32_t following  # a numeric cut's next occupied bin, or 0 if it only parts known from missing
    int64_t levels
    double surcharge  # bits that a set of categories costs beyond a single one
    double merit


cdef inline double bits_for_one_more(intp n, intp size) noexcept nogil:
    """Naming `size` of n categories takes log2 C(n, size) bits, of which the charge covers one of a short list."""
    return log2_of(<double>(n - size + 1) / (size if size > 1 else min(n, <intp>SHORT_LIST)))


@cython.final
cdef class Scanner(BinCounts):
    cdef Sweep sweep
    cdef Buffer pool  # the category sets of the node's cuts
    cdef Buffer order_memory, surcharge_memory
    cdef double lowest, highest  # of the node's targets about the centre; `lowest` is NaN if they are not known

    def __init__(self, Binned table, Scorer scorer):
        super().__init__(table, scorer)
        self.sweep = Sweep(scorer)
        self.pool, self.order_memory, self.surcharge_memory = Buffer(), Buffer(), Buffer()

    cdef inline const uint64_t* levels(self, const Cut* cut) noexcept nogil:
        return <const uint64_t*>self.pool.data + cut.levels

    cdef inline bint holds(self, const Cut* cut, intp code) noexcept nogil:
        return has_bit(self.levels(cut), code) if cut.levels >= 0 else cut.first <= code <= cut.last

    cdef const double* count_cut(self, const Cut* cut) noexcept nogil:
        cdef intp index
        self.sweep.set_side(NULL)
        for index in range(self.n):
            if self.holds(cut, self.codes[index]):
                self.sweep.add(self.bin(index))
        return &self.sweep.side[0]

    cdef inline Cut cut_after(self, intp index, bint with_missing) noexcept nogil:
        if index == self.n - 1:
            return Cut(<int32_t>self.column, 1, <int32_t>self.table.n_codes(self.column) - 1, 0, -1, 0, 0)
        return Cut(<int32_t>self.column, not with_missing, self.codes[index], self.codes[index + 1], -1, 0, 0)

    cdef inline Cut cut_of_level(self, intp index, bint is_free) noexcept nogil:
        cdef double surcharge = 0 if is_free else bits_for_one_more(self.n, 1)
        return Cut(<int32_t>self.column, self.codes[index], self.codes[index], 0, -1, surcharge, 0)

    cdef Cut best_threshold(self, const double* base, double cost) noexcept nogil:
        """The best cut, if its rows join `base` (NULL for none) on one side. Its merit is -inf if there is none."""
        cdef intp with_missing
        cdef Cut cut
        self.sweep.start()
        for with_missing in range(1 + self.has_missing):
            self.sweep.set_side(base)
            if with_missing:
                self.sweep.add(self.bin(0))
            self.sweep.offer_sums(
                self.bin(self.has_missing), self.n - 1 - with_missing, with_missing * self.n + self.has_missing, cost)
        self.sweep.finish()
        if self.sweep.tag < 0:
            return Cut(<int32_t>self.column, 0, 0, 0, -1, 0, -INFINITY)
        cut = self.cut_after(self.sweep.tag % self.n, self.sweep.tag >= self.n)
        cut.merit = self.sweep.merit
        return cut

    cdef Cut rival_window(self, intp start, intp stop, bint with_missing, double merit, double cost) noexcept nogil:
        """The bins, of those from start to stop, inside which a threshold might beat `merit`: `last` to `following`.

        Both are 0 if none. Inside a bin, a side's counts stay within a box, and every criterion peaks at a corner.
        """
        cdef intp present[MOST_CORNER_CLASSES]
        cdef intp index, k, n_present, corner, changed, first = self.n, last = -1
        self.sweep.start_bounding(merit)
        self.sweep.set_side(self.bin(0) if with_missing else NULL)
        for index in range(self.has_missing, start):
            self.sweep.add(self.bin(index))
        for index in range(start, stop):
            n_present = 0
            if self.table.is_mixed(self.column, self.codes[index]) and self.scorer.is_numeric:
                if self.lowest != self.lowest:
                    first, last = min(first, index), index
                else:
                    self.offer_extremes(index, cost)
            elif self.table.is_mixed(self.column, self.codes[index]):
                for k in range(self.scorer.n_classes):
                    if self.bin(index)[k]:
                        present[min(n_present, MOST_CORNER_CLASSES - 1)] = k
                        n_present += 1
            if n_present > MOST_CORNER_CLASSES:
                first, last = min(first, index), index
            elif n_present:
                # In Gray-code order, one class joins or leaves at each step, and the last returns to the start.
                for corner in range(1, (1 << n_present) + 1):
                    changed = min(lowest_bit(corner), n_present - 1)
                    k = present[changed]
                    if corner < (1 << n_present) and ((corner ^ (corner >> 1)) >> changed) & 1:
                        self.sweep.side[k] += self.bin(index)[k]
                    else:
                        self.sweep.side[k] -= self.bin(index)[k]
                    self.sweep.offer(index, cost)
            self.sweep.add(self.bin(index))
        self.sweep.finish()
        if self.sweep.tag >= 0:
            first, last = min(first, <intp>self.sweep.first_tag), max(last, <intp>self.sweep.tag)
        if last < 0:
            return Cut(<int32_t>self.column, 0, 0, 0, -1, 0, 0)
        return Cut(<int32_t>self.column, not with_missing, self.codes[first], self.codes[last], -1, 0, 0)

    cdef void offer_extremes(self, intp index, double cost) noexcept nogil:
        """The corners of a bin of numeric targets: it is as if each target were the node's lowest or highest."""
        cdef double weight = self.sweep.side[0], amount = self.sweep.side[1]
        cdef double n_high = (self.bin(index)[1] - self.bin(index)[0] * self.lowest) / (self.highest - self.lowest)
        cdef double low, high
        cdef intp corner
        for corner in range(3, -1, -1):
            low, high = (corner & 1) * (self.bin(index)[0] - n_high), (corner >> 1) * n_high
            self.sweep.side[0] = weight + low + high
            self.sweep.side[1] = amount + low * self.lowest + high * self.highest
            self.sweep.offer(index, cost)

    cdef Cut best_level(self, double cost) noexcept nogil:
        """The best single category against the rest."""
        cdef intp index
        self.sweep.start()
        for index in range(self.n):
            self.sweep.set_side(self.bin(index))
            self.sweep.offer(index, cost)
        self.sweep.finish()
        cdef Cut cut = self.cut_of_level(max(self.sweep.tag, 0), True)
        cut.merit = self.sweep.merit
        return cut

    cdef Keyed* order_by_share(self, intp k) except NULL nogil:
        cdef Keyed* order = <Keyed*>self.order_memory.reserve(2 * self.n * sizeof(Keyed))
        cdef const double* weights = self.weigh_bins()
        cdef intp index, j
        cdef double part
        for index in range(self.n):
            part = 0 if self.scorer.is_numeric else self.bin(index)[k] * self.scorer.scales[k]
            for j in range(self.scorer.n_classes if self.scorer.is_numeric else 0):
                part += self.bin(index)[j] * self.scorer.deviations[j]
            order[index] = Keyed(part / weights[index], index)
        return sort_keyed(order, self.n)

    cdef int best_set(self, const double* base, double cost, Cut* cut) except -1 nogil:
        """The best set of categories: one alone, or either end of their order by a class's share or the mean."""
        cdef intp index, k, step, n = self.n, size, n_classes = self.scorer.n_classes
        cdef double* surcharges = <double*>self.surcharge_memory.zeros((n + 1) * sizeof(double))
        cdef Keyed* order = NULL
        cdef bint from_top, has_one_order = n_classes == 2 or self.scorer.is_numeric
        for size in range(1, n // 2 + 1):
            surcharges[size] = surcharges[n - size] = surcharges[size - 1] + bits_for_one_more(n, size)
        self.sweep.start()
        for index in range(n if n > 1 else 0):
            self.sweep.set_side(base)
            self.sweep.add(self.bin(index))
            self.sweep.offer(index, cost + surcharges[1])
        for k in range(0 if n < 3 else 1 if has_one_order else min(n_classes, <intp>MOST_ORDERS)):
            order = self.order_by_share(k)
            for from_top in range(1 + (base != NULL)):
                self.sweep.set_side(base)
                for size in range(1, n):
                    self.sweep.add(self.bin(order[n - size if from_top else size - 1].index))
                    self.sweep.offer((2 * k + from_top + 1) * n + size, cost + surcharges[size])
        self.sweep.finish()
        if self.sweep.tag < 0:
            cut[0] = Cut(<int32_t>self.column, 0, 0, 0, -1, 0, -INFINITY)
            return 0
        step, size = self.sweep.tag // n - 1, self.sweep.tag % n
        cut[0] = Cut(<int32_t>self.column, 0, 0, 0, self.pool.used // 8, 0, self.sweep.merit)
        cdef uint64_t* levels = <uint64_t*>self.pool.append(8 * words_for(self.table.n_codes(self.column)))
        if step < 0:
            set_bit(levels, self.codes[size])
            cut.surcharge = surcharges[1]
            return 0
        if not has_one_order:
            order = self.order_by_share(step >> 1)
        for index in range(size):
            set_bit(levels, self.codes[order[n - 1 - index if step & 1 else index].index])
        cut.surcharge = surcharges[size]
        return 0

    cdef int copy_condition(self, TestView tests, intp index, Cut* cut) except -1 nogil:
        """The nearest cut to a condition, before its negation. Returns on how many occupied bins it holds."""
        cdef Condition condition = tests.conditions[index]
        cdef bint holds_missing = self.has_missing and condition.with_missing != condition.negated
        cdef intp i, last, n_held = 0
        cdef uint64_t* levels
        if tests.levels(index) == NULL:
            last = code_of(self.table, self.column, condition.threshold)
            last -= self.table.only_value(self.column, last) > condition.threshold
            for i in range(self.has_missing, self.n):
                n_held += self.codes[i] <= last
            if n_held:
                cut[0] = self.cut_after(self.has_missing + n_held - 1, holds_missing)
            return n_held and n_held + holds_missing
        cut[0] = Cut(<int32_t>self.column, 0, 0, 0, self.pool.used // 8, 0, 0)
        levels = <uint64_t*>self.pool.append(8 * words_for(self.table.n_codes(self.column)))
        for i in range(self.n):
            if has_bit(tests.levels(index), self.codes[i]) or (self.codes[i] == 0 and holds_missing):
                set_bit(levels, self.codes[i])
                n_held += 1
        for i in range(1, min(n_held, self.n - n_held) + 1):
            cut.surcharge += bits_for_one_more(self.n, i)
        return n_held

    cdef int name_lighter_side(self, Cut* cut) except -1 nogil:
        """Swap a set for the other categories if those are lighter, unless that makes its list long.

        Categories that the node lacks then go with the majority. Returns whether it swapped.
        """
        cdef uint64_t* levels = <uint64_t*>self.levels(cut)
        cdef const double* weights = self.weigh_bins()
        cdef intp index, inside = 0, outside
        cdef double balance = 0
        cdef bint swap
        for index in range(self.n):
            inside += has_bit(levels, self.codes[index])
            balance += weights[index] * (1 if has_bit(levels, self.codes[index]) else -1)
        outside = self.n - inside
        swap = inside > outside if max(inside, outside) > max(2 * min(inside, outside), SHORT_LIST) else balance > 0
        for index in range(self.n):
            levels[self.codes[index] >> 6] ^= <uint64_t>swap << (self.codes[index] & 63)
            if has_bit(levels, self.codes[index]):
                cut.first = cut.last = self.codes[index]
        if (outside if swap else inside) == 1:
            cut.levels = -1
        return swap
