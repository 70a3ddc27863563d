import gzip
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fasttree import MofNTreeClassifier, export_text, read_table


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


def test_types_and_gaps(path, write):
    columns = {
        "id": [2**60 + 1, None],
        "flag": [True, None],
        "price": [Decimal("0.57"), None],
        "day": [date(2024, 1, 31), None],
        "code": ["007", None],
    }
    pq.write_table(pa.table(columns), path)
    frame = read_table(path)
    assert [frame[name][0] for name in frame] == [2**60 + 1, True, 0.57, pd.Timestamp("2024-01-31"), "007"]
    assert frame.iloc[1].isna().all()
    pd.testing.assert_frame_equal(read_table(write(gzip.compress(path.read_bytes()), "T.PARQUET.GZ")), frame)


def test_a_saved_index_is_no_column(path):
    pd.DataFrame({"x": [1.0, 2.5]}, pd.Index([7, 3], name="id")).to_parquet(path)
    assert read_table(path).columns.tolist() == ["x"]
    assert read_table(path, categorical=["x"])["x"].tolist() == ["1", "2.5"]


def test_nested_columns_are_refused_unless_ignored(path):
    pq.write_table(pa.table({"tags": [["a"]], "x": [1]}), path)
    with pytest.raises(ValueError, match="column 'tags': lists and records"):
        read_table(path)
    assert read_table(path, ignore=["tags"]).to_dict("list") == {"x": [1]}


def test_a_damaged_file(write):
    with pytest.raises(ValueError, match=r"table\.parquet: this is not a readable Parquet file"):
        read_table(write("a,b\n1,2\n", "table.parquet"))


@pytest.mark.parametrize("notes", ["{", "{}", '{"columns": 1, "index_columns": []}'])
def test_damaged_notes_from_pandas(path, notes):
    pq.write_table(pa.table({"x": [1]}, metadata={"pandas": notes}), path)
    with pytest.raises(ValueError, match="not a readable Parquet file"):
        read_table(path)


def test_any_type_can_be_categories(path):
    columns = {"half": np.array([1.5], np.float16), "bytes": [b"\xff"], "month": pd.PeriodIndex(["2020-01"], freq="M")}
    pd.DataFrame(columns).to_parquet(path)
    assert read_table(path, categorical=list(columns)).iloc[0].tolist() == ["1.5", "b'\\xff'", "2020-01"]


def test_every_format_gives_the_same_model(path, write):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=500), "n": rng.integers(0, 9, 500), "c": rng.choice(list("uvw"), 500)})
    frame.loc[::9, ["x", "c"]] = None
    frame["class"] = np.where((frame["x"] > 0) * 1 + (frame["n"] > 4) + (frame["c"] == "v") >= 2, "yes", "no")
    frame.to_parquet(path)
    rows = frame.to_csv(header=False, index=False, na_rep="?")
    arff = "@relation r\n@attribute x real\n@attribute n integer\n@attribute c {w,u,v,z}\n@attribute class {yes,no}\n"
    write("yes, no.\nx: continuous.\nn: continuous.\nc: v, w, u.\n", "table.names")
    paths = [
        path,
        write("x,n,c,class\n" + rows),
        write(f"{arff}@data\n{rows}", "table.arff"),
        write(rows, "table.data"),
    ]

    def learn(table):
        return export_text(MofNTreeClassifier().fit(table.drop(columns="class"), table["class"]))

    assert "at least 2 of" in learn(frame)
    assert {learn(read_table(path)) for path in paths} == {learn(frame)}
