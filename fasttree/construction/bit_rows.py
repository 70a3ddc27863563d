"""A table's rows laid out in words, so that a set of rows is a mask of bits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Schema
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import Condition, NodeTests

Mask = NDArray[np.uint64]  # the last axis is words
Weights = NDArray[np.float64]

WEIGHT_BITS = 12  # that a search keeps of relative weights; a model's counts use them whole


def count_codes(schema: Schema, n_added: int = 0) -> NDArray[np.int64]:
    """By column, as NodeTests.of needs it."""
    n_codes = np.zeros(schema.n_columns + n_added, np.int64)
    n_codes[list(schema.categories)] = [len(found.labels) + 1 for found in schema.categories.values()]
    return n_codes


def to_mask(flags: NDArray[Any]) -> Mask:
    return np.packbits(flags, bitorder="little").view(np.uint64)


def to_flags(mask: Mask) -> NDArray[np.uint8]:
    return np.unpackbits(np.ascontiguousarray(mask).view(np.uint8), bitorder="little")


def gains(passing: Weights, totals: Weights) -> Weights:
    """The bits that each test gains. The last axis is classes."""
    passing, totals = np.broadcast_arrays(passing, totals)
    parts = np.stack([totals, passing, (totals - passing).clip(0)])
    whole, yes, no = native.entropies(parts.reshape(-1, parts.shape[-1])).reshape(parts.shape[:-1])
    return whole - yes - no


def log2(values: Any) -> Weights:
    """The kernels' logarithm, which every platform rounds alike."""
    values = np.asarray(values, np.float64)
    return -native.surprises(values.reshape(-1, 1).clip(1e-300)).reshape(values.shape)


@dataclass(frozen=True)
class BitRows:
    """All the rows of a word have one class and weight. A row has a place for each binary digit of its weight."""

    table: Table
    rows: NDArray[np.int32]  # 64 for each word; the padding repeats a row
    valid: Mask  # the places that are not padding
    weights: Weights  # by word
    bounds: NDArray[np.int64]  # class k has the words from bounds[k] to bounds[k + 1]
    workers: Workers

    @classmethod
    def for_training(cls, table: Table, targets: Targets, workers: Workers) -> Self:
        given, strands, bounds = targets.rows, [], [0]
        for label, scale in enumerate(targets.class_scales):
            part = slice(given.bounds[label], given.bounds[label + 1])
            members = given.order[part]
            if given.weights is None or not len(members):
                found = [(members, scale)]
            else:
                units = given.weights[part]
                if not given.has_repeats:
                    step = units.max() / (2**WEIGHT_BITS - 1)
                    units, scale = np.rint(units / step).astype(np.int64).clip(1), scale * step
                digits = range(int(units.max()).bit_length())
                found = [(members[(units >> digit) & 1 == 1], scale * 2**digit) for digit in digits]
            strands += found
            bounds.append(bounds[-1] + sum(-(-len(rows) // 64) for rows, _ in found))
        return cls._of(table, strands, bounds, workers)

    @classmethod
    def in_order(cls, table: Table, workers: Workers) -> Self:
        n_rows = table.columns.n_rows
        return cls._of(table, [(np.arange(n_rows, dtype=np.int32), 1.0)], [0, -(-n_rows // 64)], workers)

    @classmethod
    def _of(
        cls, table: Table, strands: list[tuple[NDArray[np.int32], float]], bounds: list[int], workers: Workers
    ) -> Self:
        rows, is_valid = np.empty(64 * bounds[-1], np.int32), np.zeros(64 * bounds[-1], bool)
        weights, word = np.empty(bounds[-1]), 0
        for members, weight in strands:
            stop = word - (-len(members) // 64)
            rows[64 * word : 64 * stop] = members[-1] if len(members) else 0
            rows[64 * word :][: len(members)], is_valid[64 * word :][: len(members)] = members, True
            weights[word:stop], word = weight, stop
        return cls(table, rows, to_mask(is_valid), weights, np.array(bounds, np.int64), workers)

    @property
    def n_classes(self) -> int:
        return len(self.bounds) - 1

    def of_class(self, label: int) -> Mask:
        mask, words = np.zeros_like(self.valid), slice(self.bounds[label], self.bounds[label + 1])
        mask[words] = self.valid[words]
        return mask

    def weigh_by_class(self, masks: Mask) -> Weights:
        """The masks must leave out the padding, here and in `weigh`."""
        flat = masks.reshape(-1, len(self.valid))
        return native.weigh_masks(flat, self.weights, self.bounds).reshape(*masks.shape[:-1], self.n_classes)

    def weigh(self, masks: Mask) -> Weights:
        flat = masks.reshape(-1, len(self.valid))
        return native.weigh_masks(flat, self.weights, np.array([0, len(self.valid)])).reshape(masks.shape[:-1])

    def pack_into(self, conditions: Sequence[Condition], by_word: Mask) -> None:
        """Set by_word[word, i] to the places that meet condition i, padding included."""
        tests = NodeTests.of([(1, conditions)], count_codes(self.table.schema))
        pack = partial(native.pack_conditions, self.table.columns, tests, self.rows, by_word)
        self.workers.share_evenly(pack, len(self.valid), 100 * len(conditions))

    def pack(self, conditions: Sequence[Condition]) -> Mask:
        masks = np.empty((len(conditions), len(self.valid)), np.uint64)
        self.pack_into(conditions, masks.T)
        return masks & self.valid

    def read(self, column: int) -> Weights:
        """A column's value at each place."""
        return self.table.columns.take(self.rows, column, column + 1)[0]

    def by_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each place to one for each row of the table. A row with no weight gets 0."""
        result, is_valid = np.zeros(self.table.columns.n_rows, values.dtype), to_flags(self.valid).view(bool)
        result[self.rows[is_valid]] = values[is_valid]
        return result
