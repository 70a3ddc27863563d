"""TREPAN: an m-of-n tree that imitates any classifier."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import column_or_1d, get_tags
from sklearn.utils.validation import check_is_fitted

from fasttree.data.picking import indexable, pick_rows
from fasttree.data.sources import open_source
from fasttree.data.table import learn_table
from fasttree.extraction.best_first import Budget, grow_best_first
from fasttree.extraction.box import ask_classes, assemble, find_smooth
from fasttree.extraction.finishing import refine, restate
from fasttree.extraction.pool import Pool
from fasttree.extraction.sampler import Drawn, Sampler, find_lenders
from fasttree.kernels.workers import Workers
from fasttree.learners import checks
from fasttree.learners.progress import Progress
from fasttree.learners.tree_classifier import TreeClassifier

LEAST_ROWS = 5
MOST_ROWS = 50_000  # real ones to learn from, and as many to measure fidelity on
MOST_CELLS = 20_000_000  # of each of the real rows and the drawn ones
# By default a wide table gets fewer queries, but not so few that they add nothing.
MOST_QUERIES, LEAST_QUERIES, QUERIED_CELLS = 20_000, 5_000, 1_000_000


class TrepanClassifier(TreeClassifier):
    """A small m-of-n tree that agrees with a black box as often as it can, after Craven and Shavlik (1996).

    Parameters
    ----------
    estimator : classifier or function
        The box. `fit(X, y)` fits a clone of it, and `fit(X)` takes it as it is, fitted. One in a `FrozenEstimator` is
        never refitted. A function takes a table like X, and returns a class for each row.
    max_conditions : int, default=16
        The most conditions in the whole tree.
    max_test_size : int, default=16
        The most conditions in one test.
    n_queries : int or None, default=None
        The most new rows to ask the box about, beside the real ones. None means 20,000, or fewer past 50 columns.
    sampler : {"neighbors", "marginals"}, default="neighbors"
        A new row mixes a real row with those near it, or takes each column from any row, as the paper does.
    validation_fraction : float, default=0.1
        The share of the real rows that is kept from the tree, to measure `fidelity_`.
    categorical_features, random_state, n_jobs, verbose
        As in `MofNTreeClassifier`.

    Attributes
    ----------
    fidelity_ : float
        How often the tree agrees with the box on the held-out rows. NaN if there are none.
    n_held_out_ : int
        The number of those rows.
    n_queries_ : int
        All the rows that the box was asked about, real and new.
    estimator_ : classifier or function
        The fitted box. It is not saved, and no export uses it.
    """

    _saved_attributes = ("fidelity_", "n_held_out_", "n_queries_")
    _unsaved_parameters = ("estimator",)

    def __init__(
        self,
        estimator: Any = None,
        *,
        max_conditions: int = 16,
        max_test_size: int = 16,
        n_queries: int | None = None,
        sampler: str = "neighbors",
        validation_fraction: float = 0.1,
        categorical_features: Any = "from_dtype",
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.max_conditions = max_conditions
        self.max_test_size = max_test_size
        self.n_queries = n_queries
        self.sampler = sampler
        self.validation_fraction = validation_fraction
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:  # type: ignore[override]
        """Extract a tree. The box labels the rows, so y is needed only to fit the box."""
        keeps_dependence = checks.check_choice("sampler", self.sampler, ["neighbors", "marginals"]) == "neighbors"
        n_jobs, seed = checks.check_n_jobs(self.n_jobs), checks.check_seed(self.random_state)
        rng, source = np.random.default_rng(seed), open_source(X)
        table = learn_table(source, self.categorical_features, None)
        most_rows = max(MOST_CELLS // source.shape[1], 100)
        budget = self._budget(min(MOST_QUERIES, max(QUERIED_CELLS // source.shape[1], LEAST_QUERIES), most_rows))
        training, held = self._part_rows(source.shape[0], min(MOST_ROWS, most_rows), rng)
        with Progress("Extracting", bool(self.verbose)) as progress, Workers(n_jobs, progress.report) as workers:
            box, X = self._fitted_box(X, y), indexable(X)
            answers = ask_classes(box, pick_rows(X, np.append(training, held)), len(training) + len(held))
            real, values = pick_rows(X, training), table.columns.take(training, 0, source.shape[1])
            is_category = np.isin(np.arange(len(values)), list(table.schema.categories))
            is_smooth = find_smooth(source, values, is_category)

            def query(drawn: Drawn) -> NDArray[Any]:
                return ask_classes(box, assemble(real, drawn, is_smooth), drawn.n_rows, "newly drawn")

            pool = Pool(table, values, answers[: len(training)], workers, seed)
            lenders = find_lenders(values, is_category, pool.answers, rng) if keeps_dependence else None
            sampler = Sampler(values, is_category, is_smooth, lenders, rng)
            growth = grow_best_first(pool, sampler, query, budget, lambda done: progress.report(done / 2))
            tree, seen = refine(pool, growth, budget, lambda done: progress.report((1 + done) / 2))
        classes = _all_classes(box, seen, answers)
        self.tree_, self.schema_, self.classes_ = restate(tree, pool, seen, classes), table.schema, classes
        self.estimator_, self.n_queries_, self.n_held_out_ = box, len(answers) + pool.n_drawn, len(held)
        agrees = self.predict(pick_rows(X, held)) == answers[len(training) :] if len(held) else np.nan
        self.fidelity_ = float(np.mean(agrees))
        return self

    def fidelity(self, X: Any) -> float:
        """The share of these rows on which the tree agrees with the box."""
        predicted = self.predict(X)
        if not hasattr(self, "estimator_"):
            raise ValueError("A loaded TrepanClassifier has no box to compare with. Use score(X, box.predict(X)).")
        return float(np.mean(predicted == ask_classes(self.estimator_, X, len(predicted))))

    def _budget(self, default_queries: int) -> Budget:
        n_conditions = checks.check_whole("max_conditions", self.max_conditions, 0)
        test_size = min(checks.check_whole("max_test_size", self.max_test_size, 1), max(n_conditions, 1))
        n_queries = checks.check_limit("n_queries", self.n_queries, 0)
        return Budget(n_conditions, test_size, default_queries if n_queries is None else n_queries)

    def _part_rows(self, n_rows: int, most_rows: int, rng: np.random.Generator) -> list[NDArray[np.int32]]:
        """Those to learn from, and those to hold out."""
        share = self.validation_fraction
        if not (isinstance(share, Real) and 0 <= float(share) < 1):
            raise ValueError(f"validation_fraction must be at least 0 and under 1, not {share!r}.")
        n_held = min(int(np.ceil(share * n_rows)), MOST_ROWS)
        if n_rows - n_held < LEAST_ROWS:
            raise ValueError(
                f"X has too few rows: {n_rows} sample(s), of which {n_held} would be held out. "
                f"TREPAN needs {LEAST_ROWS} others to draw new rows from."
            )
        rows = rng.choice(n_rows, min(n_rows, n_held + most_rows), replace=False).astype(np.int32)
        return [np.sort(rows[n_held:]), np.sort(rows[:n_held])]

    def _fitted_box(self, X: Any, y: Any) -> Any:
        box = self.estimator
        if box is None:
            raise ValueError(
                "This TrepanClassifier has no estimator to extract a tree from. A saved model does not keep its box: "
                "give one with set_params(estimator=box)."
            )
        if isinstance(box, type) or not (callable(box) or hasattr(box, "predict")):
            raise TypeError(f"estimator must be a classifier or a function from rows to classes, not {box!r}.")
        if not hasattr(box, "fit") or not hasattr(box, "get_params"):
            return box
        if hasattr(box, "__sklearn_tags__") and is_regressor(box):
            raise TypeError(f"estimator must predict classes, but {type(box).__name__} is a regressor.")
        if y is not None:
            box = clone(box)
            if hasattr(y, "shape") and y.shape[1:] == (1,):
                y = column_or_1d(y, warn=True)
            box.fit(X, y)
        elif hasattr(box, "__sklearn_tags__"):
            try:
                check_is_fitted(box)
            except NotFittedError:
                raise ValueError(
                    f"The {type(box).__name__} is not fitted, so fit requires y to be passed, but the target y is None."
                ) from None
        return box

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__") and not isinstance(self.estimator, type):
            box = get_tags(self.estimator)
            tags.input_tags.allow_nan, tags.input_tags.sparse = box.input_tags.allow_nan, box.input_tags.sparse
            tags.no_validation = not box.input_tags.allow_nan  # the tree takes missing values even if the box does not
        return tags


def _all_classes(box: Any, seen: NDArray[Any], answers: NDArray[Any]) -> NDArray[Any]:
    """With those that the box knows but never gave, so that the columns of probabilities are the same as its own."""
    known = np.asarray(getattr(box, "classes_", answers))
    return np.unique(known) if np.isin(seen, known).all() else np.union1d(seen, answers)
