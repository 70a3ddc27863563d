"""Find-S, List-then-Eliminate and Candidate Elimination, after Mitchell."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.construction import version_space
from fasttree.construction.rule_base import ClassRule, Group, Reference, RuleBase, to_tree
from fasttree.construction.version_space import Hypothesis
from fasttree.data import values
from fasttree.data.schema import Categories, Kind, Schema
from fasttree.data.sources import Source
from fasttree.data.table import Table, match_table
from fasttree.data.targets import Targets
from fasttree.kernels import native
from fasttree.learners import checks
from fasttree.learners.rule_classifier import RuleListClassifier
from fasttree.learners.tree_estimator import Training
from fasttree.model.node_tests import Condition
from fasttree.model.tree import Tree

METHODS = ("candidate_elimination", "list_then_eliminate", "find_s")
UNDECIDED = "undecided"


class VersionSpaceClassifier(RuleListClassifier):
    """Every conjunction of "column = value" that fits the rows exactly, held as its two boundaries. After Mitchell.

    Each column is read as categories, numbers too. A pandas categorical column declares values that no row has.
    A row that the hypotheses disagree on is undecided: `decide` says so, `predict_proba` gives it 50%, and `predict`
    gives it the negative class.

    Parameters
    ----------
    method : {"candidate_elimination", "list_then_eliminate", "find_s"}, default="candidate_elimination"
        The first two give the same boundaries. Listing is refused past a million hypotheses. Find-S gives just S.
    pos_label : label or None, default=None
        The class that hypotheses describe. With None, it is the later of the two in `classes_`.
    max_boundary : int, default=1000
        The most hypotheses that G may have.
    check_consistency : bool, default=True
        Refuse rows that no hypothesis fits. Only Find-S can do without, and it then ignores the negative rows.
    n_jobs, verbose
        As in `MofNTreeClassifier`.

    Attributes
    ----------
    specific_boundary_, general_boundary_ : list
        S, which has one member, and G, which is None after Find-S. A hypothesis is a dict from names of columns to
        the values that they must have. None is the hypothesis that matches nothing.
    hypotheses_ : list or None
        The whole version space, after List-then-Eliminate.
    n_listed_ : int or None
        The hypotheses that List-then-Eliminate started with.
    """

    _saved_attributes = ("specific_boundary_", "general_boundary_", "hypotheses_", "n_listed_", "undecided_leaf_")

    def __init__(
        self,
        *,
        method: str = "candidate_elimination",
        pos_label: Any = None,
        max_boundary: int = 1000,
        check_consistency: bool = True,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.method = method
        self.pos_label = pos_label
        self.max_boundary = max_boundary
        self.check_consistency = check_consistency
        self.n_jobs = n_jobs
        self.verbose = verbose

    def decide(self, X: Any) -> NDArray[np.object_]:
        """Each row's class if every hypothesis agrees on it, and otherwise "undecided"."""
        answers = self.classes_[self._fitted_tree().predictions].astype(object)
        if self.undecided_leaf_ is not None:
            answers[self.undecided_leaf_] = UNDECIDED
        return answers[self.apply(X)]

    def _read_table(self, source: Source, targets: Targets) -> Table:
        """Every value gets a code, however rare it is."""
        columns, copies = range(source.shape[1]), targets.rows.copies_by_row(source.shape[0])
        schema = Schema(len(columns), source.names, dict.fromkeys(columns, Kind.CATEGORY))
        for column in columns:
            series, name = source.series(column), schema.name(column)
            values.find_kind(series, name)
            if isinstance(series.dtype, pd.CategoricalDtype):
                seen = series.dtype.categories
            else:
                seen = (series if copies is None else series[copies > 0]).dropna().unique()
            if len(seen) > values.MOST_CATEGORIES:
                raise ValueError(
                    f"Column {name!r} has {len(seen):,} values, and the limit is {values.MOST_CATEGORIES:,}. "
                    "A version space compares values only for equality, so put numbers in bins first."
                )
            plenty = np.full(len(seen), values.LEAST_ROWS_A_CATEGORY)
            schema.categories[column] = values.learn_categories(pd.Series(seen), name, plenty)[0]
        used = np.array([column for column in columns if schema.categories[column] != Categories(())], np.intp)
        return match_table(source, schema, used, type(self).__name__)

    def _find_positive(self, classes: list[Any]) -> int | None:
        """None if the one class is the negative one."""
        if len(classes) > 2:
            raise ValueError(f"Only binary classification is supported, but y has {len(classes)} classes.")
        if self.pos_label is None:
            return None if classes == [False] else len(classes) - 1
        if len(classes) == 2 and self.pos_label not in classes:
            raise ValueError(f"pos_label is {self.pos_label!r}, which is not one of the classes {classes}.")
        return classes.index(self.pos_label) if self.pos_label in classes else None

    def _learn(self, training: Training) -> Tree:
        method = checks.check_choice("method", self.method, METHODS)
        most = checks.check_whole("max_boundary", self.max_boundary, 1)
        must_fit = checks.check_flag("check_consistency", self.check_consistency) or method != "find_s"
        table, rows, schema = training.table, training.targets.rows, training.table.schema
        positive = self._find_positive(training.targets.classes.tolist())
        n_values = [len(schema.categories[column].labels) for column in range(schema.n_columns)]
        codes = np.zeros((schema.n_columns, len(rows.order)), np.uint16)
        for column in np.flatnonzero(n_values).tolist():
            codes[column] = table.columns.take(rows.order, column, column + 1)[0]
        own = slice(0, 0) if positive is None else slice(*rows.bounds[positive : positive + 2])
        positives, negatives = codes[:, own], np.delete(codes, own, axis=1)

        specific, general, space = version_space.find_s(positives), None, None
        if must_fit and (clashes := version_space.matches(specific, negatives)).any():
            raise ValueError(
                f"No conjunction fits these rows: every one that matches all the positive rows also matches row "
                f"{np.delete(rows.order, own)[clashes].min()}, which is negative. The labels have noise, or the "
                "concept needs more than one rule: try AQClassifier."
            )
        if len(specific or ()) > native.MAX_TEST_SIZE:
            raise ValueError(
                f"The positive rows agree on {len(specific or ()):,} columns, and the limit is {native.MAX_TEST_SIZE}. "
                "Give more positive rows, or fewer columns."
            )
        if method == "candidate_elimination":
            general = version_space.general_boundary(specific, negatives, n_values, most)
        elif method == "list_then_eliminate":
            space = version_space.list_then_eliminate(positives, negatives, n_values)
            general = version_space.most_general(space)
            if len(general) > most:
                raise ValueError(f"The general boundary has {len(general):,} hypotheses, past max_boundary={most:,}.")
        tree = self._to_tree(specific, general or [], positive, training)
        self.specific_boundary_, self.general_boundary_, self.hypotheses_ = (
            None if found is None else [_in_words(hypothesis, schema) for hypothesis in found]
            for found in ([specific], general, space)
        )
        self.n_listed_ = None if space is None else version_space.count_hypotheses(n_values)
        return tree

    def _to_tree(
        self, specific: Hypothesis, general: list[Hypothesis], positive: int | None, training: Training
    ) -> Tree:
        """S says yes, any other member of G leaves a row undecided, and the default says no."""
        n_classes, schema = len(training.targets.classes), training.table.schema
        negative = n_classes - 1 - (positive or 0)
        base = RuleBase([ClassRule(_to_group(specific), positive or 0)], default=negative)
        name, wider = UNDECIDED, [_to_group(each) for each in general if each != specific]
        while name in (schema.names or ()):
            name += "'"
        is_open = bool(wider)
        while len(wider) > (most := native.MAX_TEST_SIZE):
            wider = [Group(1, [*wider[start : start + most]], None) for start in range(0, len(wider), most)]
        base.concepts[name] = Group(1, [*wider], None)
        base.rules.append(ClassRule(Group(1, [Reference(name, True, 0)], None), negative))
        tree = to_tree(base, training.table, training.targets)
        leaves = np.flatnonzero(tree.first_child < 0)
        tree.probabilities[leaves] = np.eye(n_classes)[tree.predictions[leaves]]
        self.undecided_leaf_ = int(leaves[int(specific is not None)]) if is_open else None
        if is_open:
            tree.probabilities[self.undecided_leaf_] = 1 / n_classes
        return tree

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = tags.input_tags.categorical = True
        return tags


def _in_words(hypothesis: Hypothesis, schema: Schema) -> dict[str, Any] | None:
    if hypothesis is None:
        return None
    return {schema.name(column): schema.categories[column].labels[code - 1] for column, code in hypothesis}


def _to_group(hypothesis: Hypothesis) -> Group:
    conditions = [Condition(column, 0.0, (code,), False, False) for column, code in hypothesis or ()]
    return Group(1 if hypothesis is None else len(conditions), [*conditions], None)
