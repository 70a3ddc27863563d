# Branch and bound over conjunctions of ranges of bins. Each bin is a row of bits, with a run of words for each class.
#
# A selection's merit is its mean score times min(best rows, floor): its worth, but for a constant. Its loss is how far
# its rows' scores fall short of the best score, in all. No part of a selection has more merit than its best rows alone.

cdef enum:
    LONGEST_TREATMENT = 32

MOST_TREATMENT_SIZE = LONGEST_TREATMENT


cdef struct Selection:
    int64_t n_rows
    int64_t n_best
    double loss


cdef struct BinRange:
    int32_t first
    int32_t last


cdef struct TreatmentStep:
    BinRange bins
    Selection selected
    double merit


cdef struct TreatedColumn:
    intp first_bin, stop_bin  # in its level's list of bins
    intp first_step, stop_step
    intp best_step


cdef struct RankedTreatment:
    double merit
    int64_t n_best
    intp size
    intp n_limits  # a range that is open at one end is the easier to read
    uint64_t row_key
    BinRange ranges[LONGEST_TREATMENT]


cdef inline bint outranks(const RankedTreatment* one, const RankedTreatment* other) noexcept nogil:
    if one.merit != other.merit:
        return one.merit > other.merit
    if one.n_best != other.n_best:
        return one.n_best > other.n_best
    return one.size < other.size if one.size != other.size else one.n_limits < other.n_limits


@cython.final
cdef class TreatmentLevel:
    """A node's rows, and the bins, columns and ranges that could still lead somewhere from it."""
    cdef Buffer mask_memory, bin_memory, column_memory, step_memory, key_memory
    cdef TreatmentLevel deeper
    cdef uint64_t* mask
    cdef int32_t* bins
    cdef TreatedColumn* columns
    cdef intp n_columns

    def __init__(self, intp n_words, intp n_bins, intp n_deeper):
        self.mask_memory, self.bin_memory, self.column_memory = Buffer(), Buffer(), Buffer()
        self.step_memory, self.key_memory = Buffer(), Buffer()
        self.mask = <uint64_t*>self.mask_memory.zeros(8 * n_words)
        self.bins = <int32_t*>self.bin_memory.zeros(4 * n_bins)
        self.columns = <TreatedColumn*>self.column_memory.zeros(2 * n_bins * sizeof(TreatedColumn))
        self.deeper = TreatmentLevel(n_words, n_bins, n_deeper - 1) if n_deeper else None

    cdef int sort_columns(self) except -1 nogil:
        """By the merit of their best ranges."""
        cdef intp i, n = self.n_columns
        cdef Keyed* keys = <Keyed*>self.key_memory.reserve(2 * n * sizeof(Keyed))
        cdef TreatedColumn* unsorted = <TreatedColumn*>memcpy(self.columns + n, self.columns, n * sizeof(TreatedColumn))
        for i in range(n):
            keys[i] = Keyed(-(<TreatmentStep*>self.step_memory.data)[unsorted[i].best_step].merit, i)
        keys = sort_keyed(keys, n)
        for i in range(n):
            self.columns[i] = unsorted[keys[i].index]
        return 0


