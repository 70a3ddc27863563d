"""Running LMS over one table."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fasttree.kernels import native
from fasttree.linear.lms_state import LMSState
from fasttree.linear.problem import Problem, describe_columns
from fasttree.linear.terms import read_entries
from fasttree.model.tree import Tree

FIRST_STEP = 0.5  # the share of a typical row's error that the first updates remove
SETTLING_UPDATES = 100  # for each term, before the rate starts to fall
ROWS_A_PART = 16_384
LEAST_RUNS = 4096
LONGEST_RUN = 32
PERFECT_LOSS = 1e-14  # as a share of the target's variance


@dataclass(frozen=True)
class LMSSettings:
    rate: float | None  # None for the automatic one, on standardised terms
    seed: int | None  # None to keep the rows in order


class Passes:
    """Passes over a table, from a state that already has its moments."""

    def __init__(self, problem: Problem, state: LMSState, settings: LMSSettings) -> None:
        self._problem, self._state, self._settings = problem, state, settings
        is_automatic = settings.rate is None
        self._terms = state.list_terms(problem, is_automatic)
        design, readings = self._terms.design(problem.cells), self._terms.readings
        self._cost_of_a_row, sparse_rows = 20 + 1.5 * len(readings), None
        if 8 * (n_entries := self._estimate_entries()) < len(readings):
            starts, values, positions = read_entries(design, problem.workers, sorts=False)
            sparse_rows = sparse.csc_array(
                (values[:-1], positions[:-1], starts), (len(problem.y), len(readings))
            ).tocsr()
            self._cost_of_a_row = 50 + 10 * n_entries

        self._y_shift = state.moments[1, -1] * is_automatic
        self._means = readings["fill"] * readings["scale"] - readings["shift"]
        weights = state.slopes / np.append(np.where(readings["scale"], readings["scale"], np.inf), 1)
        weights[:, -1] += (state.moments[1, -1] - self._y_shift) - (weights[:, :-1] * self._means).sum(axis=1)
        typical_square = 1 + int(np.count_nonzero(readings["scale"]))
        self._stepper = native.LMSStepper(
            design,
            sparse_rows,
            problem.y,
            self._y_shift,
            state.n_rows / state.moments[0, -1],
            weights,
            state.n_updates,
            settings.rate or FIRST_STEP / typical_square,
            is_automatic * SETTLING_UPDATES * typical_square,
            problem.workers.stop,
        )

    def _estimate_entries(self) -> float:
        """In a row. It picks the quicker of two ways to the same result."""
        readings, cells = self._terms.readings, self._problem.cells
        layouts = np.asarray(cells.columns.layouts)[readings["column"]]
        known = self._state.moments[0]
        shares = np.where(layouts[:, 3], layouts[:, 4] / cells.columns.n_rows, 1)
        shares = np.where(readings["first_rank"] < 0, shares, readings["fill"] + 1 - known[:-1] / known[-1])
        return float(np.where(readings["skips_zeros"], shares, 1).sum())

    def run(self, n_passes: int) -> None:
        n_rows, seed, workers = len(self._problem.y), self._settings.seed, self._problem.workers
        # A long table is shuffled in runs of rows, which keeps its reading quick.
        run_length = min(max(n_rows // LEAST_RUNS, 1), LONGEST_RUN)
        rows = self._problem.rows
        in_order = rows if rows[-1] < n_rows else np.arange(n_rows, dtype=np.int32)

        def run_all(*_: int) -> None:
            for _pass in range(n_passes):
                if workers.stop.is_set:
                    return
                if seed is None:
                    self._stepper.run(in_order)
                else:
                    self._stepper.run(native.shuffle_runs(n_rows, run_length, (seed << 32) ^ self._stepper.n_updates))

        workers.share_evenly(run_all, 1, n_passes * n_rows * self._cost_of_a_row)
        self._refuse_divergence()

    def run_until_settled(
        self, most_passes: int, tolerance: float, report: Callable[[float], None]
    ) -> tuple[int, bool]:
        """Double the passes while that lowers the loss by `tolerance` of itself. Gives their number, and if it did."""
        n_passes, last_loss = 0, np.inf
        while True:
            more = min(max(n_passes, 1), most_passes - n_passes)
            self.run(more)
            n_passes += more
            if most_passes == 1:
                return 1, False
            loss = self._measure_loss(self._state.moments[2, -1])
            is_settled = abs(last_loss - loss) <= tolerance * loss + PERFECT_LOSS
            if is_settled or n_passes == most_passes:
                return n_passes, is_settled
            if 10 * loss < last_loss < np.inf:
                self._stepper.restart_average()  # the average is lagging, and has little noise to remove
            last_loss = loss
            report(n_passes / (n_passes + 8))

    def _measure_loss(self, unit: float) -> float:
        """The mean squared error, in this unit. Its parts are fixed, so threads do not change it."""
        n_rows, scale = len(self._problem.y), 1 / max(float(unit) or 1.0, 1e-300)
        bounds = [*range(0, n_rows, ROWS_A_PART), n_rows]

        def measure(first: int, stop: int) -> list[float]:
            return [self._stepper.sum_squared_errors(scale, *bounds[at : at + 2]) for at in range(first, stop)]

        cost = min(n_rows, ROWS_A_PART) * self._cost_of_a_row
        parts = self._problem.workers.share_evenly(measure, len(bounds) - 1, cost)
        return sum(total for part in parts for total in part) / n_rows

    def _refuse_divergence(self) -> None:
        rate, largest, problem = self._settings.rate, self._stepper.largest_square, self._problem
        if not (np.isfinite(self._stepper.weights).all() and np.isfinite(largest)):
            columns = problem.number_columns
            problem.refuse_infinities(columns, describe_columns(problem.cells, columns, problem.workers))
            if rate is None:
                raise ValueError("LMS overflowed, since a value of X or y is too far from the rest for a float.")
        # No error can grow unless a step overshoots. Growth is then measured against predicting zero.
        elif rate is None or rate * largest <= 2 or self._measure_loss(self._size_of_target()) <= 4:
            return
        raise ValueError(
            f"LMS diverged at learning_rate={rate!r}. A rate under {2 / largest:.2g} is safe for these rows. "
            "With learning_rate=None, the columns are scaled and the rate is chosen for you."
        )

    def _size_of_target(self) -> float:
        target = self._problem.target
        return max(np.hypot(*self._state.moments[1:, -1]), np.hypot(target["mean"], target["deviation"]))

    def results(self) -> tuple[LMSState, Tree]:
        readings, weights, state = self._terms.readings, self._stepper.weights, self._state
        if self._settings.rate is None and not readings["scale"].any():
            weights = np.zeros_like(weights)  # with nothing to learn from, the mean is best
        with np.errstate(over="ignore", invalid="ignore"):
            slopes = weights * np.append(readings["scale"], 1)
            slopes[:, -1] += (weights[:, :-1] * self._means).sum(axis=1) - (state.moments[1, -1] - self._y_shift)
            intercept = self._y_shift + (weights[1, -1] - (weights[1, :-1] * readings["shift"]).sum())
        tree = self._problem.as_one_leaf(self._terms.to_equation(intercept, slopes[1, :-1]))
        weight, mean, deviation = state.moments[:, -1]
        tree = replace(
            tree,
            class_weights=np.array([[weight]]),
            predictions=np.array([mean]),
            moments=np.array([[mean, deviation]]),
        )
        return replace(state, slopes=slopes, n_updates=self._stepper.n_updates), tree
