"""From itemsets to the rules that pass a threshold and the filters, in order of merit."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.kernels import native
from fasttree.mining.baskets import as_list
from fasttree.mining.collection import Itemsets
from fasttree.mining.metrics import Floats, RuleCounts, p_values

# Supports in a frame are rounded shares, so a rule that is exactly on the threshold can compute a hair below it.
SLACK = 1e-13


@dataclass(frozen=True)
class Side:
    """What the antecedent or the consequent may hold, must hold, and how much."""

    name: str
    allowed: Any
    required: Any
    longest: int | None


@dataclass(frozen=True)
class Criteria:
    metrics: dict[str, Callable[[RuleCounts], Floats]]
    metric: str
    threshold: float
    sides: tuple[Side, Side]
    significance: float | None
    n_best: int | None
    most_rules: int


@dataclass(frozen=True)
class Rules:
    """A row of `parts` is a rule as `RuleSplitter.split` gives it, with positions in `itemsets`."""

    itemsets: Itemsets
    parts: NDArray[np.int64]
    criteria: Criteria

    def __len__(self) -> int:
        return len(self.parts)

    @property
    def counts(self) -> RuleCounts:
        both, antecedent, consequent = (self.itemsets.counts[part].astype(float) for part in self.parts.T[:3])
        return RuleCounts(both, antecedent, consequent, self.itemsets.n_baskets)

    def measure(self) -> dict[str, Floats]:
        counts = self.counts
        return {name: metric(counts) for name, metric in self.criteria.metrics.items()}

    def ranked(self) -> "Rules":
        """By metric and then count. Ties fall as in Weka: by itemset, and then by how it would be split."""
        counts, starts = self.counts, self.itemsets.starts
        scores = self.criteria.metrics[self.criteria.metric](counts)
        whole, _, consequent, mask = self.parts.T
        grows_consequents = self.criteria.metric == "confidence" and self.criteria.significance is None
        turns = starts[consequent + 1] - starts[consequent] if grows_consequents else -mask
        order = np.lexsort((turns, whole, -counts.both, -scores))
        return Rules(self.itemsets, self.parts[order[: self.criteria.n_best]], self.criteria)

    def to_frame(self) -> pd.DataFrame:
        # Rules share their sides, so each frozenset is made once.
        is_used = np.zeros(len(self.itemsets), bool)
        is_used[self.parts[:, 1:3]] = True
        sets = np.empty(len(is_used), object)
        sets[is_used] = self.itemsets.as_sets(np.flatnonzero(is_used))
        sides = {
            name: pd.Series(sets[self.parts[:, side]], dtype=object, copy=False)
            for side, name in [(1, "antecedents"), (2, "consequents")]
        }
        return pd.DataFrame(sides | self.measure(), copy=False)


def _named_items(itemsets: Itemsets, names: Any, parameter: str, takes_columns: bool) -> set[Hashable]:
    vocabulary = itemsets.vocabulary
    known = set(itemsets.labels if vocabulary is None else vocabulary.labels)
    columns = vocabulary.columns if vocabulary is not None and takes_columns else {}
    names = as_list(names)
    unknown = [name for name in names if name not in known and name not in columns]
    # A frame of itemsets says nothing of the items that were not frequent.
    if unknown and (vocabulary is not None or (known and len(unknown) == len(names))):
        examples = ", ".join(map(repr, (itemsets.labels if vocabulary is None else vocabulary.labels)[:3]))
        raise ValueError(f"{parameter} names {unknown[0]!r}, which is not an item. Items are named like {examples}.")
    return {item for name in names for item in columns.get(name, [name])}


def _open_splitter(itemsets: Itemsets, sides: tuple[Side, Side]) -> native.RuleSplitter | None:
    """None if a required item is not frequent."""

    def flags(items: set[Hashable]) -> NDArray[np.bool_]:
        return np.fromiter(map(items.__contains__, itemsets.labels), bool, len(itemsets.labels))

    may, must = np.ones((2, len(itemsets.labels)), bool), np.zeros((2, len(itemsets.labels)), bool)
    is_possible = True
    for index, side in enumerate(sides):
        if side.allowed is not None:
            may[index] = flags(_named_items(itemsets, side.allowed, f"{side.name}s", takes_columns=True))
        if side.required is not None:
            required = _named_items(itemsets, side.required, f"{side.name}_has", takes_columns=False)
            must[index] = flags(required)
            is_possible &= must[index].sum() == len(required)
    if not is_possible:
        return None
    may_precede, may_follow = (may | must) & ~must[::-1]
    first, second = (side.longest or native.LONGEST_RULE for side in sides)
    counts = itemsets.counts.astype(float)
    return native.RuleSplitter(
        itemsets.starts, itemsets.items, counts, may_precede, may_follow, must[0] | must[1], first, second
    )


def _lacks_subsets(items: list[Hashable]) -> ValueError:
    return ValueError(
        f"Rules need the support of every subset of each itemset, but {set(items)} or a subset of it is not listed. "
        "Pass all the frequent itemsets, and filter the rules instead."
    )


def find_rules(
    itemsets: Itemsets, criteria: Criteria, most_count: float, report: Callable[[float], None] = lambda share: None
) -> Rules:
    if itemsets.kind != "all":
        raise ValueError(f"Rules need all the frequent itemsets, not only the {itemsets.kind} ones. Use kind='all'.")
    itemsets = itemsets.sorted(across_sets=True)
    if len(itemsets) and itemsets.starts[-1] - itemsets.starts[-2] > native.LONGEST_RULE:
        raise _lacks_subsets([itemsets.labels[item] for item in itemsets.items[-3:]])
    splitter = _open_splitter(itemsets, criteria.sides)
    least = criteria.threshold * (1 - np.sign(criteria.threshold) * SLACK) - SLACK * (criteria.threshold == 0)
    by_confidence = criteria.metric == "confidence"
    batches, n_rules, first, count_to_pass = [np.empty((0, 4), np.int64)], 0, 0, 0.0
    while splitter is not None and first < len(itemsets):
        try:
            parts, first = splitter.split(first, least * (1 - SLACK) if by_confidence else 0, count_to_pass)
        except KeyError as error:
            raise _lacks_subsets([itemsets.labels[item] for item in error.args[0]]) from None
        counts = Rules(itemsets, parts, criteria).counts
        is_kept = (criteria.metrics[criteria.metric](counts) >= least) & (counts.both <= most_count)
        if criteria.significance is not None:
            is_kept[is_kept] = p_values(Rules(itemsets, parts[is_kept], criteria).counts) <= criteria.significance
        batches.append(parts[is_kept])
        n_rules += len(batches[-1])
        if criteria.n_best is not None and n_rules >= 2 * criteria.n_best:
            best = Rules(itemsets, np.concatenate(batches), criteria).ranked()
            batches, n_rules = [best.parts], len(best)
            least = criteria.metrics[criteria.metric](best.counts)[-1]
            if by_confidence and least == 1:  # only a higher count can now beat the last rule
                count_to_pass = best.counts.both[-1]
        if min(n_rules, criteria.n_best or n_rules) > criteria.most_rules:
            raise ValueError(
                f"There are more than max_rules={criteria.most_rules:,} rules. Raise min_threshold or min_support, "
                "set max_consequent_len, ask for the best few, or raise max_rules."
            )
        report(first / len(itemsets))
    return Rules(itemsets, np.concatenate(batches), criteria).ranked()
