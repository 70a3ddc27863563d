"""NEITHER-MofN's loop: find the repairs to a rule base, make the one that fixes the most for its size, and repeat."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fasttree.construction import covering
from fasttree.construction.bit_rows import Mask, Weights, log2
from fasttree.construction.evaluation import Evaluator
from fasttree.construction.expressions import Expression, merged
from fasttree.construction.literals import EVERY_ROW, Literals
from fasttree.construction.recall_guard import RecallGuard
from fasttree.construction.rule_base import ClassRule, Group, Part, Role, RuleBase
from fasttree.construction.wishes import Outcome, Wish
from fasttree.kernels import native
from fasttree.model.node_tests import Condition

# Sizes beside that of one condition or threshold, which is 1. A new rule adds one for each of its conditions.
NEW_RULE_SIZE, NEW_CLASS_SIZE, REPLACEMENT_SIZE = 2, 3, 1.25
REPAIRS_A_BATCH = 128

# From the positions of some repairs: the rows that each would put right or wrong.
_Flipped = Callable[[NDArray[np.intp]], Mask]


@dataclass(frozen=True)
class Repair:
    """`old` and `new` are thresholds m, parts or classes' positions, as the kind has it."""

    kind: str
    line: int | None
    concept: str | None
    old: int | Part | None
    new: int | Part | ClassRule | None
    thresholds: tuple[int, int, int] | None  # m before, and m and n after, where the group is not "all of" throughout
    fixed: float
    broken: float


@dataclass(frozen=True)
class _Site:
    group: Group
    concept: str | None
    wish: Wish
    now: Mask


def _sign_test_bits(fixed: Weights, broken: Weights) -> Weights:
    """The evidence that a repair fixes more than it breaks."""
    counts = np.column_stack([fixed.clip(0), broken])
    return (counts.sum(axis=1) - native.entropies(counts)) * (fixed > broken)


