"""Handing graphs of tasks to Dask, and letting go of their results."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, Self
from uuid import uuid4
from weakref import WeakValueDictionary

import dask
import numpy as np
from dask.base import get_scheduler
from dask.delayed import Delayed

from fasttree.data.bins import Bins
from fasttree.data.row_sets import RowSet
from fasttree.growth.proposals import Nodes, Proposals, Request, Survey
from fasttree.growth.scoring import Scoring
from fasttree.kernels.workers import count_threads
from fasttree.model.node_tests import NodeTests
from fasttree.model.tree import Tree

FAN_IN = 16

_RECORDS = (Bins, Nodes, NodeTests, Proposals, Request, RowSet, Scoring, Survey, Tree)


def _aligned(value: Any) -> Any:
    """Dask can unpack an array at any address, and the kernels need each at a multiple of its item's size."""
    if isinstance(value, np.ndarray):
        return value if value.ctypes.data % min(value.itemsize or 1, 8) == 0 else value.copy()
    if type(value) is dict:
        return {key: _aligned(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return getattr(value, "_make", type(value))(map(_aligned, value))
    if isinstance(value, _RECORDS):
        return replace(value, **{field.name: _aligned(getattr(value, field.name)) for field in fields(value)})
    return value


def _call(function: Callable[..., Any], settings: dict[str, Any], *inputs: Any) -> Any:
    return function(*_aligned(inputs), **_aligned(settings))


def task(function: Callable[..., Any], *inputs: Delayed | None, **settings: Any) -> Delayed:
    """Dask does not look inside the settings, and never changes them."""
    call = partial(_call, function, settings)
    return dask.delayed(call, pure=False)(*inputs, dask_key_name=f"{function.__name__.strip('_')}-{uuid4().hex}")


def narrow(join: Callable[..., Any], parts: Sequence[Delayed]) -> Sequence[Delayed]:
    """Join neighbours until few are left, so that no task gathers them all."""
    while len(parts) > FAN_IN:
        parts = [task(join, *parts[start : start + FAN_IN]) for start in range(0, len(parts), FAN_IN)]
    return parts


class Rounds:
    """Uses the current client, or else Dask's threads. What it keeps on a cluster goes with the `with` block."""

    def __init__(self, n_jobs: int | None) -> None:
        client: Any = getattr(get_scheduler(), "__self__", None)
        self._client = client if hasattr(client, "nthreads") else None
        self._futures: WeakValueDictionary[int, Any] = WeakValueDictionary()
        if self._client is not None:
            self.n_threads, self._options = max(sum(self._client.nthreads().values()), 1), {}
        else:
            self.n_threads = count_threads(n_jobs)
            self._options = {"num_workers": self.n_threads}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        # A traceback would otherwise hold them for as long as it lives.
        for future in list(self._futures.values()):
            future.release()

    def run(self, tasks: Iterable[Any]) -> list[Any]:
        return list(dask.compute(*tasks, traverse=False, **self._options))

    def keep(self, tasks: Iterable[Any]) -> list[Any]:
        """The same results, computed once and held for as long as they are referred to."""
        if self._client is None:
            return list(dask.persist(*tasks, traverse=False, **self._options))
        kept = list(self._client.persist(list(tasks)))
        self._futures.update({id(future): future for future in self._client.futures_of(kept)})
        return kept
