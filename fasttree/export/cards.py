"""What a drawing shows of each node."""

import re
import textwrap
from dataclasses import dataclass, field, replace
from itertools import count, islice
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.export.fitted import FittedModel
from fasttree.export.outcomes import Outcomes
from fasttree.export.statistics import NumberStatistics
from fasttree.export.wording import (
    describe_answers,
    describe_class,
    describe_percent,
    describe_question,
    describe_rows,
    describe_test,
    one_line,
)

# Okabe and Ito's colours for colour-blind readers, then three more. A colour always stands beside its class's name.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#6a3d9a", "#8c564b", "#1b1b1b"]
OTHERS_COLOUR = "#b8b8b8"
MOST_SLICES = 4
LINE_LENGTH, PLAIN_LINE_LENGTH = 44, 72
WHITE, GREY = "#ffffff", "#f3f3f3"
MOST_BRIEF_LINES = 40
LONGEST_BRIEF_ANSWER = 3 * LINE_LENGTH


@dataclass(frozen=True)
class Slice:
    """A class's part in a node's mix."""

    caption: str
    share: float
    colour: str


@dataclass(frozen=True)
class Card:
    title: str  # a leaf's prediction, a lone condition, or a heading
    checklist: list[str]
    footer: str
    mix: list[Slice]
    fill: str
    children: dict[int, str] = field(default_factory=dict)  # those that are drawn, and the answer that leads to each
    lines: list[str] = field(default_factory=list)  # plain ones, such as an equation's terms


def wrap(text: str, length: int = LINE_LENGTH) -> list[str]:
    if 0 < len(text) <= length:
        return [text]
    parts = re.split(r"  (?=\[if missing: [^\]]*\]$)", text)
    return [line for part in parts for line in textwrap.wrap(part, length, break_on_hyphens=False)]


