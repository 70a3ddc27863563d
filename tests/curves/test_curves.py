"""Learning curves and progressive sampling, mostly of a learner whose error is a known function of its rows."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fasttree
from fasttree import learning_curve, progressive_sample
from fasttree.cli import main
from fasttree.curves.curve import LearningCurve
from fasttree.curves.observations import Observations
from fasttree.curves.strata import Strata
from fasttree.data.targets import read_targets

SIZES = np.geomspace(100, 3200, 11).round().astype(int)
RNG = np.random.default_rng(0)
Y = (RNG.random(200_000) < 0.4).astype(int)
X = np.c_[Y, RNG.random(len(Y)), np.arange(len(Y))]  # the class, a draw that decides mistakes, and the row's number


class Scripted(ClassifierMixin, BaseEstimator):
    def __init__(self, error_at=None, log=None):
        self.error_at, self.log = error_at, log

    def fit(self, X, y):
        self.error_, self.rows_ = self.error_at(len(y)), X[:, 2]
        if self.log:
            self.log(y)
        return self

    def predict(self, X):
        assert not np.isin(X[:, 2], self.rows_, assume_unique=True).any(), "tested on its own training rows"
        return X[:, 0].astype(int) ^ (X[:, 1] < self.error_)


def exact_curve(law):
    return LearningCurve(SIZES, law(SIZES), np.full(len(SIZES), 0.002))


@pytest.mark.parametrize(
    ("form", "law", "parameters"),
    [
        ("power3", lambda n: 0.1 + 2 * n**-0.5, [2, 0.5, 0.1]),
        ("power2", lambda n: 0.9 * n**-0.3, [0.9, 0.3, np.nan]),
        ("exponential", lambda n: 0.1 + 0.3 * np.exp(-0.001 * n), [0.3, 0.001, 0.1]),
        ("logarithmic", lambda n: 0.6 - 0.04 * np.log(n), [0.6, 0.04, np.nan]),
        ("linear", lambda n: 0.4 - 1e-5 * n, [0.4, 1e-5, np.nan]),
    ],
)
def test_noise_free_points_give_their_form_back(form, law, parameters):
    curve = exact_curve(law)
    assert curve.form == form
    assert curve.forms.loc[form, ["a", "b", "c"]].tolist() == pytest.approx(parameters, rel=1e-4, nan_ok=True)
    error, rows = curve.error_at(6000), curve.rows_for(law(6000))
    assert error.low < error.estimate == pytest.approx(law(6000), rel=1e-5)
    assert error.estimate < error.high
    assert rows.low < rows.estimate == pytest.approx(6000, abs=1)
    assert rows.is_reachable
    assert rows.estimate < rows.high


@pytest.mark.parametrize(
    ("law", "target", "reason"),
    [
        (lambda n: 0.1 + 2 * n**-0.5, 0.05, "An error of 5.00% cannot be reached: the curve levels off at 10.00%."),
        (lambda n: 0.2 + 0 * n, 0.1, "levels off at 20.00%"),
        (lambda n: 0.2 + 1e-5 * n, 0.1, "levels off at 22"),
        (lambda n: 0.9 * n**-0.3, 0, "still at 0.25% with 320,000,000 rows"),
    ],
)
def test_a_target_out_of_reach_is_told_plainly(law, target, reason):
    forecast = exact_curve(law).rows_for(target)
    assert (forecast.estimate, forecast.high, forecast.is_reachable) == (np.inf, np.inf, False)
    assert reason in forecast.reason


def test_a_perfect_learner_needs_no_more_rows():
    curve = learning_curve(Scripted(lambda n: 0), X[:500], Y[:500], n_splits=1)
    assert (curve.error_at(10**9).high, curve.floor.high, curve.rows_for(0).estimate) == (0, 0, 1)


def test_intervals_cover_about_as_often_as_they_say():
    def law(n):
        return 0.15 + n**-0.4

    covered = []
    for start in range(0, 90_000, 3000):
        rows = slice(start, start + 3000)
        forecast = learning_curve(Scripted(law), X[rows], Y[rows], n_splits=2).error_at(15_000)
        covered.append(forecast.low <= law(15_000) <= forecast.high)
        assert forecast.high - forecast.low < 0.1
    assert np.mean(covered) >= 0.8


def test_samples_are_stratified_and_of_the_sizes_asked_for():
    samples, y = [], np.repeat([0, 1, 2], [1500, 498, 2])
    curve = learning_curve(Scripted(lambda n: 0.1, lambda y: samples.append(y)), X[:2000], y, sizes=[1600, 40, 200, 80])
    assert curve.to_frame()["n_rows"].tolist() == [len(sample) for sample in samples[:4]] == [40, 80, 200, 1600]
    for sample in samples:
        assert np.bincount(sample).min() >= 1
        assert np.bincount(sample) == pytest.approx(len(sample) * np.bincount(y) / 2000, abs=2)


def test_any_sample_is_exact_and_holds_each_class():
    for _ in range(300):
        counts = RNG.integers(2, RNG.choice([4, 50]), RNG.integers(1, 8))
        labels = np.arange(len(counts)).repeat(counts)
        strata = Strata(np.arange(len(labels), dtype=np.int32), np.append(0, counts.cumsum()))
        rest, held = strata.hold_out(n_held := RNG.integers(1, len(labels) - len(counts) + 1), RNG)
        sample = rest.sample(size := RNG.integers(len(counts), len(rest) + 1), RNG)
        assert (len(held), len(sample), len({*held, *sample})) == (n_held, size, n_held + size)
        assert len(set(labels[sample])) == len(counts)


def test_the_floor_and_the_bayes_bounds_find_label_noise():
    table = RNG.normal(size=(6000, 2)) * [1e-9, 1e9]
    curve = learning_curve(GaussianNB(var_smoothing=0), table, (table[:, 0] > 0) ^ (RNG.random(6000) < 0.2))
    assert curve.floor.low <= 0.2 <= curve.floor.high < 0.23
    assert curve.bayes_bounds == pytest.approx((0.2, 0.32), abs=0.025)
    assert not curve.rows_for(0.05).is_reachable
    assert repr(pickle.loads(pickle.dumps(curve))) == repr(curve)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_a_regressors_error_is_its_rmse_at_any_scale(scale):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(40_000, 2))
    y = scale * (table[:, 0] + rng.normal(0, 2, len(table)))
    curve = learning_curve(LinearRegression(), table[:3000], y[:3000], n_splits=5)
    assert curve.error_at(10_000).estimate / scale == pytest.approx(2, abs=0.08)
    assert np.array(curve.bayes_bounds) / scale == pytest.approx([2, 2 * 2**0.5], abs=0.15)
    sample = progressive_sample(LinearRegression(), table, y)
    assert (sample.converged, sample.error / scale) == (True, pytest.approx(2, abs=0.05))
    assert sample.n_rows <= 8000


@pytest.mark.parametrize("convert", [pd.DataFrame, np.ndarray.tolist, sparse.coo_matrix, pa.table])
def test_any_table_gives_the_same_curve(convert):
    table, y = RNG.poisson(1 + Y[:300, None], (300, 3)), np.array(["a", "b"])[Y[:300]]
    expected = learning_curve(MultinomialNB(), table, y, n_splits=1).errors
    given = convert(dict(zip("pqr", table.T, strict=True)) if convert is pa.table else table)
    target = pd.Series(y, range(300, 0, -1), "category") if convert is pd.DataFrame else y.tolist()
    assert learning_curve(MultinomialNB(), given, target, n_splits=1).errors.tolist() == expected.tolist()


def test_a_list_of_texts_has_a_curve_but_no_bounds():
    texts = [("good film", "bad film")[label] for label in Y[:100]]
    curve = learning_curve(make_pipeline(CountVectorizer(), MultinomialNB()), texts, Y[:100], n_splits=1)
    assert (curve.errors[-1], curve.bayes_bounds) == (0, None)


@pytest.mark.parametrize("rule", ["slope", "power"])
@pytest.mark.parametrize(
    ("law", "n_rows", "converged"),
    [
        (lambda n: 0.2, 4000, True),
        (lambda n: max(0.3 - n / 20_000, 0.1), 16_000, True),
        (lambda n: 0.5 - 0.02 * np.log2(n), 170_000, False),
    ],
    ids=["flat", "plateau", "rising"],
)
def test_sampling_stops_after_two_flat_doublings(rule, law, n_rows, converged):
    sample = progressive_sample(Scripted(law), X, Y, rule=rule)
    assert (sample.n_rows, sample.converged, sample.curve.sizes[-1]) == (n_rows, converged, n_rows)
    assert sample.model.rows_.tolist() == sample.rows.tolist()
    assert sample.error == pytest.approx(law(n_rows), abs=0.01)
    assert ("Did not converge" in repr(sample)) != converged


@pytest.mark.parametrize("rule", ["slope", "power"])
def test_a_short_shelf_does_not_stop_it(rule):
    sample = progressive_sample(Scripted(lambda n: 0.3 if n < 2000 else 0.2 if n < 7000 else 0.1), X, Y, rule=rule)
    assert sample.converged
    assert 32_000 <= sample.n_rows <= 64_000


def test_patience_sees_past_a_long_shelf():
    learner = Scripted(lambda n: 0.3 if n < 6000 else 0.1)
    assert [progressive_sample(learner, X, Y, patience=p).n_rows for p in (2, 3)] == [4000, 64_000]


@pytest.mark.parametrize("rule", ["slope", "power"])
def test_a_curve_that_has_not_begun_is_not_level(rule):
    sizes = []
    sample = progressive_sample(Scripted(lambda n: 0.4 * (n < 30_000), lambda y: sizes.append(len(y))), X, Y, rule=rule)
    assert (sample.error, sample.converged) == (0, True)
    assert sizes.count(170_000) == 1


def test_a_rare_class_is_waited_for():
    rng = np.random.default_rng(0)
    table = rng.random((200_000, 2))
    learner = DecisionTreeClassifier(max_depth=2, min_samples_leaf=200)
    assert progressive_sample(learner, table, table[:, 0] < 0.005).error < 0.001


def test_a_curve_that_never_begins_keeps_its_small_sample():
    sample = progressive_sample(DummyClassifier(), X, Y)
    assert (sample.n_rows, sample.converged, sample.curve.sizes[-2:].tolist()) == (4000, True, [4000, 170_000])


@pytest.mark.parametrize("n_drawn", [4000, 16_000])
def test_a_resample_of_noise_scores_like_noise(n_drawn):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 4000, n_drawn)
    table, y, numbers = rng.random((4000, 3))[rows], rng.integers(0, 2, 4000)[rows], rng.normal(size=4000)[rows]
    curve = learning_curve(DecisionTreeClassifier(random_state=0), table, y, n_splits=3)
    assert curve.errors.min() > 0.46
    assert curve.bayes_bounds[1] > 0.46
    assert progressive_sample(DecisionTreeClassifier(random_state=0), table, y).curve.errors.min() > 0.42
    assert progressive_sample(DecisionTreeRegressor(random_state=0), table, numbers).error > 1.25


@pytest.mark.parametrize("items", [np.arange(200).astype(str).astype(object), np.arange(800.0).reshape(200, 2, 2)])
def test_copies_of_texts_and_images_are_found(items):
    found = Observations.find(items.repeat(3, axis=0), read_targets(Y[:200].repeat(3), None, None, 600))
    assert found.numbers.tolist() == np.arange(200).repeat(3).tolist()


def test_rows_that_coincide_by_chance_are_dealt_at_random():
    """Dealt evenly, each fold would mirror the others, and a model that learns them by heart would seem to gain."""
    rng = np.random.default_rng(0)
    table, y = rng.integers(0, 2, (5000, 8)), rng.integers(0, 2, 5000)
    assert len(Observations.find(table, read_targets(y, None, None, 5000)).distinct) == 5000
    assert learning_curve(DecisionTreeClassifier(random_state=0), table, y, n_splits=5).errors.min() > 0.47


def test_folds_keep_each_class_and_each_row_with_its_copies():
    rng = np.random.default_rng(0)
    rows = np.arange(36).repeat([1, 4] * 18)
    y = rows >= 30
    folds = Observations.find(rng.random((36, 2))[rows], read_targets(y, None, None, len(y))).deal(3, rng)
    assert pd.crosstab(y, folds).to_numpy().tolist() == [[25] * 3, [5] * 3]
    assert len(set(zip(rows, folds, strict=True))) == 36


def test_level_ends_do_not_hide_a_noisy_stretch():
    learner = Scripted(lambda n: 0.2 if n % 1000 == 0 or n > 4000 else 0.2 + 0.05 * (n < 2000))
    assert progressive_sample(learner, X, Y).n_rows > 4000


def test_the_power_rule_looks_to_the_end_of_the_table():
    learner = Scripted(lambda n: 0.3 - 0.0015 * np.log2(n))
    assert progressive_sample(learner, X, Y).n_rows == 4000
    assert progressive_sample(learner, X, Y, rule="power").n_rows > 16_000


def test_schedules():
    learner, rows = Scripted(lambda n: 0.5 - 0.04 * np.log2(n)), slice(1250)
    arithmetic = progressive_sample(learner, X[rows], Y[rows], schedule="arithmetic", start=100, step=400)
    assert arithmetic.curve.sizes.tolist() == [100, 500, 900, 1000]
    assert progressive_sample(learner, X[rows], Y[rows], start=100, factor=5).curve.sizes.tolist() == [100, 500, 1000]
    assert progressive_sample(DummyClassifier(), X, Y, schedule="arithmetic", start=10, step=1).n_rows == 40


@pytest.mark.parametrize("function", [learning_curve, progressive_sample])
def test_plot_and_progress_bar(function, capsys):
    learner = Scripted(lambda n: 0.1 + n**-0.5)
    function(learner, X[:2000], Y[:2000])
    assert capsys.readouterr().err == ""
    ax = function(learner, X[:2000], Y[:2000], verbose=1).plot(Figure().subplots(), up_to=50_000)
    assert "100%" in capsys.readouterr().err
    assert {"measured", "90% interval"} <= {text.get_text() for text in ax.get_legend().get_texts()}
    assert ax.get_xlim()[1] >= 50_000


class TwoColumns(DummyClassifier):
    def predict(self, X):
        return self.predict_proba(X)


@pytest.mark.parametrize("function", [learning_curve, progressive_sample])
@pytest.mark.parametrize(
    ("estimator", "n_rows", "y", "message"),
    [
        (GaussianNB(), 20, Y[:20], "too few rows for a curve: 20"),
        (GaussianNB(), 100, ["odd"] + ["usual"] * 99, "class 'odd' is too rare"),
        (GaussianNB(), 100, Y[:99], "X has 100 rows, but y has 99"),
        (GaussianNB(), 100, X[:100, 1], "continuous"),
        (Scripted(lambda n: 1 / 0), 100, Y[:100], "failed to fit a sample of 10 rows: ZeroDivisionError"),
        (TwoColumns(), 100, Y[:100], r"shape \(20, 2\) for 20 rows"),
        (StandardScaler(), 100, Y[:100], "classifier or regressor"),
    ],
)
def test_each_fault_is_named(function, estimator, n_rows, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        function(estimator, X[:n_rows], y)


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        (learning_curve, {"sizes": [5, 20, 40, 80]}, "5 rows is too small to hold each of the 10 classes"),
        (learning_curve, {"sizes": [20, 40, 80, 161]}, "only 160 are not held out"),
        (learning_curve, {"sizes": [20, 40]}, "at least 4"),
        (learning_curve, {"sizes": [0.1, 0.2, 0.5, 1.0]}, "whole number"),
        (learning_curve, {"confidence": 90}, "confidence"),
        (progressive_sample, {"start": 9}, "too small to hold each"),
        (progressive_sample, {"test_size": 200}, "test_size"),
        (progressive_sample, {"factor": 1}, "factor"),
        (progressive_sample, {"step": 5}, "step goes with"),
        (progressive_sample, {"tolerance": -1}, "tolerance"),
    ],
)
def test_bad_settings_are_named(function, settings, message):
    with pytest.raises(ValueError, match=message):
        function(GaussianNB(), X[:200], np.arange(200) % 10, **settings)


def test_bad_questions_are_named():
    curve = exact_curve(lambda n: n**-0.5)
    with pytest.raises(ValueError, match="for 5%"):
        curve.rows_for(5)
    with pytest.raises(ValueError, match="n_rows"):
        curve.error_at(0)


def test_the_shell(tmp_path, monkeypatch, capsys):
    def shell(arguments):
        status, (out, err) = main(["curve", "t.csv", "--no-refine", *arguments.split()]), capsys.readouterr()
        return err if status else out

    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).random(400)
    pd.DataFrame({"x": x, "price": 10 * x, "y": (x > 0.5) ^ (X[:400, 1] < 0.2)}).to_csv("t.csv", index=False)
    report = shell("--rows 5,000 --error 0% --error 0.4 --plot c.svg")
    assert all(part in report for part in ["Error with 5,000 rows: ", "0.00% cannot be reached", "Rows for 40.00%: "])
    assert "<svg" in Path("c.svg").read_text()
    assert "RMSE with 4,000 rows" in shell("--target price --progressive -o m.json")
    assert type(fasttree.load("m.json")).__name__ == "MofNTreeRegressor"
    assert "such as 0.05 or 5%" in shell("--error 5")
    assert "ends in .png" in shell("--plot c.txt")
    assert "--progressive" in shell("-o other.json")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c.svg", "m.json", "t.csv"]
