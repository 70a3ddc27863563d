"""M5': preparing the columns, sharing the growth among threads, and making a Tree of the result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fasttree.data.schema import Kind
from fasttree.kernels import native
from fasttree.linear.labels import rank_labels
from fasttree.linear.problem import Problem, describe_columns, scales_of
from fasttree.linear.terms import Terms, read_entries
from fasttree.model.node_tests import Condition, NodeTests, offsets_of
from fasttree.model.tree import Tree

LEAST_GAP = 1e-6
SMOOTHING_ROWS = 15
N_LIMBS = 32
LEAST_LIMB_CELLS = 16_384
_TIMES = (Kind.DATE, Kind.ZONED_DATE, Kind.DURATION)


@dataclass(frozen=True)
class M5Settings:
    fits_models: bool
    prunes: bool
    smooths: bool
    least_rows: int  # to split
    takes_square_roots: bool


class Plan(NamedTuple):
    """What native.M5Limb reads."""

    splitter: native.M5Splitter
    regressors: native.Design
    first_terms: NDArray[np.int32]
    deviation: float
    least_weight: float
    fits_models: bool
    prunes: bool


@dataclass(frozen=True)
class Encoding:
    splitters: Terms  # each column that varies, with a category as its rank
    regressors: Terms  # the same, scaled, and with a category as cumulative terms
    first_terms: NDArray[np.int32]  # by splitter: its first regressor
    gaps: NDArray[np.float64]  # by splitter: how far apart the values beside a cut must be
    fills: NDArray[np.float64]  # by column: the mean, or the commonest code


def _encode(problem: Problem, fits_models: bool) -> Encoding:
    numbers, n_columns = problem.number_columns, problem.schema.n_columns
    facts = np.zeros(n_columns, native.COLUMN_FACTS)
    facts[numbers] = describe_columns(problem.cells, numbers, problem.workers)
    if fits_models:
        problem.refuse_infinities(numbers, facts[numbers])
    n_terms = ((facts["low"] < facts["high"]) | (facts["n_infinite"] > 0)).astype(np.intp)
    fills, ranks = facts["mean"].copy(), {}
    for column in problem.schema.categories:
        if (ranking := rank_labels(problem, column, fills_first=True)) is not None:
            ranks[column], fills[column], n_terms[column] = ranking.ranks, ranking.mode, len(ranking.weights) - 1
            facts["high"][column] = 1

    columns = np.flatnonzero(n_terms)
    splitters, regressors = Terms.of(columns, ranks), Terms.cumulative(n_terms, ranks)
    is_number = splitters.readings["first_rank"] < 0
    splitters.readings["fill"] = fills[columns]
    splitters.readings["skips_zeros"] = is_number & (2 * facts["n_not_zero"][columns] <= problem.cells.n_rows)
    readings = regressors.readings
    readings["fill"], readings["scale"] = fills[readings["column"]], scales_of(facts)[readings["column"]]
    for column, by_code in ranks.items():
        is_own = readings["column"] == column
        readings["fill"][is_own] = by_code[0] >= readings["least"][is_own]

    # The second limit leaves some cuts in a column of millions of evenly spaced values.
    halves = (facts["high"] / 2 - facts["low"] / 2)[columns]
    gaps = np.minimum(2 * LEAST_GAP * halves.clip(max=0.5), halves / problem.cells.total_weight)
    first_terms = offsets_of(n_terms)[columns].astype(np.int32)
    return Encoding(splitters, regressors, first_terms, gaps.clip(np.nextafter(0, 1)), fills)


def _grow(
    problem: Problem, encoding: Encoding, settings: M5Settings, report: Callable[[float], None]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The top of the tree is split a level at a time, and then each thread takes whole subtrees."""
    workers, n_rows, y_scale = problem.workers, problem.cells.n_rows, problem.y_scale
    design, deviation = encoding.splitters.design(problem.cells), problem.target["deviation"] * y_scale
    starts, values, slots = read_entries(design, workers, sorts=True)
    splitter = native.M5Splitter(
        design,
        values,
        slots,
        encoding.gaps,
        problem.y * y_scale,
        problem.weights,
        settings.takes_square_roots,
        deviation * deviation,
    )
    plan = Plan(
        splitter,
        encoding.regressors.design(problem.cells),
        encoding.first_terms,
        deviation,
        settings.least_rows - 1e-9,
        settings.fits_models,
        settings.prunes,
    )
    cells_a_row, n_terms = 2 + starts[-1] / n_rows, min(len(encoding.regressors.readings), native.MAX_NODE_TERMS)
    largest_limb = max(n_rows / N_LIMBS, LEAST_LIMB_CELLS / cells_a_row)

    def for_each(limbs: list[native.M5Limb], work: Callable[[native.M5Limb], Any], cost_of_a_row: float) -> list[Any]:
        costs = cost_of_a_row * np.array([limb.n_rows for limb in limbs])
        parts = workers.share(lambda start, stop: [work(limb) for limb in limbs[start:stop]], costs)
        return [result for part in parts for result in part]

    root = native.M5Limb.root(plan, starts, workers.stop)
    limbs, small, levels, finished = [root], [], [], []
    while limbs:
        small += [limb for limb in limbs if limb.n_rows <= largest_limb]
        large = [limb for limb in limbs if limb.n_rows > largest_limb]
        forked = zip(large, for_each(large, native.M5Limb.fork, 6 * cells_a_row), strict=True)
        levels.append({limb: children for limb, children in forked if children})
        limbs = [child for children in levels[-1].values() for child in children]

    def finish(limb: native.M5Limb) -> None:
        limb.finish()
        finished.append(limb.n_rows)
        report(0.2 + 0.75 * sum(finished) / n_rows)

    model_cost = settings.fits_models * n_terms * (10 + n_terms / 8)
    for_each(small, finish, 100 * cells_a_row + model_cost)
    children_of = {limb: children for level in levels for limb, children in level.items()}
    for level in reversed(levels):
        for_each(list(level), lambda limb: limb.join(*children_of.pop(limb)), model_cost / 4)
    return root.results()


