"""Times save, load and each export on trees of growing size: python bench/exports.py [bushy|chain] [NAME ...]

Work is linear if its microseconds a node stay level along a row.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import fasttree
from fasttree.data.schema import Categories, Kind, Schema
from fasttree.kernels import native
from fasttree.model.node_tests import NodeTests, offsets_of
from fasttree.model.tree import Tree

SIZES = [1_001, 10_001, 100_001]
REPEATS = 3
N_COLUMNS, N_CATEGORY_COLUMNS, N_CLASSES = 1_000, 200, 3


def random_model(n_nodes, shape):
    """A balanced tree or a chain. Tests have one to three conditions, a fifth of them on categories."""
    rng, n_tests = np.random.default_rng(0), n_nodes // 2
    is_split = np.arange(n_nodes) < n_tests
    if shape == "chain":
        is_split = (np.arange(n_nodes) % 2 == 0) & (np.arange(n_nodes) < n_nodes - 1)
    sizes = rng.integers(1, 4, n_tests)
    conditions = np.zeros(sizes.sum(), native.CONDITION)
    conditions["column"] = np.arange(len(conditions)) * 337 % N_COLUMNS  # or a chain would soon contradict itself
    conditions["threshold"] = rng.normal(size=len(conditions)).round(3)
    conditions["negated"], conditions["with_missing"] = rng.integers(2, size=(2, len(conditions)))
    is_category = conditions["column"] < N_CATEGORY_COLUMNS
    words = 2 * rng.integers(1, 255, is_category.sum(), np.uint64)
    m = rng.integers(1, sizes + 1).astype(np.int32)
    tests = NodeTests(m, offsets_of(sizes), conditions, offsets_of(is_category), words)
    counts = rng.integers(1, 100, (n_nodes, N_CLASSES))
    shares = counts / counts.sum(axis=1, keepdims=True)
    model = fasttree.MofNTreeClassifier()
    model.size_path_ = None
    model.tree_ = Tree(
        first_child=np.where(is_split, 2 * is_split.cumsum() - 1, -1).astype(np.int32),
        tests=tests.spread(is_split),
        n_rows=counts.sum(axis=1),
        class_weights=counts.astype(float),
        probabilities=shares,
        predictions=shares.argmax(axis=1),
    )
    categories = dict.fromkeys(range(N_CATEGORY_COLUMNS), Categories(tuple("abcdefgh")))
    model.schema_ = Schema(N_COLUMNS, None, dict.fromkeys(categories, Kind.CATEGORY), categories)
    model.classes_ = np.arange(N_CLASSES)
    return model


def median_seconds(name, model, path):
    arguments = {"save": (model, path), "load": (path,)}.get(name, (model,))
    work, seconds = getattr(fasttree, name), []
    if name == "load":
        fasttree.save(model, path)
    for _ in range(REPEATS):
        start = time.perf_counter()
        work(*arguments)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def main(shape="bushy", *names):
    names = names or ["save", "load", *(name for name in fasttree.__all__ if name.startswith("export_"))]
    models = [random_model(size, shape) for size in SIZES]
    print(f"{shape + ', us a node':<20}" + "".join(f"{size:>10,}" for size in SIZES))
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            if (name, shape) == ("export_text", "chain"):
                continue  # each line is indented by its depth, so the text itself is quadratic
            seconds = [median_seconds(name, model, Path(folder, "model.json")) for model in models]
            print(f"{name:<20}" + "".join(f"{1e6 * s / size:>10.1f}" for s, size in zip(seconds, SIZES, strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
