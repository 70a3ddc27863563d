import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from fasttree import association_rules, frequent_itemsets, read_table

FRAME = pd.DataFrame(np.random.default_rng(0).random((70, 7)) < np.linspace(0.3, 1, 7), columns=list("abcdefg"))
FRAME["b"] |= FRAME["a"]
ITEMSETS = frequent_itemsets(FRAME, 0.1)


def plain_rules():
    support = {items: count / len(FRAME) for items, count in ITEMSETS}
    rules = {}
    for items, both in support.items():
        for left in (frozenset(c) for size in range(1, len(items)) for c in combinations(items, size)):
            a, c = support[left], support[items - left]
            rules[left, items - left] = {
                "support": both,
                "confidence": both / a,
                "lift": both / a / c,
                "leverage": both - a * c,
                "conviction": np.inf if both == a else (1 - c) / (1 - both / a),
            }
    return rules


def sides(frame):
    return list(zip(frame["antecedents"], frame["consequents"], strict=True))


@pytest.mark.parametrize(
    ("metric", "least"), [("confidence", 0.75), ("confidence", 1), ("lift", 1), ("leverage", 0), ("conviction", 1.2)]
)
def test_rules_equal_brute_force(native, metric, least):
    expected = {rule: values for rule, values in plain_rules().items() if values[metric] >= least - 1e-12}
    for source in [ITEMSETS, ITEMSETS.to_frame()[::-1], pd.concat([ITEMSETS.to_frame()] * 2)]:
        found = association_rules(source, metric, least)
        assert len(found) == len(expected) > 10
        assert found[metric].is_monotonic_decreasing
        for name in ["support", "confidence", "lift", "leverage", "conviction"]:
            assert found[name].tolist() == pytest.approx([expected[rule][name] for rule in sides(found)])


def test_frame_equals_mlxtends_from_its_own_itemsets():
    peer = pytest.importorskip("mlxtend.frequent_patterns")
    itemsets = peer.apriori(FRAME, 0.1, use_colnames=True)
    found, expected = (
        association_rules(itemsets, min_threshold=0.61),
        peer.association_rules(itemsets, min_threshold=0.61),
    )
    place = {rule: row for row, rule in enumerate(sides(found))}
    pd.testing.assert_frame_equal(
        found.take([place[rule] for rule in sides(expected)]).reset_index(drop=True), expected
    )
    assert len(found) == len(expected)


@pytest.mark.parametrize(
    ("settings", "passes"),
    [
        ({"consequents": "b"}, lambda left, right: right == {"b"}),
        ({"antecedents": ["a", "c", "d"], "consequents": {"d", "e"}}, lambda a, c: a <= set("acd") and c <= set("de")),
        ({"antecedent_has": ["c", "d"]}, lambda left, right: left >= set("cd")),
        ({"consequent_has": "e", "antecedent_has": "f"}, lambda left, right: "e" in right and "f" in left),
        ({"max_antecedent_len": 1, "max_consequent_len": 2}, lambda left, right: len(left) == 1 and len(right) <= 2),
    ],
)
def test_filters(settings, passes):
    expected = [rule for rule in sides(association_rules(ITEMSETS, min_threshold=0.4)) if passes(*rule)]
    assert expected
    assert sides(association_rules(ITEMSETS, min_threshold=0.4, **settings)) == expected
    assert sides(association_rules(FRAME, min_threshold=0.4, min_support=0.1, **settings)) == expected


def test_significance_and_max_support():
    def is_kept(left, right):
        a, c = (FRAME[list(side)].all(axis=1) for side in (left, right))
        table = pd.crosstab(a, c)
        return table.shape == (2, 2) and (a & c).mean() <= 0.2 and chi2_contingency(table, False).pvalue <= 0.05

    expected = [rule for rule in sides(association_rules(ITEMSETS, "lift", 1.25)) if is_kept(*rule)]
    assert expected
    assert sides(association_rules(ITEMSETS, "lift", 1.25, significance=0.05, max_support=0.2)) == expected


