"""A tree in Graphviz's DOT language."""

from collections.abc import Sequence
from html import escape
from typing import Any

from fasttree.export.cards import LINE_LENGTH, PLAIN_LINE_LENGTH, Card, Slice, make_cards, wrap
from fasttree.export.fitted import FittedModel

BAR_WIDTH = 120  # points

_HEAD = """\
digraph tree {
  graph [rankdir=LR, ordering=out, nodesep=0.15, ranksep=0.3];
  node [shape=box, style="rounded,filled", color="#888888", margin=0.08, fontname=Helvetica, fontsize=11];
  edge [color="#888888", arrowsize=0.6, fontname=Helvetica, fontsize=10];"""
_TABLE = '<table border="0" cellspacing="0" cellpadding="{padding}"{more}>{rows}</table>'


def _row(content: str) -> str:
    return f'<tr><td align="left">{content}</td></tr>'


def _rows(text: str, style: str = "{}", mark: str = "", length: int = LINE_LENGTH) -> str:
    # Graphviz expands \N and its kin even in HTML-like labels.
    lines = [style.format(escape(line).replace("\\", "\\\\")) for line in wrap(text, length)]
    first, indent = (f"{mark} ", "&#160;" * 4) if mark else ("", "")
    return "".join(_row((indent if position else first) + line) for position, line in enumerate(lines))


def _bar(mix: list[Slice]) -> str:
    widths = [max(round(part.share * BAR_WIDTH), 1) for part in mix]
    cells = "".join(
        f'<td bgcolor="{part.colour}" fixedsize="true" width="{width}" height="6"></td>'
        for part, width in zip(mix, widths, strict=True)
    )
    size = f' align="left" fixedsize="true" width="{sum(widths)}" height="6"'
    return _TABLE.format(padding=0, more=size, rows=f"<tr>{cells}</tr>")


def _label(card: Card) -> str:
    rows = [_rows(card.title, "<b>{}</b>")]
    rows += [_rows(condition, mark="&#9633;") for condition in card.checklist]
    rows += [_rows(part, length=PLAIN_LINE_LENGTH) for part in card.lines]
    rows += [_row(_bar(card.mix))] if card.mix else []
    rows += [_rows(part.caption, mark=f'<font color="{part.colour}">&#9632;</font>') for part in card.mix]
    rows.append(_rows(card.footer, '<font color="#555555">{}</font>'))
    return _TABLE.format(padding=1, more="", rows="".join(rows))


def _answer(text: str) -> str:
    return text if text.isalpha() else f"<{_TABLE.format(padding=1, more='', rows=_rows(text))}>"


def export_graphviz(model: Any, *, feature_names: Sequence[str] | None = None, max_depth: int | None = None) -> str:
    """A fitted model as DOT, for `dot -Tsvg`. A test is drawn as a checklist, with each node's class mix or mean.

    `max_depth` leaves out the levels below that one.
    """
    lines = [_HEAD]
    cards = make_cards(FittedModel.of(model, "export_graphviz", feature_names), max_depth, is_brief=True)
    for node, card in cards.items():
        lines.append(f'  {node} [fillcolor="{card.fill}", label=<{_label(card)}>];')
        lines += [f"  {node} -> {child} [label={_answer(answer)}];" for child, answer in card.children.items()]
    return "\n".join([*lines, "}", ""])
