# Parting a node's cases, and its sorted lists, by the answer to a question.

from libc.stdlib cimport qsort


cdef struct Hand:
    int32_t branch
    int32_t start
    int32_t stop


cdef int compare_branches(const void* a, const void* b) noexcept nogil:
    return (<const int32_t*>a)[0] - (<const int32_t*>b)[0]


cdef inline int32_t count_branches(Casebook book, Question question) noexcept nogil:
    return book.traits[question.column].n_values if question.level == EVERY_LEVEL else 2


@cython.final
cdef class Dealer:
    """After a deal, `hands` has the branches that were taken, in order. Missing values take one after the last."""
    cdef Casebook book
    cdef Buffer memory, size_memory
    cdef Case* spare
    cdef Hand* hands
    cdef intp n_hands
    cdef bint has_missing
    cdef int32_t* answers  # by case, as it was: its branch, and after the deal, its hand
    cdef int32_t* moves  # by case, as it was: where it is now

    def __init__(self, Casebook book):
        self.book = book
        self.memory, self.size_memory = Buffer(), Buffer()

    cdef inline int make_room(self, intp n) except -1 nogil:
        self.spare = <Case*>self.memory.reserve((n + 2) * (sizeof(Case) + sizeof(Hand) + 2 * sizeof(int32_t)))
        self.answers = <int32_t*>(self.spare + n + 2)
        self.moves = self.answers + n + 2
        self.hands = <Hand*>(self.moves + n + 2)
        return 0

    cdef inline void ask(self, Question question, const Case* cases, intp n, int32_t* answers) noexcept nogil:
        cdef int32_t rows[BLOCK]
        cdef double values[BLOCK]
        cdef int32_t missing = count_branches(self.book, question)
        cdef intp i, size
        while n > 0:
            size = min(n, <intp>BLOCK)
            for i in range(size):
                rows[i] = cases[i].row
            self.book.columns.read(question.column, rows, 0, size, values)
            if question.level == BY_BOUND:
                for i in range(size):
                    answers[i] = (values[i] > question.bound) + 2 * (values[i] != values[i])
            elif question.level == EVERY_LEVEL:
                for i in range(size):
                    answers[i] = <int32_t>values[i] - 1 if values[i] else missing
            else:
                for i in range(size):
                    answers[i] = (values[i] != question.level) + (values[i] == 0)
            cases, answers, n = cases + size, answers + size, n - size

    cdef int deal(self, Question question, const Case* cases, intp n, Case* out) except -1 nogil:
        """`out` may be `cases`."""
        cdef int32_t missing = count_branches(self.book, question)
        self.make_room(n)
        self.ask(question, cases, n, self.answers)
        if missing == 2 and not self.book.traits[question.column].has_missing:
            self.deal_two(cases, n, out)
        else:
            self.deal_many(missing + 1, cases, n, out)
        self.has_missing = self.hands[self.n_hands - 1].branch == missing
        return 0

    cdef void deal_two(self, const Case* cases, intp n, Case* out) noexcept nogil:
        cdef const int32_t* answers = self.answers
        cdef int32_t* moves = self.moves
        cdef Case* spare = self.spare
        cdef int32_t middle = <int32_t>n, n_first = 0, i, answer
        cdef Case case
        for i in range(<int32_t>n):
            middle -= answers[i]
        for i in range(<int32_t>n):
            case, answer = cases[i], answers[i]
            out[n_first] = spare[i - n_first] = case
            moves[i] = n_first + answer * (middle + i - 2 * n_first)
            n_first += 1 - answer
        memcpy(out + middle, spare, (n - middle) * sizeof(Case))
        self.hands[0] = Hand(0, 0, middle)
        self.hands[middle > 0] = Hand(1, middle, <int32_t>n)
        self.n_hands = (middle > 0) + (middle < n)

    cdef int deal_many(self, intp n_branches, const Case* cases, intp n, Case* out) except -1 nogil:
        # The sizes are all zero between calls, so that a few cases cost little among many branches.
        if self.size_memory.used < 8 * n_branches:
            self.size_memory.append(8 * n_branches)
        cdef int32_t* sizes = <int32_t*>self.size_memory.data
        cdef int32_t* hand_of = sizes + n_branches
        cdef int32_t* answers = self.answers
        cdef int32_t* moves = self.moves
        cdef Hand* hands = self.hands
        cdef intp i, n_hands = 0
        cdef int32_t branch, start = 0
        for i in range(n):
            moves[i] = sizes[answers[i]]
            sizes[answers[i]] = moves[i] + 1
        if n_branches <= 16 * n + 32:
            for branch in range(<int32_t>n_branches):
                hands[n_hands].branch = branch
                n_hands += sizes[branch] > 0
        else:
            for i in range(n):
                hands[n_hands].branch = answers[i]
                n_hands += moves[i] == 0
            qsort(hands, n_hands, sizeof(Hand), compare_branches)
        for i in range(n_hands):
            branch = hands[i].branch
            hands[i].start, hands[i].stop, hand_of[branch] = start, start + sizes[branch], <int32_t>i
            start += sizes[branch]
        for i in range(n):
            answers[i] = hand_of[answers[i]]
            moves[i] += hands[answers[i]].start
            self.spare[moves[i]] = cases[i]
        memcpy(out, self.spare, n * sizeof(Case))
        for i in range(n_hands):
            sizes[hands[i].branch] = hand_of[hands[i].branch] = 0
        self.n_hands = n_hands
        return 0

    cdef int deal_lists(self, Crowd source, Crowd target, intp first, intp stop, Buffer scratch) except -1 nogil:
        """Make some lists follow the last deal. Threads may do so together."""
        cdef intp i, index, n_first, n = source.stop - source.start
        cdef Ranked* spare = <Ranked*>scratch.reserve((n + 1) * sizeof(Ranked) + self.n_hands * sizeof(int32_t))
        cdef int32_t* ends = <int32_t*>(spare + n + 1)
        cdef const int32_t* moves = self.moves - source.start
        cdef const int32_t* answers = self.answers - source.start
        cdef const uint64_t* words
        cdef const Ranked* order
        cdef Ranked* out
        cdef uint64_t word, moved, base = target.start, middle = self.hands[0].stop
        for index in range(first, stop):
            order = source.lists + index * source.stride + source.start
            out = target.lists + index * target.stride + target.start
            if self.n_hands <= 2:
                words, n_first = <const uint64_t*>order, 0
                for i in range(n):
                    if i + STEPS_AHEAD < n:
                        prefetch(moves + <uint32_t>words[i + STEPS_AHEAD])
                    word = words[i]
                    moved = <uint32_t>moves[<uint32_t>word]
                    word = (word >> 32 << 32) + moved + base
                    (<uint64_t*>out)[n_first] = (<uint64_t*>spare)[i - n_first] = word
                    n_first += moved < middle
                memcpy(out + n_first, spare, (n - n_first) * sizeof(Ranked))
                continue
            for i in range(self.n_hands):
                ends[i] = self.hands[i].start
            for i in range(n):
                spare[ends[answers[order[i].position]]] = Ranked(
                    <uint32_t>(base + moves[order[i].position]), order[i].key)
                ends[answers[order[i].position]] += 1
            memcpy(out, spare, n * sizeof(Ranked))
        return 0


