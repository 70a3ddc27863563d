import ast
import datetime as dt
from enum import StrEnum

import numpy as np
import pandas as pd
import pytest
from built_models import above, among, build, chain, ladder, schema_of

from fasttree import export_python
from fasttree.data.schema import Kind, Schema


def compiled(model, **options):
    exec(export_python(model, **options), namespace := {})
    return namespace["predict"]


def test_it_is_one_flat_function_with_no_imports():
    source = export_python(chain(1_000))
    nodes = list(ast.walk(ast.parse(source)))
    assert sum(isinstance(node, ast.FunctionDef | ast.Lambda | ast.Import | ast.ImportFrom) for node in nodes) == 1
    assert max(node.col_offset for node in nodes if isinstance(node, ast.stmt)) <= 16


def test_without_names_a_row_is_a_sequence():
    model = build((1, [above(1, 0.1)], 0, 1), Schema(2))
    assert [compiled(model)(row) for row in ([5, 0.1], (0, 1), np.array([0, 0.1], np.float32))] == ["b", "a", "a"]
    assert compiled(model, feature_names=["p", "q"])({"q": 1}) == "a"


@pytest.mark.parametrize("missing", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s")])
@pytest.mark.parametrize("kind", [Kind.NUMBER, Kind.DATE, Kind.DURATION])
def test_each_spelling_of_missing(missing, kind):
    assert compiled(build((1, [above(0, np.inf, True)], 0, 1), Schema(1, None, {0: kind})))([missing]) == "a"


@pytest.mark.parametrize(("dtype", "kind"), [("M8[ns]", Kind.DATE), ("m8[ns]", Kind.DURATION)])
def test_nanoseconds_of_numpy_and_pandas(dtype, kind):
    times = np.array([-1001, -1000, -999, 0, 1, 999, 1000, 1001], dtype)
    model = ladder([-1, 0, 1], Schema(1, None, {0: kind}))
    expected, predict = model.predict(times[:, None]).tolist(), compiled(model)
    assert [predict([time]) for time in times] == [predict([time]) for time in pd.Series(times)] == expected


@pytest.mark.parametrize(
    "labels", [[pd.Interval(0, 5), pd.Interval(5, 9)], [(1, "a"), (2,)], [1, "1"], [dt.time(9), dt.time(10)]]
)
def test_labels_that_are_neither_text_nor_numbers(labels):
    frame = pd.DataFrame({"x": pd.Series([*labels, None], dtype=object)})
    model = build((1, [among(0, 1)], 0, (1, [among(0, 2)], 1, 2)), schema_of(frame, ["x"]))
    assert [compiled(model)({"x": label}) for label in frame["x"]] == model.predict(frame).tolist() == ["a", "b", "c"]


def test_a_subclass_of_text_cannot_write_its_own_code():
    Name = StrEnum("Name", ["age"])
    assert compiled(build((1, [above(0, 0)], 0, 1), Schema(1, (Name.age,))))({"age": 1}) == "a"


def test_names_that_python_cannot_look_up_are_refused():
    model = build((1, [above(0, 0), above(1, 0)], 0, 1), Schema(2, (pd.Timestamp(0), "b")))
    with pytest.raises(ValueError, match="Pass feature_names"):
        export_python(model)
    with pytest.raises(ValueError, match="the same name"):
        export_python(model, feature_names=["a", "a"])
