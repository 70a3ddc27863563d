# Conditions as bits, and the weight of the rows that meet them.


def pack_conditions(Columns columns, tests, const int32_t[::1] rows, uint64_t[:, :] by_word, intp first, intp stop):
    """Fill words first to stop for each of the tests' conditions. `rows` has 64 rows for each word."""
    cdef TestView view = TestView(tests)
    cdef double values[BLOCK]
    cdef uint8_t flags[BLOCK]
    cdef uint64_t eight, packed
    cdef intp word = first, n_words, index, column, i, byte
    with nogil:
        while word < stop:
            n_words = min(<intp>BLOCK >> 6, stop - word)
            column = -1
            for index in range(view.conditions.shape[0]):
                if view.conditions[index].column != column:
                    column = view.conditions[index].column
                    columns.read(column, &rows[64 * word], 0, 64 * n_words, values)
                memset(flags, 0, BLOCK)
                view.count_values(index, values, 64 * n_words, flags)
                for i in range(n_words):
                    packed = 0
                    for byte in range(8):
                        memcpy(&eight, flags + 64 * i + 8 * byte, 8)  # little-endian
                        packed |= ((eight * 0x0102040810204080ULL) >> 56) << (8 * byte)
                    by_word[word + i, index] = packed
            word += n_words


cdef inline double weigh_words(const uint64_t* mask, const double* weights, intp first, intp stop) noexcept nogil:
    """Rows of one weight are counted as integers, so the sum does not depend on how they lie in the words."""
    cdef double total = 0
    cdef int64_t count = 0
    cdef intp word
    for word in range(first, stop):
        count += popcount(mask[word])
        if word + 1 == stop or weights[word + 1] != weights[word]:
            total += count * weights[word]
            count = 0
    return total


def weigh_masks(const uint64_t[:, ::1] masks, const double[::1] weights, const int64_t[::1] bounds):
    """The weight of each mask's rows in each range of words."""
    result = np.empty((masks.shape[0], bounds.shape[0] - 1))
    cdef double[:, ::1] out = result
    cdef intp i, k
    with nogil:
        for i in range(out.shape[0]):
            for k in range(out.shape[1]):
                out[i, k] = weigh_words(&masks[i, 0], &weights[0], bounds[k], bounds[k + 1])
    return result


cdef void count_listed_words(
    const uint64_t* by_word, intp width, intp n_cuts, const uint64_t* mask, const intp* words, intp n, int64_t* counts
) noexcept nogil:
    cdef const uint64_t* bits[4]
    cdef uint64_t a, b, c, d
    cdef intp start = 0, i, cut
    memset(counts, 0, n_cuts * sizeof(int64_t))
    while start < n:
        for i in range(4):
            bits[i] = by_word + width * words[min(start + i, n - 1)]
        a = mask[words[start]]
        b = mask[words[start + 1]] if start + 1 < n else 0
        c = mask[words[start + 2]] if start + 2 < n else 0
        d = mask[words[start + 3]] if start + 3 < n else 0
        for cut in range(n_cuts):
            counts[cut] += (
                popcount(bits[0][cut] & a) + popcount(bits[1][cut] & b)
                + popcount(bits[2][cut] & c) + popcount(bits[3][cut] & d))
        start += 4


cdef intp list_sampled_words(const uint64_t* mask, intp first, intp stop, intp most_rows, intp* words) noexcept nogil:
    """The words that have any rows, or evenly spaced ones of them if the rows are at least twice `most_rows`."""
    cdef intp word, step, n = 0, n_rows = 0
    for word in range(first, stop):
        words[n] = word
        n += mask[word] != 0
        n_rows += popcount(mask[word])
    step = n_rows // most_rows
    if step > 1:
        n = (n + step - 1) // step
        for word in range(n):
            words[word] = words[word * step]
    return n


def weigh_literals(
    const uint64_t[:, ::1] by_word, intp n_cuts, const uint64_t[:, ::1] masks, const double[::1] weights,
    const int64_t[::1] bounds, intp most_rows
):
    """By mask, range of words and literal: the weight that meets it. A large mask's is estimated from a sample."""
    result = np.zeros((masks.shape[0], bounds.shape[0] - 1, 2 * n_cuts))
    cdef double[:, :, ::1] out = result
    cdef Buffer memory = Buffer()
    cdef int64_t* counts = <int64_t*>memory.reserve(n_cuts * sizeof(int64_t) + (masks.shape[1] + 1) * sizeof(intp))
    cdef intp* words = <intp*>(counts + n_cuts)
    cdef const uint64_t* mask
    cdef double* sums
    cdef double weight, seen, total
    cdef intp i, k, cut, n, start, stop
    cdef int64_t n_rows
    with nogil:
        for i in range(out.shape[0] if n_cuts else 0):
            mask = &masks[i, 0]
            for k in range(out.shape[1]):
                sums = &out[i, k, 0]
                n = list_sampled_words(mask, bounds[k], bounds[k + 1], most_rows, words)
                start, seen = 0, 0
                while start < n:
                    stop, n_rows, weight = start, 0, weights[words[start]]
                    while stop < n and weights[words[stop]] == weight:
                        n_rows += popcount(mask[words[stop]])
                        stop += 1
                    count_listed_words(
                        &by_word[0, 0], by_word.shape[1], n_cuts, mask, words + start, stop - start, counts)
                    for cut in range(n_cuts):
                        sums[2 * cut] += counts[cut] * weight
                        sums[2 * cut + 1] += (n_rows - counts[cut]) * weight
                    seen += n_rows * weight
                    start = stop
                total = weigh_words(mask, &weights[0], bounds[k], bounds[k + 1])
                for cut in range(2 * n_cuts if seen != total else 0):
                    sums[cut] = sums[cut] / seen * total
    return result
