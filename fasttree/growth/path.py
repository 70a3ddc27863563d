"""The chosen tree, and trees of many other sizes from those that the fit has grown."""

from collections.abc import Callable, Sequence

import numpy as np

from fasttree.growth.distillation import centred
from fasttree.growth.selection import Candidates, Subtree
from fasttree.model.size_path import SizePath
from fasttree.model.tree import Tree

SIZES = (*range(11), 12, 15, 20, 25, 32, 40, 50, 64, 80, 100, 128, 160, 200, 256)
MIN_REACH = 32

# From a tree and its held-out counts to one with the counts of all the rows, and its predictions.
Finish = Callable[[Candidates, Tree, Tree], Tree]


def trace_path(
    offered: Sequence[Candidates], chosen: Subtree, strength: float, cap: int | None, finish: Finish
) -> tuple[Tree, SizePath]:
    """For each size up to twice the chosen tree's, the subtree that does best on held-out rows."""
    limit = min(max(2 * chosen.size, MIN_REACH), SIZES[-1], SIZES[-1] if cap is None else cap)
    tables = [candidates.pruner.budgets(0, limit) for candidates in offered]
    subtrees = {chosen.size: chosen}
    for size in SIZES[: np.searchsorted(SIZES, limit, "right")]:
        keeps = [table.keep(own.pruner.n_roots, size) for own, table in zip(offered, tables, strict=True)]
        losses = [own.add_up(own.node_losses, kept) for own, kept in zip(offered, keeps, strict=True)]
        best = int(np.argmin([own.min() for own in losses]))
        subtree = Subtree(offered[best], int(losses[best].argmin()), keeps[best])
        subtrees.setdefault(subtree.size, subtree)
    points: dict[int, tuple[Tree, float, float]] = {}
    for source in dict.fromkeys((subtree.candidates, subtree.root) for subtree in subtrees.values()):
        alike = [subtree for subtree in subtrees.values() if (subtree.candidates, subtree.root) == source]
        points |= {point[0].n_conditions: point for point in _points(alike, strength, finish)}
    trees, scores, path_losses = zip(*(points[size] for size in sorted(points)), strict=True)
    return points[chosen.size][0], SizePath(trees, np.array(scores), np.array(path_losses), True)


def _points(subtrees: list[Subtree], strength: float, finish: Finish) -> list[tuple[Tree, float, float]]:
    """Each one's tree and two held-out scores. All are parts of the same grown trees, which are finished just once."""
    candidates, root = subtrees[0].candidates, subtrees[0].root
    is_own = candidates.configurations == subtrees[0].configuration
    union = np.any([subtree.keeps for subtree in subtrees], axis=0) & is_own
    grown, held = candidates.pruner.tree.cut_back(union), candidates.held.cut_back(union)
    by_node = held.class_weights.sum(axis=1), *candidates.loss.scores(candidates.shrunk(grown, strength), held)
    finished = finish(candidates, grown.take_roots([root]), held.take_roots([root]))
    remains = candidates.held.nodes_under(union)
    is_own, is_model = is_own[remains], candidates.pruner.roots[remains] == root
    points = []
    for subtree in subtrees:
        keeps = subtree.keeps[remains]
        leaves = grown.nodes_under(keeps) & ~keeps & is_own
        weight, score, loss = (values[leaves].sum() for values in by_node)
        tree = finished.cut_back(keeps[is_model])
        points.append((centred(tree) if candidates.is_distilled else tree, score / (weight or 1), loss / (weight or 1)))
    return points
