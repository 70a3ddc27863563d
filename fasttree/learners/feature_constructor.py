"""New features, made from a table's columns."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fasttree.construction.bit_rows import BitRows
from fasttree.construction.evaluation import Evaluator
from fasttree.construction.expressions import Expression
from fasttree.construction.from_paths import POSITIONS
from fasttree.construction.literals import Literals
from fasttree.construction.loop import Method, construct
from fasttree.construction.workshop import Settings, Workshop
from fasttree.data.evidence import as_evidence
from fasttree.data.schema import Schema
from fasttree.data.sources import as_array, open_source
from fasttree.data.table import learn_table, match_table
from fasttree.data.targets import read_targets
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.learners import checks
from fasttree.learners.feature_methods import METHODS
from fasttree.learners.feature_names import name_feature
from fasttree.learners.progress import Progress


class FeatureConstructor(TransformerMixin, BaseEstimator):
    """Adds features that are made from the columns, such as `(a and not b)`, to help tell the classes apart.

    `transform` gives the input columns and then the new ones, in the kind of table that it was given.

    Parameters
    ----------
    method : str, default="ci"
        "fringe", "dual_fringe", "symmetric_fringe", "citre", "ci" and "cat" join conditions on a tree's paths.
        "lfc" searches for a conjunction at each node, and "hci" joins AQ's best rules.
        "dci" tries comparisons, arithmetic and counts. "mofn" and "xofn" take the tests of those trees.
    max_features : int or None, default=None
        The most features that a round keeps. None means 27 for citre, 32 for dci, 64 for lfc, and otherwise 256.
    max_rounds : int or None, default=None
        None means 30, or 4 for hci. lfc, dci, mofn and xofn have one round.
    max_size : int or None, default=None
        The most conditions that one search joins. None means 8 for cat, 6 for lfc, and 16 for mofn and xofn.
    beam_width : int or None, default=16
        Of lfc's search. With None, it tries every conjunction that could win.
    positions : {"fringe", "root", "adjacent", "pairs", "all"} or None, default=None
        Which conditions of a path or rule citre and ci join. None means "fringe" for citre and "all" for ci.
    generalize : bool, default=True
        Whether citre puts a variable in place of a category where features differ in just that.
    feature_filter : callable or None, default=None
        Given the names of the columns in a feature, says whether it may be built.
    prune : bool, default=True
        Keep just the features that the best round's pruned tree uses. With False, keep all those of the last round.
    class_weight, categorical_features, n_jobs, verbose
        As in `MofNTreeClassifier`.

    Attributes
    ----------
    n_features_in_, feature_names_in_
        As in scikit-learn.
    new_feature_names_ : list of str
    feature_sizes_ : list of int
        The primitive conditions or columns in each new feature.
    """

    def __init__(
        self,
        method: str = "ci",
        *,
        max_features: int | None = None,
        max_rounds: int | None = None,
        max_size: int | None = None,
        beam_width: int | None = 16,
        positions: str | None = None,
        generalize: bool = True,
        feature_filter: Callable[[list[str]], bool] | None = None,
        prune: bool = True,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.method = method
        self.max_features = max_features
        self.max_rounds = max_rounds
        self.max_size = max_size
        self.beam_width = beam_width
        self.positions = positions
        self.generalize = generalize
        self.feature_filter = feature_filter
        self.prune = prune
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find features from an array, sparse matrix or frame, and its rows' classes."""
        method = METHODS[checks.check_choice("method", self.method, METHODS)]
        prunes, n_jobs = checks.check_flag("prune", self.prune), checks.check_n_jobs(self.n_jobs)
        verbose = checks.check_verbose(self.verbose)
        source = open_source(X)
        targets = read_targets(y, sample_weight, self.class_weight, source.shape[0])
        table = learn_table(source, self.categorical_features, targets.rows.copies_by_row(source.shape[0]))
        settings = self._settings(method, table.schema)
        with Progress("Constructing", verbose) as progress, Workers(n_jobs, progress.report) as workers:
            pool = Literals(table, targets, workers, evidence=as_evidence(table, targets, workers))
            features = construct(Workshop(pool, settings), method, prunes, progress.report)
        self.schema_, self.features_ = table.schema, features
        self._bit_columns = set(filter(pool.holds_bits, self._used_columns().tolist()))
        return self

    def _settings(self, method: Method, schema: Schema) -> Settings:
        is_allowed = self.feature_filter
        if not (is_allowed is None or callable(is_allowed)):
            raise ValueError(f"feature_filter must be None or a function of a list of names, not {is_allowed!r}.")

        def allows(feature: Expression) -> bool:
            return is_allowed is None or bool(is_allowed([schema.name(column) for column in feature.used_columns()]))

        max_rounds = checks.check_limit("max_rounds", self.max_rounds, 1) or method.max_rounds
        return Settings(
            checks.check_limit("max_features", self.max_features, 1) or method.max_features,
            max_rounds if method.max_rounds > 1 else 1,
            checks.check_limit("max_size", self.max_size, 1, native.MAX_TEST_SIZE) or method.max_size,
            checks.check_limit("beam_width", self.beam_width, 1),
            method.positions if self.positions is None else checks.check_choice("positions", self.positions, POSITIONS),
            checks.check_flag("generalize", self.generalize),
            allows,
        )

    def transform(self, X: Any) -> Any:
        """The input columns, and then the new ones. A Boolean feature is never missing."""
        check_is_fitted(self, "features_")
        source = open_source(X)
        table = match_table(source, self.schema_, self._used_columns(), type(self).__name__)
        with Workers(checks.check_n_jobs(self.n_jobs)) as workers:
            evaluator = Evaluator(BitRows.in_order(table, workers))
            evaluator.prepare(self.features_)
            added = [evaluator.values(feature)[: source.shape[0]] for feature in self.features_]
        if source.names is not None:
            return self._beside_frame(X, added)
        block = np.array(added, np.result_type(bool, *added)).reshape(len(added), source.shape[0]).T
        if sparse.issparse(X):
            join = sparse.csr_array if isinstance(X, sparse.sparray) else sparse.csr_matrix
            return sparse.hstack([X, join(block)], "csr")
        given = np.asarray(as_array(X))
        return np.hstack([given if given.dtype.kind in "biuf" else given.astype(object), block])

    def _beside_frame(self, frame: Any, added: list[NDArray[Any]]) -> Any:
        names, n_given = self.get_feature_names_out().tolist(), self.schema_.n_columns
        given = list(self.schema_.names or frame.columns)
        new = dict(zip(names[n_given:], added, strict=True))
        if isinstance(frame, pd.DataFrame):
            return pd.concat([frame[given].set_axis(names[:n_given], axis=1), pd.DataFrame(new, frame.index)], axis=1)
        wrapped = nw.from_native(frame, eager_only=True)
        given = list(self.schema_.names or wrapped.columns)
        wrapped = wrapped[given].rename(dict(zip(given, names, strict=False)))
        columns = [nw.new_series(name, values, backend=wrapped.implementation) for name, values in new.items()]
        return wrapped.with_columns(*columns).to_native()

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the input columns, and then those of the new features."""
        check_is_fitted(self, "features_")
        schema = self.schema_
        if input_features is not None:
            schema = replace(schema, names=tuple(OneToOneFeatureMixin.get_feature_names_out(self, input_features)))
        names = dict.fromkeys(map(schema.name, range(schema.n_columns)))
        for feature in self.features_:
            name = name_feature(feature, schema, self._bit_columns)
            while name in names:
                name += "'"
            names[name] = None
        return np.array(list(names), object)

    @property
    def new_feature_names_(self) -> list[str]:
        return self.get_feature_names_out()[self.n_features_in_ :].tolist()

    @property
    def feature_sizes_(self) -> list[int]:
        check_is_fitted(self, "features_")
        return [feature.size for feature in self.features_]

    @property
    def n_features_in_(self) -> int:
        check_is_fitted(self, "features_")
        return self.schema_.n_columns

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        check_is_fitted(self, "features_")
        return self.schema_.feature_names()

    def _used_columns(self) -> NDArray[np.intp]:
        return np.array(sorted({column for feature in self.features_ for column in feature.used_columns()}), np.intp)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags
