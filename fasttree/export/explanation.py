"""One row's way through a tree, in words."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fasttree.data.schema import Kind, Schema
from fasttree.data.sources import open_source
from fasttree.data.table import match_table
from fasttree.export.fitted import FittedModel
from fasttree.export.logic import meets
from fasttree.export.wording import describe_condition, describe_label, describe_leaf, describe_threshold


def _as_table(row: Any) -> Any:
    if isinstance(row, Mapping | pd.Series):
        return pd.DataFrame({name: [value] for name, value in row.items()})
    if isinstance(row, list | tuple):
        return row if row and isinstance(row[0], list | np.ndarray) else [row]
    return row.reshape(1, -1) if getattr(row, "ndim", 2) == 1 else row


def _describe_value(value: float, column: int, schema: Schema) -> str:
    kind = schema.kind(column)
    if kind is Kind.CATEGORY:
        return describe_label(schema.categories[column].labels[int(value) - 1]) if value else "missing or unknown"
    if math.isnan(value):
        return "missing"
    if kind is Kind.BOOLEAN and value in (0, 1):
        return "true" if value else "false"
    return describe_threshold(value, kind)


def explain(model: Any, row: Any, *, feature_names: Sequence[str] | None = None) -> str:
    """Why a row gets its class: at each node on its way, which conditions held, and their count against m.

    `row` is a dict, a pandas Series, a list of values, or a table with one row.
    `feature_names` changes only the names that are printed.
    """
    fitted = FittedModel.of(model, "explain", feature_names)
    source = open_source(_as_table(row))
    if source.shape[0] != 1:
        raise ValueError(f"explain takes one row, not {source.shape[0]:,}.")
    columns = match_table(source, model.schema_, fitted.tree.used_columns(), type(model).__name__).columns
    lines, node = [], 0
    while children := fitted.children(node):
        test, checklist, count = fitted.test(node), [], 0
        for condition in test.conditions:
            value = columns.take(np.zeros(1, np.int32), condition.column, condition.column + 1).item()
            count += (holds := meets(value, condition))
            shown = _describe_value(value, condition.column, fitted.schema)
            checklist.append(f"  [{'x' if holds else ' '}] {describe_condition(condition, fitted.schema)}  ({shown})")
        answer, child = ("yes", children[0]) if count >= test.m else ("no", children[1])
        lines += [f"node {node}: {answer}, {count} of {len(checklist)} held, {test.m} needed", *checklist]
        node = child
    return "\n".join([*lines, f"node {node}: {describe_leaf(fitted, node)}"])
