"""The estimators as scikit-learn's users meet them."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import twins
from faulty_checks import faulty_checks
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from fasttree import ChecklistClassifier, ID2of3Classifier, MofNTreeClassifier, MofNTreeRegressor, export_text
from fasttree.cli import main
from fasttree.kernels.workers import count_threads
from fasttree.learners import progress

LEARNERS = [MofNTreeClassifier, ID2of3Classifier]


@parametrize_with_checks(
    [learner() for learner in [*LEARNERS, ChecklistClassifier, MofNTreeRegressor]], expected_failed_checks=faulty_checks
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("learner", LEARNERS)
def test_pipeline_search_bagging_and_pickle(learner):
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    step = learner.__name__.lower()
    search = GridSearchCV(make_pipeline(StandardScaler(), learner()), {f"{step}__max_test_size": [1, 3]}, cv=3).fit(
        X, y
    )
    assert search.best_score_ > 0.9
    bag = BaggingClassifier(learner(), 5, random_state=0).fit(X[::2], y[::2])
    assert bag.score(X[1::2], y[1::2]) > 0.9
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_exact_splits_are_scikit_learns(criterion):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30_000, 6), dtype=np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(0, 1, len(X)) > 0
    shared = {"criterion": criterion, "max_depth": 5, "min_samples_leaf": 40}
    ours = MofNTreeClassifier(**twins.PLAIN, max_bins=None, **shared).fit(X, y)
    theirs = DecisionTreeClassifier(**shared).fit(X, y)
    assert len(set(zip(ours.apply(X), theirs.apply(X), strict=True))) == ours.get_n_leaves() == theirs.get_n_leaves()


@pytest.mark.parametrize("learner", LEARNERS)
def test_paths_leaves_and_counts_agree(learner):
    X, y = twins.mixed_table(1, 3000, 3)
    model = learner(max_depth=5).fit(X, y)
    masks = twins.reach(model, X)
    assert_array_equal(model.decision_path(X).toarray(), masks.T)
    assert_array_equal(model.tree_.n_rows, masks.sum(axis=1))
    assert_allclose(model.tree_.class_weights, masks @ np.eye(3)[y])
    assert model.get_depth() == masks.sum(axis=0).max() - 1
    assert model.get_n_leaves() == len(np.unique(model.apply(X)))
    assert list(model.feature_names_in_) == list(X)


def test_importances_go_to_the_columns_that_matter():
    X = np.random.default_rng(0).integers(0, 2, (2000, 6))
    model = MofNTreeClassifier().fit(X, X[:, 1:4].sum(axis=1) >= 2)
    assert_allclose(model.feature_importances_, [0, 1 / 3, 1 / 3, 1 / 3, 0, 0])


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(("least", "rows"), [(25, 25), (0.05, 150)])
def test_limits_on_depth_leaves_and_tests(learner, least, rows):
    model = learner(max_depth=4, min_samples_leaf=least, max_test_size=3).fit(*twins.mixed_table(2, 3000))
    assert model.get_depth() <= 4
    assert model.tree_.n_rows.min() >= rows
    assert model.tree_.tests.sizes.max() == 3


def test_class_weights_act_as_relative_sample_weights():
    X, y = twins.mixed_table(3, 2000)
    settings = {**twins.PLAIN, "max_depth": 3}
    by_class = MofNTreeClassifier(**settings, class_weight={0: 0.5, 1: 3.5}).fit(X, y)
    by_row = MofNTreeClassifier(**settings).fit(X, y, np.where(y, 0.7, 0.1))
    assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X))
    balanced = MofNTreeClassifier(class_weight="balanced").fit(X, y).tree_.class_weights[0]
    assert balanced[0] == pytest.approx(balanced[1])


def test_text_has_the_users_names_and_labels():
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = np.array(["setosa", "versicolor", "virginica"])[y]
    model = MofNTreeClassifier(**twins.PLAIN, max_depth=2).fit(X, y)
    assert export_text(model).splitlines() == [
        "petal length (cm) <= 2.5",
        "├─ yes: setosa  (50 rows, 100%)",
        "└─ no:  petal width (cm) > 1.75",
        "        ├─ yes: virginica  (46 rows, 98%)",
        "        └─ no:  versicolor  (54 rows, 91%)",
    ]


def test_progress_shows_at_a_terminal_or_when_asked(capsys, monkeypatch):
    X, y = twins.mixed_table(0, 500)
    MofNTreeClassifier(verbose=1).fit(X, y)
    assert "Fitting: 100%" in capsys.readouterr().err
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    MofNTreeClassifier().fit(X, y)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    MofNTreeClassifier().fit(X, y)
    assert "Fitting" in capsys.readouterr().err


def test_threads_keep_within_threadpoolctls_limit():
    with threadpool_limits(1):
        assert (count_threads(None), count_threads(3)) == (1, 3)


def test_an_unknown_instruction_set_is_refused(monkeypatch):
    monkeypatch.setenv("FASTTREE_ISA", "sse9")
    result = subprocess.run([sys.executable, "-c", "import fasttree.kernels"], capture_output=True, text=True)
    assert "FASTTREE_ISA is 'sse9'" in result.stderr


def test_demo_recovers_its_rule(capsys):
    assert main(["demo"]) == 0
    assert "at least 2 of:\n  respiratory_rate > 21\n  systolic_bp <= 100\n  alertness" in capsys.readouterr().out
