import csv
import gzip
import io
import re

import numpy as np
import pandas as pd
import pytest

from fasttree import read_table
from fasttree.io import contents, delimited

CLEAN = "age,town,dose,day,risk\n" + "".join(
    f"{30 + i},{['Oslo', 'Saint Malo'][i % 2]},{i}.25,2024-01-{10 + i},{['low', 'high', 'low'][i % 3]}\n"
    for i in range(12)
)
HEADER, BODY = CLEAN.split("\n", 1)
QUOTED = re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN)
SAME_TABLE = {
    "excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": QUOTED.replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "quotes": QUOTED,
    "spaces": CLEAN.replace(",", " , "),
    "spaces and quotes": QUOTED.replace(",", " , "),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Report,,,,\n,,,,\n" + CLEAN,
    "title with a comma": "Clinic, spring\n\n" + CLEAN,
    "many comments": "# exported; by a, b\n" * 300 + CLEAN,
    "empty rows": f'\n{HEADER}\n\n   \n,,,,\n{BODY}"","","","",""\n,,\n',
    "separator rows": CLEAN + ",,,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in header": HEADER + ",\n" + BODY,
    "day first": re.sub(r"2024-01-(\d\d)", r"\1/01/2024", CLEAN),
    "month first": re.sub(r"2024-01-(\d\d)", r"1/\1/24", CLEAN),
    "dotted dates": re.sub(r"2024-01-(\d\d)", r"\1.01.2024", CLEAN),
    "month names": re.sub(r"2024-01-(\d\d)", r"\1-Jan-24", CLEAN),
    "no-break space": CLEAN.replace("Saint ", "Saint\xa0", 1),
}


@pytest.fixture
def column(write):
    def column(*cells, separator=",", **options):
        rows = "".join(f"{cell}{separator}w\n" for cell in cells)
        return read_table(write(f"x{separator}y\n{rows}"), **options)["x"]

    return column


def values(series):
    return series.astype(object).where(series.notna(), None).tolist()


def test_types(write):
    frame = read_table(write(CLEAN))
    assert frame.dtypes.astype(str).tolist() == ["int64", "category", "float64", "datetime64[us]", "category"]
    assert frame.iloc[1].tolist() == [31, "Saint Malo", 1.25, pd.Timestamp("2024-01-11"), "high"]
    frame.iloc[0] = frame.iloc[1]
    assert frame["age"][0] == 31


@pytest.mark.parametrize("form", SAME_TABLE)
def test_the_same_table(write, form):
    pd.testing.assert_frame_equal(read_table(write(SAME_TABLE[form], "other.CSV")), read_table(write(CLEAN)))


@pytest.mark.parametrize("corner", ['"",', ""], ids=["write.csv", "write.table"])
def test_row_names_from_r_are_no_column(write, corner):
    frame = read_table(write(corner + '"a","b"\n"1",NA,"u"\n"2",2.5,NA\n"3",1,"v"\n'))
    assert (frame.columns.tolist(), frame.index.tolist()) == (["a", "b"], ["1", "2", "3"])
    assert (values(frame["a"]), values(frame["b"])) == ([None, 2.5, 1], ["u", None, "v"])


def test_a_first_row_of_data_is_not_taken_for_names(write):
    assert read_table(write(BODY)).shape == (12, 5)
    assert read_table(write("5.1,3\n4.9,2\n")).columns.tolist() == ["x0", "x1"]
    assert read_table(write("2.5,1,rare\n" + "1.5,3,a\n" * 4)).shape == (5, 3)
    assert read_table(write("#,a\n#1,u\n#2,v\n")).to_dict("list") == {"#": ["#1", "#2"], "a": ["u", "v"]}
    assert read_table(write("2023,2024\n5,6\n")).columns.tolist() == ["2023", "2024"]
    assert read_table(write("400.5,kind\n" + "1.5,a\n" * 4)).columns.tolist() == ["400.5", "kind"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "?", "NA", "", " n/a ", "2"], [1, None, None, None, None, 2]),
        (["9007199254740993", ""], [9007199254740993, None]),
        (["00123", "00456", "?"], ["00123", "00456", None]),
        (["0x1F", "0x20"], ["0x1F", "0x20"]),
        (
            ["12345678901234567890123", "12345678901234567890124"],
            ["12345678901234567890123", "12345678901234567890124"],
        ),
        (["007.5", "1e3", "-inf"], [7.5, 1000, -np.inf]),
        (['"1,234.5"', "\u22122", '"1,000"'], [1234.5, -2, 1000]),
        (["TRUE", "false", ""], [True, False, None]),
        (["None", "mild", "NA"], ["None", "mild", None]),
        (["NA", "DE", "FR"], ["NA", "DE", "FR"]),
        (["Aa", "AA", "aa"], ["Aa", "AA", "aa"]),
        (["e\u0301", "\xe9"], ["\xe9", "\xe9"]),
        (["10:00", "11:30"], ["10:00", "11:30"]),
        (["36 months", "60 months"] * 3, ["36 months", "60 months"] * 3),
        (['"a,""b""\nc"', '5" nail'], ['a,"b"\nc', '5" nail']),
        (["2024-01-31T10:00:00+01:00", ""], [pd.Timestamp("2024-01-31 09:00Z"), None]),
        (["1/31/2024 1:05 PM", "2/1/2024"], [pd.Timestamp("2024-01-31 13:05"), pd.Timestamp("2024-02-01")]),
        (["2024-01-31", "2024/2/1 10:00:00.5"], [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01 10:00:00.5")]),
        (["", "?"], [None, None]),
    ],
)
def test_values(column, cells, expected):
    assert values(column(*cells)) == expected


