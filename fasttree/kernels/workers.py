"""Threads that run kernels for one fit or one prediction."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise
from typing import Self, TypeVar

import joblib
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from fasttree.kernels import native

Result = TypeVar("Result")

# Costs are rough nanoseconds. They decide how work is shared, and never change a result.
SHORTEST_TASK = 250_000
LONGEST_TASK = 100_000_000
TASKS_A_THREAD = 8


@cache
def _machine() -> tuple[int, ThreadpoolController]:
    return joblib.cpu_count(), ThreadpoolController().select(user_api="openmp")


def count_threads(n_jobs: int | None) -> int:
    """None means every core, within the OpenMP limit that joblib's workers and threadpoolctl set."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cores, openmp = _machine()
    if n_jobs is None:
        return min([cores, *(library.num_threads for library in openmp.lib_controllers)])
    return max(cores + 1 + n_jobs, 1)


class Workers:
    """Starts its threads when work first needs them. None outlives the `with` block, so forking is safe."""

    def __init__(self, n_jobs: int | None, on_wait: Callable[[], object] = lambda: None) -> None:
        self.stop = native.StopFlag()
        self._n_jobs = n_jobs
        self._on_wait = on_wait
        self._n_threads = 0
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop.is_set = True
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def share(self, task: Callable[[int, int], Result], costs: NDArray[np.number]) -> list[Result]:
        """Call task(start, stop) on ranges of items of about equal cost, and return the results in order."""
        total = float(costs.sum())
        n_tasks = self._count_tasks(total)
        if not n_tasks:
            return [task(0, len(costs))]
        middles = np.cumsum(costs) - costs / 2
        bounds = np.searchsorted(middles, np.arange(1, n_tasks) * (total / n_tasks))
        return self._run(task, [0, *bounds.tolist(), len(costs)], total)

    def share_evenly(self, task: Callable[[int, int], Result], n_items: int, cost_each: float) -> list[Result]:
        n_tasks = self._count_tasks(n_items * cost_each)
        if not n_tasks:
            return [task(0, n_items)]
        return self._run(task, [n_items * i // n_tasks for i in range(n_tasks + 1)], n_items * cost_each)

    def _count_tasks(self, cost: float) -> int:
        """Zero if the calling thread should do the work itself."""
        if cost < 2 * SHORTEST_TASK:
            return 0
        self._n_threads = self._n_threads or count_threads(self._n_jobs)
        if self._n_threads == 1 and cost < LONGEST_TASK:
            return 0
        return int(max(min(cost / SHORTEST_TASK, TASKS_A_THREAD * self._n_threads), cost / LONGEST_TASK))

    def _run(self, task: Callable[[int, int], Result], bounds: list[int], cost: float) -> list[Result]:
        ranges = [(start, stop) for start, stop in pairwise(bounds) if start < stop]
        waiting, results = deque(ranges), {}

        def work() -> None:
            while not self.stop.is_set:
                try:
                    start, stop = waiting.popleft()
                except IndexError:
                    return
                results[start] = task(start, stop)

        # Through long work this thread only waits, in short spells, so that it can take Ctrl-C on every platform.
        joins_in = cost < LONGEST_TASK
        self._pool = self._pool or ThreadPoolExecutor(self._n_threads, "fasttree")
        futures = [self._pool.submit(work) for _ in range(min(self._n_threads, len(ranges)) - joins_in)]
        if joins_in:
            work()
        while wait(futures, timeout=0.1).not_done:
            self._on_wait()
        for future in futures:
            future.result()
        return [results[start] for start, _ in ranges]
