"""Laying cards out and drawing them with matplotlib. Lengths are points at full size, and y runs downwards."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from fasttree.export.cards import PLAIN_LINE_LENGTH, Card, find_roots, wrap

FONT_SIZE = 10
LINE_HEIGHT = 13
PADDING = 6
INDENT = 12
MARK_SIZE = 7
BAR_WIDTH, BAR_HEIGHT = 100, 5
STEM, LEAST_REACH = 15.4, 28.6  # a link's length before its bend, and after
ROW_GAP = 8
HINTING_ROOM = 1.08  # fitting glyphs to pixels changes their widths
MOST_INCHES, MOST_SQUARE_INCHES = 300, 6_000  # so that the image stays within Agg's limits, and memory
INK, FAINT_INK, RULE = "#1b1b1b", "#555555", "#888888"


class ScaledText(Text):
    """Text whose size is in data units, so that it keeps to its card when the axes are resized or zoomed."""

    def rescale(self) -> bool:
        """Whether it is large enough to draw: matplotlib has no font size under one point."""
        assert self.axes is not None
        points = FONT_SIZE * abs(self.axes.transData.get_matrix()[0, 0]) * 72 / self.axes.figure.dpi
        if max(points, 1) != self.get_fontsize():
            self.set_fontsize(max(points, 1))
        return points >= 1

    def draw(self, renderer: Any) -> None:
        if self.rescale():
            super().draw(renderer)


@dataclass(frozen=True)
class _Line:
    text: str  # empty for the bar
    weight: str = "normal"
    colour: str = INK
    indent: int = 0
    mark: str | None = None  # the fill of a square before it


def _marked_lines(text: str, mark: str) -> list[_Line]:
    return [_Line(line, indent=INDENT, mark=None if i else mark) for i, line in enumerate(wrap(text))]


def _lines(card: Card) -> list[_Line]:
    return [
        *(_Line(line, "bold") for line in wrap(card.title)),
        *(line for condition in card.checklist for line in _marked_lines(condition, "#ffffff")),
        *(_Line(line) for text in card.lines for line in wrap(text, PLAIN_LINE_LENGTH)),
        *[_Line("")] * bool(card.mix),
        *(line for part in card.mix for line in _marked_lines(part.caption, part.colour)),
        *(_Line(line, colour=FAINT_INK) for line in wrap(card.footer)),
    ]


class _Ruler:
    def __init__(self) -> None:
        self._advance = cache(self._measure)

    @staticmethod
    def _measure(character: str, weight: str) -> float:
        font = FontProperties(size=FONT_SIZE, weight=weight)
        between, without = (
            text_to_path.get_text_width_height_descent(t, font, False)[0] for t in (f"|{character}|", "||")
        )
        return between - without

    def width(self, lines: list[_Line]) -> float:
        widths = (line.indent + HINTING_ROOM * sum(self._advance(c, line.weight) for c in line.text) for line in lines)
        return max(widths, default=0)


@dataclass
class _Box:
    """A card's place. The answer that leads to it stands on its left, above the link."""

    lines: list[_Line]
    width: float
    height: float
    answer: list[_Line]
    reach: float  # the length of link that the answer needs
    band: float = 0  # the height of its whole subtree
    depth: int = 0
    left: float = ROW_GAP / 2
    middle: float = 0


def _measure(cards: dict[int, Card]) -> dict[int, _Box]:
    ruler, boxes = _Ruler(), {}
    answers = {child: answer for card in cards.values() for child, answer in card.children.items()}
    for node, card in cards.items():
        lines, answer = _lines(card), [_Line(line, colour=FAINT_INK) for line in wrap(answers.get(node, ""))]
        width, height = 2 * PADDING + max(BAR_WIDTH, ruler.width(lines)), 2.0 * PADDING + LINE_HEIGHT * len(lines)
        boxes[node] = _Box(lines, width, height, answer, max(LEAST_REACH, ruler.width(answer) + 8))
    return boxes


