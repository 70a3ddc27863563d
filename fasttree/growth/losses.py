"""What pruning, selection and refinement try to lower, in units near bits, and how far leaves are shrunk.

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

STAKE_STEPS, MAX_STAKE_BITS = 255, 8  # the largest loss of one row: in whole steps, and without its error
MIN_NOISE = 1e-9  # of the target's variance
# Where a class leads a leaf by more than a few rows, they are worth as much as if it had this share of the table.
MIN_CLASS_SHARE, MIN_LEAD = 0.05, 5
MIN_PRIOR_ROWS = 0.25  # that a node takes from its parent at a strength of 1, however much its test gains


@dataclass(frozen=True)
class Stakes:
    """What native.weigh_wishes reads, and the loss that one unit of its weights stands for."""

    losses: NDArray[np.float64]
    step: float
    unit: float


@dataclass(frozen=True)
class ClassLoss:
    """The log loss, which keeps tests that only sharpen a probability, and a cost for each error."""

    error_cost: float  # in bits

    strengths: ClassVar[tuple[float, ...]] = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32)  # of shrinkage
    compared_strength: ClassVar[float] = 2.0  # at which candidates are compared

    def of_leaves(self, tree: Tree) -> ByNode:
        """On the training rows."""
        weights = tree.class_weights
        totals, tops = weights.sum(axis=1), weights.argmax(axis=1)
        rights = np.take_along_axis(weights, tops[:, None], axis=1)[:, 0]
        boosts = (MIN_CLASS_SHARE * totals[0] / weights[0].clip(1) - 1).clip(0)
        credits = boosts[tops] * (2 * rights - totals - MIN_LEAD).clip(0)
        missed = np.einsum("nk,k->n", weights, boosts) - credits
        return native.entropies(weights) + self.error_cost * (totals - rights + missed)

    def shrunk(self, tree: Tree, strength: float) -> Tree:
        """Each node is drawn towards its parent, and the further, the less its parent's test gains for its size."""
        splits = np.flatnonzero(tree.first_child >= 0)
        entropies, children = native.entropies(tree.class_weights), slice(tree.n_roots, None)
        gains = (entropies[splits] - entropies[children].reshape(-1, 2).sum(axis=1)).clip(1e-9)
        rows = np.zeros(tree.n_nodes)
        rows[children] = tree.class_weights[children].sum(axis=1) * (tree.tests.sizes[splits] / gains).repeat(2)
        return tree.shrunk(strength * (rows + MIN_PRIOR_ROWS))

    def of_held(self, shrunk: Tree, held: Tree) -> ByNode:
        """The Brier score stands in for the log loss, which a few unlucky rows can sway. Its scale is alike."""
        _, brier, errors = native.class_losses(shrunk.probabilities, held.class_weights)
        return brier / max(1 - np.square(shrunk.probabilities[0]).sum(), 1e-12) + self.error_cost * errors

    def scores(self, shrunk: Tree, held: Tree) -> tuple[ByNode, ByNode]:
        """The held-out weight that is classed right, and its log loss."""
        bits, _, errors = native.class_losses(shrunk.probabilities, held.class_weights)
        return held.class_weights.sum(axis=1) - errors, np.log(2) * bits

    def bits(self, shrunk: Tree, held: Tree) -> ByNode:
        return native.class_losses(shrunk.probabilities, held.class_weights)[0]

    def evidence(self, shrunk: Tree, held: Tree, leaves: NDArray[np.intp], roots: NDArray[np.intp]) -> float:
        """Log2 of how much likelier some leaves make the held-out rows than their roots do."""
        weights = held.class_weights[leaves]
        at_roots, at_leaves = (native.class_losses(shrunk.probabilities[n], weights)[0] for n in (roots, leaves))
        return float((at_roots - at_leaves).sum())

    def stakes(self, tree: Tree, scoring: Scoring) -> Stakes:
        shrunk = tree.shrunk(1.0)
        is_wrong = np.arange(len(scoring.class_scales)) != shrunk.predictions[:, None]
        bits = native.surprises(shrunk.probabilities).clip(max=MAX_STAKE_BITS)
        losses = (bits + self.error_cost * is_wrong) * scoring.class_scales
        unit = max(losses[tree.first_child < 0].max(), 1e-300) / STAKE_STEPS
        return Stakes(np.rint(np.minimum(losses / unit, STAKE_STEPS)), 1, unit)

    def stop_at(self, alpha: float, stop: StopRule) -> StopRule:
        return replace(stop, price=max(alpha / (1 + self.error_cost / 2), stop.price or 0))


