"""A tree as JSON. The kernels check no index, so `read_tree` lets through only what they can safely follow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Kind, Schema
from fasttree.kernels import native
from fasttree.model.node_tests import NodeTests, Offsets, offsets_of
from fasttree.model.saved_fields import MOST_BYTES, read_array, read_fields, read_typed, require, write_array
from fasttree.model.tree import Tree

_NODE_FIELDS = ["n", "m", "n_rows", "predictions", "probabilities", "class_weights"]
_CONDITION_FIELDS = ["column", "threshold", "negated", "with_missing", "codes"]
_LARGEST_WEIGHT = 1e100  # so that sums stay finite


def write_tree(tree: Tree) -> dict[str, Any]:
    tests, conditions = tree.tests, tree.tests.conditions
    by_node: list[Any] = [tests.sizes, tests.m, tree.n_rows, tree.predictions, tree.probabilities, tree.class_weights]
    is_category = np.diff(tests.word_starts) > 0
    codes = []
    for index in np.flatnonzero(is_category):
        words = tests.words[tests.word_starts[index] : tests.word_starts[index + 1]]
        # Bit 0 is never read: `with_missing` decides for that code.
        codes.append((np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")[1:]) + 1).tolist())
    return {
        "nodes": dict(zip(_NODE_FIELDS, map(write_array, by_node), strict=True)),
        "conditions": {
            "column": write_array(conditions["column"]),
            "negated": write_array(conditions["negated"] != 0),
            "with_missing": write_array(conditions["with_missing"] != 0),
            "threshold": write_array(conditions["threshold"][~is_category]),
            "codes": codes,
        },
    }


def _has_kind(columns: NDArray[np.int32], schema: Schema, *kinds: Kind) -> NDArray[np.bool_]:
    return np.isin(columns, [column for column, kind in schema.kinds.items() if kind in kinds])


def _check_thresholds(conditions: NDArray[Any], name: str, schema: Schema) -> None:
    """Any other threshold on a Boolean or a time would print as something that it is not."""
    conditions = conditions[conditions["threshold"] != np.inf]
    flags = conditions["threshold"][_has_kind(conditions["column"], schema, Kind.BOOLEAN)]
    require(np.all((flags >= 0) & (flags < 1)), f"{name} does not part false from true")
    times = conditions["threshold"][_has_kind(conditions["column"], schema, Kind.DATE, Kind.ZONED_DATE, Kind.DURATION)]
    require(np.all((np.abs(times) < 2.0**63) & (times == np.floor(times))), f"{name} is not a possible time")


def _read_codes(
    value: Any, name: str, columns: NDArray[np.int32], is_category: NDArray[np.bool_], schema: Schema
) -> tuple[Offsets, NDArray[np.uint64]]:
    n_labels = np.array([len(schema.categories[column].labels) for column in columns[is_category].tolist()], np.int64)
    require(n_labels.all(), f"{name} refers to a column that has no labels")
    require(len(read_typed(value, name, list)) == len(n_labels), f"{name} needs a list for each category condition")
    n_words = np.zeros(len(columns), np.int64)
    n_words[is_category] = n_labels // 64 + 1
    word_starts = offsets_of(n_words)
    require(8 * word_starts[-1] <= MOST_BYTES, f"{name} would take more than {MOST_BYTES:,} bytes")
    words = np.zeros(word_starts[-1], np.uint64)
    for items, start, most in zip(value, word_starts[:-1][is_category].tolist(), n_labels.tolist(), strict=True):
        codes = read_array(items, name, np.int64, None, 1, most)
        np.bitwise_or.at(words, start + codes // 64, np.uint64(1) << (codes % 64).astype(np.uint64))
    return word_starts, words


def _read_tests(value: Any, name: str, m: NDArray[np.int32], starts: Offsets, schema: Schema) -> NodeTests:
    fields, shape = read_fields(value, name, _CONDITION_FIELDS), (int(starts[-1]),)
    columns = read_array(fields["column"], f"{name}.column", np.int32, shape, 0, schema.n_columns - 1)
    is_category = _has_kind(columns, schema, Kind.CATEGORY)
    conditions = np.zeros(shape, native.CONDITION)
    conditions["column"] = columns
    for flag in ("negated", "with_missing"):
        conditions[flag] = read_array(fields[flag], f"{name}.{flag}", bool, shape)
    n_thresholds = int(np.count_nonzero(~is_category))
    conditions["threshold"][~is_category] = read_array(fields["threshold"], f"{name}.threshold", float, (n_thresholds,))
    _check_thresholds(conditions, f"one of {name}.threshold", schema)
    word_starts, words = _read_codes(fields["codes"], f"{name}.codes", columns, is_category, schema)
    return NodeTests(m, starts, conditions, word_starts, words)


def read_tree(value: Any, name: str, schema: Schema, n_classes: int) -> Tree:
    fields = read_fields(value, name, ["nodes", "conditions"])
    nodes = read_fields(fields["nodes"], f"{name}.nodes", _NODE_FIELDS)

    def read(field: str, *rules: Any) -> NDArray[Any]:
        return read_array(nodes[field], f"{name}.nodes.{field}", *rules)

    sizes = read("n", np.int64, None, 0, native.MAX_TEST_SIZE)
    is_split, by_node, by_class = sizes > 0, (len(sizes),), (len(sizes), n_classes)
    first_child = np.where(is_split, 2 * is_split.cumsum() - 1, -1).astype(np.int32)
    is_tree = len(sizes) == 2 * is_split.sum() + 1 and np.all(first_child[is_split] > np.flatnonzero(is_split))
    require(is_tree, f"{name}.nodes do not form a tree")
    m = read("m", np.int32, by_node)
    require(np.all((is_split <= m) & (m <= sizes)), f"{name}.nodes.m must be from 1 to n, and 0 at a leaf")
    return Tree(
        first_child=first_child,
        tests=_read_tests(fields["conditions"], f"{name}.conditions", m, offsets_of(sizes), schema),
        n_rows=read("n_rows", np.int64, by_node, 0),
        class_weights=read("class_weights", np.float64, by_class, 0, _LARGEST_WEIGHT),
        probabilities=read("probabilities", np.float64, by_class, 0, 1 + 1e-9),
        predictions=read("predictions", np.intp, by_node, 0, n_classes - 1),
    )
