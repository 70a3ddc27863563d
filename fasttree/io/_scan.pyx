"""The words and rows of ARFF and C4.5 files."""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memmove

from fasttree.io.scanning cimport Text, find, is_digit

cpdef enum Role:  # of a column
    NUMBER
    LEVEL
    WORD

cpdef enum Fault:
    NO_FAULT
    OPEN_QUOTE
    TOO_FEW
    TOO_MANY
    UNDECLARED
    BAD_INDEX
    BAD_BRACE

cpdef enum Mark:  # what kind of word an ARFF word is, or what ended a C4.5 word
    NO_WORD
    BARE
    QUOTED
    UNCLOSED
    OPEN
    CLOSE
    COMMA
    COLON
    STOP
    LINE_END

cdef struct Cursor:
    Text at
    Text end  # of the line
    uint8_t* spare  # room for a word whose escapes have been undone
    Text word
    Py_ssize_t size
    bint is_missing

cdef struct Lines:
    Text at
    Text end
    Text line_feed  # the next one, kept so that a file without any is not searched again for each line

cdef struct Leftovers:
    int32_t* ends
    int32_t* rows
    int32_t* columns
    uint8_t* characters
    Py_ssize_t count

cdef double[23] POWERS_OF_TEN = [float(10**power) for power in range(23)]
cdef uint8_t[256] PARTS_WORDS = [byte <= 32 or byte == ord(",") for byte in range(256)]
cdef uint8_t[256] ENDS_WORD = [byte <= 32 or byte in b",{}" for byte in range(256)]


cdef inline bint next_line(Lines* lines, Cursor* cursor, bint is_c45) noexcept nogil:
    """Put the cursor on the next line, and say whether that line holds a row."""
    if lines.line_feed <= lines.at:
        lines.line_feed = find(lines.at, lines.end, c"\n")
    cursor.at, cursor.end = lines.at, find(lines.at, lines.line_feed, c"\r")
    lines.at = cursor.end + 1 + (cursor.end + 1 == lines.line_feed)
    cdef Text first = cursor.at
    while first < cursor.end and PARTS_WORDS[first[0]]:
        first += 1
    return first < cursor.end and first[0] != (c"|" if is_c45 else c"%")


cdef Mark quoted_word(Cursor* cursor) noexcept nogil:
    cdef uint8_t quote = cursor.at[0], byte
    cdef Text at = cursor.at + 1
    cdef Py_ssize_t size = 0
    while at < cursor.end and at[0] != quote:
        byte = at[0]
        if byte == c"\\" and at + 1 < cursor.end:
            at += 1
            byte = c"\n" if at[0] == c"n" else c"\r" if at[0] == c"r" else c"\t" if at[0] == c"t" else at[0]
        cursor.spare[size] = byte
        size += 1
        at += 1
    cursor.word, cursor.size, cursor.is_missing = cursor.spare, size, False
    cursor.at = at + (at < cursor.end)
    return QUOTED if at < cursor.end else UNCLOSED


cdef inline Mark arff_word(Cursor* cursor) noexcept nogil:
    """Commas and blanks both part words. A % starts a comment where a word could start."""
    cdef Text at = cursor.at, end = cursor.end
    while at < end and PARTS_WORDS[at[0]]:
        at += 1
    cursor.word, cursor.at, cursor.size = at, at, 0
    if at == end or at[0] == c"%":
        return NO_WORD
    if at[0] == c"'" or at[0] == c'"':
        return quoted_word(cursor)
    if ENDS_WORD[at[0]]:
        cursor.at, cursor.size = at + 1, 1
        return OPEN if at[0] == c"{" else CLOSE
    at += 1
    while at < end and not ENDS_WORD[at[0]]:
        at += 1
    cursor.at, cursor.size = at, at - cursor.word
    cursor.is_missing = cursor.size == 1 and cursor.word[0] == c"?"
    return BARE


cdef Mark c45_word(Cursor* cursor, bint is_header) noexcept nogil:
    """A word may hold blanks, which count as one, and full stops that no blank follows."""
    cdef Py_ssize_t size = 0
    cdef Mark mark = LINE_END
    cdef bint has_gap = False, has_escape = False
    cdef uint8_t byte
    while cursor.at < cursor.end and cursor.at[0] != c"|":
        byte = cursor.at[0]
        cursor.at += 1
        if byte <= 32:
            has_gap = size > 0
            continue
        if byte == c"," or (byte == c":" and is_header):
            mark = COMMA if byte == c"," else COLON
            break
        if byte == c"." and (cursor.at == cursor.end or cursor.at[0] <= 32 or cursor.at[0] == c"|"):
            mark = STOP
            break
        if byte == c"\\" and cursor.at < cursor.end:
            byte, has_escape = cursor.at[0], True
            cursor.at += 1
        cursor.spare[size] = c" "
        size += has_gap
        cursor.spare[size] = byte
        size, has_gap = size + 1, False
    cursor.word, cursor.size = cursor.spare, size
    cursor.is_missing = size == 0 or (size == 1 and cursor.word[0] == c"?" and not has_escape)
    return NO_WORD if size == 0 and mark == LINE_END else mark


