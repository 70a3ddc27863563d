"""LFC: a tree whose every test is the best conjunction that a beam search finds there."""

import heapq
from collections.abc import Iterator
from itertools import count

import numpy as np

from fasttree.construction.bit_rows import Mask, Weights, gains
from fasttree.construction.expressions import Expression, all_of
from fasttree.construction.literals import Literals
from fasttree.construction.workshop import Trial, Workshop

MOST_SCORES_AT_ONCE = 1 << 20
MOST_TESTS_A_FEATURE = 2
PATIENCE = 4  # nodes in a row that may fail to find a test that pays in full


def _score(pool: Literals, covered: Mask, totals: Weights) -> tuple[Weights, Weights]:
    """By conjunction and added literal: the gain, and the most that any longer conjunction could gain."""
    present = np.flatnonzero(totals)
    counts, totals = pool.weigh_by_class(covered)[:, :, present], totals[present]
    narrows = (counts.sum(axis=2) > 0) & (counts[:, np.arange(len(pool)) ^ 1].sum(axis=2) > 0)
    found = np.where(narrows, gains(counts, totals), -np.inf)
    if len(totals) > 2:
        return found, np.where(narrows, np.inf, -np.inf)
    # The gain is convex, so the best that can come is to keep just one class's rows.
    return found, np.where(narrows, np.maximum(*(gains(counts * kept, totals) for kept in np.eye(2))), -np.inf)


def best_conjunction(
    pool: Literals, node: Mask, depth: int, width: int | None, price: float
) -> tuple[list[int], float]:
    """The literals that gain the most at a node less a price for each, and that merit."""
    totals = pool.rows.weigh_by_class(node)
    step = max(MOST_SCORES_AT_ONCE // max(len(pool) * len(totals), len(node)), 1)
    beam: list[tuple[int, ...]] = [()]
    best: tuple[int, ...] = ()
    best_merit, tie = -np.inf, 1e-12 * totals.sum()
    for size in range(1, depth + 1):
        scores = []
        for start in range(0, len(beam), step):
            terms = np.array(beam[start : start + step], np.int64)
            masks = pool.masks(terms.ravel()).reshape(*terms.shape, len(node))
            scores.append(_score(pool, node & np.bitwise_and.reduce(masks, axis=1), totals))
        found, bounds = (np.concatenate(parts).ravel() for parts in zip(*scores, strict=True))
        top = int((found >= found.max() - tie).argmax())
        if found[top] - price * size > best_merit + tie:
            best, best_merit = (*beam[top // len(pool)], top % len(pool)), found[top] - price * size
        hopeful = np.flatnonzero(bounds - price * (size + 1) > best_merit + tie)
        longer: dict[tuple[int, ...], None] = {}
        for index in hopeful[np.argsort(-found[hopeful], kind="stable")][: width and width * size].tolist():
            if len(longer) != width:
                longer[tuple(sorted([*beam[index // len(pool)], index % len(pool)]))] = None
        if not (beam := list(longer)):
            break
    return list(best), float(best_merit)


def lfc(shop: Workshop, trial: Trial) -> Iterator[Expression]:
    """Nodes are taken in order of their errors. Each test joins the literals that later nodes may use."""
    pool, rows, settings, numbers = shop.pool, shop.rows, shop.settings, count()
    pending, failures = [(0.0, next(numbers), rows.valid)], 0
    for _ in range(MOST_TESTS_A_FEATURE * settings.max_features):
        if not pending or failures == PATIENCE:
            break
        node = heapq.heappop(pending)[2]
        term, merit = best_conjunction(pool, node, settings.max_size, settings.beam_width, pool.price)
        failures = 0 if merit > 0 else failures + 1
        if merit + (pool.price - shop.price) * len(term) <= 0:
            continue
        masks = pool.masks(term)
        passing = np.bitwise_and.reduce(masks)
        if len(term) > 1:
            feature = all_of(pool[literal] for literal in term)
            pool.add(feature, passing)
            yield feature
        for child in (node & passing, node & ~passing):
            totals = rows.weigh_by_class(child)
            if np.count_nonzero(totals) > 1:
                heapq.heappush(pending, (float(totals.max() - totals.sum()), next(numbers), child))
