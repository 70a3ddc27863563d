"""Models put together by hand, so that tests reach every kind of condition whatever the learners prefer."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fasttree import MofNTreeClassifier
from fasttree.data.schema import Kind, Schema
from fasttree.data.sources import open_source
from fasttree.data.table import learn_table
from fasttree.learners.tree_regressor import TreeRegressor
from fasttree.model.branching import Blending, Fork, Forks
from fasttree.model.concepts import Concepts
from fasttree.model.equations import Equations
from fasttree.model.node_tests import Condition, NodeTests, offsets_of
from fasttree.model.tree import Tree

HOSTILE = [
    "it's",
    'say "hi"',
    "`tick`",
    "<script>alert(1)</script>",
    "a & b &amp; c",
    "{brace} {0}",
    "$x_1^$ $$",
    "two\nlines",
    "back\\",
    "\\N \\G \\l \\'",
    "=1+1",
    "order",
    "true",
    "'); DROP TABLE t; --",
    "*/ %s ? :name",
    "]]> -->",
    '""" + 1 #',
    " padded\xa0",
    "Größe é",
]


def at_most(column, threshold, with_missing=False):
    return Condition(column, threshold, None, False, with_missing)


def above(column, threshold, with_missing=False):
    return Condition(column, threshold, None, True, with_missing)


def among(column, *codes, with_missing=False):
    return Condition(column, 0.0, codes, False, with_missing)


def schema_of(frame, categorical="from_dtype"):
    return learn_table(open_source(frame), categorical, None).schema


@dataclass
class ByCategory:
    column: int
    children: list
    missing_child: int = 0


@dataclass
class ByCount:
    conditions: list
    least_counts: list
    children: list


@dataclass
class Sum:
    intercept: float
    terms: list  # of (coefficient, Term)


class BuiltRegressor(TreeRegressor):
    n_jobs = 1


EMPTY = None  # a leaf that no training row reached


def _children(node):
    return node[2:] if isinstance(node, tuple) else getattr(node, "children", ())


def _test(node):
    if isinstance(node, ByCategory):
        return 1, [among(node.column)]
    return node[:2] if isinstance(node, tuple) else (0, getattr(node, "conditions", []))


def _pack(tests, schema):
    n_codes = [len(schema.categories[c].labels) + 1 if c in schema.categories else 0 for c in range(schema.n_columns)]
    return NodeTests.of(tests, np.array(n_codes))


def _forks(nodes):
    kinds = np.array([isinstance(node, ByCategory) + 2 * isinstance(node, ByCount) for node in nodes], np.uint8)
    least = [count for node in nodes for count in getattr(node, "least_counts", [0] * len(_children(node)))]
    missing = [getattr(node, "missing_child", -1) for node in nodes]
    by_node = [len(_children(node)) for node in nodes], [0, *least], missing
    return Forks(kinds, *(np.array(values, np.int32) for values in by_node)) if kinds.any() else None


def _equations(nodes):
    pairs = [getattr(node, "terms", []) for node in nodes]
    indexes = {term: index for index, term in enumerate(dict.fromkeys(term for run in pairs for _, term in run))}
    return Equations(
        tuple(indexes),
        np.array([node if isinstance(node, float) else getattr(node, "intercept", 0.0) for node in nodes]),
        offsets_of(np.array([len(run) for run in pairs])),
        np.array([indexes[term] for run in pairs for _, term in run], np.int32),
        np.array([coefficient for run in pairs for coefficient, _ in run], float),
        {},
    )


def build(root, schema, classes=("a", "b", "c"), concepts=None, is_rule_list=False):
    """A node is (m, conditions, yes, no), a ByCategory or a ByCount. `concepts` has (m, conditions) by name.

    A leaf is EMPTY, or a class's position, and then has 8 rows of that class and 1 of each other.
    With no `classes`, it is a float or a Sum.
    """
    nodes, parents = [root], [0]
    for position, node in enumerate(nodes):
        nodes += _children(node)
        parents += [position] * len(_children(node))
    n_children = np.array([len(_children(node)) for node in nodes])
    weights = np.zeros((len(nodes), len(classes) or 1))
    for position, node in reversed(list(enumerate(nodes))):
        if not n_children[position] and node is not EMPTY:
            weights[position] = 1
            weights[position, node if len(classes) else 0] = 8
        weights[parents[position]] += weights[position] * (position > 0)
    rows = weights.sum(axis=1)
    shares = weights / rows.clip(1)[:, None]
    for position in np.flatnonzero(rows == 0):
        shares[position] = shares[parents[position]]
    tree = Tree(
        first_child=np.where(n_children, offsets_of(n_children)[:-1] + 1, -1).astype(np.int32),
        tests=_pack(list(map(_test, nodes)), schema),
        n_rows=rows.astype(np.int64),
        class_weights=weights,
        probabilities=shares,
        predictions=shares.argmax(axis=1),
        forks=_forks(nodes),
        concepts=concepts and Concepts(tuple(concepts), _pack(list(concepts.values()), schema), schema.n_columns),
        is_rule_list=is_rule_list,
    )
    if len(classes):
        model = MofNTreeClassifier()
        model.classes_, model.size_path_ = np.array(classes), None
    else:
        model, equations = BuiltRegressor(), _equations(nodes)
        moments = np.column_stack([equations.intercepts, np.full(len(nodes), 0.5)])
        tree = replace(tree, predictions=equations.intercepts, moments=moments)
        tree = replace(tree, equations=equations) if equations.terms else tree
    model.schema_, model.tree_ = schema, tree
    return model


