"""From baskets to itemsets, within the caps."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels import native
from fasttree.kernels.workers import LONGEST_TASK, Workers
from fasttree.mining.baskets import Baskets, in_label_order
from fasttree.mining.collection import Itemsets
from fasttree.model.node_tests import offsets_of

MAX_ITEMSETS = 5_000_000
# Closed and maximal sets can be thousands of items long, so the items of a result have a cap too.
ITEMS_AN_ITEMSET = 20
N_TASKS = 48
TRIAL_ITEMS = (64, 256, 1024)
LONG_BASKET, FEW_BASKETS, MOST_INTERSECTED_WORDS = 24, 2000, 10**10

Families = tuple[NDArray[np.int32], NDArray[np.int32]]


@dataclass(frozen=True)
class Request:
    kind: str
    longest: int | None
    most_sets: int

    @property
    def most_items(self) -> float:
        return math.inf if self.kind == "all" else ITEMS_AN_ITEMSET * max(self.most_sets, MAX_ITEMSETS)


def _refusal(quota: native.ItemsetQuota, request: Request, least_count: int, n_baskets: int) -> ValueError:
    found = f"{'' if request.kind == 'all' else request.kind + ' '}itemsets in {least_count:,} or more"
    found += f" of the {n_baskets:,} baskets"
    remedy = "Raise min_support or set a lower max_len" if request.longest else "Raise min_support or set max_len"
    if quota.is_too_deep:
        depth = native.MOST_ITEMSET_DEPTH
        return ValueError(f"The search for {found} goes {depth:,} items deep, which is the limit. {remedy}.")
    if quota.n_sets > request.most_sets:
        problem = f"There are more than max_itemsets={request.most_sets:,} {found}."
    else:
        problem = f"The {found} hold over {request.most_items:,} items in all, which is the cap."
    if request.kind != "maximal":
        remedy += ", ask for " + "closed or " * (request.kind == "all") + "maximal itemsets"
    return ValueError(f"{problem} {remedy}, or raise max_itemsets.")


class _Search:
    """Numbers the frequent items in the order of their labels."""

    def __init__(self, baskets: Baskets, least_count: int, request: Request, workers: Workers) -> None:
        self._baskets, self._least_count, self._request, self._workers = baskets, least_count, request, workers
        self._frequent = np.flatnonzero(baskets.counts >= least_count)
        self.labels = [baskets.vocabulary.labels[item] for item in self._frequent.tolist()]
        if not baskets.vocabulary.is_ordered:
            order = in_label_order(self.labels)
            self._frequent, self.labels = self._frequent[order], [self.labels[item] for item in order]
        self._counts = baskets.counts[self._frequent]
        self.longest = min(request.longest or len(self.labels), len(self.labels))

    def _project(self, n_items: int) -> native.Projection:
        """On so many of the commonest items."""
        ranked = np.argsort(-self._counts, kind="stable")[:n_items]
        rows = self._baskets.matrix[:, self._frequent[ranked]].tocsr()  # transposing sorts each basket
        starts, ranks = rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False)
        return native.project_baskets(starts, ranks, ranked.astype(np.int32), self._counts[ranked])

    def _bits_to_intersect(self) -> NDArray[np.uint64] | None:
        """Each basket's items, if the sets are better found by choosing baskets than items."""
        n_baskets, n_words = len(self._baskets), (len(self.labels) + 63) // 64
        if self._request.kind == "all" or n_baskets > FEW_BASKETS or self._counts.sum() < LONG_BASKET * n_baskets:
            return None
        n_choices = 2**n_baskets if self._request.kind == "closed" else math.comb(n_baskets + 1, self._least_count)
        if n_choices * (n_words + n_baskets) > MOST_INTERSECTED_WORDS:
            return None
        cells = self._baskets.matrix[:, self._frequent].tocoo()
        bits = np.zeros((n_baskets, 8 * n_words), np.uint8)
        np.bitwise_or.at(bits, (cells.row, cells.col >> 3), (1 << (cells.col & 7)).astype(np.uint8))
        return bits.view(np.uint64)

    def _share(
        self, root: native.Projection, sizes: NDArray[np.int64], report: Callable[[float], None], bits: Any = None
    ) -> list[Families]:
        """Search each branch: an item, rarest first, or with `bits`, a basket. `sizes` balance the tasks."""
        request, is_reporting, done = self._request, threading.Lock(), []
        kind = native.ITEMSET_KINDS.index(request.kind)
        quota = native.ItemsetQuota(request.most_sets, request.most_items)

        def task(start: int, stop: int) -> Families:
            miner = native.ItemsetMiner(root, kind, self._least_count, self.longest, quota, self._workers.stop)
            found = (miner if bits is None else native.BasketIntersector(miner, bits)).mine(start, stop)
            with is_reporting:
                done.append(stop - start)
                report(sum(done) / max(len(sizes), 1))
            return found

        # No one can tell beforehand how long a search will take, so each is treated as long, and can be interrupted.
        parts = self._workers.share(task, sizes * (LONGEST_TASK * min(N_TASKS, len(sizes)) / max(sizes.sum(), 1)))
        if quota.is_spent:
            raise _refusal(quota, request, self._least_count, len(self._baskets))
        return parts

    def find_families(self, report: Callable[[float], None]) -> list[Families]:
        root, rising = self._project(len(self.labels)), np.sort(self._counts)
        if (bits := self._bits_to_intersect()) is not None:
            return self._share(root, np.ones(len(bits), np.int64), report, bits)
        if self._request.kind != "all" and self._request.longest is None and root.has_bits:
            # Some of the items have no more closed or maximal sets than all do, and show an excess far sooner.
            for n_items in TRIAL_ITEMS:
                if 4 * n_items <= len(self.labels):
                    self._share(self._project(n_items), rising[-n_items:], lambda share: None)
        return self._share(root, rising, report)


def mine(
    baskets: Baskets,
    least_count: int,
    request: Request,
    workers: Workers,
    report: Callable[[float], None] = lambda share: None,
) -> Itemsets:
    search = _Search(baskets, least_count, request, workers)
    heads, members = map(np.concatenate, zip(*search.find_families(report), strict=True))
    order = np.argsort((len(baskets) - heads[:, 0]).astype(np.min_scalar_type(len(baskets))), kind="stable")
    sizes, items, counts = native.expand_families(heads, members, order, search.longest)
    starts = offsets_of(np.arange(len(sizes)).repeat(sizes))
    return Itemsets(search.labels, starts, items, counts, len(baskets), request.kind, baskets.vocabulary)
