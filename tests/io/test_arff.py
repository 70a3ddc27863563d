import gzip

import numpy as np
import pandas as pd
import pytest

from fasttree import read_table
from fasttree.io import contents, declared

HEAD = "@relation r\n@attribute x numeric\n@attribute c {a, b}\n@data\n"


@pytest.fixture
def read(write):
    return lambda text, **options: read_table(write(text, "table.arff"), **options)


def test_only_a_bare_question_mark_is_missing(read):
    levels = ["x", " y", "p,q", "r's", "?"]
    rows = "x\n' y'\n\"p,q\"\n'r\\'s'\n'?'\n?\n"
    column = read("@relation r\n@attribute 'a b' { x, ' y', 'p,q', 'r\\'s', '?' }\n@data\n" + rows)["a b"]
    assert column.cat.categories.tolist() == levels
    assert column.cat.codes.tolist() == [0, 1, 2, 3, 4, -1]


def test_strings_keep_their_spelling(read):
    rows = ["00123", "'a\\tb\\nc\\\\'", "''", "NA", "50%", "O'Hara", "'% {é}' % a comment", "?"]
    column = read("@relation r\n@attribute s string\n@data\n" + "\n".join(rows))["s"]
    assert column[:-1].tolist() == ["00123", "a\tb\nc\\", "", "NA", "50%", "O'Hara", "% {é}"]
    assert column.isna().tolist() == [False] * 7 + [True]


def test_header_forms(read):
    frame = read(
        b"% caf\xe9\n@RELATION 'two words'\n\n@ATTRIBUTE\ta\tINTEGER [1,10]\n@attribute b real[0.0, 1.0] % note\n"
        b"@attribute c{u,\n v, % more\n unused}\n@Data\n% note\n99\t2.5\tv\n\n1 , 2 , u ,\n"
    )
    assert frame.to_dict("list") == {"a": [99, 1], "b": [2.5, 2], "c": ["v", "u"]}
    assert frame["c"].cat.categories.tolist() == ["u", "v", "unused"]


def test_sparse_rows(read):
    head = "@relation r\n@attribute x real\n@attribute c {a,b}\n@attribute s string\n@attribute d date yyyy\n@data\n"
    frame = read(head + "{0 2.5, 2 'big cat'}\n{}\n{0 ?,1 b,3 2001}\n1,a,s,?\n")
    np.testing.assert_array_equal(frame["x"], [2.5, 0, np.nan, 1])
    assert frame["c"].tolist() == ["a", "a", "b", "a"]
    assert frame["s"].fillna("missing").tolist() == ["big cat", "missing", "missing", "s"]
    assert frame["d"].dt.year.fillna(0).tolist() == [1970, 1970, 2001, 0]


def test_weights_must_be_asked_for(read):
    text = HEAD + "1,a,{0.5}\n{0 2},{ 3e0 }\n3,b\n"
    frame, weights = read(text, return_weights=True)
    assert (frame.shape, weights.tolist()) == ((3, 2), [0.5, 3, 1])
    with pytest.raises(ValueError, match="return_weights=True"):
        read(text)
    assert read(HEAD + "1,a\n", return_weights=True)[1].tolist() == [1]


