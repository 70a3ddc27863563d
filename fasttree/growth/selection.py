"""Choosing a tree by its loss on rows that it did not learn from: one rule, for tables of every size.

Each grown tree is cut back along Breiman's cost-complexity path, which ends at a single leaf. The winner has the
least held-out loss, plus a penalty for its size. It must also make the held-out rows clearly likelier than a leaf does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.growth.forests import add_counts
from fasttree.growth.losses import Loss
from fasttree.growth.pruning import Keeps, Pruner
from fasttree.kernels import native
from fasttree.model.tree import Tree

MIN_ALPHA, ALPHA_STEP = 0.7, 1.3
CONDITION_PENALTY = 0.2  # of held-out loss
TIE_MARGIN = 0.5  # the same; the first configuration wins what is in effect a tie
SURE_BITS = 2.0  # see or_leaf
SPARE_BITS = 1.0  # the winner gets the strongest shrinkage whose held-out loss is this near the best


class Candidates:
    """Grown trees: one of each configuration for the model, and then the same for each fold.

    Without a refit, the first fold's trees are the model's. `held` has the counts of each tree's held-out rows.
    """

    def __init__(self, pruner: Pruner, held: Tree, n_configurations: int, loss: Loss, is_distilled: bool) -> None:
        self.pruner, self.held, self.n_configurations = pruner, held, n_configurations
        self.loss, self.is_distilled = loss, is_distilled
        self.configurations = pruner.roots % n_configurations  # by node
        self._has_held = held.n_rows[: pruner.n_roots : n_configurations] > 0  # by set of training rows
        self._has_held[-1] = True  # even if a tiny table left that fold empty
        self.node_losses = loss.of_held(self.shrunk(pruner.tree, loss.compared_strength), held)

    def shrunk(self, tree: Tree, strength: float) -> Tree:
        """A distilled tree's targets are smooth already."""
        return tree if self.is_distilled else self.loss.shrunk(tree, strength)

    def add_up(self, node_values: NDArray[np.float64], keeps: Keeps) -> NDArray[Any]:
        """Over the leaves, by configuration."""
        leaves = self.pruner.leaves(keeps)
        return np.bincount(self.configurations[leaves], node_values[leaves])

    def path(self, cap: int | None) -> tuple[list[float], NDArray[np.float64], NDArray[np.float64]]:
        """Rising values of alpha, and by alpha and configuration the folds' held-out loss and mean size."""
        alphas, losses, sizes = [MIN_ALPHA], [], []
        while True:
            keeps = self.pruner.keep(alphas[-1], cap)
            losses.append(self.add_up(self.node_losses, keeps))
            sizes.append(self.pruner.sizes(keeps).reshape(-1, self.n_configurations)[self._has_held].mean(axis=0))
            if not keeps.any():
                return alphas, _smoothed(_smoothed(np.array(losses))), np.array(sizes, float)
            alphas.append(alphas[-1] * ALPHA_STEP)


def _smoothed(losses: NDArray[np.float64]) -> NDArray[np.float64]:
    """A loss jumps about from one alpha to the next, so each is averaged with its neighbours."""
    padded = np.concatenate([losses[:1], losses, losses[-1:]])
    return (padded[:-2] + 2 * padded[1:-1] + padded[2:]) / 4


@dataclass(frozen=True)
class Subtree:
    """Of the tree at one root, and of the others of its configuration."""

    candidates: Candidates
    root: int
    keeps: Keeps

    @property
    def configuration(self) -> int:
        return self.root % self.candidates.n_configurations

    @property
    def size(self) -> int:
        return int(self.candidates.pruner.sizes(self.keeps)[self.root])


@dataclass(frozen=True)
class Selection:
    subtree: Subtree
    alpha: float  # the cost-complexity penalty for a condition
    strength: float  # of shrinkage
    evidence: float  # the bits by which it makes the held-out rows likelier than a single leaf does


def select(offered: Sequence[Candidates], size_penalty: float, cap: int | None) -> Selection:
    """Twice the conditions must lower the loss by the share `size_penalty`: of what is left or, if less, the gain."""
    paths, first = [candidates.path(cap) for candidates in offered], offered[0]
    least = min(losses.min() for _, losses, _ in paths)
    of_leaf = first.add_up(first.node_losses, np.zeros(first.held.n_nodes, bool))[0]
    doubling = size_penalty * min(least, max(of_leaf - least, 0))
    scores = [losses + CONDITION_PENALTY * sizes - doubling * native.surprises(1 + sizes) for _, losses, sizes in paths]
    scores[0][:, 0] -= TIE_MARGIN
    best = int(np.argmin([score.min() for score in scores]))
    step, configuration = divmod(int(scores[best].argmin()), offered[best].n_configurations)
    alpha = paths[best][0][step]
    subtree = Subtree(offered[best], configuration, offered[best].pruner.keep(alpha, cap))
    return Selection(_best_on_all_rows(subtree, alpha), alpha, *_strength_and_evidence(subtree))


def or_leaf(selection: Selection, offered: Sequence[Candidates], mdl_penalty: float) -> Subtree:
    """The folds share their rows' chance patterns, so the evidence must more than pay for naming a condition."""
    if selection.evidence >= mdl_penalty + SURE_BITS:
        return selection.subtree
    return Subtree(offered[0], 0, np.zeros(offered[0].held.n_nodes, bool))


def _strength_and_evidence(subtree: Subtree) -> tuple[float, float]:
    candidates, loss = subtree.candidates, subtree.candidates.loss
    is_own = candidates.configurations == subtree.configuration
    keeps = subtree.keeps & is_own
    tree, held = candidates.pruner.tree.cut_back(keeps), candidates.held.cut_back(keeps)
    remains = candidates.held.nodes_under(keeps)
    leaves = np.flatnonzero((is_own & ~keeps)[remains])
    bits = np.array([loss.bits(candidates.shrunk(tree, strength), held)[leaves].sum() for strength in loss.strengths])
    strength = loss.strengths[np.flatnonzero(bits <= bits.min() + SPARE_BITS)[-1]]
    roots = candidates.pruner.roots[remains][leaves]
    return strength, loss.evidence(candidates.shrunk(tree, strength), held, leaves, roots)


def _best_on_all_rows(subtree: Subtree, alpha: float) -> Subtree:
    """A greedy search can go astray on all the rows and not in a fold, whose tree then fits even those rows better."""
    candidates, pruner = subtree.candidates, subtree.candidates.pruner
    if candidates.is_distilled:
        return subtree
    keeps = subtree.keeps & (candidates.configurations == subtree.configuration)
    trees = add_counts(pruner.tree.cut_back(keeps), candidates.held.cut_back(keeps))
    roots = pruner.roots[pruner.tree.nodes_under(keeps)]
    losses = np.bincount(roots, candidates.loss.of_leaves(trees) * (trees.first_child < 0))
    costs = losses + alpha / 2 * pruner.sizes(keeps)  # at the full penalty, a tree that found less would win too often
    own = np.arange(subtree.configuration, pruner.n_roots, candidates.n_configurations)
    return replace(subtree, root=int(own[(costs[own] + TIE_MARGIN * (own != own[0])).argmin()]))
