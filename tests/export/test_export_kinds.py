"""Every form agrees with `predict` on forks, blends, rule lists, concepts and equations, and at their limits."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from built_models import (
    EMPTY,
    HOSTILE,
    ByCategory,
    ByCount,
    RandomParts,
    Sum,
    above,
    at_most,
    blended,
    build,
    rule_list,
    schema_of,
)
from mixed_table import KNOWN, THRESHOLDS, mixed_frame
from printed_forms import follow, read_explanation
from sql_engines import to_table

from fasttree import explain, export_python, export_rules, export_sql, export_text
from fasttree.data.schema import Schema
from fasttree.model.equations import Term

SCHEMA = schema_of(mixed_frame(np.random.default_rng(0), 100, KNOWN["colour"]))
FRAME = mixed_frame(np.random.default_rng(1), 200, [*KNOWN["colour"], "unseen"])
FINITE = FRAME.assign(number=FRAME["number"].clip(-1e9, 1e9))
COLOUR = 6
ONE_NUMBER = Schema(1, ("x",))
KINDS = ["forks", "concepts", "rules", "numbers", "equations", "blended tree", "blended rules", "blended concepts"]


def random_of_kind(kind, size):
    rng, blends = np.random.default_rng(size), kind.startswith("blended")
    parts = RandomParts(rng, SCHEMA, THRESHOLDS, 6 * ("concepts" in kind), blends)
    terms = [Term(column, None, rng.normal()) for column in range(COLOUR)]
    terms += [Term(COLOUR, parts.codes(COLOUR), fill) for fill in (0.0, 1.0, 0.3)]

    def leaf():
        if kind == "equations":
            chosen = rng.permutation(terms)[: rng.integers(len(terms))]
            return Sum(rng.normal(), [(rng.normal() * (1e-15 if 3 <= t.column < COLOUR else 1), t) for t in chosen])
        return float(rng.choice([rng.normal(), 3.0])) if kind == "numbers" else int(rng.integers(3))

    classes = () if kind in ("numbers", "equations") else ("a", "b", "c")
    if "rules" in kind:
        model = rule_list([(*parts.test(), leaf()) for _ in range(4 * size)], leaf(), SCHEMA)
    else:
        root = parts.tree(size, leaf, [ByCategory] if blends else [ByCategory, ByCount])
        model = build(root, SCHEMA, classes, parts.concepts or None)
    return blended(model, rng) if blends else model


@cache
def examples(kind):
    return [random_of_kind(kind, size) for size in range(5)], FINITE if kind == "equations" else FRAME


@pytest.mark.parametrize("kind", KINDS)
def test_code_agrees(assert_code_agrees, kind):
    models, frame = examples(kind)
    for model in models:
        assert_code_agrees(model, frame)


@pytest.mark.parametrize("export", [export_text, export_rules])
@pytest.mark.parametrize("kind", KINDS)
def test_a_reader_agrees(export, kind):
    models, frame = examples(kind)
    for model in models[:4]:
        assert follow(export(model), frame, KNOWN) == model.predict(frame).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_explain_agrees(kind):
    models, frame = examples(kind)
    for model in models:
        for row, expected in enumerate(model.predict(frame[:12]).tolist()):
            assert type(expected)(read_explanation(explain(model, frame.iloc[[row]]))) == expected


def test_a_blended_test_that_repeats_a_column_multiplies_its_shares(assert_code_agrees):
    model = blended(rule_list([(200, [above(0, -i) for i in range(200)], 0)], 1, ONE_NUMBER))
    frame = pd.DataFrame({"x": [math.nan, 1, -5]})
    for share, label in [(0.999, "a"), (0.99, "b"), (0.001, "b")]:
        model.tree_.blending.condition_shares[:] = share
        assert model.predict(frame).tolist() == follow(export_text(model), frame, {}) == [label, "a", "b"]
        assert_code_agrees(model, frame)


@pytest.mark.parametrize(("share", "label"), [(0.5, "b"), (0.5000007, "b"), (0.5000008, "a")])
def test_a_near_tie_goes_to_the_first_class_in_the_order(assert_code_agrees, share, label):
    model, frame = blended(build((1, [above(0, 0)], 0, 1), ONE_NUMBER)), pd.DataFrame({"x": [math.nan, 0]})
    model.tree_.blending.condition_shares[:] = share
    assert model.predict(frame)[0] == follow(export_rules(model), frame, {})[0] == label
    assert_code_agrees(model, frame)


def test_a_blended_chain_5000_deep(assert_code_agrees):
    model = blended(rule_list([(1, [at_most(i % 2, i)], i % 3) for i in range(5_000)], 0, Schema(2, ("x", "y"))))
    model.tree_.blending.condition_shares[:] = 1e-4
    assert_code_agrees(model, pd.DataFrame({"x": [math.nan, 4_000, 4_998], "y": [4_997, math.nan, 9_000]}))


def test_a_bushy_blended_tree_of_dates_and_26_classes(assert_code_agrees):
    def part(start, stop):
        middle = (start + stop) // 2
        return start % 26 if start == stop else (1, [at_most(0, middle)], part(start, middle), part(middle + 1, stop))

    frame = pd.DataFrame({"x": pd.Series(np.arange(-1, 260, 9).astype("M8[us]")).shift()})
    assert_code_agrees(blended(build(part(0, 255), schema_of(frame), list(range(26)))), frame)


@pytest.mark.parametrize("blends", [False, True])
def test_a_fork_of_thousands_of_branches(assert_code_agrees, blends):
    labels = [f"v{i:04}" for i in range(3_000)]
    schema = schema_of(pd.DataFrame({"c": labels * 5, "x": 0.0}))
    model = build(ByCategory(0, [[0, 1, EMPTY, (1, [above(1, 0)], 2, 1)][i % 4] for i in range(3_000)], 7), schema)
    frame = pd.DataFrame({"c": [*labels[::125], "new", None], "x": np.resize([1, -1, math.nan], 26)})
    assert_code_agrees(blended(model) if blends else model, frame)


def test_thousands_of_terms_are_added_in_order(assert_code_agrees):
    rng, labels = np.random.default_rng(0), [f"v{i}" for i in range(1_200)]
    schema = schema_of(pd.DataFrame({"c": labels * 5, "x": 0.0}))
    terms = [Term(0, (code,), 1 / 1_200) for code in range(1, 1_201)] + [Term(1, None, 0.1)] * 1_200
    leaf = Sum(0.1, [(rng.normal() * 10.0 ** rng.integers(-8, 8), term) for term in rng.permutation(terms)])
    model = build((1, [above(1, -1, with_missing=True)], leaf, 2.0), schema, ())
    assert_code_agrees(model, pd.DataFrame({"c": [*labels[:6], "new", None], "x": [*rng.normal(size=7), math.nan]}))
    assert max(len(export(model)) for export in (export_sql, export_python, export_text)) < 300 * len(terms)


def test_a_long_set_is_written_once(assert_code_agrees):
    labels = [f"v{i:02}" for i in range(30)]
    frame = pd.DataFrame({"c": [*labels, "new", None], "x": np.resize([0.0, 1, 2], 32)})
    term = Term(0, tuple(range(1, 20)), 1.0)
    model = build((1, [above(1, 0)], Sum(1, [(0.1, term)]), Sum(2, [(0.7, term)])), schema_of(frame[:30]), ())
    assert_code_agrees(model, frame)
    assert export_text(model).count("v05") == 1
    assert follow(export_text(model), frame, {"c": labels}) == model.predict(frame).tolist()


@pytest.mark.parametrize("coefficient", [0.0, 1e-300, 0.2, -0.25, 0.5, 0.6])
def test_a_product_may_be_rounded_to_zero(assert_code_agrees, coefficient):
    frame = pd.DataFrame({"x": [*(5e-324 * i for i in range(-4, 5)), 2.4e-24, 2.5e-24, math.nan]})
    assert_code_agrees(build(Sum(0.0, [(coefficient, Term(0, None, 5e-324))]), ONE_NUMBER, ()), frame)


def test_nanoseconds_in_an_equation_are_rounded_up(engine):
    (dialect, run), frame = engine, pd.DataFrame({"x": np.array([-1001, -1000, -999, 0, 1, 999, 1001], "M8[ns]")})
    if dialect == "postgresql":
        frame = frame.assign(x=frame["x"].dt.ceil("us"))  # which is all that it can store
    model = build(Sum(0.0, [(1.0, Term(0, None, 0.0))]), schema_of(frame), ())
    assert run(export_sql(model, dialect), to_table(frame)) == model.predict(frame).tolist()


def nested_concepts(depth, width=2):
    """Each uses all of the layer before, so writing them out would double the size at each layer."""
    concepts, last = {}, [at_most(0, 0), at_most(0, 2)]
    for layer in range(depth):
        for i in range(width):
            concepts[f"idea{layer}x{i}"] = (1 + i % 2, [last[0], replace(last[1], negated=bool(layer % 2))])
        last = [above(len(concepts) - 1, 0), above(len(concepts), 0)]
    return build((1, last[:1], 0, (1, last[1:], 1, 2)), ONE_NUMBER, concepts=concepts)


@pytest.mark.parametrize(("depth", "width"), [(100, 2), (5, 300)])
def test_nested_concepts_stay_small(assert_code_agrees, depth, width):
    assert_code_agrees(model := nested_concepts(depth, width), pd.DataFrame({"x": [0, 1, 3, math.nan]}))
    assert len(export_sql(model)) < 300 * depth * width


@pytest.mark.parametrize(("depth", "width"), [(101, 2), (1, 1_501)])
def test_sql_refuses_more_concepts_than_it_can_name(depth, width):
    with pytest.raises(ValueError, match="at most 1,500 concepts, defined at most 100 deep"):
        export_sql(nested_concepts(depth, width))


def test_a_concept_may_be_always_or_never_true(assert_code_agrees):
    concepts = {"sure": (0, []), "vain": (1, []), "moot": (2, [above(0, 0)])}
    model = build((3, [above(1, 0), at_most(2, 0), at_most(3, 0)], 0, 1), ONE_NUMBER, concepts=concepts)
    frame = pd.DataFrame({"x": [0, 1]})
    assert follow(export_text(model), frame, {}) == model.predict(frame).tolist() == ["a", "a"]
    assert_code_agrees(model, frame)


@pytest.mark.parametrize("kind", ["blend", "concepts", "equation"])
def test_no_name_is_taken_for_one_of_the_codes_own(assert_code_agrees, kind):
    names = [
        *HOSTILE,
        "step",
        "share",
        "side",
        "total",
        "ft_c0",
        "FT1_walk",
        "ft_1_order",
        "oid",
        "rowid",
        "column1",
        "x",
    ]
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice([0.0, 1, math.nan], 60) for name in names})
    schema, rules = schema_of(frame), [(2, [above(i, 0), above(i - 1, 0)], i % 3) for i in range(len(names) - 1, 0, -1)]
    if kind == "equation":
        model = build(Sum(0.0, [(rng.normal(), Term(i % len(names), None, 0.5)) for i in range(300)]), schema, ())
    elif kind == "concepts":
        concepts = {
            name: (2, [above(len(names) + i - 1, 0), above(len(names) - 1 - i, 0), above(i, 0)])
            for i, name in enumerate(names)
        }
        model = rule_list(
            [(*rules[2][:2], 2), (1, [above(2 * len(names) - 1, 0)], 0), *rules], 1, schema, HOSTILE[:3], concepts
        )
    else:
        model = blended(rule_list(rules, 0, schema, HOSTILE[4:7]), rng)
    assert_code_agrees(model, frame)
