# Between runs of item numbers and the caller's own forms: Python collections, and matrices of flags.

from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_GetItem
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.object cimport PyObject
from cpython.set cimport PySet_Add

import gc

cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void* instance)
    object new_frozenset "PyFrozenSet_New"(PyObject* iterable)

cdef enum:
    DIRECT_ITEMS = 1 << 20  # whole numbers below this are looked up in an array
    RUNS_BETWEEN_SIGNALS = 1023


@cython.final
cdef class ItemNumbering:
    """Numbers items in the order in which they are met."""
    cdef dict numbers
    cdef Buffer direct  # by whole number: its item's number plus one, or 0
    cdef Buffer last_runs  # by item: the last run that held it, plus one

    def __init__(self):
        self.numbers, self.direct, self.last_runs = {}, Buffer(), Buffer()

    cdef intp look_up(self, item) except -1:
        cdef PyObject* found = PyDict_GetItemWithError(self.numbers, item)
        if found != NULL:
            return <object>found
        self.last_runs.append(sizeof(intp))
        self.numbers[item] = len(self.numbers)
        return len(self.numbers) - 1

    cdef inline intp number_of(self, item) except -1:
        cdef int overflow
        cdef long long value = PyLong_AsLongLongAndOverflow(item, &overflow) if PyLong_CheckExact(item) else -1
        if not 0 <= value < DIRECT_ITEMS:
            return self.look_up(item)
        if 4 * value >= self.direct.used:
            self.direct.append(4 * value + 4 - self.direct.used)
        cdef int32_t* slot = <int32_t*>self.direct.data + value
        if not slot[0]:
            slot[0] = <int32_t>self.look_up(item) + 1
        return slot[0] - 1


def number_items(collections, as_list):
    """The distinct items, and each collection as a run without repeats. `as_list` converts what is not a list."""
    cdef ItemNumbering numbering = ItemNumbering()
    cdef Buffer starts = Buffer(), items = Buffer()
    cdef intp n_runs = 0, n_items = 0, i, n, n_kept, number
    cdef intp* last_runs
    cdef int32_t* out
    cdef list listed
    starts.append(8)
    for collection in collections:
        if type(collection) is list:
            listed = collection
        elif type(collection) is tuple or type(collection) is set or type(collection) is frozenset:
            listed = list(collection)
        else:
            listed = as_list(collection)
        n = len(listed)
        n_runs += 1
        out = <int32_t*>items.reserve(4 * (n_items + n)) + n_items
        # A load waits for the address of each store before it, so the slow look-ups get a loop without such stores.
        for i in range(n):
            out[i] = <int32_t>numbering.number_of(<object>PyList_GetItem(listed, i))
        last_runs, n_kept = <intp*>numbering.last_runs.data, 0
        for i in range(n):
            number = out[i]
            if last_runs[number] != n_runs:
                last_runs[number], out[n_kept] = n_runs, <int32_t>number
                n_kept += 1
        n_items += n_kept
        (<int64_t*>starts.append(8))[0] = n_items
        if not n_runs & RUNS_BETWEEN_SIGNALS:
            PyErr_CheckSignals()
    items.used = 4 * n_items
    return list(numbering.numbers), starts.to_array(np.int64), items.to_array(np.int32)


def label_runs(list labels, const int64_t[::1] starts, const int32_t[::1] items, const int64_t[::1] chosen):
    """A frozenset of labels for each chosen run."""
    cdef list sets = []
    cdef intp i, at
    # Sets of plain labels can be in no cycle, and the collector would take longer over them than making them does.
    cdef bint is_plain = not any(map(gc.is_tracked, labels))
    for i in range(chosen.shape[0]):
        made = new_frozenset(NULL)
        for at in range(starts[chosen[i]], starts[chosen[i] + 1]):
            PySet_Add(made, <object>PyList_GetItem(labels, items[at]))
        if is_plain:
            PyObject_GC_UnTrack(<void*>made)
        sets.append(made)
        if not i & RUNS_BETWEEN_SIGNALS:
            PyErr_CheckSignals()
    return sets


cdef inline uint64_t nonzero_bytes(uint64_t word) noexcept nogil:
    """A bit for each of eight little-endian bytes."""
    word = (((word & 0x7f7f7f7f7f7f7f7fULL) + 0x7f7f7f7f7f7f7f7fULL) | word) & 0x8080808080808080ULL
    return ((word >> 7) * 0x0102040810204080ULL) >> 56


def list_flags(const uint8_t[:, ::1] flags):
    """How many flags each row has set, and their columns."""
    lengths = np.empty(flags.shape[0], np.int64)
    cdef int64_t[::1] length_of = lengths
    cdef Buffer found = Buffer()
    cdef intp row, block, i, first, n = 0, width = flags.shape[1]
    cdef const uint8_t* cells
    cdef int32_t* out
    cdef uint64_t words[8]
    cdef uint64_t mask
    with nogil:
        for row in range(flags.shape[0]):
            cells, first = &flags[row, 0], n
            out = <int32_t*>found.reserve(4 * (n + width + 1))
            for block in range(words_for(width)):
                if 64 * block + 64 <= width:
                    memcpy(words, cells + 64 * block, 64)
                else:
                    memcpy(memset(words, 0, 64), cells + 64 * block, width & 63)
                mask = 0
                if words[0] | words[1] | words[2] | words[3] | words[4] | words[5] | words[6] | words[7]:
                    for i in range(8):
                        mask |= nonzero_bytes(words[i]) << (8 * i)
                while mask:
                    out[n] = <int32_t>(64 * block + lowest_bit(mask))
                    n += 1
                    mask &= mask - 1
            length_of[row] = n - first
    found.used = 4 * n
    return lengths, found.to_array(np.int32)
