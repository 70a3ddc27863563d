"""`find_treatments`: TAR3's control and monitor rules, by exact search."""

import math
from collections.abc import Hashable, Iterable, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.data.schema import Schema, plain_label
from fasttree.data.sources import open_source
from fasttree.data.table import learn_table
from fasttree.kernels import native
from fasttree.kernels.workers import LONGEST_TASK, Workers
from fasttree.learners.checks import check_choice, check_flag, check_limit, check_n_jobs, check_share, check_whole
from fasttree.learners.progress import Progress
from fasttree.mining.treatment_bins import TreatmentBins, bin_for_treatments
from fasttree.mining.treatment_results import Ranking, Treatment, Treatments

MOST_BINS = 100
MOST_TREATMENTS = 1000
MOST_SCORE_DIGITS = 280  # leaves room in a float64 to add up scores
DEFAULT_NANOSECONDS = 10**10
SCOUTED_PATHS = 200


@dataclass(frozen=True)
class _Goal:
    """One direction of the search. `scores` is by class, and `floor` is in rows of the class that scores best."""

    scores: NDArray[np.float64]
    sizes: NDArray[np.int64]
    floor: float

    @classmethod
    def of(cls, scores: NDArray[np.float64], sizes: NDArray[np.int64], min_best_support: float) -> "_Goal":
        # Rounded, since 0.07 of 100 rows would otherwise be more than 7.
        return cls(scores, sizes, max(round(min_best_support * int(sizes[scores.argmax()]), 9), 1))

    def lift(self, counts: NDArray[np.int64]) -> float:
        return (
            math.fsum(self.scores * counts)
            / int(counts.sum())
            / (math.fsum(self.scores * self.sizes) / int(self.sizes.sum()))
        )

    def worth(self, counts: NDArray[np.int64]) -> float:
        return self.lift(counts) * min(1.0, int(counts[self.scores.argmax()]) / self.floor)

    @property
    def least_best(self) -> int:
        """With fewer best rows, even a selection of nothing else is worth less than all the rows are."""
        return max(math.floor(self.floor / self.lift(self.scores == self.scores.max())), 1)


def _rank_classes(y: Any, class_order: Any, n_rows: int) -> tuple[list[Hashable], NDArray[np.intp]]:
    if isinstance(class_order, str | Set) or not isinstance(class_order, Iterable):
        raise ValueError(f"class_order must list the classes from worst to best, not {class_order!r}.")
    order = [plain_label(label) for label in class_order]
    rank_of = {label: rank for rank, label in enumerate(order)}
    if len(rank_of) < len(order):
        raise ValueError(f"class_order has {next(label for label in order if order.count(label) > 1)!r} twice.")
    if not isinstance(y, pd.Series | pd.Categorical):
        y = np.asarray(y, object if isinstance(y, list | tuple) else None) if not isinstance(y, str) else np.array(y)
        y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    if y.shape != (n_rows,):
        raise ValueError(f"y must have a class for each of the {n_rows:,} rows of X, but has the shape {y.shape}.")
    positions, found = pd.factorize(y)
    if positions.min() < 0:
        raise ValueError(f"y has a missing label (NaN or None) in row {positions.argmin()}. Drop such rows.")
    labels = [plain_label(label) for label in found]
    if unlisted := [label for label in labels if label not in rank_of]:
        advice = " Bin a numeric target first, as with pd.qcut." * (len(unlisted) > 20)
        raise ValueError(f"y has the class {unlisted[0]!r}, which class_order {order[:10]} lacks.{advice}")
    if len(labels) < 2:
        raise ValueError(f"y has only the class {labels[0]!r}, so no treatment can change the class mix.")
    return order, np.array([rank_of[label] for label in labels], np.intp)[positions]


