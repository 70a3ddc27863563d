"""The conditions of a tree's tests, and its concepts, as JSON."""

from collections import ChainMap
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Kind, Schema
from fasttree.kernels import native
from fasttree.model.concepts import Concepts
from fasttree.model.node_tests import NodeTests, Offsets, offsets_of
from fasttree.model.saved_fields import MOST_BYTES, read_array, read_fields, read_typed, require, write_array

TIMES = (Kind.DATE, Kind.ZONED_DATE, Kind.DURATION)


def has_kind(columns: NDArray[np.integer], schema: Schema, *kinds: Kind) -> NDArray[np.bool_]:
    distinct, positions = np.unique(columns, return_inverse=True)
    return np.array([schema.kind(column) in kinds for column in distinct.tolist()], bool)[positions]


def count_labels(columns: NDArray[np.integer], schema: Schema) -> NDArray[np.int64]:
    return np.array([len(schema.categories[column].labels) for column in columns.tolist()], np.int64)


def read_code_lists(value: Any, name: str, n_labels: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The lists' lengths, and their codes end to end."""
    require(n_labels.all(), f"{name} refers to a column that has no labels")
    require(len(read_typed(value, name, list)) == len(n_labels), f"{name} needs a list for each use of a category")
    lengths = np.array([len(read_typed(items, name, list)) for items in value], np.int64)
    codes = read_array(list(chain.from_iterable(value)), name, np.int64, None, 1)
    require(np.all(codes <= n_labels.repeat(lengths)), f"{name} has an item outside its column's codes")
    return lengths, codes


def _write_codes(tests: NodeTests, is_category: NDArray[np.bool_]) -> list[list[int]]:
    filled = np.flatnonzero(tests.words)
    bits = np.flatnonzero(np.unpackbits(tests.words[filled].view(np.uint8), bitorder="little"))
    words = filled[bits // 64]
    owners = tests.word_starts.searchsorted(words, "right") - 1
    codes = 64 * (words - tests.word_starts[owners]) + bits % 64
    # Bit 0 is never read: `with_missing` decides for that code.
    lengths, listed = np.bincount(owners[codes > 0], minlength=len(is_category)), codes[codes > 0].tolist()
    return [listed[start:stop] for start, stop in pairwise(offsets_of(lengths[is_category]).tolist())]


def write_conditions(tests: NodeTests, schema: Schema) -> dict[str, Any]:
    conditions = tests.conditions
    is_category = has_kind(conditions["column"], schema, Kind.CATEGORY)
    return {
        "column": write_array(conditions["column"]),
        "negated": write_array(conditions["negated"] != 0),
        "with_missing": write_array(conditions["with_missing"] != 0),
        "threshold": write_array(conditions["threshold"][~is_category]),
        "codes": _write_codes(tests, is_category),
    }


def _check_thresholds(conditions: NDArray[Any], name: str, schema: Schema) -> None:
    """Any other threshold on a Boolean or a time would print as something that it is not."""
    conditions = conditions[conditions["threshold"] != np.inf]
    flags = conditions["threshold"][has_kind(conditions["column"], schema, Kind.BOOLEAN)]
    require(np.all((flags >= 0) & (flags < 1)), f"{name} does not part false from true")
    times = conditions["threshold"][has_kind(conditions["column"], schema, *TIMES)]
    require(np.all((np.abs(times) < 2.0**63) & (times == np.floor(times))), f"{name} is not a possible time")


def _read_codes(
    value: Any, name: str, columns: NDArray[np.int32], is_category: NDArray[np.bool_], schema: Schema
) -> tuple[Offsets, NDArray[np.uint64]]:
    n_labels = count_labels(columns[is_category], schema)
    lengths, codes = read_code_lists(value, name, n_labels)
    n_words = np.zeros(len(columns), np.int64)
    n_words[is_category] = n_labels // 64 + 1
    word_starts = offsets_of(n_words)
    require(8 * word_starts[-1] <= MOST_BYTES, f"{name} would take more than {MOST_BYTES:,} bytes")
    words = np.zeros(word_starts[-1], np.uint64)
    starts = word_starts[:-1][is_category].repeat(lengths)
    np.bitwise_or.at(words, starts + codes // 64, np.uint64(1) << (codes % 64).astype(np.uint64))
    return word_starts, words


def read_tests(value: Any, name: str, m: NDArray[np.int32], sizes: NDArray[np.int64], schema: Schema) -> NodeTests:
    fields = read_fields(value, name, ["column", "threshold", "negated", "with_missing", "codes"])
    starts = offsets_of(sizes)
    shape = (int(starts[-1]),)
    columns = read_array(fields["column"], f"{name}.column", np.int32, shape, 0, schema.n_columns - 1)
    is_category = has_kind(columns, schema, Kind.CATEGORY)
    conditions = np.zeros(shape, native.CONDITION)
    conditions["column"] = columns
    for flag in ("negated", "with_missing"):
        conditions[flag] = read_array(fields[flag], f"{name}.{flag}", bool, shape)
    n_thresholds = int(np.count_nonzero(~is_category))
    conditions["threshold"][~is_category] = read_array(fields["threshold"], f"{name}.threshold", float, (n_thresholds,))
    _check_thresholds(conditions, f"one of {name}.threshold", schema)
    word_starts, words = _read_codes(fields["codes"], f"{name}.codes", columns, is_category, schema)
    return NodeTests(m, starts, conditions, word_starts, words)


def with_concepts(schema: Schema, n_concepts: int) -> Schema:
    """The columns that conditions may name."""
    added = dict.fromkeys(range(schema.n_columns, schema.n_columns + n_concepts), Kind.BOOLEAN)
    kinds = cast(dict[int, Kind], ChainMap(added, schema.kinds))  # a copy for each tree would take quadratic time
    return replace(schema, n_columns=schema.n_columns + n_concepts, names=None, kinds=kinds)


def write_concepts(concepts: Concepts, schema: Schema) -> dict[str, Any]:
    tests = concepts.tests
    by_concept = {"names": list(concepts.names), "n": write_array(tests.sizes), "m": write_array(tests.m)}
    return {**by_concept, "conditions": write_conditions(tests, schema)}


def read_concepts(value: Any, name: str, schema: Schema) -> Concepts:
    fields = read_fields(value, name, ["names", "n", "m", "conditions"])
    listed = read_typed(fields["names"], f"{name}.names", list)
    names = tuple(read_typed(item, f"each of {name}.names", str) for item in listed)
    require(len(set(names)) == len(names), f"{name}.names has a repeat")
    sizes = read_array(fields["n"], f"{name}.n", np.int64, (len(names),), 1, native.MAX_TEST_SIZE)
    m = read_array(fields["m"], f"{name}.m", np.int32, (len(names),))
    require(np.all((m >= 1) & (m <= sizes)), f"{name}.m must be from 1 to n")
    tests = read_tests(fields["conditions"], f"{name}.conditions", m, sizes, with_concepts(schema, len(names)))
    own_columns = schema.n_columns + np.arange(len(names)).repeat(sizes)
    require(np.all(tests.conditions["column"] < own_columns), f"one of {name} uses itself or a later one")
    return Concepts(names, tests, schema.n_columns)