def split_words(bytes line, bint is_c45):
    """Each word of a header line, with its Mark."""
    cdef uint8_t[::1] spare = np.empty(len(line) + 1, np.uint8)
    cdef Cursor cursor = Cursor(<Text>line, <Text>line + len(line), &spare[0], NULL, 0, False)
    words = []
    while mark := (c45_word(&cursor, True) if is_c45 else arff_word(&cursor)):
        words.append((cursor.word[:cursor.size].decode(), mark))
    return words


def count_rows(const uint8_t[::1] data, Py_ssize_t start, Py_ssize_t stop, bint is_c45):
    """The rows and the lines in a stretch of whole lines."""
    cdef Lines lines = Lines(&data[start], &data[start] + (stop - start), &data[start])
    cdef Cursor cursor
    cdef Py_ssize_t n_rows = 0, n_lines = 0
    with nogil:
        while lines.at < lines.end:
            n_rows += next_line(&lines, &cursor, is_c45)
            n_lines += 1
    return n_rows, n_lines


cdef inline bint read_short_number(Text at, Text end, double* number) noexcept nogil:
    """Up to 15 digits and their power of ten are both exact as doubles, so one division rounds correctly."""
    cdef bint is_negative = at < end and at[0] == c"-"
    cdef int64_t digits = 0
    cdef Text point = NULL
    at += is_negative
    if not 0 < end - at <= 15:
        return False
    if end - at == 1 and not is_digit(at[0]):
        return False
    while at < end:
        if is_digit(at[0]):
            digits = 10 * digits + (at[0] - 48)
        elif at[0] == c"." and point == NULL:
            point = at
        else:
            return False
        at += 1
    number[0] = (1 - 2 * is_negative) * (digits if point == NULL else digits / POWERS_OF_TEN[end - point - 1])
    return True


cdef inline uint32_t hash_word(Text word, Py_ssize_t size, Py_ssize_t column) noexcept nogil:
    cdef uint64_t state = (column + 1) * 0x9E3779B97F4A7C15ULL
    cdef Py_ssize_t i
    for i in range(size):
        state = (state ^ word[i]) * 0x9E3779B97F4A7C15ULL
    return state >> 32


