"""The shell on Parquet files and folders that it reads in pieces."""

import numpy as np
import pandas as pd
import pytest
from spread_tables import classes_of, in_parts, mixed_table

from fasttree import read_table
from fasttree.cli import main, pieces
from fasttree.io import parquet


@pytest.fixture
def table():
    X, y = mixed_table(6000)
    frame = X.assign(code=X["code"].astype(int), id=np.arange(len(X)).astype(str), y=classes_of(y))
    frame.loc[frame.index % 97 == 0, "y"] = None
    return frame


def run(capsys, *arguments):
    status = main(list(map(str, arguments)))
    return status, *capsys.readouterr()


@pytest.mark.parametrize("layout", ["row groups", "files", "folders"])
@pytest.mark.parametrize("target", ["y", "a"])
def test_pieces_give_what_the_whole_does(small_limits, monkeypatch, capsys, tmp_path, table, layout, target):
    path, model = tmp_path / "table.parquet", tmp_path / "model.json"
    if layout == "row groups":
        table.set_index("id").to_parquet(path, row_group_size=700)
    elif layout == "files":
        in_parts(table, np.linspace(0, 0.9, 12)).to_parquet(path)
    else:
        table.to_parquet(path, partition_cols=["town"])
    results = []
    for most_cells in (10**9, 0):
        monkeypatch.setattr(pieces, "MOST_WHOLE_CELLS", most_cells)
        monkeypatch.setattr(parquet, "PIECE_CELLS", 10_000)
        options = ["--target", target, "--categorical", "code", "--ignore", "id", "--max-depth", 3, "-o", model]
        status, tree, notes = run(capsys, "fit", path, *options)
        assert status == 0, notes
        predictions = run(capsys, "predict", model, path, "--id", "id")[1]
        results.append((tree, notes.partition("Learned")[0], model.read_text(), predictions))
    assert results[0] == results[1]
    assert len(predictions.splitlines()) == len(table) + 1


def test_a_folder_is_read_in_the_order_of_its_numbers(tmp_path):
    for number in range(12):
        pd.DataFrame({"number": [number]}).to_parquet(tmp_path / f"part.{number}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read_table(tmp_path)["number"].tolist() == list(range(12))


def test_bad_folders_are_named(tmp_path, capsys):
    with pytest.raises(ValueError, match="no Parquet files"):
        read_table(tmp_path)
    pd.DataFrame({"a": [1], "y": [1]}).to_parquet(tmp_path / "1.parquet")
    assert "inside a folder that this command reads" in run(capsys, "fit", tmp_path, "-o", tmp_path / "m.json")[2]
    pd.DataFrame({"a": [1], "b": [1], "y": [1]}).to_parquet(tmp_path / "2.parquet")
    with pytest.raises(ValueError, match=r"2.parquet, column 'b': some of the folder's files"):
        read_table(tmp_path)
    (tmp_path / "2.parquet").write_text("a,y\n1,2\n")
    with pytest.raises(ValueError, match=r"2.parquet: this is not a readable Parquet file"):
        read_table(tmp_path)


def test_a_late_fault_leaves_no_output(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(pieces, "MOST_WHOLE_CELLS", 0)
    monkeypatch.setattr(parquet, "PIECE_CELLS", 10)
    frame = pd.DataFrame({"x": np.arange(100), "y": np.arange(100) > 50})
    frame.to_parquet(tmp_path / "old.parquet")
    frame.assign(x=[*map(str, range(99)), "many"]).to_parquet(tmp_path / "new.parquet", row_group_size=30)
    assert run(capsys, "fit", tmp_path / "old.parquet", "-o", tmp_path / "m.json")[0] == 0
    status, _, error = run(capsys, "predict", tmp_path / "m.json", tmp_path / "new.parquet", "-o", tmp_path / "p.csv")
    assert status == 1
    assert "row 100, column 'x'" in error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.json", "new.parquet", "old.parquet"]


def test_a_scheduler_needs_parquet_and_the_mofn_learner(capsys, tmp_path):
    address = "tcp://127.0.0.1:1"  # both are refused before any connection is made
    assert "needs a Parquet file" in run(capsys, "fit", tmp_path / "t.csv", "--scheduler", address)[2]
    assert "learner mofn" in run(capsys, "fit", tmp_path, "--learner", "id2of3", "--scheduler", address)[2]
