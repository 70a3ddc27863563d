"""What a checklist prints below its rule."""

import math
from typing import Any

import numpy as np

from fasttree.export.fitted import FittedModel
from fasttree.export.wording import one_line
from fasttree.model.risk_table import BOUND_CONFIDENCE, INTERVAL_CONFIDENCE, Rate, RiskTable


def describe_checklist(model: Any, fitted: FittedModel) -> list[str]:
    """Blocks of text."""
    table: RiskTable = model.risk_table_
    label = one_line(str(fitted.classes[table.positive]))
    blocks = [_describe_rates(table, fitted, label), _describe_risks(table, label) if fitted.tree.n_conditions else []]
    return ["\n".join(lines) for lines in blocks if lines]


def _percent(share: float, rounding: Any = round) -> str:
    """A limit is rounded outwards, so that it claims no more than is known."""
    return f"{rounding(round(1000 * share, 6)) / 10:.1f}%"


def _describe_rates(table: RiskTable, fitted: FittedModel, label: str) -> list[str]:
    if table.sensitivity is None or table.specificity is None or table.n_positive is None:
        return []
    tree, rates = fitted.tree, {"sensitivity": table.sensitivity, "specificity": table.specificity}
    floors = {name: rate for name, rate in rates.items() if rate.floor}
    if not tree.n_conditions and not floors:
        return []
    m = int(tree.tests.m[0]) if tree.n_conditions else int(tree.predictions[0] != table.positive)
    n_negative = table.n_rows - table.n_positive
    counts = [(table.n_positive[m:].sum(), table.n_positive.sum()), (n_negative[:m].sum(), n_negative.sum())]
    lines = [f"As a test for {label}{' (yes is positive)' * bool(tree.n_conditions)}:"]
    for (name, rate), (n_right, n_rows) in zip(rates.items(), counts, strict=True):
        facts = f"{_percent(n_right / max(n_rows, 1))} ({n_right:,} of {n_rows:,} training rows)"
        weighted = f"; weighted estimate {_percent(rate.training)}" * table.is_weighted
        interval = f"{_percent(rate.low, math.floor)} to {_percent(rate.high, math.ceil)}"
        lines.append(f"  {name} {facts}{weighted}; {INTERVAL_CONFIDENCE:.0%} interval on new rows {interval}")
    if not tree.n_conditions:
        return [*lines, "No rule was found that meets the floor and explains more than chance would."]
    for name, rate in floors.items():
        lines += _describe_floor(name, rate)
    if tree.predictions[1] == tree.predictions[2]:
        lines.append("Both answers predict one class, at different risks. To screen, set a floor or class_weight.")
    return lines


def _describe_floor(name: str, rate: Rate) -> list[str]:
    floor, bound = f"the floor of {100 * rate.floor:g}%", _percent(rate.bound, math.floor)
    claim = f"With {BOUND_CONFIDENCE:.0%} confidence, {name} on new rows is at least {bound}"
    if rate.bound >= rate.floor:
        return [f"{claim}, which meets {floor}."]
    return [f"There are too few rows to be sure of {floor}, so this is the safest rule found.", f"{claim} (its bound)."]


def _describe_risks(table: RiskTable, label: str) -> list[str]:
    shares = {}
    if not table.is_weighted:
        shares[f"observed share of {label}"] = table.risks
    else:
        if table.n_positive is not None:
            shares[f"observed share of {label}"] = table.n_positive / np.maximum(table.n_rows, 1)
        shares["weighted estimate" if shares else f"weighted estimate of the share of {label}"] = table.risks
    width = max(len(f"{table.n_rows.max():,}"), len("rows"))
    lines = ["  ".join([f"met  {'rows':>{width}}", *shares])]
    for count, n_rows in enumerate(table.n_rows.tolist()):
        cells = [(f"{each[count]:6.1%}" if n_rows else "     -").ljust(len(title)) for title, each in shares.items()]
        lines.append("  ".join([f"{count:3}  {n_rows:{width},}", *cells]).rstrip())
    return lines
