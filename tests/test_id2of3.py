import baseline
import numpy as np
import pandas as pd
import pytest
import twins

from fasttree import ID2of3Classifier


def groups(leaves):
    return pd.factorize(np.asarray(leaves))[0].tolist()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_values", [2, 3])
def test_grows_the_same_tree_as_the_plain_python_baseline(native, seed, n_values):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, n_values, (1400, 12), dtype=np.uint8)
    y = ((X[:, :7] == 1).sum(axis=1) + rng.integers(0, 2, len(X)) >= 4) * (1 + X[:, 8] * (seed % 2))
    model = ID2of3Classifier(categorical_features=None if n_values == 2 else range(12)).fit(X[:400], y[:400])
    root = baseline.grow(X[:400].tolist(), y[:400].tolist())
    # On new rows, a value that a node never saw may go either way.
    rows = X if n_values == 2 else X[:400]
    leaves = [root.leaf_of(row) for row in rows.tolist()]
    assert groups(model.apply(rows)) == groups([id(leaf) for leaf in leaves])
    assert model.predict(rows).tolist() == [leaf.label for leaf in leaves]
    assert model.get_n_leaves() > 10


@pytest.mark.parametrize(("m", "n"), [(2, 3), (3, 5), (4, 7), (5, 9), (2, 7), (3, 7), (6, 7)])
def test_recovers_m_of_n_as_one_test(m, n):
    X = twins.truth_table(n)
    model = ID2of3Classifier().fit(X, X.sum(axis=1) >= m)
    assert (model.get_n_leaves(), model.n_conditions_, model.tree_.tests.m[0]) == (2, n, m)
    assert model.score(X, X.sum(axis=1) >= m) == 1


def test_splits_at_zero_gain_only_if_asked():
    X = twins.truth_table(4)
    y = X.sum(axis=1) % 2
    assert ID2of3Classifier().fit(X, y).get_n_leaves() == 1
    assert ID2of3Classifier(split_at_zero_gain=True).fit(X, y).score(X, y) == 1
