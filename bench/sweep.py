"""Every feature, interface, size and awkward shape, ranked by its ratio to the best peer: `python bench/sweep.py`.

It stores its results, for bench/compare.py. Memory is the peak beyond what was held before, and needs Linux.
"""

import argparse
import ctypes
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from sweep_features import FEATURES, PEERS, PLAIN, peers_at
from sweep_tables import INTERFACES, SHAPES, named, shaped

import fasttree
from fasttree.dask import DaskMofNTreeClassifier

RESULTS = Path(__file__).parent / "results"
SIZES = [1_000, 100_000, 1_000_000, 10_000_000]
SHAPE_ROWS = 200_000
SHAPE_FEATURES = ["plain tree", "plain regression", "default tree", "C4.5"]
REPEAT_SECONDS = 0.15
PEER_SCRIPT = (
    "import lightgbm, pandas, sys; t = pandas.read_parquet(sys.argv[1]); y = t.pop('y'); lightgbm.train({"
    "'max_depth': 8, 'num_leaves': 256, 'objective': 'binary', 'bin_construct_sample_cnt': 20000"
    "}, lightgbm.Dataset(t, y), 1)"
)


def _memory(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def clock(job):
    """Seconds and bytes. Quick jobs are repeated, and their first run is left out."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    held, times = _memory("VmRSS"), []
    while sum(times) < REPEAT_SECONDS and len(times) < 200:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), _memory("VmHWM") - held


def feature_cases(shape, n_rows, names, interfaces):
    """Each case is a name, a function that makes our job, and the peers' jobs. Peers get the array itself."""

    @cache
    def data(is_discrete):
        X, *targets = shaped(shape, n_rows)
        return (np.median(X[:1000], axis=0) < X).astype(np.uint8) + (
            X[:1000].mean(axis=0) < X
        ) if is_discrete else X, *targets

    @cache
    def peer(name, is_discrete):
        return lambda: PEERS[name](*data(is_discrete))

    def ours(feature, interface):
        X, *targets = data(feature.is_discrete)
        return partial(feature.job, INTERFACES[interface](X), *targets)

    for name in names:
        feature = FEATURES[name]
        peers = {key: peer(key, feature.is_discrete) for key in peers_at(feature.peers, n_rows)}
        for interface in interfaces if n_rows <= 100_000 or name == "plain tree" else interfaces[:1]:
            if n_rows <= feature.most_rows:
                yield f"{name} | {shape} | {n_rows:,} | {interface}", partial(ours, feature, interface), peers


def outer_cases(n_rows, folder):
    """Files, the shell, Dask, and predicting."""
    path, case = folder / f"{n_rows}.parquet", f"usual | {n_rows:,}"

    @cache
    def data():
        X, _, y = shaped("usual", n_rows)
        named(X).assign(y=y).to_parquet(path)
        return X, y

    def from_file(read, fit):
        table = read(path)
        return fit(table.drop(columns="y"), None, table["y"])

    def ready(job):
        return lambda: data() and job

    run = partial(subprocess.run, check=True, capture_output=True)
    ours = partial(from_file, fasttree.read_table, FEATURES["plain tree"].job)
    yield (
        f"plain tree | {case} | file",
        ready(ours),
        {"LightGBM": partial(from_file, pd.read_parquet, PEERS["LightGBM"])},
    )
    command = [sys.executable, "-m", "fasttree", "fit", path, "--max-depth=8", "--max-test-size=1", "--no-prune"]
    script = {"a LightGBM script": partial(run, [sys.executable, "-c", PEER_SCRIPT, path])}
    yield f"plain tree | {case} | shell", ready(partial(run, [*command, "--no-refine"])), script

    def on_dask():
        X, y = (da.from_array(part, (500_000, -1)[: part.ndim], name=False) for part in data())
        return partial(DaskMofNTreeClassifier(**PLAIN).fit, X, y)

    yield f"plain tree | {case} | Dask", on_dask, {"LightGBM": lambda: PEERS["LightGBM"](data()[0], None, data()[1])}


def predicting_cases():
    X, numbers, y = shaped("usual", 100_000)
    for interface in ["NumPy", "pandas"]:
        fitted = cache(lambda job, interface=interface: job(INTERFACES[interface](X), numbers, y))
        for n_rows in (1, 100_000):
            rows = INTERFACES[interface](X[:n_rows])
            jobs = {name: PEERS[name] for name in ["LightGBM", "CART, depth 8"]}
            peers = {
                name: lambda job=job, rows=rows, fitted=fitted: fitted(job).predict(rows) for name, job in jobs.items()
            }

            def ours(rows=rows, fitted=fitted, jobs=jobs):
                return [fitted(job) for job in jobs.values()] and partial(
                    fitted(FEATURES["plain tree"].job).predict, rows
                )

            yield f"predict | usual | {n_rows:,} | {interface}", ours, peers


def all_cases(folder):
    for n_rows in SIZES:
        yield from feature_cases("usual", n_rows, FEATURES, list(INTERFACES) if n_rows != 1_000_000 else ["NumPy"])
        if n_rows != 1_000_000:
            yield from outer_cases(n_rows, folder)
    for shape in SHAPES:
        yield from feature_cases(shape, SHAPE_ROWS, SHAPE_FEATURES, ["NumPy"])
    yield from predicting_cases()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression that a case's name must contain")
    parser.add_argument("-o", "--output", type=Path, default=RESULTS / "sweep.json")
    options, results, time_of = parser.parse_args(), {}, cache(lambda job: clock(job)[0])
    with tempfile.TemporaryDirectory() as folder:
        for name, make_ours, peers in all_cases(Path(folder)):
            if re.search(options.only, name):
                seconds, n_bytes = clock(make_ours())
                best = min(peers, key=lambda peer: time_of(peers[peer]), default=None)
                ratio = time_of(peers[best]) / seconds if best else None
                results[name] = {"seconds": seconds, "MB": n_bytes / 1e6, "peer": best, "ratio": ratio}
                print(
                    name,
                    f"{seconds:.4g} s",
                    f"{n_bytes / 1e6:.0f} MB",
                    best,
                    ratio and f"{ratio:.2f}x",
                    file=sys.stderr,
                )
    options.output.parent.mkdir(exist_ok=True)
    options.output.write_text(json.dumps(results, indent=1))
    print(pd.DataFrame(results).T.infer_objects().sort_values("ratio").to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
