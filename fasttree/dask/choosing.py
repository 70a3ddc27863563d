"""Choosing tests for a level in two rounds. Workers propose from extracts, and place thresholds from surveys."""

from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.dask import shards
from fasttree.dask.counting import SpreadCounter
from fasttree.dask.rounds import FAN_IN, narrow, task
from fasttree.data.bins import Bins
from fasttree.growth.choosing import Chooser
from fasttree.growth.proposals import Choices, Nodes, Proposals, Request, Survey
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings
from fasttree.kernels import native
from fasttree.kernels.workers import Workers
from fasttree.model.node_tests import NodeTests, offsets_of

BATCH_BYTES = 48 << 20
LEAST_BATCH_COST = 50_000_000  # rough nanoseconds
ROW_BYTES = 24  # beside its codes
SIGHTED_BYTES = 2  # a rough share of a sighting, for each row of a node


def blank_table(bins: Bins, codes: NDArray[Any] | None = None) -> native.Binned:
    """A table with no raw values: of these rows of codes, or of none."""
    padding = np.zeros(native.CODE_PADDING, np.uint16 if np.diff(bins.offsets).max() > 256 else np.uint8)
    return shards.binned_of(padding if codes is None else np.append(codes, padding), bins)


def _propose(
    bins: Bins,
    histograms: NDArray[np.int64],
    *parts: shards.Extract,
    request: Request,
    scoring: Scoring,
    search: SearchSettings,
) -> Proposals:
    (spans, codes, weights, targets), shape = shards.join_sampled(parts), request.nodes.spans.shape
    order, bounds = native.group_by_class(spans, shape[0] * shape[1])
    binned = blank_table(bins, codes)
    rows = native.Rows(binned, order, weights[order], targets[order] if scoring.is_numeric else None, scoring.n_bits)
    nodes = Nodes.of(np.stack([bounds[:-1], bounds[1:]], axis=1).reshape(shape), request.nodes.totals)
    return Chooser(binned, scoring, search, Workers(1)).propose(rows, histograms, replace(request, nodes=nodes))


def _join_surveys(*parts: Survey) -> Survey:
    """Sightings stay in order of proposal, and rows of different parts get different numbers."""
    renumbered, n_rows = [], 0
    for part in parts:
        renumbered.append(part.sightings.copy())
        rows, places = np.unique(part.sightings["row"], return_inverse=True)
        renumbered[-1]["row"] = n_rows + places
        n_rows += len(rows)
    owners = np.concatenate([np.arange(len(part.yes)).repeat(np.diff(part.starts)) for part in parts])
    order, starts = native.group_by_class(owners, len(parts[0].yes))
    return Survey(np.sum([part.yes for part in parts], axis=0), starts, np.concatenate(renumbered)[order])


def _settle(
    bins: Bins, *parts: Survey, request: Request, proposals: Proposals, scoring: Scoring, search: SearchSettings
) -> Choices:
    proposals, merits = deepcopy(proposals), np.empty(len(proposals.nodes))
    survey = Survey(proposals.yes, offsets_of(np.zeros(len(merits), np.int64)), np.empty(0, native.SIGHTING))
    if parts:
        survey = _join_surveys(*parts)
        survey = replace(survey, yes=np.where(proposals.yes[:, :1] < 0, survey.yes, proposals.yes))
    chooser = Chooser(blank_table(bins), scoring, search, Workers(1))
    if len(merits):
        chooser.place(request, proposals, 0, survey, merits)
    return chooser.pick(request, proposals, merits)


def _columns_to_read(proposals: Proposals, bins: Bins) -> set[int]:
    """Those with a window that holds a bin of several values."""
    columns, low, high = proposals.tests.conditions["column"], proposals.windows["low"], proposals.windows["high"]
    mixed_so_far = offsets_of(np.isnan(bins.only_values))
    has_mixed = mixed_so_far[bins.offsets[columns] + high + 1] > mixed_so_far[bins.offsets[columns] + low]
    return set(columns[(low > 0) & has_mixed & (proposals.yes[:, 0] < 0).repeat(proposals.tests.sizes)].tolist())


class SpreadChooser(Chooser):
    def choose(self, counter: Any, request: Request) -> Choices:
        assert isinstance(counter, SpreadCounter)
        table, settings = counter.table, {"scoring": self.scoring, "search": self.search}
        if not len(request.nodes):
            no_rows = native.Rows(blank_table(table.bins), np.empty(0, np.int32), None)
            return self.pick(request, self.propose(no_rows, np.empty((0, 1, 1), np.int64), request), np.empty(0))
        starts, batches = self._divide(counter, request)
        tasks = []
        for batch in batches:
            histograms, parts = counter.extract(batch, self.scoring, self.search.is_exact)
            tasks += [histograms, task(_propose, table.held_bins, histograms, *parts, request=batch, **settings)]
        kept = table.rounds.keep(tasks)
        for batch, histograms in zip(batches, kept[::2], strict=True):
            counter.remember(batch, histograms)
        proposed: list[Proposals] = table.rounds.run(kept[1::2])
        surveyed = [(batch.nodes.places, found) for batch, found in zip(batches, proposed, strict=True)]
        columns = set().union(*(_columns_to_read(found, table.bins) for found in proposed))
        counter.fetch(shards.rows_in_windows, columns, batches=surveyed)
        choices = []
        for batch, (places, found) in zip(batches, surveyed, strict=True):
            given = settings | {"request": batch, "proposals": found}
            if (found.yes[:, 0] < 0).any():
                parts = narrow(_join_surveys, counter.on_shards(shards.survey, places=places, proposals=found))
                choices.append(task(_settle, table.held_bins, *parts, **given))
            else:
                choices.append(_settle(table.bins, **given))  # type: ignore[arg-type]
        choices = table.rounds.run(choices)
        return Choices(
            NodeTests.join([found.tests for found in choices]),
            np.concatenate([start + found.nodes for start, found in zip(starts, choices, strict=True)]),
            np.concatenate([found.merits for found in choices]),
            np.concatenate([found.yes for found in choices]),
        )

    def _divide(self, counter: SpreadCounter, request: Request) -> tuple[list[int], list[Request]]:
        """Batches of nodes, and where each starts. A node gets a slot if its histograms are smaller than its rows."""
        table, sizes = counter.table, request.nodes.sizes
        row_bytes = len(table.bins.kinds) + ROW_BYTES
        n_counts = (2 if self.scoring.is_numeric else request.nodes.spans.shape[1]) * int(table.bins.offsets[-1])
        sampled = request.sample_sizes * (request.styles["max_test_size"] > 1)
        is_large = (sizes - sampled) * row_bytes > 4 * n_counts * len(table.codes)
        n_bytes = np.where(
            is_large, sampled * row_bytes + 8 * n_counts * min(len(table.codes), FAN_IN), sizes * row_bytes
        )
        costs = self.estimate_costs(replace(request, slots=is_large - 1))
        n_parallel = min(table.rounds.n_threads, costs.sum() / LEAST_BATCH_COST)
        loads = np.maximum((n_bytes + SIGHTED_BYTES * sizes) / BATCH_BYTES, costs / max(costs.sum(), 1) * n_parallel)
        starts = np.flatnonzero(np.diff(np.floor(loads.cumsum() - loads), prepend=-1)).tolist()
        batches = []
        for start, stop in pairwise([*starts, len(sizes)]):
            part = np.arange(start, stop)
            slots = np.where(is_large[part], is_large[part].cumsum() - 1, -1)
            fields = request.seeds[part], request.styles[part], request.sample_sizes[part]
            batches.append(Request(request.nodes.take(part), slots, *fields))
        return starts, batches
