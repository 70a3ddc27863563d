"""`fasttree demo`: recover a triage rule from a million generated records."""

import time

import numpy as np
import pandas as pd

from fasttree.export.text import export_text
from fasttree.kernels import INSTRUCTION_SET
from fasttree.kernels.workers import count_threads
from fasttree.learners.mofn_classifier import MofNTreeClassifier

N_TRAINING_ROWS = 1_000_000
N_HELD_OUT = 100_000
NOISE = 0.03


def generate_patients(n_rows: int) -> tuple[pd.DataFrame, pd.Series]:
    rng = np.random.default_rng(0)
    alertness = rng.choice([0, 1, 2, -1], n_rows, p=[0.8, 0.1, 0.06, 0.04])
    patients = pd.DataFrame(
        {
            "age": rng.integers(18, 100, n_rows),
            "respiratory_rate": rng.normal(18, 4, n_rows).round(),
            "systolic_bp": rng.normal(120, 20, n_rows).round(),
            "heart_rate": rng.normal(80, 15, n_rows).round(),
            "temperature": rng.normal(37, 0.6, n_rows).round(1),
            "alertness": pd.Categorical.from_codes(alertness, ["alert", "drowsy", "confused"]),
            "ward": pd.Categorical.from_codes(rng.integers(0, 6, n_rows), list("ABCDEF")),
        }
    )
    signs = [patients["respiratory_rate"] >= 22, patients["systolic_bp"] <= 100, alertness != 0]
    is_high = (np.sum(signs, axis=0) >= 2) ^ (rng.random(n_rows) < NOISE)
    return patients, pd.Series(pd.Categorical.from_codes(is_high.astype(int), ["low risk", "high risk"]))


def run_demo() -> None:
    patients, risk = generate_patients(N_TRAINING_ROWS + N_HELD_OUT)
    print(f"{N_TRAINING_ROWS:,} generated patients, {patients.shape[1]} columns, {NOISE:.0%} of labels wrong\n")
    start = time.perf_counter()
    model = MofNTreeClassifier().fit(patients[:N_TRAINING_ROWS], risk[:N_TRAINING_ROWS])
    seconds = time.perf_counter() - start
    accuracy = np.mean(model.predict(patients[N_TRAINING_ROWS:]) == risk[N_TRAINING_ROWS:])
    print(export_text(model))
    print(f"\nLearned in {seconds:.2f} s (kernels: {INSTRUCTION_SET}, threads: {count_threads(None)})")
    print(f"Accuracy on {N_HELD_OUT:,} held-out rows: {accuracy:.1%}")
