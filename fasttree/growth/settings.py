"""What a learner tells the builder: how to search and when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.bins import Bins
from fasttree.kernels import native

DRAWS_A_WEIGHTED_ROW = 16
COUNTED_CUTS_A_COLUMN = 8  # neighbouring thresholds are nearly one hypothesis


@dataclass(frozen=True)
class SearchSettings:
    is_exact: bool = False  # find the best single threshold over all values, and not only near the best bin edge
    is_classic: bool = False
    n_seeds: int = 2  # columns whose best cuts start the search
    beam_width: int = 2
    lookahead: int = 2
    grid_size: int = 8  # thresholds offered for each column, beside its best
    most_columns: int = 256
    # A node's m-of-n search sees an eighth of its rows, within these limits. Its result is checked on all of them.
    least_sample: int = 4096
    most_sample: int = 32768

    def sample_sizes(self, n_rows: NDArray[np.int64], is_weighted: bool) -> NDArray[np.int64]:
        """Weights other than repeat counts are stood for by drawing rows several times."""
        sizes = np.minimum(np.maximum(n_rows // 8, self.least_sample), self.most_sample)
        return np.minimum(sizes, n_rows * (DRAWS_A_WEIGHTED_ROW if is_weighted else 1))


@dataclass(frozen=True)
class Style:
    """How one tree's tests are searched for."""

    criterion: str
    max_test_size: int
    charge: float  # bits of gain that each further condition in a test must bring
    column_share: float = 1.0  # the chance that a node considers each column
    softness: float = 0.0  # the share of a row that the search counts on the other side, if one condition decides it
    max_probes: int = 48  # columns from which a node where no test pays looks for two that matter only together


def pack_styles(styles: Sequence[Style]) -> NDArray[Any]:
    """As the kernels read them."""
    fields = [
        (
            s.charge,
            s.column_share,
            s.softness,
            min(s.max_test_size, native.MAX_TEST_SIZE),
            native.CRITERIA.index(s.criterion),
            s.max_probes,
        )
        for s in styles
    ]
    return np.array(fields, native.STYLE)


@dataclass(frozen=True)
class StopRule:
    max_depth: int | None = None
    least_merit: float | None = None  # for each effective row; a node with no better test is a leaf
    # If there is a price, a test must gain that many bits, and that share of the tree's impurity so far.
    price: float | None = None
    price_share: float = 0.0
    least_fall: float = 0.0  # in impurity
    most_new_levels: int | None = None  # below the leaves of a tree that is being revised
    patience: int = 0  # tests in a row that may fail to pay, in case those below them do
    blind_levels: int = 0  # levels that are grown whatever they gain, until a test gains clearly more than chance
    gain_a_class: float = 0.0  # further bits for each of its node's classes past two, since chance then gains more


def charge_for(bins: Bins) -> float:
    """The bits that it takes to name one of a table's conditions."""
    sizes = np.diff(bins.offsets)
    # A bin with no one value of its own may be just the empty gap between two that have one.
    has_value = np.add.reduceat(~np.isnan(bins.only_values), bins.offsets[:-1])
    n_values = np.maximum(has_value, sizes - 2 - 2 * has_value)
    return float(np.log2(2 * max(np.clip(n_values - 1, 0, COUNTED_CUTS_A_COLUMN).sum(), 1)))
