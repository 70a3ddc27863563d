"""Races on pytest-benchmark, and the table and plot that sum them up."""

import json
import statistics
import time
from pathlib import Path

import pytest
from matplotlib.figure import Figure
from peers import N_THREADS
from switching import kernels_for
from threadpoolctl import threadpool_limits

from fasttree.kernels import instruction_sets

RESULTS = Path(__file__).parent / "results"
ROWS = []
NOTES = []


class Race:
    """Times our jobs on every instruction set, and the peers' jobs, in turn within each round."""

    def __init__(self, benchmark):
        self._benchmark = benchmark
        self.seconds, self.results = {}, {}

    def run(self, ours, peers, rounds, peer_rounds=None):
        times = {}

        def clock(key, job):
            start = time.perf_counter()
            self.results[key] = job()
            times.setdefault(key, []).append(time.perf_counter() - start)

        def run_the_others():
            for name, job in peers.items():
                if len(times.get(name, [])) < (peer_rounds or rounds):
                    clock(name, job)
            time.sleep(0.05)  # the peers' OpenMP threads spin for a while after their work
            for instruction_set in instruction_sets():
                with kernels_for(instruction_set):
                    for name, job in ours.items():
                        clock((name, instruction_set), job)

        with threadpool_limits(N_THREADS):
            self._benchmark.pedantic(next(iter(ours.values())), setup=run_the_others, rounds=rounds)
        self.seconds = {key: statistics.median(found) for key, found in times.items()}
        self._benchmark.extra_info.update({str(key): seconds for key, seconds in self.seconds.items()})

    def report(self, work, job, peers, accuracy_of=None):
        """Add a row for one of our jobs, against the fastest of these peers."""
        peer = min(peers, key=self.seconds.get)
        ours = [self.seconds[job, instruction_set] for instruction_set in instruction_sets()]
        keys = [(job, instruction_sets()[0]), peer]
        accuracies = " / ".join(f"{accuracy_of(self.results[key]):.2%}" for key in keys) if accuracy_of else ""
        ROWS.append((work, peer if isinstance(peer, str) else f"ours, {peer[0]}", self.seconds[peer], ours, accuracies))

    def note(self, text):
        NOTES.append(text)


@pytest.fixture
def race(benchmark):
    return Race(benchmark)


def pytest_terminal_summary(terminalreporter):
    if not ROWS:
        return
    names = instruction_sets()
    lines = [
        f"| Work | Against | Its ms | {' | '.join(f'{name}: ms (ratio)' for name in names)} | Accuracy, ours / its |"
    ]
    lines.append("| --- " * (4 + len(names)) + "|")
    for work, peer, seconds, ours, accuracies in ROWS:
        cells = " | ".join(f"{1000 * mine:,.1f} ({seconds / mine:.2f}x)" for mine in ours)
        lines.append(f"| {work} | {peer} | {1000 * seconds:,.1f} | {cells} | {accuracies} |")
    table = "\n".join([*lines, "", *NOTES])
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / "speed.md").write_text(table + "\n")
    cases = {row[0]: {"seconds": row[3][0], "peer": row[1], "ratio": row[2] / row[3][0]} for row in ROWS}
    (RESULTS / "speed.json").write_text(json.dumps(cases, indent=1))
    terminalreporter.write_line(f"{table}\n\nThe table and a plot are in {RESULTS}")

    rows = [row for row in ROWS if not row[1].startswith("ours")]
    figure = Figure((9, 0.5 * len(rows) + 1), layout="constrained")
    ax, height = figure.subplots(), 0.8 / len(names)
    for index, name in enumerate(names):
        places = [place + index * height for place in range(len(rows))]
        bars = ax.barh(places, [row[2] / row[3][index] for row in rows], height, label=name)
        ax.bar_label(bars, fmt="%.1fx", padding=2, fontsize=8)
    ax.set_yticks([place + 0.4 - height / 2 for place in range(len(rows))], [row[0] for row in rows])
    ax.set(xscale="log", xlabel="Times as fast as the best peer")
    ax.axvline(1, color="black", linewidth=0.8)
    ax.invert_yaxis()
    ax.legend()
    figure.savefig(RESULTS / "speed.png", dpi=110)
