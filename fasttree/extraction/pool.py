"""The rows that the box has labelled."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.table import Table
from fasttree.data.targets import Targets, read_targets
from fasttree.extraction.sampler import as_columns
from fasttree.growth.builder import Builder
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings
from fasttree.kernels.workers import Workers
from fasttree.model.tree import Tree

MAX_BINS = 255
SEARCH = SearchSettings(least_sample=2048, most_columns=40)


@dataclass
class Pool:
    """The real rows come first, and then the drawn ones."""

    like: Table
    values: NDArray[np.float64]  # by column and row
    answers: NDArray[Any]
    workers: Workers
    seed: int
    n_real: int = field(init=False)

    def __post_init__(self) -> None:
        self.n_real = len(self.answers)

    @property
    def n_drawn(self) -> int:
        return len(self.answers) - self.n_real

    def add(self, values: NDArray[np.float64], answers: NDArray[Any]) -> None:
        self.values, self.answers = np.hstack([self.values, values]), np.append(self.answers, answers)

    def find_leaves(self, tree: Tree) -> NDArray[np.intp]:
        return tree.find_leaves(as_columns(self.values), 0, len(self.answers))

    def prepare(self, weights: NDArray[np.float64] | None = None) -> tuple[Builder, Targets]:
        targets = read_targets(self.answers, weights, None, len(self.answers))
        table, scoring = replace(self.like, columns=as_columns(self.values)), Scoring.of(targets, 1)
        return Builder.prepare(table, targets.rows, MAX_BINS, scoring, SEARCH, self.workers, self.seed), targets
