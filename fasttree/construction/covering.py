"""Covering classes with terms, one after another, to make a list of rules."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from fasttree.construction import terms
from fasttree.construction.bit_rows import BitRows, Mask
from fasttree.construction.evaluation import Evaluator
from fasttree.construction.expressions import Expression, merged
from fasttree.construction.literals import Literals
from fasttree.growth.pruning import LEAST_SAVED_BITS
from fasttree.kernels import native

# From the positive and negative rows, the positives that may still start a term, and a literal's price: some terms.
Grower = Callable[[Literals, Mask, Mask, float], list[list[int]]]

DOUBT = 3.0  # keeps a pruned list from starting its terms with literals that are pure on a handful of rows
PATIENCE = 16  # terms in a row that may fail to pay, before a class is given up
# Set by cross-validation over data sets. A literal of a small table pays less than the bits that name it.
LEAST_PRICE_SHARE, FULL_PRICE_ROWS = 0.45, 3000


def greedy3_terms(pool: Literals, sides: Mask, untried: Mask, price: float) -> list[list[int]]:
    return [terms.grow_by_purity(pool, np.stack([untried, sides[1]]), DOUBT if price else 0)]


def aq_terms(pool: Literals, sides: Mask, untried: Mask, price: float, width: int) -> list[list[int]]:
    """The seed is an untried positive that the most telling literals lead to, and so is seldom a mislabelled row."""
    seed = untried.copy()
    for literal in _telling_literals(pool, np.stack([untried, sides[1]])):
        if (narrower := seed & pool.masks([literal])[0]).any():
            seed = narrower
    return terms.grow_star(pool, sides, _first_in_order(pool, seed), width, price)


def _telling_literals(pool: Literals, sides: Mask, n_wanted: int = 8) -> list[int]:
    positive, negative = pool.weigh(sides)
    leads = positive / positive[:2].sum() - negative / max(negative[:2].sum(), 1e-300)
    return np.argsort(-leads, kind="stable")[:n_wanted].tolist()


def _first_in_order(pool: Literals, rows: Mask) -> Mask:
    """One of the rows, chosen by its values and not by its place in the table."""
    while True:
        met, failed = pool.weigh(rows[None])[0].reshape(-1, 2).T
        if not (is_parting := (met > 0) & (failed > 0)).any():
            seed, word = np.zeros_like(rows), int(rows.argmax())
            seed[word] = int(rows[word]) & -int(rows[word])
            return seed
        cut = int(np.where(is_parting, np.maximum(met, failed) - np.minimum(met, failed), np.inf).argmin())
        rows = rows & pool.masks([2 * cut + int(failed[cut] > met[cut])])[0]


def price_of_a_literal(pool: Literals) -> float:
    n_rows = float(pool.rows.weigh(pool.rows.valid))
    return pool.price * float(np.clip(np.sqrt(n_rows / FULL_PRICE_ROWS), LEAST_PRICE_SHARE, 1))


@dataclass(frozen=True)
class Rule:
    conditions: list[Expression]
    label: int
    weight: float  # of the rows of its class that it is the first to cover


@dataclass
class _Cover:
    """Rules in order, as far as they have been found."""

    rows: BitRows
    remaining: Mask
    rules: list[Rule] = field(default_factory=list)
    size: int = 0
    entropy: float = 0.0  # of the rows that the rules cover

    def add(self, rule: Rule, covered: Mask) -> None:
        self.rules.append(rule)
        self.size += len(rule.conditions)
        self.entropy += self._entropy_of(covered)
        self.remaining = self.remaining & ~covered

    def cost(self, price: float, is_finished: bool) -> float:
        """In bits. Further rules can only raise the cost of an unfinished cover."""
        return price * self.size + self.entropy + is_finished * self._entropy_of(self.remaining)

    def _entropy_of(self, mask: Mask) -> float:
        return float(native.entropies(self.rows.weigh_by_class(mask[None]))[0])


def best_term(pool: Literals, grown: list[list[int]], sides: Mask, price: float) -> terms.Term | None:
    """The best of some terms once they are pruned, if any is worth its price."""
    pruned = [terms.prune(pool, term, sides, price) for term in grown[-3:]]
    covered, totals = pool.rows.weigh(np.array([term.covered for term in pruned])), pool.rows.weigh(sides)
    sizes = np.array([len(term.literals) for term in pruned])
    if not price:
        is_sound = (covered[:, 0] > covered[:, 1]) & (sizes > 0)
        return pruned[np.lexsort((sizes, -covered[:, 0], covered[:, 1], ~is_sound))[0]] if is_sound.any() else None
    best = pruned[int((terms.merits(covered, totals) - price * sizes).argmax())]
    best = terms.widen(pool, terms.narrow(pool, best, sides, price), sides, price)
    return best if terms.merits(pool.rows.weigh(best.covered), totals) > price * max(len(best.literals), 1) else None


def _cover_class(pool: Literals, cover: _Cover, label: int, grow: Grower, price: float) -> Iterator[float]:
    """Add a class's rules to the cover. After each attempt, yields the share of the class that is dealt with."""
    rows, members = pool.rows, pool.rows.of_class(label)
    untried, failures = members & cover.remaining, 0
    total = float(rows.weigh(untried))
    while untried.any() and (cover.remaining & ~members).any() and (failures < PATIENCE or not price):
        sides = np.stack([members, ~members]) & cover.remaining
        grown = grow(pool, sides, untried, price)
        term = best_term(pool, grown, sides, price)
        if term is None or not (term.covered[0] & untried).any():
            failures += 1
            untried &= ~terms.Term.of(grown[-1], pool.masks(grown[-1]), sides).covered[0]
        else:
            conditions = merged((pool[literal] for literal in term.literals), needs_all=True)
            cover.add(Rule(conditions, label, float(rows.weigh(term.covered[0]))), term.covered[0] | term.covered[1])
            failures, untried = 0, untried & cover.remaining
        yield 1 - float(rows.weigh(untried)) / total