def blended(model, rng=None):
    """The same model, with missing values shared out as its rows are, or at random. Ties go to the last class."""
    tree = model.tree_
    parents, rows = tree.parents()[1:], tree.n_rows.astype(float)
    node_shares = np.append(0, rows[1:] / rows[parents].clip(1))
    shares = node_shares[tree.first_child].repeat(tree.tests.sizes)
    if rng is not None:
        shares = np.where(rng.random(len(shares)) < 0.5, rng.random(len(shares)), rng.integers(0, 5, len(shares)) / 4)
    tree.tests.conditions["with_missing"] = False
    if tree.forks is not None:
        tree.forks.missing_children[:] = -1
    node_shares[1:] *= tree.forks is not None and tree.forks.kinds[parents] == Fork.BY_CATEGORY
    order = np.arange(len(model.classes_))[::-1].copy()
    model.tree_ = replace(tree, blending=Blending(shares, node_shares, order))
    return model


def rule_list(rules, last, schema, classes=("a", "b", "c"), concepts=None):
    """Each rule is (m, conditions, leaf)."""
    for rule in reversed(rules):
        last = (*rule, last)
    return build(last, schema, classes, concepts, is_rule_list=True)


def ladder(thresholds, schema):
    """A balanced tree on column 0 whose class changes at each threshold."""

    def part(start, stop):
        middle = (start + stop) // 2
        if start == stop:
            return start % 3
        return 1, [at_most(0, thresholds[middle])], part(start, middle), part(middle + 1, stop)

    return build(part(0, len(thresholds)), schema)


def chain(depth):
    """Deep on the yes side and the no side in turn, with a test that no rule can simplify at every tenth level."""
    node = 0
    for level in reversed(range(depth)):
        if level % 10 == 0:
            node = 2, [at_most(0, level), at_most(1, level), at_most(2, -level)], level % 3, node
        elif level % 2:
            node = 1, [above(0, level)], node, level % 3
        else:
            node = 1, [at_most(0, level)], level % 3, node
    return build(node, Schema(3, ("x", "y", "z")))


class RandomParts:
    """`thresholds` has the choices for each column that is not a category."""

    def __init__(self, rng, schema, thresholds, n_concepts=0, is_all=False):
        self.rng, self.schema, self.thresholds, self.is_all, self.concepts = rng, schema, thresholds, is_all, {}
        for number in range(n_concepts):
            self.concepts[f"idea{number}"] = self.test()

    def codes(self, column):
        return tuple((np.flatnonzero(self.rng.random(len(self.schema.categories[column].labels)) < 0.5) + 1).tolist())

    def condition(self):
        column = int(self.rng.integers(self.schema.n_columns + len(self.concepts)))
        negated, with_missing = (self.rng.random(2) < 0.5).tolist()
        if self.schema.kind(column) is Kind.CATEGORY:
            return Condition(column, 0.0, self.codes(column), negated, with_missing)
        threshold = float(self.rng.choice(self.thresholds[column])) if column < self.schema.n_columns else 0.0
        return Condition(column, threshold, None, negated, with_missing)

    def test(self):
        n = int(self.rng.choice([1, 1, 2, 3, 5]))
        return n if self.is_all else int(self.rng.integers(n)) + 1, [self.condition() for _ in range(n)]

    def tree(self, levels, leaf, forks=()):
        if levels == 0:
            return leaf()
        fork, below = self.rng.choice([None, *forks]) if forks else None, partial(self.tree, levels - 1, leaf, forks)
        if fork is ByCategory:
            column = int(self.rng.choice(list(self.schema.categories)))
            n_labels = len(self.schema.categories[column].labels)
            missing_child = 0 if self.is_all else int(self.rng.integers(n_labels + 1))
            children = [below() if self.rng.random() < 0.6 else EMPTY for _ in range(max(n_labels - 1, missing_child))]
            children.insert(int(self.rng.integers(len(children) + 1)), below())
            return ByCategory(column, children, missing_child)
        if fork is ByCount:
            conditions = [self.condition() for _ in range(self.rng.integers(1, 6))]
            cuts = np.unique(self.rng.integers(1, len(conditions) + 1, 3)).tolist()
            return ByCount(conditions, [0, *cuts], [below() for _ in range(len(cuts) + 1)])
        return *self.test(), below(), below()


def random_model(rng, schema, thresholds, depth, classes=("a", "b", "c")):
    root = RandomParts(rng, schema, thresholds).tree(depth, lambda: int(rng.integers(len(classes))))
    return build(root, schema, classes)
