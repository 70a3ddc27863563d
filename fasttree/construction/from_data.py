"""AQ17-DCI: comparisons, arithmetic and counts over the columns, kept where they say more than their parts."""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.construction.bit_rows import Weights, gains, log2
from fasttree.construction.evaluation import COMBINATIONS, number_labels
from fasttree.construction.expressions import Expression, Operator, all_of, count_of
from fasttree.construction.literals import EVERY_ROW, FEW_VALUES
from fasttree.construction.workshop import Trial, Workshop
from fasttree.data.schema import Kind
from fasttree.kernels import native
from fasttree.model.node_tests import Condition

SAMPLE_ROWS = 4096
MOST_COMPARED_COLUMNS = 128
MOST_COMBINED_COLUMNS = 16
MOST_COUNTED_COLUMNS = 128
MOST_COUNTED_VALUES = 16
N_BINS = 16

Scored = tuple[float, Expression]


class _Sample:
    """Rows that candidates are scored on, in order of class."""

    def __init__(self, shop: Workshop) -> None:
        rows, scales = shop.pool.targets.rows, shop.pool.targets.class_scales
        rows = rows.sample(SAMPLE_ROWS, 0) if len(rows.order) > SAMPLE_ROWS else rows
        self._table, self._order, self._numbers = shop.rows.table, rows.order, dict[Any, int]()
        sizes = np.diff(rows.bounds)
        self._starts = rows.bounds[:-1][sizes > 0]
        self._weights = scales.repeat(sizes) * (1 if rows.weights is None else rows.weights)
        self._labels = np.arange(len(self._starts)).repeat(sizes[sizes > 0])
        self._totals = np.add.reduceat(self._weights, self._starts)

    def read(self, column: int) -> Weights:
        values = self._table.columns.take(self._order, column, column + 1)[0]
        categories = self._table.schema.categories.get(column)
        return number_labels(values, categories, self._numbers) if categories else values

    def take(self, by_row: NDArray[Any]) -> NDArray[Any]:
        return by_row[self._order]

    def gains_of_flags(self, flags: NDArray[np.bool_]) -> Weights:
        return gains(np.add.reduceat(flags * self._weights, self._starts, axis=-1), self._totals)

    def gain_of_number(self, values: NDArray[Any]) -> float:
        """That of the best range of values, or the best side of one cut."""
        order = np.sort(values[~np.isnan(values)])
        edges = np.unique(order)
        if len(edges) > N_BINS:
            order = values.argsort()[: len(order)]
            ranks = self._weights[order].cumsum()
            edges = np.unique(values[order[ranks.searchsorted(ranks[-1] * np.arange(1, N_BINS) / N_BINS)]])
        n_classes = len(self._totals)
        cells = np.where(np.isnan(values), len(edges) + 1, edges.searchsorted(values)) * n_classes + self._labels
        counts = np.bincount(cells, self._weights, (len(edges) + 2) * n_classes).reshape(-1, n_classes)
        below = np.vstack([0 * self._totals, counts[:-1].cumsum(axis=0)])
        ranges = gains((below[:, None] - below).clip(0), self._totals)
        ranges[1:-1, 1:] -= log2(len(below))  # a range has one more end to name
        return float(max(ranges.max(), 0))


def _comparisons(
    sample: _Sample, values: dict[int, Weights], operator: Operator, alone: dict[int, float]
) -> Iterator[Scored]:
    columns, matrix = list(values), np.array(list(values.values()))
    for index, first in enumerate(columns[:-1]):
        found = sample.gains_of_flags(COMBINATIONS[operator](matrix[index], matrix[index + 1 :]))
        for second, gain in zip(columns[index + 1 :], found.tolist(), strict=True):
            if (surplus := gain - max(alone[first], alone[second])) > 0:
                yield surplus, Expression(operator, columns=(first, second))


def _arithmetic(sample: _Sample, values: dict[int, Weights], alone: dict[int, float]) -> Iterator[Scored]:
    """Of each pair, and of the sets of the best columns."""
    ranked = sorted(values, key=lambda column: -alone[column])[:MOST_COMBINED_COLUMNS]
    pairs: list[tuple[int, ...]] = list(combinations(sorted(ranked), 2))
    sets = pairs + [tuple(sorted(ranked[:size])) for size in range(3, len(ranked) + 1)]
    options = [(operator, pairs) for operator in (Operator.SUM, Operator.DIFFERENCE, Operator.PRODUCT)]
    options += [(Operator.MAXIMUM, sets), (Operator.MINIMUM, sets), (Operator.MEAN, sets[len(pairs) :])]
    for operator, listed in options:
        for columns in listed:
            with np.errstate(all="ignore"):
                combined = reduce(COMBINATIONS[operator], (values[column] for column in columns))
            surplus = sample.gain_of_number(combined) - max(alone[column] for column in columns) - log2(N_BINS)
            yield float(surplus), Expression(operator, columns=columns)