def _colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def _tint(colour: str) -> str:
    return "#" + bytes(255 - (255 - channel) // 6 for channel in bytes.fromhex(colour[1:])).hex()


def _slice(name: str, share: float, colour: str) -> Slice:
    return Slice(f"{name}: {describe_percent(share)}", share, colour)


def _mix(model: FittedModel, shares: NDArray[np.float64]) -> list[Slice]:
    likeliest = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    n_named = len(likeliest) if len(likeliest) <= MOST_SLICES else MOST_SLICES - 1
    named, others = sorted(likeliest[:n_named].tolist()), likeliest[n_named:]
    mix = [_slice(describe_class(model.classes[k]), float(shares[k]), _colour(k)) for k in named]
    if len(others):
        mix.append(_slice(f"{len(others):,} other classes", float(shares[others].sum()), OTHERS_COLOUR))
    return mix


def _shade(fraction: float) -> str:
    """From the first colour, through white, to the second."""
    colour, strength = COLOURS[fraction > 0.5], 0.7 * abs(fraction - 0.5)
    return "#" + bytes(255 - round((255 - channel) * strength) for channel in bytes.fromhex(colour[1:])).hex()


class _Maker:
    def __init__(self, model: FittedModel, is_brief: bool) -> None:
        self._model, self._is_brief, self._outcomes = model, is_brief, Outcomes(model)
        tree = model.tree
        means = [] if tree.moments is None else tree.moments[tree.first_child < 0, 0].tolist()
        # Halved, so that their difference cannot overflow.
        self._lowest, self._highest = min(means, default=0.0) / 2, max(means, default=0.0) / 2

    def _cut(self, lines: list[str]) -> list[str]:
        if self._is_brief and len(lines) > MOST_BRIEF_LINES:
            return [*lines[: MOST_BRIEF_LINES - 1], f"and {len(lines) - MOST_BRIEF_LINES + 1:,} more lines, not shown"]
        return lines

    def _answer(self, text: str) -> str:
        if self._is_brief and len(text) > LONGEST_BRIEF_ANSWER:
            return f"{text[: LONGEST_BRIEF_ANSWER - LINE_LENGTH]} ... {text[-LINE_LENGTH // 2 - 8 :]}"
        return text

    def _summarise(self, node: int) -> tuple[str, list[Slice]]:
        """A footer, and the mix of classes."""
        model, statistics = self._model, self._outcomes.statistics
        if isinstance(statistics, NumberStatistics):
            return statistics.of_leaf(node), []
        footer, shares = describe_rows(model.tree.n_rows[node]), statistics.observed(node)
        if shares is None:
            return f"{footer}; shares are {statistics.estimate_name}s", _mix(model, model.tree.probabilities[node])
        if not model.children(node) and (estimate := statistics.estimate(node)):
            rated = describe_class(model.classes[statistics.rated_class(node)])
            footer += f"; {statistics.estimate_name} for {rated}: {estimate}"
        return footer, _mix(model, shares)

    def _leaf(self, node: int) -> Card:
        model, moments = self._model, self._model.tree.moments
        footer, mix = self._summarise(node)
        if moments is None:
            fill = _tint(_colour(model.tree.predictions[node]))
            return Card(describe_class(model.prediction(node)), [], footer, mix, fill)
        title, *terms = map(str.strip, self._outcomes.conclusion(node))
        span = self._highest - self._lowest
        fill = _shade((float(moments[node, 0]) / 2 - self._lowest) / span if span > 0 else 0.5)
        return Card(title, [], footer, mix, fill, lines=self._cut(terms))

    def _question(self, node: int, lines: list[str], children: dict[int, str], n_hidden: int = 0) -> Card:
        footer, mix = self._summarise(node)
        footer += f"; {n_hidden:,} more nodes not shown" * (n_hidden > 0)
        return Card(lines[0], [line[2:] for line in lines[1:]], footer, mix, WHITE, children)

    def tree(self, max_depth: int | None, most_nodes: int | None) -> dict[int, Card]:
        model, level = self._model, [0]
        cards: dict[int, Card] = {}
        for depth in count():
            answers = {node: describe_answers(model, node) for node in level}
            below = [child for children in answers.values() for child in children]
            is_full = most_nodes is not None and len(cards) + len(level) + len(below) > most_nodes
            is_last = is_full if max_depth is None else depth == max_depth
            for node, children in answers.items():
                if not children:
                    cards[node] = self._leaf(node)
                elif is_last:
                    cards[node] = self._question(
                        node, describe_question(model, node), {}, model.subtree_sizes[node] - 1
                    )
                else:
                    shown = {child: self._answer(answer) for child, answer in children.items()}
                    cards[node] = self._question(node, describe_question(model, node), shown)
            if is_last or not below:
                break
            level = below
        return cards

    def rule_list(self, max_depth: int | None, most_nodes: int | None) -> dict[int, Card]:
        """The rules stand one under another, each beside its leaf, and all hang from one heading."""
        model, n_nodes = self._model, self._model.tree.n_nodes
        most_rules = (most_nodes or 2 * n_nodes) // 2 if max_depth is None else max_depth + 1
        cards, rules = {}, {}
        for position, (test, leaf) in enumerate(islice(model.rules(), most_rules), 1):
            title, *conditions = describe_test(test, model.schema)
            rules[n_nodes + position] = f"rule {position:,}"
            cards[n_nodes + position] = Card(title, [line[2:] for line in conditions], "", [], WHITE, {leaf: "then"})
            cards[leaf] = self._leaf(leaf)
        n_hidden = n_nodes // 2 + 1 - len(rules)
        heading = self._question(0, ["the first rule that holds"], rules)
        return {
            n_nodes: replace(heading, footer=heading.footer + f"; {n_hidden:,} more rules not shown" * (n_hidden > 0))
        } | cards

    def asides(self, most: int | None) -> list[Card]:
        model, cards = self._model, []
        for column, test in islice(model.concepts.items(), most):
            first, *conditions = describe_test(test, model.schema)
            title = f"{one_line(model.schema.name(column))} is true if {first}"
            cards.append(Card(title, [line[2:] for line in conditions], "", [], GREY))
        notes = [f"{len(model.concepts) - len(cards):,} more concepts not shown."] * (len(cards) < len(model.concepts))
        if notes := notes + self._outcomes.notes():
            cards.append(Card("Notes", [], "", [], GREY, lines=self._cut([note.strip() for note in notes])))
        return cards


def make_cards(
    model: FittedModel, max_depth: Any, most_nodes: int | None = None, is_brief: bool = False
) -> dict[int, Card]:
    """By node, for the levels down to `max_depth`, or if that is None, for as many as `most_nodes` allows.

    A parent comes before its children. Cards that are not nodes, such as notes, have numbers that no node has.
    `is_brief` cuts long equations and lists of categories short, for a picture that cannot scroll.
    """
    is_whole = isinstance(max_depth, Integral) and not isinstance(max_depth, bool)
    if max_depth is not None and not (is_whole and max_depth >= 0):
        raise ValueError(f"max_depth must be None or a whole number from 0, not {max_depth!r}.")
    maker = _Maker(model, is_brief)
    make = maker.rule_list if model.tree.is_rule_list and model.tree.n_nodes > 1 else maker.tree
    cards = make(max_depth, most_nodes)
    return cards | dict(enumerate(maker.asides(most_nodes), 2 * model.tree.n_nodes + 1))


def find_roots(cards: dict[int, Card]) -> list[int]:
    children = {child for card in cards.values() for child in card.children}
    return [key for key in cards if key not in children]
