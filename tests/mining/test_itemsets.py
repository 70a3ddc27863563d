import signal
import threading
import tracemalloc
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from fasttree import frequent_itemsets, read_baskets

KINDS = ["all", "closed", "maximal"]


def plain_itemsets(baskets, least_count, kind="all", max_len=None):
    counts = Counter()
    for basket, copies in Counter(map(frozenset, baskets)).items():
        for size in range(1, len(basket) + 1):
            for items in combinations(basket, size):
                counts[frozenset(items)] += copies
    frequent = {items: count for items, count in counts.items() if count >= least_count}
    covered = {
        items - {item}
        for items, count in frequent.items()
        for item in items
        if kind == "maximal" or (kind == "closed" and frequent.get(items - {item}) == count)
    }
    return {items: n for items, n in frequent.items() if items not in covered and len(items) <= (max_len or 99)}


def random_baskets(rng, shape):
    """Each shape leads the search through other forms: bits, bits that are squeezed, weights, and lists."""
    if shape == "lists":
        themes = [rng.choice(900, 5, replace=False) for _ in range(60)]
        return [
            [
                *themes[rng.integers(60)][rng.random(5) < 0.7].tolist(),
                *rng.integers(900, size=2).tolist(),
                *[-1] * (i % 3),
            ]
            for i in range(1500)
        ]
    n_rows, n_items, high = {
        "small": (rng.choice([1, 2, 9, 63, 64, 65]), 9, 1.2),
        "long": (900, 18, 0.4),
        "repeats": (5000, 9, 0.9),
    }[shape]
    flags = rng.random((n_rows, n_items)) < rng.uniform(0.1, high, n_items)
    flags[:, 1] |= flags[:, 0]
    return [np.flatnonzero(row).tolist() for row in flags]


@pytest.mark.parametrize(("shape", "n_cases"), [("small", 40), ("long", 3), ("repeats", 4), ("lists", 2)])
def test_itemsets_equal_brute_force(native, shape, n_cases):
    for seed in range(n_cases):
        rng = np.random.default_rng(seed)
        baskets = random_baskets(rng, shape)
        least = min(int(rng.choice([1, 2, 3, 7])), len(baskets))
        for kind in KINDS:
            whole = plain_itemsets(baskets, least, kind)
            for max_len in [None, 1 + seed % 4]:
                expected = {items: n for items, n in whole.items() if len(items) <= (max_len or 99)}
                found = frequent_itemsets(baskets, least / len(baskets), max_len, kind=kind)
                assert len(found) == len(expected)
                assert dict(found) == expected


@pytest.mark.parametrize("seed", range(10))
def test_long_baskets_give_their_intersections(native, seed):
    rng = np.random.default_rng(seed)
    flags = (rng.random((9, [70, 300][seed % 2])) < rng.uniform(0.4, 0.9))[rng.integers(9, size=11)]
    baskets, least = [frozenset(np.flatnonzero(row).tolist()) for row in flags], 1 + seed % 7
    shared = {frozenset.intersection(*chosen) for n in range(least, 12) for chosen in combinations(baskets, n)}
    closed = {items: sum(items <= basket for basket in baskets) for items in shared if items}
    maximal = {items: count for items, count in closed.items() if not any(items < other for other in closed)}
    for kind, expected in [("closed", closed), ("maximal", maximal)]:
        for copies in (1, 200):  # found by baskets, and by items
            found = frequent_itemsets(flags.repeat(copies, axis=0), least / 11, kind=kind)
            assert len(found) == len(expected)
            assert dict(found) == {items: copies * count for items, count in expected.items()}


def test_baskets_longer_than_a_word_among_many_items():
    rng = np.random.default_rng(0)
    baskets = [rng.choice(6000, 3, replace=False).tolist() for _ in range(9000)]
    baskets += [rng.choice(6000, 150, replace=False).tolist()] * 2 + [list(range(140))] * 3
    expected = Counter(frozenset(c) for basket in baskets for size in (1, 2) for c in combinations(basket, size))
    found = dict(frequent_itemsets(baskets, 3 / len(baskets), 3))
    assert {items: n for items, n in found.items() if len(items) < 3} == {i: n for i, n in expected.items() if n >= 3}
    assert all(frozenset(items) in found for items in combinations(range(0, 140, 5), 3))