cdef int merge_lists(Crowd own, Crowd shared, Crowd target, intp first, intp stop, Buffer scratch) except -1 nogil:
    """The lists of a crowd whose cases are the own ones and then the shared ones. It may overlap both."""
    cdef intp index, i, j, n_own = own.stop - own.start, n_shared = shared.stop - shared.start
    cdef uint64_t* merged = <uint64_t*>scratch.reserve((n_own + n_shared) * sizeof(Ranked))
    cdef uint64_t own_shift = target.start - own.start, shared_shift = target.start + n_own - shared.start, a, b
    cdef const uint64_t* owns
    cdef const uint64_t* shareds
    for index in range(first, stop):
        owns = <const uint64_t*>own.lists + index * own.stride + own.start
        shareds = <const uint64_t*>shared.lists + index * shared.stride + shared.start
        i = j = 0
        while i < n_own and j < n_shared:
            a, b = owns[i] + own_shift, shareds[j] + shared_shift
            merged[i + j] = min(a, b)
            i += a < b
            j += a >= b
        while i < n_own:
            merged[i + j] = owns[i] + own_shift
            i += 1
        while j < n_shared:
            merged[i + j] = shareds[j] + shared_shift
            j += 1
        memcpy(target.lists + index * target.stride + target.start, merged, (i + j) * sizeof(Ranked))
    return 0