class _Search:
    """Of repairs that are equally good, the first that is offered wins."""

    def __init__(
        self,
        base: RuleBase,
        pool: Literals,
        outcome: Outcome,
        sides: np.ndarray,
        evidence: float | None,
        guard: RecallGuard | None,
    ) -> None:
        self._base, self._pool, self._rows, self._outcome, self._sides = base, pool, pool.rows, outcome, sides
        self._evidence, self._guard = evidence, guard
        self._false_alarms = guard.false_alarms(outcome) if guard else []
        self._wrong = self._rows.valid & ~self._outcome.right
        self.error = float(self._rows.weigh(self._wrong) / self._rows.weigh(self._rows.valid))
        size = sum(group.size + 1 for group in [*(rule.body for rule in base.rules), *base.concepts.values()])
        self._price_of_a_place = float(log2(2 * size + 2))
        self._to_beat = 1e-9
        self.best: tuple[Repair, Callable[[], object]] | None = None

    def run(self) -> None:
        base, outcome = self._base, self._outcome
        concepts = [
            _Site(group, name, outcome.of_concept(name), outcome.mask(group)) for name, group in base.concepts.items()
        ]
        for site in concepts:
            self._try_group(site)
        for index, rule in enumerate(base.rules):
            site = _Site(rule.body, None, outcome.of_rule(index), outcome.mask(rule.body))
            if scores := self._judge(site.now, site.wish):
                self._keep(
                    Repair("delete rule", rule.body.line, None, None, rule, None, *scores),
                    partial(base.rules.remove, rule),
                )
            self._try_group(site)
        self._try_new_classes()
        self._try_new_rules(concepts)

    def _pick(self, fixed: Weights, broken: Weights, size: float, price: float, flipped: _Flipped) -> int | None:
        """The best of some repairs of one size, if it beats the best so far, is unlikely to be chance, and is safe."""
        worths = (fixed - broken) / size
        hopeful = np.flatnonzero(worths > self._to_beat)
        if self._evidence is not None and len(hopeful):
            bits = _sign_test_bits(fixed[hopeful], broken[hopeful]) * self._evidence
            # A repair that breaks nothing is the more telling, the rarer errors are.
            bits[broken[hopeful] == 0] *= max(-float(log2(self.error)), 1)
            hopeful = hopeful[bits > self._price_of_a_place + price]
        ranked = hopeful[np.argsort(-worths[hopeful], kind="stable")]
        # The first is usually safe, so it is tried alone.
        for batch in np.split(ranked, range(1, len(ranked), REPAIRS_A_BATCH)) if len(ranked) else []:
            if len(safe := batch[self._is_safe(self._guard, flipped(batch), price)] if self._guard else batch):
                self._to_beat = worths[safe[0]] * (1 + 1e-9)
                return int(safe[0])
        return None

    def _is_safe(self, guard: RecallGuard, flipped: Mask, price: float) -> NDArray[np.bool_]:
        """By repair: whether it keeps each class's recall, and beats taking rows from a screening rule at random."""
        weigh, right = self._rows.weigh_by_class, self._outcome.right
        fixed, broken = weigh(flipped & self._wrong), weigh(flipped & right)
        is_safe = guard.keeps_recall(weigh(right) + fixed - broken)
        discount = np.zeros(len(flipped))
        for rows, discounts in self._false_alarms:
            discount += (weigh(flipped & rows) * discounts).sum(axis=1)
        bits = _sign_test_bits(fixed.sum(axis=1) - discount, broken.sum(axis=1)) * guard.evidence
        return is_safe & ((discount == 0) | (bits > self._price_of_a_place + price))

    def _judge(self, changed: Mask, wish: Wish, size: float = 1, price: float = 0) -> tuple[float, float] | None:
        """What a change of these rows' answers fixes and breaks, if it is the best so far."""
        fixed, broken = self._rows.weigh(np.stack([changed & wish.fixable, changed & wish.breakable]))[:, None]
        best = self._pick(fixed, broken, size, price, lambda _: changed[None] & (wish.fixable | wish.breakable))
        return None if best is None else (float(fixed[0]), float(broken[0]))

    def _keep(self, repair: Repair, apply: Callable[[], object]) -> None:
        self.best = repair, apply

    def _keep_edit(
        self, site: _Site, kind: str, m: int, index: int, new: Part | None, scores: tuple[float, float]
    ) -> None:
        """Set m, and put the new part, if any, in place of the one at the index, if any."""
        group = site.group
        parts = [*group.parts[:index], *([new] if new else []), *group.parts[index + 1 :]]
        old = group.parts[index] if index < len(group.parts) else None
        is_plain = group.role is not Role.TEST or (group.m, m) == (len(group.parts), len(parts))
        is_plain |= (group.m, len(group.parts)) == (m, len(parts))
        line = (
            old.line if kind == "delete rule" and isinstance(old, Group) else None if kind == "add rule" else group.line
        )

        def apply() -> None:
            group.m, group.parts = m, parts

        self._keep(
            Repair(kind, line, site.concept, old, new, None if is_plain else (group.m, m, len(parts)), *scores), apply
        )

    def _could_win(self, wish: Wish, size: float = 1) -> bool:
        return bool(self._rows.weigh(wish.fixable) / size > self._to_beat)

    def _try_group(self, site: _Site) -> None:
        group, outcome = site.group, self._outcome
        m, n = group.m, len(group.parts)
        if not 0 < m <= n or not self._could_win(site.wish):
            return
        reaching = outcome.reach_counts(group)
        for other in sorted(range(1, n + 1), key=lambda other: abs(other - m)) if group.role is Role.TEST else []:
            if scores := self._judge(reaching[other] ^ site.now, site.wish):
                self._keep_edit(site, "lower m" if other < m else "raise m", other, n, None, scores)
        inner = []
        for index, (nearly, enough) in enumerate(outcome.others_reach(group, reaching)):
            is_rule = group.role is Role.ALTERNATIVES
            for other, answers in [(m - 1, nearly), (m, enough)]:
                if (0 < other < n or (is_rule and other)) and (scores := self._judge(answers ^ site.now, site.wish)):
                    self._keep_edit(site, "delete rule" if is_rule else "delete condition", other, index, None, scores)
            inner.append(site.wish.within(nearly & ~enough))
        for index, (part, wish) in enumerate(zip(group.parts, inner, strict=True)):
            if isinstance(part, Group):
                self._try_group(_Site(part, site.concept, wish, outcome.mask(part)))
            elif isinstance(part, Condition):
                self._try_literals(site, wish, m, index)
        if group.role is Role.TEST and n < native.MAX_TEST_SIZE:
            self._try_literals(site, site.wish.within(reaching[m] & ~reaching[m + 1]), m + 1, n)
            self._try_literals(site, site.wish.within(reaching[m - 1] & ~reaching[m]), m, n)

    def _try_literals(self, site: _Site, wish: Wish, m: int, index: int) -> None:
        """Put each literal at an index of the group's parts. The wish has just the rows that it would decide."""
        if not len(self._pool) or not self._could_win(wish):
            return
        pool, parts = self._pool, site.group.parts
        masks = np.array([rows & side for rows in (wish.fixable, wish.breakable) for side in (~site.now, site.now)])
        weights = pool.weigh(masks, EVERY_ROW)
        fixed, broken = weights[::2] + weights[1::2][:, np.arange(len(pool)) ^ 1]
        sides = [_side_of(part) if isinstance(part, Condition) else -1 for part in parts]
        is_fresh = ~np.isin(self._sides, sides)
        options = [("add condition", is_fresh, 1.0, pool.price)]
        if index < len(parts):
            options = [("move condition", self._sides == sides[index], 1, pool.price / 2)]
            options += [("replace condition", is_fresh, REPLACEMENT_SIZE, pool.price)] * (site.group.role is Role.TEST)

        def flipped(literals: NDArray[np.intp]) -> Mask:
            return (pool.masks(literals) ^ site.now) & (wish.fixable | wish.breakable)

        for kind, is_allowed, size, price in options:
            if (best := self._pick(fixed * is_allowed, broken, size, price, flipped)) is not None:
                self._keep_edit(site, kind, m, index, pool[best].condition, (fixed[best], broken[best]))

    def _try_new_classes(self) -> None:
        base, reaching = self._base, self._outcome.reaching
        for index, rule in enumerate([*base.rules, None]):
            label, line = (rule.label, rule.body.line) if rule else (base.default or 0, base.default_line)
            decided = reaching[index] & ~reaching[index + 1] if rule else reaching[index]
            counts, flipped = self._rows.weigh_by_class(decided), partial(self._flipped_by_class, decided)
            if (
                best := self._pick(counts, np.full_like(counts, counts[label]), NEW_CLASS_SIZE, 0, flipped)
            ) is not None:
                repair = Repair("change class", line, None, label, best, None, counts[best], counts[label])
                self._keep(repair, partial(setattr, rule or base, "label" if rule else "default", best))

    def _flipped_by_class(self, decided: Mask, labels: NDArray[np.intp]) -> Mask:
        return decided & (self._outcome.right | np.array([self._rows.of_class(label) for label in labels.tolist()]))

    def _induce(self, wish: Wish) -> tuple[Group, tuple[float, float]] | None:
        """A new rule for some fixable rows, if it is the best repair so far."""
        if not len(self._pool) or not self._could_win(wish, NEW_RULE_SIZE + 1):
            return None
        pool, sides = self._pool, np.stack([wish.fixable, wish.breakable])
        bits = 0.0 if self._evidence is None else covering.price_of_a_literal(pool)
        price = bits / (self._evidence or 1)  # terms are grown on weights, which count copies
        grown = covering.greedy3_terms(pool, sides, sides[0], price)
        term = covering.best_term(pool, grown, sides, price)
        term = term or covering.best_term(pool, covering.aq_terms(pool, sides, sides[0], price, 2), sides, price)
        if term is None:
            return None
        literals: list[Expression] = merged((pool[literal] for literal in term.literals), needs_all=True)
        parts: list[Part] = [literal.condition for literal in literals if literal.condition]
        scores = self._judge(term.covered[0] | term.covered[1], wish, NEW_RULE_SIZE + len(parts), bits * len(parts))
        return (Group(len(parts), parts, None), scores) if scores else None

    def _try_new_rules(self, concepts: list[_Site]) -> None:
        base, outcome = self._base, self._outcome
        for site in concepts:
            n = len(site.group.parts)
            if n < native.MAX_TEST_SIZE and (found := self._induce(site.wish.within(~site.now))):
                self._keep_edit(site, "add rule", 1, n, *found)
        for label in np.argsort(-self._rows.weigh_by_class(self._wrong), kind="stable").tolist():
            members = self._rows.of_class(label)
            wish = Wish(self._wrong & members, outcome.right & ~members)
            for place in dict.fromkeys([len(base.rules), 0]):
                if found := self._induce(wish.within(outcome.reaching[place])):
                    rule = ClassRule(found[0], label)
                    repair = Repair("add rule", None, None, place, rule, None, *found[1])
                    self._keep(repair, partial(base.rules.insert, place, rule))


