"""Rules as the project prints them, and as people type them."""

import numpy as np
import pandas as pd
import pytest
import twins
from numpy.testing import assert_array_equal

import fasttree
from fasttree import export_rules, revise_rules


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 400
    return pd.DataFrame(
        {
            "age": rng.integers(20, 30, n),
            "heart rate": np.where(rng.random(n) < 0.2, np.nan, rng.integers(0, 8, n) / 2),
            "ward": rng.choice(["north", "south and east", "A, B", "or", None], n),
            "smokes": rng.random(n) < 0.5,
            "bit": rng.integers(0, 2, n),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 9, n) * 12, "h"),
            "stay": pd.to_timedelta(rng.integers(-3, 9, n) * 12, "h"),
        }
    )


def as_written(text, X, y=None):
    y = np.where(np.arange(len(X)) % 2, "high", "low") if y is None else y
    return revise_rules(text, X, y, max_changes=0)[0]


def count(*flags):
    return sum(flag.astype(int) for flag in flags)


PREMISES = {
    "age >= 25": lambda t: t.age >= 25,
    "AGE<25": lambda t: t.age < 25,
    "age = 25": lambda t: t.age == 25,
    "age != 25": lambda t: t.age != 25,
    "age in {21,23}": lambda t: t.age.isin([21, 23]),
    "age not in {21, 23}": lambda t: ~t.age.isin([21, 23]),
    "age ≥ 2.5e1 and age < 1,000": lambda t: t.age >= 25,
    "25 <= age": lambda t: t.age >= 25,
    "22 < age <= 25": lambda t: (t.age > 22) & (t.age <= 25),
    "age between 22 and 25 and smokes": lambda t: t.age.between(22, 25) & t.smokes,
    "heart rate >= 1.5": lambda t: t["heart rate"] >= 1.5,
    "'heart rate' < 1.5 or missing": lambda t: ~(t["heart rate"] >= 1.5),
    "1 <= Heart Rate < 3 or missing": lambda t: ~((t["heart rate"] < 1) | (t["heart rate"] >= 3)),
    "heart rate is missing or ward is not missing": lambda t: t["heart rate"].isna() | t.ward.notna(),
    "not heart rate > 1": lambda t: ~(t["heart rate"] > 1),
    "ward = North": lambda t: t.ward == "north",
    "ward is south and east and smokes": lambda t: (t.ward == "south and east") & t.smokes,
    "ward is not north": lambda t: (t.ward != "north") & t.ward.notna(),
    "ward in {'A, B', or} or missing": lambda t: t.ward.isin(["A, B", "or"]) | t.ward.isna(),
    "ward not in (north, or) or missing": lambda t: ~t.ward.isin(["north", "or"]),
    "smokes is FALSE and bit = 1": lambda t: ~t.smokes & (t.bit == 1),
    "not smokes or bit and age > 25": lambda t: ~t.smokes | (t.bit == 1) & (t.age > 25),
    "(not smokes or bit) and age > 25": lambda t: (~t.smokes | (t.bit == 1)) & (t.age > 25),
    "smokes >= 1": lambda t: t.smokes,
    "seen >= 2020-01-03": lambda t: t.seen >= "2020-01-03",
    "2020-01-02 < seen <= 2020-01-03 12:00": lambda t: (t.seen > "2020-01-02") & (t.seen <= "2020-01-03 12:00"),
    "stay > -1 days +12:00:00 and stay < 2 days": lambda t: (t.stay > "-12h") & (t.stay < "48h"),
    "at least 2 of: smokes, bit, age > 25": lambda t: count(t.smokes, t.bit, t.age > 25) >= 2,
    "Two of (smokes, bit, age = 25) and ward = or": lambda t: (
        (count(t.smokes, t.bit, t.age == 25) >= 2) & (t.ward == "or")
    ),
    "any of:\n- smokes\n- bit is true  # a note\nAND age > 25\n": lambda t: (t.smokes | (t.bit == 1)) & (t.age > 25),
    "any of:\n  all of:\n    smokes\n    bit\n  age > 27\n": lambda t: t.smokes & (t.bit == 1) | (t.age > 27),
    "exactly 1 of: smokes, bit, age > 25": lambda t: count(t.smokes, t.bit, t.age > 25) == 1,
    "at most 1 of: smokes, bit, age > 25": lambda t: count(t.smokes, t.bit, t.age > 25) <= 1,
    "none of {smokes, bit}": lambda t: count(t.smokes, t.bit) == 0,
    "never or always and smokes": lambda t: t.smokes,
}


@pytest.mark.parametrize("premise", PREMISES)
def test_a_premise_means_what_it_says_and_is_printed_to_read_back(table, premise):
    model = as_written(f"if {premise} then high", table)
    assert_array_equal(model.predict(table) == "high", PREMISES[premise](table))
    assert export_rules(as_written(export_rules(model), table)) == export_rules(model)


