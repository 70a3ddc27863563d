"""What a drawing shows of each node."""

import textwrap
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from fasttree.export.fitted import FittedModel
from fasttree.export.wording import describe_class, describe_condition, describe_quorum, describe_rows

# Okabe and Ito's colours for colour-blind readers, then three more. A colour always stands beside its class's name.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#6a3d9a", "#8c564b", "#1b1b1b"]
OTHERS_COLOUR = "#b8b8b8"
MOST_SLICES = 4
LINE_LENGTH = 44


@dataclass(frozen=True)
class Slice:
    """A class's part in a node's mix."""

    caption: str
    share: float
    colour: str


@dataclass(frozen=True)
class Card:
    title: str  # a leaf's class, a lone condition, or the heading of a checklist
    checklist: list[str]
    footer: str
    mix: list[Slice]
    fill: str
    children: tuple[int, ...]  # those that are drawn


def wrap(text: str) -> list[str]:
    return [text] if len(text) <= LINE_LENGTH else textwrap.wrap(text, LINE_LENGTH, break_on_hyphens=False)


def _colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def _tint(colour: str) -> str:
    return "#" + bytes(255 - (255 - channel) // 6 for channel in bytes.fromhex(colour[1:])).hex()


def _slice(name: str, share: float, colour: str) -> Slice:
    percent = "<1%" if share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
    return Slice(f"{name}: {percent}", share, colour)


def _mix(model: FittedModel, node: int) -> list[Slice]:
    shares = model.tree.probabilities[node]
    likeliest = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    n_named = len(likeliest) if len(likeliest) <= MOST_SLICES else MOST_SLICES - 1
    named, others = sorted(likeliest[:n_named].tolist()), likeliest[n_named:]
    mix = [_slice(describe_class(model.classes[k]), float(shares[k]), _colour(k)) for k in named]
    if len(others):
        mix.append(_slice(f"{len(others):,} other classes", float(shares[others].sum()), OTHERS_COLOUR))
    return mix


def _card(model: FittedModel, node: int, n_drawn: int) -> Card:
    footer, children, mix = describe_rows(model.tree.n_rows[node]), model.children(node), _mix(model, node)
    if not children:
        fill = _tint(_colour(model.tree.predictions[node]))
        return Card(describe_class(model.label(node)), [], footer, mix, fill, ())
    if children[0] >= n_drawn:
        footer, children = f"{footer}; {model.subtree_sizes[node] - 1:,} more nodes not shown", ()
    test = model.test(node)
    conditions = [describe_condition(condition, model.schema) for condition in test.conditions]
    if len(conditions) == 1:
        return Card(conditions[0], [], footer, mix, "#ffffff", children)
    return Card(f"{describe_quorum(test.m, len(conditions))}:", conditions, footer, mix, "#ffffff", children)


def make_cards(model: FittedModel, max_depth: Any, most_nodes: int | None = None) -> list[Card]:
    """By node, for the levels down to `max_depth`, or if that is None, for as many as `most_nodes` allows."""
    depths = model.tree.depths()
    if max_depth is None:
        max_depth = depths[-1] if most_nodes is None or len(depths) <= most_nodes else depths[most_nodes] - 1
    elif isinstance(max_depth, bool) or not isinstance(max_depth, Integral) or int(max_depth) < 0:
        raise ValueError(f"max_depth must be None or a whole number from 0, not {max_depth!r}.")
    n_drawn = int(np.count_nonzero(depths <= max_depth))
    return [_card(model, node, n_drawn) for node in range(n_drawn)]
