"""The public data sets, against the sizes and results that their README states."""

import re

import pandas as pd
import pytest

from fasttree import read_table

SAME = """semicolons tabs quote-all mixed-line-ends empty-row spaces-only-line separator-rows trailing-separator
space-after-separator value-spaces header-spaces decimal-comma sep-line title-rows metadata-rows two-row-header"""


@pytest.mark.parametrize("folder", ["classic", "large", "formats"])
def test_sizes(data_folder, folder):
    section = (data_folder / "README.md").read_text(encoding="utf-8").split(f"## {folder}/")[1].split("\n## ")[0]
    rows = re.findall(r"^\| (\S+) \| (\d*) \| (\d+) \| (?:(\d+) \| (\d+) \|)?", section, re.MULTILINE)
    rows = [row for row in rows if "." in row[0]]
    assert len(rows) == sum(path.is_file() for path in (data_folder / folder).rglob("*"))
    for name, n_rows, n_columns, n_nominal, n_incomplete in rows:
        if name == "scipy/test9.arff":
            with pytest.raises(ValueError, match="relational"):
                read_table(data_folder / folder / name)
            continue
        frame, weights = read_table(data_folder / folder / name, return_weights=True)
        assert frame.shape == (int(n_rows or len(frame)), int(n_columns)), name
        assert (weights != 1).any() == ("weighted" in name)
        if n_nominal:
            assert frame.iloc[:, :-1].select_dtypes("category").shape[1] == int(n_nominal), name
            assert frame.isna().any(axis=1).sum() == int(n_incomplete), name


def test_one_table_in_several_forms(data_folder):
    weather = read_table(data_folder / "classic/weather.numeric.arff")
    for name in ["weka/weather-weighted.arff", "weka/weather-sparse-weighted.arff", "c45/weather.data"]:
        frame, _ = read_table(data_folder / "formats" / name, return_weights=True)
        pd.testing.assert_frame_equal(frame.set_axis(weather.columns, axis=1), weather)


@pytest.mark.parametrize("name", SAME.split())
def test_messy_files_that_hold_the_same_table(data_folder, name):
    clean = read_table(data_folder / "messy/clean.csv")
    pd.testing.assert_frame_equal(read_table(data_folder / f"messy/{name}.csv"), clean)


def test_messy_cells(data_folder):
    clean = read_table(data_folder / "messy/clean.csv")
    with pytest.warns(UserWarning, match="'MALE'"):
        pd.testing.assert_frame_equal(read_table(data_folder / "messy/value-case.csv"), clean)
    clean.loc[0, "age"] = None
    pd.testing.assert_frame_equal(read_table(data_folder / "messy/na-value.csv"), clean)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("error-cell", "line 2, column 'age': '#DIV/0!'"),
        ("dirty-cell", "line 2, column 'age': 'about 63.0'"),
        ("units-row", "line 2.*units"),
        ("header-only", "no rows"),
    ],
)
def test_messy_files_that_get_a_message(data_folder, name, message):
    with pytest.raises(ValueError, match=message):
        read_table(data_folder / f"messy/{name}.csv")
