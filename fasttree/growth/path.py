"""Trees of many sizes from the trees that one fit has grown."""

import numpy as np

from fasttree.growth.pruning import Keeps
from fasttree.growth.validation import Judge, Verdict
from fasttree.model.size_path import SizePath
from fasttree.model.tree import Tree

SIZES = (*range(11), 12, 15, 20, 25, 32, 40, 50, 64, 80, 100, 128, 160, 200, 256)
LEAST_REACH = 32


def trace_path(judge: Judge, final: Tree, verdict: Verdict, strength: float, budget: int | None) -> SizePath:
    """For each size up to twice the final tree's, the best subtree of the style that does best there."""
    pruner, forest = judge.pruner, judge.pruner.tree.shrunk(strength)
    by_node = judge.held.class_weights.sum(axis=1), *judge.loss.scores(forest, judge.held)

    def scores(keeps: Keeps, style: int) -> tuple[float, float]:
        weight, score, loss = (judge.by_style(values, keeps)[style] for values in by_node)
        return score / weight, loss / weight

    limit = min(max(2 * final.n_conditions, LEAST_REACH), SIZES[-1], SIZES[-1] if budget is None else budget)
    table = pruner.budgets(0, limit)
    trees = [forest.take_roots([style]) for style in range(judge.n_styles)]
    points = {final.n_conditions: (final, *scores(pruner.keep(verdict.price, budget), verdict.style))}
    for size in SIZES[: np.searchsorted(SIZES, limit, "right")]:
        keeps = table.keep(forest.n_roots, size)
        style = int(judge.by_style(judge.node_losses, keeps).argmin())
        n_conditions = int(pruner.sizes(keeps)[style])
        if n_conditions not in points:
            points[n_conditions] = trees[style].cut_back(keeps[pruner.roots == style]), *scores(keeps, style)
    chosen, path_scores, losses = zip(*(points[size] for size in sorted(points)), strict=True)
    return SizePath(chosen, np.array(path_scores), np.array(losses), forest.n_roots > judge.n_styles)