@pytest.mark.parametrize(
    ("name", "support"),
    [("chess.dat", 0.7), ("mushroom.dat.gz", 0.2), ("T10I4D100K.dat.gz", 0.001), ("retail.dat.gz", 0.0005)],
)
def test_itemsets_equal_pyfims(data_folder, name, support):
    fim = pytest.importorskip("fim")
    baskets = read_baskets(data_folder / "baskets" / name)
    everywhere = frozenset(baskets[0]).intersection(*baskets)
    for kind in KINDS:
        expected = {frozenset(items): n for items, n in fim.fpgrowth(baskets, kind[0], 100 * support, report="a")}
        found = dict(frequent_itemsets(baskets, support, kind=kind))
        found.pop(everywhere, None)  # pyfim takes the items of every basket for the empty set
        assert found == expected


def test_order_is_by_length_and_count_whatever_the_threads_or_row_order():
    baskets = random_baskets(np.random.default_rng(0), "lists")
    for kind in KINDS:
        found = list(frequent_itemsets(baskets, 0.002, kind=kind, n_jobs=1))
        assert found == sorted(found, key=lambda pair: (len(pair[0]), -pair[1]))
        assert found == list(frequent_itemsets(baskets[::-1], 0.002, kind=kind, n_jobs=3))


FLAGS = np.random.default_rng(1).random((200, 37)) < 0.2
NAMES = [f"i{column}" for column in range(37)]
LISTS = [[NAMES[column] for column in np.flatnonzero(row)] for row in FLAGS]
FRAME = pd.DataFrame(FLAGS, columns=NAMES)
NAMED_FORMS = {
    "frame": lambda: FRAME,
    "integers": lambda: FRAME.astype(int),
    "gaps": lambda: FRAME.astype(float).replace(0, np.nan),
    "nullable": lambda: FRAME.astype("boolean").mask(~FRAME),
    "mixed": lambda: FRAME.astype({"i0": "int8", "i1": float}),
    "sparse frame": lambda: FRAME.astype(pd.SparseDtype(bool, False)),
    "polars": lambda: pl.from_pandas(FRAME),
    "arrow": lambda: pa.Table.from_pandas(FRAME),
    "sets": lambda: map(set, LISTS),
    "repeats and gaps": lambda: [(*basket, None, *basket, np.nan) for basket in LISTS],
    "series": lambda: pd.Series(LISTS),
    "polars series": lambda: pl.Series(LISTS),
    "arrow lists": lambda: pa.array(LISTS),
    "arrays": lambda: [np.array(basket) for basket in LISTS],
    "dict": lambda: dict(enumerate(LISTS)),
}
NUMBERED_FORMS = {
    "array": lambda: FLAGS,
    "fortran": lambda: np.asfortranarray(FLAGS),
    "strided": lambda: FLAGS.repeat(2, axis=1)[::-1, ::2],
    "csr": lambda: sparse.csr_matrix(FLAGS),
    "coo": lambda: sparse.coo_array(FLAGS.astype(float)),
    "rows of Booleans": FLAGS.tolist,
    "rows of bits": FLAGS.astype(int).tolist,
}


@pytest.mark.parametrize("form", NAMED_FORMS | NUMBERED_FORMS)
def test_every_form_of_input_gives_the_same_itemsets(form):
    baskets = LISTS if form in NAMED_FORMS else [np.flatnonzero(row).tolist() for row in FLAGS]
    expected = Counter(frozenset(c) for basket in baskets for size in (1, 2) for c in combinations(basket, size))
    found = frequent_itemsets((NAMED_FORMS | NUMBERED_FORMS)[form](), 0.05, 2)
    assert dict(found) == {items: count for items, count in expected.items() if count >= 10}


def test_categories_are_items_and_missing_cells_are_not():
    frame = pd.DataFrame({"sky": ["sun", "sun", None, "rain"], "n": pd.Categorical([1, 1, 2, 2]), "wet": [0, 0, 1, 1]})
    baskets = [["sky=sun", "n=1"], ["sky=sun", "n=1"], ["n=2", "wet"], ["sky=rain", "n=2", "wet"]]
    assert dict(frequent_itemsets(frame, 0.25)) == plain_itemsets(baskets, 1)
    without = [[item for item in basket if item not in ("sky=sun", "n=2")] for basket in baskets]
    assert dict(frequent_itemsets(frame, 0.25, absent=["sun", 2])) == plain_itemsets(without, 1)
    assert dict(frequent_itemsets(baskets, 0.25, absent=["sky=sun", "n=2"])) == plain_itemsets(without, 1)


def test_items_of_any_hashable_type():
    baskets = [[1, "1", (1, 2), 2**70, -5], [1.0, (1, 2), 2**70, -5], [np.int64(1), b"x"]]
    assert dict(frequent_itemsets(baskets, 0.3)) == plain_itemsets(baskets, 1)


