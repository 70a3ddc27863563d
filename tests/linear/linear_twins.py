"""Plain, slow versions of M5's regression, M5', LMS and the evaluation of equations."""

import numpy as np
import pandas as pd


def mixed_table(seed, n_rows):
    """Numbers with gaps, ties and zeros, and two categories."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "a": rng.normal(size=n_rows),
            "colour": rng.choice(list("pqrstu"), n_rows),
            "steps": rng.integers(-3, 6, n_rows),
            "rare": rng.normal(size=n_rows) * (rng.random(n_rows) < 0.45),
            "b": rng.uniform(0, 50, n_rows),
            "size": pd.Categorical(rng.choice(["S", "M", "L"], n_rows, p=[0.2, 0.5, 0.3])),
            "flag": rng.random(n_rows) < 0.4,
        }
    )
    y = np.where(X.a > 0, 3 * X.rare, X.b / 10) + X.steps * X.flag + 2 * X.colour.isin(["q", "t"]) + (X["size"] == "L")
    for name in ["a", "colour", "rare"]:
        X[name] = X[name].mask(rng.random(n_rows) < 0.08)
    return X, y.to_numpy() + rng.normal(0, 0.3, n_rows)


def encode(X, y, fills_first):
    columns = []
    for _, column in X.items():
        if pd.api.types.is_numeric_dtype(column):
            columns.append(column.astype(float))
            continue
        column = column.astype(object)
        if fills_first:
            column = column.fillna(column.mode()[0])
        ranks = column.map(pd.Series(y).groupby(column).mean().rank(method="first") - 1)
        columns += [(ranks > step).astype(float).mask(ranks.isna()) for step in range(int(ranks.max()))]
    return np.column_stack([column.fillna(column.mean()) for column in columns])


def regress(X, y, columns):
    """The intercept and slopes after M5's selection."""

    def fit(kept):
        deviations = X[:, kept].std(axis=0, ddof=1)
        scaled = (X[:, kept] - X[:, kept].mean(axis=0)) / deviations
        found = np.linalg.solve(scaled.T @ scaled + 1e-8 * np.eye(len(kept)), scaled.T @ (y - y.mean()))
        slopes = np.zeros(X.shape[1])
        slopes[kept] = found / deviations
        model = np.append(y.mean() - X.mean(axis=0) @ slopes, slopes)
        return model, np.abs(found / y.std(ddof=1)).round(6), np.square(y - model[0] - X @ slopes).sum()

    kept = [column for column in sorted(columns) if np.ptp(X[:, column])]
    while (sizes := fit(kept)[1]).max(initial=0) > 1.5:
        fewer = np.delete(kept, sizes.argmax()).tolist()
        growth, freedom = fit(fewer)[2] / fit(kept)[2], len(y) - len(kept) - 1
        if freedom >= 20 and growth > 2 and (growth - 1) * freedom > 100:
            break
        kept = fewer
    first_error, freedom = fit(kept)[2], len(y) - len(kept) - 1

    def score(kept):
        return fit(kept)[2] / first_error * freedom + 2 * len(kept)

    while kept and score(fewer := np.delete(kept, fit(kept)[1].argmin()).tolist()) < score(kept):
        kept = fewer
    return fit(kept)[0]


def best_cut(X, y, exponent, tie):
    n, best, found = len(y), -np.inf, None
    least = max(1, n // 5) + 1
    for column, x in enumerate(X.T):
        cuts = []
        for low, high in zip(np.unique(x), np.unique(x)[1:], strict=False):
            left = x <= low
            if least <= left.sum() <= n - least and high - low >= 1e-6:
                gain = -sum(side.mean() * y[side].var() ** exponent for side in (left, ~left))
                cuts.append((gain, (low + high) / 2))
        if cuts and max(cuts)[0] > best + tie:
            best, threshold = max(cuts, key=lambda cut: cut[0])
            found = column, threshold
    return found


def m5_predictions(X, y, linear_leaves=True, smooth=True, prune=True, min_samples_split=4, split_exponent=0.2):
    """For the training rows. Smoothing is done along each row's path."""
    with_ones = np.column_stack([np.ones(len(y)), X])

    def estimate(errors, n_parameters):
        n = len(errors)
        return np.sqrt(np.mean(errors**2)) * (10 if n <= n_parameters else (n + 2 * n_parameters) / (n - n_parameters))

    def grow(rows):
        """The plain and smoothed predictions, the parameters, and the columns tested."""
        own, cut = np.full(len(rows), y[rows].mean()), None
        if len(rows) >= min_samples_split and y[rows].std() >= 0.05 * y.std():
            cut = best_cut(X[rows], y[rows], split_exponent, 1e-6 * y.var() ** split_exponent)
        if cut is None:
            return own, own, 1, set()
        left = X[rows, cut[0]] <= cut[1]
        children = [(side, *grow(rows[side])) for side in (left, ~left)]
        tested, n_own = {cut[0]}.union(*(child[4] for child in children)), 1
        if linear_leaves:
            model = regress(X[rows], y[rows], tested)
            own, n_own = with_ones[rows] @ model, 1 + np.count_nonzero(model[1:])
        plain, smoothed, n_below = np.empty(len(rows)), np.empty(len(rows)), 1 + children[0][3] + children[1][3]
        for side, below, below_smoothed, _, _ in children:
            plain[side], smoothed[side] = below, (side.sum() * below_smoothed + 15 * own[side]) / (side.sum() + 15)
        as_leaf = estimate(y[rows] - own, n_own)
        if prune and (as_leaf <= estimate(y[rows] - plain, n_below) or as_leaf < 1e-5 * y.std()):
            return own, own, n_own, tested
        return plain, smoothed, n_below, tested

    return grow(np.arange(len(y)))[int(smooth)]


def lms_weights(X, y, rate, n_passes):
    """The intercept comes last."""
    weights = np.zeros(X.shape[1] + 1)
    for _ in range(n_passes):
        for row, target in zip(np.column_stack([X, np.ones(len(y))]), y, strict=True):
            weights += rate * (target - weights @ row) * row
    return weights


def evaluate(equations, columns, leaves, start):
    result = equations.intercepts[leaves]
    for leaf in np.unique(leaves).tolist():
        rows = np.flatnonzero(leaves == leaf)
        for index in range(equations.starts[leaf], equations.starts[leaf + 1]):
            term = equations.terms[equations.term_indexes[index]]
            values = columns.take((start + rows).astype(np.int32), term.column, term.column + 1)[0]
            if term.codes is not None:
                values = np.where(values == 0, np.nan, np.isin(values, term.codes))
            result[rows] += equations.coefficients[index] * np.where(np.isnan(values), term.fill, values)
    return result
