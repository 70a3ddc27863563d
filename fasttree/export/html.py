"""A tree as a web page with folding nodes. It has no script, so it works in an untrusted notebook too."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import islice
from typing import Any

from fasttree.export.cards import LINE_LENGTH, Card, find_roots, make_cards
from fasttree.export.fitted import FittedModel

MOST_NESTING = 10  # deeper nodes go on in a section of their own, as browsers limit nesting and pages have a width
MOST_OPEN_NODES = 255
MOST_NOTEBOOK_NODES = 1_000

_STYLE = """\
.fasttree { font: 14px/1.35 system-ui, sans-serif; color: #1b1b1b; background: #fff; padding: 8px; }
.fasttree p { margin: 8px 0; }
.fasttree summary { display: block; cursor: pointer; width: fit-content; list-style: none; }
.fasttree summary::-webkit-details-marker { display: none; }
.fasttree .ft-card { display: block; box-sizing: border-box; width: fit-content; min-width: 14em; max-width: 44em;
  padding: 4px 10px; border: 1px solid #999; border-radius: 6px; overflow-wrap: anywhere; white-space: pre-wrap; }
.fasttree summary b::before { content: "\\25B8\\A0"; }
.fasttree details[open] > summary b::before { content: "\\25BE\\A0"; }
.fasttree .ft-check { display: block; padding-left: 1.3em; position: relative; }
.fasttree .ft-check::before { content: ""; position: absolute; left: 0.1em; top: 0.3em; width: 0.65em; height: 0.65em;
  border: 1px solid #555; }
.fasttree .ft-bar { display: flex; width: 12em; height: 6px; margin: 4px 0 2px; }
.fasttree .ft-bar span { min-width: 1px; }
.fasttree small { display: block; font-size: 12px; color: #444; }
.fasttree small span { display: inline-block; margin-right: 0.8em; }
.fasttree small i { display: inline-block; width: 0.7em; height: 0.7em; margin-right: 0.3em; }
.fasttree .ft-branch { display: grid; grid-template-columns: 2.6em minmax(14em, 1fr); margin-left: 0.8em;
  padding-top: 6px; border-left: 1px solid #999; }
.fasttree .ft-branch:last-child { border-left-color: transparent; }
.fasttree .ft-answer { align-self: start; margin: -6px 0 0 -1px; padding: 8px 0 0 5px; font-size: 12px;
  border: solid #999; border-width: 0 0 1px 1px; }
.fasttree a { color: #0072b2; }"""

_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
</head>
<body>
{body}
</body>
</html>
"""


def _text(text: str) -> str:
    """As ASCII, so that the page survives being written in any encoding."""
    return escape(text).encode("ascii", "xmlcharrefreplace").decode()


def _card(card: Card) -> str:
    checklist = "".join(f'<span class="ft-check">{_text(condition)}</span>' for condition in card.checklist)
    bar = "".join(f'<span style="width:{part.share:.1%};background:{part.colour}"></span>' for part in card.mix)
    key = "".join(f'<span><i style="background:{part.colour}"></i>{_text(part.caption)}</span>' for part in card.mix)
    lines = "".join(f"<br>{_text(line)}" for line in card.lines)
    bar = bar and f'<span class="ft-bar">{bar}</span>'
    footer = card.footer and f"<small>{key}<span>{_text(card.footer)}</span></small>"
    content = f"<b>{_text(card.title)}</b>{checklist}{lines}{bar}{footer}"
    return f'<span class="ft-card" style="background:{card.fill}">{content}</span>'


def _branch_style(answers: Iterable[str]) -> str:
    """The style sheet has room for "yes" and "no"."""
    if (longest := max(map(len, answers))) <= len("yes"):
        return ""
    width = min(longest, LINE_LENGTH) / 2 + 1
    return f' style="grid-template-columns:{width:g}em minmax(14em, 1fr);overflow-wrap:anywhere"'


def _sections(cards: dict[int, Card]) -> Iterator[str]:
    drawn = {node: _card(card) for node, card in cards.items()}
    # A notebook may show several trees on one page, and each needs its own link targets.
    prefix = "ft-" + hashlib.sha256("".join(drawn.values()).encode()).hexdigest()[:8]
    first, *asides = find_roots(cards)
    roots = [first]
    opened = set(islice(cards, MOST_OPEN_NODES))

    def subtree(node: int, nesting: int) -> Iterator[str]:
        if not cards[node].children:
            yield drawn[node]
        elif nesting == MOST_NESTING:
            roots.append(node)
            yield f'<a class="ft-card" id="{prefix}-to-{node}" href="#{prefix}-{node}">Go on at node {node}</a>'
        else:
            yield f"<details{' open' * (node in opened)}><summary>{drawn[node]}</summary>"
            style = _branch_style(cards[node].children.values())
            for child, answer in cards[node].children.items():
                yield f'<div class="ft-branch"{style}><span class="ft-answer">{_text(answer)}</span>'
                yield from subtree(child, nesting + 1)
                yield "</div>"
            yield "</details>"

    for root in roots:
        if root != first:
            yield f'<p id="{prefix}-{root}">Node {root} (<a href="#{prefix}-to-{root}">back</a>)</p>'
        yield from subtree(root, 0)
    yield from (f"<p>{drawn[aside]}</p>" for aside in asides)


def _fragment(model: Any, fitted: FittedModel, cards: dict[int, Card]) -> str:
    n_conditions, n_terms = fitted.tree.n_conditions, sum(fitted.term_uses.values())
    sizes = [f"{n_conditions:,} condition{'s' * (n_conditions != 1)}"] * bool(n_conditions or not n_terms)
    sizes += [f"{n_terms:,} coefficient{'s' * (n_terms != 1)}"] * bool(n_terms)
    heading = f"<p><b>{_text(type(model).__name__)}</b>: {', '.join(sizes)}</p>"
    # The last two classes keep a notebook's MathJax away from names with a $.
    opening = '<div class="fasttree tex2jax_ignore mathjax_ignore">'
    return "\n".join([f"<style>\n{_STYLE}\n</style>", opening, heading, *_sections(cards), "</div>"])


def notebook_html(model: Any) -> str:
    fitted = FittedModel.of(model, "notebook_html")
    return _fragment(model, fitted, make_cards(fitted, None, MOST_NOTEBOOK_NODES))


def export_html(model: Any, *, feature_names: Sequence[str] | None = None, max_depth: int | None = None) -> str:
    """A fitted model as one page that needs no network. A click on a test folds or unfolds what is below it.

    `max_depth` leaves out the levels below that one.
    """
    fitted = FittedModel.of(model, "export_html", feature_names)
    body = _fragment(model, fitted, make_cards(fitted, max_depth))
    return _PAGE.format(title=_text(type(model).__name__), body=body)