def _default_nodes(bins: TreatmentBins) -> int:
    """From the table's shape alone, so that one input gives one result. A node costs a share of a bin's count."""
    sizes = np.diff(bins.column_starts)
    n_ranges = np.where(bins.joins[bins.column_starts[:-1]], sizes * (sizes + 1) // 2, sizes).sum()
    count_cost = 0.4 * len(bins.everyone) + 5 * len(bins.word_starts)
    return int(DEFAULT_NANOSECONDS / (8 + count_cost * sizes.sum() / max(n_ranges, 1)))


def _search(search: native.TreatmentSearch, longest: int, most_nodes: int) -> None:
    """A narrow search and then ever deeper full ones, so that good treatments prune early, and outlast the budget."""
    if longest > 2:
        search.run(longest, int(SCOUTED_PATHS ** (1 / (longest - 1))), most_nodes // 2)
    for depth in range(min(2, longest), longest + 1):
        if depth == longest or search.n_nodes < most_nodes:
            search.run(depth, 0, most_nodes)
            if not search.could_go_deeper and not search.open_merit:
                return


def _rank(
    search: native.TreatmentSearch,
    goal: _Goal,
    bins: TreatmentBins,
    schema: Schema,
    order: list[Hashable],
    present: Any,
) -> Ranking:
    treatments = []
    for ranges in search.treatments():
        counts = bins.count_classes(ranges)
        class_counts = dict.fromkeys(order, 0) | dict(zip((order[k] for k in present), counts.tolist(), strict=True))
        limits = tuple(limit for first, last in sorted(ranges) for limit in bins.conditions(first, last))
        treatments.append(Treatment(limits, schema, class_counts, goal.lift(counts), goal.worth(counts)))
    bound = max(search.open_merit / search.baseline_merit, treatments[0].worth if treatments else 1.0)
    return Ranking(treatments, not search.open_merit, bound, search.n_nodes)


def find_treatments(
    X: Any,
    y: Any,
    class_order: Iterable[Hashable],
    *,
    max_conditions: int = 4,
    n_bins: int = 5,
    merge_bins: bool = True,
    min_best_support: float = 0.5,
    support_rule: str = "penalty",
    score_step: int = 2,
    n_treatments: int = 5,
    max_nodes: int | None = None,
    categorical_features: Any = "from_dtype",
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Treatments:
    """Find the few conditions that select the best mix of ordered classes, and those that select the worst.

    Parameters
    ----------
    X : array, sparse matrix or frame
        The columns that may be treated.
    y : array-like
        Each row's class.
    class_order : list
        Every class, from worst to best.
    max_conditions : int, default=4
        The most columns in a treatment.
    n_bins : int, default=5
        Bins of equal frequency for each numeric column, up to 100.
    merge_bins : bool, default=True
        Whether a condition may be any run of neighbouring bins. TAR3 itself takes single bins.
    min_best_support : float, default=0.5
        The share of the best class's rows that a treatment should keep.
    support_rule : {"penalty", "cut"}, default="penalty"
        Below that share, whether worth falls in proportion, as in TAR3, or to zero.
    score_step : int, default=2
        Each class scores this many times the one before it.
    n_treatments : int, default=5
        How many to keep for control, and for monitoring.
    max_nodes : int, default=None
        The ranges that each search may score. The default comes from the table's shape, and lasts up to about 10 s.
    categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.

    Returns
    -------
    Treatments
        `.control` and `.monitor` list treatments, best first, and `.is_proven` says whether the search was complete.
        Print it, or call `.plot()` or `.to_frame()`.
    """
    longest = check_whole("max_conditions", max_conditions, 1, native.MOST_TREATMENT_SIZE)
    n_bins, merges = check_whole("n_bins", n_bins, 2, MOST_BINS), check_flag("merge_bins", merge_bins)
    share, step = check_share("min_best_support", min_best_support), check_whole("score_step", score_step, 2)
    is_cut = check_choice("support_rule", support_rule, ("penalty", "cut")) == "cut"
    n_wanted, budget = (
        check_whole("n_treatments", n_treatments, 1, MOST_TREATMENTS),
        check_limit("max_nodes", max_nodes, 1),
    )
    source = open_source(X)
    order, ranks = _rank_classes(y, class_order, source.shape[0])
    if len(order) * math.log10(step) > MOST_SCORE_DIGITS:
        raise ValueError(f"The last of {len(order):,} classes would score {step} to that power. Merge some classes.")
    # A class without rows keeps its place in the scores, but cannot be the best class.
    sizes = np.bincount(ranks, minlength=len(order))
    present, scores = np.flatnonzero(sizes), np.array([float(step**rank) for rank in range(1, len(order) + 1)])
    goals = [_Goal.of(directed[present], sizes[present], share) for directed in (scores, scores[::-1])]
    table = learn_table(source, categorical_features, None)
    searches: list[native.TreatmentSearch] = []

    def run(start: int, stop: int) -> None:
        for search in searches[start:stop]:
            _search(search, longest, most_nodes)

    def report() -> None:
        progress.report(max((min(search.n_nodes / most_nodes, 1) for search in searches), default=0))

    with Progress("Treatments", verbose) as progress, Workers(check_n_jobs(n_jobs), report) as workers:
        least_counts = goals[1].least_best, goals[0].least_best
        bins = bin_for_treatments(table, present.searchsorted(ranks), n_bins, merges, least_counts, workers)
        most_nodes, longest = budget or _default_nodes(bins), min(longest, max(len(bins.columns), 1))
        searches += [native.TreatmentSearch(bins, g.scores, g.floor, is_cut, n_wanted, workers.stop) for g in goals]
        workers.share_evenly(run, len(searches), LONGEST_TASK)
    control, monitor = (_rank(*pair, bins, table.schema, order, present) for pair in zip(searches, goals, strict=True))
    return Treatments(control, monitor, dict(zip(order, sizes.tolist(), strict=True)))
