"""The Dask estimators beside their peers, and on a table larger than memory: `python bench/cluster.py`."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import dask.array as da
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster, wait

from fasttree.dask import DaskMofNTreeClassifier
from fasttree.dask.rounds import Rounds

PLAIN = {"max_depth": 8, "prune": False, "refine": False, "max_test_size": 1, "criterion": "gini"}
PARTS = ["scaling", "peers", "memory"]
N_COLUMNS = 50


def make_rows(n_rows, seed):
    """As the continuous workload."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, N_COLUMNS), dtype=np.float32)
    x = X.T
    signal = x[0] * x[1] + np.sin(2 * x[2]) + x[3] + x[4] / 2 - np.abs(x[5]) + 0.8
    return X, (signal + rng.normal(0, 0.5, n_rows) > 0).astype(np.int64)


def persisted(client, n_rows, n_parts):
    """Equal shares on each worker."""
    workers, size = list(client.nthreads()), n_rows // n_parts
    Xs, ys = [], []
    for seed in range(n_parts):
        place = {"workers": workers[seed * len(workers) // n_parts]}
        rows = client.submit(make_rows, size, seed, **place)
        Xs.append(client.submit(lambda rows: rows[0], rows, **place))
        ys.append(client.submit(lambda rows: rows[1], rows, **place))
    X = da.concatenate([da.from_delayed(part, (size, N_COLUMNS), np.float32) for part in Xs]).persist()
    y = da.concatenate([da.from_delayed(part, (size,), np.int64) for part in ys]).persist()
    wait([X, y])
    return X, y


def ours(client, X, y, settings=PLAIN):
    return DaskMofNTreeClassifier(**settings).fit(X, y).to_local().predict


def lightgbm_tree(client, X, y):
    from lightgbm.dask import DaskLGBMClassifier

    settings = {"max_depth": 8, "num_leaves": 256, "learning_rate": 1, "min_child_samples": 1, "force_col_wise": True}
    model = DaskLGBMClassifier(n_estimators=1, subsample_for_bin=20_000, verbose=-1, client=client, **settings)
    return model.fit(X, y).to_local().predict


def xgboost_tree(client, X, y):
    import xgboost.collective
    import xgboost.dask

    matrix = xgboost.dask.DaskQuantileDMatrix(client, X, y)
    settings, loopback = {"objective": "binary:logistic", "max_depth": 8, "eta": 1}, {"tracker_host_ip": "127.0.0.1"}
    booster = xgboost.dask.train(client, settings, matrix, 1, coll_cfg=xgboost.collective.Config(**loopback))["booster"]
    return lambda rows: booster.inplace_predict(rows, predict_type="margin") > 0


def clock(name, job, repeats):
    X_test, y_test = make_rows(200_000, 10**6)
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        predict = job()
        seconds.append(time.perf_counter() - start)
    print(f"{name}: {statistics.median(seconds):.2f} s, accuracy {np.mean(predict(X_test) == y_test):.2%}", flush=True)


def count_traffic(name, job):
    """Every byte on loopback, so nothing else should use it meanwhile."""
    before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
    with mock.patch.object(Rounds, "run", autospec=True, side_effect=Rounds.run) as run:
        job()
    n_bytes = psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before
    print(f"{name}: {run.call_count} rounds, {n_bytes / 1e6:.0f} MB, {n_bytes / 1e6 / run.call_count:.1f} MB a round")


def on_a_cluster(parts):
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        for n_rows in [1_000_000] * ("scaling" in parts) + [10_000_000]:
            X, y = persisted(client, n_rows, n_parts=20 if n_rows > 10**6 else 2)
            clock(f"{n_rows:,} rows", lambda X=X, y=y: ours(client, X, y), 3)
        if "scaling" in parts:
            count_traffic("plain", lambda: ours(client, X, y))
            clock("m-of-n, depth 8", lambda: ours(client, X, y, PLAIN | {"max_test_size": 16}), 1)
            count_traffic("m-of-n, depth 8", lambda: ours(client, X, y, PLAIN | {"max_test_size": 16}))
        for peer in (lightgbm_tree, xgboost_tree) * ("peers" in parts):
            clock(peer.__name__, lambda peer=peer: peer(client, X, y), 1)


def watch(*arguments):
    """Run the shell, which starts no other process."""
    code = "import resource, sys; from fasttree.cli import main; assert not main(sys.argv[1:]); "
    code += "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, file=sys.stderr)"
    start = time.perf_counter()
    notes = subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True, text=True).stderr
    peak = 1024 * int(notes.split()[-1])
    print(f"{' '.join(map(str, arguments))}: {time.perf_counter() - start:.0f} s, peak {peak / 1e9:.2f} GB", flush=True)


def write_table(path, n_rows=20_000_000, group_rows=1_000_000):
    schema = pa.schema([*((f"x{column}", pa.float32()) for column in range(N_COLUMNS)), ("y", pa.int64())])
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for seed in range(n_rows // group_rows):
            X, y = make_rows(group_rows, seed)
            writer.write_table(pa.table([*X.T.copy(), y], schema=schema))


def past_memory():
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder) / "table.parquet", Path(folder) / "model.json"
        write_table(table)
        watch("fit", table, "--max-depth=8", "--max-test-size=1", "--no-prune", "--no-refine", "-o", model)
        watch("fit", table, "-o", model)
        watch("predict", model, table, "-o", Path(folder) / "predictions.csv")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parts = [only] if (only := parser.parse_args().only) else PARTS
    if parts != ["memory"]:
        on_a_cluster(parts)
    if "memory" in parts:
        past_memory()
