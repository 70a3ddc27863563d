"""`frequent_itemsets`."""

import math
import threading
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels import native
from fasttree.kernels.workers import LONGEST_TASK, Workers
from fasttree.learners.checks import check_choice, check_limit, check_n_jobs, check_whole
from fasttree.learners.progress import Progress
from fasttree.mining.baskets import Baskets, in_label_order, open_baskets
from fasttree.mining.collection import Itemsets
from fasttree.model.node_tests import offsets_of

MAX_ITEMSETS = 5_000_000
# Closed and maximal sets can be thousands of items long, so the items of a result have a cap too.
ITEMS_AN_ITEMSET = 20
N_TASKS = 48
TRIAL_ITEMS = (64, 256, 1024)


@dataclass(frozen=True)
class Request:
    kind: str
    longest: int | None
    most_sets: int

    @property
    def most_items(self) -> int:
        return ITEMS_AN_ITEMSET * max(self.most_sets, MAX_ITEMSETS)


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


def _refusal(quota: native.ItemsetQuota, request: Request, least_count: int, n_baskets: int) -> ValueError:
    found = f"{'' if request.kind == 'all' else request.kind + ' '}itemsets in {least_count:,} or more"
    found += f" of the {n_baskets:,} baskets"
    remedy = "Raise min_support or set a lower max_len" if request.longest else "Raise min_support or set max_len"
    if quota.is_too_deep:
        depth = native.MOST_ITEMSET_DEPTH
        return ValueError(f"The search for {found} goes {depth:,} items deep, which is the limit. {remedy}.")
    if quota.n_sets > request.most_sets or request.kind == "all":
        problem = f"There are more than max_itemsets={request.most_sets:,} {found}."
    else:
        problem = f"The {found} hold over {request.most_items:,} items in all, which is the cap."
    if request.kind != "maximal":
        remedy += ", ask for " + "closed or " * (request.kind == "all") + "maximal itemsets"
    return ValueError(f"{problem} {remedy}, or raise max_itemsets.")


def _project(baskets: Baskets, frequent: NDArray[np.intp], ranked: NDArray[np.intp]) -> native.Projection:
    """`ranked` has positions in `frequent`, commonest first."""
    rows = baskets.matrix[:, frequent[ranked]].tocsr()  # transposing sorts each basket
    starts, ranks = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)
    return native.project_baskets(starts, ranks, ranked.astype(np.int32), baskets.counts[frequent[ranked]])


def mine(baskets: Baskets, least_count: int, request: Request, workers: Workers, progress: Progress | None) -> Itemsets:
    frequent = np.flatnonzero(baskets.counts >= least_count)
    labels = [baskets.vocabulary.labels[item] for item in frequent.tolist()]
    if not baskets.vocabulary.is_ordered:
        order = in_label_order(labels)
        frequent, labels = frequent[order], [labels[item] for item in order]
    ranked = np.argsort(-baskets.counts[frequent], kind="stable")
    longest, kind = min(request.longest or len(labels), len(labels)), native.ITEMSET_KINDS.index(request.kind)

    def search(root: native.Projection, n_items: int) -> list[tuple[Any, Any]]:
        quota = native.ItemsetQuota(request.most_sets, math.inf if request.kind == "all" else request.most_items)
        is_reporting, done = threading.Lock(), []

        def task(start: int, stop: int) -> tuple[Any, Any]:
            found = native.ItemsetMiner(root, kind, least_count, longest, quota, workers.stop).mine(start, stop)
            if progress is not None and n_items == len(labels) > 0:
                with is_reporting:
                    done.append(stop - start)
                    progress.report(sum(done) / n_items)
            return found

        # No one can tell beforehand how long a search will take, so each is treated as long, and can be interrupted.
        parts = workers.share_evenly(task, n_items, LONGEST_TASK * min(N_TASKS / max(n_items, 1), 1))
        if quota.is_spent:
            raise _refusal(quota, request, least_count, len(baskets))
        return parts

    root = _project(baskets, frequent, ranked)
    if request.kind != "all" and request.longest is None and root.has_bits:
        # Some of the items have no more closed or maximal sets than all do, and show an excess far sooner.
        for n_items in TRIAL_ITEMS:
            if 4 * n_items <= len(labels):
                search(_project(baskets, frequent, ranked[:n_items]), n_items)
    heads, members = map(np.concatenate, zip(*search(root, len(labels)), strict=True))
    del root
    rarity = (len(baskets) - heads[:, 0]).astype(np.min_scalar_type(len(baskets)))
    sizes, items, counts = native.expand_families(heads, members, np.argsort(rarity, kind="stable"), longest)
    starts = offsets_of(np.arange(len(sizes)).repeat(sizes))
    return Itemsets(labels, starts, items, counts, len(baskets), request.kind, baskets.vocabulary)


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
        return mine(baskets, least_count_for(min_support, len(baskets)), request, workers, progress)
