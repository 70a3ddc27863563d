"""What the classifiers whose model is a list of rules share."""

from typing import Any

from fasttree.construction.covering import Grower, find_rules
from fasttree.construction.literals import Literals
from fasttree.construction.rule_lists import make_rule_list
from fasttree.data.evidence import as_evidence
from fasttree.learners.checks import check_flag
from fasttree.learners.tree_classifier import LEAF_SHRINKAGE, TreeClassifier
from fasttree.learners.tree_estimator import Training
from fasttree.model.tree import Tree


class RuleListClassifier(TreeClassifier):
    @property
    def n_rules_(self) -> int:
        """With the default rule."""
        return self.get_n_leaves()


def learn_by_covering(training: Training, grow: Grower, prune: Any) -> Tree:
    prunes = check_flag("prune", prune)
    table, targets, workers = training.table, training.targets, training.workers
    evidence = as_evidence(table, targets, workers) if prunes else None
    pool = Literals(table, targets, workers, is_thorough=not prunes, evidence=evidence)
    rules = find_rules(pool, grow, prunes, training.report)
    listed = [[each.condition for each in rule.conditions if each.condition] for rule in rules]
    tree = make_rule_list([(len(conditions), conditions) for conditions in listed], table, targets)
    return tree.shrunk(LEAF_SHRINKAGE) if prunes else tree
