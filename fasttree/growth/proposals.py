"""The batches that pass between the builder, the counting and the choosing."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.model.node_tests import NodeTests


@dataclass(frozen=True)
class Nodes:
    spans: NDArray[np.int64]  # by node and class: where its rows start and stop in the row order
    totals: NDArray[np.int64]  # by node: units of weight by class, or the moments of a numeric target
    sizes: NDArray[np.int64]  # rows, without repeats
    places: NDArray[np.intp]  # in their level

    @classmethod
    def of(cls, spans: NDArray[np.int64], totals: NDArray[np.int64]) -> Self:
        return cls(spans, totals, (spans[:, :, 1] - spans[:, :, 0]).sum(axis=1), np.arange(len(spans)))

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, chosen: NDArray[np.intp]) -> Self:
        """`chosen` must be in order."""
        if len(chosen) == len(self):
            return self
        return type(self)(self.spans[chosen], self.totals[chosen], self.sizes[chosen], self.places[chosen])


@dataclass(frozen=True)
class Request:
    """Nodes that want tests. Each array is by node."""

    nodes: Nodes
    slots: NDArray[np.int64]  # of their histograms; -1 if the rows must be read
    seeds: NDArray[np.int64]
    styles: NDArray[Any]  # of native.STYLE
    sample_sizes: NDArray[np.int64]
    incumbents: NodeTests | None = None  # tests for the search to improve on


@dataclass(frozen=True)
class Proposals:
    """Candidate tests, in order of node, whose thresholds are bin edges until they are placed."""

    tests: NodeTests
    nodes: NDArray[np.int64]
    costs: NDArray[np.float64]  # in bits
    yes: NDArray[np.int64]  # units that pass, by class or channel; the first is -1 if only a survey can tell
    windows: NDArray[Any]  # of native.WINDOW, by condition

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(
            NodeTests.join([part.tests for part in parts]),
            np.concatenate([part.nodes for part in parts]),
            np.concatenate([part.costs for part in parts]),
            np.concatenate([part.yes for part in parts]),
            np.concatenate([part.windows for part in parts]),
        )


@dataclass(frozen=True)
class Survey:
    """What some proposals do to all the rows of their nodes."""

    yes: NDArray[np.int64]  # units that pass, by proposal and class
    starts: NDArray[np.int64]  # of each proposal's sightings
    sightings: NDArray[Any]  # of native.SIGHTING: the raw values in its windows


@dataclass(frozen=True)
class Choices:
    """The best test of each node that has one."""

    tests: NodeTests
    nodes: NDArray[np.int64]
    merits: NDArray[np.float64]
    yes: NDArray[np.int64]  # about the units that pass, by class

    def take(self, chosen: NDArray[np.intp]) -> Self:
        if len(chosen) == len(self.nodes):
            return self
        return type(self)(self.tests.take(chosen), self.nodes[chosen], self.merits[chosen], self.yes[chosen])
