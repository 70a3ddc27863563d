"""A regression tree from steps to the target's own units."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fasttree.data.steps import ByNode, Ruler, round_off
from fasttree.growth.winsorising import Outliers
from fasttree.model.size_path import SizePath
from fasttree.model.tree import Tree

ROUNDING_SHARE = 1e-4  # of a pruned leaf's standard error
# A step is coarse for a leaf whose targets deviate by fewer than this many, as beside a far group.
FEW_STEPS = 2.0**20
MIN_COARSE_SHARE = 0.01  # of the weight


def _convert(tree: Tree, ruler: Ruler, remainders: Tree | None) -> Tree:
    assert tree.moments is not None
    means, deviations = tree.moments.T
    finest = 1.0
    extras: ByNode = 0.0
    if remainders is not None:
        assert remainders.moments is not None
        finest = 2.0**-ruler.n_bits
        extras = np.where(tree.n_rows > 0, remainders.moments[:, 0] * finest - 0.5, 0)
        deviations = np.where(deviations > 0, deviations, remainders.moments[:, 1] * finest)
    moments = np.stack([ruler.to_numbers(means, extras, finest), ruler.to_lengths(deviations)], axis=1)
    return replace(tree, moments=moments, predictions=ruler.to_numbers(tree.predictions, extras, finest))


def _rounded(tree: Tree, winsorised: Tree) -> Tree:
    """Estimates lose the digits that mean nothing. One that differs from its rows' mean is no surer than the gap."""
    assert winsorised.moments is not None
    means, deviations = winsorised.moments.T
    errors = deviations / np.sqrt(tree.class_weights[:, 0].clip(1))
    gaps = np.abs(winsorised.predictions / 2 - means / 2) * 2
    return replace(tree, predictions=round_off(tree.predictions, ROUNDING_SHARE * np.maximum(errors, gaps)))


def in_numbers(
    tree: Tree, path: SizePath | None, ruler: Ruler, count_remainders: Callable[[Tree], Tree], outliers: Outliers
) -> tuple[Tree, SizePath | None]:
    """`count_remainders` gives the same tree with the moments of Ruler.to_remainders. It costs a pass over the rows."""

    def convert(tree: Tree) -> Tree:
        assert tree.moments is not None
        weights, is_coarse = tree.class_weights[:, 0], (tree.first_child < 0) & (tree.moments[:, 1] < FEW_STEPS)
        needs_remainders = weights[is_coarse].sum() >= MIN_COARSE_SHARE * weights[0]
        winsorised = _convert(tree, ruler, count_remainders(tree) if needs_remainders else None)
        restored = outliers.restore(winsorised, is_pruned=path is not None)
        return restored if path is None else _rounded(restored, winsorised)

    converted = convert(tree)
    if path is None:
        return converted, None
    with np.errstate(over="ignore"):
        losses = ruler.to_lengths(ruler.to_lengths(path.losses))
    trees = tuple(converted if other is tree else convert(other) for other in path.trees)
    return converted, replace(path, trees=trees, losses=losses)
