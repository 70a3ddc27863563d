"""Mining beside pyfim, mlxtend and pysubgroup: `python bench/patterns.py [lists] [frames] [rules] [treatments]`.

The data sets are read from FASTTREE_DATA. Each time is a median of interleaved rounds, and results are compared.
"""

import gc
import os
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from fasttree import association_rules, find_treatments, frequent_itemsets, read_baskets, read_table
from fasttree.mining.treatment_bins import equal_frequency_gaps

DATA = Path(os.environ.get("FASTTREE_DATA", Path(__file__).parents[2] / "shared" / "data"))
SUPPORTS = {"chess": 0.6, "mushroom": 0.1, "T10I4D100K": 0.001, "retail": 0.0005}
N_BINS, N_TREATMENTS, BEST_SUPPORT = 5, 5, 0.5


def race(work, ours, peers, summary=len, rounds=5, peer_rounds=5):
    seconds, summaries = {}, {}
    for turn in range(rounds):
        for name, job in ({"ours": ours} | (peers if turn < peer_rounds else {})).items():
            gc.collect()
            start = time.perf_counter()
            result = job()
            seconds.setdefault(name, []).append(time.perf_counter() - start)
            summaries[name] = summary(result)
            del result
    medians = {name: 1000 * statistics.median(found) for name, found in seconds.items()}
    mine = medians.pop("ours")
    others = ", ".join(f"{name} {ms:,.0f}" for name, ms in medians.items())
    results = " / ".join(map(str, dict.fromkeys(summaries.values())))
    print(f"| {work} | {results} | {mine:,.1f} | {others} | {min(medians.values()) / mine:.1f}x |", flush=True)


def baskets_of(name):
    return read_baskets(next((DATA / "baskets").glob(f"{name}.dat*")))


def frame_of(name):
    baskets = baskets_of(name)
    columns, items = pd.factorize(np.concatenate(baskets), sort=True)
    flags = np.zeros((len(baskets), len(items)), bool)
    flags[np.arange(len(baskets)).repeat(list(map(len, baskets))), columns] = True
    return pd.DataFrame(flags, columns=items.astype(str))


def lists(names):
    import fim

    for name in names:
        baskets, support = baskets_of(name), SUPPORTS[name]
        peers = {f.__name__: partial(f, baskets, supp=100 * support, report="a") for f in (fim.eclat, fim.fpgrowth)}
        race(f"{name} at {support:.2%}, lists", partial(frequent_itemsets, baskets, support), peers)


def frames(names):
    from mlxtend.frequent_patterns import fpgrowth

    for name in names:
        frame, support = frame_of(name), SUPPORTS[name]
        peers = {"fpgrowth": partial(fpgrowth, frame, support, use_colnames=True)}
        ours = partial(lambda *given: frequent_itemsets(*given).to_frame(), frame, support)
        race(f"{name} at {support:.2%}, frame", ours, peers, peer_rounds=1)


def rules(names):
    from mlxtend import frequent_patterns as peer

    frame = frame_of("mushroom")
    listed = peer.fpgrowth(frame, 0.3, use_colnames=True)
    peers = {"mlxtend": partial(peer.association_rules, listed, min_threshold=0.9)}
    race("rules from its itemset frame", partial(association_rules, listed, min_threshold=0.9), peers)
    peers = {
        f.__name__: lambda f=f: peer.association_rules(f(frame, 0.3, use_colnames=True), min_threshold=0.9)
        for f in (peer.fpgrowth, peer.apriori)
    }
    race("rules from a Boolean frame", partial(association_rules, frame, min_threshold=0.9, min_support=0.3), peers)


def subgroups(algorithm, frame, target, classes):
    """pysubgroup's best worth in each direction, given our ranges, our measure and our bound to prune with."""
    import pysubgroup as ps

    class Worth(ps.StandardQF):
        def evaluate(self, subgroup, target, data, statistics=None):
            size, best = self.ensure_statistics(subgroup, target, data, statistics)
            return (
                self.optimistic_estimate(subgroup, target, data, statistics) * (size + best) / (2 * np.maximum(size, 1))
            )

        def optimistic_estimate(self, subgroup, target, data, statistics=None):
            n_rows, n_best = self.dataset_statistics
            best = self.ensure_statistics(subgroup, target, data, statistics)[1]
            return 2 * n_rows / (n_rows + n_best) * np.minimum(1, best / (BEST_SUPPORT * n_best))

    selectors = []
    for name, series in frame.drop(columns=target).items():
        if series.dtype.kind in "if":
            edges = [-np.inf, *(high for _, high in equal_frequency_gaps(np.sort(series), N_BINS)), np.inf]
            pairs = [(low, high) for low in edges for high in edges if low < high and (low, high) != (-np.inf, np.inf)]
            selectors += [ps.IntervalSelector(name, *pair) for pair in pairs]
        else:
            selectors += [ps.EqualitySelector(name, label) for label in series.dropna().unique()]
    tasks = [
        ps.SubgroupDiscoveryTask(frame, ps.BinaryTarget(target, best), selectors, Worth(1), N_TREATMENTS, 4, 1)
        for best in classes[::-1]
    ]
    return [algorithm().execute(task).results[0][0] for task in tasks]


def treatments(names):
    import pysubgroup as ps

    frame = read_table(DATA / "large" / "adult.arff.gz")
    X, y = frame.drop(columns="class"), frame["class"]
    classes = y.value_counts().index.tolist()

    def ours():
        found = find_treatments(X, y, classes, n_bins=N_BINS, n_treatments=N_TREATMENTS, min_best_support=BEST_SUPPORT)
        assert found.is_proven
        return [found.control[0].worth, found.monitor[0].worth]

    algorithms = {
        "DFS": partial(ps.DFS, ps.BitSetRepresentation),
        "Apriori": partial(ps.Apriori, use_numba=False),
    }
    peers = {name: partial(subgroups, algorithm, frame, "class", classes) for name, algorithm in algorithms.items()}
    race("treatments on adult", ours, peers, lambda worths: ", ".join(f"{w:.6f}" for w in worths), peer_rounds=1)


if __name__ == "__main__":
    parts = [lists, frames, rules, treatments]
    print("| Work | Result | Ours, ms | Peers, ms | Ratio to the fastest |\n| --- | --- | --- | --- | --- |")
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        part([name for name in SUPPORTS if name in sys.argv] or SUPPORTS)
