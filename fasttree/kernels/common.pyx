# Types, scratch memory and hashing.

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memset

import numpy as np

ctypedef Py_ssize_t intp

ctypedef fused code_t:
    uint8_t
    uint16_t

cdef extern from "intrinsics.h" nogil:
    enum:
        LANES "FT_LANES"
    ctypedef struct Pair "ft_pair":
        int64_t weight
        int64_t amount
    void add_pair "ft_add_pair"(Pair* total, Pair step)
    void prefetch "ft_prefetch"(const void* address)
    int lowest_bit "ft_lowest_bit"(uint64_t word)
    uint64_t popcount "ft_popcount"(uint64_t word)
    uint64_t pack_range "ft_pack_range"(const uint16_t* codes, uint16_t first, uint16_t last)
    void count_lanes "ft_count_lanes"(
        const uint64_t* bits, const uint64_t* a, const uint64_t* b, int64_t n,
        int64_t* under_a, int64_t* under_b)

cdef enum:
    BLOCK = 256  # rows or candidates handled at once, on the stack
    STEPS_AHEAD = 64  # of a sorted list, at which its rows are fetched
    LARGEST_TEST = 128  # so that a row's count of true conditions fits a byte

MAX_TEST_SIZE = LARGEST_TEST


@cython.final
cdef class Buffer:
    """Memory that grows without the GIL. Growing keeps the contents, but may move them."""
    cdef char* data
    cdef intp capacity
    cdef intp used

    def __dealloc__(self):
        free(self.data)

    cdef void* reserve(self, intp n_bytes) except NULL nogil:
        cdef intp capacity
        cdef void* moved
        if n_bytes >= self.capacity:
            capacity = max(n_bytes + 64, 2 * self.capacity)
            moved = realloc(self.data, capacity)
            if moved == NULL:
                with gil:
                    raise MemoryError(f"Could not allocate {capacity:,} bytes")
            self.data = <char*>moved
            self.capacity = capacity
        return self.data

    cdef void* zeros(self, intp n_bytes) except NULL nogil:
        return memset(self.reserve(n_bytes), 0, n_bytes)

    cdef void* append(self, intp n_bytes) except NULL nogil:
        self.reserve(self.used + n_bytes)
        self.used += n_bytes
        return memset(self.data + self.used - n_bytes, 0, n_bytes)

    cdef object to_array(self, dtype):
        return np.frombuffer(<bytearray>self.data[:self.used] if self.used else bytearray(), dtype)


@cython.final
cdef class StopFlag:
    """Set from another thread to make long kernels return early, with results to be discarded."""
    cdef public bint is_set


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """The SplitMix64 hash."""
    x += 0x9e3779b97f4a7c15ULL
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL
    return x ^ (x >> 31)


cdef inline uint8_t has_bit(const uint64_t* words, intp index) noexcept nogil:
    return (words[index >> 6] >> (index & 63)) & 1


cdef inline void set_bit(uint64_t* words, intp index) noexcept nogil:
    words[index >> 6] |= 1ULL << (index & 63)


cdef inline intp words_for(intp n_bits) noexcept nogil:
    return (n_bits + 63) >> 6
