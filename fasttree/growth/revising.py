"""Improving a tree's tests with the subtrees under them held fixed, after Carreira-Perpiñán and Tavallali (2018)."""

import numpy as np
from numpy.typing import NDArray

from fasttree.growth.choosing import Chooser
from fasttree.growth.counting import Counter
from fasttree.growth.losses import Stakes
from fasttree.growth.proposals import Nodes, Request
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import Style, pack_styles
from fasttree.model.node_tests import NodeTests
from fasttree.model.tree import Tree


class Reviser:
    """Lends the builder the tests of a guide, and can improve each on the rows that now reach it."""

    def __init__(self, guide: Tree, roots: NDArray[np.intp], forgotten: NDArray[np.int32] | None = None) -> None:
        """Each new tree follows the guide from one of `roots`, but grows afresh at its `forgotten` node."""
        self.guide, self.roots = guide, roots
        self._forgotten = np.full(len(roots), -1) if forgotten is None else forgotten
        self._chooser: Chooser | None = None

    def improve_with(self, chooser: Chooser, stakes: Stakes, surcharges: NDArray[np.float64], style: Style) -> None:
        """The style's charge is a condition's price."""
        self._style, self._stakes = style, stakes
        self._costs = style.charge * self.guide.tests.sizes + surcharges
        scoring = Scoring(np.full(2, stakes.unit), chooser.scoring.has_repeats, chooser.scoring.rows_per_unit, 0)
        self._chooser = chooser.with_scoring(scoring)

    def has_test(self, guides: NDArray[np.intp], roots: NDArray[np.intp]) -> NDArray[np.bool_]:
        return (guides >= 0) & (self.guide.first_child[guides.clip(0)] >= 0) & (guides != self._forgotten[roots])

    def revise(
        self,
        counter: Counter,
        nodes: Nodes,
        guides: NDArray[np.intp],
        n_rows: NDArray[np.int64],
        seeds: NDArray[np.int64],
    ) -> tuple[NodeTests, NDArray[np.intp]]:
        """Each node's test, and the guide nodes of its yes and no children."""
        tests = self.guide.tests.take(guides)
        children = self.guide.first_child[guides][:, None] + np.arange(2)
        if self._chooser is None:
            return tests, children
        wishes, wishing, granted = counter.weigh_wishes(nodes, self.guide, guides, self._stakes)
        present = granted * self._stakes.unit - self._costs[guides]
        # Even a test of one condition that granted every wish would have to pay its price.
        may_gain = wishing.totals.sum(axis=1) * self._stakes.unit - self._style.charge > present * (1 + 1e-12)
        tried = (may_gain & wishing.totals.all(axis=1)).nonzero()[0]
        if not len(tried):
            return tests, children
        request = Request(
            wishing.take(tried),
            np.full(len(tried), -1),
            seeds[tried],
            pack_styles([self._style]).repeat(len(tried)),
            self._chooser.search.sample_sizes(n_rows[tried], is_weighted=True),
            tests.take(tried),
        )
        choices = self._chooser.choose(wishes, request)
        choices = choices.take((choices.merits > present[tried[choices.nodes]] + self._style.charge / 100).nonzero()[0])
        changed = tried[choices.nodes]
        # The search does not tell a test from its negation.
        totals = wishing.totals[changed]
        is_reversed = 2 * (choices.yes[:, 0] - choices.yes[:, 1]) < totals[:, 0] - totals[:, 1]
        children[changed[is_reversed]] = children[changed[is_reversed], ::-1]
        sources = np.arange(len(nodes))
        sources[changed] = len(nodes) + np.arange(len(changed))
        return (NodeTests.join([tests, choices.tests]).take(sources) if len(changed) else tests), children
