"""The estimators that take Dask arrays and frames."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import dask
import dask.array as da
import numpy as np
import pandas as pd

from fasttree.dask import building
from fasttree.dask.copies import SpreadCopies
from fasttree.dask.partitions import Partitions, align, is_spread, settle
from fasttree.dask.raw import RawTable
from fasttree.dask.rounds import Rounds, task
from fasttree.dask.rows import SpreadRows
from fasttree.dask.schema import learn_schema
from fasttree.dask.targets import Reading, SpreadTargets
from fasttree.data.outliers import max_outliers
from fasttree.data.row_sets import RowSet
from fasttree.data.sampled_copies import can_sort
from fasttree.data.schema import Schema
from fasttree.data.sources import check_shape, open_source
from fasttree.data.steps import Ruler
from fasttree.data.table import match_table
from fasttree.data.targets import Targets
from fasttree.growth import stages
from fasttree.growth.units import in_numbers
from fasttree.growth.winsorising import Outliers
from fasttree.kernels.workers import Workers
from fasttree.learners.checks import check_n_jobs, check_verbose
from fasttree.learners.mofn_classifier import MofNTreeClassifier
from fasttree.learners.mofn_regressor import MofNTreeRegressor
from fasttree.learners.mofn_tree import MofNTree
from fasttree.learners.progress import Progress
from fasttree.model.class_counts import ClassCounts, count_classes
from fasttree.model.node_tests import offsets_of
from fasttree.model.size_path import SizePath
from fasttree.model.tree import Tree


def _join(*parts: Any) -> Any:
    from dask.dataframe.dispatch import concat  # which, unlike pandas, keeps categories that differ between parts

    return concat(list(parts)) if hasattr(parts[0], "iloc") else np.concatenate(parts)


def _apply(part: Any, model: Any, method: str, empty: Any) -> Any:
    """A method's result for a partition, of the same type as `empty`."""
    result = getattr(model, method)(part) if len(part) else np.asarray(empty)
    if isinstance(empty, pd.Series):
        return pd.Series(result, part.index, empty.dtype)
    return pd.DataFrame(result, part.index, empty.columns) if isinstance(empty, pd.DataFrame) else result


def _count(part: Any, schema: Schema, rows: RowSet, trees: Sequence[Tree]) -> list[ClassCounts]:
    table = match_table(open_source(part), schema, np.arange(schema.n_columns), "the first partition")
    return count_classes(trees, table.columns, rows, Workers(1))


