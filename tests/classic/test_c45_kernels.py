"""C4.5 and PART against their plain twins, on random tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from plain_c45 import Plain
from switching import kernels_for
from weka_models import first_difference, list_leaves

from fasttree import C45Classifier, ID3Classifier, PARTClassifier
from fasttree.classic import casebook, trees
from fasttree.kernels import instruction_sets, workers


def mixed_table(seed, n_rows, n_classes, missing):
    rng = np.random.default_rng(seed)
    numbers = rng.standard_normal((n_rows, 4))
    few, many = rng.integers(3, size=n_rows), rng.integers(14, size=n_rows)
    signal = numbers[:, :3].sum(axis=1) + (few == 1) + 1.5 * (many % 3 == 0) + rng.normal(0, 0.8, n_rows)
    X = pd.DataFrame(
        {
            "smooth": numbers[:, 0],
            "few": pd.Categorical.from_codes(few, ["c", "a", "b", "unused"]),
            "steps": (2 * numbers[:, 1]).round(),
            # Many neighbours are about 1e-5 apart, which is the narrowest gap that may be cut.
            "crowded": np.append(1000 + (200 * numbers[1:, 2]).round() * 2.5e-6, 0),
            "many": pd.Categorical.from_codes(many, list("abcdefghijklmn")),
            "noise": numbers[:, 3],
        }
    )
    has_gaps = rng.random(X.shape[1]) < 0.6
    return X.mask((rng.random(X.shape) < missing) & has_gaps), pd.qcut(signal, n_classes, labels=False)


def assert_same(model, leaves):
    assert first_difference(list_leaves(model), leaves, 1e-6, 0) is None


@pytest.mark.parametrize("seed", range(12))
def test_c45_and_part_match_their_twins(seed, monkeypatch):
    X, y = mixed_table(seed, 260, 2 + seed % 3, 0.15 * (seed % 4 > 0))
    options = {"binary_splits": seed % 5 == 4, "min_samples_leaf": 1 + seed % 3, "confidence": [0.25, 0.4][seed % 2]}
    plain = Plain(X, y, **options)
    pruning = {"prune": seed != 7, "subtree_raising": seed != 5}
    tree, rules = plain.c45(**pruning), plain.part()
    # Every column is listed, and then nearly every column coded.
    for most_values in (2, 255):
        monkeypatch.setattr(casebook, "MOST_CELLS_A_COLUMN", 0)
        monkeypatch.setattr(casebook, "FEW_VALUES", most_values)
        assert_same(C45Classifier(**options, **pruning).fit(X, y), tree)
        assert_same(PARTClassifier(**options).fit(X, y), rules)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_raising_matches_the_twin(missing):
    n_changed = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.choice(3, (400, 9), p=[0.7, 0.2, 0.1])).rename(columns=str)
        y = ((X.iloc[:, :4].sum(axis=1) + rng.normal(0, 1.5, len(X))) > 1.5).to_numpy()
        X = X.mask(rng.random(X.shape) < missing * (np.arange(9) == 2)).astype("category")
        raised = C45Classifier(binary_splits=True).fit(X, y)
        assert_same(raised, Plain(X, y, binary_splits=True).c45())
        n_changed += list_leaves(raised) != list_leaves(raised.set_params(subtree_raising=False).fit(X, y))
    assert n_changed


@pytest.mark.parametrize("learner", [C45Classifier, PARTClassifier, ID3Classifier])
@pytest.mark.parametrize("missing", [0, 0.4])
@pytest.mark.parametrize("instruction_set", instruction_sets())
def test_threads_and_instruction_sets_give_one_model(learner, missing, instruction_set, monkeypatch):
    X, y = mixed_table(3, 1500 if learner is PARTClassifier else 6000, 3, missing)
    X = X.round({"smooth": 0, "crowded": 0, "noise": 0}) if learner is ID3Classifier else X
    shared = learner(n_jobs=3)
    with monkeypatch.context() as patch, kernels_for(instruction_set):
        patch.setattr(trees, "LEAST_SHARED_CELLS", 0)
        patch.setattr(workers, "SHORTEST_TASK", 1000)
        shared.fit(X, y)
    alone = learner(n_jobs=1).fit(X, y)
    assert list_leaves(shared) == list_leaves(alone)
    assert_array_equal(shared.predict_proba(X), alone.predict_proba(X))


def test_threads_share_the_columns_of_a_large_node():
    rng = np.random.default_rng(0)
    X = np.hstack([rng.standard_normal((40_000, 12)), rng.integers(3, size=(40_000, 40))])
    y = X[:, 0] + X[:, 1] * X[:, 12] + rng.normal(0, 0.3, len(X)) > 0
    X[::9, :2] = np.nan
    alone, shared = (list_leaves(C45Classifier(n_jobs=n, min_samples_leaf=200).fit(X, y)) for n in (1, 2))
    assert len(alone) > 10
    assert alone == shared


def test_estimated_errors():
    weights, errors = np.array([[6, 16, 14, 2, 3, 0], [0, 1, 5, 0.5, 2.6, 0]])
    margins = casebook.pessimist_at(0.25).costs(weights, errors) - errors
    assert_allclose(margins, [1.237797, 1.475715, 1.761120, 0.895747, 0.4, 0], atol=1e-6)
    assert_array_equal(casebook.pessimist_at(0.6).costs(weights, errors), errors)
