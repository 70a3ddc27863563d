"""What pruning, validation and refinement try to lower, in units near bits.

Results are by node, as if each were a leaf. `held` is the same tree with the counts of other rows.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.growth.scoring import BITS_A_VARIANCE, Scoring
from fasttree.growth.settings import StopRule
from fasttree.kernels import native
from fasttree.model.tree import Tree

ByNode = NDArray[np.float64]

STAKE_STEPS = 255  # the largest loss of one row, in whole steps
STAKE_STRENGTH = 1.0
LEAST_NOISE = 1e-9  # of the target's variance


@dataclass(frozen=True)
class Stakes:
    """What native.weigh_wishes reads, and the loss that one unit of its weights stands for."""

    losses: NDArray[np.float64]
    step: float
    unit: float


@dataclass(frozen=True)
class ClassLoss:
    """A blend of errors and the Brier score.

    Errors spend conditions on decisions. The Brier score keeps tests that only sharpen a probability.
    """

    error_share: float
    scale: float

    # How far leaves may be drawn towards their parents: in judging, at the end, and where no rows are held out.
    judging_strength: ClassVar[float] = 0.5
    strengths: ClassVar[tuple[float, ...]] = (0.5, 1, 2, 4, 8, 16, 32)
    unjudged_strength: ClassVar[float] = 4.0

    @classmethod
    def for_classes(cls, class_weights: NDArray[np.float64], error_share: float) -> Self:
        """With a rare class, all gains are small, and so are those of chance. The scale makes up for that."""
        impurity = 1 - float(np.square(class_weights / class_weights.sum()).sum())
        return cls(error_share, max(2.0, 1 / max(impurity, 1e-12)))

    def of_leaves(self, tree: Tree) -> ByNode:
        return self.of_held(tree, tree, 0)

    def of_held(self, tree: Tree, held: Tree, strength: float) -> ByNode:
        return (held.class_weights * self._of_rows(tree, strength)).sum(axis=1)

    def gains(self, tree: Tree, held: Tree, roots: NDArray[np.intp]) -> tuple[ByNode, ByNode]:
        """What held-out rows gain over their root's prediction, and the squares of those gains."""
        losses = self._of_rows(tree, self.judging_strength)
        gains = losses[roots] - losses
        return (held.class_weights * gains).sum(axis=1), (held.class_weights * gains**2).sum(axis=1)

    def scores(self, shrunk: Tree, held: Tree) -> tuple[ByNode, ByNode]:
        """The held-out weight that is classed right, and its log loss."""
        rights = np.take_along_axis(held.class_weights, shrunk.predictions[:, None], axis=1)[:, 0]
        return rights, np.log(2) * (held.class_weights * native.surprises(shrunk.probabilities)).sum(axis=1)

    def stakes(self, tree: Tree, scoring: Scoring) -> Stakes:
        losses = self._of_rows(tree, STAKE_STRENGTH) * scoring.class_scales
        unit = max(losses[tree.first_child < 0].max(), 1e-300) / STAKE_STEPS
        return Stakes(np.rint(np.minimum(losses / unit, STAKE_STEPS)), 1, unit)

    def stop_at(self, price: float, stop: StopRule) -> StopRule:
        # Growth counts in bits, and the loss of a rare class is scaled up from them.
        return replace(stop, price=max(price * 2 / self.scale, stop.price or 0))

    def description_lengths(self, tree: Tree) -> ByNode:
        weights = tree.class_weights
        # A leaf's probabilities cost half the logarithm of its rows for each class but one that it could hold.
        n_classes = np.count_nonzero(weights, axis=1)
        n_classes[tree.n_roots :] = n_classes[tree.first_child >= 0].repeat(2)
        return native.entropies(weights) + (n_classes - 1) / 2 * _log_rows(tree)

    def _of_rows(self, tree: Tree, strength: float) -> NDArray[np.float64]:
        """By node and class: the loss on one row."""
        shares = native.shrink(tree.first_child, tree.class_weights, strength)
        losses = 1 - 2 * shares
        losses += (shares * shares).sum(axis=1, keepdims=True)
        # In place, since with many classes these are a fit's largest arrays.
        losses *= 1 - self.error_share
        np.add(losses, self.error_share, out=losses, where=np.arange(shares.shape[1]) != shares.argmax(axis=1)[:, None])
        losses *= self.scale
        return losses


