"""How forks, blends, rule lists, concepts and equations read, in print and in drawings."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from built_models import (
    EMPTY,
    HOSTILE,
    ByCategory,
    ByCount,
    Sum,
    above,
    among,
    at_most,
    blended,
    build,
    rule_list,
    schema_of,
)
from drawn_forms import Page, render_with_dot
from matplotlib.figure import Figure

from fasttree import explain, export_graphviz, export_html, export_rules, export_text, plot_tree
from fasttree.data.schema import Kind, Schema
from fasttree.export.wording import describe_condition, describe_label, one_line
from fasttree.model.equations import Term

SCHEMA = schema_of(pd.DataFrame({"age": [1, 2, 3, 4], "rate": 0, "state": ["alert", "calm", "dazed", "out"]}))
SIGNS = [above(0, 64), above(1, 21), among(2, 3)]


def model_tree():
    leaf = Sum(0.1, [(2.5, Term(0, None, 40.0)), (-1 / 3, Term(2, (1, 3), 1.0))])
    model = build((1, [above(1, 21)], leaf, 7.25), SCHEMA, ())
    model.tree_ = replace(model.tree_, equations=replace(model.tree_.equations, fills={0: 40.0, 1: 18.5, 2: 3}))
    return model


def test_an_equation_is_printed_in_full_with_what_is_filled_in():
    assert export_text(model_tree()).splitlines() == [
        "rate > 21",
        "├─ yes: sum of:  (8 rows, mean 0.1, sd 0.5)",
        "│         0.1",
        "│         + 2.5 * age",
        "│         - 0.3333333333333333 * [state in {alert, dazed}]",
        "└─ no:  7.25  (8 rows, sd 0.5)",
        "",
        "# A condition in square brackets is 1 if it holds, and 0 if not.",
        "# A missing or unseen value is filled in with:",
        "#   age: 40",
        "#   rate: 18.5",
        "#   state: dazed",
    ]


def test_explain_shows_what_each_term_adds():
    assert explain(model_tree(), [None, 30, "calm"]).splitlines()[2:] == [
        "node 1: 100.1  (8 rows, mean 0.1, sd 0.5)",
        "  +0.1  from the intercept",
        "  +100  from 2.5 * age  (missing, so 40)",
        "  +0    from -0.3333333333333333 * [state in {alert, dazed}]  (calm)",
    ]


def test_empty_branches_are_printed_as_one():
    assert export_text(
        build(ByCategory(2, [EMPTY, 1, EMPTY, (1, SIGNS[:1], 1, 0), EMPTY], 4), SCHEMA)
    ).splitlines() == [
        "state in:",
        "├─ {alert, dazed} or missing: b  (0 rows; estimate 57%)",
        "├─ {calm}: b  (10 rows, 80%)",
        "└─ {out}:",
        "      age > 64",
        "      ├─ yes: b  (10 rows, 80%)",
        "      └─ no:  a  (10 rows, 80%)",
    ]


def test_the_rules_of_a_count():
    rules = export_rules(build(ByCount(SIGNS, [0, 1, 3], [0, 1, 2]), SCHEMA))
    assert [rule.split("\n")[1] for rule in rules.split("\n\n")] == [
        "  if   none of:",
        "  if   1 to 2 of:",
        "  if   age > 64",
    ]


def test_a_rule_list_keeps_its_order_and_its_concepts():
    model = rule_list([(2, [above(3, 0), at_most(0, 90)], 0)], 1, SCHEMA, concepts={"unwell": (2, SIGNS)})
    assert export_text(model) == export_rules(model)
    assert export_rules(model, feature_names=["years", "pulse", "mood"]).split("\n\n") == [
        "Define unwell\n  if   at least 2 of:\n         years > 64\n         pulse > 21\n         mood in {dazed}",
        "Rule 1  (support 10 rows, 50.0%; accuracy 80.0%)\n  if   unwell is true\n  and  years <= 90\n  then a",
        "Rule 2  (support 10 rows, 50.0%; accuracy 80.0%)\n  if   always\n  then b",
        "# The first rule that a row meets decides.",
    ]
    assert explain(model, [70, 30, "calm"]).startswith("concept unwell: true, 2 of 3 held, 2 needed\n  [x] age > 64")


def test_a_concept_is_never_said_to_be_missing():
    assert "missing" not in export_rules(build((1, [above(3, 0)], 0, 1), SCHEMA, concepts={"old": (1, SIGNS[:1])}))


def test_joined_bounds_multiply_their_shares():
    rules = export_rules(blended(build((1, [above(0, 20)], (1, [at_most(0, 60)], 0, 1), 2), SCHEMA)))
    assert "  if   20 < age <= 60  [if missing: 1/3]\n  then a  [a: 0.8, b: 0.1, c: 0.1]" in rules


def test_explain_lists_each_leaf_of_a_blend():
    assert explain(blended(build((1, SIGNS[:1], 0, (1, SIGNS[1:2], 1, 2)), SCHEMA)), [None, 30, "calm"]).split(
        "\n"
    ) == [
        "node 0: yes for 1/3, no for 2/3",
        "  [?] age > 64  (missing, so 1/3)",
        "node 1: a  (10 rows, 80%) for 1/3 of the row  [a: 0.8, b: 0.1, c: 0.1]",
        "node 2: yes, 1 of 1 held, 1 needed",
        "  [x] rate > 21  (30)",
        "node 3: b  (10 rows, 80%) for 2/3 of the row  [a: 0.1, b: 0.8, c: 0.1]",
        "blended: b  [a: 1/3, b: 17/30, c: 0.1]",
    ]


@pytest.mark.parametrize(
    ("condition", "kind", "text"),
    [
        (above(0, math.nextafter(22, 0)), Kind.NUMBER, "x0 >= 22"),
        (at_most(0, -5e-324), Kind.NUMBER, "x0 < 0"),
        (at_most(0, 0.1 + 0.2), Kind.NUMBER, "x0 <= 0.30000000000000004"),
        (at_most(0, float(np.finfo(float).max)), Kind.NUMBER, "x0 <= 1.7976931348623157e+308"),
        (above(0, -1), Kind.DATE, "x0 >= 1970-01-01"),
        (at_most(0, -1.5), Kind.DATE, "x0 <= 1969-12-31 23:59:59.999998"),
    ],
)
def test_a_bound_is_printed_in_its_shorter_exact_form(condition, kind, text):
    assert describe_condition(condition, Schema(1, None, {0: kind})) == text


def drawn_texts(model, **options):
    """The lines of each drawing."""
    plotted = [text.get_text() for text in plot_tree(model, ax=Figure().subplots(), **options).texts]
    dotted = [text.removeprefix("□ ") for text in render_with_dot(export_graphviz(model, **options))]
    return [Page(export_html(model, **options)).texts, dotted, plotted]


def test_hostile_labels_terms_and_concepts_stay_text_in_drawings():
    schema = schema_of(pd.DataFrame({"<i>": HOSTILE, "$b$": 0}))
    leaves = [Sum(1.0, [(2.0, Term(1, None, 0.0))])] * (len(HOSTILE) - 1)
    model = build(ByCategory(0, [(1, [above(2, 0)], 1.0, 2.0), *leaves]), schema, (), {HOSTILE[9]: (1, [above(1, 0)])})
    expected = {f"{{{describe_label(label)}}}" for label in sorted(HOSTILE)[1:]}
    expected |= {"<i> in:", "+ 2 * $b$", f"{one_line(HOSTILE[9])} is true if $b$ > 0"}
    for texts in drawn_texts(model):
        assert expected <= set(texts)


def test_a_rule_list_is_drawn_as_a_column():
    model = rule_list([(1, [above(0, i)], i % 3) for i in range(5_000)], 0, SCHEMA)
    for texts in drawn_texts(model, max_depth=2):
        assert {"rule 3", "age > 2"} <= set(texts)
        assert "4,998 more rules" in " ".join(texts)
    assert Page(model._repr_html_()).deepest < 12


def test_a_picture_cuts_a_long_equation_short_and_says_so():
    page, *pictures = drawn_texts(build(Sum(0.0, [(i, Term(0, None, 0.0)) for i in range(100)]), SCHEMA, ()))
    assert "+ 99 * age" in page
    assert all("and 62 more lines, not shown" in texts for texts in pictures)
