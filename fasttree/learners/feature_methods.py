"""The methods of construction by name, with the two that take another learner's tests."""

from collections.abc import Iterator

import numpy as np

from fasttree.construction import from_paths
from fasttree.construction.expressions import Expression, at_least, count_of
from fasttree.construction.from_data import dci
from fasttree.construction.from_rules import hci
from fasttree.construction.lookahead import lfc
from fasttree.construction.loop import Method
from fasttree.construction.workshop import Trial, Workshop
from fasttree.learners.mofn_classifier import MofNTreeClassifier
from fasttree.learners.tree_estimator import Training, TreeEstimator
from fasttree.learners.xofn import XofNTreeClassifier


def _tests_of(learner: TreeEstimator, shop: Workshop) -> Iterator[tuple[int, list[Expression]]]:
    """m and the conditions of each test that has several, from the root down."""
    tests = learner._learn(Training(shop.rows.table, shop.pool.given_targets, shop.rows.workers, lambda _: None)).tests
    for node in np.flatnonzero(tests.sizes > 1).tolist():
        yield int(tests.m[node]), [shop.pool.tidy(condition) for condition in tests.conditions_of(node)]


def mofn(shop: Workshop, trial: Trial) -> Iterator[Expression]:
    tests = _tests_of(MofNTreeClassifier(max_test_size=shop.settings.max_size), shop)
    return (at_least(m, conditions) for m, conditions in tests)


def xofn(shop: Workshop, trial: Trial) -> Iterator[Expression]:
    tests = _tests_of(XofNTreeClassifier(max_test_size=shop.settings.max_size), shop)
    return (count_of(conditions) for _, conditions in tests)


METHODS = {
    "fringe": Method(from_paths.fringe),
    "dual_fringe": Method(from_paths.dual_fringe),
    "symmetric_fringe": Method(from_paths.symmetric_fringe),
    "citre": Method(from_paths.citre, max_features=27),
    "ci": Method(from_paths.ci, positions="all"),
    "cat": Method(from_paths.cat),
    "lfc": Method(lfc, reads_paths=False, max_rounds=1, max_size=6, max_features=64),
    "dci": Method(dci, reads_paths=False, max_rounds=1, max_features=32),
    "hci": Method(hci, reads_paths=False, max_rounds=4),
    "mofn": Method(mofn, reads_paths=False, max_rounds=1, max_size=16),
    "xofn": Method(xofn, reads_paths=False, max_rounds=1, max_size=16, max_features=64),
}
