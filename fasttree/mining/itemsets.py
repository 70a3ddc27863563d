"""`frequent_itemsets`."""

import math
from numbers import Real
from typing import Any

from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.learners.checks import check_choice, check_limit, check_n_jobs, check_whole
from fasttree.learners.progress import Progress
from fasttree.mining.baskets import open_baskets
from fasttree.mining.collection import Itemsets
from fasttree.mining.itemset_search import MAX_ITEMSETS, Request, mine


def check_support(name: str, value: Any) -> float:
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 < float(value) <= 1):
        raise ValueError(f"{name} must be a share of the baskets, above 0 and at most 1, not {value!r}.")
    return float(value)


def check_request(kind: Any, max_len: Any, max_itemsets: Any) -> Request:
    return Request(
        check_choice("kind", kind, native.ITEMSET_KINDS),
        check_limit("max_len", max_len, 1),
        check_whole("max_itemsets", max_itemsets, 1),
    )


def least_count_for(min_support: float, n_baskets: int) -> int:
    """The least count whose share reaches the support. The product alone can round past it, as 0.07 * 100 does."""
    guess = math.ceil(min_support * n_baskets)
    return next(count for count in range(guess - 1, guess + 2) if count / n_baskets >= min_support)


def frequent_itemsets(
    data: Any,
    min_support: float,
    max_len: int | None = None,
    *,
    kind: str = "all",
    absent: Any = None,
    max_itemsets: int = MAX_ITEMSETS,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Itemsets:
    """Find the sets of items that occur together in at least a given share of the baskets.

    Parameters
    ----------
    data : list of baskets, matrix or frame
        A basket is a list, tuple or set of hashable items. In a table, dense or sparse, each row is a basket: a column
        of Booleans or of 0 and 1 is one item, and a categorical column gives the items "column=value".
    min_support : float
        Above 0 and at most 1. An itemset with exactly this share is kept.
    max_len : int, default=None
        Leave out itemsets of more items than this.
    kind : {"all", "closed", "maximal"}, default="all"
        A closed itemset has no superset with the same count, and a maximal one has no frequent superset.
    absent : value or collection, default=None
        Categories, or items of baskets, that stand for no item, such as "no". Missing values never are items.
    max_itemsets : int, default=5,000,000
        A larger result is refused with a ValueError. None is ever cut short.
    n_jobs : int, default=None
        Threads. The default is the cores that the process may use. The result does not depend on it.
    verbose : int, default=0
        Show a progress bar at once. At a terminal, one appears anyway when the work proves long.

    Returns
    -------
    Itemsets
        Has `len` and `to_frame()`, and iterates over pairs of a frozenset and its count. Shorter sets come first,
        and then the more frequent.
    """
    min_support, request = check_support("min_support", min_support), check_request(kind, max_len, max_itemsets)
    with Progress("Mining", verbose) as progress, Workers(check_n_jobs(n_jobs), progress.report) as workers:
        baskets = open_baskets(data, absent, workers)
        return mine(baskets, least_count_for(min_support, len(baskets)), request, workers, progress.report)
