"""What each method of construction must propose."""

import itertools

import concepts
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import entropy
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from fasttree import ChecklistClassifier, FeatureConstructor, read_table
from fasttree.construction import covering, from_paths, from_rules
from fasttree.construction.bit_rows import to_flags
from fasttree.construction.literals import Literals
from fasttree.construction.lookahead import best_conjunction
from fasttree.construction.workshop import Settings, Workshop
from fasttree.data.sources import open_source
from fasttree.data.table import learn_table
from fasttree.data.targets import read_targets
from fasttree.kernels.workers import Workers


def workshop(X, y, positions="all"):
    table, targets = learn_table(open_source(X), "from_dtype", None), read_targets(y, None, None, len(y))
    return Workshop(Literals(table, targets, Workers(1)), Settings(256, 30, 8, 16, positions, True, lambda _: True))


def full_table(n_columns, copies=1):
    return np.array(list(itertools.product([0, 1], repeat=n_columns)) * copies)


def gain(passes, y):
    parts = [y, y[passes], y[~passes]]
    return np.dot([1, -1, -1], [len(part) and len(part) * entropy(np.bincount(part), base=2) for part in parts])


def test_fringe_finds_two_terms_and_the_next_tree_has_two_tests():
    X = full_table(4, 10)
    y = X[:, 0] & X[:, 1] | X[:, 2] & X[:, 3]
    model = FeatureConstructor("fringe", max_rounds=1, prune=False).fit(X, y)
    assert sorted(model.new_feature_names_) == ["(x0 and x1)", "(x2 and x3)"]
    assert workshop(X, y).try_out(model.features_).grown.n_conditions == 2
    assert FeatureConstructor("fringe").fit(X, y).features_ == model.features_


def test_the_dual_form_finds_clauses_and_the_symmetric_form_both():
    X = full_table(4, 10)
    y = (X[:, 0] | X[:, 1]) & (X[:, 2] | X[:, 3])
    plain, dual, both = (
        set(FeatureConstructor(method, max_rounds=1, prune=False).fit(X, y).new_feature_names_)
        for method in ("fringe", "dual_fringe", "symmetric_fringe")
    )
    assert dual == {"(x0 or x1)", "(x2 or x3)"}
    assert both == plain | dual != dual


@pytest.mark.parametrize("prune", [False, True])
def test_citre_with_nothing_added_is_fringe(prune):
    X, y = concepts.draw(concepts.random_dnf(1, 20, 5), 1000, 20)
    citre = FeatureConstructor("citre", positions="fringe", generalize=False, max_features=10**6, prune=prune)
    fringe = FeatureConstructor("fringe", max_features=10**6, prune=prune)
    assert citre.fit(X, y).features_ == fringe.fit(X, y).features_ != []


def test_citre_filters_and_keeps_a_pool_of_27():
    X, y = concepts.draw(concepts.multiplexer(3), 1000, 14)
    assert len(FeatureConstructor("citre", positions="pairs", prune=False).fit(X, y).features_) == 27
    model = FeatureConstructor("citre", feature_filter=lambda names: "x0" not in names, prune=False).fit(X, y)
    assert model.features_
    assert not any("x0" in name for name in model.new_feature_names_)


def test_citre_makes_a_constant_a_variable():
    X, y = concepts.monks(1)
    X = X.astype("category")
    assert FeatureConstructor("citre").fit(X, y).new_feature_names_ == ["(a1 = a2)"]
    assert "(a1 = a2)" not in FeatureConstructor("citre", generalize=False).fit(X, y).new_feature_names_


# The published figures are 76.7% and over 90%. A mean of 20 draws of 100 rows has a standard error of a point.
@pytest.mark.parametrize(("n_rows", "n_draws", "least"), [(100, 20, 0.767 - 0.02), (500, 3, 0.9)])
def test_citre_on_tic_tac_toe_is_near_the_published_accuracy(data_folder, n_rows, n_draws, least):
    X = read_table(data_folder / "classic/tic-tac-toe.arff")
    y, places = X.pop("Class"), {name: divmod(index, 3) for index, name in enumerate(X)}
    X = pd.get_dummies(X)

    def has_one_mark_in_a_line(names):
        rows, columns = np.transpose([places[name[:-2]] for name in names])
        is_line = len(set(rows)) == 1 or len(set(columns)) == 1 or all(rows == columns) or all(rows + columns == 2)
        return is_line and len({name[-1] for name in names}) == 1

    citre = FeatureConstructor("citre", positions="pairs", feature_filter=has_one_mark_in_a_line, prune=False)
    model, scores = make_pipeline(citre, DecisionTreeClassifier(criterion="entropy", random_state=0)), []
    for seed in range(n_draws):
        order = np.random.default_rng(seed).permutation(len(y))
        training, held_out = order[:n_rows], order[-200:]
        scores.append(model.fit(X.iloc[training], y[training]).score(X.iloc[held_out], y[held_out]))
    assert np.mean(scores) >= least


