"""ID2-of-3 in plain Python, for tables of categories with no missing values."""

from collections import Counter
from dataclasses import dataclass, field
from math import log2

TIE = 1e-12
LEAST_GAIN = 1e-9


@dataclass
class Node:
    label: object
    m: int = 0
    literals: list = field(default_factory=list)  # (column, value) pairs
    yes: "Node | None" = None
    no: "Node | None" = None

    def passes(self, row) -> bool:
        return sum(row[column] == value for column, value in self.literals) >= self.m

    def leaf_of(self, row) -> "Node":
        node = self
        while node.literals:
            node = node.yes if node.passes(row) else node.no
        return node


def information(class_counts) -> float:
    """Entropy in bits, times the number of rows."""
    total = sum(class_counts)
    return -sum(count * log2(count / total) for count in class_counts if count)


def best_addition(rows, labels, met, choices_of_m, literals, totals):
    """The (entropy, m, literal) that parts the rows best, where `met` counts each row's true literals so far."""
    best = None
    for m in choices_of_m:
        for column, value in literals:
            yes = dict.fromkeys(totals, 0)
            for row, label, count in zip(rows, labels, met, strict=True):
                if count + (row[column] == value) >= m:
                    yes[label] += 1
            if 0 < sum(yes.values()) < len(rows):
                no = [totals[label] - yes[label] for label in totals]
                entropy = (information(yes.values()) + information(no)) / len(rows)
                if best is None or entropy < best[0] - TIE:
                    best = entropy, m, (column, value)
    return best


def grow(rows: list, labels: list) -> Node:
    totals = Counter(labels)
    node = Node(min(totals, key=lambda label: (-totals[label], label)))
    if len(totals) == 1:
        return node
    values = [sorted(set(column)) for column in zip(*rows, strict=True)]
    unused = [(column, value) for column, found in enumerate(values) if len(found) > 1 for value in found]
    entropy = information(totals.values()) / len(rows)
    met = [0] * len(rows)
    while True:
        best = best_addition(rows, labels, met, [node.m, node.m + 1] if node.literals else [1], unused, totals)
        if best is None or best[0] >= entropy - LEAST_GAIN:
            break
        entropy, node.m, (column, value) = best
        node.literals.append((column, value))
        unused.remove((column, value))
        met = [count + (row[column] == value) for row, count in zip(rows, met, strict=True)]
    if node.literals:
        yes = [i for i, count in enumerate(met) if count >= node.m]
        no = [i for i, count in enumerate(met) if count < node.m]
        node.yes, node.no = (grow([rows[i] for i in side], [labels[i] for i in side]) for side in (yes, no))
    return node
