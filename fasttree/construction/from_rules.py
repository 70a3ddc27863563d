"""AQ17-HCI: new attributes from the best rules of each class."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fasttree.construction.covering import Rule, aq_terms, find_rules
from fasttree.construction.expressions import Expression, all_of, any_of
from fasttree.construction.loop import MOST_PRIMITIVES
from fasttree.construction.workshop import Trial, Workshop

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
