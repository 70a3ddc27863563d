"""Seeded tables with columns of every kind, and rows that stand on a fitted model's thresholds."""

import math

import numpy as np
import pandas as pd
from built_models import HOSTILE
from mixed_table import with_neighbours

from fasttree.data.schema import Kind

DISCRETE = ["category", "text", "flag", "whole"]
EVERY_KIND = [*DISCRETE, "number", "number", "float32", "date", "zoned", "duration"]


def _column(rng, kind, signal, words):
    """Values that rise with the signal."""
    if kind in ("number", "float32"):
        exponent = rng.choice([-200, -12, 0, 0, 9, 200] if kind == "number" else [-20, 0, 20])
        return pd.Series((signal + rng.choice([0, 1_000])) * 10.0**exponent, dtype=float if kind == "number" else kind)
    if kind in ("date", "zoned", "duration"):
        ticks = (signal * 1_000).astype(np.int64) * rng.choice([1, 1_000_000, 86_400_000_000])
        if kind == "duration":
            return pd.Series(ticks.astype("m8[us]"))
        dates = pd.Series((ticks + rng.choice([0, 1_600_000_000_000_000])).astype("M8[us]"))
        return dates if kind == "date" else dates.dt.tz_localize("UTC").dt.tz_convert("Asia/Kathmandu")
    if kind == "flag":
        return pd.Series(signal > 0, dtype="boolean")
    n_levels = int(rng.choice([3, 5, 12]))
    levels = ((signal + 2) * n_levels / 4).clip(0, n_levels - 1).astype(int)
    if kind == "whole":
        return pd.Series(levels - 2, dtype="Int64")
    return pd.Series(rng.permutation(words)[levels], dtype="category" if kind == "category" else object)


def random_table(seed, kinds, n_rows, n_classes):
    """A frame, and a number and a class for each row. An odd seed has awkward names and labels."""
    rng = np.random.default_rng(seed)
    words = HOSTILE if seed % 2 else [f"word{letter}" for letter in "abcdefghijklmnop"]
    kinds = rng.permutation(kinds)[: max(len(kinds) - 2, 4)]
    signals = rng.normal(size=(len(kinds), n_rows))
    columns = [_column(rng, kind, signal, words) for kind, signal in zip(kinds, signals, strict=True)]
    columns = [column.mask(rng.random(n_rows) < rng.choice([0, 0.05, 0.3])) for column in columns]
    frame = pd.DataFrame(dict(zip(rng.permutation(words).tolist(), columns, strict=False)))
    score = (signals > 0).sum(axis=0) + signals[0] * np.sign(signals[1]) + rng.normal(0, 0.2, n_rows)
    classes = rng.permutation(words)[np.searchsorted(np.quantile(score, np.arange(1, n_classes) / n_classes), score)]
    return frame, score * 10.0 ** rng.integers(-9, 10), classes


def _around(threshold, kind, dtype):
    if kind is Kind.NUMBER:
        return with_neighbours([threshold])
    ticks = math.floor(threshold) + np.arange(-1, 2)
    times = pd.Series(ticks.astype("m8[us]" if kind is Kind.DURATION else "M8[us]"))
    return (times.dt.tz_localize("UTC").dt.tz_convert(dtype.tz) if kind is Kind.ZONED_DATE else times).array


def probing_rows(model, frame, most_thresholds=40):
    """Training rows, rows with a missing or unseen value in each column, and rows on and beside the thresholds."""
    tree, schema, rng = model.tree_, model.schema_, np.random.default_rng(0)
    numbers = [name for column, name in enumerate(frame) if schema.kind(column) is Kind.NUMBER]
    texts = [name for name in frame if frame[name].dtype == "category" or frame[name].dtype == object]
    paths = model.decision_path(frame).tocsc()
    frame = frame.astype(dict.fromkeys(numbers, float) | dict.fromkeys(texts, object))
    parts = [frame[:40], frame[40:80].mask(rng.random((40, frame.shape[1])) < 0.4)]
    parts += [frame[:2].assign(**{name: "unseen"}) for name in texts]
    places = [(node, c) for node in range(tree.n_nodes) for c in tree.tests.conditions_of(node)]
    for index in range(len(tree.concepts.names) if tree.concepts else 0):
        places += [(0, condition) for condition in tree.concepts.tests.conditions_of(index)]
    places = [
        (node, c)
        for node, c in places
        if c.column < schema.n_columns
        and schema.kind(c.column) not in (Kind.CATEGORY, Kind.BOOLEAN)
        and math.isfinite(c.threshold)
    ]
    for position in rng.permutation(len(places))[:most_thresholds]:
        node, condition = places[position]
        reaching, name = paths[:, node].nonzero()[0], frame.columns[condition.column]
        rows = frame.iloc[[rng.choice(reaching) if len(reaching) else 0] * 3]
        parts.append(
            rows.assign(**{name: _around(condition.threshold, schema.kind(condition.column), frame[name].dtype)})
        )
    return pd.concat(parts, ignore_index=True)
