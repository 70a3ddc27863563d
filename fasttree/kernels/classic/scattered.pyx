# Sparse columns, at a cost that follows their stored values. A node's zeros are judged as one case for each class.

from libc.string cimport memmove


cdef struct StoredValue:
    int32_t index  # of its column among the scattered ones
    int32_t place  # in that column's order


@cython.final
cdef class ScatteredValues:
    """Each scattered column's values other than 0, in order, and where each row's are."""
    cdef int64_t[::1] starts, word_starts  # by column: of its entries, and of a bit for each
    cdef uint64_t[::1] entries  # Ranked, with rows as their positions
    cdef uint32_t[::1] zero_keys
    cdef int64_t[::1] row_starts
    cdef int32_t[:, ::1] by_row  # StoredValues

    def __init__(self, Casebook book):
        cdef Buffer memory = Buffer(), scratch = Buffer()
        cdef Columns stored = book.columns.stored_values()
        cdef intp index, n = book.n_scattered
        self.starts, self.word_starts = np.zeros((2, n + 1), np.int64)
        self.entries = np.empty(np.asarray(stored.layouts)[book.scattered, 4].sum() + 1, np.uint64)
        self.zero_keys = np.zeros(n, np.uint32)
        with nogil:
            for index in range(n):
                self.sort(book, stored, index, memory, scratch)
        self.list_by_row(book.columns.n_rows)

    cdef inline Ranked* entries_of(self, intp index) noexcept nogil:
        return <Ranked*>&self.entries[self.starts[index]]

    cdef int sort(self, Casebook book, Columns stored, intp index, Buffer memory, Buffer scratch) except -1 nogil:
        cdef intp i, n = 0, column = book.scattered[index], room = stored.layout(column).n_stored + 1
        cdef const int32_t* stored_rows = <const int32_t*><uintptr_t>book.columns.layout(column).stored_rows
        cdef Trait* trait = &book.traits[column]
        cdef double* values = <double*>memory.reserve(room * (2 * sizeof(double) + sizeof(Ranked) + sizeof(int32_t)))
        cdef double* in_order = values + room
        cdef Ranked* order = <Ranked*>(in_order + room)
        cdef int32_t* rows = <int32_t*>(order + room)
        stored.read(column, NULL, 0, room - 1, values)
        for i in range(room - 1):
            values[n], rows[n] = values[i], stored_rows[i]
            n += values[n] != 0 and book.is_used[rows[n]] != 0
        values[n] = 0
        cdef intp n_missing = sort_values(values, n + 1, order, in_order, scratch)
        trait.has_missing = n_missing > 0
        if trait.kind == FLAG:
            for i in range(n + 1):
                order[i].key = 1 + (in_order[i] > 0)
        else:
            space_keys(order + n_missing, in_order + n_missing, n + 1 - n_missing, trait)
        cdef Ranked* entry = self.entries_of(index)
        for i in range(n + 1):
            if order[i].position == n:
                self.zero_keys[index] = order[i].key
            else:
                entry[0] = Ranked(<uint32_t>rows[order[i].position], order[i].key)
                entry += 1
        self.starts[index + 1] = self.starts[index] + n
        self.word_starts[index + 1] = self.word_starts[index] + words_for(n)
        return 0

    cdef list_by_row(self, intp n_rows):
        cdef intp index, place, row, n = self.zero_keys.shape[0]
        rows = np.asarray(self.entries).view(np.int32)[:2 * self.starts[n]:2]
        self.row_starts = np.append([0, 0], np.bincount(rows, minlength=n_rows).cumsum())
        self.by_row = np.empty((len(rows), 2), np.int32)
        with nogil:
            for index in range(n):
                for place in range(self.starts[index + 1] - self.starts[index]):
                    row = self.entries_of(index)[place].position
                    (<StoredValue*>&self.by_row[self.row_starts[row + 1], 0])[0] = StoredValue(
                        <int32_t>index, <int32_t>place)
                    self.row_starts[row + 1] += 1


@cython.final
cdef class Gleaner:
    """Marks a node's entries, and then judges each column from its marks. Threads may share the second step."""
    cdef ScatteredValues values
    cdef uint64_t[::1] marks  # all zero between nodes, as are the counts
    cdef int32_t[::1] counts  # by scattered column
    cdef int32_t[::1] positions  # by row: of its case

    def __init__(self, Casebook book):
        self.values = book.scattered_values
        self.marks = np.zeros(self.values.word_starts[book.n_scattered] + 1, np.uint64)
        self.counts, self.positions = np.zeros(book.n_scattered, np.int32), np.empty(book.columns.n_rows, np.int32)

    cdef intp mark(self, Crowd crowd) noexcept nogil:
        """Returns the number of entries."""
        cdef intp position, row, cell, n = 0
        cdef StoredValue value
        for position in range(crowd.start, crowd.stop):
            row = crowd.cases[position].row
            self.positions[row] = <int32_t>position
            n += self.values.row_starts[row + 1] - self.values.row_starts[row]
            for cell in range(self.values.row_starts[row], self.values.row_starts[row + 1]):
                value = (<StoredValue*>&self.values.by_row[cell, 0])[0]
                set_bit(&self.marks[self.values.word_starts[value.index]], value.place)
                self.counts[value.index] += 1
        return n

    cdef int judge_columns(self, Judge judge, intp first, intp stop, Verdict* verdicts) except -1 nogil:
        cdef intp index
        for index in range(first, stop):
            verdicts[judge.book.scattered[index]].gain = -1
            if self.counts[index]:
                self.judge_column(judge, index, verdicts + judge.book.scattered[index])
        return 0

    cdef int judge_column(self, Judge judge, intp index, Verdict* verdict) except -1 nogil:
        """Write the node's list out with cases of its own, and judge that."""
        cdef intp i, k, n = 0, n_below = 0, room = self.counts[index] + judge.n_present
        cdef Case* cases = <Case*>judge.scratch.reserve(room * (sizeof(Case) + sizeof(Ranked)))
        cdef Ranked* order = <Ranked*>(cases + room)
        cdef const Ranked* entries = self.values.entries_of(index)
        cdef uint64_t* marks = &self.marks[self.values.word_starts[index]]
        cdef uint32_t zero_key = self.values.zero_keys[index]
        cdef uint64_t word
        cdef Ranked entry
        judge.know_all()
        for i in range(self.values.word_starts[index + 1] - self.values.word_starts[index]):
            word, marks[i] = marks[i], 0
            while word:
                entry = entries[64 * i + lowest_bit(word)]
                word &= word - 1
                cases[n] = judge.twig.crowd.cases[self.positions[entry.position]]
                order[n] = Ranked(<uint32_t>n, entry.key)
                judge.known[cases[n].label] -= cases[n].weight
                n_below += entry.key < zero_key
                n += 1
        self.counts[index], room = 0, n
        for i in range(judge.n_present):
            k = judge.present[i]
            # No value is stored for row -1, so it reads as 0.
            cases[room] = Case(-1, <int32_t>k, judge.known[k])
            room += judge.known[k] > 0
        memmove(order + n_below + room - n, order + n_below, (n - n_below) * sizeof(Ranked))
        for i in range(n, room):
            order[n_below + i - n] = Ranked(<uint32_t>i, zero_key)
        return judge_sorted(judge, judge.book.scattered[index], cases, order, room, verdict)
