"""A regression tree from steps to the target's own units."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fasttree.data.steps import ByNode, Ruler
from fasttree.growth.far_targets import FarTargets
from fasttree.model.size_path import SizePath
from fasttree.model.tree import Tree

ROUNDING_SHARE = 1e-4  # of a pruned leaf's standard error
# A step is coarse for a leaf whose targets deviate by fewer than this many, as beside a far group.
FEW_STEPS = 2.0**20
LEAST_COARSE_SHARE = 0.01  # of the weight


def _convert(tree: Tree, ruler: Ruler, is_pruned: bool, remainders: Tree | None) -> Tree:
    assert tree.moments is not None
    means, deviations = tree.moments.T
    finest = 1.0
    extras: ByNode = 0.0
    if remainders is not None:
        assert remainders.moments is not None
        finest = 2.0**-ruler.n_bits
        extras = np.where(tree.n_rows > 0, remainders.moments[:, 0] * finest - 0.5, 0)
        deviations = np.where(deviations > 0, deviations, remainders.moments[:, 1] * finest)
    # Pruned leaves' values lose the digits that mean nothing.
    slack = np.maximum(is_pruned * ROUNDING_SHARE * deviations / np.sqrt(tree.class_weights[:, 0].clip(1)), finest)
    moments = np.stack([ruler.to_numbers(means, extras, finest), ruler.to_lengths(deviations)], axis=1)
    return replace(tree, moments=moments, predictions=ruler.to_numbers(tree.predictions, extras, slack))


def in_numbers(
    tree: Tree, path: SizePath | None, ruler: Ruler, count_remainders: Callable[[Tree], Tree], far: FarTargets
) -> tuple[Tree, SizePath | None]:
    """`count_remainders` gives the same tree with the moments of Ruler.to_remainders. It costs a pass over the rows."""

    def convert(tree: Tree) -> Tree:
        assert tree.moments is not None
        weights, is_coarse = tree.class_weights[:, 0], (tree.first_child < 0) & (tree.moments[:, 1] < FEW_STEPS)
        needs_remainders = weights[is_coarse].sum() >= LEAST_COARSE_SHARE * weights[0]
        remainders = count_remainders(tree) if needs_remainders else None
        return far.restore(_convert(tree, ruler, path is not None, remainders))

    converted = convert(tree)
    if path is None:
        return converted, None
    with np.errstate(over="ignore"):
        losses = ruler.to_lengths(ruler.to_lengths(path.losses))
    trees = tuple(converted if other is tree else convert(other) for other in path.trees)
    return converted, replace(path, trees=trees, losses=losses)
