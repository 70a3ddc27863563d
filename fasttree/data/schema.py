"""What a model knows of its columns."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray


class Kind(StrEnum):
    """Kernels see a Boolean as 0 or 1, a date or duration as microseconds, and a category as its code."""

    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    ZONED_DATE = "date with a time zone"
    DURATION = "duration"
    CATEGORY = "category"


@dataclass(frozen=True)
class Categories:
    """Label i has code i + 1. Code 0 is for missing values and all other labels."""

    labels: tuple[Hashable, ...]
    has_rare: bool = False  # whether training had labels that were too rare to be given a code


@dataclass(frozen=True)
class Schema:
    """`names` is None for a table without them. `kinds` leaves out the plain numbers."""

    n_columns: int
    names: tuple[Hashable, ...] | None = None
    kinds: dict[int, Kind] = field(default_factory=dict)
    categories: dict[int, Categories] = field(default_factory=dict)

    def name(self, column: int) -> str:
        return f"x{column}" if self.names is None else str(self.names[column])

    def feature_names(self) -> NDArray[np.object_]:
        """As scikit-learn's feature_names_in_."""
        if self.names is None or not all(isinstance(name, str) for name in self.names):
            raise AttributeError("feature_names_in_ exists only after fitting on a frame whose names are all text.")
        return np.array(self.names, object)

    def kind(self, column: int) -> Kind:
        return self.kinds.get(column, Kind.NUMBER)


def plain_label(label: Hashable) -> Hashable:
    """One spelling for a label, whatever type of column it came from: 3 for 3.0, and no NumPy scalars."""
    if isinstance(label, np.number | np.bool_ | np.str_ | np.bytes_):
        label = label.item()
    return int(label) if isinstance(label, float) and label.is_integer() else label
