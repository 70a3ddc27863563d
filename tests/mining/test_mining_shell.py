import csv
import io
from pathlib import Path

import pytest

from fasttree.cli import main

TABLE = "sky,heat,play\n" + "sun,30,no\nsun,28,no\nrain,15,yes\nrain,12,yes\ncloud,20,yes\n" * 2


@pytest.fixture
def mine(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sales.csv").write_text('=1+1,"a,b"\n=1+1,"a,b",tea\ntea\n=1+1\n')
    Path("numbers.dat").write_text("1 2 10\n1 2 10\n2 10\n1\n")
    Path("days.csv").write_text(TABLE)

    def run(command, status=0):
        assert main(command.split()) == status
        out, err = capsys.readouterr()
        return err if status else list(csv.reader(io.StringIO(out)))

    return run


def test_itemsets_are_csv_in_which_names_stay_text(mine):
    assert mine("itemsets sales.csv --min-support 0.5 --kind closed") == [
        ["support", "count", "itemsets"],
        ["0.75", "3", "'=1+1"],
        ["0.5", "2", "tea"],
        ["0.5", "2", "'=1+1, 'a,b'"],
    ]
    assert mine("itemsets sales.csv --min-support 1") == [["support", "count", "itemsets"]]


def test_long_results_have_one_header(mine):
    Path("long.dat").write_text(" ".join(map(str, range(17))))
    assert mine("itemsets long.dat --min-support 1 -o out.csv") == []
    lines = Path("out.csv").read_text().splitlines()
    assert len(set(lines)) == len(lines) == 2**17


def test_a_table_is_recognised(mine):
    assert "column 'heat': values such as 30 are not items. Use --bins" in mine(
        "itemsets days.csv --min-support 0.4", 1
    )
    found = mine("itemsets days.csv --min-support 0.4 --ignore heat --absent no --kind maximal")
    assert [row[2] for row in found[1:]] == ["sky=sun", "sky=rain, play=yes"]
    assert len(mine("itemsets days.csv --min-support 0.6 --bins 2")) == 4


def test_rules(mine):
    assert mine("rules numbers.dat --min-support 0.5 --antecedent-has 1 --consequents 10") == [
        ["antecedents", "consequents", "support", "confidence", "lift", "leverage", "conviction"],
        ["1, 2", "10", "0.5", "1", "1.3333333333333333", "0.125", "inf"],
    ]
    assert [row[:2] for row in mine("rules sales.csv --best 1")[1:]] == [["'a,b'", "'=1+1"]]
    best = mine("rules days.csv --ignore heat --consequents play")
    assert [row[0] for row in best[1:]] == ["sky=rain", "sky=sun", "sky=cloud"]
    assert len(mine("rules numbers.dat --min-support 1")) == 1


def test_treatments(mine):
    text = mine("treatments days.csv --order no,yes")
    assert (text[0], text[2]) == (["Control: more yes (proven best)"], [" 1. heat <= 24"])
    rows = mine("treatments days.csv --order no,yes --ignore heat --format csv")
    assert rows[0][-2:] == ["rows_no", "rows_yes"]
    assert rows[1][:3] + rows[1][-2:] == ["control", "1", "sky in {rain}", "0", "4"]
    pytest.importorskip("matplotlib")
    mine("treatments days.csv --order no,yes --plot mix.png")
    assert Path("mix.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("itemsets sales.csv --min-support 5", "--min-support must be a share"),
        ("itemsets sales.csv --min-support 0.1 --max-itemsets 2 -o out.csv", "--max-itemsets 2 itemsets"),
        ("itemsets sales.csv --min-support 0.1 -o sales.csv", "would be lost"),
        ("itemsets absent.csv --min-support 0.1", "absent.csv"),
        ("itemsets sales.csv --min-support 0.1 --bins 3 --separator ,", "are for tables"),
        ("rules sales.csv --consequents max_tea", "names 'max_tea'"),
        ("treatments days.csv", "--order, from worst to best. They are 'no', 'yes'"),
        ("treatments days.csv --order no,yes --plot mix.bmp", "--plot needs"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(mine, command, message):
    error = mine(command, 1)
    assert message in error
    assert error.count("\n") == 1
    assert not Path("out.csv").exists()
