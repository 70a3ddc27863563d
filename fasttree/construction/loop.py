"""The loop that every method shares: learn a tree, propose features, score them, and keep the best."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fasttree.construction.bit_rows import gains
from fasttree.construction.expressions import Expression
from fasttree.construction.workshop import Trial, Workshop
from fasttree.growth.pruning import LEAST_SAVED_BITS
from fasttree.kernels import native

Proposer = Callable[[Workshop, Trial], Iterable[Expression]]

PATIENCE = 4  # rounds in a row that may fail to give a clearly better tree
LEAST_PROGRESS = 0.5  # conditions' worth of bits
MOST_PRIMITIVES = 256  # in one feature, written out in full
LITERALS_AT_ONCE = 256


@dataclass(frozen=True)
class Method:
    propose: Proposer
    reads_paths: bool = True
    max_rounds: int = 30
    max_size: int = 8
    max_features: int = 256
    positions: str = "fringe"


def _fingerprint(shop: Workshop, feature: Expression) -> int:
    """The same for features with the same values or opposite ones."""
    if not feature.is_boolean:
        return hash(shop.rows.by_row(shop.evaluator.values(feature)).tobytes())
    return _fingerprint_of_mask(shop, shop.evaluator.mask(feature))


def _fingerprint_of_mask(shop: Workshop, mask: Any) -> int:
    return hash((mask ^ shop.rows.valid if mask[0] & np.uint64(1) else mask).tobytes())


def _primitive_fingerprints(shop: Workshop) -> set[int]:
    found = {_fingerprint_of_mask(shop, shop.rows.valid)}
    for start in range(0, len(shop.pool), LITERALS_AT_ONCE):
        masks = shop.pool.masks(np.arange(start, min(start + LITERALS_AT_ONCE, len(shop.pool)), 2))
        found.update(_fingerprint_of_mask(shop, mask) for mask in masks)
    return found


def _novel(shop: Workshop, proposals: Iterable[Expression], taken: set[int]) -> list[Expression]:
    """The allowed proposals that are neither constant nor a copy. Of several alike, the smallest stays."""
    wanted = [each for each in dict.fromkeys(proposals) if not each.condition and each.size <= MOST_PRIMITIVES]
    wanted = [each for each in wanted if shop.settings.allows(each)]
    shop.evaluator.prepare(wanted)
    smallest: dict[int, Expression] = {}
    for feature in sorted(wanted, key=lambda each: each.size):
        smallest.setdefault(_fingerprint(shop, feature), feature)
    kept = {feature for key, feature in smallest.items() if key not in taken}
    return [feature for feature in wanted if feature in kept]


def _best(shop: Workshop, features: list[Expression], used: list[Expression]) -> list[Expression]:
    """As many as there is room for: those that the last tree used, then by information gain on all the rows.

    Numeric features keep the order in which they were proposed.
    """
    if len(features) <= shop.settings.max_features:
        return features
    scores = np.zeros(len(features))
    if all(feature.is_boolean for feature in features):
        scores = gains(shop.rows.weigh_by_class(shop.evaluator.masks(features)), shop.totals)
    ranks = np.lexsort((-scores, np.array([feature not in used for feature in features])))
    return [features[index] for index in np.sort(ranks[: shop.settings.max_features])]


def construct(shop: Workshop, method: Method, prunes: bool, report: Callable[[float], None]) -> list[Expression]:
    """The features that the best round's tree uses, or if not `prunes`, all those of the last round."""
    if not len(shop.pool) or np.count_nonzero(shop.totals) < 2:
        return []
    primitives = _primitive_fingerprints(shop)
    trial = best = shop.try_out([])
    failures = 0
    for done in range(shop.settings.max_rounds):
        report(done / shop.settings.max_rounds)
        taken = primitives | {_fingerprint(shop, feature) for feature in trial.features}
        found = _novel(shop, method.propose(shop, trial), taken)
        # Where pruning leaves nothing to go on, as in a parity, the branches that it cut may still hold clues.
        if method.reads_paths and (failures or not found) and trial.grown.n_nodes > trial.tree.n_nodes:
            found = _novel(shop, [*found, *method.propose(shop, replace(trial, tree=trial.grown))], taken)
        features = _best(shop, trial.features + found, trial.used)
        if features == trial.features:
            break
        shop.evaluator.forget_all_but(features)
        trial = shop.try_out(features)
        failures = 0 if trial.cost < best.cost - LEAST_PROGRESS * shop.price else failures + 1
        best = trial if trial.cost < best.cost - 1e-6 else best
        if failures == PATIENCE:
            break
    if not prunes:
        return trial.features
    # To be told from chance, each condition must pay in full, and a bit for its place in the expression.
    full_cost = best.cost + (shop.pool.price + 1 - shop.price) * best.size
    return best.used if full_cost < native.entropies(shop.totals[None])[0] - LEAST_SAVED_BITS else []