def test_a_bound_keeps_its_meaning_between_the_training_values(table):
    model = as_written("if age >= 25 then high", table)
    assert model.predict(table[:2].assign(age=[24.5, 25])).tolist() == ["low", "high"]
    assert "age >= 25" in export_rules(model)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffIF smokes\r\n\tAND age > 25\r\nTHEN High.\r\nELSE low\r\n",
        "# mine\nRule 1: if smokes and\n age > 25, then risk = high  # sure\n\notherwise low",
        "1. if smokes is false then low\n2. if age > 25 then 'high'\n3. if always then low",
        "if Old smoker then high\nif smokes and age > 27 then old smoker\nif smokes and 25 < age < 28 then old smoker",
        "Define young\n  if age <= 25\n\nRule 1\n  if young is false\n  and smokes is true\n  then high",
        "Group 1\n  if smokes is true\n\nRule 1  (support 3 rows, 1%)\n  if in group 1\n  and age > 25\n  then high",
    ],
)
def test_ways_to_write_one_rule(table, text):
    assert_array_equal(as_written(text, table).predict(table) == "high", table.smokes & (table.age > 25))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "no rule"),
        ("\nwhen age > 3 then high", 2, "starts with 'if'"),
        ("if smokes then high\nif agee > 3 then high", 2, "'agee' is not a column.*'age' meant"),
        ("if smokes\n and age ~ 3\n then high", 2, "a comparison"),
        ("if age > old then high", 1, "a number for 'age'"),
        ("if age > 2,5 then high", 1, "'and', 'or' or 'then'"),
        ("if age then high", 1, "more than true and false"),
        ("if ward > 3 then high", 1, "no order"),
        ("if ward in {north then high", 1, "category|comma"),
        ("if seen > 2020-13-45 then high", 1, "not a real date"),
        ("if smokes\n\nif bit then high", 1, "no 'then'"),
        ("if smokes and then high", 1, "a condition"),
        ("if smokes then", 1, "a class"),
        ("if bit then low\nif smokes then hihg", 2, r"not one of the classes \(high, low\)"),
        ("if at least 3 of:\n smokes\n bit\nthen high", 1, "2 conditions"),
        ("if any of:\nthen high", 1, "a list"),
        ("if (smokes then high", 1, r"'\)'"),
        ("if a then high\nif b then a\nif a and bit then b", "[23]", "circular"),
        ("if bit then high\nif a then a", 2, "circular: 'a' uses 'a'"),
        ("if in group 4 then high", 1, "'group 4' is not defined"),
        ("Define age\n if bit\nif bit then high", 1, "is a column"),
        ("if always then low\nif bit then high", 2, "never reached"),
        ("if age <= 3  [if missing: 1/3]\nthen high", 1, "cannot be revised"),
        pytest.param("if " + "(" * 5000 + "bit", 1, "nested", id="deep"),
        pytest.param("if " + "bit and " * 200 + "bit then high", 1, "limit is 128", id="long"),
    ],
)
def test_bad_rules_are_refused_with_the_line(table, text, line, words):
    with pytest.raises(ValueError, match=f"^Line {line} of the rules: .*({words})"):
        as_written(text, table)


def test_damaged_text_is_read_or_refused_with_a_line(table):
    rng, words = np.random.default_rng(0), " ".join(f"if {premise} then high \n" for premise in PREMISES).split(" ")
    for _ in range(150):
        start = rng.choice([index for index, word in enumerate(words) if word == "if"])
        chosen = words[start : start + 14]
        chosen[rng.integers(len(chosen))] = rng.choice(words)
        try:
            message = "Line" * bool(as_written(" ".join(chosen), table[:40]).n_rules_)
        except ValueError as error:
            message = str(error)
        assert message.startswith("Line")


def test_a_category_that_no_row_has_keeps_its_meaning(table):
    with pytest.warns(UserWarning, match="Line 2 .* no row has 'far west' in 'ward'"):
        model = as_written("\nif ward = far west or ward in {north} then high", table)
    assert model.predict(table[:3].assign(ward=["far west", "north", "moon"])).tolist() == ["high", "high", "low"]


def test_a_long_chain_of_concepts(table):
    text = "if bit then c0\n" + "".join(f"if c{n} then c{n + 1}\n" for n in range(1500)) + "if c1500 then high"
    assert_array_equal(as_written(text, table).predict(table) == "high", table.bit)


@pytest.mark.parametrize(
    "model",
    [
        fasttree.MofNTreeClassifier(),
        fasttree.ID2of3Classifier(max_depth=5),
        fasttree.ID2of3Classifier(max_test_size=1),
        fasttree.Greedy3Classifier(prune=False),
        fasttree.AQClassifier(),
    ],
    ids=str,
)
def test_printed_rules_read_back_as_the_model(model, table):
    names = ["if", "a <= b", " padded ", "then x", "(p and not q)", "# of 'days'", "line\nbreak"]
    odd = table.set_axis(names, axis=1)
    noise = np.random.default_rng(0).integers(0, 3, len(table))
    labels = np.array(["then", " two", "x is true"])[np.where(table.smokes & (table.age > 24), 0, noise)]
    for X, y in [twins.mixed_table(1, 400, 3), (odd, labels)]:
        model.fit(X, y)
        assert_array_equal(as_written(export_rules(model), X, y).predict(X), model.predict(X))


def test_the_groups_of_a_deep_tree_read_back():
    X = np.eye(60, dtype=int)
    y = np.arange(60) % 2
    text = export_rules(fasttree.MofNTreeClassifier(**twins.PLAIN).fit(X, y))
    assert "in group 1" in text
    model, changes = revise_rules(text, X, y, prune=False)
    assert (model.score(X, y), changes) == (1, [])
