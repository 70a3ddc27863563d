"""Growing and pruning one conjunction that parts some positive rows from some negative ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fasttree.construction.bit_rows import BitRows, Mask, Weights, gains, log2
from fasttree.construction.literals import EVERY_ROW, Literals
from fasttree.growth.candidates import first_smallest
from fasttree.growth.pruning import LEAST_SAVED_BITS
from fasttree.kernels import native

LEAST_EXCLUDED_SHARE = 0.25
MOST_IDLE_STEPS = 5


@dataclass(frozen=True)
class Term:
    literals: tuple[int, ...]
    covered: Mask  # its positive rows and its negative rows

    @classmethod
    def of(cls, literals: list[int], masks: Mask, sides: Mask) -> Self:
        return cls(tuple(literals), sides & np.bitwise_and.reduce(masks) if literals else sides)


def grow_by_purity(pool: Literals, sides: Mask, doubt: float = 0.0) -> list[int]:
    """GREEDY3's term: add the literal with the highest share of positives, and on a tie the most, until it is pure.

    With `doubt`, shares count that many times the root of the term's rows as further rows of the term's own mix.
    """
    term: list[int] = []
    while len(term) < native.MAX_TEST_SIZE and sides[1].any():
        positive, negative = pool.weigh(sides)
        is_useful = (positive > 0) & (negative < negative[:2].sum() * (1 - 1e-12))
        if not is_useful.any():
            break
        n_positive, n_rows = positive[:2].sum(), positive[:2].sum() + negative[:2].sum()
        added = doubt * np.sqrt(n_rows)
        shares = (positive + added * n_positive / n_rows) / (positive + negative + added + 1e-300)
        shares[~is_useful] = -1
        term.append(int(np.where(shares >= shares.max() * (1 - 1e-12), positive, -1).argmax()))
        sides = sides & pool.masks(term[-1:])
    return term


def grow_star(pool: Literals, sides: Mask, seed: Mask, width: int, price: float) -> list[list[int]]:
    """AQ's star: specialise a beam of terms that cover the seed, until they exclude every negative that they can.

    If literals have a price, the search also ends after several steps in a row where none is worth it.
    """
    is_allowed = pool.weigh(seed[None])[0] > 0
    totals = pool.rows.weigh(sides)
    prior = log2(totals[0] / totals.sum())
    terms: list[list[int]] = [[]]
    covered, star, most_positive = sides[None], [], 0.0
    idle_steps = 0
    while terms:
        positive, negative = pool.weigh(covered.reshape(-1, sides.shape[1])).reshape(len(terms), 2, -1).swapaxes(0, 1)
        before = negative[:, :2].sum(axis=1, keepdims=True)
        is_useful = is_allowed & (negative < before * (1 - 1e-12)) & (len(terms[0]) < native.MAX_TEST_SIZE)
        star += [term for term, is_open in zip(terms, is_useful.any(axis=1), strict=True) if not is_open]
        # Or a column of numbers would be shaved away one thin slice at a time.
        is_bold = is_useful & (negative <= before * (1 - LEAST_EXCLUDED_SHARE))
        is_useful = np.where(is_bold.any(axis=1, keepdims=True), is_bold, is_useful)
        parent_totals = np.column_stack([positive[:, :2].sum(axis=1), before])
        # Specialising only loses positives, so a term with no more than a finished one is given up.
        parents, literals = np.nonzero(is_useful & (positive > most_positive))
        positive, negative = positive[parents, literals], negative[parents, literals]
        merits = positive * (log2(positive / (positive + negative)) - prior)
        chosen: dict[frozenset[int], int] = {}
        for index in first_smallest(-merits, width * width).tolist():
            if len(chosen) < width:
                chosen.setdefault(frozenset([*terms[parents[index]], int(literals[index])]), index)
        best = np.array(list(chosen.values()), np.intp)
        if len(pure := np.flatnonzero(negative == 0)):
            widest = pure[positive[pure].argmax()]
            star.append([*terms[parents[widest]], int(literals[widest])])
            most_positive = positive[widest]
            best = best[positive[best] > most_positive]
        elif not len(best) and not star:
            star = terms  # a sample has missed the last positives
        terms = [[*terms[parents[index]], int(literals[index])] for index in best]
        if price and terms:
            gained = gains(np.column_stack([positive[best], negative[best]]), parent_totals[parents[best]])
            idle_steps = 0 if gained.max() > price else idle_steps + 1
            if idle_steps == MOST_IDLE_STEPS:
                return [*star, *terms[1::-1]]
        covered = covered[parents[best]] & pool.masks(literals[best])[:, None]
    return star


def needed(rows: BitRows, masks: Mask, sides: Mask, price: float) -> list[int]:
    """The positions of the masks that are worth their price in a conjunction."""
    return native.Shedder(masks, sides, rows.weights).keep(price)


def prune(pool: Literals, term: list[int], sides: Mask, price: float) -> Term:
    masks = pool.masks(term)
    kept = needed(pool.rows, masks, sides, price)
    return Term.of([term[index] for index in kept], masks[kept], sides)


def merits(covered: Weights, totals: Weights) -> Weights:
    """The bits that a term gains, if positives are most of its rows and more common there than outside; else 0."""
    positive, negative = covered[..., 0], covered[..., 1]
    is_sound = (positive > negative) & (positive * totals[1] > negative * totals[0])
    return np.where(is_sound, gains(covered, totals), 0)


def widen(pool: Literals, term: Term, sides: Mask, price: float) -> Term:
    """Swap literals for others that take in more positives, at no more negatives than the term's share allows."""
    literals, rows = list(term.literals), pool.rows
    now = rows.weigh(term.covered)
    totals = rows.weigh(sides)
    # A negative costs what it would in a term of this purity. A pure term of few rows may take in a few.
    odds, prior_odds = (now[0] + 1) / (now[1] + 1), (totals[0] - now[0] + 1) / (totals[1] - now[1] + 1)
    reward = log2(odds / (1 + odds) * (1 + prior_odds) / prior_odds)
    penalty = log2((1 + odds) / (1 + prior_odds))
    if penalty <= 0:
        return term
    for index in range(len(literals)):
        others = np.bitwise_and.reduce(pool.masks(literals[:index] + literals[index + 1 :])) & sides
        positive, negative = pool.weigh(others, EVERY_ROW)
        scores = reward * positive - penalty * negative
        if scores.max() > scores[literals[index]] + price:
            literals[index] = int(scores.argmax())
    return term if tuple(literals) == term.literals else prune(pool, literals, sides, price)


def narrow(pool: Literals, term: Term, sides: Mask, price: float) -> Term:
    """Add literals that shut out rows which are mostly negative, while they gain more than it takes to name them."""
    literals, covered = list(term.literals), term.covered
    while len(literals) < native.MAX_TEST_SIZE and covered[1].any():
        passing, totals = pool.weigh(covered, EVERY_ROW).T, pool.rows.weigh(covered)
        lost = totals - passing
        is_useful = (lost[:, 1] > lost[:, 0]) & (passing[:, 0] * totals[1] > passing[:, 1] * totals[0])
        worths = np.where(is_useful, gains(passing, totals), 0)
        if worths.max() <= pool.price + LEAST_SAVED_BITS:
            break
        literals.append(int(worths.argmax()))
        covered = covered & pool.masks(literals[-1:])
    return term if tuple(literals) == term.literals else prune(pool, literals, sides, price)
