"""Models put together by hand, so that tests reach every kind of condition whatever the learners prefer."""

from collections import deque

import numpy as np

from fasttree import MofNTreeClassifier
from fasttree.data.schema import Kind, Schema
from fasttree.data.sources import open_source
from fasttree.data.table import learn_table
from fasttree.kernels import native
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


def _pack(tests, schema):
    conditions = [condition for _, test in tests for condition in test]
    records = np.array([(c.threshold, c.column, c.negated, c.with_missing) for c in conditions], native.CONDITION)
    words = []
    for condition in conditions:
        n_words = 0 if condition.codes is None else len(schema.categories[condition.column].labels) // 64 + 1
        bits = sum(1 << code for code in condition.codes or ())
        words.append(np.frombuffer(bits.to_bytes(8 * n_words, "little"), np.uint64))
    return NodeTests(
        np.array([m for m, _ in tests], np.int32),
        offsets_of(np.array([len(test) for _, test in tests])),
        records,
        offsets_of(np.array([len(part) for part in words], np.int64)),
        np.concatenate([np.zeros(0, np.uint64), *words]),
    )


def build(root, schema, classes=("a", "b", "c")):
    """A node is a class's position, or (m, conditions, yes, no). Each leaf has 8 rows of its class and 1 of others."""
    nodes, pending = [], deque([root])
    while pending:
        nodes.append(node := pending.popleft())
        pending.extend(node[2:] if isinstance(node, tuple) else ())
    is_split = np.array([isinstance(node, tuple) for node in nodes])
    first_child = np.where(is_split, 2 * is_split.cumsum() - 1, -1).astype(np.int32)
    weights = np.ones((len(nodes), len(classes)))
    for position, child in reversed(list(enumerate(first_child))):
        if child < 0:
            weights[position, nodes[position]] = 8
        else:
            weights[position] = weights[child] + weights[child + 1]
    rows = weights.sum(axis=1)
    model = MofNTreeClassifier()
    model.schema_, model.classes_ = schema, np.array(classes)
    model.size_path_ = None
    model.tree_ = Tree(
        first_child=first_child,
        tests=_pack([node[:2] if isinstance(node, tuple) else (0, []) for node in nodes], schema),
        n_rows=rows.astype(np.int64),
        class_weights=weights,
        probabilities=weights / rows[:, None],
        predictions=weights.argmax(axis=1),
    )
    return model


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


def random_model(rng, schema, thresholds, depth, classes=("a", "b", "c")):
    """`thresholds` has the choices for each column that is not a category."""

    def condition():
        column, (negated, with_missing) = int(rng.integers(schema.n_columns)), (rng.random(2) < 0.5).tolist()
        if schema.kind(column) is not Kind.CATEGORY:
            return Condition(column, float(rng.choice(thresholds[column])), None, negated, with_missing)
        codes = np.flatnonzero(rng.random(len(schema.categories[column].labels)) < 0.5) + 1
        return Condition(column, 0.0, tuple(codes.tolist()), negated, with_missing)

    def node(levels):
        if levels == 0:
            return int(rng.integers(len(classes)))
        n = int(rng.choice([1, 1, 2, 3, 5]))
        return int(rng.integers(n)) + 1, [condition() for _ in range(n)], node(levels - 1), node(levels - 1)

    return build(node(depth), schema, classes)
