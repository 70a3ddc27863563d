"""An m-of-n tree as the combiner of a stack."""

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fasttree import MofNTreeClassifier, export_text


def test_the_combiner_learns_that_two_of_three_models_must_agree():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 4000)
    X = 2.0 * y[:, None] + rng.normal(size=(4000, 3))
    names = ["blood", "scan", "history"]
    models = [
        (name, make_pipeline(make_column_transformer(("passthrough", [column])), LogisticRegression()))
        for column, name in enumerate(names)
    ]
    stack = StackingClassifier(models, MofNTreeClassifier(max_depth=1), stack_method="predict").fit(X[:2000], y[:2000])
    lines = export_text(stack.final_estimator_, feature_names=names).splitlines()
    assert lines[0] == "at least 2 of:"
    assert sorted(line.split()[0] for line in lines[1:4]) == sorted(names)
    votes = sum(model.predict(X[2000:]) for model in stack.estimators_)
    assert np.array_equal(stack.predict(X[2000:]), votes >= 2)
    assert stack.score(X[2000:], y[2000:]) > max(model.score(X[2000:], y[2000:]) for model in stack.estimators_) + 0.05
