"""Every feature, interface, size and awkward shape, ranked by its ratio to the best peer: `python bench/sweep.py`.

It adds its results to a file, for bench/compare.py. Memory is the peak beyond what was held before, and needs Linux.
"""

import argparse
import ctypes
import json
import re
import signal
import statistics
import time
import warnings
from pathlib import Path

import pandas as pd
from sweep_cases import all_cases

RESULTS = Path(__file__).parent / "results"
REPEAT_SECONDS = 0.3


def _memory(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def clock(job):
    """Seconds and MB. Quick jobs are repeated, and their first run is left out."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    held, times = _memory("VmRSS"), []
    while sum(times) < REPEAT_SECONDS and len(times) < 200:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), (_memory("VmHWM") - held) / 1e6


def _give_up(*_):
    raise TimeoutError("stopped at the time limit")


def measure(case, peer_times, limit):
    """A table that a feature or a peer refuses, or a job that is stopped, has no time."""
    job = case.ours()
    signal.alarm(limit)
    try:
        seconds, megabytes = clock(job)
    except (TimeoutError, ValueError) as error:
        return {"ratio": None, "problem": str(error)[:100]}
    finally:
        signal.alarm(0)
    del job
    times = {}
    for peer, (key, make_job) in case.peers.items():
        try:
            times[peer] = peer_times[key] = peer_times.get(key) or clock(make_job())[0]
        except ValueError:
            continue
    best = min(times, key=times.get, default=None)
    ratio = best and round(times[best] / seconds, 3)
    return {"seconds": float(f"{seconds:.4g}"), "MB": round(megabytes), "peer": best, "ratio": ratio}


def growth(results, small, large):
    """By feature: the factors of its time and memory, and of its peer's time, between two sizes."""
    factors = {}
    for name, first in results.items():
        second = results.get(name.replace(f"| {small:,} |", f"| {large:,} |"), {})
        if name.endswith(f"usual | {small:,} | NumPy") and "seconds" in first and "seconds" in second:
            factor = second["seconds"] / first["seconds"]
            peers = second["ratio"] and factor * second["ratio"] / first["ratio"]
            factors[name.split(" | ")[0]] = factor, second["MB"] / max(first["MB"], 1), peers
    return pd.DataFrame(factors, ["time", "memory", "peer's time"]).T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression that a case's name must contain")
    parser.add_argument("--limit", type=int, default=120, help="the seconds after which a job of ours is stopped")
    parser.add_argument("-o", "--output", type=Path, default=RESULTS / "sweep.json")
    options, peer_times = parser.parse_args(), {}
    results = json.loads(options.output.read_text()) if options.output.exists() else {}
    options.output.parent.mkdir(exist_ok=True)
    signal.signal(signal.SIGALRM, _give_up)
    warnings.simplefilter("ignore")
    for case in all_cases():
        if re.search(options.only, case.name):
            results[case.name] = measure(case, peer_times, options.limit)
            print(case.name, *results[case.name].values(), flush=True)
            lines = (f"{json.dumps(name)}: {json.dumps(result)}" for name, result in results.items())
            options.output.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    print("\nWorst first", pd.DataFrame(results).T.infer_objects().sort_values("ratio").to_string(na_rep=""), sep="\n")
    for sizes in [(100_000, 1_000_000), (1_000_000, 10_000_000)]:
        print("\nFrom {:,} rows to {:,}".format(*sizes), growth(results, *sizes).astype(float).round(1), sep="\n")


if __name__ == "__main__":
    main()
