"""A table with every kind of column, and values on and beside its thresholds."""

import math

import numpy as np
import pandas as pd

DAY = 86_400_000_000
NUMBERS = [-math.inf, -2.5, 0.0, 1e-12, 0.1, 7.0, 1.725e308, math.inf]
TICKS = [-DAY, 0, 59_999_999, 18_000 * DAY, 18_000 * DAY + 500_001]
THRESHOLDS = [NUMBERS, [-1, 0, 2, math.inf], [0, math.inf], *[[*TICKS, math.inf]] * 3]
KNOWN = {"colour": ["blue", "green", "grey", "red"]}


def with_neighbours(numbers):
    return [math.nextafter(number, towards) for number in numbers for towards in (-math.inf, number, math.inf)]


def mixed_frame(rng, n_rows, colours):
    def draw(values, dtype=None):
        return pd.Series(rng.choice(np.array(values), n_rows), dtype=dtype).mask(rng.random(n_rows) < 0.15)

    ticks = np.add.outer(TICKS, [-1, 0, 1]).ravel()
    return pd.DataFrame(
        {
            "number": draw(with_neighbours(NUMBERS)),
            "whole": draw(range(-2, 4), "Int64"),
            "flag": draw([True, False], "boolean"),
            "day": draw(ticks.astype("M8[us]")),
            "zoned": draw(ticks.astype("M8[us]")).dt.tz_localize("UTC").dt.tz_convert("America/St_Johns"),
            "wait": draw(ticks.astype("m8[us]")),
            "colour": draw(colours, object),
        }
    )
