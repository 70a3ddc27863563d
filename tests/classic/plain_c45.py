"""C4.5 and PART in the plainest way: every node is counted from its rows, and every round starts afresh."""

from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np
import pandas as pd

EPS = 1e-6


def information(weights):
    """Entropy times weight, along the last axis."""
    weights = np.asarray(weights, float)

    def term(x):
        return np.where(x < EPS, 0, x * np.log2(np.maximum(x, EPS)))

    return term(weights.sum(axis=-1)) - term(weights).sum(axis=-1)


@dataclass
class Node:
    weights: np.ndarray  # by row of the table
    test: tuple | None = None  # column, and a threshold or level, or None for all levels
    children: list = field(default_factory=list)


class Plain:
    def __init__(self, X, y, confidence=0.25, min_samples_leaf=2, binary_splits=False):
        self.names, self.least, self.is_binary = list(X), min_samples_leaf, binary_splits
        self.levels = [list(X[c].cat.categories) if X[c].dtype == "category" else None for c in X]
        codes = [X[c].cat.codes.where(X[c].notna()) if X[c].dtype == "category" else X[c] for c in X]
        self.values = [column.to_numpy(float) for column in codes]
        self.classes, self.labels = pd.Categorical(y).categories, np.eye(len(set(y)))[pd.Categorical(y).codes]
        self.confidence = float(np.float32(confidence))

    def totals(self, weights):
        return weights @ self.labels

    def errors(self, weights):
        return weights.sum() - self.totals(weights).max()

    def cost(self, weights):
        return self.errors(weights) + self.margin(weights.sum(), self.errors(weights)) if weights.sum() > EPS else 0

    def margin(self, n, e):
        if e < 1:
            base = n * (1 - self.confidence ** (1 / n))
            return base + e * (self.margin(n, 1) - base)
        if e + 0.5 >= n:
            return max(n - e, 0)
        z, p = NormalDist().inv_cdf(1 - self.confidence), (e + 0.5) / n
        return n * (p + z * z / 2 / n + z * np.sqrt(p * (1 - p) / n + z * z / 4 / n / n)) / (1 + z * z / n) - e

    def score(self, table, total, charge=0.0):
        gain = (information(table.sum(axis=0)) - information(table).sum() - charge) / total
        gain = gain if gain * table.sum() >= EPS else 0
        split = information([*table.sum(axis=1), total - table.sum()])
        return gain, gain * total / split if split >= EPS else 0

    def judge(self, column, weights):
        """A column's gain, ratio and test, or None."""
        x, total = self.values[column], weights.sum()
        rows = np.flatnonzero((weights > 0) & ~np.isnan(x))
        rows = rows[x[rows].argsort()]
        counts = self.labels[rows] * weights[rows, None]
        if self.levels[column] is not None:
            table = np.array([counts[x[rows] == level].sum(axis=0) for level in range(len(self.levels[column]))])
            tables = {level: np.array([row, table.sum(axis=0) - row]) for level, row in enumerate(table)}
            best = None
            for level, offered in (tables if self.is_binary else {None: table}).items():
                if (offered.sum(axis=1) > self.least - EPS).sum() >= 2:
                    found = (*self.score(offered, total), (column, level))
                    best = found if best is None or found[1] > best[1] + EPS else best
            return best
        side = 0.1 * counts.sum() / len(self.classes)
        side = self.least if side < self.least + EPS else min(side, 25)
        gap = 1e-5 * min(1, np.nanmax(x) - np.nanmin(x))
        left = counts.cumsum(axis=0)[:-1]
        tables = np.stack([left, counts.sum(axis=0) - left], axis=1)
        cuts = np.flatnonzero((x[rows][:-1] + gap < x[rows][1:]) & (tables.sum(axis=2).min(axis=1) > side - EPS))
        best, best_gain = None, 0
        gains = (information(counts.sum(axis=0)) - information(tables[cuts]).sum(axis=1)) / total
        for cut, gain in zip(cuts, gains, strict=True):
            if gain > best_gain + EPS:
                best, best_gain = cut, gain
        if best is None or best_gain - np.log2(len(cuts)) / total < EPS:
            return None
        threshold = x[x <= x[rows][best : best + 2].sum() / 2].max()
        return *self.score(tables[best], total, np.log2(len(cuts))), (column, threshold)

    def choose(self, weights):
        if weights.sum() < 2 * self.least - EPS or self.errors(weights) < EPS:
            return None
        found = [verdict for column in range(len(self.names)) if (verdict := self.judge(column, weights))]
        is_many = [levels is not None and len(levels) > 0.3 * len(weights) - EPS for levels in self.levels]
        gains = [gain for gain, _, test in found if all(is_many) or not is_many[test[0]]]
        best, best_ratio = None, 0
        for gain, ratio, test in found if gains else []:
            if gain >= np.mean(gains) - 1e-3 and ratio > best_ratio + EPS:
                best, best_ratio = test, ratio
        return best

    def branches(self, test):
        """Each branch's condition, and its rows."""
        (column, value), name = test, self.names[test[0]]
        x, levels = self.values[column], self.levels[column]
        if levels is None:
            return [((name, "<=", value), x <= value), ((name, ">", value), x > value)]
        if value is None:
            return [((name, "=", label), x == level) for level, label in enumerate(levels)]
        return [((name, "=", levels[value]), x == value), ((name, "!=", levels[value]), abs(x - value) > 0)]

    def split(self, test, weights):
        is_missing = np.isnan(self.values[test[0]])
        shares = [(rows, weights[rows].sum() / weights[~is_missing].sum()) for _, rows in self.branches(test)]
        return [weights * (rows + is_missing * share * (share > EPS)) for rows, share in shares]

    def grow(self, weights):
        """A collapsed tree, and its errors before collapsing."""
        if (test := self.choose(weights)) is None:
            return Node(weights), self.errors(weights)
        children, errors = zip(*map(self.grow, self.split(test, weights)), strict=True)
        is_useful = sum(errors) < self.errors(weights) - 1e-3
        return Node(weights, test, list(children)) if is_useful else Node(weights), sum(errors)

    def refill(self, node, weights):
        if node.test is None:
            return Node(weights)
        return Node(weights, node.test, list(map(self.refill, node.children, self.split(node.test, weights))))

    def tree_cost(self, node):
        return sum(map(self.tree_cost, node.children)) if node.test else self.cost(node.weights)

    def prune(self, node, raises):
        if node.test is None:
            return node
        node.children = [self.prune(child, raises) for child in node.children]
        sizes = np.array([child.weights.sum() for child in node.children])
        raised = self.refill(node.children[np.flatnonzero(sizes > sizes.max() - EPS)[-1]], node.weights)
        as_tree, as_raised = self.tree_cost(node), self.tree_cost(raised) if raises else np.inf
        if self.cost(node.weights) < min(as_tree, as_raised) + 0.1 + EPS:
            return Node(node.weights)
        return self.prune(raised, raises) if as_raised < as_tree + 0.1 + EPS else node

    def leaf(self, path, weights, parent_weights=None):
        totals = self.totals(weights if weights.any() else parent_weights)
        label = self.classes[(totals >= totals.max() - EPS * totals.sum()).argmax()]
        return path, label, weights.sum(), self.errors(weights)

    def leaves(self, node, path=(), parent=None):
        if node.test is None:
            return [self.leaf(list(path), node.weights, parent)]
        pairs = zip(self.branches(node.test), node.children, strict=True)
        return [leaf for (met, _), child in pairs for leaf in self.leaves(child, (*path, met), node.weights)]

    def c45(self, prune=True, subtree_raising=True):
        tree = self.grow(np.ones(len(self.labels)))[0]
        return self.leaves(self.prune(tree, subtree_raising) if prune else tree)

    def best_rule(self, weights):
        """The conditions and rows of a partial tree's heaviest leaf."""
        if (test := self.choose(weights)) is None:
            return [], weights
        parts, built = self.split(test, weights), {}
        entropies = {
            i: information(self.totals(w)) / w.sum() for i, w in enumerate(parts) if w.sum() > self.least - EPS
        }
        while entropies and not any(path for path, _ in built.values()):
            branch = next(i for i in entropies if entropies[i] < min(entropies.values()) + EPS)
            built[branch] = self.best_rule(parts[branch])
            del entropies[branch]
        if not any(path for path, _ in built.values()) and self.cost(weights) < sum(map(self.cost, parts)) + 0.1 + EPS:
            return [], weights
        heaviest = max(rows.sum() for _, rows in built.values())
        branch = min(i for i in built if built[i][1].sum() > heaviest - EPS)
        return [self.branches(test)[branch][0], *built[branch][0]], built[branch][1]

    def part(self):
        weights, rules = np.ones(len(self.labels)), []
        while weights.any():
            path, covered = self.best_rule(weights)
            rules.append(self.leaf(path, covered))
            weights = np.where(covered >= (1 - EPS) * weights, 0, weights - covered)
        return rules
