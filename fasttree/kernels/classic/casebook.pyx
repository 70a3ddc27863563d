# A training table as ID3, C4.5 and PART read it: exact codes for some columns, and sorted lists for others.

from libc.math cimport isfinite

cdef enum:
    NUMERIC, NOMINAL, FLAG  # a flag is a Boolean: it is scored as a category, and tested as a number

cdef enum:
    MOST_EXACT_CODES = 255
    COLUMNS_A_PASS = 32
    # Rows for each stored value, from which a sparse column is scattered: if it has many values, and in any case.
    SPARSE_FOR_LISTS = 8
    SPARSE_FOR_CODES = 128

cdef double SLACK = 1e-6  # weights, gains and ratios this close are equal
cdef double NARROWEST_GAP = 1e-5  # between values that a threshold may part, times min(1, the column's range)


cdef struct Case:
    int32_t row
    int32_t label
    double weight

CASE = np.dtype([("row", "i4"), ("label", "i4"), ("weight", "f8")])


cdef struct Crowd:
    # A range of a block, in its cases and in each of its lists. A list's positions are those of cases in the block.
    Case* cases
    Ranked* lists
    intp stride
    intp start
    intp stop


cdef struct Trait:
    double scale  # of the tolerances on values
    # Keys this far apart may have a threshold between them, and those further apart than `near` surely may.
    uint32_t far
    uint32_t near
    int32_t kind
    int32_t n_values  # of a number, counted only until they are too many to code
    int32_t has_missing
    int32_t is_averaged  # whether its gain enters the mean that a test must reach

TRAIT = np.dtype([("scale", "f8"), ("far", "u4"), ("near", "u4"), ("kind", "i4"), ("n_values", "i4"),
                  ("has_missing", "i4"), ("is_averaged", "i4")])


cdef inline double scale_of(const double* ladder, intp n) noexcept nogil:
    cdef intp first = 0
    while first < n and not isfinite(ladder[first]):
        first += 1
    while first < n and not isfinite(ladder[n - 1]):
        n -= 1
    return min(1.0, ladder[n - 1] - ladder[first]) if first < n else 0


