"""Times the readers and `fasttree fit` beside their peers: `python bench/files.py [WORD ...]`.

Words choose the rows whose names hold them all. Each figure is the median of interleaved runs on a cached file.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv
from scipy.io.arff import loadarff
from workloads import continuous, flights

import fasttree

ARFF_BYTES = 100_000_000
PEER_SCRIPT = """
import sys
import lightgbm
import pyarrow.parquet as pq
frame = pq.ParquetFile(sys.argv[1]).read().to_pandas()
target = frame.pop("class")
settings = dict(objective="binary", max_depth=8, num_leaves=256, learning_rate=1, verbose=-1,
                bin_construct_sample_cnt=20000, force_col_wise=True)
lightgbm.train(settings, lightgbm.Dataset(frame, target, params=settings), 1).save_model(sys.argv[2])
"""
Contest = tuple[Callable[[], object], dict[str, Callable[[], object]]]


def decimals(n_rows: int) -> pd.DataFrame:
    workload = continuous(n_rows)
    return pd.DataFrame(workload.X).add_prefix("x").assign(**{"class": workload.y})


def mixed(n_rows: int) -> pd.DataFrame:
    """Whole numbers and categories."""
    frame = flights().X.assign(late=pd.Categorical.from_codes(flights().y, ["no", "yes"]))
    return frame.sample(n_rows, replace=True, random_state=0, ignore_index=True)


def orders(n_rows: int) -> pd.DataFrame:
    """A business export: identifiers, times, postcodes with leading zeros, and amounts with gaps."""
    rng = np.random.default_rng(0)
    columns = {
        "order": [f"ord-{number:x}" for number in rng.integers(0, 2**60, n_rows)],
        "placed": rng.integers(1_600_000_000, 1_700_000_000, n_rows).astype("datetime64[s]"),
        "postcode": [f"{number:05}" for number in rng.integers(0, 3_000, n_rows) * 33],
        "items": rng.integers(1, 20, n_rows),
        "amount": np.where(rng.random(n_rows) < 0.1, np.nan, rng.gamma(2, 30, n_rows).round(2)),
        "status": rng.choice(["paid", "returned", "open"], n_rows),
    }
    return pd.DataFrame(columns)


def wide(n_rows: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 10_000)).round(4)).add_prefix("x")


def nominal(n_rows: int) -> pd.DataFrame:
    codes = np.random.default_rng(0).integers(0, 4, (40, n_rows))
    return pd.DataFrame({f"x{i}": pd.Categorical.from_codes(row, list("acgt")) for i, row in enumerate(codes)})


def write_arff(path: Path, frame: pd.DataFrame, is_sparse: bool) -> None:
    """The frame's rows, repeated up to the wanted size."""
    header = "@relation bench\n"
    for name, dtype in frame.dtypes.items():
        header += f"@attribute {name} {'{' + ','.join(dtype.categories) + '}' if dtype == 'category' else 'numeric'}\n"
    rows = frame.to_csv(header=False, index=False, lineterminator="\n")
    if is_sparse:
        cells = (enumerate(row.split(",")) for row in rows.splitlines())
        rows = "".join("{" + ",".join(f"{i} {v}" for i, v in row if float(v) > 0.5) + "}\n" for row in cells)
    path.write_text(header + "@data\n" + rows * round(ARFF_BYTES / len(rows)), newline="\n")


def arff_contest(table: Callable[[int], pd.DataFrame], is_sparse: bool, folder: Path) -> Contest:
    path = folder / "table.arff"
    write_arff(path, table(5_000), is_sparse)

    def liac() -> object:
        with path.open() as file:
            return arff.load(file, return_type=arff.LOD if is_sparse else arff.DENSE)

    peers = {"liac-arff": liac} | ({} if is_sparse else {"SciPy": partial(loadarff, path)})
    return partial(fasttree.read_table, path), peers


def csv_contest(table: Callable[[int], pd.DataFrame], n_rows: int, quoting: str, folder: Path) -> Contest:
    path = folder / "table.csv"
    csv.write_csv(pa.table(table(n_rows)), path, csv.WriteOptions(quoting_style=quoting))
    return partial(fasttree.read_table, path), {"pyarrow": lambda: csv.read_csv(path).to_pandas()}


def parquet_contest(table: Callable[[int], pd.DataFrame], n_rows: int, folder: Path) -> Contest:
    path = folder / "table.parquet"
    table(n_rows).to_parquet(path)
    return partial(fasttree.read_table, path), {"pyarrow": lambda: pq.ParquetFile(path).read().to_pandas()}


def python(*arguments: object) -> Callable[[], object]:
    return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)


def fit_contest(folder: Path) -> Contest:
    path = folder / "table.parquet"
    decimals(1_000_000).to_parquet(path)
    plain = ["--max-test-size", 1, "--max-depth", 8, "--no-prune", "--criterion", "gini"]
    plain += ["--no-refine"] * ("refine" in fasttree.MofNTreeClassifier().get_params())
    ours = python("-m", "fasttree", "fit", path, "-o", folder / "model.json", *plain)
    return ours, {"LightGBM script": python("-c", PEER_SCRIPT, path, folder / "model.txt")}


CONTESTS: dict[str, Callable[[Path], Contest]] = {
    "ARFF decimals": partial(arff_contest, decimals, False),
    "ARFF mixed": partial(arff_contest, mixed, False),
    "ARFF nominal": partial(arff_contest, nominal, False),
    "ARFF sparse": partial(arff_contest, decimals, True),
    "CSV decimals": partial(csv_contest, decimals, 200_000, "none"),
    "CSV mixed": partial(csv_contest, mixed, 3_000_000, "none"),
    "CSV quoted": partial(csv_contest, mixed, 3_000_000, "needed"),
    "CSV nominal": partial(csv_contest, nominal, 1_000_000, "none"),
    "CSV orders": partial(csv_contest, orders, 1_500_000, "none"),
    "CSV wide": partial(csv_contest, wide, 1_000, "none"),
    "Parquet decimals": partial(parquet_contest, decimals, 1_000_000),
    "Parquet mixed": partial(parquet_contest, mixed, 3_000_000),
    "shell fit": fit_contest,
    "shell help": lambda _: (python("-m", "fasttree", "fit", "--help"), {"bare Python": python("-c", "pass")}),
}


def time_interleaved(runs: dict[str, Callable[[], object]], n_repeats: int) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(n_repeats):
        for name, run in runs.items():
            start = time.perf_counter()
            result = run()
            times[name].append(time.perf_counter() - start)
            del result
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*keep every digit")
    print("| Work | fasttree | Peers | Times as fast as the best |\n| --- | --: | --- | --: |")
    for name, prepare in CONTESTS.items():
        if all(word.lower() in name.lower() for word in options.words):
            with tempfile.TemporaryDirectory() as folder:
                run, peers = prepare(Path(folder))
                run()
                times = time_interleaved({"fasttree": run, **peers}, options.repeats)
            ours = times.pop("fasttree")
            others = ", ".join(f"{peer} {seconds:.3f} s" for peer, seconds in times.items())
            print(f"| {name} | {ours:.3f} s | {others} | {min(times.values()) / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