def test_frame_has_mlxtends_columns_even_when_empty():
    frame = frequent_itemsets([["a", "b"], ["a"], []], 0.3).to_frame()
    assert frame.to_dict("list") == {"support": [2 / 3, 1 / 3, 1 / 3], "itemsets": [{"a"}, {"b"}, {"a", "b"}]}
    for baskets in ([["a"], ["b"]], [[]]):
        assert frequent_itemsets(baskets, 1).to_frame().to_dict("list") == {"support": [], "itemsets": []}


def test_support_on_the_boundary_is_kept():
    for count in range(1, 101):
        baskets = [["a"]] * count + [[]] * (100 - count)
        assert len(frequent_itemsets(baskets, count / 100)) == 1
        assert count == 100 or not frequent_itemsets(baskets, np.nextafter(count / 100, 1))


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        *(([["a"]], {"min_support": bad}, "min_support must be a share") for bad in (0, 1.5, -1, np.nan, "0.1", True)),
        ([["a"]], {"max_len": 0}, "max_len"),
        ([["a"]], {"kind": "open"}, "kind must be"),
        ([], {}, "no baskets"),
        ("sales.csv", {}, "read_baskets"),
        (["milk bread"], {}, "Each basket must be a list"),
        ([[["a"]]], {}, "hashable"),
        (pd.DataFrame({"a": ["x", "y"], "age": [1, 31]}), {}, r"'age' holds values such as 31.*pd\.qcut"),
        (np.array([[0, 1], [1, 0.5]]), {}, "Column 1 holds values such as 0.5"),
        (sparse.csr_array([[0, 0, 2], [1, 0, 0]]), {}, "Column 2 holds values such as 2"),
        (pd.DataFrame({"a": ["b=c"], "a=b": ["c"]}), {}, "both be called 'a=b=c'"),
    ],
)
def test_bad_input_is_named(data, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        frequent_itemsets(data, **{"min_support": 0.5} | settings)


@pytest.mark.parametrize("length", [40, 3000])
def test_an_explosion_is_refused_with_the_remedies_and_they_work(length):
    baskets = [list(range(length))] * 3
    with pytest.raises(ValueError, match=r"max_itemsets=5,000,000.*min_support.*max_len.*closed or maximal"):
        frequent_itemsets(baskets, 0.5)
    assert len(frequent_itemsets(baskets, 0.5, 2)) == length * (length + 1) // 2
    for kind in KINDS[1:]:
        assert dict(frequent_itemsets(baskets, 0.5, kind=kind)) == {frozenset(range(length)): 3}


def test_every_subset_closed_but_few_maximal():
    flags = ~np.eye(60, dtype=bool)
    with pytest.raises(ValueError, match="max_itemsets=1,000 closed"):
        frequent_itemsets(flags, 0.01, kind="closed", max_itemsets=1000)
    for copies in (1, 40):  # found by baskets, and by items
        assert len(frequent_itemsets(flags.repeat(copies, axis=0), 2 / 60, kind="maximal")) == 60 * 59 // 2


@pytest.mark.parametrize("flags", [FLAGS, ~np.eye(12, dtype=bool)])
@pytest.mark.parametrize("kind", KINDS)
def test_the_cap_is_exact(kind, flags):
    n = len(frequent_itemsets(flags, 0.01, kind=kind))
    assert len(frequent_itemsets(flags, 0.01, kind=kind, max_itemsets=n)) == n
    with pytest.raises(ValueError, match="max_itemsets"):
        frequent_itemsets(flags, 0.01, kind=kind, max_itemsets=n - 1)


def test_memory_follows_the_items_present():
    rows = np.random.default_rng(0).integers(300_000, size=(1_000_000, 3))
    rows[:50] = 7, 8, 9
    matrix = sparse.csr_array((np.ones(rows.size, bool), rows.ravel(), np.arange(0, rows.size + 1, 3)))
    tracemalloc.start()
    try:
        found = frequent_itemsets(matrix, 5e-6)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100 * rows.size  # bits for these items would take 36 GB
    assert found.counts[found.lengths > 1].tolist() == [50] * 4
    assert len(found) > 250_000


def test_ctrl_c_stops_a_search_that_would_never_end():
    flags = np.random.default_rng(0).random((20_000, 150)) < 0.8
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        frequent_itemsets(flags, 0.05, 10, kind="maximal")
    timer.join()
    assert len(frequent_itemsets(flags, 0.7)) == 150