def _place_tests(problem: Problem, encoding: Encoding, splits: NDArray[Any]) -> NodeTests:
    """A row passes if it is at most the threshold, or for a category, has one of the lower ranks."""
    readings, low, high = encoding.splitters.readings[splits["splitter"]], splits["low"], splits["high"]
    columns, is_number = readings["column"], readings["first_rank"] < 0
    with np.errstate(invalid="ignore"):
        middles = low / 2 + high / 2
    is_time = np.isin(columns, [column for column, kind in problem.schema.kinds.items() if kind in _TIMES])
    middles[is_time] = np.floor(middles[is_time])
    thresholds = np.where((low <= middles) & (middles < high), middles, low)

    # Tests on one regressor differ just in their thresholds.
    tested = encoding.first_terms[splits["splitter"]] + np.where(is_number, 0, low).astype(np.int32)
    distinct, inverse = np.unique(tested, return_inverse=True)
    terms, conditions = encoding.regressors, []
    for fill, column, least in terms.readings[distinct][["fill", "column", "least"]].tolist():
        codes = terms.codes_ranked(column, 0, least - 1) if column in terms.rank_slices else None
        conditions.append((1, [Condition(column, 0.0, codes, False, fill == 0)]))
    n_codes = np.zeros(problem.schema.n_columns, np.int64)
    n_codes[list(terms.rank_slices)] = [ranks.stop - ranks.start for ranks in terms.rank_slices.values()]
    tests = NodeTests.of(conditions, n_codes).take(inverse)
    tests.conditions["threshold"][is_number] = thresholds[is_number]
    tests.conditions["with_missing"][is_number] = (readings["fill"] <= thresholds)[is_number]
    return tests


def _mix_of_models(tree: Tree, smooths: bool) -> sparse.csr_array:
    """By node and node: each leaf's share of its own model and its ancestors'."""
    parents, weights = tree.parents(), tree.class_weights[:, 0]
    leaves = nodes = np.flatnonzero(tree.first_child < 0)
    kept = weights / (weights + SMOOTHING_ROWS * smooths)
    # What is left of a node's smoothed prediction when it reaches the root.
    reaching = np.ones(tree.n_nodes)
    for level in tree.levels()[1:]:
        reaching[level] = reaching[parents[level]] * kept[level]
    parts = [(reaching[leaves], leaves, leaves)]
    while smooths and nodes.any():
        leaves, nodes = leaves[nodes > 0], nodes[nodes > 0]
        parts.append((reaching[parents[nodes]] * (1 - kept[nodes]), leaves, parents[nodes]))
        nodes = parents[nodes]
    shares, rows, columns = map(np.concatenate, zip(*parts, strict=True))
    return sparse.csr_array((shares, (rows, columns)), (tree.n_nodes, tree.n_nodes))


def fit_model_tree(problem: Problem, settings: M5Settings, report: Callable[[float], None]) -> Tree:
    encoding, y_scale = _encode(problem, settings.fits_models), problem.y_scale
    nodes, found = _grow(problem, encoding, settings, report)
    readings = encoding.regressors.readings
    slopes = sparse.csr_array(
        (found["slope"].copy(), found["term"].copy(), offsets_of(nodes["n_slopes"])), (len(nodes), len(readings))
    )
    by_level = nodes["depth"].argsort(kind="stable")
    nodes, slopes = nodes[by_level], slopes[by_level]
    is_split, weights, means = nodes["splitter"] >= 0, nodes["weight"], nodes["mean"]
    n_rows = (weights.round() if problem.has_repeats else nodes["n_rows"]).astype(np.int64)
    tests = _place_tests(problem, encoding, nodes[is_split])
    tree = Tree.from_splits(is_split, tests, n_rows, weights[:, None].copy())

    mix = _mix_of_models(tree, settings.smooths)
    slopes = (mix @ slopes).sorted_indices()
    with np.errstate(over="ignore"):
        slopes.data = slopes.data * readings["scale"][slopes.indices] / y_scale
        # The shares sum to 1 only roughly, so a large common part stays out of the mix.
        centre = means[0] * settings.smooths
        intercepts = np.where(is_split, means, centre + mix @ (nodes["intercept"] - centre)) / y_scale
    used = np.union1d(tests.conditions["column"], readings["column"][np.flatnonzero(np.bincount(slopes.indices))])
    fills = dict(zip(used.tolist(), encoding.fills[used].tolist(), strict=True))
    fills.update({column: int(fills[column]) for column in problem.schema.categories if column in fills})
    return replace(
        tree,
        predictions=means / y_scale if settings.fits_models else intercepts,
        moments=np.column_stack([means, np.sqrt(nodes["squares"] / weights)]) / y_scale,
        equations=encoding.regressors.to_equations(intercepts, slopes.indptr, slopes.indices, slopes.data, fills),
    )
