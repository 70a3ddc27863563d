"""The conditions that rules and features are made from, as a matrix of bits."""

from dataclasses import replace

import numpy as np

from fasttree.construction.bit_rows import BitRows, Mask, Weights, log2
from fasttree.construction.expressions import Expression, negation
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.growth.builder import Builder
from fasttree.growth.candidates import MOST_CUTS, find_candidates
from fasttree.growth.counting import Counter
from fasttree.growth.pruning import compress
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings, StopRule, Style, charge_for
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import Condition
from fasttree.model.tree import Tree

MAX_BINS = 255
CUTS_A_COLUMN = 16
MOST_TREE_CUTS = 512
MOST_MATRIX_BITS = 2**30
MOST_SEARCHED_ROWS = 4096  # of one mask; with twice as many, a search sees a sample of this size or more
EVERY_ROW = 2**40
FEW_VALUES = 5  # a column with no more has all its cuts offered


def prepare_builder(
    table: Table, targets: Targets, workers: Workers, search: SearchSettings | None = None, max_bins: int = MAX_BINS
) -> Builder:
    return Builder.prepare(
        table, targets.rows, max_bins, Scoring.of(targets, 1), search or SearchSettings(), workers, 0
    )


def compressed(tree: Tree, builder: Builder, price: float) -> Tree:
    """Cut back to the tests that save more bits than their price."""
    return tree.cut_back(compress(tree, builder.bins, price)[0])


class Literals:
    """Literal 2i is Boolean expression i, and literal 2i + 1 its opposite.

    The expressions start as a grid of each column's cuts, with the exactly placed cuts of a plain tree.
    `is_thorough` asks for as fine a grid as there is room for. `evidence`, from `as_evidence`, weighs the rows in
    place of the targets as given.
    """

    def __init__(
        self,
        table: Table,
        targets: Targets,
        workers: Workers,
        is_thorough: bool = False,
        evidence: Targets | None = None,
    ) -> None:
        self.given_targets, targets = targets, evidence or targets
        self.rows, self.targets = BitRows.for_training(table, targets, workers), targets
        n_columns = table.schema.n_columns
        max_bins = max(MOST_CUTS // n_columns, MAX_BINS) if is_thorough else MAX_BINS
        self.builder = builder = prepare_builder(table, targets, workers, max_bins=max_bins)
        counter, root = Counter.over(builder.binned, [targets.rows], workers)
        histograms = counter.count_each(root, int(builder.bins.offsets[-1]))[0]
        self._counts = histograms.sum(axis=0)
        self._has_missing = self._counts[builder.bins.offsets[:-1]] > 0

        commonest = histograms[targets.rows.totals.argmax()]
        room = max(MOST_MATRIX_BITS // len(self.rows.rows), 64)
        most_cuts = room if is_thorough else min(room, max(CUTS_A_COLUMN * n_columns, 64))
        grid = find_candidates(np.stack([commonest, self._counts - commonest]), builder.bins, most_cuts).conditions
        n_values = np.add.reduceat(self._counts > 0, builder.bins.offsets[:-1], dtype=np.int64)
        if n_values.max() > FEW_VALUES or len(grid) == min(most_cuts, MOST_CUTS):
            grid = grid + self._cuts_of_a_tree(min(room // 2, MOST_TREE_CUTS))
        cuts = dict.fromkeys(self.tidy(cut) for cut in grid)
        self.expressions = sorted(cuts, key=lambda cut: cut.order)
        self._by_word = np.empty((len(self.rows.valid), len(cuts)), np.uint64)
        self.rows.pack_into([cut.condition for cut in self.expressions if cut.condition], self._by_word)
        self.price = float(log2(2 * max(len(cuts), 1)))  # the bits that it takes to name a literal

    def _cuts_of_a_tree(self, most_cuts: int) -> list[Condition]:
        charge = charge_for(self.builder.bins)
        stop = StopRule(price=charge, price_share=1e-3, patience=1)
        tree = self.builder.grow([self.targets.rows], [Style("entropy", 1, charge)], stop)
        tree = compressed(tree, self.builder, charge)
        nodes = np.flatnonzero(tree.first_child >= 0)
        nodes = nodes[np.argsort(-tree.n_rows[nodes], kind="stable")[:most_cuts]]
        cuts = [tree.tests.conditions_of(node)[0] for node in nodes.tolist()]
        return [replace(cut, negated=False, with_missing=not cut.with_missing) if cut.negated else cut for cut in cuts]

    def __len__(self) -> int:
        return 2 * len(self.expressions)

    def __getitem__(self, literal: int) -> Expression:
        expression = self.expressions[literal >> 1]
        return self.opposite(expression) if literal & 1 else expression

    def tidy(self, condition: Condition) -> Expression:
        """With no negated set of categories, and no word of missing values in a column that had none."""
        if condition.codes is not None:
            codes = set(condition.codes) - {0}
            if condition.negated:
                codes = set(range(1, len(self.rows.table.schema.categories[condition.column].labels) + 1)) - codes
            condition = replace(condition, codes=tuple(sorted(codes)), negated=False)
        with_missing = condition.with_missing and bool(self._has_missing[condition.column])
        return Expression.of(replace(condition, with_missing=with_missing))

    def opposite(self, expression: Expression) -> Expression:
        """True on just the training rows where the expression is false."""
        if (condition := expression.condition) is None:
            return negation(expression)
        return self.tidy(replace(condition, negated=not condition.negated, with_missing=not condition.with_missing))

    def values_of(self, column: int) -> Weights:
        """A column's different values in training, in order, with NaN for each bin that may hold several."""
        bins = self.builder.bins
        codes = slice(bins.offsets[column] + 1, bins.offsets[column + 1])
        return bins.only_values[codes][self._counts[codes] > 0]

    def holds_bits(self, column: int) -> bool:
        is_category = column in self.rows.table.schema.categories
        return not is_category and set(self.values_of(column).tolist()) <= {0, 1}

    def add(self, expression: Expression, mask: Mask) -> None:
        n_cuts = len(self.expressions)
        if n_cuts == self._by_word.shape[1]:
            self._by_word = np.pad(self._by_word, [(0, 0), (0, 64)])
        self._by_word[:, n_cuts] = mask
        self.expressions.append(expression)

    def masks(self, literals: list[int] | np.ndarray) -> Mask:
        literals = np.asarray(literals, np.int64)
        masks = np.ascontiguousarray(self._by_word[:, literals >> 1].T)
        masks ^= (-(literals & 1)).view(np.uint64)[:, None]
        masks &= self.rows.valid
        return masks

    def weigh(self, masks: Mask, most_rows: int = MOST_SEARCHED_ROWS) -> Weights:
        """By mask and literal: the weight of the mask's rows that meet it."""
        return self._weigh(masks, np.array([0, len(self.rows.valid)]), most_rows)[:, 0]

    def weigh_by_class(self, masks: Mask, most_rows: int = MOST_SEARCHED_ROWS) -> Weights:
        """The same, by mask, literal and class."""
        return self._weigh(masks, self.rows.bounds, most_rows).transpose(0, 2, 1)

    def _weigh(self, masks: Mask, bounds: np.ndarray, most_rows: int) -> Weights:
        n_cuts = len(self.expressions)

        def weigh(start: int, stop: int) -> Weights:
            return native.weigh_literals(self._by_word, n_cuts, masks[start:stop], self.rows.weights, bounds, most_rows)

        parts = self.rows.workers.share_evenly(weigh, len(masks), min(len(self.rows.valid), most_rows) * n_cuts / 8)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
