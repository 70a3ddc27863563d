"""The linear kernels and the learners built on them, against their twins, on each instruction set."""

import linear_twins as twins
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fasttree import LMSRegressor, M5LinearRegressor, M5Regressor
from fasttree.data.sources import open_source
from fasttree.data.table import learn_table, match_table


@pytest.mark.parametrize(
    ("seed", "settings"),
    [
        (0, {}),
        (1, {}),
        (2, {"smooth": False}),
        (3, {"linear_leaves": False}),
        (4, {"linear_leaves": False, "smooth": False}),
        (5, {"prune": False, "min_samples_split": 20}),
        (6, {"split_exponent": 0.5}),
    ],
)
def test_m5_is_its_twin(native, seed, settings):
    X, y = twins.mixed_table(seed, 300)
    model = M5Regressor(**settings).fit(X, y)
    assert model.get_n_leaves() > 2
    assert_allclose(model.predict(X), twins.m5_predictions(twins.encode(X, y, True), y, **settings), atol=1e-6)


def test_a_tree_that_is_grown_in_limbs_is_its_twin(native, monkeypatch):
    monkeypatch.setattr("fasttree.linear.model_tree.LEAST_LIMB_CELLS", 1)
    X, y = twins.mixed_table(7, 600)
    assert_allclose(M5Regressor().fit(X, y).predict(X), twins.m5_predictions(twins.encode(X, y, True), y), atol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_selection_is_its_twin(native, seed):
    X, y = twins.mixed_table(seed, [25, 700][seed % 2])
    rng = np.random.default_rng(seed)
    X = X.assign(near_b=X.b + rng.normal(0, 0.1, len(y)), **{f"noise{i}": rng.random(len(y)) for i in range(seed)})
    encoded = twins.encode(X, y, False)
    model = twins.regress(encoded, y, range(encoded.shape[1]))
    assert_allclose(M5LinearRegressor().fit(X, y).predict(X), model[0] + encoded @ model[1:], atol=1e-7)


@pytest.mark.parametrize("n_columns", [1, 3, 4, 7, 8, 17, 40])
def test_least_squares_is_numpys(native, n_columns):
    rng = np.random.default_rng(n_columns)
    X = rng.normal(rng.uniform(-9, 9, n_columns), size=(17_000, n_columns)) * (rng.random((17_000, n_columns)) < 0.7)
    y, weights = X @ rng.normal(size=n_columns) + rng.normal(size=len(X)), rng.random(len(X))
    model = M5LinearRegressor(select_attributes=False).fit(X, y, weights)
    roots = np.sqrt(weights)
    expected = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]) * roots[:, None], y * roots, rcond=None)[0]
    assert_allclose([*model.coef_, model.intercept_], expected, atol=1e-8)


@pytest.mark.parametrize("n_columns", [1, 4, 7, 8, 21])
def test_fixed_rate_lms_is_its_twin(native, n_columns):
    rng = np.random.default_rng(n_columns)
    X, y = rng.normal(1, 1, (101, n_columns)), rng.normal(5, 1, 101)
    model = LMSRegressor(learning_rate=0.01, max_iter=3, tol=None, shuffle=False).fit(X, y)
    assert_allclose([*model.coef_, model.intercept_], twins.lms_weights(X, y, 0.01, 3), atol=1e-12)


@pytest.mark.parametrize("learner", [M5Regressor, M5LinearRegressor, LMSRegressor])
@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.usefixtures("stays_sparse")
def test_equations_add_up_as_their_twin_does(native, learner, is_sparse):
    X, y = twins.mixed_table(0, 1500)
    X = sparse.csr_array(X[["a", "steps", "rare", "b", "flag"]].to_numpy(float)) if is_sparse else X
    model = learner().fit(X, y)
    tree = model.tree_
    columns = match_table(open_source(X), model.schema_, tree.used_columns(), "").columns
    for start, stop in [(0, 1500), (7, 8), (300, 901)]:
        leaves = tree.find_leaves(columns, start, stop)
        expected = twins.evaluate(tree.equations, columns, leaves, start)
        assert_array_equal(tree.equations.evaluate(columns, leaves, start), expected)


@pytest.mark.parametrize("n", [1, 399, 400, 5000])
def test_sorting_is_stable(native, n):
    rng = np.random.default_rng(n)
    extremes = rng.choice([-np.inf, -1e308, -1, -5e-324, -0.0, 0.0, 5e-324, 1, np.inf], n)
    for values in (rng.normal(size=n), rng.normal(size=n).astype("f4"), rng.integers(-9, 9, n), extremes):
        found, ids = values.astype(float), np.arange(n, dtype=np.int32)
        native.sort_entries(np.array([0, n]), found, ids, 0, 1)
        assert_array_equal(ids, values.argsort(kind="stable"))
        assert_array_equal(found, values[ids])


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.usefixtures("stays_sparse")
def test_column_facts(native, scale, is_weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(3, 1, (1000, 4))
    X[rng.random(1000) < 0.7, 1], X[:600, 2], X[[5, 700], 3] = 0, np.nan, [np.inf, -np.inf]
    rows = np.flatnonzero(np.arange(1000) % 7 != 3).astype(np.int32)
    weights = rng.random(len(rows)) if is_weighted else None
    dense, stored = (
        native.Cells(learn_table(open_source(table), None, None).columns, rows, weights).describe(np.arange(4))
        for table in (X * scale, sparse.csc_array(X * scale))
    )
    for facts in (dense, stored):
        for found, x in zip(facts.tolist(), X[rows].T, strict=True):
            known = np.isfinite(x)
            w = weights[known] if is_weighted else np.ones(known.sum())
            mean = np.average(x[known], weights=w)
            deviation = np.average((x[known] - mean) ** 2, weights=w) ** 0.5
            sizes = np.array([x[known].min(), x[known].max(), w.sum() / scale, mean, deviation]) * scale
            assert_allclose(found, [*sizes, np.count_nonzero(x), np.isinf(x).sum()], rtol=1e-12)
    assert dense.tobytes() == stored.tobytes()


@pytest.mark.parametrize(("n", "run"), [(1, 1), (100, 1), (1001, 32)])
def test_a_shuffle_takes_each_row_once(native, n, run):
    order = native.shuffle_runs(n, run, 5)
    assert_array_equal(np.sort(order), np.arange(n))
    assert n == 1 or not np.array_equal(order, native.shuffle_runs(n, run, 6))