@dataclass(frozen=True)
class SquaredLoss:
    """Squared error, over the variance that a good tree leaves."""

    scale: float
    judging_strength: float

    strengths: ClassVar[tuple[float, ...]] = (0, 0.5, 1, 2, 4, 8, 16, 32, 64, 128)
    unjudged_strength: ClassVar[float] = 0.0

    @classmethod
    def for_trees(cls, trees: Tree, held: Tree) -> Self:
        is_leaf = trees.first_child < 0
        errors = [_squared_errors(trees.shrunk(strength), held)[is_leaf].sum() for strength in cls.strengths]
        noise = max(min(errors) / held.class_weights[is_leaf].sum(), LEAST_NOISE * _columns(trees)[2][0], 1e-100)
        return cls(BITS_A_VARIANCE / noise, min(cls.strengths[int(np.argmin(errors))], 2))

    def of_leaves(self, tree: Tree) -> ByNode:
        weights, _, variances = _columns(tree)
        return self.scale * weights * variances

    def of_held(self, tree: Tree, held: Tree, strength: float) -> ByNode:
        return self.scale * _squared_errors(tree.shrunk(strength), held)

    def gains(self, tree: Tree, held: Tree, roots: NDArray[np.intp]) -> tuple[ByNode, ByNode]:
        weights, means, variances = _columns(held)
        predictions = tree.shrunk(self.judging_strength).predictions
        # A row's gain is linear in its target.
        slopes = 2 * self.scale * (predictions - predictions[roots])
        gains = slopes * (means - (predictions + predictions[roots]) / 2)
        return weights * gains, weights * (gains**2 + slopes**2 * variances)

    def scores(self, shrunk: Tree, held: Tree) -> tuple[ByNode, ByNode]:
        """The held-out weight times R squared, and its squared error."""
        errors = _squared_errors(shrunk, held)
        return held.class_weights[:, 0] - errors / max(_columns(shrunk)[2][0], 1e-100), errors

    def stakes(self, tree: Tree, scoring: Scoring) -> Stakes:
        step = 2.0 ** (scoring.n_bits + 9)  # the stakes of all rows then sum to less than 2**52
        predictions = tree.shrunk(self.judging_strength).predictions
        return Stakes(np.ascontiguousarray(predictions[:, None]), step, step * self.scale * scoring.class_scales[0])

    def stop_at(self, price: float, stop: StopRule) -> StopRule:
        return replace(stop, least_fall=price / self.scale)

    def description_lengths(self, tree: Tree) -> ByNode:
        """Only their differences mean anything. A test saves the bits of White's robust score statistic.

        Rows vouch for it by their number, so that setting an outlier apart saves next to nothing.
        """
        weights, means, variances = _columns(tree)
        parents, n_roots = tree.parents(), tree.n_roots
        above = parents[n_roots:]
        gaps = means[n_roots:] - means[above]
        spreads = weights[n_roots:] * (variances[n_roots:] + gaps**2) * (1 - weights[n_roots:] / weights[above]) ** 2
        statistics = (weights[n_roots:] * gaps)[::2] ** 2 / (spreads[::2] + spreads[1::2]).clip(1e-100)
        savings = np.zeros(tree.n_nodes)
        savings[above[::2]] = BITS_A_VARIANCE * statistics - _log_rows(tree)[above[::2]] / 2
        lengths = BITS_A_VARIANCE * weights
        for level in tree.levels()[1:]:
            lengths[level] = (lengths[parents[level]] - savings[parents[level]]) / 2
        return lengths


Loss = ClassLoss | SquaredLoss


def loss_for(trees: Tree, held: Tree, error_share: float) -> Loss:
    if trees.moments is None:
        return ClassLoss.for_classes(trees.class_weights[0], error_share)
    return SquaredLoss.for_trees(trees, held)


def _log_rows(tree: Tree) -> ByNode:
    return -native.surprises(1 + tree.class_weights.sum(axis=1, keepdims=True))[:, 0]


def _columns(tree: Tree) -> tuple[ByNode, ByNode, ByNode]:
    """Weights, means and variances."""
    assert tree.moments is not None
    return tree.class_weights[:, 0], tree.moments[:, 0], tree.moments[:, 1] ** 2


def _squared_errors(tree: Tree, held: Tree) -> ByNode:
    weights, means, variances = _columns(held)
    return weights * (variances + (means - tree.predictions) ** 2)