class _OnDask(MofNTree):
    _local: ClassVar[Any]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a Dask array or frame, with the current client or else on Dask's threads.

        `y` and `sample_weight` may be partitioned in any way, or be in memory. They match X's rows by position.
        """
        if not is_spread(X):
            return super().fit(X, *dask.compute(y, sample_weight, traverse=False))
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        self._options()
        with Rounds(check_n_jobs(self.n_jobs)) as rounds:
            X, y, sample_weight = settle([X, y, sample_weight], rounds)
            self._fit_partitions(Partitions.of(X), y, sample_weight, rounds)
        return self

    def _fit_partitions(self, X: Partitions, y: Any, sample_weight: Any, rounds: Rounds) -> None:
        if X.empty.ndim != 2:
            raise ValueError(f"X must be a table of two dimensions, not {X.empty.ndim}. Reshape your data.")
        check_shape(1, X.empty.shape[1])
        all_lengths = X.measure(rounds)
        kept, lengths = np.flatnonzero(all_lengths).tolist(), [int(n) for n in all_lengths if n]
        check_shape(sum(lengths), X.empty.shape[1])
        starts = offsets_of(np.array(lengths))
        ys = align(y, "y", starts, rounds)
        weights: Any = None if sample_weight is None else align(sample_weight, "sample_weight", starts, rounds)
        reading = Reading(self._scoring.is_numeric, getattr(self, "class_weight", None))
        target_parts = list(zip(ys, weights or [None] * len(ys), starts.tolist(), strict=False))
        spread = SpreadTargets(target_parts, reading, rounds)
        if can_sort(spread.weight_range.n_copies, X.empty.shape[1]):
            parts = [[X.read(None)[index] for index in kept], ys, weights]
            super().fit(*rounds.run(task(_join, *part) for part in parts if part))
            return
        targets = spread.weigh()
        schema = learn_schema(X, kept, spread.row_sets(), self.categorical_features, rounds)
        [held_schema] = rounds.keep([dask.delayed(schema, traverse=False)])

        def count(trees: Sequence[Tree]) -> list[ClassCounts]:
            observed = SpreadTargets(target_parts, replace(reading, class_weight=None), rounds).row_sets()
            parts = zip(kept, observed, strict=True)
            counts = rounds.run(task(_count, X.read(None)[i], held_schema, rows, trees=trees) for i, rows in parts)
            return [np.sum(own, axis=0) for own in zip(*counts, strict=True)]

        with Progress("Fitting", check_verbose(self.verbose)) as progress, Workers(self.n_jobs) as workers:
            raw = RawTable(X, kept, lengths, schema, held_schema)
            tree, self.size_path_ = self._learn_spread(raw, spread, targets, rounds, workers, progress.report)
        self._keep_model(tree, schema, targets, count)

    def _learn_spread(
        self,
        raw: RawTable,
        spread: SpreadTargets,
        targets: Targets,
        rounds: Rounds,
        workers: Workers,
        report: Callable[[float], None],
    ) -> tuple[Tree, SizePath | None]:
        """The steps of the local estimators' `_learn`."""
        rows, prunes = targets.rows, self._options().prunes
        assert isinstance(rows, SpreadRows)
        copies = SpreadCopies.of_partitions(raw, targets, rounds, workers) if prunes else None
        prepare = partial(building.prepare, raw, rows, rounds, workers)
        if not self._scoring.is_numeric:
            return self._follow_plan(self._builder(prepare, targets), targets, copies, report)
        n_observations = int(stages.observations_by_class(rows, copies)[0])
        extremes = spread.find_extremes(max_outliers(rows.n_rows, n_observations))
        ruler = Ruler.spanning(*extremes.limits(prunes), int(rows.totals[0]))
        targets = replace(targets, rows=spread.measured(rows, ruler))
        builder = self._builder(prepare, targets)
        learned = self._follow_plan(builder, targets, copies, report)
        take = partial(building.gather, raw, rows, rounds=rounds)
        outliers = Outliers(extremes, ruler, targets.class_scales[0], n_observations, take)
        remainders = [spread.measured(rows, ruler, reads_remainders=True)]
        return in_numbers(*learned, ruler, partial(builder.count, row_sets=remainders), outliers)

    def to_local(self) -> Any:
        """The same model as the local estimator, which needs no Dask."""
        model = self._local()
        vars(model).update(vars(self))
        return model

    def apply(self, X: Any) -> Any:
        """The number of the leaf that each row reaches. It is lazy if X is."""
        return self._lazily("apply", X, np.empty(0, np.intp))

    def _lazily(self, method: str, X: Any, empty: Any, columns: Any = None) -> Any:
        self._fitted_tree()
        model = self.to_local()
        if not dask.is_dask_collection(X):
            return getattr(model, method)(X)
        model.n_jobs, model.size_path_ = 1, None
        if isinstance(X, da.Array):
            if X.ndim != 2:
                raise ValueError(f"X must be a table of two dimensions, not {X.ndim}. Reshape your data.")
            X = X if X.numblocks[1] == 1 else X.rechunk({1: -1})
            shape = {"drop_axis": 1} if empty.ndim == 1 else {"chunks": (X.chunks[0], empty.shape[1:])}
            return X.map_blocks(partial(_apply, model=model, method=method, empty=empty), meta=empty, **shape)
        empty = pd.Series(empty) if columns is None else pd.DataFrame(empty, columns=columns)
        empty.index = X._meta.index
        return X.map_partitions(partial(_apply, model=model, method=method, empty=empty), meta=empty)


class DaskMofNTreeClassifier(_OnDask, MofNTreeClassifier):
    """`MofNTreeClassifier` for Dask arrays and frames, with the same parameters and the same tree."""

    _local = MofNTreeClassifier

    def predict(self, X: Any) -> Any:
        """Each row's likeliest class: a lazy array for a Dask array, and a lazy Series for a Dask frame."""
        self._fitted_tree()
        return self._lazily("predict", X, self.classes_[:0])

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of each class: a lazy array for a Dask array, and a lazy frame for a Dask frame."""
        self._fitted_tree()
        return self._lazily("predict_proba", X, np.empty((0, len(self.classes_))), self.classes_)


class DaskMofNTreeRegressor(_OnDask, MofNTreeRegressor):
    """`MofNTreeRegressor` for Dask arrays and frames, with the same parameters and the same tree."""

    _local = MofNTreeRegressor

    def predict(self, X: Any) -> Any:
        """Each row's number: a lazy array for a Dask array, and a lazy Series for a Dask frame."""
        return self._lazily("predict", X, np.empty(0))