def test_numbers_are_the_nearest_floats(read):
    rng = np.random.default_rng(0)
    words = [f"{value:.{rng.integers(0, 19)}f}" for value in rng.normal(size=5000) * 10.0 ** rng.integers(-3, 9, 5000)]
    words += ["+1", ".5", "5.", "-0", "1e-12", "1.7E308", "-Infinity", "9007199254740993", "999999999999999", "'7'"]
    column = read("@relation r\n@attribute x real\n@data\n" + "\n".join(words))["x"]
    assert column.tolist() == [float(word.strip("'")) for word in words]


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("", "2001-04-03T12:12:12", "2001-04-03 12:12:12"),
        ("yyyyMMddHHmm", "200104031212", "2001-04-03 12:12"),
        ("yyyy-MM-dd", "2001-4-3", "2001-04-03"),
        ('"EEE, d MMMM yy h:mm a"', "'Tue, 3 April 01 12:05 AM'", "2001-04-03 00:05"),
        ("\"yyyy.DDD 'at' HH:mm:ss.SSS\"", "'2000.366 at 01:02:03.045'", "2000-12-31 01:02:03.045"),
        ("'dd/MM/yyyy HH:mm Z'", "'03/04/2001 00:00 -0830'", "2001-04-03 08:30Z"),
        ("ddMMMyyyy", "3APR2001", "2001-04-03"),
    ],
)
def test_dates(read, pattern, text, expected):
    column = read(f"@relation r\n@attribute d date {pattern}\n@data\n{text}\n?\n")["d"]
    assert column[0] == pd.Timestamp(expected)
    assert column[1] is pd.NaT


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_blocks_change_neither_values_nor_line_numbers(read, write, monkeypatch, line_end):
    head = "@relation r\n@attribute s string\n@attribute x real\n@attribute t string\n@data\n"
    text = head + "".join(f"s{i},{i}e0,t{i}\n% note\n\n{{1 {i},2 u{i}}}\n" for i in range(50))
    expected = read(text)
    assert expected["t"].tolist() == [f"{letter}{i}" for i in range(50) for letter in "tu"]
    monkeypatch.setattr(contents, "LEAST_MAPPED_BYTES", 1)
    for size in range(1, 40, 3):
        monkeypatch.setattr(declared, "BLOCK_BYTES", size)
        pd.testing.assert_frame_equal(read_table(write(text.replace("\n", line_end), f"{size}.arff")), expected)
        with pytest.raises(ValueError, match="line 206, column 'x'"):
            read_table(write((text + "a,b,c").replace("\n", line_end), f"bad{size}.arff"))


def test_gzip_capitals_and_byte_order_mark(write):
    path = write(gzip.compress(("\ufeff" + HEAD + "1,b").encode()), "TABLE.ARFF.GZ")
    assert read_table(path).to_dict("list") == {"x": [1], "c": ["b"]}


def test_a_header_alone_gives_no_rows(read):
    assert read(HEAD).shape == read(HEAD.strip()).shape == (0, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "1,a\n2,z\n", r"table\.arff, line 6, column 'c': 'z' is not among"),
        (HEAD + "1,a\nten,a\n", "line 6, column 'x': 'ten' is not a number"),
        (HEAD + "-.,a\n", "line 5, column 'x': '-.' is not a number"),
        (HEAD + "1\n", "line 5, column 'c': the row has no value"),
        (HEAD + "1,a,b\n", "line 5: the row goes on"),
        (HEAD + "1,'a\n", "line 5, column 'c': a quote is not closed"),
        (HEAD + "{2 1}\n", "line 5: '2' is not a sparse row's next"),
        (HEAD + "{1 a,1 b}\n", "line 5: '1' is not a sparse row's next"),
        (HEAD + "{-1 1}\n", "line 5: '-1' is not"),
        (HEAD + "{0 1\n", "line 5: braces"),
        (HEAD + "{" * 100_000, "line 5: braces"),
        (HEAD + "1,a,{-1}\n", "line 5: the row's weight"),
        (HEAD + "1,a,{?}\n", "line 5: the row's weight"),
        ("@relation r\n@attribute b relational\n", "line 2, column 'b': relational attributes"),
        ("@relation r\n@attribute my age numeric\n", "line 2, column 'my': 'age' is not a type"),
        ("@relation r\n@attribute c {a,b\n@data\n", "line 2, column 'c': .* no closing brace"),
        ("@relation r\n@attribute c {a,{b}}\n", "line 2, column 'c': .* one pair of braces"),
        ("@relation r\n@attribute a real\n@attribute a real\n@data\n", "column 'a': two columns"),
        ("@relation r\n@attribute d date 'yyyy ww'\n", "line 2, column 'd': the letter 'w'"),
        ("@relation r\n@attribute d date yyyy-MM-dd\n@data\n2023-02-29", "line 4, column 'd': '2023-02-29' is not"),
        (b"@relation r\n@attribute s string\n@data\na\ncaf\xe9\n", "line 5, column 's': this is not UTF-8"),
        ("@relation r\n@attribute a real\n", "no @data line"),
        ("a,b\n1,2\n", "line 1: expected @attribute"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_faults_are_placed(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text, return_weights=True)


def test_a_sparse_file_too_large_for_a_frame_is_refused(read):
    head = "@relation r\n" + "".join(f"@attribute a{i} real\n" for i in range(5_000))
    with pytest.raises(ValueError, match="limit of 2,147,483,647 cells"):
        read(head + "@data\n" + "{}\n" * 500_000)
