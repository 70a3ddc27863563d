"""GREEDY3 and AQ."""

import itertools

import concepts
import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_wine
from sklearn.utils.estimator_checks import parametrize_with_checks

from fasttree import AQClassifier, Greedy3Classifier, export_rules

LEARNERS = [Greedy3Classifier, AQClassifier]
each_learner = pytest.mark.parametrize("learner", LEARNERS)


def rules_of(model):
    """Each rule as a set of (column, whether it must be true), and its class."""
    tree = model.tree_
    tests = [{(c.column, c.negated) for c in tree.tests.conditions_of(node)} for node in range(0, tree.n_nodes, 2)]
    leaves = np.flatnonzero(tree.first_child < 0)
    return list(zip(tests, model.classes_[tree.predictions[leaves]].tolist(), strict=True))


@parametrize_with_checks([learner() for learner in LEARNERS])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_learner
def test_the_full_table_of_two_terms_gives_them_and_the_default(learner):
    X = np.array(list(itertools.product([0, 1], repeat=4)))
    model = learner(prune=False).fit(X, X[:, 0] & X[:, 1] | X[:, 2] & X[:, 3])
    first, second, default = rules_of(model)
    assert sorted([sorted(first[0]), sorted(second[0])]) == [[(0, True), (1, True)], [(2, True), (3, True)]]
    assert (first[1], second[1], default) == (1, 1, (set(), 0))
    assert (model.n_rules_, model.n_conditions_, model.tree_.is_rule_list) == (3, 4, True)


@each_learner
@pytest.mark.parametrize("seed", range(4))
def test_an_unpruned_list_makes_no_error_on_consistent_data(learner, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"number": rng.normal(size=200), "level": rng.choice(list("abcdefg"), 200)})
    X["gappy"] = np.where(rng.random(200) < 0.5, np.nan, rng.integers(0, 9, 200))
    y = rng.integers(0, 2 + seed, 200)
    assert learner(prune=False).fit(X, y).score(X, y) == 1
    bits = np.unique(rng.integers(0, 2, (200, 9)), axis=0)
    assert learner(prune=False).fit(bits, y[: len(bits)]).score(bits, y[: len(bits)]) == 1


@each_learner
@pytest.mark.parametrize("prune", [False, True])
def test_contradictory_rows_end_a_term(learner, prune):
    X = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], 100, axis=0)
    y = (X[:, 0] & X[:, 1]) ^ (np.arange(400) % 10 == 0)
    assert_array_equal(learner(prune=prune).fit(X, y).predict(X), X[:, 0] & X[:, 1])


@each_learner
@pytest.mark.parametrize(("n_rows", "noise"), [(2000, 0), (30_000, 0.1)])
def test_a_dnf_is_recovered_exactly(learner, n_rows, noise):
    concept = concepts.random_dnf(0, 40, 5)
    model = learner().fit(*concepts.draw(concept, n_rows, 40, noise=noise))
    assert model.score(*concepts.draw(concept, 5000, 40, seed=1)) == 1
    assert model.n_rules_ == 6


@each_learner
def test_the_class_with_the_shorter_description_gets_the_rules(learner):
    X, y = concepts.draw(concepts.random_dnf(0, 40, 5), 2000, 40)
    assert learner().fit(X, 1 - y).n_conditions_ == learner().fit(X, y).n_conditions_


@each_learner
@pytest.mark.parametrize("n_rows", [60, 1500])
def test_noise_gets_no_rules(learner, n_rows):
    rng = np.random.default_rng(n_rows)
    assert learner().fit(rng.normal(size=(n_rows, 10)), rng.integers(0, 2, n_rows)).n_rules_ == 1


@each_learner
def test_numbers_and_three_classes(learner):
    X, y = load_wine(return_X_y=True)
    assert learner().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85


@each_learner
def test_a_rare_class_in_a_far_tail_gets_its_exact_threshold(learner):
    X = np.random.default_rng(0).normal(size=(30_000, 3))
    assert learner().fit(X, X[:, 1] > 2.9).score(X, X[:, 1] > 2.9) == 1


@each_learner
@pytest.mark.parametrize("values", [[-np.inf, 2, np.inf, np.nan], [0, 0, 0, 1e-12], [1.7e308] * 3 + [1.75e308]])
def test_missing_values_and_extreme_scales_part_ways(learner, values):
    X, y = np.tile(values, 20)[:, None], np.tile([0, 0, 0, 1], 20)
    assert_array_equal(learner().fit(X, y).predict(X), y)


@each_learner
@pytest.mark.parametrize(
    ("X", "y"), [([[1.0]], [3]), ([[1], [1]], [3, 4]), ([[1], [2]], [3, 3]), ([[np.nan]] * 2, [3, 4])]
)
def test_nothing_to_learn_gives_a_default_rule(learner, X, y):
    model = learner(prune=False).fit(X, y)
    assert (model.n_rules_, model.predict(X)[0]) == (1, 3)


@each_learner
def test_counts_and_tests_of_a_mixed_table(learner):
    X, y = twins.mixed_table(1, 3000, 3)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    model = learner().fit(X, y, weights)
    masks = twins.reach(model, X)
    assert_array_equal(model.tree_.n_rows, masks @ weights)
    assert_allclose(model.tree_.class_weights, (masks * weights) @ np.eye(3)[y])
    for node in range(model.tree_.n_nodes):
        sides = [(c.column, c.negated) for c in model.tree_.tests.conditions_of(node)]
        assert len(set(sides)) == len(sides)


@each_learner
@pytest.mark.usefixtures("stays_sparse")
def test_one_input_gives_one_model(learner):
    X, y = concepts.draw(concepts.majority(5), 1500, 12, noise=0.05)
    expected, order = export_rules(learner(n_jobs=1).fit(X, y)), np.random.default_rng(0).permutation(len(y))
    for form in (np.asfortranarray(X), sparse.csr_array(X), X.astype(np.float32)):
        assert export_rules(learner(n_jobs=2).fit(form, y)) == expected
    assert export_rules(learner().fit(X[order], y[order])) == expected
    assert export_rules(learner().fit(X, y, np.full(len(y), 1 / len(y)))) == expected


@each_learner
def test_weights_shift_the_rules(learner):
    X, y = concepts.draw(concepts.majority(1), 2000, 3)
    y &= np.arange(len(y)) % 3 == 0
    assert not learner().fit(X, y).predict(X).any()
    assert_array_equal(learner(class_weight="balanced").fit(X, y).predict(X), X[:, 0])
    assert_array_equal(learner().fit(X, y, np.where(y, 0.9, 0.1 + X[:, 1] / 10)).predict(X), X[:, 0])


def test_bad_parameters_are_named():
    with pytest.raises(ValueError, match="beam_width"):
        AQClassifier(beam_width=0).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="prune"):
        Greedy3Classifier(prune="no").fit([[0], [1]], [0, 1])
