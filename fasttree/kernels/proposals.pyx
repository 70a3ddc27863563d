# Writing cuts out as tests: the arrays of fasttree.growth.proposals.Proposals.

cdef struct Term:
    Cut cut
    bint negated


@cython.final
cdef class ProposalWriter:
    cdef Scanner scanner
    cdef uint8_t[::1] has_missing  # by column, at the node
    cdef Buffer nodes, costs, yes, m, starts, conditions, windows, word_starts, words

    def __init__(self, Scanner scanner):
        self.scanner = scanner
        self.has_missing = np.empty(scanner.table.n_columns, np.uint8)
        self.nodes, self.costs, self.yes, self.m, self.starts = Buffer(), Buffer(), Buffer(), Buffer(), Buffer()
        self.conditions, self.windows, self.word_starts, self.words = Buffer(), Buffer(), Buffer(), Buffer()

    cdef clear(self):
        self.nodes.used = self.costs.used = self.yes.used = self.m.used = self.starts.used = 0
        self.conditions.used = self.windows.used = self.word_starts.used = self.words.used = 0
        self.starts.append(8)
        self.word_starts.append(8)

    cdef to_arrays(self):
        tests = (self.m.to_array(np.int32), self.starts.to_array(np.int64), self.conditions.to_array(CONDITION),
                 self.word_starts.to_array(np.int64), self.words.to_array(np.uint64))
        yes = self.yes.to_array(np.int64).reshape(-1, self.scanner.scorer.n_labels)
        return tests, self.nodes.to_array(np.int64), self.costs.to_array(np.float64), yes, self.windows.to_array(WINDOW)

    cdef int write_condition(self, const Term* terms, intp n) except -1 nogil:
        """Write one term, or several single categories of one column as their union."""
        cdef const Cut* cut = &terms[0].cut
        cdef Condition* condition = <Condition*>self.conditions.append(sizeof(Condition))
        cdef Window* window = <Window*>self.windows.append(sizeof(Window))
        cdef intp i, n_bytes = 8 * words_for(self.scanner.table.n_codes(cut.column))
        cdef bint holds_missing = cut.first == 0
        cdef uint64_t* levels
        if self.scanner.table.is_category(cut.column):
            levels = <uint64_t*>self.words.append(n_bytes)
            if cut.levels >= 0:
                memcpy(levels, self.scanner.levels(cut), n_bytes)
            for i in range(n if cut.levels < 0 else 0):
                set_bit(levels, terms[i].cut.first)
            holds_missing = levels[0] & 1
            levels[0] &= ~1ULL
        else:
            condition.threshold = self.scanner.table.edge(cut.column, cut.last)
            if cut.following:
                window.low, window.high = cut.last, cut.following
        window.saw_missing = self.has_missing[cut.column]
        condition.column = cut.column
        condition.negated = terms[0].negated
        condition.with_missing = window.saw_missing and holds_missing != terms[0].negated
        (<int64_t*>self.word_starts.append(8))[0] = self.words.used // 8
        return 0

    cdef int close_test(self, intp node, intp m, double cost) except -1 nogil:
        (<int64_t*>self.nodes.append(8))[0] = node
        (<double*>self.costs.append(8))[0] = cost
        (<int32_t*>self.m.append(4))[0] = <int32_t>m
        (<int64_t*>self.starts.append(8))[0] = self.conditions.used // <intp>sizeof(Condition)
        (<int64_t*>self.yes.append(8 * self.scanner.scorer.n_labels))[0] = -1
        return 0

    cdef void skip_survey(self, const double* yes) noexcept nogil:
        """Record what passes the last test, by the scorer's classes, unless it has a threshold to place."""
        cdef intp k, n_labels = self.scanner.scorer.n_labels
        cdef const int64_t* starts = <const int64_t*>(self.starts.data + self.starts.used) - 2
        cdef int64_t* out = <int64_t*>(self.yes.data + self.yes.used) - n_labels
        cdef Window window
        for k in range(starts[0], starts[1]):
            window = (<const Window*>self.windows.data)[k]
            if window.low and count_window_bins(
                self.scanner.table, (<const Condition*>self.conditions.data)[k].column, &window
            ) > 0:
                return
        out[0] = 0
        self.scanner.scorer.write_counts(yes, out)

    cdef int write_single(self, intp node, Cut cut, double charge) except -1 nogil:
        cdef Term term = Term(cut, False)
        self.write_condition(&term, 1)
        return self.close_test(node, 1, charge + cut.surcharge)

    cdef int write_best(self, intp node, Search search) except -1 nogil:
        """Write a search's best draft in order of column, without literals that together always count one."""
        cdef Term terms[LARGEST_TEST]
        cdef Draft* draft = &search.best
        cdef intp i, place, n = 0, m = draft.m, start = 0, stop, column
        cdef int32_t literal
        for i in range(draft.n):
            literal = draft.literals[i]
            if contains(draft.literals, draft.n, literal ^ 1):
                m -= literal & 1
                continue
            place = n
            while place and terms[place - 1].cut.column > search.cut(literal >> 1).column:
                terms[place] = terms[place - 1]
                place -= 1
            terms[place] = Term(search.cut(literal >> 1)[0], literal & 1)
            n += 1
        while start < n:
            column = terms[start].cut.column
            stop = start + 1
            while stop < n and terms[stop].cut.column == column and self.scanner.table.is_category(column):
                stop += 1
            if stop - start == search.n_occupied[column]:
                m -= 1
            else:
                self.write_condition(terms + start, stop - start)
            start = stop
        return self.close_test(node, m, search.charge if search.tally.softness else draft.cost)
