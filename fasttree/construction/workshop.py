"""What every method of construction works with: the literals, the features so far, and trees over both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.construction.covering import price_of_a_literal
from fasttree.construction.evaluation import Evaluator
from fasttree.construction.expressions import Expression
from fasttree.construction.literals import Literals, compressed, prepare_builder
from fasttree.data.sources import layout_of
from fasttree.data.table import Table
from fasttree.growth.settings import StopRule, Style
from fasttree.kernels import native
from fasttree.model.node_tests import Condition
from fasttree.model.tree import Tree

MOST_PATHS = 128
MOST_UNCUT_ROWS = 4096  # up to here a tree is grown until it is pure, since tests that gain nothing may hide a parity
PRICE_SHARE = 1e-4
COLUMN_SIZE = 0.75  # in conditions: a column in a sum or comparison has no threshold to name


@dataclass(frozen=True)
class Settings:
    max_features: int
    max_rounds: int
    max_size: int
    beam_width: int | None
    positions: str
    generalizes: bool
    allows: Callable[[Expression], bool]


@dataclass(frozen=True)
class Path:
    conditions: list[Expression]  # from the root down
    label: int


@dataclass(frozen=True)
class Trial:
    """A plain tree over the columns and these features."""

    features: list[Expression]
    tree: Tree  # pruned
    grown: Tree
    used: list[Expression]  # by the pruned tree
    size: float  # of the pruned tree and those features, with each shared part counted once
    cost: float  # the bits that describe them, and then the labels


class Workshop:
    def __init__(self, pool: Literals, settings: Settings) -> None:
        self.pool, self.rows, self.settings = pool, pool.rows, settings
        self.evaluator = Evaluator(pool.rows)
        self.price = price_of_a_literal(pool)
        self.totals = pool.rows.weigh_by_class(pool.rows.valid)
        self._columns: dict[Expression, NDArray[Any]] = {}

    def is_positive(self, label: int) -> bool:
        """The later of two classes is. Of more, all are."""
        present = np.flatnonzero(self.totals)
        return len(present) > 2 or label == present[-1]

    def try_out(self, features: list[Expression]) -> Trial:
        pool, builder = self.pool, self.pool.builder
        if features:
            builder = prepare_builder(self._table_with(features), pool.targets, self.rows.workers)
        stop = StopRule(price=pool.price, price_share=PRICE_SHARE, patience=2)
        stop = StopRule() if pool.targets.rows.n_rows <= MOST_UNCUT_ROWS else stop
        tree = builder.grow([pool.targets.rows], [Style("entropy", 1, pool.price)], stop)
        pruned = compressed(tree, builder, self.price)
        first = self.rows.table.schema.n_columns
        used = [features[column - first] for column in pruned.used_columns() if column >= first]
        parts = {part for feature in used for part in feature.parts()}
        size = pruned.n_conditions + sum(len(part.operands[1:]) + COLUMN_SIZE * len(part.columns[1:]) for part in parts)
        entropy = native.entropies(pruned.class_weights[pruned.first_child < 0]).sum()
        return Trial(features, pruned, tree, used, size, float(entropy + self.price * size))

    def _table_with(self, features: Sequence[Expression]) -> Table:
        table, known = self.rows.table, self._columns
        self._columns = {each: known[each] if each in known else self._column_of(each) for each in features}
        arrays = list(self._columns.values())
        layouts = np.vstack([table.columns.layouts, [layout_of(array) for array in arrays]])
        return replace(
            table,
            schema=replace(table.schema, n_columns=len(layouts), names=None),
            columns=native.Columns(layouts, table.columns.n_rows, (table.columns, arrays)),
            holds_integers=np.append(table.holds_integers, [array.dtype.kind != "f" for array in arrays]),
        )

    def _column_of(self, feature: Expression) -> NDArray[Any]:
        values = self.rows.by_row(self.evaluator.values(feature))
        return values.view(np.uint8) if feature.is_boolean else values

    def expression_of(self, condition: Condition, features: Sequence[Expression]) -> Expression:
        """A tree's condition on a column or on a Boolean feature."""
        index = condition.column - self.rows.table.schema.n_columns
        if index < 0:
            return self.pool.tidy(condition)
        return features[index] if condition.negated else self.pool.opposite(features[index])

    def paths(self, trial: Trial) -> list[Path]:
        """The paths of two or more conditions to the largest leaves."""
        tree, parents = trial.tree, trial.tree.parents().tolist()
        leaves = np.flatnonzero((tree.first_child < 0) & (tree.depths() >= 2))
        leaves = leaves[np.argsort(-tree.class_weights[leaves].sum(axis=1), kind="stable")[:MOST_PATHS]]
        steps: dict[int, Expression] = {}
        paths = []
        for leaf in leaves.tolist():
            node, conditions = leaf, []
            while (parent := parents[node]) >= 0:
                if node not in steps:
                    yes = int(tree.first_child[parent])
                    steps[yes] = self.expression_of(tree.tests.conditions_of(parent)[0], trial.features)
                    steps[yes + 1] = self.pool.opposite(steps[yes])
                conditions.append(steps[node])
                node = parent
            paths.append(Path(conditions[::-1], int(tree.predictions[leaf])))
        self.evaluator.prepare(steps.values())
        return paths
