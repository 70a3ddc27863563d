"""The tasks that run on a shard: the codes of some neighbouring partitions. None changes its inputs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree.dask.raw import RowsByColumn, ValuesByColumn, sparse_columns
from fasttree.data.bins import Bins
from fasttree.data.row_sets import RowSet
from fasttree.growth.counting import Counter, line_up
from fasttree.growth.proposals import Nodes, Proposals, Request, Survey
from fasttree.growth.scoring import Scoring
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import NodeTests
from fasttree.model.tree import Tree

# Dask can tell the size of dicts of arrays, and so can spill them to disk.
Order = dict[str, Any]  # "arrays" are counting.RowArrays, with "n_bits" and the latest "nodes"
Known = dict[int, tuple[NDArray[np.int32], NDArray[np.float64]]]  # by column: rows, and their raw values


def join_codes(*blocks: NDArray[Any], n_groups: int) -> NDArray[Any]:
    """The blocks come partition by partition. The result is flat, and padded as the kernels need."""
    n_rows, n_columns = sum(map(len, blocks[::n_groups])), sum(block.shape[1] for block in blocks[:n_groups])
    padded = np.zeros(n_rows * n_columns + native.CODE_PADDING, np.result_type(*blocks[:n_groups]))
    codes, row = padded[: n_rows * n_columns].reshape(n_rows, n_columns), 0
    for start in range(0, len(blocks), n_groups):
        np.concatenate(blocks[start : start + n_groups], axis=1, out=codes[row : row + len(blocks[start])])
        row += len(blocks[start])
    return padded


def join_rows(*parts: RowSet, starts: Sequence[int]) -> RowSet:
    """Each part's rows are numbered on from its start."""
    labels = np.concatenate([part.labels for part in parts])
    positions, bounds = native.group_by_class(labels, len(parts[0].bounds) - 1)
    order = np.concatenate([part.order + np.int32(start) for part, start in zip(parts, starts, strict=False)])
    weights = [part.weights for part in parts if part.weights is not None]
    steps = [part.steps for part in parts if part.steps is not None]
    return RowSet(
        order[positions],
        bounds,
        np.concatenate(weights)[positions] if weights else None,
        parts[0].has_repeats,
        np.concatenate(steps) if steps else None,
        parts[0].n_bits,
    )


def start_order(*row_sets: RowSet) -> Order:
    arrays, roots = line_up(row_sets)
    return {"arrays": arrays, "n_bits": row_sets[0].n_bits, "nodes": roots}


def nodes_of(order: Order) -> Nodes:
    return order["nodes"]


