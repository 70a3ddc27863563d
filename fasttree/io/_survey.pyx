"""Quick passes over delimited text: for what pyarrow would misread without an error, and for its few labels."""

import numpy as np

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcmp

from fasttree.io.scanning cimport Text, find, is_digit

cdef enum:
    MOST_SPELLINGS = 4096
    SLOT_BITS = 14

cdef struct Spelling:
    uint64_t key
    Text text
    int32_t size
    int32_t number  # from 1; 0 in an empty slot

cpdef enum Quoting:
    ONE_LINE
    MANY_LINES
    IRREGULAR


cdef inline bint ends_field(Text at, Text end, uint8_t separator) noexcept nogil:
    return at == end or at[0] == separator or at[0] == c"\n" or at[0] == c"\r"


def count_lines(const uint8_t[::1] data, Py_ssize_t start):
    """The lines from that byte on, empty ones too."""
    cdef Text text = &data[0]
    cdef Py_ssize_t block, i, last = len(data) - 1, count = start <= last
    cdef uint8_t ends  # a narrow counter keeps the vectors full
    with nogil:
        for block in range(start, last, 192):
            ends = 0
            for i in range(block, min(block + 192, last)):
                ends += (text[i] == c"\n") | ((text[i] == c"\r") & (text[i + 1] != c"\n"))
            count += ends
    return count


def has_padded_number(const uint8_t[::1] data, uint8_t separator):
    """Whether any field may be like 007 or 0x1F, which pyarrow would take for a number."""
    cdef Text text = &data[0], end = text + len(data), at
    cdef Py_ssize_t start, stop, i, last = len(data) - 1
    cdef uint8_t is_near, before
    cdef bint is_found = False
    with nogil:
        for start in range(0, last, 512):
            # This loop has no branch, so that it is vectorised. It rules out nearly every stretch but the outer two.
            stop, is_near = min(start + 512, last), start == 0 or start + 512 >= last
            for i in range(start, start if is_near else stop):
                before = text[i - 1]
                is_near |= ((text[i] == c"0") & ((before <= c'"') | (before == separator))
                            & (is_digit(text[i + 1]) | ((text[i + 1] | 32) == c"x")) & (text[i + 2] != c":"))
            for i in range(start, stop if is_near else start):
                if text[i] == c"0" and (i == 0 or text[i - 1] <= c'"' or text[i - 1] == separator):
                    at = text + i + 1
                    while at < end and is_digit(at[0]):
                        at += 1
                    if at == text + i + 1:
                        is_found |= at[0] | 32 == c"x"
                    else:
                        is_found |= at == end or at[0] <= c'"' or at[0] == separator
            if is_found:
                break
    return is_found


def survey_quotes(const uint8_t[::1] data, uint8_t separator):
    """IRREGULAR if pyarrow would misread a quote without a word: one after a space, or one that is left open."""
    cdef Text text = &data[0], end = text + len(data), at = text
    cdef Quoting quoting = ONE_LINE
    cdef bint has_break
    with nogil:
        while quoting != IRREGULAR:
            at = find(at, end, c'"')
            if at == end:
                break
            at += 1
            if at - 1 > text and not ends_field(at - 2, end, separator):
                quoting = IRREGULAR if (at - 2)[0] == c" " else quoting
                continue
            has_break = False
            while at < end and (at[0] != c'"' or (at + 1 < end and at[1] == c'"')):
                has_break |= (at[0] == c"\n") | (at[0] == c"\r")
                at += 1 + (at[0] == c'"')
            if at == end or not ends_field(at + 1, end, separator):
                quoting = IRREGULAR
            elif has_break:
                quoting = MANY_LINES
            at += at < end
    return quoting


def number_spellings(list chunks, Py_ssize_t n_rows):
    """Each row's number among the distinct values, and the first row of each; or None if there are thousands.

    A chunk is the offsets and bytes of an Arrow string array. Arrow's own encoding takes as long as parsing the file.
    """
    places, firsts = np.empty(n_rows, np.int16), np.empty(MOST_SPELLINGS, np.int64)
    cdef uint8_t[::1] memory = np.zeros(sizeof(Spelling) << SLOT_BITS, np.uint8)
    cdef Spelling* table = <Spelling*>&memory[0]
    cdef Spelling* entry
    cdef int16_t[::1] place_of = places
    cdef int64_t[::1] first_of = firsts
    cdef const int32_t[::1] offsets
    cdef const uint8_t[::1] characters
    cdef Py_ssize_t row = 0, i, j
    cdef int32_t count = 0, size
    cdef uint64_t key, slot
    cdef Text text, start = NULL
    for offsets, characters in chunks:
        if characters.shape[0]:
            start = &characters[0]
        with nogil:
            for i in range(offsets.shape[0] - 1):
                text, size = start + offsets[i], offsets[i + 1] - offsets[i]
                key = 0
                for j in range(size):
                    key = key * 257 + text[j]  # up to 7 bytes, no two values of one size share a key
                slot = (key * 0x9E3779B97F4A7C15ULL) >> (64 - SLOT_BITS)
                entry = &table[slot]
                while entry.number and (entry.key != key or entry.size != size
                                        or (size > 7 and memcmp(entry.text, text, size))):
                    slot = (slot + 1) % (1 << SLOT_BITS)
                    entry = &table[slot]
                if not entry.number:
                    if count == MOST_SPELLINGS:
                        with gil:
                            return None
                    first_of[count] = row
                    count += 1
                    entry[0] = Spelling(key, text, size, count)
                place_of[row] = entry.number - 1
                row += 1
    return places, firsts[:count]