def find_rules(pool: Literals, grow: Grower, prunes: bool, report: Callable[[float], None]) -> list[Rule]:
    """Rules for all the classes but one, which is left for the default.

    Of two classes, the one with the shorter description gets the rules. More are covered from the rarest up.
    """
    rows, price = pool.rows, price_of_a_literal(pool) if prunes else 0.0
    totals = rows.weigh_by_class(rows.valid)
    labels = [label for label in np.argsort(totals, kind="stable").tolist() if totals[label]]
    cover = _Cover(rows, rows.valid)
    unexplained = cover.cost(0, True)
    if not len(pool):
        return []
    if len(labels) == 2:
        cover = _race(pool, sorted(labels, reverse=True), grow, price, report)
    for done, label in enumerate(labels[:-1] if len(labels) > 2 else []):
        for share in _cover_class(pool, cover, label, grow, price):
            report((done + share) / (len(labels) - 1))
    if prunes and not _beats_chance(pool, cover.rules, unexplained):
        return []
    return cover.rules


def _beats_chance(pool: Literals, rules: list[Rule], unexplained: float) -> bool:
    """Whether the first rules, however many, compress the labels when each literal pays in full."""
    cover, evaluator = _Cover(pool.rows, pool.rows.valid), Evaluator(pool.rows)
    for rule in rules:
        cover.add(rule, cover.remaining & np.bitwise_and.reduce(evaluator.masks(rule.conditions)))
        if cover.cost(pool.price, True) < unexplained - LEAST_SAVED_BITS:
            return True
    return False


def _race(pool: Literals, labels: list[int], grow: Grower, price: float, report: Callable[[float], None]) -> _Cover:
    """Always go on with the cover that costs less so far, so that a hopeless one is never finished."""
    covers = [_Cover(pool.rows, pool.rows.valid) for _ in labels]
    steps = [_cover_class(pool, cover, label, grow, price) for cover, label in zip(covers, labels, strict=True)]
    # Unpruned, only a cover that makes no avoidable error may win.
    costs, is_finished, size_price = [0.0, 0.0], [False, False], price or 1e-6
    while not is_finished[turn := int(costs[1] < costs[0] * (1 - 1e-9))]:
        share = next(steps[turn], None)
        is_finished[turn] = share is None
        costs[turn] = covers[turn].cost(size_price, is_finished[turn])
        report(min(share or 0.0, 0.9))
    return covers[turn]
