"""Mitchell's version spaces, over conjunctions that give each column one value or any."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

# The (column, code) of each value that a row must have, in order of column. None is the empty hypothesis.
Hypothesis: TypeAlias = tuple[tuple[int, int], ...] | None
Codes: TypeAlias = NDArray[np.uint16]  # by column and row; 0 is missing, and meets only "any"

MOST_LISTED = 1_000_000


def find_s(positives: Codes) -> Hypothesis:
    if not positives.shape[1]:
        return None
    first = positives[:, 0]
    columns = np.flatnonzero((positives == first[:, None]).all(axis=1) & (first > 0))
    return tuple(zip(columns.tolist(), first[columns].tolist(), strict=True))


def matches(hypothesis: Hypothesis, rows: Codes) -> NDArray[np.bool_]:
    found = np.full(rows.shape[1], hypothesis is not None)
    for column, code in hypothesis or ():
        found &= rows[column] == code
    return found


def _in_order(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    return sorted(hypotheses, key=lambda each: (each is None, len(each or ()), each))


def general_boundary(specific: Hypothesis, negatives: Codes, n_values: Sequence[int], most: int) -> list[Hypothesis]:
    """Candidate Elimination's G, given that S is final and excludes each negative.

    The negatives nearest to S go first, since they leave the fewest ways to specialise.
    """
    pairs = specific
    if pairs is None:
        pairs = tuple((column, code) for column, n in enumerate(n_values) for code in range(1, n + 1))
    columns, codes = np.array(pairs, np.intp).reshape(-1, 2).T
    excluding = negatives[columns] != codes[:, None].astype(np.uint16)  # by pair and row
    distances, pending = excluding.sum(axis=0), np.arange(negatives.shape[1])
    pending = pending[distances.argsort(kind="stable")]
    members = [frozenset[int]()]
    while len(pending) and members:
        ways = frozenset(np.flatnonzero(excluding[:, pending[0]]).tolist())
        kept = [member for member in members if member & ways]
        # A specialisation can be less general only than a kept member that excludes the row by the same pair alone.
        rivals: dict[int, list[frozenset[int]]] = {}
        for member in kept:
            if len(shared := member & ways) == 1:
                rivals.setdefault(min(shared), []).append(member - shared)
        for member in [member for member in members if not member & ways]:
            taken = {pairs[way][0] for way in member}
            for way in ways:
                if pairs[way][0] not in taken and not any(rival <= member for rival in rivals.get(way, ())):
                    kept.append(member | {way})
            if len(kept) > most:
                raise ValueError(
                    f"The general boundary has grown past max_boundary={most:,} hypotheses. "
                    "Raise max_boundary, give more positive rows or fewer columns, or use method='find_s'."
                )
        members = kept
        # A row that each of these ways excludes too is dealt with.
        pending = pending[~excluding[np.ix_(sorted(ways), pending)].all(axis=0)]
    return _in_order([tuple(pairs[way] for way in sorted(member)) for member in members]) or [None]


def count_hypotheses(n_values: Sequence[int]) -> int:
    return 1 + math.prod(n + 1 for n in n_values)


def list_then_eliminate(positives: Codes, negatives: Codes, n_values: Sequence[int]) -> list[Hypothesis]:
    """Every hypothesis that gets every row right."""
    if count_hypotheses(n_values) > MOST_LISTED:
        raise ValueError(
            f"These columns allow more than {MOST_LISTED:,} hypotheses, which is too many to list. "
            "Use method='candidate_elimination'."
        )
    sizes = np.array(n_values, np.int64) + 1
    strides = np.append(1, sizes.cumprod()[:-1])

    def count_matches(rows: Codes) -> NDArray[np.int64]:
        """By hypothesis, numbered by its codes with 0 for "any"."""
        counts = np.bincount(strides @ rows, minlength=sizes.prod())
        for size, stride in zip(sizes, strides, strict=True):
            by_code = counts.reshape(-1, size, stride)
            by_code[:, 0] = by_code.sum(axis=1)
        return counts

    numbers = np.flatnonzero((count_matches(positives) == positives.shape[1]) & (count_matches(negatives) == 0))
    listed = (numbers[:, None] // strides % sizes).tolist()
    survivors: list[Hypothesis] = [tuple((column, code) for column, code in enumerate(row) if code) for row in listed]
    return _in_order(survivors + [None] * (not positives.shape[1]))


def most_general(space: list[Hypothesis]) -> list[Hypothesis]:
    """A version space has no gaps, so a member is most general if dropping any one value leads out of it."""
    known = set(space)
    found: list[Hypothesis] = [
        each
        for each in space
        if each is not None and not any(each[:i] + each[i + 1 :] in known for i in range(len(each)))
    ]
    return found or [None]
