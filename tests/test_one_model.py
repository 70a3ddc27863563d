"""One input gives one model, however it is stored and wherever it runs."""

import os

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import twins
from numpy.testing import assert_array_equal
from scipy import sparse
from switching import kernels_for

from fasttree import ID2of3Classifier, MofNTreeClassifier, export_text
from fasttree.kernels import INSTRUCTION_SET, instruction_sets

SETTINGS = [
    {},
    {"max_conditions": 9},
    {"prune": False, "max_depth": 6, "criterion": "gini"},
    {"max_bins": None, "criterion": "gain_ratio"},
]


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("n_rows", [900, 70_000])
def test_any_thread_count_and_instruction_set(settings, n_rows):
    X, y = twins.mixed_table(0, n_rows, 3)
    weights = np.random.default_rng(0).random(n_rows) if "max_bins" in settings else None
    # Where one instruction set is forced, the suite is being run for each in turn.
    prints, compared = [], [INSTRUCTION_SET] if os.environ.get("FASTTREE_ISA") else instruction_sets()
    for instruction_set, n_jobs in [*zip(compared, [2, 3, 4], strict=False), (compared[0], 1)]:
        with kernels_for(instruction_set):
            prints.append(twins.fingerprint(MofNTreeClassifier(**settings, n_jobs=n_jobs).fit(X, y, weights)))
    assert all(found == prints[0] for found in prints)


@pytest.mark.parametrize("n_rows", [500, 40_000])
@pytest.mark.usefixtures("stays_sparse")
def test_any_layout_and_type(tmp_path, n_rows):
    rng = np.random.default_rng(0)
    X = rng.integers(0, [2, 3, 100, 120] * 8, (n_rows, 32)).astype(np.uint8) * (rng.random((n_rows, 32)) < 0.8)
    y = (X[:, 0] > 0) + (X[:, 1] > 1) * 1 + (X[:, 2] > 30) + rng.normal(0, 0.4, n_rows) > 1.5
    np.save(tmp_path / "X.npy", X)
    expected = MofNTreeClassifier().fit(X, y)
    forms = [np.asfortranarray(X), X.astype("f4"), X.astype(">i4"), np.load(tmp_path / "X.npy", mmap_mode="r")]
    for form in [*forms, sparse.csr_matrix(X), sparse.coo_array(X), pd.DataFrame(X), X.astype(object)]:
        model = MofNTreeClassifier().fit(form, y)
        assert twins.fingerprint(model) == twins.fingerprint(expected)
        assert_array_equal(model.apply(form), expected.apply(X))


@pytest.mark.parametrize("learner", [MofNTreeClassifier, ID2of3Classifier])
@pytest.mark.parametrize("n_rows", [300, 12_000])
def test_whole_weights_are_repeats(learner, n_rows):
    X, y = twins.mixed_table(1, n_rows)
    weights = np.random.default_rng(0).integers(0, 4, n_rows)
    rows = np.arange(n_rows).repeat(weights)
    weighted, repeated = learner(max_depth=5).fit(X, y, weights), learner(max_depth=5).fit(X.iloc[rows], y[rows])
    assert export_text(weighted) == export_text(repeated)


def every_kind_of_column():
    rng = np.random.default_rng(0)
    n = 3000
    X = pd.DataFrame(
        {
            "count": rng.integers(0, 9, n).astype(float),
            "flag": (rng.random(n) < 0.5).astype(object),
            "word": rng.choice(["ash", "elm", "oak"], n).astype(object),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 60, n), "D"),
            "wait": pd.to_timedelta(rng.integers(0, 120, n), "min"),
        }
    ).mask(rng.random((n, 5)) < 0.1)
    signs = [X["count"] > 4, X.flag.eq(True), X.word == "oak", X.day > "2020-02-03", X.wait > pd.Timedelta("75min")]
    return X, np.sum(signs, axis=0) >= 2


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype({"count": "Int64", "flag": "boolean", "word": "string"}),
        lambda X: X.astype({"word": "category", "day": "datetime64[ns]", "wait": "timedelta64[s]"}),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.assign(day=X.day.dt.date),
        pa.Table.from_pandas,
        lambda X: pa.Table.from_pandas(X.astype({"word": "category"})).to_pandas(types_mapper=pd.ArrowDtype),
        pl.from_pandas,
        lambda X: pl.from_pandas(X).cast({"count": pl.Int8, "word": pl.Categorical, "day": pl.Date}),
    ],
)
def test_any_frame_and_extension_type(convert):
    X, y = every_kind_of_column()
    before = X.copy()
    plain, converted = MofNTreeClassifier().fit(X, y), MofNTreeClassifier().fit(convert(X), y)
    assert export_text(converted) == export_text(plain)
    assert export_text(plain).splitlines()[:6] == [
        "at least 2 of:",
        "  count > 4",
        "  flag is true",
        "  word in {oak}",
        "  day > 2020-02-03",
        "  wait > 0 days 01:15:00",
    ]
    assert_array_equal(plain.predict(convert(X)), y)
    pd.testing.assert_frame_equal(X, before)


def test_lists_keep_their_numbers_and_masks_hide_theirs():
    rows = [[x, word] for x in range(20) for word in ("a", "b")]
    model = MofNTreeClassifier(prune=False).fit(rows, [x > 9 for x, _ in rows])
    assert model.predict([[9.2, "a"], [8.5, "c"]]).tolist() == [True, False]
    masked = np.ma.masked_equal(np.arange(60.0)[:, None] % 3, 1)
    assert "missing" in export_text(MofNTreeClassifier().fit(masked, masked.mask[:, 0])).splitlines()[0]
