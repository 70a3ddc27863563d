import io
import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import sklearn
from built_models import HOSTILE, above, build, chain, ladder, random_model
from drawn_forms import Page, render_with_dot
from matplotlib import pyplot
from matplotlib.figure import Figure

from fasttree import MofNTreeClassifier, export_graphviz, export_html, plot_tree
from fasttree.data.schema import Schema
from fasttree.export.wording import one_line

HOSTILE_MODEL = build(
    (3, [above(column, 0) for column in range(len(HOSTILE))], 3, (1, [above(8, 0)], 6, 8)),
    Schema(len(HOSTILE), tuple(HOSTILE)),
    HOSTILE,
)
HOSTILE_LINES = [f"{one_line(name)} > 0" for name in HOSTILE] + [HOSTILE[3], HOSTILE[6], HOSTILE[8]]
LONG_NAMES = ("W" * 100, "a name with many words " * 5, "i" * 60)
LONG_MODEL = random_model(np.random.default_rng(0), Schema(3, LONG_NAMES), [[0.5]] * 3, 3, LONG_NAMES)


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def test_dot_shows_hostile_names_as_they_are():
    shown = [text.removeprefix("□ ") for text in render_with_dot(export_graphviz(HOSTILE_MODEL))]
    assert set(HOSTILE_LINES) <= set(shown)


def test_dot_takes_one_leaf_and_a_name_past_its_limit_on_strings():
    assert "b" in render_with_dot(export_graphviz(build(1, Schema(1))))
    shown = render_with_dot(export_graphviz(build((1, [above(0, 0)], 0, 1), Schema(1, ("Q" * 20_000,)))))
    assert "".join(shown).count("Q") == 20_000


def test_dot_has_each_edge_of_a_deep_chain():
    model = chain(5_000)
    edges = re.findall(r"(\d+) -> (\d+) \[label=(\w+)\]", export_graphviz(model))
    parents = model.tree_.parents()
    assert edges == [(str(parents[node]), str(node), "yes" if node % 2 else "no") for node in range(1, 10_001)]


def test_the_page_shows_hostile_names_as_they_are_and_loads_nothing():
    source = export_html(HOSTILE_MODEL)
    page = Page(source)
    assert source.isascii()
    assert set(HOSTILE_LINES) <= set(page.texts)
    assert "details" in page.tags
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert not re.search(r"url\(|@import|https?:", source)


def test_a_deep_page_goes_on_in_linked_sections():
    source = export_html(chain(5_000))
    page = Page(source)
    assert page.deepest < 40
    assert source.count('class="ft-bar"') == 10_001
    links = sorted(value for name, value in page.attributes if name == "href")
    assert links == sorted(f"#{value}" for name, value in page.attributes if name == "id") != []


def test_the_class_mix_names_the_likeliest_classes():
    texts = Page(export_html(build(7, Schema(1), list("abcdefghijklm")))).texts
    assert {"a: 5%", "b: 5%", "h: 40%", "10 other classes: 50%", "20 rows"} <= set(texts)


@pytest.mark.parametrize("export", [export_html, export_graphviz])
def test_max_depth_says_what_is_left_out(export):
    model = ladder(range(15), Schema(1))
    assert export(model, max_depth=1).count("14 more nodes not shown") == 2
    assert "not shown" not in export(model, max_depth=4)
    with pytest.raises(ValueError, match="max_depth"):
        export(model, max_depth=-1)


def test_a_notebook_shows_the_tree_once_it_is_fitted():
    assert "ft-card" not in MofNTreeClassifier()._repr_mimebundle_()["text/html"]
    shown = HOSTILE_MODEL._repr_mimebundle_(include=None, exclude=None)["text/html"]
    assert shown == HOSTILE_MODEL._repr_html_()
    assert shown in export_html(HOSTILE_MODEL)
    assert ladder(range(2_047), Schema(1))._repr_html_().count('class="ft-bar"') == 511
    with sklearn.config_context(display="text"):
        assert list(HOSTILE_MODEL._repr_mimebundle_()) == ["text/plain"]


def test_the_plot_shows_hostile_names_as_they_are():
    with pyplot.rc_context({"svg.fonttype": "none"}):
        plot_tree(HOSTILE_MODEL).figure.savefig(svg := io.BytesIO(), format="svg")
    assert set(HOSTILE_LINES) <= {text.text for text in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")}


def _contains(outer, inner):
    return outer.contains(*inner.min) and outer.contains(*inner.max)


@pytest.mark.parametrize("size", [None, (12, 16)])
def test_no_card_overlaps_another_and_no_text_leaves_its_card(size):
    ax = plot_tree(LONG_MODEL, ax=size and Figure((30, 30)).subplots())
    if size:
        ax.figure.set_size_inches(size)
    ax.figure.draw_without_rendering()
    shapes = [path.get_extents() for path in ax.collections[1].get_paths()]
    cards = [shape.transformed(ax.transData) for shape in shapes if shape.height > 20]
    texts = [text.get_window_extent() for text in ax.texts if text.get_text() not in ("yes", "no")]
    assert len(cards) == LONG_MODEL.tree_.n_nodes < len(texts)
    assert all(_contains(ax.figure.bbox, card) and card.count_overlaps(cards) == 1 for card in cards)
    assert all(any(_contains(card, text) for card in cards) for text in texts)


def test_the_plot_of_one_leaf_can_be_pickled():
    figure = pickle.loads(pickle.dumps(plot_tree(build(1, Schema(1))).figure))
    assert figure.axes[0].texts[0].get_text() == "b"


def test_the_plot_of_a_deep_chain_says_what_is_left_out():
    ax = plot_tree(chain(5_000))
    ax.figure.savefig(io.BytesIO(), format="png", dpi=10)
    assert "9,002 more nodes" in " ".join(text.get_text() for text in ax.texts)