def _lay_out(cards: dict[int, Card]) -> dict[int, _Box]:
    """A level has a column to itself, and a subtree has a band. Cards with no parent go under the tree."""
    boxes, roots, bottom = _measure(cards), find_roots(cards), 0.0
    for node, box in reversed(boxes.items()):
        own = max(box.height, 2 * LINE_HEIGHT * len(box.answer)) + ROW_GAP
        box.band = max(own, sum(boxes[child].band for child in cards[node].children))
    for root in roots:
        boxes[root].middle, bottom = bottom + boxes[root].band / 2, bottom + boxes[root].band
    widths, reaches = [0.0] * len(boxes), [0.0] * len(boxes)
    for node, box in boxes.items():
        if box.depth or node == roots[0]:
            widths[box.depth] = max(widths[box.depth], box.width)
        children = [boxes[child] for child in cards[node].children]
        top = box.middle - sum(child.band for child in children) / 2
        for child in children:
            child.depth, child.middle, top = box.depth + 1, top + child.band / 2, top + child.band
            reaches[box.depth] = max(reaches[box.depth], child.reach)
    lefts = list(accumulate((w + STEM + reach for w, reach in zip(widths, reaches, strict=True)), initial=ROW_GAP / 2))
    for box in boxes.values():
        box.left, box.reach = lefts[box.depth], reaches[box.depth - 1]
    return boxes


class _Canvas:
    def __init__(self, ax: Axes) -> None:
        self._ax = ax
        self._shapes: list[tuple[list[tuple[float, float]], str, str]] = []
        self._links: list[list[tuple[float, float]]] = []

    def _box(self, x: float, y: float, width: float, height: float, fill: str, edge: str = RULE) -> None:
        self._shapes.append(([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], fill, edge))

    def _text(self, x: float, y: float, line: _Line) -> None:
        text = ScaledText(x, y, line.text, color=line.colour, fontweight=line.weight, parse_math=False, usetex=False)
        self._ax.add_artist(text)
        text.set_in_layout(False)
        text.rescale()

    def card(self, card: Card, box: _Box) -> None:
        top = box.middle - box.height / 2
        self._box(box.left, top, box.width, box.height, card.fill)
        for position, line in enumerate(box.lines):
            x, baseline = box.left + PADDING, top + PADDING + position * LINE_HEIGHT + FONT_SIZE
            if line.mark:
                self._box(x, baseline - MARK_SIZE, MARK_SIZE, MARK_SIZE, line.mark)
            if line.text:
                self._text(x + line.indent, baseline, line)
                continue
            for part in card.mix:
                self._box(x, baseline - BAR_HEIGHT - 1, part.share * BAR_WIDTH, BAR_HEIGHT, part.colour, "none")
                x += part.share * BAR_WIDTH

    def link(self, parent: _Box, child: _Box) -> None:
        bend, start = child.left - child.reach, (parent.left + parent.width, parent.middle)
        self._links.append([start, (bend, parent.middle), (bend, child.middle), (child.left, child.middle)])
        for position, line in enumerate(reversed(child.answer)):
            self._text(bend + 4, child.middle - 4 - position * LINE_HEIGHT, line)

    def finish(self, line_width: float) -> None:
        corners, fills, edges = zip(*self._shapes, strict=True)
        self._ax.add_collection(LineCollection(self._links, colors=RULE, linewidths=line_width), autolim=False)
        boxes = PolyCollection(corners, facecolors=fills, edgecolors=edges, linewidths=line_width)
        self._ax.add_collection(boxes, autolim=False)


def _new_axes(width: float, height: float) -> Axes:
    from matplotlib import pyplot

    across, down = width / 72, height / 72
    scale = min(1, MOST_INCHES / max(across, down), math.sqrt(MOST_SQUARE_INCHES / (across * down)))
    return pyplot.figure(figsize=(across * scale, down * scale), layout="none").add_axes((0, 0, 1, 1))


def draw_cards(cards: dict[int, Card], ax: Axes | None) -> Axes:
    boxes = _lay_out(cards)
    width = max(box.left + box.width for box in boxes.values()) + ROW_GAP / 2
    height = max(box.middle + box.band / 2 for box in boxes.values())
    ax = _new_axes(width, height) if ax is None else ax
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()
    ax.apply_aspect()
    canvas = _Canvas(ax)
    for node, card in cards.items():
        canvas.card(card, boxes[node])
        for child in card.children:
            canvas.link(boxes[node], boxes[child])
    canvas.finish(line_width=0.8 * min(1, ax.bbox.width * 72 / ax.figure.dpi / width))
    return ax
