# Sorting, and searching what is sorted.

from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy


cdef struct Keyed:
    double key
    intp index


cdef Keyed* sort_keyed(Keyed* items, intp n) noexcept nogil:
    """A stable merge sort. `items` has room for 2n, and the result is in one of its halves."""
    cdef Keyed* merged = items + n
    cdef intp width = 1, start, left, middle, right, stop, out
    cdef bint from_right
    while width < n:
        start = 0
        while start < n:
            left = out = start
            right = middle = min(start + width, n)
            stop = min(middle + width, n)
            while left < middle and right < stop:
                from_right = items[right].key < items[left].key
                merged[out] = items[left + from_right * (right - left)]
                out += 1
                right += from_right
                left += 1 - from_right
            if left < middle:
                right = left
            memcpy(merged + out, items + right, (stop - out) * sizeof(Keyed))
            start = stop
        items, merged = merged, items
        width *= 2
    return items


cdef inline void count_below(
    const double* ladder, intp n_rungs, const double* values, intp n, int32_t* out
) noexcept nogil:
    """For each value, how many rungs of a sorted ladder are lower. The searches advance together, without branches."""
    cdef intp i
    cdef int32_t half
    memset(out, 0, n * sizeof(int32_t))
    while n_rungs > 0:
        half = <int32_t>((n_rungs + 1) >> 1)
        for i in range(n):
            out[i] += half * (ladder[out[i] + half - 1] < values[i])
        n_rungs -= half


cdef struct Ranked:
    # Sorted as one little-endian word. Keys rise with the values, and 0 is for a missing one.
    uint32_t position
    uint32_t key


cdef inline uint32_t rough_key(double value) noexcept nogil:
    """In the order of the nearest float32."""
    cdef float narrow = <float>value + <float>0
    cdef uint32_t bits
    memcpy(&bits, &narrow, 4)
    return 0 if value != value else bits ^ (<uint32_t>(<int32_t>bits >> 31) | 0x80000000U)


cdef int finish_sorting(Ranked* order, double* values, intp n, Buffer memory) except -1 nogil:
    """Sort the values that share a rough key."""
    cdef intp i, start, stop = 1
    cdef Keyed* run
    while stop < n:
        if values[stop] >= values[stop - 1]:
            stop += 1
            continue
        start = stop
        while start and order[start - 1].key == order[stop].key:
            start -= 1
        while stop < n and order[stop].key == order[start].key:
            stop += 1
        run = <Keyed*>memory.reserve(2 * (stop - start) * sizeof(Keyed))
        for i in range(stop - start):
            run[i] = Keyed(values[start + i], order[start + i].position)
        run = sort_keyed(run, stop - start)
        for i in range(stop - start):
            values[start + i], order[start + i].position = run[i].key, <uint32_t>run[i].index
    return 0


cdef intp sort_values(const double* values, intp n, Ranked* order, double* out, Buffer scratch) except -1 nogil:
    """A stable sort into `order` and `out`. Returns the number of NaNs, which come first and have the key 0."""
    cdef intp i, n_missing = 0
    for i in range(n):
        order[i] = Ranked(<uint32_t>i, rough_key(values[i]))
        n_missing += values[i] != values[i]
    if n > 1:
        with gil:
            np.asarray(<uint64_t[:n]><uint64_t*>order).sort()
    for i in range(n):
        out[i] = values[order[i].position]
    finish_sorting(order + n_missing, out + n_missing, n - n_missing, scratch)
    return n_missing


def sort_entries(const int64_t[::1] starts, double[::1] values, int32_t[::1] ids, intp first, intp stop):
    """Sort some runs of values, and their ids, in place."""
    cdef Buffer memory = Buffer(), scratch = Buffer()
    cdef intp run, i, n, start
    cdef Ranked* order
    cdef double* given
    with nogil:
        for run in range(first, stop):
            start, n = starts[run], starts[run + 1] - starts[run]
            if n < 2:
                continue
            order = <Ranked*>memory.reserve(n * (sizeof(Ranked) + sizeof(double)))
            given = <double*>memcpy(order + n, &values[start], n * sizeof(double))
            sort_values(given, n, order, &values[start], scratch)
            for i in range(n):
                order[i].key = <uint32_t>ids[start + order[i].position]
            for i in range(n):
                ids[start + i] = <int32_t>order[i].key
