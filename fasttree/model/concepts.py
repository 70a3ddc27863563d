"""Named tests that other tests build on."""

from dataclasses import dataclass

import numpy as np

from fasttree.kernels import native
from fasttree.model.node_tests import NodeTests


@dataclass(frozen=True)
class Concepts:
    """Concept i is a Boolean column, never missing, with the number first_column + i. It is true where test i holds.

    `first_column` is the schema's number of columns. A concept's test may use earlier concepts.
    """

    names: tuple[str, ...]
    tests: NodeTests
    first_column: int

    def add_to(self, columns: native.Columns) -> native.Columns:
        """The same table, with a column for each concept."""
        truths = np.empty((len(self.names), columns.n_rows), np.uint8)
        layouts = np.zeros((len(truths), 5), np.int64)
        layouts[:, 0] = truths.ctypes.data + columns.n_rows * np.arange(len(truths))
        layouts[:, 1:3] = 1, native.VALUE_TYPES.index(truths.dtype)
        extended = native.Columns(np.vstack([columns.layouts, layouts]), columns.n_rows, (columns, truths))
        stump = np.array([1, -1, -1], np.int32)
        for index, truth in enumerate(truths):
            truth[:] = native.find_leaves(extended, self.tests.take(np.array([index])), stump, 0, len(truth)) == 1
        return extended
