"""Quick passes over delimited text, for what pyarrow would misread without an error."""

from libc.stdint cimport uint8_t

from fasttree.io.scanning cimport Text, find, is_digit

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
