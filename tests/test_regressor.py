"""MofNTreeRegressor, and the kernels that count a numeric target."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeRegressor

from fasttree import MofNTreeRegressor, export_text
from fasttree.data.steps import Ruler

UNPRUNED = {"prune": False, "refine": False}
PLAIN = UNPRUNED | {"max_test_size": 1}


def smooth_table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + rng.normal(0, 0.3, n_rows)


def assert_same_tests(first, second):
    for field in ("m", "starts", "conditions", "words"):
        assert np.array_equal(getattr(first.tree_.tests, field), getattr(second.tree_.tests, field))


@pytest.mark.parametrize("seed", range(12))
def test_moments_give_the_exact_variance(native, seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 10 ** rng.integers(1, 7), 500) if seed % 2 else np.ones(500, np.int64)
    n_bits = Ruler.spanning(0, 1, int(weights.sum())).n_bits
    targets = 2**n_bits - rng.integers(0, 2 ** rng.integers(0, n_bits), 500)
    parts = [native.moments_of(targets[part], weights[part], n_bits) for part in (slice(200), slice(200, None))]
    [[mean, variance]] = native.means_and_variances(np.sum(parts, axis=0, keepdims=True), n_bits)
    rows = list(zip(weights.tolist(), targets.tolist(), strict=True))
    true_mean = Fraction(sum(w * t for w, t in rows), int(weights.sum()))
    assert mean == pytest.approx(true_mean, rel=1e-15)
    assert variance == pytest.approx(sum(w * (t - true_mean) ** 2 for w, t in rows) / int(weights.sum()), rel=1e-12)


@pytest.mark.parametrize("n_rows", [300, 30_000])
@pytest.mark.parametrize("weighted", [False, True])
def test_exact_tree_is_carts(native, n_rows, weighted):
    X, y = smooth_table(n_rows)
    X = X.astype(np.float32)
    weights = np.random.default_rng(1).integers(1, 5, n_rows) if weighted else None
    ours = MofNTreeRegressor(max_depth=5, max_bins=None, **PLAIN).fit(X, y, weights)
    theirs = DecisionTreeRegressor(max_depth=5, random_state=0).fit(X, y, weights)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-9)


@pytest.mark.parametrize("settings", [PLAIN, UNPRUNED, UNPRUNED | {"max_bins": 1000}])
def test_nodes_hold_their_rows_mean_and_deviation(native, settings):
    X, y = smooth_table(5000)
    frame = pd.DataFrame(X).mask(X > 1.5).assign(kind=pd.cut(X[:, 0], 7).astype(str))
    weights = np.random.default_rng(1).uniform(0.1, 2, len(y))
    model = MofNTreeRegressor(max_depth=4, **settings).fit(frame, y, weights)
    for node, reaches in enumerate(model.decision_path(frame).toarray().T == 1):
        mean = np.average(y[reaches], weights=weights[reaches])
        deviation = np.average((y[reaches] - mean) ** 2, weights=weights[reaches]) ** 0.5
        np.testing.assert_allclose(model.tree_.moments[node], [mean, deviation], atol=1e-5)


def test_categories_are_parted_by_their_means(native):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 12, 3000)
    y = np.isin(codes, [1, 4, 5, 10]) * 2 + rng.normal(0, 0.3, 3000)
    model = MofNTreeRegressor().fit(pd.DataFrame({"code": codes.astype(str)}), y)
    assert export_text(model).startswith("code in {1, 10, 4, 5}")
    assert model.n_conditions_ == 1


@pytest.mark.parametrize("n_rows", [1500, 250_000])
def test_finds_a_planted_test(n_rows):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (n_rows, 20), dtype=np.uint8)
    truth = 4.0 * (X[:, :7].sum(axis=1) >= 4)
    model = MofNTreeRegressor().fit(X, truth + rng.normal(size=n_rows))
    assert model.n_conditions_ == 7
    assert np.abs(model.predict(X) - truth).max() < 0.1


def test_a_table_without_noise_is_learned_exactly():
    X = np.random.default_rng(0).integers(0, 2, (2000, 2))
    y = 0.1 + 0.7 * X.all(axis=1)
    assert np.array_equal(MofNTreeRegressor().fit(X, y).predict(X), y)


@pytest.mark.parametrize("draw", ["standard_normal", "standard_cauchy", "lognormal"])
def test_noise_gives_a_leaf(draw):
    sizes = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(300, 8))
        sizes.append(MofNTreeRegressor().fit(X, getattr(rng, draw)(size=300)).n_conditions_)
    assert np.count_nonzero(sizes) <= 1


@pytest.mark.parametrize("settings", [PLAIN | {"max_depth": 6}, {"refine": False}])
@pytest.mark.parametrize("factor", [1e-12, 1e-300, 1e300, -3])
def test_the_targets_scale_does_not_matter(settings, factor):
    X, y = smooth_table(800)
    first, second = (MofNTreeRegressor(**settings).fit(X, y * scale) for scale in (np.sign(factor), factor))
    assert_same_tests(first, second)
    np.testing.assert_allclose(second.predict(X) / abs(factor), first.predict(X), atol=1e-3)


def test_a_large_offset_loses_no_precision():
    X, y = smooth_table(20_000)
    y = (1e9 + y / 1000) - 1e9
    near, far = (MofNTreeRegressor(max_depth=7, **UNPRUNED).fit(X, y + offset) for offset in (0, 1e9))
    assert_same_tests(near, far)
    np.testing.assert_allclose(far.predict(X) - 1e9, near.predict(X), atol=np.spacing(1e9))


def test_small_effects_are_found_beside_a_huge_one():
    X = np.random.default_rng(0).integers(0, 2, (4000, 3))
    y = 1e9 * X[:, 0] + 0.25 * X[:, 2]
    np.testing.assert_allclose(MofNTreeRegressor(**PLAIN).fit(X, y).predict(X), y, atol=1e-6)


@pytest.mark.parametrize("far", [1e12, -1e12])
@pytest.mark.parametrize("weighted", [False, True])
def test_leaves_keep_their_means_beside_a_far_target(far, weighted):
    rng = np.random.default_rng(0)
    X, y = np.arange(2000.0)[:, None], np.append(far, rng.normal(0.7, 0.01, 1999))
    weights = rng.random(2000) if weighted else None
    model = MofNTreeRegressor(max_depth=1, **PLAIN).fit(X, y, weights)
    expected = np.average(y[1:], weights=None if weights is None else weights[1:])
    np.testing.assert_allclose(model.predict(X[:2]), [far, expected], rtol=1e-3 if far < 0 else 1e-5)


@pytest.mark.parametrize("n_rows", [2000, 30_000])
@pytest.mark.parametrize("strays", [[1e4], [-1e300, 1e12, 1e12, 1e6]])
@pytest.mark.parametrize("settings", [{}, PLAIN])
def test_a_few_stray_targets_do_not_spoil_the_tree(n_rows, strays, settings):
    (X, y), (X_new, y_new) = smooth_table(n_rows), smooth_table(2000, seed=1)
    weights = np.random.default_rng(2).random(n_rows) + 0.5
    models = (MofNTreeRegressor(**settings).fit(X, z, weights) for z in (y, np.append(strays, y[len(strays) :])))
    clean, spoiled = (np.median(np.abs(model.predict(X_new) - y_new)) for model in models)
    assert spoiled < 1.5 * clean


@pytest.mark.parametrize("weighing", ["none", "repeats", "relative"])
@pytest.mark.parametrize("settings", [{"refine": False}, PLAIN | {"max_depth": 6}])
def test_nodes_report_their_stray_targets(weighing, settings):
    X, y = smooth_table(3000)
    y[[3, 1000, 2999]] = 1e9, -1e7, 3e9
    rng = np.random.default_rng(1)
    weights = {"none": np.ones(3000), "repeats": rng.integers(1, 4, 3000), "relative": rng.random(3000) + 0.5}[weighing]
    model = MofNTreeRegressor(**settings).fit(X, y, weights)
    for node, reaches in enumerate(model.decision_path(X).toarray().T == 1):
        mean = np.average(y[reaches], weights=weights[reaches])
        deviation = np.average((y[reaches] - mean) ** 2, weights=weights[reaches]) ** 0.5
        np.testing.assert_allclose(model.tree_.moments[node], [mean, deviation], rtol=1e-4, atol=1e-2)
    assert np.average(model.predict(X), weights=weights) == pytest.approx(np.average(y, weights=weights), rel=1e-4)


def test_a_few_far_targets_with_a_cause_are_learned():
    X, y = smooth_table(3000)
    X[:, 5], y[:4] = np.arange(3000) < 4, 1000
    predictions = MofNTreeRegressor().fit(X, y).predict(X)
    assert predictions[:4] == pytest.approx(1000, rel=0.02)
    assert predictions[4:].max() < 20


def test_a_full_tree_gives_back_its_targets():
    X, y = smooth_table(500)
    np.testing.assert_allclose(MofNTreeRegressor(**PLAIN).fit(X, y).predict(X), y, rtol=1e-15, atol=1e-22)


def test_the_widest_targets():
    y = np.array([-1.7e308, 1.7e308])
    model = MofNTreeRegressor(**PLAIN).fit([[0], [1]], y)
    np.testing.assert_allclose(model.predict([[0], [1]]), y)


@pytest.mark.parametrize("n_rows", [400, 8000])
def test_one_model_for_any_threads_and_row_order(n_rows):
    X, y = smooth_table(n_rows)
    first = MofNTreeRegressor(max_conditions=10, n_jobs=1).fit(X, y)
    second = MofNTreeRegressor(max_conditions=10, n_jobs=3).fit(X[::-1], y[::-1])
    assert export_text(first) == export_text(second)


def test_whole_weights_are_repeats():
    X, y = smooth_table(200)
    copies = np.random.default_rng(1).integers(0, 4, 200)
    y[copies == 0] = 1e200
    weighted = MofNTreeRegressor().fit(X, y, copies)
    assert export_text(weighted) == export_text(clone(weighted).fit(X.repeat(copies, axis=0), y.repeat(copies)))


@pytest.mark.parametrize("n_rows", [300, 6000])
def test_limits_hold_after_refinement(n_rows):
    X, y = smooth_table(n_rows)
    model = MofNTreeRegressor(max_conditions=12, max_test_size=2, max_depth=4, min_samples_leaf=25).fit(X, y)
    assert 0 < model.n_conditions_ <= 12
    assert model.tree_.tests.sizes.max() <= 2
    assert model.get_depth() <= 4
    assert np.unique(model.apply(X), return_counts=True)[1].min() >= 25


def test_beats_cart_of_its_size_on_a_small_table():
    X, y = smooth_table(10_400)
    models = MofNTreeRegressor(max_conditions=32), DecisionTreeRegressor(max_leaf_nodes=33, random_state=0)
    ours, carts = (np.mean((model.fit(X[:400], y[:400]).predict(X[400:]) - y[400:]) ** 2) for model in models)
    assert ours < 0.95 * carts


def test_size_path():
    X, y = smooth_table(1000)
    model = MofNTreeRegressor().fit(X, 100 * y)
    path = model.size_path().set_index("n_conditions")
    assert path["mean_squared_error"][0] == pytest.approx(np.var(100 * y), rel=0.01)
    np.testing.assert_allclose(path["r2"], 1 - path["mean_squared_error"] / np.var(100 * y))
    assert model.at_size(3).score(X, 100 * y) == pytest.approx(path["r2"][3], abs=0.1)


@pytest.mark.parametrize(
    ("y", "message"), [([1, np.nan], "row 1"), ([np.inf, 1], "row 0"), (["a", "b"], "use a classifier")]
)
def test_bad_targets_are_named(y, message):
    with pytest.raises(ValueError, match=message):
        MofNTreeRegressor().fit([[0], [1]], y)
