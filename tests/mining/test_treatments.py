import pickle
import signal
import threading
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fasttree import find_treatments, read_table
from fasttree.mining.treatment_bins import equal_frequency_gaps

HOUSE_CLASSES = ["low", "medlow", "medhigh", "high"]


def plain_ranges(series, n_bins, merges):
    if series.dtype.kind != "f":
        return [(series == label).to_numpy() for label in series.dropna().unique()]
    edges = [-np.inf, *(high for _, high in equal_frequency_gaps(np.sort(series.dropna()), n_bins)), np.inf]
    runs = [(i, j) for i, j in combinations(range(len(edges)), 2) if merges or j == i + 1]
    return [((series >= edges[i]) & (series < edges[j])).to_numpy() for i, j in runs]


def plain_ranking(ranges, ranks, longest, share, is_cut):
    """The worth and best rows of each selection that has a treatment in which every range adds worth."""
    scores, is_best = 2 ** (ranks + 1), ranks == ranks.max()
    floor = max(Fraction(share) * int(is_best.sum()), 1)

    def worth(masks):
        rows = np.logical_and.reduce([np.ones(len(ranks), bool), *masks])
        credit = min(1, int(is_best[rows].sum()) / Fraction(floor))
        if not credit or (is_cut and credit < 1):
            return 0, rows
        return Fraction(int(scores[rows].sum()) * len(ranks), int(rows.sum() * scores.sum())) * credit, rows

    found = {}
    for columns in (chosen for size in range(1, longest + 1) for chosen in combinations(ranges, size)):
        for masks in product(*columns):
            value, rows = worth(masks)
            if value > 1 and all(worth(fewer)[0] < value for fewer in combinations(masks, len(masks) - 1)):
                found[rows.tobytes()] = float(value), int(is_best[rows].sum())
    return sorted(found.values(), reverse=True)


def random_problem(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=n_rows), "b": rng.poisson(1, n_rows) * 1.0, "c": rng.random(n_rows)})
    X["d"] = pd.Categorical(rng.choice(list("xyz"), n_rows))
    signal = X["a"] - X["b"] + (X["d"] == "x") + rng.normal(size=n_rows) * (seed % 3)
    return X.mask(rng.random(X.shape) < 0.1 * (seed % 2)), pd.qcut(signal, 2 + seed % 4, labels=False).to_numpy()


@pytest.mark.parametrize("seed", range(12))
def test_treatments_equal_enumeration(native, seed):
    X, y = random_problem(seed, [25, 128, 700][seed // 4])
    longest, share, is_cut, merges = [3, 4, 2][seed % 3], [0.5, 0.125, 0, 1, 0.25][seed % 5], seed % 4 == 1, seed != 5
    found = find_treatments(
        X,
        y,
        range(y.max() + 1),
        max_conditions=longest,
        n_bins=3,
        merge_bins=merges,
        min_best_support=share,
        support_rule="cut" if is_cut else "penalty",
        n_treatments=[1, 8][seed % 2],
    )
    assert found.is_proven
    ranges = [plain_ranges(X[name], 3, merges) for name in X]
    for ranking, ranks, best in [(found.control, y, y.max()), (found.monitor, y.max() - y, 0)]:
        expected = plain_ranking(ranges, ranks, longest, share, is_cut)[: [1, 8][seed % 2]]
        assert [t.worth for t in ranking] == pytest.approx([worth for worth, _ in expected])
        assert [t.class_counts[best] for t in ranking] == [n_best for _, n_best in expected]
        for treatment in ranking:
            assert len(treatment.conditions) <= longest
            selected = np.bincount(y[treatment.select(X)], None, y.max() + 1)
            assert selected.tolist() == list(treatment.class_counts.values())


@pytest.mark.parametrize(
    ("values", "n_bins", "firsts"),
    [
        (range(10), 3, [3, 6]),
        ([0] * 8 + [1, 2, 3, 4], 3, [1, 3]),
        ([1, 2, 2, 2, 2, 2, 2, 2, 3], 3, [2, 3]),
        ([1, 2, 3, 3, 3, 3, 3, 3, 3], 3, [3]),
        ([5, 5], 4, []),
        ([], 4, []),
    ],
)
def test_bins_have_equal_frequency_but_for_ties(values, n_bins, firsts):
    assert [high for _, high in equal_frequency_gaps(np.array(values, float), n_bins)] == firsts


def test_housing_reaches_the_published_treatments(data_folder):
    X = read_table(data_folder / "classic" / "housing-4class.arff")
    y = X.pop("class")
    found = find_treatments(X, y, HOUSE_CLASSES, n_bins=2)
    assert found.is_proven
    assert found.control[0].worth >= 1.959372 - 5e-7
    assert [1, 6, 32, 83] in [list(treatment.class_counts.values()) for treatment in found.control]
    fine = find_treatments(X, y, HOUSE_CLASSES, n_bins=10, min_best_support=0.5)
    for treatment, label, least in [(fine.control[0], "high", 38), (fine.monitor[0], "low", 79)]:
        selected = y[treatment.select(X)] == label
        assert selected.sum() >= least
        assert selected.mean() >= 0.97
    # Below a floor that pure treatments can reach, the largest of those is worth the most.
    pure = find_treatments(X, y, HOUSE_CLASSES, n_bins=10, min_best_support=0.1)
    assert pure.control[0].class_counts["high"] == pure.control[0].n_rows >= 38
    assert pure.monitor[0].class_counts["low"] == pure.monitor[0].n_rows >= 38


def test_a_spent_budget_is_reported_with_a_true_bound_on_any_threads():
    rng = np.random.default_rng(0)
    X, y = rng.random((500, 8)), rng.integers(3, size=500)
    whole = find_treatments(X, y, [0, 1, 2])
    cut_short = find_treatments(X, y, [0, 1, 2], max_nodes=3000, n_jobs=2)
    assert (whole.is_proven, cut_short.is_proven) == (True, False)
    assert "not proven best" in str(cut_short)
    assert cut_short.control[0].worth <= whole.control[0].worth == whole.control.bound <= cut_short.control.bound
    assert cut_short.control.n_nodes < 4000
    assert str(cut_short) == str(find_treatments(X, y, [0, 1, 2], max_nodes=3000, n_jobs=1))


def test_text_frame_and_plot():
    X = pd.DataFrame({"dose": [1, 2, 3, 4, 5, 6] * 2, "$x^{": [True] * 6 + [False] * 6})
    found = find_treatments(
        X, ["_ill", "_ill", "$\\well$", "$\\well$", "_ill", "_ill"] + ["_ill"] * 6, ["_ill", "$\\well$"], n_bins=3
    )
    assert str(found).splitlines()[:6] == [
        "Control: more $\\well$ (proven best)",
        "",
        " 1. 2 < dose <= 4 and $x^{ is true",
        "     2 rows, worth 1.714",
        "     _ill      0    0.0%  (baseline 83.3%)",
        "     $\\well$   2  100.0%  (baseline 16.7%)",
    ]
    assert found.to_frame().iloc[0].tolist()[:3] == ["control", 1, "2 < dose <= 4 and $x^{ is true"]
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    ax = found.plot(1)
    ax.figure.canvas.draw()
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0, 10 / 12, 1, 1, 2 / 12, 0])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_ill", "$\\well$"]
    pyplot.close(ax.figure)


def test_select_matches_columns_by_name_and_categories_by_label():
    X, y = random_problem(0, 300)
    treatment = find_treatments(X, y, [0, 1], min_best_support=0.9).control[0]
    other = X[["d", "c", "b", "a"]].assign(d=X["d"].cat.reorder_categories(list("zxy")))
    assert (treatment.select(other) == treatment.select(X)).all()
    assert (treatment.select(pl.from_pandas(other)) == treatment.select(X)).all()
    assert not treatment.select(X[:3].mask(np.ones((3, 4), bool))).any()


@pytest.mark.parametrize(
    "pair",
    [
        (0, 1e-12),
        (1.7e308, 1.75e308),
        (-np.inf, 2),
        (2, np.inf),
        (np.nan, 1),
        pd.to_datetime(["2020-01-01", "2020-03-01"]),
    ],
)
def test_any_two_values_are_parted(pair):
    X = pd.DataFrame({"x": list(pair) * 5})
    assert find_treatments(X, [0, 1] * 5, [0, 1]).control[0].select(X).tolist() == [False, True] * 5


@pytest.mark.usefixtures("stays_sparse")
def test_arrays_sparse_matrices_and_a_class_without_rows():
    X, y = random_problem(2, 200)
    numbers = X[["a", "b", "c"]].to_numpy()
    assert str(find_treatments(sparse.csr_array(numbers), y, range(4))) == str(
        find_treatments(numbers, list(y), range(4))
    )
    wider = find_treatments(numbers, y, range(5))
    assert wider.baseline[4] == 0
    assert [t.worth for t in wider.control] == [t.worth for t in find_treatments(numbers, y, range(4)).control]


@pytest.mark.parametrize("X", [np.ones((100, 2)), np.full((100, 1), np.nan), np.arange(100).astype(str)[:, None]])
def test_useless_columns_give_no_treatment(X):
    found = find_treatments(X, [0, 1] * 50, [0, 1])
    assert (found.control, found.monitor, found.is_proven, len(found.to_frame())) == ([], [], True, 0)
    assert "No treatment beats the baseline." in str(found)


@pytest.mark.parametrize(
    ("y", "order", "settings", "message"),
    [
        ("abc", ["a", "b"], {}, "class 'c', which class_order"),
        ("aba", ["a", "b", "a"], {}, "'a' twice"),
        ("aba", {"a", "b"}, {}, "worst to best"),
        ("aaa", ["a", "b"], {}, "only the class 'a'"),
        ("ab", ["a", "b"], {}, "each of the 3 rows"),
        (["a", None, "b"], ["a", "b"], {}, "missing label"),
        ([0, 1, 2], range(2000), {}, "Merge some classes"),
        ("aba", ["a", "b"], {"n_bins": 1}, "n_bins"),
        ("aba", ["a", "b"], {"min_best_support": 20}, "min_best_support"),
    ],
)
def test_bad_input_is_named(y, order, settings, message):
    with pytest.raises(ValueError, match=message):
        find_treatments(np.eye(3), list(y), order, **settings)


def test_ctrl_c_stops_a_search_that_would_never_end():
    rng = np.random.default_rng(0)
    X, y = rng.random((2000, 100)), rng.integers(2, size=2000)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        find_treatments(X, y, [0, 1], max_conditions=8, n_bins=20, max_nodes=10**12)
    timer.join()
    assert find_treatments(X, y, [0, 1], max_conditions=1).is_proven
