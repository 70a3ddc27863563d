"""The engine beside its peers: `pytest bench`."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import baseline
import lightgbm
import numpy as np
import peers
import pytest
import workloads

from fasttree import ID2of3Classifier, MofNTreeClassifier, MofNTreeRegressor
from fasttree.data.sources import open_source
from fasttree.data.table import learn_table
from fasttree.data.targets import read_targets
from fasttree.growth.builder import Builder
from fasttree.growth.scoring import Scoring
from fasttree.growth.settings import SearchSettings, StopRule, Style
from fasttree.kernels import instruction_sets
from fasttree.kernels.workers import Workers

UNPRUNED = {"max_depth": 8, "prune": False, "refine": False}
PLAIN = UNPRUNED | {"max_test_size": 1, "criterion": "gini"}
BEST = instruction_sets()[0]


def fit(data, weights=None, **settings):
    return lambda: MofNTreeClassifier(n_jobs=peers.N_THREADS, **settings).fit(data.X, data.y, weights).predict


def jobs(chosen, data):
    return {name: partial(peer, data.X, data.y) for name, peer in chosen.items()}


def accuracy_on(data):
    return lambda predict: np.mean(predict(data.X_test) == data.y_test)


def size_of(race, job):
    return race.results[job, BEST].__self__.n_conditions_


def test_continuous(race):
    data = workloads.continuous()
    ours = {
        "plain": fit(data, **PLAIN),
        "plain, entropy": fit(data, **PLAIN | {"criterion": "entropy"}),
        "plain, weighted": fit(data, np.random.default_rng(0).uniform(0.1, 2, len(data.y)), **PLAIN),
        "m-of-n, depth 8": fit(data, **UNPRUNED),
        "defaults": fit(data),
    }
    race.run(ours, jobs(peers.BOOSTERS, data), rounds=5, peer_rounds=3)
    for job in ours:
        against = [("plain", BEST)] if job.startswith("plain,") else peers.BOOSTERS
        race.report(f"continuous, {job}", job, against, accuracy_on(data))
    race.note(f"On continuous, the default tree has {size_of(race, 'defaults'):,} conditions.")


def test_growth_alone(race):
    data = workloads.continuous()
    dataset = lightgbm.Dataset(data.X, data.y, params=peers.LIGHTGBM).construct()
    targets, builders = read_targets(data.y, None, None, len(data.y)), {}

    def grow():
        from fasttree.kernels import native

        if native not in builders:  # the first round, which the median leaves out, also bins
            table = learn_table(open_source(data.X), None, None)
            scoring, workers = Scoring.of(targets, 1), Workers(peers.N_THREADS)
            builders[native] = Builder.prepare(table, targets.rows, 255, scoring, SearchSettings(), workers, 0)
        return builders[native].grow([targets.rows], [Style("gini", 1, 0.0)], StopRule(8))

    growers = {
        f"LightGBM, by {layout}": partial(
            lightgbm.train,
            peers.LIGHTGBM | {"force_col_wise": layout == "column", "force_row_wise": layout == "row"},
            dataset,
            1,
        )
        for layout in ("column", "row")
    }
    race.run({"growth": grow}, growers, rounds=9)
    race.report("continuous, growth alone", "growth", growers)


def test_exact(race):
    data = workloads.continuous()
    chosen = {"scikit-learn's tree": peers.cart, "YDF": peers.ydf_tree}
    race.run({"exact": fit(data, **PLAIN, max_bins=None)}, jobs(chosen, data), rounds=3, peer_rounds=1)
    for name in chosen:
        race.report(f"continuous, exact, against {name}", "exact", [name], accuracy_on(data))
    leaves = [race.results[key].__self__.apply(data.X) for key in (("exact", BEST), "scikit-learn's tree")]
    sets = [
        {part.tobytes() for part in np.split(np.argsort(found, kind="stable"), np.bincount(found).cumsum())}
        for found in leaves
    ]
    n_leaves, n_shared = len(sets[0] - {b""}), len(sets[0] & sets[1] - {b""})
    race.note(f"Of the exact tree's {n_leaves} leaves, {n_shared} hold the same rows as one of scikit-learn's.")


def test_planted(race):
    data = workloads.planted()
    race.run({"defaults": fit(data)}, jobs(peers.BOOSTERS, data), rounds=5, peer_rounds=2)
    race.report("planted, defaults", "defaults", peers.BOOSTERS, accuracy_on(data))
    race.note(f"On planted, the default tree has {size_of(race, 'defaults')} conditions.")


def test_flights(race):
    data = workloads.flights()
    race.run({"plain": fit(data, **PLAIN), "defaults": fit(data)}, jobs(peers.BOOSTERS, data), rounds=11)
    for job in ("plain", "defaults"):
        race.report(f"flights, {job}", job, peers.BOOSTERS, accuracy_on(data))
    race.note(f"On flights, the default tree has {size_of(race, 'defaults')} conditions.")


def test_small(race):
    data = workloads.small()
    race.run({"plain": fit(data, **PLAIN)}, jobs({"scikit-learn's tree": peers.cart}, data), rounds=51)
    race.report("small, plain", "plain", ["scikit-learn's tree"], accuracy_on(data))


def test_predict(race):
    data = workloads.continuous()
    predictors = {name: partial(job(), data.X) for name, job in jobs(peers.BOOSTERS, data).items()}
    race.run({"predict": partial(fit(data, **PLAIN)(), data.X)}, predictors, rounds=15)
    race.report("predict a million rows", "predict", predictors)


def test_id2of3(race):
    data = workloads.bits()
    rows, labels = data.X.tolist(), data.y.tolist()

    def plain_python():
        root = baseline.grow(rows, labels)
        return lambda X: [root.leaf_of(row).label for row in X.tolist()]

    ours = {"fit": lambda: ID2of3Classifier(n_jobs=peers.N_THREADS).fit(data.X, data.y).predict}
    race.run(ours, {"plain Python": plain_python}, rounds=7, peer_rounds=1)
    race.report("ID2-of-3, 20,000 by 50 bits", "fit", ["plain Python"], accuracy_on(data))


MEASURE_MEMORY = """
import re, sys, pathlib, workloads, fasttree
def kilobytes(field):
    return int(re.search(field + r":\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
data, model = getattr(workloads, sys.argv[1])(), fasttree.MofNTreeClassifier(n_jobs=2)
pathlib.Path("/proc/self/clear_refs").write_text("5")
before = kilobytes("VmRSS")
model.fit(data.X, data.y)
print(1024 * (kilobytes("VmHWM") - before) / data.X.nbytes)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize("workload", ["continuous", "planted"])
def test_memory(race, workload):
    command = [
        sys.executable,
        "-c",
        f"import sys; sys.path.append({str(Path(__file__).parent)!r}){MEASURE_MEMORY}",
        workload,
    ]
    share = float(subprocess.run(command, capture_output=True, check=True).stdout)
    race.note(f"On {workload}, a default fit's peak memory beyond the input is {share:.2f} times the input.")


def test_regression(race):
    data = workloads.numeric()
    settings = {"plain": UNPRUNED | {"max_test_size": 1}, "m-of-n, depth 8": UNPRUNED, "defaults": {}}
    ours = {
        job: lambda given=given: MofNTreeRegressor(n_jobs=peers.N_THREADS, **given).fit(data.X, data.y).predict
        for job, given in settings.items()
    }
    race.run(ours, jobs(peers.REGRESSION_BOOSTERS, data), rounds=3, peer_rounds=2)
    for job in ours:
        race.report(f"regression, {job}", job, peers.REGRESSION_BOOSTERS)
    for key in [*((job, BEST) for job in ours), *peers.REGRESSION_BOOSTERS]:
        error = np.mean((race.results[key](data.X_test) - data.y_test) ** 2)
        race.note(f"Regression, {key if isinstance(key, str) else key[0]}: mean squared error {error:.4f}.")