@cython.final
cdef class TreatmentSearch:
    """Keeps the best treatments that select different rows, and in which each range adds to the merit.

    Bins are grouped by column. `joins[i]` says whether a range may run on from bin i to the next.
    """
    cdef const uint64_t[:, ::1] bits
    cdef const uint64_t[::1] everyone
    cdef const int64_t[::1] word_starts
    cdef const int64_t[::1] column_starts
    cdef const uint8_t[::1] joins
    cdef const double[::1] losses
    cdef StopFlag stop
    cdef TreatmentLevel top
    cdef Buffer memory, tally_memory, ranking_memory
    cdef uint64_t* spare
    cdef Selection* tallies
    cdef RankedTreatment* ranking
    cdef BinRange path[LONGEST_TREATMENT]
    cdef intp n_words, best_class, n_wanted, n_ranked, longest, width
    cdef double best_score, floor
    cdef bint is_cut
    cdef Selection whole
    cdef double least_merit  # to enter the ranking, and at just that merit, the fewest best rows
    cdef int64_t least_best, most_nodes
    cdef readonly double baseline_merit, open_merit
    cdef readonly int64_t n_nodes
    cdef readonly bint could_go_deeper

    def __init__(self, bins, const double[::1] scores, double floor, bint is_cut, intp n_wanted, StopFlag stop):
        self.bits, self.everyone, self.word_starts = bins.bits, bins.everyone, bins.word_starts
        self.column_starts, self.joins = bins.column_starts, bins.joins
        self.best_class = np.argmax(scores)
        self.best_score = scores[self.best_class]
        self.losses = self.best_score - np.asarray(scores)
        self.floor, self.is_cut, self.n_wanted, self.stop = floor, is_cut, n_wanted, stop
        self.n_words = self.everyone.shape[0]
        self.memory, self.tally_memory, self.ranking_memory = Buffer(), Buffer(), Buffer()
        self.spare = <uint64_t*>self.memory.reserve(8 * self.n_words)
        self.tallies = <Selection*>self.tally_memory.reserve(self.bits.shape[0] * sizeof(Selection))
        self.whole = self.tally(&self.everyone[0], &self.everyone[0], False)
        self.baseline_merit = self.least_merit = self.merit_of(self.whole)
        self.least_best = self.whole.n_best + 1

    def run(self, intp longest, intp width, int64_t most_nodes):
        """Search treatments of up to so many ranges. A `width` tries only the best range of so many columns a node.

        Afterwards `open_merit` bounds what was left unsearched for want of nodes, and is 0 if nothing was.
        """
        cdef intp i, n_bins = self.bits.shape[0]
        self.longest, self.width, self.most_nodes = longest, width, most_nodes
        self.open_merit, self.could_go_deeper = 0, False
        self.top = TreatmentLevel(self.n_words, n_bins, longest)
        self.top.n_columns = self.column_starts.shape[0] - 1
        for i in range(n_bins):
            self.top.bins[i] = <int32_t>i
        for i in range(self.top.n_columns):
            self.top.columns[i] = TreatedColumn(self.column_starts[i], self.column_starts[i + 1], 0, 0, 0)
        memcpy(self.top.deeper.mask, &self.everyone[0], 8 * self.n_words)
        with nogil:
            self.visit(self.top, 0, self.top.deeper, self.whole, 0)

    def treatments(self):
        """Best first, each as its ranges' first and last bins."""
        cdef intp rank, i
        found = []
        for rank in range(self.n_ranked):
            found.append([])
            for i in range(self.ranking[rank].size):
                found[rank].append((self.ranking[rank].ranges[i].first, self.ranking[rank].ranges[i].last))
        return found

    cdef inline double credit(self, int64_t n_best) noexcept nogil:
        return self.floor if n_best >= self.floor else 0 if self.is_cut else n_best

    cdef inline double merit_of(self, Selection selected) noexcept nogil:
        return (self.best_score - selected.loss / selected.n_rows) * self.credit(selected.n_best)

    cdef inline bint may_enter(self, double merit, int64_t n_best) noexcept nogil:
        return merit > self.least_merit or (merit == self.least_merit and n_best >= self.least_best)

    cdef inline bint has_hope(self, int64_t n_best) noexcept nogil:
        return self.may_enter(self.best_score * self.credit(n_best), n_best)

    cdef inline int64_t count_class(self, const uint64_t* a, const uint64_t* b, intp k) noexcept nogil:
        cdef intp first = self.word_starts[k]
        return count_shared(a + first, b + first, NULL, self.word_starts[k + 1] - first)

    cdef Selection tally(self, const uint64_t* a, const uint64_t* b, bint needs_hope) noexcept nogil:
        cdef int64_t count = self.count_class(a, b, self.best_class)
        cdef Selection selected = Selection(count, count, 0)
        cdef intp k
        if needs_hope and not self.has_hope(count):
            return Selection(0, 0, 0)
        for k in range(self.losses.shape[0]):
            if k != self.best_class:
                count = self.count_class(a, b, k)
                selected.n_rows += count
                selected.loss += count * self.losses[k]
        return selected

    cdef void narrow(self, const uint64_t* mask, BinRange bins, uint64_t* out) noexcept nogil:
        cdef uint64_t inside[BLOCK]
        cdef const uint64_t* row
        cdef intp start = 0, n, i, word
        while start < self.n_words:
            n = min(<intp>BLOCK, self.n_words - start)
            memcpy(inside, &self.bits[bins.first, start], 8 * n)
            for i in range(bins.first + 1, bins.last + 1):
                row = &self.bits[i, start]
                for word in range(n):
                    inside[word] |= row[word]
            for word in range(n):
                out[start + word] = mask[start + word] & inside[word]
            start += n

    cdef Selection select_without(self, intp size, intp left_out) noexcept nogil:
        """Leaves the rows of the path, less one of its ranges, in `spare`."""
        cdef intp i
        memcpy(self.spare, &self.everyone[0], 8 * self.n_words)
        for i in range(size):
            if i != left_out:
                self.narrow(self.spare, self.path[i], self.spare)
        self.n_nodes += size
        return self.tally(self.spare, self.spare, False)

    cdef int offer(self, intp size) except -1 nogil:
        cdef RankedTreatment offered
        cdef Selection selected = self.select_without(size, -1)
        cdef intp i, place = self.n_ranked
        offered.merit, offered.n_best, offered.size = self.merit_of(selected), selected.n_best, size
        offered.row_key = offered.n_limits = 0
        for i in range(self.n_words):
            offered.row_key += scramble(self.spare[i] + scramble(i))
        for i in range(size):
            offered.ranges[i] = self.path[i]
            offered.n_limits += self.joins[self.path[i].last]
            if self.path[i].first:
                offered.n_limits += self.joins[self.path[i].first - 1]
        for i in range(self.n_ranked):
            if self.ranking[i].row_key == offered.row_key:
                place = i
        if place < self.n_ranked and not outranks(&offered, &self.ranking[place]):
            return 0
        for i in range(size):
            if self.merit_of(self.select_without(size, i)) >= offered.merit:
                return 0
        self.ranking = <RankedTreatment*>self.ranking_memory.reserve((self.n_ranked + 1) * sizeof(RankedTreatment))
        self.n_ranked = min(max(self.n_ranked, place + 1), self.n_wanted)
        while place and outranks(&offered, &self.ranking[place - 1]):
            self.ranking[place] = self.ranking[place - 1]
            place -= 1
        self.ranking[place] = offered
        if self.n_ranked == self.n_wanted:
            self.least_merit = self.ranking[self.n_ranked - 1].merit
            self.least_best = self.ranking[self.n_ranked - 1].n_best
        return 0

    cdef int score_ranges(self, TreatmentLevel here, TreatedColumn* column, Selection rows, intp size) except -1 nogil:
        """Offer each range of a column's tallied bins, and list those that are worth refining."""
        cdef TreatmentStep step
        cdef intp first, last, n_steps = column.first_step
        cdef double best_merit = -1, merit_before = self.merit_of(rows)
        for first in range(column.first_bin, column.stop_bin):
            step.selected = Selection(0, 0, 0)
            for last in range(first, column.stop_bin):
                step.bins = BinRange(here.bins[first], here.bins[last])
                step.selected.n_rows += self.tallies[last].n_rows
                step.selected.n_best += self.tallies[last].n_best
                step.selected.loss += self.tallies[last].loss
                self.n_nodes += 1
                # A range that turns away only best rows adds nothing, here or further down.
                if (
                    self.has_hope(step.selected.n_best)
                    and step.selected.n_rows - step.selected.n_best < rows.n_rows - rows.n_best
                ):
                    step.merit = self.merit_of(step.selected)
                    if step.merit > merit_before and self.may_enter(step.merit, step.selected.n_best):
                        self.path[size] = step.bins
                        self.offer(size + 1)
                    if size + 1 == self.longest:
                        self.could_go_deeper = True
                    else:
                        here.step_memory.reserve((n_steps + 1) * sizeof(TreatmentStep))
                        (<TreatmentStep*>here.step_memory.data)[n_steps] = step
                        if step.merit > best_merit:
                            best_merit, column.best_step = step.merit, n_steps
                        n_steps += 1
                if not self.joins[step.bins.last]:
                    break
            if first + 1 < column.stop_bin and self.joins[here.bins[first]] and not self.has_hope(step.selected.n_best):
                break  # the ranges that start later are all parts of this last one
        column.stop_step = n_steps
        return 0

    cdef int visit(
        self, TreatmentLevel above, intp first_column, TreatmentLevel here, Selection rows, intp size
    ) except -1 nogil:
        """Refine the path, whose rows are `here.mask`, by the columns that are listed above from `first_column` on."""
        cdef TreatedColumn column = TreatedColumn(0, 0, 0, 0, 0)
        cdef TreatmentStep step
        cdef intp position, i, n_steps
        cdef int32_t index
        cdef bint is_joined
        here.n_columns = 0
        for position in range(first_column, above.n_columns):
            if self.stop.is_set:
                return 0
            column.first_bin, column.first_step = column.stop_bin, column.stop_step
            is_joined = self.joins[above.bins[above.columns[position].first_bin]]
            for i in range(above.columns[position].first_bin, above.columns[position].stop_bin):
                here.bins[column.stop_bin] = index = above.bins[i]
                self.tallies[column.stop_bin] = self.tally(here.mask, &self.bits[index, 0], not is_joined)
                if is_joined or self.tallies[column.stop_bin].n_rows:
                    column.stop_bin += 1
                else:
                    self.n_nodes += 1
            self.score_ranges(here, &column, rows, size)
            if column.first_step < column.stop_step:
                here.columns[here.n_columns] = column
                here.n_columns += 1
        here.sort_columns()
        for position in range(here.n_columns - 1 if not self.width else min(here.n_columns - 1, self.width)):
            column = here.columns[position]
            n_steps = column.stop_step - column.first_step
            for i in range(1 if self.width else n_steps):
                step = (<TreatmentStep*>here.step_memory.data)[
                    column.first_step + (column.best_step - column.first_step + i) % n_steps]
                if step.selected.n_rows == step.selected.n_best or not self.has_hope(step.selected.n_best):
                    continue
                if self.n_nodes >= self.most_nodes or self.stop.is_set:
                    self.open_merit = max(self.open_merit, self.best_score * self.credit(step.selected.n_best))
                    continue
                self.path[size] = step.bins
                self.narrow(here.mask, step.bins, here.deeper.mask)
                self.visit(here, position + 1, here.deeper, step.selected, size + 1)
        return 0
