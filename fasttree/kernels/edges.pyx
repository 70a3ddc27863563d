# Choosing a column's bins from a sorted sample. A bin holds the values above the edge before it,
# up to its own. A bin that can hold only one value records it, and is never read again raw.

from libc.math cimport INFINITY, NAN, nextafter


cdef struct EdgeList:
    double* edges
    double* values
    intp last  # the last code in use


cdef inline void close_bin(EdgeList* bins, double edge, double only_value) noexcept nogil:
    bins.last += 1
    bins.edges[bins.last] = edge
    bins.values[bins.last] = only_value


cdef inline intp run_end(const double* sample, intp start, intp n) noexcept nogil:
    cdef intp stop = start + 1
    while stop < n and sample[stop] == sample[start]:
        stop += 1
    return stop


cdef void choose_edges(
    const double* sample, intp n, intp max_bins, bint is_everything, bint is_integer, EdgeList* bins
) noexcept nogil:
    cdef intp start = 0, stop, n_distinct = 0, n_heavy = 0, light_rows = n, heavy, light_bins
    cdef intp seen = 0, closed = 0
    cdef double value, below
    while start < n:
        stop = run_end(sample, start, n)
        n_distinct += 1
        if (stop - start) * max_bins > 3 * n:
            n_heavy += 1
            light_rows -= stop - start
        start = stop
    # Setting a value apart takes two bins, unless no other value can lie just below it.
    is_everything = is_everything and n_distinct <= max_bins
    heavy = 0 if is_everything or 2 * n_distinct < max_bins else 3 * n
    light_bins = max_bins - 2 * n_heavy
    start = 0
    while start < n:
        stop = run_end(sample, start, n)
        value = sample[start]
        if (stop - start) * max_bins > heavy:
            below = min(value - 1, nextafter(value, -INFINITY)) if is_integer else nextafter(value, -INFINITY)
            if not is_everything and below < value and (bins.last == 0 or bins.edges[bins.last] < below):
                close_bin(bins, below, NAN)
            close_bin(bins, value, value)
        else:
            seen += stop - start
            if stop < n and closed + 1 < light_bins and (
                n_distinct - n_heavy <= light_bins or seen * light_bins >= (closed + 1) * light_rows
            ):
                close_bin(bins, value, NAN)
                closed += 1
        start = stop
    if bins.last == 0 or not (is_everything or bins.edges[bins.last] == INFINITY):
        close_bin(bins, INFINITY, NAN)
    bins.edges[bins.last] = INFINITY


def find_edges(const double[:, ::1] samples, intp max_bins, bint is_everything, const uint8_t[::1] is_integer):
    """The upper edges and only values of each code, for each row of `samples`, which is sorted with NaN last."""
    found = np.empty((samples.shape[0], 2, max_bins + 1))
    cdef double[:, :, ::1] out = found
    cdef intp[::1] sizes = np.empty(samples.shape[0], np.intp)
    cdef EdgeList bins
    cdef intp column, n
    with nogil:
        for column in range(samples.shape[0]):
            n = samples.shape[1]
            while n and samples[column, n - 1] != samples[column, n - 1]:
                n -= 1
            bins = EdgeList(&out[column, 0, 0], &out[column, 1, 0], -1)
            close_bin(&bins, NAN, NAN)
            choose_edges(&samples[column, 0], n, max_bins, is_everything, is_integer[column], &bins)
            sizes[column] = bins.last + 1
    return [(found[column, 0, :sizes[column]], found[column, 1, :sizes[column]]) for column in range(len(found))]
