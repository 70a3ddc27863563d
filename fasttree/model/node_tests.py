"""Conditions and m-of-n tests, in the flat arrays that kernels read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.kernels import native

Offsets = NDArray[np.int64]


@dataclass(frozen=True)
class Condition:
    """A missing value meets a condition just if `with_missing`. Any other value meets it if it is at most
    `threshold`, or for a category has one of the `codes`, and `negated` reverses that."""

    column: int
    threshold: float
    codes: tuple[int, ...] | None
    negated: bool
    with_missing: bool


def offsets_of(lengths: NDArray[np.integer]) -> Offsets:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


def _take_runs(starts: Offsets, chosen: NDArray[np.integer]) -> tuple[Offsets, NDArray[np.int64]]:
    """The offsets of some runs laid end to end, and where their items were."""
    firsts = starts[chosen]
    lengths = starts[chosen + 1] - firsts
    offsets = offsets_of(lengths)
    return offsets, (firsts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])


def _join_offsets(parts: Sequence[Offsets]) -> Offsets:
    return offsets_of(np.concatenate([part[1:] - part[:-1] for part in parts]))


@dataclass(frozen=True)
class NodeTests:
    """Test i holds if at least m[i] of conditions[starts[i]:starts[i + 1]] do.

    A category condition j has a bit for each code in words[word_starts[j]:word_starts[j + 1]].
    """

    m: NDArray[np.int32]
    starts: Offsets
    conditions: NDArray[Any]  # of native.CONDITION
    word_starts: Offsets
    words: NDArray[np.uint64]

    @classmethod
    def of(cls, tests: Sequence[tuple[int, Sequence[Condition]]], n_codes: NDArray[np.integer]) -> Self:
        """From each test's m and conditions. `n_codes` is by column."""
        conditions = [condition for _, listed in tests for condition in listed]
        n_words = np.array([0 if c.codes is None else (n_codes[c.column] + 63) // 64 for c in conditions], np.int64)
        word_starts = offsets_of(n_words)
        bits = np.zeros(64 * word_starts[-1], bool)
        for condition, start in zip(conditions, word_starts.tolist(), strict=False):
            bits[64 * start :][list(condition.codes or ())] = True
        return cls(
            np.array([m for m, _ in tests], np.int32),
            offsets_of(np.array([len(listed) for _, listed in tests], np.int64)),
            np.array([(c.threshold, c.column, c.negated, c.with_missing) for c in conditions], native.CONDITION),
            word_starts,
            np.packbits(bits, bitorder="little").view(np.uint64),
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        # Joined as bytes, since NumPy is slow to compare the dtypes of records.
        conditions = np.concatenate([part.conditions.view(np.uint8) for part in parts])
        return cls(
            np.concatenate([part.m for part in parts]),
            _join_offsets([part.starts for part in parts]),
            conditions.view(parts[0].conditions.dtype),
            _join_offsets([part.word_starts for part in parts]),
            np.concatenate([part.words for part in parts]),
        )

    @property
    def sizes(self) -> NDArray[np.int64]:
        return self.starts[1:] - self.starts[:-1]

    def take(self, tests: NDArray[np.integer]) -> Self:
        starts, conditions = _take_runs(self.starts, tests)
        word_starts, words = _take_runs(self.word_starts, conditions)
        return type(self)(self.m[tests], starts, self.conditions.take(conditions), word_starts, self.words[words])

    def spread(self, has_test: NDArray[np.bool_]) -> Self:
        """The same tests, with an empty one put in for each False."""
        m, sizes = np.zeros(len(has_test), np.int32), np.zeros(len(has_test), np.int64)
        m[has_test], sizes[has_test] = self.m, self.sizes
        return type(self)(m, offsets_of(sizes), self.conditions, self.word_starts, self.words)

    def conditions_of(self, test: int) -> list[Condition]:
        conditions = []
        for index in range(self.starts[test], self.starts[test + 1]):
            threshold, column, negated, with_missing = self.conditions[index].item()
            words = self.words[self.word_starts[index] : self.word_starts[index + 1]]
            codes = None
            if len(words):
                codes = tuple(np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")).tolist())
            conditions.append(Condition(column, threshold, codes, bool(negated), bool(with_missing)))
        return conditions
