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

from fasttree.export.cards import Card, wrap

FONT_SIZE = 10
LINE_HEIGHT = 13
PADDING = 6
INDENT = 12
MARK_SIZE = 7
BAR_WIDTH, BAR_HEIGHT = 100, 5
COLUMN_GAP, ROW_GAP = 44, 8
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
        _Line(""),
        *(line for part in card.mix for line in _marked_lines(part.caption, part.colour)),
        *(_Line(line, colour=FAINT_INK) for line in wrap(card.footer)),
    ]


def _measure_widths(contents: list[list[_Line]]) -> list[float]:
    @cache
    def advance(character: str, weight: str) -> float:
        font = FontProperties(size=FONT_SIZE, weight=weight)
        between, without = (
            text_to_path.get_text_width_height_descent(t, font, False)[0] for t in (f"|{character}|", "||")
        )
        return between - without

    def width(line: _Line) -> float:
        return line.indent + HINTING_ROOM * sum(advance(character, line.weight) for character in line.text)

    return [2 * PADDING + max(BAR_WIDTH, *map(width, lines)) for lines in contents]


def _lay_out(cards: list[Card], widths: list[float], heights: list[float]) -> tuple[list[float], list[float]]:
    """Each card's left edge and middle height. A level has a column to itself, and a subtree has a band."""
    bands = [height + ROW_GAP for height in heights]
    for node in reversed(range(len(cards))):
        bands[node] = max(bands[node], sum(bands[child] for child in cards[node].children))
    depths, middles, columns = [0] * len(cards), [bands[0] / 2] * len(cards), [0.0] * len(cards)
    for node, card in enumerate(cards):
        columns[depths[node]] = max(columns[depths[node]], widths[node] + COLUMN_GAP)
        top = middles[node] - sum(bands[child] for child in card.children) / 2
        for child in card.children:
            depths[child], middles[child] = depths[node] + 1, top + bands[child] / 2
            top += bands[child]
    lefts = list(accumulate(columns, initial=ROW_GAP / 2))
    return [lefts[depth] for depth in depths], middles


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

    def card(self, card: Card, lines: list[_Line], left: float, middle: float, width: float, height: float) -> None:
        self._box(left, middle - height / 2, width, height, card.fill)
        for position, line in enumerate(lines):
            x, baseline = left + PADDING, middle - height / 2 + PADDING + position * LINE_HEIGHT + FONT_SIZE
            if line.mark:
                self._box(x, baseline - MARK_SIZE, MARK_SIZE, MARK_SIZE, line.mark)
            if line.text:
                self._text(x + line.indent, baseline, line)
                continue
            for part in card.mix:
                self._box(x, baseline - BAR_HEIGHT - 1, part.share * BAR_WIDTH, BAR_HEIGHT, part.colour, "none")
                x += part.share * BAR_WIDTH

    def link(self, start: tuple[float, float], end: tuple[float, float], answer: str) -> None:
        bend = end[0] - 0.65 * COLUMN_GAP
        self._links.append([start, (bend, start[1]), (bend, end[1]), end])
        self._text(bend + 4, end[1] - 4, _Line(answer, colour=FAINT_INK))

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


def draw_cards(cards: list[Card], ax: Axes | None) -> Axes:
    contents = [_lines(card) for card in cards]
    widths, heights = _measure_widths(contents), [2.0 * PADDING + LINE_HEIGHT * len(lines) for lines in contents]
    lefts, middles = _lay_out(cards, widths, heights)
    width, height = max(map(sum, zip(lefts, widths, strict=True))) + ROW_GAP / 2, 2 * middles[0]
    ax = _new_axes(width, height) if ax is None else ax
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()
    ax.apply_aspect()
    canvas = _Canvas(ax)
    for node, card in enumerate(cards):
        canvas.card(card, contents[node], lefts[node], middles[node], widths[node], heights[node])
        for child, answer in zip(card.children, ("yes", "no"), strict=False):
            canvas.link((lefts[node] + widths[node], middles[node]), (lefts[child], middles[child]), answer)
    canvas.finish(line_width=0.8 * min(1, ax.bbox.width * 72 / ax.figure.dpi / width))
    return ax