@dataclass(frozen=True)
class SquaredLoss:
    """Squared error, over the variance that a good tree leaves."""

    scale: float
    variance: float  # of the target
    compared_strength: float  # lower where there is little noise to shrink away

    strengths: ClassVar[tuple[float, ...]] = (0, *ClassLoss.strengths)

    @classmethod
    def for_trees(cls, trees: Tree, held: Tree) -> Self:
        is_leaf, variance = trees.first_child < 0, max(_columns(trees)[2][0], 1e-100)
        errors = {s: _squared_errors(cls.shrunk(trees, s), held)[is_leaf].sum() for s in (0.0, 0.5, 2.0)}
        strength = min(errors, key=errors.__getitem__)
        noise = errors[strength] / max(held.class_weights[is_leaf].sum(), 1e-100)
        return cls(BITS_A_VARIANCE / max(noise, MIN_NOISE * variance), variance, strength)

    def of_leaves(self, tree: Tree) -> ByNode:
        weights, _, variances = _columns(tree)
        return self.scale * weights * variances

    @staticmethod
    def shrunk(tree: Tree, strength: float) -> Tree:
        """Both steps from a node to its children shrink alike, so the predictions keep their mean."""
        gains, noises = _gains_and_noises(tree)
        is_split, factors = tree.first_child >= 0, np.zeros(tree.n_nodes)
        doubts = strength * tree.tests.sizes[is_split] * noises / BITS_A_VARIANCE
        factors[is_split] = gains / (gains + doubts).clip(1e-300)
        means = _columns(tree)[1]
        return replace(tree, predictions=native.damp_steps(tree.first_child, means, factors, means.min(), means.max()))

    def of_held(self, shrunk: Tree, held: Tree) -> ByNode:
        return self.scale * _squared_errors(shrunk, held)

    bits = of_held

    def scores(self, shrunk: Tree, held: Tree) -> tuple[ByNode, ByNode]:
        """The held-out weight times R squared, and its squared error."""
        errors = _squared_errors(shrunk, held)
        return held.class_weights[:, 0] - errors / self.variance, errors

    def evidence(self, shrunk: Tree, held: Tree, leaves: NDArray[np.intp], roots: NDArray[np.intp]) -> float:
        """As for classes, with normal errors. They may vary more than usual where the leaves depart from the roots."""
        weights, errors = held.class_weights[leaves, 0], _squared_errors(shrunk, held)[leaves]
        steps = shrunk.predictions[leaves] - shrunk.predictions[roots]
        gain = (weights * steps * (steps + 2 * (_columns(held)[1][leaves] - shrunk.predictions[leaves]))).sum()
        noise = (steps**2 * errors).sum() / max((steps**2 * weights).sum(), 1e-300)
        return float(BITS_A_VARIANCE * gain / max(noise, errors.sum() / max(weights.sum(), 1e-100), 1e-100))

    def stakes(self, tree: Tree, scoring: Scoring) -> Stakes:
        step = 2.0 ** (scoring.n_bits + 9)  # the stakes of all rows then sum to less than 2**52
        predictions = np.ascontiguousarray(_columns(tree)[1][:, None])
        return Stakes(predictions, step, step * self.scale * scoring.class_scales[0])

    def stop_at(self, alpha: float, stop: StopRule) -> StopRule:
        return replace(stop, least_fall=alpha / self.scale)


Loss = ClassLoss | SquaredLoss


def loss_for(trees: Tree, held: Tree, error_cost: float) -> Loss:
    return ClassLoss(error_cost) if trees.moments is None else SquaredLoss.for_trees(trees, held)


def rests_on_outliers(tree: Tree, heaviest: float, min_variance: float) -> NDArray[np.bool_]:
    """By node: whether its test owes its gain to one or two rows that lie far from the others.

    `heaviest` is the most that one observation weighs. Far is by the node's variance, or at least `min_variance`.
    """
    gains, noises = _gains_and_noises(tree)
    is_split, result = tree.first_child >= 0, np.zeros(tree.n_nodes, bool)
    result[is_split] = (gains < (heaviest + 1.5) * noises) & (
        noises > 2 * _columns(tree)[2][is_split].clip(min_variance)
    )
    return result


def _columns(tree: Tree) -> tuple[ByNode, ByNode, ByNode]:
    """Weights, means and variances."""
    assert tree.moments is not None
    return tree.class_weights[:, 0], tree.moments[:, 0], tree.moments[:, 1] ** 2


def _squared_errors(tree: Tree, held: Tree) -> ByNode:
    weights, means, variances = _columns(held)
    return weights * (variances + (means - tree.predictions) ** 2)


def _gains_and_noises(tree: Tree) -> tuple[ByNode, ByNode]:
    """For each test: its fall in squared error, and the variance that makes that White's robust score statistic.

    The statistic is at most about the rows on the test's smaller side, however far out their targets are.
    """
    weights, means, variances = (values[tree.n_roots :].reshape(-1, 2) for values in _columns(tree))
    shares = weights / weights.sum(axis=1, keepdims=True).clip(1e-300)
    steps = shares[:, ::-1] * (means - means[:, ::-1])
    return (weights * steps**2).sum(axis=1), (shares[:, ::-1] * (variances + steps**2)).sum(axis=1)
