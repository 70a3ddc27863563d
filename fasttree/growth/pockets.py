"""Setting a rare class, or a numeric target's outliers, apart first, where one test can.

Growth by all the rows would scatter those few over the leaves, until none had enough of them to earn a test.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet
from fasttree.growth.builder import Builder
from fasttree.growth.forests import uncounted
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import StopRule, Style
from fasttree.kernels import native
from fasttree.model.node_tests import NodeTests
from fasttree.model.tree import Tree

RARITY = 5  # a rare class has under a fifth of an even share of the rows
MIN_ROWS = 10
MIN_EXPLAINED = 0.5  # of the bits that it takes to say which rows the class has
MAX_RARE_CLASSES = 8


def rare_classes(units: NDArray[np.int64], observations: NDArray[np.int64]) -> list[int]:
    """With two classes, growth has no other aim than the rare one."""
    n_classes = np.count_nonzero(units)
    is_rare = (units * n_classes * RARITY < units.sum()) & (observations >= MIN_ROWS) & (n_classes > 2)
    return [label for label in np.argsort(-units, kind="stable").tolist() if is_rare[label]][:MAX_RARE_CLASSES]


def isolate(builder: Builder, row_sets: Sequence[RowSet], targets: Sequence[int], configuration: Style) -> list[Tree]:
    """For each set of rows, a chain of tests that each set a class or a step apart. It may be just a leaf."""
    scoring = builder.chooser.scoring
    # Class weights would make chance look like evidence, so no unit weighs more than the lightest class's.
    unit = scoring.class_scales[row_sets[0].totals > 0].min()
    two_classes = builder.with_scoring(
        Scoring(np.full(2, unit), scoring.has_repeats, scoring.rows_per_unit, scoring.least_rows, 0, scoring.evidence)
    )
    against_rest = [rows.against_rest(target) for rows in row_sets for target in targets]
    stumps = two_classes.grow(
        against_rest, [replace(configuration, criterion="entropy")] * len(against_rest), StopRule(1)
    )
    entropies = native.entropies(stumps.class_weights)
    chains: list[list[tuple[int, bool]]] = [[] for _ in row_sets]
    for root in np.flatnonzero(stumps.first_child[: len(against_rest)] >= 0).tolist():
        yes = stumps.first_child[root]
        cost = entropies[yes] + entropies[yes + 1] + configuration.charge * stumps.tests.sizes[root]
        if cost < (1 - MIN_EXPLAINED) * entropies[root]:
            chains[root // len(targets)].append((root, stumps.probabilities[yes, 1] > stumps.probabilities[yes + 1, 1]))
    return [_chain(stumps.tests, links) for links in chains]


def _chain(tests: NodeTests, links: list[tuple[int, bool]]) -> Tree:
    """Each link is a test and whether its class is on the yes side. The next test goes on the other."""
    is_split = np.array([True, *(side for _, is_yes in links for side in (not is_yes, is_yes))])
    is_split[-2:] = False
    return uncounted(is_split, tests.take(np.array([test for test, _ in links], np.intp)))
