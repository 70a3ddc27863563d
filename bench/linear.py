"""Times M5', LMS and least squares beside their peers: `python bench/linear.py [WORD ...]`.

Words choose the rows whose names, such as "m5 friedman 20,000 weka", hold them all. Each figure is the median of up to
five interleaved runs, with the error on held-out rows. Weka runs if WEKA_CLASSPATH lists its jars. It is timed inside
Java, on rows that it has already read, and takes its best run, so that its compiler is warm.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import arff
import numpy as np
import pandas as pd
from cubist import Cubist
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression, Ridge, SGDRegressor
from workloads import flights

from fasttree import LMSRegressor, M5LinearRegressor, M5Regressor

HELD_OUT = 5000
SECONDS_A_PEER = 3
WEKA_PROGRAM = """
import weka.classifiers.trees.M5P;
import weka.core.*;

class Timer {
    public static void main(String[] given) throws Exception {
        Instances all = new Instances(new java.io.BufferedReader(new java.io.FileReader(given[0])));
        all.setClassIndex(all.numAttributes() - 1);
        int held = Integer.parseInt(given[1]), n = all.size() - held;
        Instances train = new Instances(all, 0, n);
        double best = 1e9, total = 0, squares = 0;
        M5P model = null;
        for (int run = 0; run < 5 && total < 8; run++) {
            long start = System.nanoTime();
            (model = new M5P()).buildClassifier(train);
            double seconds = (System.nanoTime() - start) / 1e9;
            best = Math.min(best, seconds);
            total += seconds;
        }
        for (Instance row : new Instances(all, n, held))
            squares += Math.pow(model.classifyInstance(row) - row.classValue(), 2);
        System.out.println(best + " " + Math.sqrt(squares / held));
    }
}
"""


def friedman(n_rows):
    X, y = make_friedman1(n_rows, 10, noise=1, random_state=0)
    return pd.DataFrame(X).add_prefix("x"), y


def delays(n_rows):
    """Departure delays, from numbers and three categories."""
    X = flights().X.sample(n_rows, random_state=0, ignore_index=True)
    return X, X.pop("dep_delay").to_numpy()


def plane(n_columns, form, n_rows):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns))
    y = X @ rng.normal(size=n_columns) + rng.normal(size=n_rows)
    return {"array": np.asarray, "float32": np.float32, "frame": pd.DataFrame}[form](X), y


def time_weka(X, y):
    kinds = [(name, list(X[name].cat.categories) if X[name].dtype == "category" else "REAL") for name in X]
    with tempfile.TemporaryDirectory() as folder:
        program, data = Path(folder, "Timer.java"), Path(folder, "data.arff")
        program.write_text(WEKA_PROGRAM)
        header = arff.dumps({"relation": "bench", "attributes": [*kinds, ("y", "REAL")]})
        data.write_text(header + "\n" + X.assign(y=y).to_csv(header=False, index=False))
        command = ["java", "-Xmx12g", "-cp", os.environ["WEKA_CLASSPATH"], program, data, str(HELD_OUT)]
        return tuple(map(float, subprocess.run(command, capture_output=True, check=True).stdout.split()[-2:]))


def race(models, X, y):
    """Each model's seconds and held-out error."""
    train, test, times = X[:-HELD_OUT], X[-HELD_OUT:], [[] for _ in models]
    for _ in range(5):
        for model, found in zip(models, times, strict=True):
            if sum(found) < SECONDS_A_PEER:
                start = time.perf_counter()
                model.fit(train, y[:-HELD_OUT])
                found.append(time.perf_counter() - start)
                if isinstance(model, Ridge | LinearRegression):
                    time.sleep(0.15)  # BLAS's threads spin for a while after their work
    errors = [np.sqrt(np.mean((model.predict(test) - y[-HELD_OUT:]) ** 2)) for model in models]
    return list(zip(map(statistics.median, times), errors, strict=True))


def contests():
    """Each one's name, table, rows, our model and the peer. Weka is None."""
    for table, n_rows in [(friedman, 20_000), (friedman, 500_000), (delays, 20_000)]:
        name = f"m5 {table.__name__} {n_rows:,}"
        yield f"{name} cubist", table, n_rows, M5Regressor(), Cubist(n_committees=1)
        if "WEKA_CLASSPATH" in os.environ:
            yield f"{name} weka", table, n_rows, M5Regressor(), None
    shapes = [(1000, 20, "array"), (100_000, 20, "array"), (1_000_000, 10, "array")]
    for n_rows, n_columns, form in shapes + [(1_000_000, 50, form) for form in ("array", "float32", "frame")]:
        name, table = f"{n_rows:,}x{n_columns} {form}", partial(plane, n_columns, form)
        for order, shuffle in [("shuffled", True), ("in-order", False)]:
            peer = SGDRegressor(
                max_iter=1, tol=None, penalty=None, shuffle=shuffle, learning_rate="constant", eta0=1e-3
            )
            yield f"lms {name} {order}", table, n_rows, LMSRegressor(max_iter=1, shuffle=shuffle), peer
        yield f"linear {name} ridge", table, n_rows, M5LinearRegressor(), Ridge(1e-8, solver="cholesky")
        yield f"linear {name} lstsq", table, n_rows, M5LinearRegressor(), LinearRegression()


def main(words):
    warnings.simplefilter("ignore")
    print("| Work | Our ms | Its ms | Ratio | RMSE, ours / its |\n| --- | --- | --- | --- | --- |")
    last_table = None
    for name, table, n_rows, model, peer in contests():
        if all(word in name for word in words):
            if (table, n_rows) != last_table:
                last_table, (X, y) = (table, n_rows), table(n_rows + HELD_OUT)
            found = [*race([model], X, y), time_weka(X, y)] if peer is None else race([model, peer], X, y)
            (ours, our_error), (theirs, their_error) = found
            times = f"{1000 * ours:,.1f} | {1000 * theirs:,.1f} | {theirs / ours:.1f}x"
            print(f"| {name} | {times} | {our_error:.3f} / {their_error:.3f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
