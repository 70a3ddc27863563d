"""What LMS carries from one batch to the next: its terms, their running moments, and its weights."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Schema
from fasttree.kernels import native
from fasttree.linear.labels import MOST_RANKS, rank_labels
from fasttree.linear.problem import Problem, describe_columns, unit_scales
from fasttree.linear.terms import Terms

SAMPLE_ROWS = 2048
LEAST_SAMPLE_VALUES = 32  # a column with fewer in the sample, other than zeros, is measured on every row


def _pool(old: NDArray[np.float64], new: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each has rows of weights, means and deviations."""
    weights = old[0] + new[0]
    share, scale = new[0] / np.where(weights, weights, 1), unit_scales(np.abs([*old[1:], *new[1:]]).max(axis=0))
    distance = new[1] * scale - old[1] * scale
    variance = (1 - share) * ((old[2] * scale) ** 2 + share * distance**2) + share * (new[2] * scale) ** 2
    return np.array([weights, (old[1] * scale + share * distance) / scale, np.sqrt(variance) / scale])


def _measure_numbers(problem: Problem) -> NDArray[np.float64]:
    """The moments of the columns, from a sample of a long table."""
    columns, cells = problem.number_columns, problem.cells
    is_doubtful = np.ones(len(columns), bool)
    facts = np.zeros(len(columns), native.COLUMN_FACTS)
    if cells.n_rows > 2 * SAMPLE_ROWS:
        # One row from each of equal stretches, at an offset that no period in the rows can follow.
        counts, stretch = np.arange(SAMPLE_ROWS), cells.n_rows // SAMPLE_ROWS
        chosen = counts * cells.n_rows // SAMPLE_ROWS + (counts * 2654435761 % 2**32 * stretch >> 32)
        weights = None if problem.weights is None else problem.weights[chosen]
        sample = native.Cells(cells.columns, problem.rows[chosen], weights)
        facts = describe_columns(sample, columns, problem.workers)
        is_doubtful = (facts["n_not_zero"] < LEAST_SAMPLE_VALUES) | (facts["deviation"] == 0)
        is_doubtful |= facts["weight"] * SAMPLE_ROWS < LEAST_SAMPLE_VALUES * sample.total_weight
        facts["weight"] *= cells.total_weight / sample.total_weight
    if is_doubtful.any():
        facts[is_doubtful] = describe_columns(cells, columns[is_doubtful], problem.workers)
    problem.refuse_infinities(columns, facts)
    return np.array([facts["weight"], facts["mean"], facts["deviation"]])


