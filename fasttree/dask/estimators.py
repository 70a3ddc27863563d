"""The estimators that take Dask arrays and frames."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import dask
import dask.array as da
import numpy as np
import pandas as pd

from fasttree.dask import building
from fasttree.dask.partitions import Partitions, align, is_spread, settle
from fasttree.dask.raw import RawTable
from fasttree.dask.rounds import Rounds, task
from fasttree.dask.schema import learn_schema
from fasttree.dask.targets import Reading, SpreadRows, SpreadTargets
from fasttree.data.sources import check_shape
from fasttree.growth import stages
from fasttree.growth.far_targets import FarTargets
from fasttree.growth.units import in_numbers
from fasttree.kernels.workers import Workers
from fasttree.learners.checks import check_n_jobs, check_verbose
from fasttree.learners.mofn_classifier import MofNTreeClassifier
from fasttree.learners.mofn_regressor import MofNTreeRegressor
from fasttree.learners.mofn_tree import MofNTree
from fasttree.learners.progress import Progress
from fasttree.model.node_tests import offsets_of


def _join(*parts: Any) -> Any:
    from dask.dataframe.dispatch import concat  # which, unlike pandas, keeps categories that differ between parts

    return concat(list(parts)) if hasattr(parts[0], "iloc") else np.concatenate(parts)


def _apply(part: Any, model: Any, method: str, empty: Any) -> Any:
    """A method's result for a partition, of the same type as `empty`."""
    result = getattr(model, method)(part) if len(part) else np.asarray(empty)
    if isinstance(empty, pd.Series):
        return pd.Series(result, part.index, empty.dtype)
    return pd.DataFrame(result, part.index, empty.columns) if isinstance(empty, pd.DataFrame) else result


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
        spread = SpreadTargets(
            list(zip(ys, weights or [None] * len(ys), starts.tolist(), strict=False)), reading, rounds
        )
        n_rows = spread.weight_range.n_copies
        if n_rows <= stages.MOST_REFINED_ROWS or not stages.is_large(n_rows, X.empty.shape[1]):
            # A table so small is learned in folds, which need all its rows in one place.
            parts = [[X.read(None)[index] for index in kept], ys, weights]
            super().fit(*rounds.run(task(_join, *part) for part in parts if part))
            return
        options = self._options()
        targets, extremes = spread.weigh(options.prunes)
        rows = targets.rows
        assert isinstance(rows, SpreadRows)
        schema = learn_schema(X, kept, spread.row_sets(), self.categorical_features, rounds)
        raw = RawTable(X, kept, lengths, schema, *rounds.keep([dask.delayed(schema, traverse=False)]))
        with Progress("Fitting", check_verbose(self.verbose)) as progress, Workers(self.n_jobs) as workers:
            builder = self._builder(partial(building.prepare, raw, spread, rows, rounds, workers), targets)
            tree, path = stages.learn(builder, rows, options, progress.report)
            if extremes is not None and (ruler := spread.reading.ruler) is not None:
                take = partial(building.gather, raw, spread, rows, rounds=rounds)
                far = FarTargets(extremes, ruler, targets.class_scales[0], take)
                spread.reading = replace(spread.reading, reads_remainders=True)
                tree, path = in_numbers(tree, path, ruler, partial(builder.count, row_sets=[rows]), far)
        self.tree_, self.size_path_ = tree, path
        self.schema_ = schema
        self._remember(targets)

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
