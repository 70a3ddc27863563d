"""What every exporter reads of a fitted estimator."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from fasttree.data.schema import Schema, plain_label
from fasttree.export.logic import Quorum
from fasttree.model.tree import Tree

SMALL_SUBTREE = 7  # nodes


@dataclass(frozen=True)
class FittedModel:
    tree: Tree
    schema: Schema
    classes: list[Hashable]

    @classmethod
    def of(cls, model: Any, caller: str, feature_names: Sequence[str] | None = None) -> Self:
        if hasattr(model, "fit"):
            check_is_fitted(model)
        tree = getattr(model, "tree_", None)
        if not isinstance(tree, Tree):
            raise TypeError(f"{caller} takes a fitted fasttree model, not a {type(model).__name__}.")
        schema = model.schema_
        if feature_names is not None:
            if isinstance(feature_names, str):
                raise TypeError("feature_names must be a list of names, not one string.")
            if len(feature_names) != schema.n_columns:
                raise ValueError(f"feature_names has {len(feature_names)} names for {schema.n_columns} columns.")
            schema = replace(schema, names=tuple(feature_names))
        return cls(tree, schema, [plain_label(label) for label in model.classes_])

    def children(self, node: int) -> tuple[int, ...]:
        """Where a yes and a no lead, or nothing at a leaf."""
        yes = int(self.tree.first_child[node])
        return () if yes < 0 else (yes, yes + 1)

    def test(self, node: int) -> Quorum:
        return Quorum(int(self.tree.tests.m[node]), tuple(self.tree.tests.conditions_of(node)))

    def label(self, node: int) -> Hashable:
        return self.classes[self.tree.predictions[node]]

    @cached_property
    def subtree_sizes(self) -> list[int]:
        sizes = [1] * self.tree.n_nodes
        for node, yes in reversed(list(enumerate(self.tree.first_child.tolist()))):
            if yes >= 0:
                sizes[node] += sizes[yes] + sizes[yes + 1]
        return sizes

    def cases(self, node: int) -> tuple[list[tuple[Quorum, int]], int]:
        """A subtree as "if test: node, else if test: node, ..., else leaf".

        A case's node is small or at most half of what remains, so cases nest to the logarithm of the tree's size.
        """
        cases = []
        while children := self.children(node):
            test, (first, rest) = self.test(node), children
            if self.subtree_sizes[first] > max(self.subtree_sizes[rest], SMALL_SUBTREE):
                test, first, rest = test.opposite(), rest, first
            cases.append((test, first))
            node = rest
        return cases, node
