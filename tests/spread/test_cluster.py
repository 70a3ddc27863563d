"""A real scheduler and worker processes, on loopback."""

import os
import time

import dask.array as da
import distributed
import numpy as np
import pytest
from spread_tables import assert_is_local_model, classes_of, in_parts, mixed_table

from fasttree.cli import main
from fasttree.dask import DaskMofNTreeClassifier, DaskMofNTreeRegressor
from fasttree.dask.counting import SpreadCounter


@pytest.fixture
def cluster(client, small_limits):
    with distributed.Client(client.scheduler.address) as default:
        yield default


def at_second_split(monkeypatch, action):
    calls, split = [], SpreadCounter.split

    def counted(*arguments):
        calls.append(len(calls) == 1 and action())
        return split(*arguments)

    monkeypatch.setattr(SpreadCounter, "split", counted)
    return calls


def assert_nothing_is_left(client, but=()):
    deadline = time.monotonic() + 20
    while keys := client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.tasks)) - set(but):
        assert time.monotonic() < deadline, keys
        time.sleep(0.05)


def test_an_interrupt_leaves_nothing(cluster, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    at_second_split(monkeypatch, interrupt)
    X, y = mixed_table(20_000)
    model = DaskMofNTreeClassifier()
    with pytest.raises(KeyboardInterrupt) as caught:
        model.fit(in_parts(X, [0.5]), classes_of(y))
    assert caught.traceback
    assert not hasattr(model, "tree_")
    assert_nothing_is_left(cluster)


def test_a_workers_error_leaves_only_the_users_data(cluster):
    def fail(block):
        raise OSError("the disk is gone")

    X = da.random.default_rng(0).random((5000, 3), chunks=(1000, 3)).persist()
    with pytest.raises(OSError, match="the disk is gone"):
        DaskMofNTreeClassifier().fit(X.map_blocks(fail, dtype=float), X[:, 0] > 0.5)
    assert DaskMofNTreeClassifier().fit(X, X[:, 0] > 0.5).n_conditions_ == 1
    assert np.isfinite(X.sum().compute())
    futures = cluster.futures_of(X)
    assert_nothing_is_left(cluster, but=[future.key for future in futures])
    cluster.cancel(futures)


def test_the_shell(client, small_limits, tmp_path, capsys):
    X, y = mixed_table(5000)
    X.assign(y=y).to_parquet(tmp_path / "table.parquet")
    table, model, outputs = str(tmp_path / "table.parquet"), str(tmp_path / "model.json"), []
    for options in ([], ["--scheduler", client.scheduler.address]):
        assert main(["fit", table, "--max-depth", "2", "-o", model, *options]) == 0
        assert main(["predict", model, table, *options]) == 0
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]


def test_a_worker_killed_during_the_fit(cluster, monkeypatch):
    def kill_the_fuller_worker():
        held = cluster.has_what()
        worker = max(held, key=lambda address: len(held[address]))
        os.kill(cluster.run(os.getpid, workers=[worker])[worker], 9)
        return len(held[worker])

    calls = at_second_split(monkeypatch, kill_the_fuller_worker)
    X, y = mixed_table(20_000)
    model = DaskMofNTreeRegressor(max_depth=3).fit(in_parts(X, [0.2, 0.2, 0.7]), in_parts(y, [0.5]))
    assert calls[1] > 0
    assert_is_local_model(model, X, y)
    assert_nothing_is_left(cluster)
