"""What trees of different sizes can do."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttree.model.tree import Tree


@dataclass(frozen=True)
class SizePath:
    """Trees in order of size, from a single leaf."""

    trees: tuple[Tree, ...]
    scores: NDArray[np.float64]  # accuracy, or for a numeric target R squared
    losses: NDArray[np.float64]  # log loss, or mean squared error
    is_held_out: bool  # whether the scores come from cross-validation, and not from the training rows

    def largest_within(self, n_conditions: int) -> Tree:
        return [tree for tree in self.trees if tree.n_conditions <= n_conditions][-1]