@dataclass(frozen=True)
class LMSState:
    """The terms are the numbers in order of column, and then groups of labels in the order that they were met.

    Arrays by term have one more item at the end, for the target.
    """

    label_terms: dict[int, NDArray[np.int32]]  # by category column and code: the label's term, or -1 for none
    moments: NDArray[np.float64]  # rows of weights, means and deviations, by term
    # The current slopes and their average, in the user's units. Each ends with its prediction at the terms' means,
    # less the target's mean.
    slopes: NDArray[np.float64]
    n_rows: int = 0
    n_updates: int = 0

    @classmethod
    def start(cls, problem: Problem, has_all_rows: bool) -> Self:
        n_terms, label_terms = len(problem.number_columns), {}
        for column, categories in sorted(problem.schema.categories.items()):
            label_terms[column] = np.full(len(categories.labels) + 1, -1, np.int32)
            if (ranking := rank_labels(problem, column, fills_first=False, drops_chance=has_all_rows)) is not None:
                label_terms[column][1:] = n_terms + ranking.ranks[1:]
                n_terms += len(ranking.weights)
        return cls(label_terms, np.zeros((3, n_terms + 1)), np.zeros((2, n_terms + 1)))

    def to_plain(self) -> dict[str, Any]:
        return {
            "label_terms": np.concatenate([np.zeros(0, np.int32), *self.label_terms.values()]),
            "moments": self.moments.ravel(),
            "slopes": self.slopes.ravel(),
            "counts": [self.n_rows, self.n_updates],
        }

    @classmethod
    def from_plain(cls, plain: Any, schema: Schema) -> Self:
        try:
            moments = np.array(plain["moments"], np.float64).reshape(3, -1)
            slopes = np.array(plain["slopes"], np.float64).reshape(2, moments.shape[1])
            sizes = {column: len(found.labels) + 1 for column, found in sorted(schema.categories.items())}
            joined = np.array(plain["label_terms"], np.int32).reshape(sum(sizes.values()))
            n_rows, n_updates = map(int, plain["counts"])
            n_numbers = schema.n_columns - len(sizes)
            in_use = np.unique(joined[joined != -1])
            if n_numbers >= moments.shape[1] or not np.array_equal(in_use, np.arange(n_numbers, moments.shape[1] - 1)):
                raise ValueError("its terms are not those of the columns")
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"This model's state is damaged, so partial_fit cannot go on: {error}.") from None
        label_terms = dict(zip(sizes, np.split(joined, np.cumsum(list(sizes.values()), dtype=int)), strict=False))
        return cls(label_terms, moments, slopes, n_rows, n_updates)

    def with_labels(self, schema: Schema) -> Self:
        """With a term for each label that the schema has gained, as far as its column has room."""
        n_terms, label_terms = self.moments.shape[1] - 1, {}
        for column, known in self.label_terms.items():
            terms = label_terms[column] = np.full(len(schema.categories[column].labels) + 1, -1, np.int32)
            terms[: len(known)] = known
            waiting = np.flatnonzero(terms < 0)[1:][: MOST_RANKS - len(np.unique(known[known >= 0]))]
            terms[waiting] = n_terms + np.arange(len(waiting))
            n_terms += len(waiting)
        places = [-1] * (n_terms + 1 - self.moments.shape[1])
        moments, slopes = (np.insert(array, places, 0, axis=1) for array in (self.moments, self.slopes))
        for terms in label_terms.values():
            # A new label was absent from all the rows that its column has had.
            moments[0, terms[terms >= 0]] = moments[0, terms[terms >= 0]].max(initial=0)
        return replace(self, label_terms=label_terms, moments=moments, slopes=slopes)

    def with_moments_of(self, problem: Problem, keeps_level: bool) -> Self:
        """The same model, about the means of all the rows so far. Unless `keeps_level`, it moves with the target's."""
        batch, numbers = np.zeros_like(self.moments), _measure_numbers(problem)
        batch[:, : numbers.shape[1]] = numbers
        batch[:, -1] = [problem.target[name] for name in ("weight", "mean", "deviation")]
        for column, by_code in self.label_terms.items():
            if len(terms := np.unique(by_code[by_code >= 0])):
                weights = np.bincount(problem.codes_of(column), problem.weights, len(by_code))[by_code >= 0]
                shares = np.bincount(by_code[by_code >= 0], weights)[terms] / (weights.sum() or 1)
                shares = shares.clip(0, 1)
                batch[0, terms], batch[1, terms], batch[2, terms] = (
                    weights.sum(),
                    shares,
                    np.sqrt(shares * (1 - shares)),
                )
        moments, slopes = _pool(self.moments, batch), self.slopes.copy()
        moves = moments[1] - self.moments[1]
        slopes[:, -1] += (slopes[:, :-1] * moves[:-1]).sum(axis=1) - keeps_level * moves[-1]
        return replace(self, moments=moments, slopes=slopes, n_rows=self.n_rows + problem.cells.n_rows)

    def list_terms(self, problem: Problem, standardises: bool) -> Terms:
        columns, numbers = np.empty(self.moments.shape[1] - 1, np.intp), problem.number_columns
        columns[: len(numbers)] = numbers
        for column, by_code in self.label_terms.items():
            columns[by_code[by_code >= 0]] = column
        terms = Terms.of(columns, self.label_terms)
        readings, (_, means, deviations) = terms.readings, self.moments[:, :-1]
        readings["fill"], readings["least"], readings["most"] = means, np.arange(len(means)), np.arange(len(means))
        if standardises:
            # A column that is mostly zero is not centred, which keeps it sparse at little cost to the conditioning.
            readings["scale"] = np.where(deviations > 0, 1 / deviations.clip(1e-300), 0)
            readings["shift"] = np.where(np.abs(means) > deviations / 4, means * readings["scale"], 0)
        readings["skips_zeros"] = readings["shift"] == 0
        return terms
