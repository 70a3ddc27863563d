"""Judging subtrees on rows that they did not learn from, to choose a style of tree and the price of a condition."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.growth.losses import Loss
from fasttree.growth.pruning import Keeps, Pruner
from fasttree.kernels import native
from fasttree.model.tree import Tree

LEAST_PRICE = 0.7
PRICE_STEP = 1.3
HOME_ADVANTAGE = 0.1  # in units of loss: the first style wins what is in effect a tie


@dataclass(frozen=True)
class Verdict:
    style: int
    price: float
    size: int


class Judge:
    """The pruner's first trees are one of each style. Those after them, if any, are the same styles' folds.

    `held` has the counts of their held-out rows. Without folds, it has those of the training rows.
    """

    def __init__(self, pruner: Pruner, held: Tree, n_styles: int, loss: Loss) -> None:
        self.pruner, self.n_styles = pruner, n_styles
        self.held, self.loss = held, loss
        n_folds = pruner.tree.n_roots // n_styles - 1
        self._styles = np.append(np.arange(n_styles), np.arange(n_styles).repeat(n_folds))[pruner.roots]
        self.node_losses = loss.of_held(pruner.tree, held, loss.judging_strength)

    def by_style(self, node_values: NDArray[np.float64], keeps: Keeps) -> NDArray[Any]:
        leaves = self.pruner.leaves(keeps)
        return np.bincount(self._styles[leaves], node_values[leaves])

    def choose(self, thrift: float, budget: int | None = None) -> Verdict:
        """Twice the conditions must lower the loss by the share `thrift`: of what is left, or if less, of the gain."""
        prices, losses, sizes = [], [], []
        price = LEAST_PRICE
        while True:
            keeps = self.pruner.keep(price, budget)
            prices.append(price)
            losses.append(self.by_style(self.node_losses, keeps))
            sizes.append(self.pruner.sizes(keeps))
            if not keeps.any():
                break
            price *= PRICE_STEP
        padded = np.array([losses[0], *losses, losses[-1]])
        smoothed = (padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4
        stake = min(smoothed.min(), max(losses[-1][0] - smoothed.min(), 0))
        final_sizes = np.array(sizes)[:, : self.n_styles]
        scores = smoothed - thrift * stake * native.surprises(1.0 + final_sizes)
        scores[:, 1:] += HOME_ADVANTAGE
        step, style = np.unravel_index(scores.argmin(), scores.shape)
        return Verdict(int(style), prices[step], int(final_sizes[step, style]))

    def significance(self, verdict: Verdict) -> float:
        """By how many standard errors the verdict's trees beat single leaves."""
        tree, held, leaves = self._cut_back(verdict, None)
        total, squares = (values[leaves].sum() for values in self.loss.gains(tree, held, tree.roots()))
        return float(total / np.sqrt(max(squares, 1e-300)))

    def least_error(self, verdict: Verdict) -> float:
        """The least mean loss on held-out rows at the verdict's price, in the target's own terms."""
        keeps, tree = self.pruner.keep(verdict.price), self.pruner.tree
        losses = self.loss.scores(tree.shrunk(self.best_strength(verdict, None)), self.held)[1]
        return float((self.by_style(losses, keeps) / self.by_style(self.held.class_weights.sum(axis=1), keeps)).min())

    def best_strength(self, verdict: Verdict, budget: int | None) -> float:
        """How far to shrink leaves for the least log loss or squared error."""
        tree, held, leaves = self._cut_back(verdict, budget)
        losses = [self.loss.scores(tree.shrunk(strength), held)[1][leaves].sum() for strength in self.loss.strengths]
        return self.loss.strengths[np.argmin(losses)]

    def _cut_back(self, verdict: Verdict, budget: int | None) -> tuple[Tree, Tree, NDArray[np.bool_]]:
        """The trees at the verdict's price, the same with held-out counts, and the leaves of its style."""
        tree, keeps = self.pruner.tree, self.pruner.keep(verdict.price, budget)
        leaves = (~keeps & (self._styles == verdict.style))[tree.nodes_under(keeps)]
        return tree.cut_back(keeps), self.held.cut_back(keeps), leaves