@pytest.mark.parametrize("positions", ["root", "fringe", "all"])
def test_each_ci_feature_is_part_of_a_simplified_rule(positions):
    shop = workshop(*concepts.draw(concepts.random_dnf(2, 20, 4), 1500, 20), positions)
    trial = shop.try_out([])
    paths = shop.paths(trial)
    rules = [set(from_paths.simplified(shop, path)) for path in paths]
    assert sum(map(len, rules)) < sum(len(path.conditions) for path in paths)
    features = list(from_paths.ci(shop, trial))
    assert features
    assert all(any(set(feature.operands) <= rule for rule in rules) for feature in features)
    assert positions == "all" or {feature.size for feature in features} == {2}


def test_ci_finds_the_pairs_of_equal_values_in_monk_1():
    X, y = concepts.monks(1)
    X = X.astype("category")
    result = FeatureConstructor("ci", prune=False).fit_transform(X, y)
    pairs = result[[f"(a1 is {value} and a2 is {value})" for value in (1, 2, 3)]]
    assert_array_equal(pairs.any(axis=1) | (X.a5 == 1), y)


def test_cat_scores_no_worse_than_the_fringe_pair():
    X, y = concepts.draw(concepts.random_dnf(2, 20, 4), 600, 20, noise=0.05)
    shop = workshop(X, y)

    def score(conditions):
        return gain(shop.rows.by_row(to_flags(np.bitwise_and.reduce(shop.evaluator.masks(conditions)))) == 1, y)

    paths = shop.paths(shop.try_out([]))
    leads = [score(from_paths.best_subset(shop, path, shop.price)) - score(path.conditions[-2:]) for path in paths]
    assert min(leads) >= -1e-9
    assert max(leads) > 1


def test_lfc_at_depth_1_is_a_greedy_binary_tree():
    X, y = concepts.draw(concepts.random_dnf(3, 12, 3), 900, 12, noise=0.1)
    shop = workshop(X, y)
    tree, nodes = shop.try_out([]).tree, {0: shop.rows.valid}
    for node in np.flatnonzero(tree.first_child >= 0):
        (literal,), _ = best_conjunction(shop.pool, nodes[node], 1, None, 0)
        condition = tree.tests.conditions_of(node)[0]
        assert shop.pool[literal].columns == (condition.column,)
        yes = shop.rows.pack([condition])[0]
        nodes[tree.first_child[node]], nodes[tree.first_child[node] + 1] = nodes[node] & yes, nodes[node] & ~yes
    assert len(nodes) > 5
    assert not FeatureConstructor("lfc", max_size=1).fit(X, y).features_


@pytest.mark.parametrize("seed", range(4))
def test_lfc_with_an_unlimited_beam_matches_enumeration(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 2, (120, 6)), rng.integers(0, 2 + seed % 2, 120)
    terms = [term for size in (1, 2, 3) for term in itertools.combinations(np.hstack([X, 1 - X]).T, size)]
    shop = workshop(X, y)
    merit = best_conjunction(shop.pool, shop.rows.valid, 3, None, 0.5)[1]
    assert merit == pytest.approx(max(gain(np.all(term, axis=0), y) - 0.5 * len(term) for term in terms))


def test_lfc_at_depth_2_solves_xor_where_a_narrow_beam_does_not():
    X = full_table(8)
    y = X[:, 5] ^ X[:, 7]
    wide = FeatureConstructor("lfc", max_size=2, beam_width=None).fit(X, y)
    assert {column for feature in wide.features_ for column in feature.used_columns()} == {5, 7}
    assert workshop(X, y).try_out(wide.features_).tree.n_conditions <= 3
    assert not FeatureConstructor("lfc", max_size=2, beam_width=1).fit(X, y).features_


def test_an_hci_attribute_is_the_disjunction_of_its_rules():
    X, y = concepts.draw(concepts.random_dnf(0, 20, 6), 1500, 20)
    shop = workshop(X, y)
    rules = covering.find_rules(shop.pool, from_rules.STAR, True, lambda _: None)
    best = from_rules.strongest(rules)
    assert 1 < len(best) < len(rules)
    assert min(rule.weight for rule in best) >= max(rule.weight for rule in rules if rule not in best)
    meeting = [np.all([X[:, c.columns[0]] == c.condition.negated for c in rule.conditions], axis=0) for rule in best]
    result = FeatureConstructor("hci", max_rounds=1, prune=False).fit_transform(X, y)
    assert_array_equal(result[:, 20:].T, [np.any(meeting, axis=0)])


def test_a_criteria_table_is_recovered_and_is_monotone():
    X = full_table(8)
    y = X[:, :5].sum(axis=1) >= 3
    checklist, constructor = ChecklistClassifier().fit(X, y), FeatureConstructor("mofn").fit(X, y)
    assert (checklist.score(X, y), checklist.n_conditions_, constructor.feature_sizes_) == (1, 5, [5])
    for column in range(8):
        assert (checklist.predict(X | (np.arange(8) == column)) >= checklist.predict(X)).all()