def _side_of(condition: Condition) -> int:
    """The same for two conditions that no group should have both of: a column's sets, or its bounds on one side."""
    return 2 * condition.column + (condition.negated and condition.codes is None)


def _choose_default(base: RuleBase, evaluator: Evaluator) -> int:
    """The commonest class of the rows that no rule decides. Classes that no rule concludes come first."""
    counts = evaluator.rows.weigh_by_class(Outcome(base, evaluator).reaching[-1])
    is_concluded = np.isin(np.arange(len(counts)), [rule.label for rule in base.rules])
    return int(np.lexsort((-evaluator.rows.weigh_by_class(evaluator.rows.valid), -counts, is_concluded))[0])


def revise(
    base: RuleBase,
    pool: Literals,
    evidence: float | None,
    max_recall_loss: float | None,
    max_repairs: int | None,
    report: Callable[[float], None],
) -> tuple[list[Repair], list[Weights]]:
    """Edit the rule base in place. Each repair lowers the training error, so the loop ends.

    `evidence` is what a unit of weight counts for in tests of chance. With None, nothing holds a repair back.
    Returns the repairs, and the weight of each class that is right: at the start, and after each.
    """
    rows, evaluator, repairs, first_error = pool.rows, Evaluator(pool.rows), list[Repair](), 0.0
    sides = np.array([_side_of(each) for literal in range(len(pool)) if (each := pool[literal].condition)])
    if base.default is None:
        base.default = _choose_default(base, evaluator)
    outcome, guard = Outcome(base, evaluator), None
    if evidence is not None and max_recall_loss is not None:
        guard = RecallGuard(rows, outcome, max_recall_loss, evidence)
    right = [rows.weigh_by_class(outcome.right)]
    while len(repairs) != max_repairs:
        search = _Search(base, pool, outcome, sides, evidence, guard)
        if first_error := first_error or search.error:
            report(1 - search.error / first_error)
            search.run()
        if search.best is None:
            break
        repair, apply = search.best
        repairs.append(deepcopy(repair))  # later repairs may edit the groups that it holds
        apply()
        outcome = Outcome(base, evaluator)
        right.append(rows.weigh_by_class(outcome.right))
    return repairs, right
