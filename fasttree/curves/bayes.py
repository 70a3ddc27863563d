"""The least error that any model could have, from the error of the nearest neighbour (Cover and Hart, 1967)."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from fasttree.curves.observations import as_table
from fasttree.curves.trials import Problem, Score
from fasttree.extraction.neighbors import coordinates_of

MOST_ROWS, MOST_CELLS = 5_000, 5_000_000
STEPS = 4096


def bayes_bounds(problem: Problem, rng: np.random.Generator) -> tuple[float, float] | None:
    """None if X is no table, as when a pipeline takes a list of texts."""
    n_columns = problem.X.shape[1] if len(problem.X.shape) == 2 else 0
    if not n_columns:
        return None
    distinct = problem.observations.distinct  # or a row's nearest neighbour would be its copy
    size = min(len(distinct), max(min(MOST_ROWS, MOST_CELLS // n_columns), problem.least_size))
    X, y = problem.take(distinct.sample(size, rng))
    if (table := as_table(X)) is None:
        return None
    values = table.columns.take(np.arange(len(y), dtype=np.int32), 0, n_columns)
    points = coordinates_of(values, np.isin(np.arange(n_columns), list(table.schema.categories)), STEPS)
    nearest = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(points).kneighbors(return_distance=False)[:, 0]
    error = Score.of(y, y[nearest], problem.is_numeric).error
    if problem.is_numeric:
        return error / 2**0.5, error
    chance = max(1 - 1 / problem.n_classes, 0.5)
    return chance * (1 - max(1 - error / chance, 0) ** 0.5), min(error, chance)
