from libc.stdint cimport uint8_t
from libc.string cimport memchr

ctypedef const uint8_t* Text


cdef inline Text find(Text start, Text end, uint8_t byte) noexcept nogil:
    cdef Text found = <Text>memchr(start, byte, end - start)
    return end if found == NULL else found


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - 48) < 10