@pytest.mark.parametrize("metric", ["confidence", "lift"])
def test_best_rules_are_the_head_of_all_rules(metric):
    flags = np.random.default_rng(1).random((60, 13)) < 0.85
    itemsets = frequent_itemsets(flags, 0.1)
    everything = association_rules(itemsets, metric, 0.7)
    assert len(everything) > 2 * 2**16  # so that they come in several batches
    for best in (1, 500):
        pd.testing.assert_frame_equal(association_rules(itemsets, metric, 0.7, best=best), everything[:best])


def test_wekas_mode_stops_at_the_first_support_with_enough_rules():
    frame = pd.DataFrame({"a": list("xxxxyyyzzw"), "b": list("ppppqqqrrr")})
    found = association_rules(frame, best=3)
    assert found.attrs == {"min_support": 0.35, "min_count": 3, "n_passes": 13, "n_itemsets": [5, 2]}
    assert sides(found) == [({"b=p"}, {"a=x"}), ({"a=x"}, {"b=p"}), ({"b=q"}, {"a=y"})]
    assert found["conviction"].tolist() == pytest.approx([2.4, 2.4, 2.1])
    few = association_rules(frame, best=30, consequents="b")
    assert (len(few), few.attrs["min_support"]) == (4, 0.1)


@pytest.mark.parametrize("name", ["soybean.arff", "vote.arff", "weather.nominal.arff", "supermarket.arff.gz"])
def test_rules_match_wekas(data_folder, name):
    text = (data_folder / "weka-reference" / f"{name.partition('.arff')[0]}.Apriori.txt").read_text()
    found = association_rules(read_table(data_folder / "classic" / name), best=10)
    support, count = re.search(r"Minimum support: (\S+) \((\d+)", text).groups()
    assert found.attrs == {
        "min_support": float(support),
        "min_count": int(count),
        "n_passes": int(re.search(r"performed: (\d+)", text)[1]),
        "n_itemsets": [int(size) for size in re.findall(r"L\(\d+\): (\d+)", text)],
    }
    form = r"\d+\. (.*) \d+ ==> (.*) \d+ +<conf:\((.*)\)> lift:\((.*)\) lev:\((.*)\) \[.*conv:\((.*)\)"
    rules = re.findall(form, text)
    assert sides(found) == [tuple(set(re.findall(r"\S[^=]*=\S+", side)) for side in rule[:2]) for rule in rules]
    measures = found[["confidence", "lift", "leverage", "conviction"]].to_numpy()
    assert np.abs(measures - np.array([rule[2:] for rule in rules], float)).max() <= 0.005 + 1e-9


def test_no_rules_is_an_empty_frame():
    empty = frequent_itemsets([["a"], ["b"]], 1)
    for found in (association_rules(empty), association_rules(empty.to_frame()), association_rules([["a"]], best=1)):
        assert (len(found), list(found)) == (0, list(association_rules(ITEMSETS)))


def test_an_explosion_of_rules_is_refused_but_the_best_are_found():
    baskets = [list(range(18))] * 3
    with pytest.raises(ValueError, match=r"max_rules=100,000.*min_threshold"):
        association_rules(baskets, min_support=0.5, max_rules=100_000)
    assert sides(association_rules(baskets, best=2)) == [({1}, {0}), ({0}, {1})]


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (ITEMSETS, {"metric": "interest"}, "metric must be one of"),
        (ITEMSETS, {"min_threshold": 80}, "share from 0 to 1"),
        (ITEMSETS, {"consequents": "milk"}, "consequents names 'milk'"),
        (ITEMSETS, {"min_support": 0.5}, "give it to frequent_itemsets"),
        (frequent_itemsets(FRAME, 0.1, kind="closed"), {}, "kind='all'"),
        (ITEMSETS.to_frame()[3:], {}, "every subset"),
        (pd.DataFrame({"support": [0.5], "itemsets": [range(80)]}), {}, "every subset"),
        (pd.DataFrame({"support": [12], "itemsets": [{"a"}]}), {}, "holds 12"),
        (ITEMSETS.to_frame(), {"significance": 0.05}, "needs counts"),
        (FRAME, {}, "min_support or best"),
        (FRAME, {"best": 5, "support_step": 0}, "support_step"),
    ],
)
def test_bad_input_is_named(data, settings, message):
    with pytest.raises(ValueError, match=message):
        association_rules(data, **settings)
