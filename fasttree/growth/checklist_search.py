"""The best single m-of-n rule of each size: a beam search, whose beam on a small problem holds every rule."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet
from fasttree.growth.builder import Builder
from fasttree.growth.candidates import Candidates, first_smallest
from fasttree.kernels import native

Sets = NDArray[np.int32]  # a row of literals for each checklist

# Rough nanoseconds for each size, as counted below: the width of the beam follows from them, and not from a clock.
THOROUGH_WORK, QUICK_WORK = 4e8, 2e7
MOST_SCORES = 4_000_000
LEAST_WIDTH = 4
MOST_SWAPS = 8
MOST_SEARCHED_ROWS = 32_768  # of each class
MOST_EXACT_ROWS = 20_000
WEIGHT_BITS = 10  # of relative weights, in a table with more rows than that


def sample_each_class(rows: RowSet) -> RowSet:
    sizes = rows.copies_by_class.tolist()
    if max(sizes) <= MOST_SEARCHED_ROWS:
        return rows
    drawn = [native.draw_units(size, MOST_SEARCHED_ROWS, label) for label, size in enumerate(sizes)]
    return rows.take_copies(np.concatenate([drawn[0], sizes[0] + drawn[1]]))


def weigh_in_strands(
    rows: RowSet, positive: int, scales: NDArray[np.float64]
) -> tuple[list[NDArray[np.int32]], list[int], list[float]]:
    """The rows of each class that have each bit in their weights, with whether they are positive, and its weight."""
    weights, unit = np.ones(len(rows.order), np.int64) if rows.weights is None else rows.weights, 1.0
    if not rows.has_repeats and len(weights) > MOST_EXACT_ROWS:
        unit = int(weights.max()) / (2**WEIGHT_BITS - 1)
        weights = np.rint(weights / unit).astype(np.int64)
    strands, labels, values = [], [], []
    for label in range(2):
        part = slice(rows.bounds[label], rows.bounds[label + 1])
        for bit in range(int(weights.max()).bit_length()):
            if len(members := rows.order[part][(weights[part] >> bit) & 1 == 1]):
                strands.append(members)
                labels.append(int(label == positive))
                values.append(scales[label] * unit * 2**bit)
    return strands, labels, values


class ChecklistSearch:
    def __init__(
        self,
        builder: Builder,
        candidates: Candidates,
        strands: tuple[list[NDArray[np.int32]], list[int], list[float]],
        n_bits: int,
        costs: NDArray[np.float64],
        floors: NDArray[np.float64],
    ) -> None:
        """`costs` are of a wrong unit, and `floors` the units to get right: of negatives, then of positives."""
        self._workers, self._costs, self._floors = builder.workers, costs, floors
        self._clashes = candidates.clashes()
        self._n_words = n_bits // 64 + 8
        tests = candidates.pack([(1, [condition]) for condition in candidates.conditions])
        labels, weights = np.array(strands[1], np.intp), np.array(strands[2])
        self._matrix = native.ChecklistMatrix(builder.binned, tests, strands[0], labels, weights)
        self._workers.share_evenly(self._matrix.fill, self._matrix.n_words, 60 * len(tests.m))

    def best_of_each_size(
        self, most_conditions: int, is_thorough: bool, report: Callable[[float], None]
    ) -> list[list[int]]:
        work = THOROUGH_WORK if is_thorough else QUICK_WORK
        beam: Sets = np.empty((1, 0), np.int32)
        best, is_complete = [], True
        for size in range(1, most_conditions + 1):
            scores = self._extend(beam)
            if np.isinf(scores[0].min()):
                break
            winner = self._best_extensions(beam, scores[0], 1)
            best.append((winner if is_complete else self._swap(winner, scores[0].min()))[0].tolist())
            report(size / most_conditions)
            if scores[0].min() == 0:
                break
            if size < most_conditions:
                width = max(min(int(work / self._cost_of_set(size)), MOST_SCORES // len(self._clashes)), LEAST_WIDTH)
                is_complete = is_complete and np.isfinite(scores[0]).sum() <= size * width
                if is_complete:
                    beam = self._best_extensions(beam, scores[0], width)
                else:
                    # Cost alone is a poor guide, since most short rules do no better than to call every row alike.
                    halves = [self._best_extensions(beam, guide, width // 2) for guide in scores]
                    beam = _distinct(np.concatenate([np.array(best[-1:], np.int32), *halves]))
        return best

    def _cost_of_set(self, size: int) -> float:
        return (size // 2 + 1) * (len(self._clashes) * (self._n_words / 2 + 4) + 200)

    def _extend(self, sets: Sets) -> NDArray[np.float64]:
        def extend(start: int, stop: int) -> NDArray[np.float64]:
            scores = np.empty((2, stop - start, len(self._clashes)))
            self._matrix.extend(sets[start:stop], self._costs, self._floors, scores)
            scores[:, self._clashes[sets[start:stop]].any(axis=1)] = np.inf
            return scores

        return np.concatenate(self._workers.share_evenly(extend, len(sets), self._cost_of_set(sets.shape[1])), axis=1)

    def _best_extensions(self, sets: Sets, scores: NDArray[np.float64], width: int) -> Sets:
        # A set can be reached once from each of its subsets.
        places = first_smallest(scores.ravel(), min(width * (sets.shape[1] + 1), int(np.isfinite(scores).sum())))
        longer = np.column_stack([sets[places // scores.shape[1]], places % scores.shape[1]]).astype(np.int32)
        return _distinct(np.sort(longer, axis=1))[:width]

    def _swap(self, best: Sets, cost: float) -> Sets:
        size = best.shape[1]
        for _ in range(MOST_SWAPS):
            shorter = np.tile(best, (size, 1))[~np.eye(size, dtype=bool)].reshape(size, size - 1)
            scores = self._extend(shorter)[0]
            if scores.min() >= cost:
                break
            best, cost = self._best_extensions(shorter, scores, 1), scores.min()
        return best


def _distinct(sets: Sets) -> Sets:
    """The first of each, in order."""
    return sets[np.sort(np.unique(sets.view(f"V{sets.itemsize * sets.shape[1]}"), return_index=True)[1])]
