"""A table with each kind of column, and a way to edit saved files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

KEPT = Path(__file__).with_name("kept")


def example_table():
    """Made by arithmetic, so that it is the same under every NumPy. The kept models depend on it."""
    i = np.arange(600)
    days = (i * 11 % 23 * 40).astype("M8[D]").astype("M8[us]")
    X = pd.DataFrame(
        {
            "number": np.where(i % 17 == 0, np.nan, i * 7 % 19 / 10),
            "flag": i * 5 % 7 < 3,
            "colour": np.array(["red", "green", "blue", None])[i * 3 % 13 % 4],
            "day": days,
            "zoned": pd.Series(days[::-1]).dt.tz_localize("UTC"),
            "wait": (i * 3 % 11).astype("m8[h]").astype("m8[us]"),
            "band": pd.cut(i % 29, [-1, 9, 19, 29]),
        }
    )
    signs = (X["number"] > 1).astype(int) + X["flag"] + (X["colour"] == "red") + (i % 29 < 10)
    is_late = (X["day"] > "1971-09-01") | (X["zoned"] > "1972-01-01") | (X["wait"] > pd.Timedelta(hours=8))
    return X, np.where(signs >= 2, "high", np.where(is_late, "late", "low"))


def without_checksum(path):
    content = json.loads(path.read_bytes())
    del content["checksum"]
    return content
