"""In words: what a node's training rows hold. These are facts, and any figure that is not one is marked."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fasttree.export.fitted import FittedModel
from fasttree.export.wording import describe_class, describe_percent, describe_roughly, describe_rows

MAX_RARE_SHARE = 1 / 3  # of the rows, for one of two classes to be the outcome whose rate a reader wants
NEGLIGIBLE = 5e-4  # an estimate this near the observed share, or mean in deviations, tells nothing more
MEAN_DIGITS, FLOAT_DIGITS = 6, 17


class ClassStatistics:
    def __init__(self, model: FittedModel) -> None:
        self._model, self._tree = model, model.tree
        is_weighted = model.tree.is_weighted and not model.imitates_oracle
        self.estimate_name = "weighted estimate" if is_weighted else "estimate"

    def observed(self, node: int) -> NDArray[np.float64] | None:
        """Each class's share of the rows. None if there are no rows, or the model holds only their weights."""
        tree = self._tree
        counts = tree.class_counts if tree.is_weighted else tree.class_weights
        if counts is None or not tree.n_rows[node] or not counts[node].any():
            return None
        return counts[node] / counts[node].sum()

    @cached_property
    def rare_class(self) -> int | None:
        """The rarer of two classes, if several leaves predict the other, and so differ only in its rate."""
        tree, shares = self._tree, self.observed(0)
        if shares is None or len(shares) != 2 or not 0 < shares.min() <= MAX_RARE_SHARE:
            return None
        is_common_leaf = (tree.first_child < 0) & (tree.n_rows > 0) & (tree.predictions == shares.argmax())
        return int(shares.argmin()) if np.count_nonzero(is_common_leaf) > 1 else None

    def rated_class(self, leaf: int) -> int:
        return int(self._tree.predictions[leaf]) if self.rare_class is None else self.rare_class

    def estimate(self, leaf: int, min_decimals: int = 0) -> str | None:
        """The rated class's probability, if it says more than the observed share does."""
        rated, shares = self.rated_class(leaf), self.observed(leaf)
        probability = float(self._tree.probabilities[leaf, rated])
        text = describe_percent(probability, min_decimals)
        if shares is None:
            return None if probability in (0, 1) and not self._tree.n_rows[leaf] else text
        is_alike = abs(probability - shares[rated]) < NEGLIGIBLE or text == describe_percent(
            shares[rated], min_decimals
        )
        return None if is_alike else text

    def _rates(self, node: int, leaf: int, name: str, min_decimals: int) -> tuple[list[str], list[str]]:
        """The observed rate and the estimate, where there is one. The first of them names a rare class."""
        rated, shares = self.rated_class(leaf), self.observed(node)
        suffix = "" if self.rare_class is None else f" are {describe_class(self._model.classes[rated])}"
        prefix = name if self.rare_class is None else ""
        facts = [] if shares is None else [prefix + describe_percent(shares[rated], min_decimals) + suffix]
        estimate = self.estimate(leaf, min_decimals) if node == leaf else None
        return facts, [] if estimate is None else [f"{self.estimate_name} {estimate}{'' if facts else suffix}"]

    def of_leaf(self, leaf: int) -> str:
        facts, estimates = self._rates(leaf, leaf, "", 0)
        return "; ".join([", ".join([describe_rows(self._tree.n_rows[leaf]), *facts]), *estimates])

    def of_rule(self, node: int, leaf: int) -> str:
        """For a rule that gives all the rows of `node` the class of `leaf`."""
        facts, estimates = self._rates(node, leaf, "accuracy ", 1)
        return "; ".join([_support(self._model, node), *facts, *estimates])


class NumberStatistics:
    def __init__(self, model: FittedModel) -> None:
        assert model.tree.moments is not None
        self._model, self._tree, self._moments = model, model.tree, model.tree.moments

    def _is_constant(self, node: int) -> bool:
        return not self._model.children(node) and not self._model.terms(node)

    def _predicts_mean(self, node: int) -> bool:
        if not self._is_constant(node) or self._tree.is_weighted or not self._tree.n_rows[node]:
            return False
        mean, deviation = self._moments[node].tolist()
        tolerance = min(abs(mean) * 10**-MEAN_DIGITS, deviation * NEGLIGIBLE)
        return math.isclose(self._model.prediction(node), mean, rel_tol=1e-14, abs_tol=tolerance)

    def _describe_mean(self, node: int) -> str:
        """With the digits that tell it from the prediction."""
        mean, n_digits = float(self._moments[node, 0]), MEAN_DIGITS
        if self._is_constant(node) and not self._tree.is_weighted:
            prediction = self._model.prediction(node)
            while n_digits < FLOAT_DIGITS and describe_roughly(mean, n_digits) == describe_roughly(
                prediction, n_digits
            ):
                n_digits += 1
        return describe_roughly(mean, n_digits)

    def _describe_moments(self, node: int) -> list[str]:
        """A leaf that predicts its mean does not repeat it, and one row has no deviation."""
        n_rows, parts = self._tree.n_rows[node], []
        if n_rows and not self._predicts_mean(node):
            parts.append(f"mean {self._describe_mean(node)}")
        if n_rows > 1:
            parts.append(f"sd {describe_roughly(float(self._moments[node, 1]))}")
        return [f"weighted {part}" for part in parts] if self._tree.is_weighted else parts

    def is_estimate(self, node: int) -> bool:
        """Whether it predicts one number, which a reader would wrongly take for the mean of its rows."""
        return self._is_constant(node) and not self._predicts_mean(node)

    def of_leaf(self, leaf: int) -> str:
        """Or of any other node."""
        facts = ", ".join([describe_rows(self._tree.n_rows[leaf]), *self._describe_moments(leaf)])
        return f"estimate; {facts}" if self.is_estimate(leaf) else facts

    def of_rule(self, node: int, leaf: int) -> str:
        """A numeric rule is always one leaf."""
        moments = ", ".join(self._describe_moments(leaf))
        return _support(self._model, node) + f"; {moments}" * bool(moments)


def _support(model: FittedModel, node: int) -> str:
    n_rows = model.tree.n_rows
    return f"support {describe_rows(n_rows[node])}, {describe_percent(n_rows[node] / max(n_rows[0], 1), 1)}"


def statistics_of(model: FittedModel) -> ClassStatistics | NumberStatistics:
    return NumberStatistics(model) if model.is_numeric else ClassStatistics(model)
