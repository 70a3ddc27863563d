"""Each optional part of a tree comes back whole, and is refused if it is damaged."""

import json
import os
import random
from dataclasses import replace
from functools import reduce
from operator import getitem

import numpy as np
import pandas as pd
import pytest
from saved_examples import mutate

from fasttree.data.schema import Categories, Kind, Schema
from fasttree.learners.tree_classifier import TreeClassifier
from fasttree.learners.tree_regressor import TreeRegressor
from fasttree.model.branching import Blending, Forks
from fasttree.model.concepts import Concepts
from fasttree.model.equations import Equations, Term
from fasttree.model.node_tests import Condition, NodeTests
from fasttree.model.saved_tree import read_tree, write_tree
from fasttree.model.tree import Tree

SCHEMA = Schema(2, ("x", "c"), {1: Kind.CATEGORY}, {1: Categories(("a", "b"))})
N_CODES = np.array([0, 3, 0, 0])
X = pd.DataFrame({"x": [0, 1, 2, np.nan] * 3, "c": ["a", "b", None] * 4})
LEAF, IS_A = (0, []), Condition(1, 0, (1,), False, False)


def above(threshold, column=0):
    return Condition(column, threshold, None, True, False)


def tree_of(first_child, tests, **parts):
    shares = np.random.default_rng(0).dirichlet([1, 1], len(tests))
    tests, n_rows = NodeTests.of(tests, N_CODES), np.ones(len(tests), np.int64)
    return Tree(np.int32(first_child), tests, n_rows, shares, shares, shares.argmax(axis=1), **parts)


def numeric(tree, **parts):
    ones, means = np.ones((tree.n_nodes, 1)), np.arange(tree.n_nodes) / -3
    return replace(tree, class_weights=ones, probabilities=ones, predictions=means, moments=np.c_[means, ones], **parts)


STUMP = tree_of([1, -1, -1], [(1, [above(1), IS_A]), LEAF, LEAF])
TERMS = (Term(0, None, 0.5), Term(1, (2,), 1.0))
LONG = (300, [above(-i) for i in range(300)])
TREES = {
    "numbers": numeric(STUMP),
    "equations": numeric(
        STUMP,
        equations=Equations(
            TERMS, np.arange(3.0), np.int64([0, 0, 2, 3]), np.int32([0, 1, 0]), np.array([0.1, 2, -3]), {0: 0.5, 1: 2.0}
        ),
    ),
    "forks": tree_of(
        [1, 4, -1, -1, -1, -1, -1],
        [(1, [IS_A]), (0, [above(0), above(1)]), *[LEAF] * 5],
        forks=Forks(
            np.uint8([1, 2, 0, 0, 0, 0, 0]),
            np.int32([3, 3, 0, 0, 0, 0, 0]),
            np.int32([0, 0, 0, 0, 0, 1, 2]),
            np.int32([2, -1, -1, -1, -1, -1, -1]),
        ),
    ),
    "blending": tree_of(
        [1, 3, -1, -1, -1],
        [(1, [IS_A]), LONG, *[LEAF] * 3],
        forks=Forks(np.uint8([1, 0, 0, 0, 0]), np.int32([2, 2, 0, 0, 0]), np.int32([0] * 5), np.int32([-1] * 5)),
        blending=Blending(np.full(301, 0.999), np.array([0, 0.3, 0.7, 0, 0]), np.array([1, 0])),
    ),
    "concepts": tree_of(
        [1, -1, -1],
        [(1, [above(0.5, 3)]), LEAF, LEAF],
        concepts=Concepts(("p", "q"), NodeTests.of([(1, [IS_A]), (2, [above(0.5, 2), above(0)])], N_CODES), 2),
    ),
    "rules": tree_of([1, -1, 3, -1, -1], [(1, [IS_A]), LEAF, LONG, LEAF, LEAF], is_rule_list=True),
}


def written(name):
    return json.loads(json.dumps(write_tree(TREES[name], SCHEMA), allow_nan=False))


def read(content, name):
    return read_tree(content, "tree", SCHEMA, 2 if TREES[name].moments is None else None)


