"""Slow, obvious versions of what the kernels do, and tables to try them on."""

import itertools

import numpy as np
import pandas as pd

PLAIN = {"max_test_size": 1, "prune": False, "refine": False}


def entropy(counts):
    counts = np.asarray(counts, float)
    counts = counts[counts > 0]
    return float(-(counts * np.log2(counts / counts.sum())).sum())


def merit(criterion, yes, no, cost=0.0):
    """The gain of a split in bits, less its cost."""
    total = yes + no
    if criterion == "gini":
        before, left, right = (side.sum() - (side**2).sum() / side.sum() for side in (total, yes, no))
        return (before - left - right) / before * total.sum() * (np.count_nonzero(total) - 1) / np.log(4) - cost
    gain = entropy(total) - entropy(yes) - entropy(no) - cost
    return gain * total.sum() / entropy([yes.sum(), no.sum()]) if criterion == "gain_ratio" and gain > 0 else gain


def merit_of_mask(criterion, passes, y, weights, cost=0.0):
    sides = [np.bincount(y[side], weights[side], y.max() + 1) for side in (passes, ~passes)]
    return merit(criterion, *sides, cost)


def every_threshold_mask(x):
    """The rows that each condition on a numeric column can select, up to negation."""
    missing = np.isnan(x)
    masks = [
        (x <= value) | (missing & with_missing) for value in np.unique(x[~missing]) for with_missing in (False, True)
    ]
    return [mask for mask in masks if 0 < mask.sum() < len(x)]


def meets(condition, values, categories=None):
    if condition.codes is None:
        values = np.asarray(values, float)
        missing, inside = np.isnan(values), values <= condition.threshold
    else:
        missing = ~pd.Series(values).isin(categories.labels).to_numpy()
        inside = pd.Series(values).isin([categories.labels[code - 1] for code in condition.codes]).to_numpy()
    return np.where(missing, condition.with_missing, inside != condition.negated)


def passes(tests, index, schema, X):
    frame = pd.DataFrame(X)
    met = [meets(c, frame.iloc[:, c.column], schema.categories.get(c.column)) for c in tests.conditions_of(index)]
    return np.sum(met, axis=0) >= tests.m[index]


def reach(model, X, start=0):
    """For each node, which rows pass through it."""
    tree = model.tree_
    masks = np.zeros((tree.n_nodes, len(X)), bool)
    masks[start] = True
    for node in np.flatnonzero(tree.first_child >= 0):
        passed = passes(tree.tests, node, model.schema_, X)
        masks[tree.first_child[node]] |= masks[node] & passed
        masks[tree.first_child[node] + 1] |= masks[node] & ~passed
    return masks


def fingerprint(model):
    tree = model.tree_
    arrays = [tree.first_child, tree.tests.m, tree.tests.conditions, tree.tests.words, tree.n_rows, tree.probabilities]
    return [array.tobytes() for array in arrays]


def truth_table(n_bits):
    return np.array(list(itertools.product([0, 1], repeat=n_bits)), np.uint8)


def awkward_numbers(rng, n_rows):
    """Smooth, skewed, tied, half-constant, infinite and partly missing columns."""
    normal = rng.standard_normal((n_rows, 6))
    return np.column_stack(
        [
            normal[:, 0],
            np.exp(6 * normal[:, 1]),
            rng.integers(0, 4, n_rows),
            np.maximum(normal[:, 2], 0),
            np.where(np.abs(normal[:, 3]) > 1.5, np.copysign(np.inf, normal[:, 3]), normal[:, 3].round(1)),
            np.where(normal[:, 4] > 0.5, np.nan, normal[:, 5]),
        ]
    )


def mixed_table(seed, n_rows, n_classes=2):
    """Numbers, categories and gaps, with a noisy class that counts signs."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(awkward_numbers(rng, n_rows), columns=list("abcdef"))
    X["colour"] = pd.Categorical.from_codes(rng.integers(-1, 4, n_rows), ["blue", "green", "grey", "red"])
    X["town"] = pd.Categorical.from_codes(rng.integers(0, 14, n_rows), [f"town {i:02}" for i in range(14)])
    signs = [X.a > 0.3, X.c >= 2, X.d > 0.2, ~(X.f < 0), X.colour.isin(["red", "blue"]), X.town.cat.codes % 3 == 0]
    score = np.sum(signs, axis=0) + rng.normal(0, 0.6, n_rows)
    return X, np.digitize(score, np.linspace(1, 4.4, n_classes + 1)[1:-1])
