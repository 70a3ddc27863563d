import distributed
import psutil
import pytest

from fasttree.dask import building, choosing, raw, rounds
from fasttree.data import sampled_copies
from fasttree.growth import plan, refinement


@pytest.fixture
def small_limits(monkeypatch):
    """A few thousand rows are then a large table, in many shards, groups of columns and batches."""
    for module, names in [
        (sampled_copies, ["FEW_ROWS", "MAX_SORTED_ROWS"]),
        (plan, ["MAX_THOROUGH_ROWS", "MAX_REFITTED_ROWS"]),
        (refinement, ["MAX_REFINED_ROWS"]),
    ]:
        for name in names:
            monkeypatch.setattr(module, name, 1000)
    monkeypatch.setattr(building, "SHARD_CELLS", 50_000)
    monkeypatch.setattr(raw, "CELLS_AT_ONCE", 40_000)
    monkeypatch.setattr(choosing, "BATCH_BYTES", 1_000_000)
    monkeypatch.setattr(rounds, "FAN_IN", 3)


@pytest.fixture(scope="module")
def client():
    """A scheduler and two worker processes."""
    # Without a dashboard there is still an HTTP server, which by default would listen everywhere.
    loopback = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=loopback
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        listening = [c.laddr.ip for process in family for c in process.net_connections() if c.status == "LISTEN"]
        assert set(listening) == {"127.0.0.1"}
        yield client
