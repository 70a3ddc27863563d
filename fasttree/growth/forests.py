"""Operations on grown trees, of which one Tree may hold several."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.model.node_tests import NodeTests
from fasttree.model.tree import Tree, first_children


def join_trees(trees: Sequence[Tree]) -> Tree:
    """Its roots are theirs, in order."""
    order = np.concatenate([tree.depths() for tree in trees]).argsort(kind="stable")

    def joined(field: str) -> NDArray[Any]:
        return np.concatenate([getattr(tree, field) for tree in trees])[order]

    fields = ["n_rows", "class_weights", "probabilities", "predictions"] + (
        [] if trees[0].moments is None else ["moments"]
    )
    first_child = first_children(2 * (joined("first_child") >= 0))
    tests = NodeTests.join([tree.tests for tree in trees]).take(order)
    return replace(trees[0], first_child=first_child, tests=tests, **{field: joined(field) for field in fields})  # type: ignore[arg-type]


def raise_subtrees(tree: Tree, removed: NDArray[np.bool_]) -> Tree:
    """Each removed test gives its place to its heavier child, as in C4.5. The result must be counted again."""
    heirs, weights = np.arange(tree.n_nodes), tree.class_weights.sum(axis=1)
    for node in np.flatnonzero(removed)[::-1].tolist():
        yes = tree.first_child[node]
        heirs[node] = heirs[yes + (weights[yes + 1] > weights[yes])]
    levels = [heirs[: tree.n_roots]]
    while len(levels[-1]):
        yeses = tree.first_child[levels[-1]]
        levels.append(heirs[(yeses[yeses >= 0, None] + np.arange(2)).ravel()])
    nodes = np.concatenate(levels)
    is_split = tree.first_child[nodes] >= 0
    return uncounted(is_split, tree.tests.take(nodes[is_split]))


def uncounted(is_split: NDArray[np.bool_], tests: NodeTests) -> Tree:
    """Just tests, for the builder to follow or to count."""
    return Tree.from_splits(is_split, tests, np.zeros(len(is_split), np.int64), np.zeros((len(is_split), 1)))


def add_counts(tree: Tree, other: Tree) -> Tree:
    """Both have the same tests, and the counts of different rows. The result's predictions are still the first's."""
    weights, moments = tree.class_weights + other.class_weights, tree.moments
    if tree.moments is not None and other.moments is not None:
        (means, deviations), (other_means, other_deviations) = tree.moments.T, other.moments.T
        shares, gaps = (other.class_weights / weights)[:, 0], other_means - means
        variances = (1 - shares) * (deviations**2 + shares * gaps**2) + shares * other_deviations**2
        moments = np.stack([means + shares * gaps, np.sqrt(variances)], axis=1)
    return replace(tree, n_rows=tree.n_rows + other.n_rows, class_weights=weights, moments=moments)
