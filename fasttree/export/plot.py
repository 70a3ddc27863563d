"""A tree as a matplotlib figure."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from fasttree.export.cards import make_cards
from fasttree.export.fitted import FittedModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PLOTTED_NODES = 1_000


def plot_tree(
    model: Any, *, ax: "Axes | None" = None, feature_names: Sequence[str] | None = None, max_depth: int | None = None
) -> "Axes":
    """Draw a fitted tree from left to right, and return the axes. A test is a checklist, with the node's class mix.

    Without `ax`, a new figure takes the size that the tree needs. Text scales with the axes, so it never overlaps.
    `max_depth` leaves out the levels below that one. By default, as many levels are drawn as fit in 1,000 nodes.
    """
    cards = make_cards(FittedModel.of(model, "plot_tree", feature_names), max_depth, MOST_PLOTTED_NODES, is_brief=True)
    if find_spec("matplotlib") is None:
        raise ModuleNotFoundError("plot_tree needs matplotlib: pip install matplotlib", name="matplotlib")
    from fasttree.export.plot_drawing import draw_cards

    return draw_cards(cards, ax)
