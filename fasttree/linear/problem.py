"""A table and a numeric target, as the linear kernels read them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Schema
from fasttree.data.sources import layout_of
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.equations import Equations
from fasttree.model.node_tests import NodeTests
from fasttree.model.tree import Tree


def unit_scales(sizes: Any) -> Any:
    """Powers of two that bring these sizes near 1, so that scaling is exact and squares stay in range."""
    return np.ldexp(1.0, (-np.frexp(sizes)[1]).clip(max=1000))


def scales_of(facts: Any) -> Any:
    return unit_scales(np.maximum(-facts["low"], facts["high"]))


def describe_columns(cells: native.Cells, columns: NDArray[np.intp], workers: Workers) -> NDArray[Any]:
    """Their native.COLUMN_FACTS."""
    layouts = np.asarray(cells.columns.layouts)[columns]
    costs = 1.5 * np.where(layouts[:, 3], layouts[:, 4], cells.n_rows)
    # Columns go in groups, since neighbours in a matrix share cache lines.
    size = min(len(columns) // 2 + 1, 32)
    by_group = np.bincount(np.arange(len(columns)) // size, costs)
    parts = workers.share(lambda start, stop: cells.describe(columns[size * start : size * stop]), by_group)
    return np.concatenate(parts)


@dataclass(frozen=True)
class Problem:
    """Arrays are by position among the training rows."""

    schema: Schema
    cells: native.Cells
    rows: NDArray[np.int32]
    y: NDArray[np.float64]
    weights: NDArray[np.float64] | None  # in effective rows
    has_repeats: bool
    target: Any  # the COLUMN_FACTS of y
    workers: Workers

    @classmethod
    def of(cls, table: Table, targets: Targets, workers: Workers) -> Self:
        rows, numbers = targets.rows, targets.numbers
        assert numbers is not None
        weights = None if rows.weights is None else rows.weights * targets.class_scales[0]
        as_column = native.Columns(np.array([layout_of(numbers)]), len(numbers), numbers)
        target = native.Cells(as_column, rows.order, weights).describe(np.zeros(1, np.intp))[0]
        y = numbers if len(rows.order) == len(numbers) else numbers[rows.order]
        cells = native.Cells(table.columns, rows.order, weights)
        return cls(table.schema, cells, rows.order, y, weights, rows.has_repeats, target, workers)

    @property
    def number_columns(self) -> NDArray[np.intp]:
        """All but the categories."""
        is_number = np.ones(self.schema.n_columns, bool)
        is_number[list(self.schema.categories)] = False
        return np.flatnonzero(is_number)

    @property
    def y_scale(self) -> float:
        return float(scales_of(self.target))

    def codes_of(self, column: int) -> NDArray[np.intp]:
        return self.cells.columns.take(self.rows, column, column + 1)[0].astype(np.intp)

    def refuse_infinities(self, columns: NDArray[np.intp], facts: NDArray[Any]) -> None:
        for column in columns[facts["n_infinite"] > 0].tolist():
            row = self.rows[np.isinf(self.cells.columns.take(self.rows, column, column + 1)[0]).argmax()]
            raise ValueError(
                f"Column {self.schema.name(column)!r} is infinite in row {row}, which a linear model cannot use. "
                "Replace such values, by NaN if they are missing."
            )

    def as_one_leaf(self, equations: Equations) -> Tree:
        weight, mean = self.cells.total_weight, self.target["mean"]
        return Tree(
            first_child=np.array([-1], np.int32),
            tests=NodeTests.of([(0, [])], np.zeros(0, np.int64)),
            n_rows=np.array([round(weight) if self.has_repeats else self.cells.n_rows], np.int64),
            class_weights=np.array([[weight]]),
            probabilities=np.ones((1, 1)),
            predictions=np.array([mean]),
            moments=np.array([[mean, self.target["deviation"]]]),
            equations=equations,
        )
