"""Reads the models that Weka prints, and puts ours in the same form."""

import re

import numpy as np

PRODUCT = re.compile(r"([+-]?) ?(-?[\d.]+(?:E-?\d+)?)(?: +\* (\S+))?")
LEFT_BRANCH = re.compile(r"^[| ]*(\S+) <= (\S+) :", re.MULTILINE)


def term_key(text):
    name, _, labels = text.partition("=")
    return (name, frozenset(labels.split(","))) if labels else name


def read_models(text):
    """Each leaf's coefficients by term, with the intercept under None."""
    models = []
    for block in re.findall(r"^\S+ =\s*\n(.*?)(?:\n\s*\n|\Z)", text, re.MULTILINE | re.DOTALL):
        products = [PRODUCT.match(line.strip()).groups() for line in block.splitlines()]
        models.append({term and term_key(term): float(sign + number) for sign, number, term in products})
    return models


def read_splits(text):
    """In printed order. A category's is its term, and a number's its name and threshold."""
    return [term_key(name) if "=" in name else (name, float(value)) for name, value in LEFT_BRANCH.findall(text)]


def read_error(text):
    return float(re.search(r"Root mean squared error +(\S+)", text)[1])


def nodes_in_printed_order(tree):
    pending = [0]
    while pending:
        yield (node := pending.pop())
        if tree.first_child[node] >= 0:
            pending += [tree.first_child[node] + 1, tree.first_child[node]]


def _key(schema, column, codes):
    if codes is None:
        return schema.name(column)
    return schema.name(column), frozenset(str(schema.categories[column].labels[code - 1]) for code in codes)


def our_models(model):
    tree, equations = model.tree_, model.tree_.equations
    models = []
    for leaf in (node for node in nodes_in_printed_order(tree) if tree.first_child[node] < 0):
        models.append({None: equations.intercepts[leaf]})
        for index in range(equations.starts[leaf], equations.starts[leaf + 1]):
            term = equations.terms[equations.term_indexes[index]]
            models[-1][_key(model.schema_, term.column, term.codes)] = equations.coefficients[index]
    return models


def our_splits(model):
    schema, splits = model.schema_, []
    for node in nodes_in_printed_order(model.tree_):
        for condition in model.tree_.tests.conditions_of(node):
            if condition.codes is None:
                splits.append((schema.name(condition.column), condition.threshold))
            else:
                every = np.arange(len(schema.categories[condition.column].labels)) + 1
                splits.append(_key(schema, condition.column, np.setdiff1d(every, condition.codes)))
    return splits
