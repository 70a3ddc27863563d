"""The result of `find_treatments`, in words too."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.data.schema import Schema
from fasttree.data.sources import open_source
from fasttree.data.table import match_table
from fasttree.export.wording import describe_class, describe_condition, describe_rows, describe_threshold, one_line
from fasttree.kernels import native
from fasttree.model.node_tests import Condition, NodeTests


def _describe_range(limits: list[Condition], schema: Schema) -> str:
    text = describe_condition(limits[-1], schema)
    if len(limits) == 1:
        return text
    return f"{describe_threshold(limits[0].threshold, schema.kind(limits[0].column))} < {text}"


@dataclass(frozen=True, eq=False, repr=False)
class Treatment:
    """A conjunction of ranges, at most one for each column, and the training rows that it selects.

    `lift` is their mean class score over that of all rows, and `worth` is that less any penalty for low support.
    """

    limits: tuple[Condition, ...]
    schema: Schema
    class_counts: dict[Hashable, int]
    lift: float
    worth: float

    @property
    def n_rows(self) -> int:
        return sum(self.class_counts.values())

    @property
    def conditions(self) -> list[str]:
        ranges = groupby(self.limits, lambda limit: limit.column)
        return [_describe_range(list(limits), self.schema) for _, limits in ranges]

    def select(self, X: Any) -> NDArray[np.bool_]:
        """Which rows meet every condition. A missing value meets none."""
        used = np.unique([limit.column for limit in self.limits])
        columns = match_table(open_source(X), self.schema, used, "the treatment").columns
        n_codes = np.zeros(self.schema.n_columns, np.int64)
        for column, categories in self.schema.categories.items():
            n_codes[column] = len(categories.labels) + 1
        test = NodeTests.of([(len(self.limits), self.limits)], n_codes)
        return native.find_leaves(columns, test, np.array([1, -1, -1], np.int32), 0, columns.n_rows) == 1

    def __str__(self) -> str:
        return " and ".join(self.conditions)

    def __repr__(self) -> str:
        return f"<Treatment {self}: {describe_rows(self.n_rows)}, worth {self.worth:.3f}>"


class Ranking(list[Treatment]):
    """Treatments, best first. None that the search left untried is worth more than `bound`."""

    def __init__(self, treatments: Iterable[Treatment], is_proven: bool, bound: float, n_nodes: int) -> None:
        super().__init__(treatments)
        self.is_proven, self.bound, self.n_nodes = is_proven, bound, n_nodes

    def describe_proof(self) -> str:
        return "proven best" if self.is_proven else f"not proven best: max_nodes ran out; none passes {self.bound:.3f}"


@dataclass(frozen=True, eq=False, repr=False)
class Treatments:
    """`control` is what to aim for, and `monitor` what to watch for. `baseline` counts each class, worst first."""

    control: Ranking
    monitor: Ranking
    baseline: dict[Hashable, int]

    @property
    def is_proven(self) -> bool:
        """Whether both searches ran to their end."""
        return self.control.is_proven and self.monitor.is_proven

    def _describe_mix(self, treatment: Treatment) -> list[str]:
        names = [describe_class(label) for label in self.baseline]
        width, n_rows = max(map(len, names)), sum(self.baseline.values())
        digits = len(f"{n_rows:,}")
        return [
            f"     {name:<{width}}  {n:>{digits},}  {n / treatment.n_rows:>6.1%}  (baseline {base / n_rows:.1%})"
            for name, n, base in zip(names, treatment.class_counts.values(), self.baseline.values(), strict=True)
        ]

    def to_text(self, n_treatments: int | None = None) -> str:
        """The first so many of each ranking, with each one's class mix beside the baseline."""
        present = [describe_class(label) for label, count in self.baseline.items() if count]
        blocks = []
        for title, ranking in [
            (f"Control: more {present[-1]}", self.control),
            (f"Monitor: more {present[0]}", self.monitor),
        ]:
            lines = [f"{title} ({ranking.describe_proof()})"]
            for rank, treatment in enumerate(ranking[:n_treatments], 1):
                lines += ["", f"{rank:>2}. {treatment}"]
                lines.append(f"     {describe_rows(treatment.n_rows)}, worth {treatment.worth:.3f}")
                lines += self._describe_mix(treatment)
            blocks.append("\n".join(lines if ranking else [*lines, "", "    No treatment beats the baseline."]))
        return "\n\n".join(blocks)

    def __repr__(self) -> str:
        return self.to_text()

    def to_frame(self) -> pd.DataFrame:
        """A row for each treatment, with a count of each class."""
        rows = [
            (name, rank, str(found), found.worth, found.lift, found.n_rows, *found.class_counts.values())
            for name, ranking in [("control", self.control), ("monitor", self.monitor)]
            for rank, found in enumerate(ranking, 1)
        ]
        counts = [f"rows_{one_line(str(label))}" for label in self.baseline]
        return pd.DataFrame(rows, columns=["rule", "rank", "treatment", "worth", "lift", "rows", *counts])

    def plot(self, n_treatments: int | None = 3, *, ax: Any = None) -> Any:
        """Draw the class mix of the first so many of each ranking beside the baseline, and return the axes."""
        if find_spec("matplotlib") is None:
            raise ModuleNotFoundError("plot needs matplotlib: pip install matplotlib", name="matplotlib")
        from fasttree.mining.treatment_plot import draw_mixes

        def bars(name: str, ranking: Ranking) -> list[tuple[str, list[str], dict[Hashable, int]]]:
            return [(f"{name} {i}", t.conditions, t.class_counts) for i, t in enumerate(ranking[:n_treatments], 1)]

        return draw_mixes(
            [*bars("Control", self.control), ("Baseline", [], self.baseline), *bars("Monitor", self.monitor)], ax
        )
