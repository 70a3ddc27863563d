# A stable sort of long arrays of floats.

cdef enum:
    RADIX_BITS = 11
    RADIX_SIZE = 2048
    RADIX_DIGITS = 6
    LEAST_FOR_RADIX = 400


cdef inline uint64_t key_of_float(double value) noexcept nogil:
    """Unsigned, and in the floats' order. Zeros of both signs agree, and trailing zero bits stay zero."""
    cdef uint64_t bits, top = 1ULL << 63
    memcpy(&bits, &value, 8)
    cdef uint64_t sign = <uint64_t>0 - (bits >> 63)
    return top + (((bits & ~top) ^ sign) - sign)


cdef inline intp digit_of_float(double value, intp digit) noexcept nogil:
    return (key_of_float(value) >> (RADIX_BITS * digit)) & (RADIX_SIZE - 1)


cdef int sort_by_radix(double* values, int32_t* ids, intp n, Buffer scratch) except -1 nogil:
    """Sort values, none NaN, and their ids in place."""
    cdef intp i, digit, place
    cdef Keyed* items
    if n < LEAST_FOR_RADIX:
        items = <Keyed*>scratch.reserve(2 * n * sizeof(Keyed))
        for i in range(n):
            items[i] = Keyed(values[i], ids[i])
        items = sort_keyed(items, n)
        for i in range(n):
            values[i], ids[i] = items[i].key, <int32_t>items[i].index
        return 0
    cdef double* source = values
    cdef double* target = <double*>scratch.reserve(12 * n + RADIX_DIGITS * RADIX_SIZE * sizeof(int32_t))
    cdef int32_t* source_ids = ids
    cdef int32_t* target_ids = <int32_t*>(target + n)
    cdef int32_t* counts = <int32_t*>memset(target_ids + n, 0, RADIX_DIGITS * RADIX_SIZE * sizeof(int32_t))
    cdef int32_t* places
    cdef int32_t total, id
    cdef uint64_t key, varying = 0
    cdef double value
    for i in range(n):
        varying |= key_of_float(values[i]) ^ key_of_float(values[0])
    for i in range(n):
        key = key_of_float(values[i])
        for digit in range(RADIX_DIGITS):
            if (varying >> (RADIX_BITS * digit)) & (RADIX_SIZE - 1):
                counts[digit * RADIX_SIZE + ((key >> (RADIX_BITS * digit)) & (RADIX_SIZE - 1))] += 1
    for digit in range(RADIX_DIGITS):
        if not (varying >> (RADIX_BITS * digit)) & (RADIX_SIZE - 1):
            continue
        places, total = counts + digit * RADIX_SIZE, 0
        for i in range(RADIX_SIZE):
            places[i], total = total, total + places[i]
        for i in range(n):
            value, id = source[i], source_ids[i]
            place = places[digit_of_float(value, digit)]
            places[digit_of_float(value, digit)] = <int32_t>place + 1
            target[place], target_ids[place] = value, id
        source, target, source_ids, target_ids = target, source, target_ids, source_ids
    if source != values:
        memcpy(values, source, n * sizeof(double))
        memcpy(ids, source_ids, n * sizeof(int32_t))
    return 0


def sort_entries(const int64_t[::1] starts, double[::1] values, int32_t[::1] ids, intp first, intp stop):
    """Sort the entries of each term in a range by value."""
    cdef Buffer scratch = Buffer()
    cdef intp term
    with nogil:
        for term in range(first, stop):
            if starts[term] < starts[term + 1]:
                sort_by_radix(&values[starts[term]], &ids[starts[term]], starts[term + 1] - starts[term], scratch)
