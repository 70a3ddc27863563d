"""Growing ID3, C4.5 and PART models, and writing the kernels' questions as a Tree."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.classic.casebook import SplitRules
from fasttree.data.schema import Kind
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.branching import Blending, Fork, Forks, first_likeliest
from fasttree.model.node_tests import NodeTests, offsets_of
from fasttree.model.tree import Tree, first_children

LEAST_SHARED_CELLS = 20_000  # a smaller table is grown by one thread
TASKS_A_THREAD = 6
RULES_A_REPORT = 16

_BY_BOUND, _EVERY_LEVEL = -1, 0


@dataclass(frozen=True)
class OrderedTargets(Targets):
    """Ties between classes go to the first in `class_order`. Declared classes may have no rows."""

    class_order: NDArray[np.intp] = None  # type: ignore[assignment]
    n_declared_classes: int = 0


@dataclass(frozen=True)
class Learning:
    table: Table
    targets: OrderedTargets
    book: native.Casebook
    rules: SplitRules
    workers: Workers

    def grow_tree(self, pessimist: native.Pessimist | None, raises: bool, n_threads: int) -> Tree:
        n_cases = len(self.targets.rows.order)
        is_shared = n_threads > 1 and n_cases * self.table.schema.n_columns >= LEAST_SHARED_CELLS
        task_size = n_cases // (TASKS_A_THREAD * n_threads) if is_shared else 0
        grower = native.Grower(self.book, self.rules, pessimist, raises, self.workers.stop, self.workers, task_size)
        questions, n_children, weights = grower.grow()
        del grower  # with many classes, its nodes are as large as the tree
        is_split, sizes = n_children > 0, weights.sum(axis=1)
        splits, first_child = is_split.nonzero()[0], first_children(n_children)
        parents = splits.repeat(n_children[splits])
        shares = np.append(0, sizes[1:] / np.bincount(parents, sizes[1:])[parents])
        is_fork = is_split & (questions["level"] == _EVERY_LEVEL)
        forks = Forks(
            np.where(is_fork, Fork.BY_CATEGORY, Fork.YES_NO).astype(np.uint8),
            n_children,
            np.zeros(len(sizes), np.int32),
            np.full(len(sizes), -1, np.int32),
        )
        tests = self._write_tests(questions[splits], False, is_split)
        blending = None
        if self.rules.shares_missing:
            node_shares = shares * np.append(False, is_fork[parents])
            blending = Blending(shares[first_child[splits]], node_shares, self.targets.class_order)
        else:
            # With no branch of its own, a missing value follows the heaviest.
            heaviest = np.lexsort((-sizes[1:], parents))[first_child[splits] - 1] + 1 - first_child[splits]
            n_levels = self._count_levels()[questions["column"][splits]]
            forks.missing_children[splits] = np.where(n_children[splits] > n_levels, n_levels, heaviest)
        # An empty leaf takes after its parent.
        filled = weights[np.where(sizes > 0, np.arange(len(sizes)), np.append(0, parents))]
        tree = self._write_tree(first_child, tests, weights, filled)
        return count_rows(replace(tree, forks=forks if is_fork.any() else None, blending=blending), self)

    def make_rules(self, pessimist: native.Pessimist, report: Callable[[float], None]) -> Tree:
        maker = native.RuleMaker(self.book, self.rules, pessimist, self.workers)
        whole = maker.add_rules(0)
        while not maker.is_done:
            report(1 - (maker.add_rules(RULES_A_REPORT) / whole) ** 1.5)
        steps, rule_sizes, weights = maker.write_out()
        sizes = np.zeros(len(weights), np.int64)
        sizes[:-1:2] = rule_sizes
        is_fork = steps["level"] == _EVERY_LEVEL
        steps["level"][is_fork] = steps["branch"][is_fork] + 1
        tests = self._write_tests(steps, ~is_fork & (steps["branch"] == 1), sizes)
        tree = self._write_tree(first_children(2 * (sizes > 0).astype(np.int32)), tests, weights, weights.copy())
        blending = Blending(steps["share"].copy(), np.zeros(len(weights)), self.targets.class_order)
        return count_rows(replace(tree, blending=blending, is_rule_list=True), self)

    def _count_levels(self) -> NDArray[np.int64]:
        n_levels, categories = np.zeros(self.table.schema.n_columns, np.int64), self.table.schema.categories
        n_levels[list(categories)] = [len(found.labels) for found in categories.values()]
        return n_levels

    def _write_tests(self, questions: NDArray[Any], negated: Any, sizes: NDArray[Any]) -> NodeTests:
        """Each node's test is "all of" so many of the questions."""
        columns, is_category = questions["column"], questions["level"] != _BY_BOUND
        conditions = np.zeros(len(questions), native.CONDITION)
        conditions["column"], conditions["negated"] = columns, negated
        conditions["threshold"][~is_category] = self._snap(columns[~is_category], questions["bound"][~is_category])
        word_starts = offsets_of(is_category * (self._count_levels()[columns] // 64 + 1))
        words, codes = np.zeros(word_starts[-1], np.uint64), questions["level"][is_category].clip(1)
        words[word_starts[:-1][is_category] + codes // 64] = np.uint64(1) << (codes % 64).astype(np.uint64)
        return NodeTests(sizes.astype(np.int32), offsets_of(sizes), conditions, word_starts, words)

    def _snap(self, columns: NDArray[np.int32], bounds: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each threshold is a value of the whole training set. A Boolean's is 0."""
        order, thresholds = np.lexsort((bounds, columns)), np.zeros(len(bounds))
        used, starts = np.unique(columns[order], return_index=True)
        runs = np.split(order, starts)[1:]

        def snap(start: int, stop: int) -> None:
            for column, run in zip(used[start:stop].tolist(), runs[start:stop], strict=True):
                if self.table.schema.kind(column) is not Kind.BOOLEAN:
                    thresholds[run] = self.book.lower_to_values(column, bounds[run])

        self.workers.share_evenly(snap, len(used), 3 * self.table.columns.n_rows)
        return thresholds

    def _write_tree(
        self, first_child: NDArray[np.int32], tests: NodeTests, weights: NDArray[np.float64], filled: NDArray[Any]
    ) -> Tree:
        """Takes over `filled`."""
        probabilities = np.divide(filled, filled.sum(axis=1, keepdims=True), out=filled)
        predictions = first_likeliest(probabilities, self.targets.class_order)
        n_rows = np.rint(weights.sum(axis=1)).astype(np.int64)
        return Tree(first_child, tests, n_rows, weights, probabilities, predictions)


def count_rows(tree: Tree, learning: Learning) -> Tree:
    """Relative weights say nothing of the rows, which are then counted by routing them."""
    rows, columns = learning.targets.rows, learning.table.columns
    if rows.has_repeats:
        return tree
    n_rows = np.bincount(tree.find_leaves(columns, 0, columns.n_rows)[rows.order], minlength=tree.n_nodes)
    return replace(tree, n_rows=tree.sum_over_leaves(n_rows))
