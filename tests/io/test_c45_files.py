import gzip

import pytest

from fasttree import read_table

NAMES = """| a comment
good, very bad.

id: ignore.
age: continuous.   | years
town: New  York, St.Louis,
      a\\,b.
code: discrete 20
"""
ROWS = "1, 3.5, New York, 007, good\n| a comment\n2,?,a\\,b,?,very bad.\n3, 7, St.Louis, x, good. | why\n"


@pytest.mark.parametrize("name", ["set.names", "set.data", "set.test", "set.test.gz"])
def test_either_file_of_the_pair(write, tmp_path, name):
    for content, file in [(NAMES, "names"), (ROWS, "data"), (ROWS, "test"), (gzip.compress(ROWS.encode()), "test.gz")]:
        write(content, f"set.{file}")
    frame = read_table(tmp_path / name)
    assert frame.astype(object).where(frame.notna(), None).to_dict("list") == {
        "age": [3.5, None, 7],
        "town": ["New York", "a,b", "St.Louis"],
        "code": ["007", None, "x"],
        "class": ["good", "very bad", "good"],
    }


def test_the_first_entry_may_name_the_target(write):
    write("risk.\nrisk: low, high.\nage: continuous.\n", "SET.NAMES")
    assert read_table(write("high,3\n", "SET.DATA")).to_dict("split")["data"] == [[3, "high"]]


@pytest.mark.parametrize("names", [None, "1. Title: Flowers\n\n2. Sources: a, b: c\n"])
@pytest.mark.parametrize("rows", ["5.1,?,rose\n4,2,lily\n\n", "  5.1  ?  rose\n  4    2  lily \n"])
def test_uci_rows_without_a_header(write, names, rows):
    if names:
        write(names, "set.names")
    frame = read_table(write(rows, "set.data"))
    assert frame.fillna({"x1": 0}).to_dict("list") == {"x0": [5.1, 4], "x1": [0, 2], "x2": ["rose", "lily"]}


@pytest.mark.parametrize(
    ("names", "rows", "message"),
    [
        (NAMES, ROWS + "4,1,Paris,x,good", r"set\.data, line 5, column 'town': 'Paris' is not among"),
        (NAMES, "4,old,a\\,b,x,good", "line 1, column 'age': 'old' is not a number"),
        (NAMES, "4,1\n", "line 1, column 'town': the row has no value"),
        ("age: continuous.", "1", r"set\.names, line 1: expected the classes"),
        ("a, b.\nx: u, v,\ny: continuous.", "1", "line 3: the entry before 'y' lacks its full stop"),
        ("a, b.\nx := y + 1.", "1", "line 2: expected a column"),
        ("a, b.\nx:", "1", "line 2, column 'x': the last entry is not finished"),
    ],
)
def test_faults_are_placed(write, names, rows, message):
    write(names, "set.names")
    with pytest.raises(ValueError, match=message):
        read_table(write(rows, "set.data"))


def test_names_without_rows(write):
    with pytest.raises(ValueError, match=r"no \.data file"):
        read_table(write(NAMES, "set.names"))
