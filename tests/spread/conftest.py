import pytest

from fasttree.dask import building, choosing, raw, rounds
from fasttree.growth import stages


@pytest.fixture
def small_limits(monkeypatch):
    """A few thousand rows are then a large table, in many shards, groups of columns and batches."""
    monkeypatch.setattr(stages, "MEDIUM_ROWS", 1000)
    monkeypatch.setattr(stages, "MOST_JUDGED_ROWS", 1000)
    monkeypatch.setattr(stages, "MOST_REFINED_ROWS", 1000)
    monkeypatch.setattr(building, "SHARD_CELLS", 50_000)
    monkeypatch.setattr(raw, "CELLS_AT_ONCE", 40_000)
    monkeypatch.setattr(choosing, "BATCH_BYTES", 1_000_000)
    monkeypatch.setattr(rounds, "FAN_IN", 3)
