"""Boolean concepts with irrelevant columns, for the tests and benchmarks of constructed features and rules."""

import itertools

import numpy as np
import pandas as pd


def random_dnf(seed, n_columns, n_terms, lengths=(3, 5)):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(lengths[0], lengths[1] + 1, n_terms)
    terms = [(rng.choice(n_columns // 2, size, replace=False), rng.integers(0, 2, size)) for size in sizes]
    return lambda X: np.any([(X[:, columns] == values).all(axis=1) for columns, values in terms], axis=0)


def multiplexer(n_address):
    return lambda X: X[np.arange(len(X)), n_address + X[:, :n_address] @ (1 << np.arange(n_address))] == 1


def parity(n_bits):
    return lambda X: X[:, :n_bits].sum(axis=1) % 2 == 1


def majority(n_bits):
    return lambda X: 2 * X[:, :n_bits].sum(axis=1) > n_bits


def draw(concept, n_rows, n_columns, seed=0, noise=0.0):
    rng = np.random.default_rng([seed, 1])
    X = rng.integers(0, 2, (n_rows, n_columns), dtype=np.uint8)
    return X, (concept(X) ^ (rng.random(n_rows) < noise)).astype(int)


def monks(number):
    """The whole space of the first or second MONK problem."""
    rows = itertools.product(*(range(1, size + 1) for size in (3, 3, 2, 3, 4, 2)))
    X = pd.DataFrame(rows, columns=[f"a{index}" for index in range(1, 7)])
    return X, ((X.a1 == X.a2) | (X.a5 == 1) if number == 1 else (X == 1).sum(axis=1) == 2).to_numpy(int)