def answers(tree):
    model = TreeClassifier() if tree.moments is None else TreeRegressor()
    vars(model).update(tree_=tree, schema_=SCHEMA, classes_=np.array(["no", "yes"]), n_jobs=1)
    methods = [method for method in ("predict", "predict_proba", "apply") if hasattr(model, method)]
    return [model.feature_importances_.tolist(), *(getattr(model, method)(X).tolist() for method in methods)]


def unfolded(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    return {key: unfolded(item) for key, item in vars(value).items()} if hasattr(value, "__dict__") else value


@pytest.mark.parametrize("name", TREES)
def test_each_part_comes_back_whole(name):
    copy = read(written(name), name)
    assert unfolded(copy) == unfolded(TREES[name])
    assert answers(copy) == answers(TREES[name])


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("numbers", "nodes/predictions/0", "inf", "outside"),
        ("numbers", "moments/1", -1, "negative standard deviation"),
        ("numbers", "blending", {}, "unknown field 'blending'"),
        ("forks", "equations", {}, "unknown field 'equations'"),
        ("equations", "equations/term_indexes/0", 2, "outside"),
        ("equations", "equations/n", [1, 1, 1], "not a leaf"),
        ("equations", "equations/terms/column/0", 2, "outside"),
        ("equations", "equations/terms/column/0", 1, "a list for each"),
        ("equations", "equations/terms/codes/0", [3], "outside its column"),
        ("equations", "equations/fills/value/1", 3, "not a category's code"),
        ("forks", "forks/kinds/0", 3, "outside"),
        ("forks", "forks/kinds/0", 0, "does not suit"),
        ("forks", "forks/kinds/1", 1, "must have one condition"),
        ("forks", "forks/n_children/0", 4, "do not form a tree"),
        ("forks", "forks/missing_children/0", 3, "must name a child"),
        ("forks", "forks/missing_children/0", -1, "must name a child"),
        ("forks", "forks/missing_children/0", 0, "a child for each label"),
        ("forks", "forks/least_counts/6", 1, "must rise"),
        ("forks", "forks/least_counts/6", 3, "must rise"),
        ("forks", "conditions/column", [0, 1, 0], "another kind of column"),
        ("forks", "is_rule_list", True, "not a list of rules"),
        ("blending", "nodes/m/1", 299, "all of n"),
        ("blending", "conditions/with_missing/1", True, "with_missing"),
        ("blending", "blending/class_order/0", 0, "repeat"),
        ("blending", "blending/condition_shares", [0.5], "items, not"),
        ("blending", "blending/node_shares/1", -1, "outside"),
        ("concepts", "conditions/column/0", 4, "outside"),
        ("concepts", "concepts/conditions/column/1", 3, "itself or a later one"),
        ("concepts", "concepts/n/0", 129, "outside"),
        ("concepts", "concepts/names/0", "q", "repeat"),
        ("concepts", "conditions/threshold/0", 1, "does not part false from true"),
        ("rules", "is_rule_list", False, r"outside \[0, 128\]"),
        ("rules", "nodes/m/2", 299, r"outside \[0, 128\]"),
    ],
)
def test_each_fault_is_named(name, place, value, message):
    content = written(name)
    *way, last = [int(step) if step.isdigit() else step for step in place.split("/")]
    reduce(getitem, way, content)[last] = value
    with pytest.raises(ValueError, match=message):
        read(content, name)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_edited_parts_are_refused_or_work():
    rng, n_loaded = random.Random(int(os.environ.get("FASTTREE_FUZZ_SEED", "0"))), 0
    n_rounds = int(os.environ.get("FASTTREE_FUZZ_ROUNDS", "1500"))
    for _ in range(n_rounds):
        content = written(name := rng.choice(list(TREES)))
        mutate(rng, content, ())
        try:
            tree = read(content, name)
        except ValueError:
            continue
        n_loaded += 1
        assert np.all(tree.first_child[answers(tree)[-1]] == -1)
    assert 0.03 * n_rounds < n_loaded < 0.5 * n_rounds
