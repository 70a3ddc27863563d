"""Measures of association rules, under mlxtend's names."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class RuleCounts:
    """The baskets with both sides, with the antecedent and with the consequent, out of n."""

    both: Floats
    antecedent: Floats
    consequent: Floats
    n: float

    @property
    def excess(self) -> Floats:
        """n times the baskets with both sides, beyond those that chance would give."""
        return self.both * self.n - self.antecedent * self.consequent


def _ratio(above: Floats, below: Floats, otherwise: float) -> Floats:
    return np.divide(above, below, out=np.full(len(above), otherwise), where=below > 0)


def _zhang(r: RuleCounts) -> Floats:
    return _ratio(r.excess, np.maximum(r.both * (r.n - r.antecedent), r.antecedent * (r.consequent - r.both)), 0.0)


# Each divides once where it can, so that rules which tie in exact arithmetic tie here too.
METRICS: dict[str, Callable[[RuleCounts], Floats]] = {
    "antecedent support": lambda r: r.antecedent / r.n,
    "consequent support": lambda r: r.consequent / r.n,
    "support": lambda r: r.both / r.n,
    "confidence": lambda r: r.both / r.antecedent,
    "lift": lambda r: r.both * r.n / (r.antecedent * r.consequent),
    "representativity": lambda r: np.ones(len(r.both)),
    "leverage": lambda r: r.excess / r.n**2,
    "conviction": lambda r: _ratio(r.antecedent * (r.n - r.consequent), r.n * (r.antecedent - r.both), np.inf),
    "zhangs_metric": _zhang,
    "jaccard": lambda r: r.both / (r.antecedent + r.consequent - r.both),
    "certainty": lambda r: _ratio(r.excess, r.antecedent * (r.n - r.consequent), 0.0),
    "kulczynski": lambda r: r.both * (r.antecedent + r.consequent) / (2 * r.antecedent * r.consequent),
}

# Weka adds one to the baskets that break a rule, which keeps conviction finite.
WEKA_METRICS = METRICS | {
    "conviction": lambda r: r.antecedent * (r.n - r.consequent) / (r.n * (r.antecedent - r.both + 1))
}


def p_values(r: RuleCounts) -> Any:
    """Of the uncorrected chi-square test that the two sides are independent."""
    from scipy.special import chdtrc

    spread = r.antecedent * (r.n - r.antecedent) * r.consequent * (r.n - r.consequent)
    return chdtrc(1, _ratio(r.n * r.excess**2, spread, 0.0))
