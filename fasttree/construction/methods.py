"""The methods of construction by name, with those that borrow another learner's hypotheses."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fasttree.construction import from_paths
from fasttree.construction.covering import Rule, aq_terms, find_rules
from fasttree.construction.expressions import Expression, all_of, any_of, at_least
from fasttree.construction.from_data import dci
from fasttree.construction.literals import prepare_builder
from fasttree.construction.lookahead import lfc
from fasttree.construction.loop import MOST_PRIMITIVES, Method
from fasttree.construction.workshop import Trial, Workshop
from fasttree.growth import stages

STRENGTH_SHARE = 0.9  # of what a class's rules cover, which its best rules must reach
STAR = partial(aq_terms, width=3)


def strongest(rules: list[Rule]) -> list[Rule]:
    """The best rules of one class, until they pass a share of its rules' strength or fill a feature."""
    ranked = sorted(rules, key=lambda rule: -rule.weight)
    strengths = np.cumsum([rule.weight for rule in ranked])
    sizes = np.cumsum([sum(condition.size for condition in rule.conditions) for rule in ranked])
    n_wanted = int(strengths.searchsorted(STRENGTH_SHARE * strengths[-1])) + 1
    return ranked[: min(n_wanted, int(sizes.searchsorted(MOST_PRIMITIVES, "right")))]


def hci(shop: Workshop, trial: Trial) -> Iterator[Expression]:
    """For each class that AQ gives rules to, the disjunction of the best. Those of earlier rounds are literals."""
    for feature in trial.features:
        if feature not in shop.pool.expressions:
            shop.pool.add(feature, shop.evaluator.mask(feature))
    rules = find_rules(shop.pool, STAR, True, lambda _: None)
    for label in dict.fromkeys(rule.label for rule in rules):
        if best := strongest([rule for rule in rules if rule.label == label]):
            yield any_of(all_of(rule.conditions) for rule in best)


def mofn(shop: Workshop, trial: Trial) -> Iterator[Expression]:
    """The tests of the tree that MofNTreeClassifier learns."""
    targets = shop.pool.targets
    search = stages.search_for(targets.rows.n_rows, is_exact=False)
    builder = prepare_builder(shop.rows.table, targets, shop.rows.workers, search)
    options = stages.Options("entropy", shop.settings.max_size, None, None, prunes=True, refines=True)
    tests = stages.learn(builder, targets.rows, options, lambda _: None)[0].tests
    for node in np.flatnonzero(tests.sizes > 1).tolist():
        yield at_least(int(tests.m[node]), map(shop.expression_of, tests.conditions_of(node)))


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
}