cdef class RowScanner:
    """Fills `numbers` and `codes`, which are by slot and row and start as zeros: the values that a sparse row omits.

    The last column is the rows' weight. A missing value's code is -1, and the code of any WORD is 1.
    Threads may scan different rows at once.
    """

    cdef const uint8_t[::1] roles
    cdef const int32_t[::1] slots
    cdef double[:, ::1] numbers
    cdef int32_t[:, ::1] codes
    cdef int64_t[::1] row_lines
    cdef bint is_c45
    cdef Py_ssize_t n_columns
    cdef const uint8_t[::1] spellings
    cdef int64_t[:, ::1] levels  # a hash table of: column + 1, code, start in the spellings, size
    cdef uint32_t mask

    def __init__(self, roles, slots, list levels, numbers, codes, row_lines, bint is_c45):
        """`levels` has the column, code and bytes of each declared level."""
        self.roles, self.slots, self.numbers, self.codes, self.row_lines = roles, slots, numbers, codes, row_lines
        self.is_c45, self.n_columns = is_c45, len(roles) - 1
        self.spellings = b"".join([level[2] for level in levels]) + b" "
        self.mask = (4 << len(levels).bit_length()) - 1
        self.levels = np.zeros((self.mask + 1, 4), np.int64)
        cdef int64_t start = 0
        cdef int64_t* entry
        for column, code, spelling in levels:
            entry = self.find_level(<bytes>spelling, len(spelling), column)
            entry[0], entry[1], entry[2], entry[3] = column + 1, code, start, len(spelling)
            start += len(spelling)

    cdef inline int64_t* find_level(self, Text word, Py_ssize_t size, Py_ssize_t column) noexcept nogil:
        """The level's entry, or the empty one where it would go."""
        cdef uint32_t place = hash_word(word, size, column)
        cdef int64_t* entry
        cdef Text spelling
        while True:
            entry = &self.levels[place & self.mask, 0]
            if entry[0] == column + 1 and entry[3] == size:
                spelling = &self.spellings[entry[2]]
                if spelling[0] == word[0] if size == 1 else memcmp(spelling, word, size) == 0:
                    return entry
            elif entry[0] == 0:
                return entry
            place += 1

    cdef inline Fault store(self, Cursor* cursor, Py_ssize_t row, Py_ssize_t column, Leftovers* left) noexcept nogil:
        cdef uint8_t role = self.roles[column]
        cdef int32_t slot = self.slots[column]
        cdef int64_t* entry
        if role == NUMBER:
            if cursor.is_missing:
                self.numbers[slot, row] = NAN
                return NO_FAULT
            if read_short_number(cursor.word, cursor.word + cursor.size, &self.numbers[slot, row]):
                return NO_FAULT
        elif cursor.is_missing:
            self.codes[slot, row] = -1
            return NO_FAULT
        elif role == LEVEL:
            entry = self.find_level(cursor.word, cursor.size, column)
            self.codes[slot, row] = <int32_t>entry[1]
            return NO_FAULT if entry[0] else UNDECLARED
        else:
            self.codes[slot, row] = 1
        memmove(cursor.spare, cursor.word, cursor.size)
        cursor.spare += cursor.size
        left.rows[left.count], left.columns[left.count] = <int32_t>row, <int32_t>column
        left.count += 1
        left.ends[left.count] = <int32_t>(cursor.spare - left.characters)
        return NO_FAULT

    cdef Fault sparse_values(self, Cursor* cursor, Py_ssize_t row, Py_ssize_t* column, Leftovers* left) noexcept nogil:
        cdef double index, last = -1
        cdef Mark mark
        cdef Fault fault
        while True:
            mark, column[0] = arff_word(cursor), -1
            if mark != BARE:
                return NO_FAULT if mark == CLOSE else BAD_BRACE
            if not read_short_number(cursor.word, cursor.at, &index):
                return BAD_INDEX
            if not (last < index < self.n_columns and index == <int64_t>index):
                return BAD_INDEX
            mark, last, column[0] = arff_word(cursor), index, <Py_ssize_t>index
            if mark != BARE and mark != QUOTED:
                return OPEN_QUOTE if mark == UNCLOSED else TOO_FEW
            fault = self.store(cursor, row, column[0], left)
            if fault:
                return fault

    cdef Fault arff_row(self, Cursor* cursor, Py_ssize_t row, Py_ssize_t* column, Leftovers* left) noexcept nogil:
        cdef Mark mark = arff_word(cursor)
        cdef Fault fault
        cdef Py_ssize_t i
        if mark == OPEN:
            fault = self.sparse_values(cursor, row, column, left)
            if fault:
                return fault
            mark = arff_word(cursor)
        else:
            for i in range(self.n_columns):
                if mark == BARE or mark == QUOTED:
                    fault = self.store(cursor, row, i, left)
                else:
                    fault = OPEN_QUOTE if mark == UNCLOSED else TOO_FEW
                if fault:
                    column[0] = i
                    return fault
                mark = arff_word(cursor)
        column[0] = -1
        if mark == OPEN:
            if arff_word(cursor) != BARE:
                return BAD_BRACE
            self.store(cursor, row, self.n_columns, left)
            if arff_word(cursor) != CLOSE:
                return BAD_BRACE
            mark = arff_word(cursor)
        return TOO_MANY if mark else NO_FAULT

    cdef Fault c45_row(self, Cursor* cursor, Py_ssize_t row, Py_ssize_t* column, Leftovers* left) noexcept nogil:
        cdef Fault fault
        cdef Py_ssize_t i
        for i in range(self.n_columns):
            column[0] = i
            fault = self.store(cursor, row, i, left) if c45_word(cursor, False) else TOO_FEW
            if fault:
                return fault
        column[0] = -1
        return TOO_MANY if c45_word(cursor, False) else NO_FAULT

    def scan(self, const uint8_t[::1] data, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t row, int64_t line):
        """Scan a stretch of whole lines, given its first row and line.

        Returns a fault (its kind, line, column and word) or None, and the words that are left for pyarrow to read:
        their characters, offsets, rows and columns.
        """
        # A word takes at least one byte of the file, and no more bytes once its escapes are undone.
        characters, places = np.empty(stop - start + 1, np.uint8), np.empty((3, stop - start + 1), np.int32)
        cdef uint8_t[::1] spare = characters
        cdef int32_t[:, ::1] by_word = places
        cdef Leftovers left = Leftovers(&by_word[0, 0], &by_word[1, 0], &by_word[2, 0], &spare[0], 0)
        cdef Lines lines = Lines(&data[start], &data[start] + (stop - start), &data[start])
        cdef Cursor cursor = Cursor(NULL, NULL, &spare[0], NULL, 0, False)
        cdef Py_ssize_t column = -1
        cdef Fault fault = NO_FAULT
        left.ends[0] = 0
        with nogil:
            while lines.at < lines.end and not fault:
                if next_line(&lines, &cursor, self.is_c45):
                    self.row_lines[row] = line
                    if self.is_c45:
                        fault = self.c45_row(&cursor, row, &column, &left)
                    else:
                        fault = self.arff_row(&cursor, row, &column, &left)
                    row += 1
                line += 1
        found = (fault, line - 1, column, cursor.word[:cursor.size]) if fault else None
        return found, (characters, places[0, :left.count + 1], places[1, :left.count], places[2, :left.count])