def _ways_to_have_each_value(shop: Workshop, columns: list[int]) -> list[dict[int, tuple[Expression, ...]]]:
    """For the values that most columns share: by column, the conditions that together say that it has the value."""
    pool, ways = shop.pool, defaultdict[Any, dict[int, tuple[Expression, ...]]](dict)
    for column in columns:
        if categories := shop.rows.table.schema.categories.get(column):
            for code, label in enumerate(categories.labels[:MOST_COUNTED_COLUMNS], 1):
                ways[label][column] = (Expression.of(Condition(column, 0.0, (code,), False, False)),)
        elif len(seen := pool.values_of(column).tolist()) <= FEW_VALUES and not np.isnan(seen).any():
            kind = shop.pool.builder.bins.kinds[column]
            cuts = [native.round_threshold(low, high, kind) for low, high in pairwise(seen)]
            for index, value in enumerate(seen if cuts else []):
                ends = [Condition(column, cut, None, True, False) for cut in cuts[max(index - 1, 0) : index]]
                ends += [Condition(column, cut, None, False, False) for cut in cuts[index : index + 1]]
                ways[value][column] = tuple(map(Expression.of, ends))
    return sorted((found for found in ways.values() if len(found) > 1), key=len, reverse=True)[:MOST_COUNTED_VALUES]


def _counts(shop: Workshop, sample: _Sample, columns: list[int], alone: dict[int, float]) -> Iterator[Scored]:
    """For each value: how many have it, of all the columns or of those where it most favours one class."""
    for ways in _ways_to_have_each_value(shop, columns):
        operands = [all_of(conditions) for conditions in ways.values()]
        shop.evaluator.prepare(operands)
        masks = shop.evaluator.masks(operands)
        counts = shop.rows.weigh_by_class(masks)
        leads = counts - counts.sum(axis=1, keepdims=True) * shop.totals / shop.totals.sum()
        label = int(np.abs(leads).sum(axis=0).argmax())
        flags = [sample.take(shop.rows.by_row(shop.evaluator.values(operand))) for operand in operands]
        parts, options = np.array([alone[column] for column in ways]), []
        for sign in (1, -1):
            order = np.argsort(-sign * leads[:, label], kind="stable")
            totals = np.cumsum([flags[index] for index in order], axis=0, dtype=np.float64)
            for size in range(2, len(order) + 1):
                choosing = min(size, len(order) - size) * float(log2(len(order))) / 2
                surplus = sample.gain_of_number(totals[size - 1]) - parts[order[:size]].max() - choosing
                options.append((float(surplus), order[:size]))
        surplus, chosen = max(options, key=lambda option: option[0])
        yield surplus, count_of(operands[index] for index in chosen)


def dci(shop: Workshop, trial: Trial) -> list[Expression]:
    pool, schema, sample = shop.pool, shop.rows.table.schema, _Sample(shop)
    by_cut = gains(pool.weigh_by_class(shop.rows.valid[None], EVERY_ROW)[0, ::2], shop.totals)
    by_column = np.full(schema.n_columns, -1.0)
    np.maximum.at(by_column, [cut.columns[0] for cut in pool.expressions], by_cut)
    columns = sorted(
        np.argsort(-by_column, kind="stable")[: min(MOST_COMPARED_COLUMNS, (by_column >= 0).sum())].tolist()
    )
    values = {column: sample.read(column) for column in columns}
    alone = {column: sample.gain_of_number(values[column]) for column in columns}
    by_kind = defaultdict[Kind, dict[int, Weights]](dict)
    for column in columns:
        by_kind[Kind.BOOLEAN if pool.holds_bits(column) else schema.kind(column)][column] = values[column]
    discrete = [column for kind in (Kind.NUMBER, Kind.BOOLEAN, Kind.CATEGORY) for column in by_kind[kind]]
    scored = [*_counts(shop, sample, discrete, alone), *_arithmetic(sample, by_kind[Kind.NUMBER], alone)]
    for kind, alike in by_kind.items():
        scored += _comparisons(sample, alike, Operator.EQUAL, alone)
        if kind not in (Kind.CATEGORY, Kind.BOOLEAN):
            scored += _comparisons(sample, alike, Operator.GREATER, alone)
    least_surplus = float(log2(len(columns) ** 2))  # the bits that name a pair of columns
    scored = sorted((each for each in scored if each[0] > least_surplus), key=lambda each: -each[0])
    return [feature for _, feature in scored[: 2 * shop.settings.max_features]]
