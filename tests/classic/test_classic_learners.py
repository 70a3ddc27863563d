"""ID3, C4.5, PART and X-of-N as their users meet them."""

import _thread
import itertools
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import fasttree
from fasttree import C45Classifier, ID3Classifier, PARTClassifier, XofNTreeClassifier

PRUNED = [C45Classifier, PARTClassifier, XofNTreeClassifier]
LEARNERS = [*PRUNED, ID3Classifier]


def contradicted_checks(estimator):
    names = ["positive_only_tag_during_fit", "classifiers_one_label_sample_weights"]
    names += ["sample_weight_equivalence_on_dense_data", "sample_weight_equivalence_on_sparse_data"]
    reason = "the check uses fractions, which ID3 refuses"
    return {f"check_{name}": reason for name in names} if isinstance(estimator, ID3Classifier) else {}


@parametrize_with_checks([learner() for learner in LEARNERS], expected_failed_checks=contradicted_checks)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def table_with_gaps(n_rows=500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(4, size=(n_rows, 4)), columns=list("abcd"))
    y = np.array(["no", "yes", "maybe"])[((X > 1).sum(axis=1) + (rng.random(n_rows) < 0.1)) % 3]
    X["c"] = pd.Categorical.from_codes(X["c"], ["z", "y", "x", "w", "unused"])
    return X.mask(rng.random(X.shape) < 0.08), y


@pytest.mark.parametrize("learner", LEARNERS)
def test_saving_and_exported_code_agree_with_predict(learner, tmp_path):
    X, y = table_with_gaps()
    model, exported = learner().fit(X[::2], y[::2]), {}
    fasttree.save(model, tmp_path / "model.json")
    assert_array_equal(fasttree.load(tmp_path / "model.json").predict_proba(X), model.predict_proba(X))
    exec(fasttree.export_python(model), exported)
    assert [exported["predict"](row) for row in X.to_dict("records")] == model.predict(X).tolist()


@pytest.mark.parametrize("learner", LEARNERS)
def test_whole_weights_are_repeats_and_others_are_relative(learner):
    X, y = table_with_gaps()
    weights = np.random.default_rng(1).integers(4, size=len(y))
    rows = np.arange(len(y)).repeat(weights)
    assert_allclose(
        learner().fit(X, y, weights).predict_proba(X), learner().fit(X.iloc[rows], y[rows]).predict_proba(X), atol=1e-8
    )
    assert_array_equal(learner().fit(X, y, np.full(len(y), 1 / len(y))).predict(X), learner().fit(X, y).predict(X))
    assert learner().fit(X, y, weights + 0.5).tree_.n_rows[0] == len(y)


@pytest.mark.parametrize("learner", PRUNED)
@pytest.mark.parametrize("pair", [(0, 1e-12), (1.7e308, 1.75e308), (-np.inf, np.inf), (0, 5e-324)])
def test_any_scale_can_be_split(learner, pair):
    X, y = np.repeat(pair, 20)[:, None], np.repeat([0, 1], 20)
    assert_array_equal(learner().fit(X, y).predict(X), y)


@pytest.mark.parametrize("learner", LEARNERS)
def test_an_identifier_is_not_chosen(learner):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": np.arange(70_000).astype(str), "signal": rng.integers(3, size=70_000)})
    y = np.where(rng.random(len(X)) < 0.1, 0, X["signal"])
    assert learner().fit(X, y).tree_.used_columns().tolist() == [1]


def test_a_deep_chain():
    X, y = np.arange(36_000.0)[:, None], np.arange(36_000) // 30 % 2
    model = pickle.loads(pickle.dumps(C45Classifier().fit(X, y)))
    assert_array_equal(model.predict(X), y)
    assert model.get_depth() > 1000


@pytest.mark.parametrize("learner", [C45Classifier, ID3Classifier])
def test_an_empty_branch_takes_its_parents_class_and_ties_follow_the_declared_order(learner):
    X = pd.DataFrame({"x": pd.Categorical(list("aaaabbbb"), list("abc"))})
    y = pd.Categorical(list("ppppqqqq"), list("qp"))
    model = learner().fit(X, y)
    assert model.classes_.tolist() == ["p", "q"]
    assert model.predict(pd.DataFrame({"x": list("abc")})).tolist() == ["p", "q", "q"]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_boolean_column(learner):
    X, y = pd.DataFrame({"flag": [True, False, False] * 20}), [1, 0, 0] * 20
    model = learner().fit(X, y)
    assert model.predict(X).tolist() == y
    assert model.tree_.tests.conditions["threshold"].tolist() == [0]


def test_id3_points_other_numbers_to_c45():
    with pytest.raises(ValueError, match=r"'size' holds 1\.5.*C45Classifier"):
        ID3Classifier().fit(pd.DataFrame({"count": [1.0, 2.0], "size": [1.5, 2.0]}), [0, 1])


@pytest.mark.parametrize("learner", PRUNED)
def test_ctrl_c(learner):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200_000, 20), dtype=np.float32)
    y = np.sin(9 * X[:, :5]).sum(axis=1) > 0

    def fit_until_interrupted():
        threading.Timer(0.3, _thread.interrupt_main).start()
        while True:
            learner().fit(X, y)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        fit_until_interrupted()
    signal.signal(signal.SIGINT, handler)
    assert learner().fit(X[:200], X[:200, 0] > 0).score(X[:200], X[:200, 0] > 0) == 1


def test_xofn_finds_exactly_two_in_one_node():
    X = pd.DataFrame(itertools.product(*map(range, [3, 3, 2, 3, 4, 2]))).astype("category")
    y = (X == 0).sum(axis=1) == 2
    model = XofNTreeClassifier().fit(X, y)
    assert (model.score(X, y), model.get_depth(), model.n_conditions_, model.get_n_leaves()) == (1, 1, 6, 3)


def test_xofn_solves_monk_2_with_one_node(data_folder):
    train, test = (fasttree.read_table(data_folder / "classic" / f"monks-2.{part}.arff") for part in ("train", "test"))
    model = XofNTreeClassifier().fit(train.iloc[:, :-1], train.iloc[:, -1])
    assert (model.score(test.iloc[:, :-1], test.iloc[:, -1]), model.get_depth()) == (1, 1)


def test_xofn_counts_are_those_of_routing_on_any_threads():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20_000, 8))
    y = np.isin((X[:, :4] > 0.3).sum(axis=1), [1, 2]) ^ (rng.random(len(X)) < 0.05)
    X[rng.random(X.shape) < 0.02] = np.nan
    model = XofNTreeClassifier(n_jobs=2).fit(X, y)
    assert_array_equal(model.decision_path(X).T @ np.eye(2)[y.astype(int)], model.tree_.class_weights)
    assert_array_equal(model.predict_proba(X), XofNTreeClassifier(n_jobs=1).fit(X, y).predict_proba(X))
    assert model.score(X, y) > 0.9
