"""Weka's printed models and ours, each as a list of (conditions, class, weight, errors), one for each leaf."""

import re

from fasttree.model.branching import Fork

LEAF = re.compile(r"(.*): (.+) \(([\d.]+)(?:/([\d.]+))?\)$", re.DOTALL)


def _condition(text):
    name, operator, value = re.match(r"(.+?) (<=|>|=|!=) (.*)", text).groups()
    return name, operator, float(value) if operator in ("<=", ">") else value


def read_weka(text):
    """Returns the leaves, and the number of training errors."""
    body = re.search(r"-{10,}\n(.*?)\nNumber of", text, re.DOTALL)[1].strip()
    leaves, path = [], []
    for line in body.split("\n\n" if "PART decision list" in text else "\n"):
        depth, leaf = line.count("|   "), LEAF.match(line)
        tests = (leaf[1] if leaf else line)[4 * depth :]
        path[depth:] = [_condition(test) for test in tests.split(" AND\n") if test]
        if leaf:
            leaves.append((list(path), leaf[2], float(leaf[3]), float(leaf[4] or 0)))
    return leaves, int(re.search(r"Incorrectly Classified Instances +(\d+)", text)[1])


def list_leaves(model):
    tree, schema = model.tree_, model.schema_

    def describe(condition, negated):
        name = schema.name(condition.column)
        if condition.codes is None:
            return name, ">" if negated else "<=", condition.threshold
        return name, "!=" if negated else "=", schema.categories[condition.column].labels[condition.codes[0] - 1]

    leaves, pending = [], [(0, [])]
    while pending:
        node, path = pending.pop()
        conditions, weights = tree.tests.conditions_of(node), tree.class_weights[node]
        if tree.first_child[node] < 0:
            leaves.append((path, model.classes_[tree.predictions[node]], weights.sum(), weights.sum() - weights.max()))
            continue
        if tree.is_rule_list:
            branches = [[describe(condition, condition.negated) for condition in conditions], []]
        elif tree.forks is not None and tree.forks.kinds[node] == Fork.BY_CATEGORY:
            labels = [*schema.categories[conditions[0].column].labels, None][: tree.n_children[node]]
            branches = [[(schema.name(conditions[0].column), "=", label)] for label in labels]
        else:
            branches = [[describe(conditions[0], negated)] for negated in (False, True)]
        pending += reversed([(child, path + branch) for child, branch in enumerate(branches, tree.first_child[node])])
    return leaves


def first_difference(ours, theirs, weight_slack=0.00501, threshold_slack=5.01e-7):
    """The first two leaves that differ by more than Weka's rounding, or None."""
    for one, other in zip([*ours, None], [*theirs, None], strict=False):
        if one is None or other is None:
            return None if one is other else (one, other)
        if len(one[0]) != len(other[0]) or one[1] != other[1]:
            return one, other
        if max(abs(one[2] - other[2]), abs(one[3] - other[3])) > weight_slack:
            return one, other
        for a, b in zip(one[0], other[0], strict=True):
            if a != b and (a[:2] != b[:2] or a[1] in ("=", "!=") or abs(a[2] - b[2]) > threshold_slack):
                return one, other
