"""What every estimator shares: reading the data, and using the fitted tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from fasttree.data.schema import Schema
from fasttree.data.sources import Source, open_source
from fasttree.data.table import Table, learn_table, match_table, simplify
from fasttree.data.targets import Targets, read_targets
from fasttree.data.weights import stated_factors
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.learners.checks import check_n_jobs, check_verbose
from fasttree.learners.progress import Progress
from fasttree.model.class_counts import ClassCounts, CountClasses, count_classes, with_class_counts
from fasttree.model.node_tests import offsets_of
from fasttree.model.tree import Tree

FEW_ROWS = 64  # not worth sharing among threads


@dataclass(frozen=True)
class Training:
    table: Table
    targets: Targets
    workers: Workers
    report: Callable[[float], None]


class TreeEstimator(BaseEstimator):
    # Fitted attributes of plain values that `save` keeps, beside the tree, the schema and the classes.
    _saved_attributes: ClassVar[tuple[str, ...]] = ()

    categorical_features: Any
    n_jobs: int | None
    verbose: int

    def _learn(self, training: Training) -> Tree:
        raise NotImplementedError

    def _read_targets(self, y: Any, sample_weight: Any, n_rows: int) -> Targets:
        raise NotImplementedError

    def _read_table(self, source: Source, targets: Targets) -> Table:
        return learn_table(source, self.categorical_features, targets.rows.copies_by_row(source.shape[0]))

    def _remember(self, targets: Targets) -> None:
        """Set the fitted attributes that come from the targets."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn a model from an array, sparse matrix or frame.

        Whole-number weights are repeat counts. Any others are relative, so that their scale does not matter.
        """
        n_jobs = check_n_jobs(self.n_jobs)
        verbose = check_verbose(self.verbose)
        source = open_source(X)
        targets = self._read_targets(y, sample_weight, source.shape[0])
        table = self._read_table(source, targets)
        with Progress("Fitting", verbose) as progress, Workers(n_jobs, progress.report) as workers:

            def count(trees: Sequence[Tree]) -> list[ClassCounts]:
                observed = read_targets(y, sample_weight, None, source.shape[0])  # no class weight drops any row
                return count_classes(trees, table.columns, observed.rows, workers)

            tree = self._learn(Training(table, targets, workers, progress.report))
            self._keep_model(tree, table.schema, targets, count)
        return self

    def _keep_model(self, tree: Tree, schema: Schema, targets: Targets, count: CountClasses) -> None:
        """The last step of a fit, after which every tree can print the rows and rates of the data."""
        drops_a_class = not stated_factors(getattr(self, "class_weight", None), targets.classes).all()
        self._set_trees(*with_class_counts([tree, *self._path_trees()], targets, drops_a_class, count))
        self.schema_ = schema
        self._remember(targets)

    def _path_trees(self) -> tuple[Tree, ...]:
        path = getattr(self, "size_path_", None)
        return () if path is None else path.trees

    def _set_trees(self, tree: Tree, *path_trees: Tree) -> None:
        self.tree_ = tree
        if (path := getattr(self, "size_path_", None)) is not None:
            self.size_path_ = replace(path, trees=path_trees)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The number of the leaf that each row reaches. Nodes are numbered level by level from the root, 0."""
        return self._compute(X, self._fitted_tree().find_leaves, np.empty(0, np.intp))

    def decision_path(self, X: Any) -> sparse.csr_matrix:
        """A matrix of rows by nodes, with a 1 for each node that a row passes through."""
        nodes, parents = self.apply(X), self.tree_.parents()
        starts = offsets_of(self.tree_.depths()[nodes] + 1)
        visited, places = np.empty(starts[-1], np.int32), starts[1:] - 1
        while len(nodes):
            visited[places] = nodes
            nodes, places = parents[nodes[nodes > 0]], places[nodes > 0] - 1
        return sparse.csr_matrix((np.ones(len(visited), np.int64), visited, starts), (len(starts) - 1, len(parents)))

    def get_n_leaves(self) -> int:
        return int(np.count_nonzero(self._fitted_tree().first_child < 0))

    def get_depth(self) -> int:
        """The most tests on a path from the root to a leaf."""
        return int(self._fitted_tree().depths()[-1])

    @property
    def n_conditions_(self) -> int:
        """The model's size: the conditions in all its tests. A multiway node counts its branches less one."""
        return self._fitted_tree().n_conditions

    @property
    def n_features_in_(self) -> int:
        self._fitted_tree()
        return self.schema_.n_columns

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        self._fitted_tree()
        return self.schema_.feature_names()

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the fall in entropy or squared error. A test's is divided among its conditions."""
        shares = self._fitted_tree().gains_by_column(self.n_features_in_)
        return shares / (shares.sum() or 1.0)

    def _fitted_tree(self) -> Tree:
        if not hasattr(self, "tree_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.tree_

    def _look_up(self, X: Any, by_node: NDArray[Any]) -> NDArray[Any]:
        def look_up(columns: native.Columns, start: int, stop: int) -> NDArray[Any]:
            return by_node.take(self.tree_.find_leaves(columns, start, stop), axis=0, mode="clip")

        return self._compute(X, look_up, by_node)

    def _compute(
        self, X: Any, compute: Callable[[native.Columns, int, int], NDArray[Any]], like: NDArray[Any]
    ) -> NDArray[Any]:
        """Join the results for ranges of rows. Each row's has the type and shape of an item of `like`."""
        tree = self.tree_
        source, n_jobs = open_source(simplify(X, self.schema_)), check_n_jobs(self.n_jobs)
        columns = match_table(source, self.schema_, tree.used_columns(), type(self).__name__).columns
        if tree.concepts is not None:
            columns = tree.concepts.add_to(columns)
        if columns.n_rows <= FEW_ROWS:
            return compute(columns, 0, columns.n_rows)
        result = np.empty((columns.n_rows, *like.shape[1:]), like.dtype)

        def fill(start: int, stop: int) -> None:
            result[start:stop] = compute(columns, start, stop)

        with Workers(n_jobs) as workers:
            workers.share_evenly(fill, columns.n_rows, tree.cost_of_a_row)
        return result

    def _repr_html_inner(self) -> str:
        """What a notebook shows: the tree, or before fitting, scikit-learn's diagram."""
        from fasttree.export.html import notebook_html

        return notebook_html(self) if hasattr(self, "tree_") else super()._repr_html_inner()

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        # scikit-learn hides _repr_html_ under set_config(display="text").
        return {"text/plain": repr(self)} | ({"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