def test_the_files_decimal_mark_settles_points_between_thousands(write):
    assert read_table(write("a;b\n1.234;0,5\n2.500;1 234,5\n")).to_dict("list") == {
        "a": [1234, 2500],
        "b": [0.5, 1234.5],
    }
    assert read_table(write('a,b\n1.234,"1,2"\n'))["a"].tolist() == [1.234]
    assert read_table(write("a;b\n1.234;0.5\n"))["a"].tolist() == [1.234]


@pytest.mark.parametrize("n_labels", [3, 4096, 4097])
def test_few_and_many_labels_over_several_blocks(column, monkeypatch, n_labels):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 5000)
    labels = [f"{'k' * (1 + i % 11)}{i}" for i in range(n_labels)]
    cells = labels[:2] + labels + labels[::-1]
    assert values(column(*cells)) == cells


def test_a_row_of_missing_values_is_kept(write):
    assert read_table(write("a,b\n1,2\n?,NA\n,\n3,4\n"))["a"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("cells", "message", "last"),
    [
        (["male", "male", "MALE"], "'MALE' differs from 'male' only in case", "male"),
        (["2", "3", "4", "5more"] * 2, "'5more' is not: read as categories", "5more"),
        ([*range(10_000, 22_000), "00123"], "codes like '00123'", "00123"),
        (["1"] * 300 + ["9" * 20], "codes like '9999", "9" * 20),
    ],
    ids=["case", "grades", "late code", "late long code"],
)
def test_a_doubtful_reading_is_announced(column, cells, message, last):
    with pytest.warns(UserWarning, match=f"column 'x': .*{message}"):
        assert column(*cells).iloc[-1] == last


def test_categorical_and_ignore(write, column):
    assert values(column("1", "about 2", "1.0", "", categorical=["X"])) == ["1", "about 2", "1.0", None]
    assert read_table(write("ab,c\n#REF!,1\n"), ignore="ab").columns.tolist() == ["c"]
    with pytest.raises(ValueError, match=r"no column 'z'\. The columns are 'x', 'y'"):
        column("1", ignore=["z"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("33,", "about 33,"), r"table\.csv, line 5, column 'age': 'about 33' is not a number"),
        (CLEAN.replace("Oslo", "#REF!", 1), "line 2, column 'town': '#REF!' is a spreadsheet's error"),
        (CLEAN.replace("01-13", "02-30"), "line 5, column 'day': '2024-02-30' is not a date"),
        (CLEAN.replace("01-13", "01-13T00:00Z"), "line 2, column 'day': .* no time zone"),
        (CLEAN.replace(".25", ".25 mg"), "line 2, column 'dose': '0.25 mg' is a number with a unit"),
        (f"{HEADER}\nyears,,mg,,\n{BODY}", "line 2, column 'age'.*units"),
        (f"Patient,,Visit,,Outcome\n{CLEAN}", "line 1, column 2: .* names take two lines"),
        (CLEAN + ",Total,69,,\n", "line 14, column 'town': 'Total' begins a row of totals"),
        (CLEAN + "\n1,Oslo\n", "line 15, column 'dose': the row ends before"),
        (CLEAN + "1,Oslo,2,5,2024-01-01,low\n", "line 14, column 6: the row has 6 values"),
        (CLEAN.replace("high", '"high', 1), "line 3, column 'risk': a quote is not closed"),
        (CLEAN.replace("high", '"high', 2), "line 3, column 'risk': a quote is not closed"),
        ('a,b\n1,"x\ny"\n\n2,z\nthree,z\n', "line 6, column 'a'"),
        ("a,b\n01/02/2024,u\n03/04/2024,v\n", "line 2, column 'a': .* day/month or month/day"),
        ("a;b\n1,234;u\n2,500;v\n", "line 2, column 'a': .* decimals or thousands"),
        ("a,b\n" + "1,5,2,5,u\n" * 5, "line 1: the rows have 5 values, but the header names only 2"),
        ("a;b\n987;u\n2.500;v\n", "line 3, column 'a': .* decimals or thousands"),
        ("a;b\n" + "1;u\n" * 300 + "2.500;v\n", "line 302, column 'a': .* decimals or thousands"),
        ("a,b\n" + " " * 1_000_000 + "x", "line 2, column 'b'"),
        ("a,a\n1,2\n", "line 1, column 'a': two columns"),
        (CLEAN.encode() + b"1,Cr\xe9teil,1,2024-01-01,low\n", "line 14: this is not UTF-8"),
        (CLEAN.encode("utf-16"), "line 1: this is not UTF-8"),
        (HEADER, "no rows"),
        (" \n", "the file is empty"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_faults_are_placed(write, text, message):
    with pytest.raises(ValueError, match=message):
        read_table(write(text))


def test_what_follows_the_head_is_read_as_carefully(write, monkeypatch):
    monkeypatch.setattr(contents, "LEAST_MAPPED_BYTES", 1)
    text = "n,name,y\n" + "".join(f"{i},name {i},a\n" for i in range(30_000))
    frame = read_table(write(text + '0.5, "b, c", "a"\n'))
    assert frame.iloc[-1].tolist() == [0.5, "b, c", "a"]
    assert frame["n"][:-1].tolist() == list(range(30_000))
    with pytest.raises(ValueError, match="line 30002, column 'n': 'many'"):
        read_table(write(text + "many,b,a\n", "bad.csv"))


def test_a_quoted_line_break_at_any_place_in_a_block(write, monkeypatch):
    rows = [["a", "b"]] + [["1", "u"]] * 250 + [["2", "v\n3,w\n4,x"]] + [["1", "u"]] * 5
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(rows)
    monkeypatch.setattr(delimited, "BLOCK_BYTES_A_COLUMN", 1)
    for size in range(996, 1022):
        monkeypatch.setattr(delimited, "BLOCK_BYTES", size)
        assert read_table(write(stream.getvalue())).astype(str).to_numpy().tolist() == rows[1:]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_an_open_quote_in_a_large_file_costs_no_rows_silently(write, line_end):
    rows = f"1,u{line_end}" * 300_000
    with pytest.raises(ValueError, match="line 302, column 'b': a quote is not closed"):
        read_table(write(f"a,b{line_end}" + f"1,u{line_end}" * 300 + f'2,"v{line_end}{rows}'))


def test_long_lines_up_to_the_limit(write):
    assert len(read_table(write(f"a,b\n1,{'x' * 3_000_000}\n2,y\n"))["b"][0]) == 3_000_000
    too_long = b"a,b\n" + b"x" * (contents.MOST_LINE_BYTES + 1)
    endless = gzip.compress(b"a,b\n") + gzip.compress(b"x" * 2**20) * 20_000
    for path in [write(too_long), write(endless, "table.csv.gz"), write(too_long, "table.arff")]:
        with pytest.raises(ValueError, match="line 2: the line is longer than 16 MiB"):
            read_table(path)


def test_too_many_columns(write):
    with pytest.raises(ValueError, match="line 1: there are more than 250,000 columns"):
        read_table(write(("a," * 300_000 + "\n") * 2))


def test_files_that_cannot_be_opened(write, tmp_path):
    with pytest.raises(ValueError, match="gzip file is damaged"):
        read_table(write(gzip.compress(CLEAN.encode())[:-20], "table.csv.gz"))
    with pytest.raises(ValueError, match=r"\.xlsx files cannot be read"):
        read_table(write("PK", "table.xlsx"))
    for suffix in ["csv", "csv.gz", "parquet", "arff", "names", "data"]:
        with pytest.raises(FileNotFoundError):
            read_table(tmp_path / f"absent.{suffix}")
