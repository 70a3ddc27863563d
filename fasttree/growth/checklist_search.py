"""The best single m-of-n rule of each size: a beam search, whose beam on a small problem holds every rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.data.row_sets import RowSet
from fasttree.growth.builder import Builder
from fasttree.growth.candidates import Candidates, first_smallest
from fasttree.growth.checklist_floors import ByClass, Floors, Optimism
from fasttree.kernels import native
from fasttree.model.node_tests import Condition

Sets = NDArray[np.int32]  # a row of literals for each checklist

# Rough nanoseconds for each size, as counted below: the width of the beam follows from them, and not from a clock.
THOROUGH_WORK, QUICK_WORK = 4e8, 2e7
MAX_SCORES = 4_000_000
MIN_WIDTH = 4
MAX_SWAPS = 8
MAX_SEARCHED_ROWS = 32_768  # of each class
MAX_EXACT_ROWS = 20_000
WEIGHT_BITS = 10  # of relative weights, in a table with more rows than that


@dataclass(frozen=True)
class Goal:
    costs: ByClass  # of a wrong unit: of negatives, then of positives
    floors: Floors
    bits: Callable[[list[Condition], int], float]  # to name a rule, from some of its conditions and its size


class Found(NamedTuple):
    """Conditions, for each size."""

    cheapest: list[list[Condition]]  # in errors, within the floors
    purest: list[list[Condition]]  # by how well they part the classes, with no notice of costs or floors
    is_complete: bool = False  # whether every rule was tried


def sample_each_class(rows: RowSet) -> RowSet:
    sizes = rows.copies_by_class.tolist()
    if max(sizes) <= MAX_SEARCHED_ROWS:
        return rows
    drawn = [native.draw_units(size, MAX_SEARCHED_ROWS, label) for label, size in enumerate(sizes)]
    return rows.take_copies(np.concatenate([drawn[0], sizes[0] + drawn[1]]))


def weigh_in_strands(
    rows: RowSet, positive: int, scales: NDArray[np.float64]
) -> tuple[list[NDArray[np.int32]], list[int], list[float]]:
    """The rows of each class that have each bit in their weights, with whether they are positive, and its weight."""
    weights, unit = np.ones(len(rows.order), np.int64) if rows.weights is None else rows.weights, 1.0
    if not rows.has_repeats and len(weights) > MAX_EXACT_ROWS:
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
        goal: Goal,
    ) -> None:
        self._workers, self._candidates, self._goal = builder.workers, candidates, goal
        self._clashes = candidates.clashes()
        self._n_words = n_bits // 64 + 8
        tests = candidates.pack([(1, [condition]) for condition in candidates.conditions])
        labels, weights = np.array(strands[1], np.intp), np.array(strands[2])
        self._matrix = native.ChecklistMatrix(builder.binned, tests, strands[0], labels, weights)
        self._workers.share_evenly(self._matrix.fill, self._matrix.n_words, 60 * len(tests.m))

    def best_of_each_size(self, max_conditions: int, is_thorough: bool, report: Callable[[float], None]) -> Found:
        work = THOROUGH_WORK if is_thorough else QUICK_WORK
        beam: Sets = np.empty((1, 0), np.int32)
        cheapest, found, is_complete = beam, Found([], []), True
        for size in range(1, max_conditions + 1):
            scores, targets = self._extend_to_own_targets(beam, cheapest)
            if np.isinf(scores[0].min()):
                break
            cheapest = self._best_extensions(beam, scores[0], 1)
            if not is_complete:
                cheapest = self._swap(cheapest, scores[0].min(), targets)
            found.cheapest.extend(map(self._conditions, cheapest))
            found.purest.extend(map(self._conditions, self._best_extensions(beam, scores[1], 1)))
            report(size / max_conditions)
            if scores[0].min() == 0:
                break
            if size < max_conditions:
                width = max(min(int(work / self._cost_of_set(size)), MAX_SCORES // len(self._clashes)), MIN_WIDTH)
                is_complete = is_complete and np.isfinite(scores[0]).sum() <= size * width
                if is_complete:
                    beam = self._best_extensions(beam, scores[0], width)
                else:
                    # Cost alone is a poor guide, since most short rules do no better than to call every row alike.
                    halves = [self._best_extensions(beam, guide, width // 2) for guide in scores]
                    beam = _distinct(np.concatenate([cheapest, *halves]))
        return found._replace(is_complete=bool(is_complete))

    def _conditions(self, literals: NDArray[np.int32]) -> list[Condition]:
        return [self._candidates.literal(number) for number in literals.tolist()]

    def _targets(self, sets: Sets, size: int) -> ByClass:
        """The units that a rule of this size must get right, if it has the conditions of the first set."""
        bits = self._goal.bits(self._conditions(sets[0]), size)
        return self._goal.floors.on_new_rows(Optimism(bits, aims_at_floors=True))

    def _extend_to_own_targets(self, beam: Sets, likely: Sets) -> tuple[NDArray[np.float64], ByClass]:
        """Long lists of categories raise a rule's targets, so score again until the winner was held to its own."""
        size = beam.shape[1] + 1
        targets = self._targets(likely, size)
        while True:
            scores = self._extend(beam, targets)
            if not targets.any() or np.isinf(scores[0].min()):
                return scores, targets
            own = self._targets(self._best_extensions(beam, scores[0], 1), size)
            if (own <= targets).all():
                return scores, targets
            targets = own

    def _cost_of_set(self, size: int) -> float:
        return (size // 2 + 1) * (len(self._clashes) * (self._n_words / 2 + 4) + 200)

    def _extend(self, sets: Sets, targets: ByClass) -> NDArray[np.float64]:
        leeways = self._goal.floors.leeways(targets)
        penalties = leeways.max() / leeways

        def extend(start: int, stop: int) -> NDArray[np.float64]:
            scores = np.empty((2, stop - start, len(self._clashes)))
            self._matrix.extend(sets[start:stop], self._goal.costs, targets, penalties, scores)
            scores[:, self._clashes[sets[start:stop]].any(axis=1)] = np.inf
            return scores

        return np.concatenate(self._workers.share_evenly(extend, len(sets), self._cost_of_set(sets.shape[1])), axis=1)

    def _best_extensions(self, sets: Sets, scores: NDArray[np.float64], width: int) -> Sets:
        # A set can be reached once from each of its subsets.
        places = first_smallest(scores.ravel(), min(width * (sets.shape[1] + 1), int(np.isfinite(scores).sum())))
        longer = np.column_stack([sets[places // scores.shape[1]], places % scores.shape[1]]).astype(np.int32)
        return _distinct(np.sort(longer, axis=1))[:width]

    def _swap(self, best: Sets, cost: float, targets: ByClass) -> Sets:
        size = best.shape[1]
        for _ in range(MAX_SWAPS):
            shorter = np.tile(best, (size, 1))[~np.eye(size, dtype=bool)].reshape(size, size - 1)
            scores = self._extend(shorter, targets)[0]
            if scores.min() >= cost:
                break
            best, cost = self._best_extensions(shorter, scores, 1), scores.min()
        return best


def _distinct(sets: Sets) -> Sets:
    """The first of each, in order."""
    return sets[np.sort(np.unique(sets.view(f"V{sets.itemsize * sets.shape[1]}"), return_index=True)[1])]