@cython.final
cdef class Casebook:
    """Call `survey` on all columns, then `arrange`, then `encode` on all rows, `sort` on all lists, and `scatter`."""
    cdef Columns columns
    cdef Case[::1] cases
    cdef Trait[::1] traits
    cdef uint8_t[::1] is_used  # by row
    cdef intp n_classes, most_values
    cdef double[:, ::1] ladders  # by coded number: its values, rising
    cdef intp n_coded, n_listed, n_scattered, n_slots, n_nominal_slots
    cdef int32_t[::1] coded, listed, scattered  # their columns
    cdef ScatteredValues scattered_values
    cdef int32_t[::1] offsets  # by coded column: the slot of its code 0, which is for missing values
    cdef uint8_t[:, ::1] codes
    cdef object lists
    cdef Crowd everyone
    cdef double rounder, quantum
    cdef double[::1] terms  # x log2 x, of small whole numbers
    cdef bint is_whole

    def __init__(self, Columns columns, cases, traits, intp n_classes, intp most_values):
        self.columns, self.cases, self.traits, self.n_classes = columns, cases, traits, n_classes
        self.most_values = min(most_values, <intp>MOST_EXACT_CODES)
        self.is_used = np.zeros(columns.n_rows, np.uint8)
        self.ladders = np.empty((columns.n_columns, self.most_values + 1))
        traits["n_values"][self._are_sparse(SPARSE_FOR_CODES)] = self.most_values + 1
        total = float(cases["weight"].sum())
        self.rounder = 2.0 ** int(total).bit_length()
        self.quantum = self.rounder * 2.0 ** -52
        self.terms = np.empty(min(int(total) + 1, 1 << 16))
        cdef intp i
        self.is_whole = True
        for i in range(self.cases.shape[0]):
            self.is_used[self.cases[i].row] = True
            self.cases[i].weight = self.part_of(self.cases[i].weight, 1)
            self.is_whole &= self.cases[i].weight == <int64_t>self.cases[i].weight
        for i in range(self.terms.shape[0]):
            self.terms[i] = xlog2x(<int32_t>i)

    def _are_sparse(self, intp rows_a_value):
        layouts = np.asarray(self.columns.layouts)
        return (layouts[:, 3] != 0) & (layouts[:, 4] * rows_a_value <= self.cases.shape[0])

    cdef inline double part_of(self, double weight, double share) noexcept nogil:
        """Weights are multiples of a quantum, so that they add and subtract exactly, in any order."""
        return max((weight * share + self.rounder) - self.rounder, self.quantum)

    cdef inline double value_at(self, intp column, intp row) noexcept nogil:
        cdef double value
        self.columns.read(column, NULL, row, 1, &value)
        return value

    def survey(self, intp first, intp stop):
        """Find the values of each numeric column that has few."""
        cdef intp column, start
        with nogil:
            while first < stop:
                start = 0
                while start < self.columns.n_rows:
                    for column in range(first, min(first + COLUMNS_A_PASS, stop)):
                        if self.traits[column].kind == NUMERIC and self.traits[column].n_values <= self.most_values:
                            self.note_values(column, start, min(<intp>BLOCK, self.columns.n_rows - start))
                    start += BLOCK
                first += COLUMNS_A_PASS

    cdef void note_values(self, intp column, intp start, intp n) noexcept nogil:
        cdef double values[BLOCK]
        cdef int32_t places[BLOCK]
        cdef double* ladder = &self.ladders[column, 0]
        cdef intp i, j, size = self.traits[column].n_values
        cdef int32_t place
        self.columns.read(column, NULL, start, n, values)
        count_below(ladder, size, values, n, places)
        ladder[size] = NAN
        for i in range(n):
            if ladder[places[i]] == values[i] or values[i] != values[i] or not self.is_used[start + i]:
                continue
            count_below(ladder, size, values + i, 1, &place)
            if place < size and ladder[place] == values[i]:
                continue
            size += 1
            if size > self.most_values:
                break
            for j in range(size, place, -1):
                ladder[j] = ladder[j - 1]
            ladder[place] = values[i]
        self.traits[column].n_values = <int32_t>size

    def arrange(self):
        """Returns how many columns are coded, listed and scattered."""
        traits = np.asarray(self.traits)
        sizes, is_number = traits["n_values"], traits["kind"] == NUMERIC
        is_coded = sizes <= self.most_values
        coded = np.append(np.flatnonzero(is_coded & ~is_number), np.flatnonzero(is_coded & is_number))
        is_sparse = self._are_sparse(SPARSE_FOR_LISTS)
        self.coded, self.listed = coded.astype(np.int32), np.flatnonzero(~is_coded & ~is_sparse).astype(np.int32)
        self.scattered = np.flatnonzero(~is_coded & is_sparse).astype(np.int32)
        self.offsets = np.append(0, np.cumsum(sizes[coded] + 1)).astype(np.int32)
        self.n_coded, self.n_listed, self.n_scattered = len(coded), len(self.listed), len(self.scattered)
        self.n_slots = self.offsets[self.n_coded]
        self.n_nominal_slots = self.offsets[<intp>np.count_nonzero(is_coded & ~is_number)]
        self.codes = np.empty((self.columns.n_rows, self.n_coded), np.uint8)
        self.lists = np.empty((self.n_listed, self.cases.shape[0]), np.uint64)
        self.everyone = Crowd(
            &self.cases[0], <Ranked*><uintptr_t>self.lists.ctypes.data, self.cases.shape[0], 0, self.cases.shape[0])
        cdef intp column
        for column in np.flatnonzero(is_coded & is_number).tolist():
            self.traits[column].scale = scale_of(&self.ladders[column, 0], self.traits[column].n_values)
        return self.n_coded, self.n_listed, self.n_scattered

    def encode(self, intp start, intp stop):
        cdef double values[BLOCK]
        cdef int32_t codes[BLOCK]
        cdef intp i, index, n, column, width = self.n_coded
        cdef int32_t size
        cdef uint8_t* out
        cdef bint has_missing
        with nogil:
            while start < stop:
                n = min(<intp>BLOCK, stop - start)
                for index in range(width):
                    column, has_missing, out = self.coded[index], False, &self.codes[start, index]
                    size = self.traits[column].n_values
                    self.columns.read(column, NULL, start, n, values)
                    if self.traits[column].kind == NOMINAL:
                        for i in range(n):
                            codes[i] = <int32_t>values[i]
                    elif self.traits[column].kind == FLAG:
                        for i in range(n):
                            codes[i] = (values[i] == values[i]) + (values[i] > 0)
                    else:
                        count_below(&self.ladders[column, 0], size - 1, values, n, codes)
                        for i in range(n):
                            codes[i] += values[i] == values[i]
                    for i in range(n):
                        has_missing |= codes[i] == 0
                    for i in range(n):
                        out[i * width] = <uint8_t>codes[i]
                    if has_missing:
                        self.traits[column].has_missing = True
                start += n

    def sort(self, intp first, intp stop):
        cdef Buffer memory = Buffer(), run_memory = Buffer()
        cdef intp i, index, column, n = self.cases.shape[0], n_missing
        cdef double* by_row = <double*>memory.reserve((self.columns.n_rows + n) * sizeof(double))
        cdef double* values = by_row + self.columns.n_rows
        cdef Ranked* order
        cdef Trait* trait
        with nogil:
            for index in range(first, stop):
                column, order = self.listed[index], self.everyone.lists + index * n
                trait = &self.traits[column]
                self.columns.read(column, NULL, 0, self.columns.n_rows, by_row)
                for i in range(n):
                    values[i] = by_row[self.cases[i].row]
                n_missing = sort_values(values, n, order, by_row, run_memory)
                if trait.kind == NOMINAL:
                    for i in range(n):
                        order[i].key = <uint32_t>by_row[i]
                else:
                    space_keys(order + n_missing, by_row + n_missing, n - n_missing, trait)
                trait.has_missing = order[0].key == 0

    def scatter(self):
        self.scattered_values = ScatteredValues(self)

    def lower_to_values(self, intp column, const double[::1] bounds):
        """For each of some rising bounds, the largest training value that does not pass it."""
        cdef double values[BLOCK]
        cdef int32_t places[BLOCK]
        cdef intp i, n, start = 0, size = self.traits[column].n_values
        if size <= self.most_values:
            ladder = np.asarray(self.ladders[column, :size])
            return ladder[ladder.searchsorted(bounds, "right") - 1]
        cdef double[::1] largest = np.full(bounds.shape[0] + 1, -INFINITY)
        with nogil:
            while start < self.columns.n_rows:
                n = min(<intp>BLOCK, self.columns.n_rows - start)
                self.columns.read(column, NULL, start, n, values)
                count_below(&bounds[0], bounds.shape[0], values, n, places)
                for i in range(n):
                    if values[i] > largest[places[i]] and self.is_used[start + i]:
                        largest[places[i]] = values[i]
                start += n
        return np.maximum.accumulate(largest[:bounds.shape[0]])


cdef void space_keys(Ranked* order, const double* values, intp n, Trait* trait) noexcept nogil:
    """Space the keys as close values are spaced, so that keys alone nearly always tell if a gap is wide enough."""
    trait.scale = scale_of(values, n)
    cdef double gap = NARROWEST_GAP * trait.scale, widest = <double>(0xfffffffeU // n - 1)
    cdef double density = min(widest / 2 / max(gap, TINY), 1e300)
    cdef uint32_t key = 1, far = 0xffffffffU, near = 0
    cdef intp i, beyond = 0
    order[0].key = key
    for i in range(1, n):
        if values[i] > values[i - 1]:
            key += 1 + <uint32_t>min((values[i] - values[i - 1]) * density, widest)
        order[i].key = key
    for i in range(n):
        while beyond < n and not values[i] + gap < values[beyond]:
            beyond += 1
        near = max(near, <uint32_t>(order[beyond - 1].key - order[i].key))
        if beyond < n:
            far = min(far, <uint32_t>(order[beyond].key - order[i].key))
    trait.far, trait.near = far, near
