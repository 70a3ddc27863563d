"""A training table and the rules of splitting, as the kernels of ID3, C4.5 and PART take them."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Kind, Schema
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.kernels import native
from fasttree.kernels.workers import Workers

MANY_LEVELS = 0.3  # for each row: the gain of such a column is too inflated to enter the mean
# A histogram costs each node all its cells, so larger ones lose to sorted lists. This never changes a model.
MOST_CELLS_A_COLUMN = 512
LEAST_ROWS_A_VALUE = 8
FEW_VALUES = 4

_NUMERIC, _NOMINAL, _FLAG = range(3)


@dataclass(frozen=True)
class SplitRules:
    least_weight: float  # of two branches at least
    n_declared_classes: int
    is_binary: bool = False  # one level against the rest
    uses_ratio: bool = True
    shares_missing: bool = True  # as C4.5 does; ID3 gives missing values a branch, and never collapses a subtree


def pessimist_at(confidence: float) -> native.Pessimist:
    held = float(np.float32(confidence))  # as Weka holds it
    held = held if 0 < held < 1 else confidence
    return native.Pessimist(held, -NormalDist().inv_cdf(held))


def list_cases(targets: Targets) -> NDArray[Any]:
    rows, sizes = targets.rows, np.diff(targets.rows.bounds)
    cases = np.empty(len(rows.order), native.CASE)
    cases["row"], cases["label"] = rows.order, np.arange(len(sizes), dtype=np.int32).repeat(sizes)
    cases["weight"] = targets.class_scales.repeat(sizes) * (1 if rows.weights is None else rows.weights)
    return cases


def with_many_levels(schema: Schema, n_rows: int) -> list[int]:
    """None, if all columns are so."""
    least = MANY_LEVELS * n_rows - 1e-6
    columns = [column for column, found in schema.categories.items() if found.has_rare or len(found.labels) > least]
    return columns if len(columns) < schema.n_columns else []


def open_casebook(table: Table, targets: Targets, suspects: list[int], workers: Workers) -> native.Casebook:
    """The `suspects` are columns that stay out of the mean gain. ID3 does not test them at all."""
    schema, n_rows, n_classes = table.schema, table.columns.n_rows, len(targets.classes)
    traits = np.zeros(schema.n_columns, native.TRAIT)
    traits["is_averaged"] = True
    traits["is_averaged"][suspects] = False
    flags = [column for column, kind in schema.kinds.items() if kind is Kind.BOOLEAN]
    traits["kind"][flags], traits["n_values"][flags] = _FLAG, 2
    traits["kind"][list(schema.categories)] = _NOMINAL
    traits["n_values"][list(schema.categories)] = [len(found.labels) for found in schema.categories.values()]
    most_values = max(min(MOST_CELLS_A_COLUMN // n_classes, n_rows // LEAST_ROWS_A_VALUE), FEW_VALUES)
    book = native.Casebook(table.columns, list_cases(targets), traits, n_classes, most_values)
    workers.share_evenly(book.survey, schema.n_columns, 2 * n_rows * np.mean(traits["kind"] == _NUMERIC))
    n_coded, n_listed, n_scattered = book.arrange()
    workers.share_evenly(book.encode, n_rows, n_coded)
    workers.share_evenly(book.sort, n_listed, 30 * n_rows)
    if n_scattered:
        book.scatter()
    return book