def binned_of(codes: NDArray[Any], bins: Bins, known: Known | None = None) -> native.Binned:
    n_columns = len(bins.kinds)
    raw = sparse_columns((len(codes) - native.CODE_PADDING) // n_columns, n_columns, known or {})
    return native.Binned(raw, bins, False, codes)


def _counter(codes: NDArray[Any], bins: Bins, order: Order, known: Known | None = None) -> Counter:
    binned = binned_of(codes, bins, known)
    arrays = [None if array is None else np.require(array, requirements="W") for array in order["arrays"]]
    return Counter(binned, native.Rows(binned, *arrays, order["n_bits"]), Workers(1))  # type: ignore[arg-type, call-arg]


def split(codes: NDArray[Any], bins: Bins, order: Order, known: Known, places: Any, tests: NodeTests) -> Order:
    order = order | {"arrays": tuple(None if array is None else array.copy() for array in order["arrays"])}
    return order | {"nodes": _counter(codes, bins, order, known).split(order["nodes"].take(places), tests)}


def count_nodes(
    codes: NDArray[Any], bins: Bins, order: Order, known: Known, tree: Tree, first_root: int
) -> NDArray[np.int64]:
    return _counter(codes, bins, order, known).count_nodes(order["nodes"], tree, first_root)


class Extract(NamedTuple):
    """What the choosing needs of a batch of nodes: some histograms, and rows that stand for each."""

    histograms: NDArray[np.integer]
    spans: NDArray[np.intp]  # by row: its node's place in the batch times the classes, plus its class
    codes: NDArray[Any]
    weights: NDArray[np.int64]
    targets: NDArray[np.int64]  # empty unless numeric


def add_histograms(parts: Sequence[Extract]) -> NDArray[np.int64]:
    histograms = parts[0].histograms.astype(np.int64)
    for part in parts[1:]:
        histograms += part.histograms
    return histograms


def join_sampled(parts: Sequence[Extract]) -> list[NDArray[Any]]:
    """All the fields but the histograms."""
    return [np.concatenate(field) for field in list(zip(*parts, strict=True))[1:]]


def join_extracts(*parts: Extract) -> Extract:
    return Extract(add_histograms(parts), *join_sampled(parts))


def extract(
    codes: NDArray[Any],
    bins: Bins,
    order: Order,
    request: Request,
    counted: NDArray[np.intp],
    units_before: NDArray[np.int64],
    scoring: Scoring,
    is_exact: bool,
) -> Extract:
    """A node with no slot gives all its rows. Any other gives those that its search would draw.

    `counted` are the places of the nodes whose histograms are wanted.
    """
    counter, nodes = _counter(codes, bins, order), order["nodes"].take(request.nodes.places)
    (rows, weights, targets), is_large = order["arrays"], request.slots >= 0
    histograms = counter.count_each(order["nodes"].take(counted), int(bins.offsets[-1]))
    if targets is None and weights is None:
        histograms = histograms.astype(np.min_scalar_type(-1 - histograms.max(initial=1)))
    starts, stops = (nodes.spans * ~is_large[:, None, None]).reshape(-1, 2).T
    spans = np.arange(len(starts)).repeat(stops - starts)
    positions = np.arange(len(spans)) + (stops - (stops - starts).cumsum())[spans]
    found = [np.stack([spans, positions, np.ones_like(spans) if weights is None else weights[positions]], axis=1)]
    searched = (is_large & (request.styles["max_test_size"] > 1)).nonzero()[0]
    found.append(native.find_drawn(counter.rows, scoring, request, searched, nodes.spans, units_before, nodes.totals))
    if is_exact and targets is not None:  # the bounds on a bin need the lowest and highest targets
        for node in (is_large & (nodes.sizes > 0)).nonzero()[0]:
            start, stop = nodes.spans[node, 0]
            found += [np.array([[node, start + end(targets[start:stop]), 0]]) for end in (np.argmin, np.argmax)]
    spans, positions, units = np.concatenate(found).T.copy()
    chosen = binned_of(codes, bins).codes[rows[positions]]
    return Extract(histograms, spans, chosen, units, np.empty(0, np.int64) if targets is None else targets[positions])


def survey(
    codes: NDArray[Any], bins: Bins, order: Order, known: Known | None, places: Any, proposals: Proposals
) -> Survey:
    counter, nodes = _counter(codes, bins, order, known), order["nodes"].take(places)
    return counter.survey(nodes, proposals, 0, len(proposals.nodes))


def rows_in_windows(
    codes: NDArray[Any], bins: Bins, order: Order, batches: list[tuple[Any, Proposals]]
) -> RowsByColumn:
    """The raw values that surveys will ask for: those that they sight in a table of zeros."""
    keys = []
    for places, proposals in batches:
        blind = survey(codes, bins, order, None, places, proposals)
        conditions = proposals.tests.starts[:-1].repeat(np.diff(blind.starts)) + blind.sightings["condition"]
        columns = proposals.tests.conditions["column"].astype(np.int64)[conditions]
        keys.append(columns << 32 | order["arrays"][0][blind.sightings["row"]])
    joined = np.sort(np.concatenate(keys))
    joined = joined[np.diff(joined, prepend=-1) > 0]
    firsts = np.flatnonzero(np.diff(joined >> 32, prepend=-1))
    return dict(zip((joined[firsts] >> 32).tolist(), np.split(joined.astype(np.int32), firsts[1:]), strict=False))


def rows_in_cut_bins(codes: NDArray[Any], bins: Bins, order: Order, cut_bins: dict[int, list[int]]) -> RowsByColumn:
    matrix = binned_of(codes, bins).codes
    rows = np.flatnonzero(np.bincount(order["arrays"][0])).astype(np.int32)
    return {column: rows[np.isin(matrix[rows, column], cut)] for column, cut in cut_bins.items()}


def join_values(wanted: RowsByColumn, *blocks: ValuesByColumn) -> Known:
    values: dict[int, list[NDArray[np.float64]]] = {}
    for block in blocks:
        for column, found in block.items():
            values.setdefault(column, []).append(found)
    return {column: (rows, np.concatenate(values[column])) for column, rows in wanted.items() if len(rows)}
