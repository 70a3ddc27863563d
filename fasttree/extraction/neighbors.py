"""Near rows, found exactly within cells of a bounded size, so that the time is linear in the rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

STEPS = 16  # in the range of a column's ranks
CATEGORY_SHARE = 0.375  # of that range
MOST_LEVELS = 12  # commonest categories that get a coordinate
MOST_COORDINATES = 8192  # squared distances stay whole numbers that float32 holds exactly, in any order of summing


def coordinates_of(values: NDArray[Any], is_category: NDArray[np.bool_], steps: int = STEPS) -> NDArray[np.float32]:
    """Rows as points, from values by column. A number counts by its rank, so neither scale nor outliers matter."""
    parts = []
    for column, has_codes in zip(values, is_category.tolist(), strict=True):
        distinct, positions, counts = np.unique(column, return_inverse=True, return_counts=True)
        if has_codes and len(distinct) > 1:
            levels = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
            parts += [np.uint16(CATEGORY_SHARE * steps) * (positions == level) for level in levels]
        elif len(distinct) > 1:
            parts.append((steps * (2 * counts.cumsum() - counts) // (2 * len(column))).astype(np.uint16)[positions])
        if len(parts) >= MOST_COORDINATES:
            break
    return np.array(parts[:MOST_COORDINATES] or [np.zeros(values.shape[1])], np.float32).T.copy()


def _cells(points: NDArray[np.float32], most_rows: int, rng: np.random.Generator) -> list[NDArray[np.intp]]:
    """Halve the rows again and again, across the line from one of them to a far one."""
    pending, cells = [np.arange(len(points))], []
    while pending:
        rows = pending.pop()
        if len(rows) <= most_rows:
            cells.append(rows)
            continue
        start, *others = points[rng.choice(rows, 9)]
        direction = max((other - start for other in others), key=lambda step: step @ step)
        pending += np.array_split(rows[np.argsort(points[rows] @ direction, kind="stable")], 2)
    return cells


def find_neighbors(points: NDArray[np.float32], k: int, cell_rows: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """By row, k others from the nearest on. k must be under half of `cell_rows`, and under the number of rows."""
    neighbors = np.empty((len(points), k), np.intp)
    for rows in _cells(points, cell_rows, rng):
        rows = rng.permutation(rows)  # ties must not follow the table's order
        cell = points[rows]
        distances = ((cell * cell).sum(axis=1) - 2 * (cell @ cell.T)).astype(np.int64)
        keys = distances << 16 | np.arange(len(rows))
        np.fill_diagonal(keys, np.iinfo(np.int64).max)
        keys.partition(k - 1)
        neighbors[rows] = rows[np.sort(keys[:, :k]) & 0xFFFF]
    return neighbors
