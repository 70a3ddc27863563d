"""What every exporter reads of a fitted estimator. Each way of branching comes out as tests that lead to children."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from fasttree.data.schema import Kind, Schema, plain_label
from fasttree.export.logic import Quorum
from fasttree.model.branching import Fork
from fasttree.model.equations import Term
from fasttree.model.node_tests import Condition, NodeTests
from fasttree.model.tree import Tree

SMALL_SUBTREE = 7  # nodes
FEW_LABELS = 8  # a larger set is written once and named, if several equations use it

Branch = tuple[Quorum, int]  # a test, and the node for the rows that pass it


def _with_concepts(schema: Schema, names: tuple[str, ...]) -> Schema:
    own = schema.names or tuple(map(schema.name, range(schema.n_columns)))
    kinds = dict.fromkeys(range(len(own), len(own) + len(names)), Kind.BOOLEAN)
    return replace(schema, n_columns=len(own) + len(names), names=(*own, *names), kinds=schema.kinds | kinds)


@dataclass(frozen=True)
class FittedModel:
    tree: Tree
    inputs: Schema
    schema: Schema  # the inputs, and then a Boolean column for each concept
    classes: list[Hashable]  # none for a numeric target
    imitates_oracle: bool = False  # then the training rows' classes are a black box's answers

    @classmethod
    def of(cls, model: Any, caller: str, feature_names: Sequence[str] | None = None) -> Self:
        if hasattr(model, "fit"):
            from sklearn.utils.validation import check_is_fitted  # mining words conditions without scikit-learn

            check_is_fitted(model)
        tree = getattr(model, "tree_", None)
        if not isinstance(tree, Tree):
            raise TypeError(f"{caller} takes a fitted fasttree model, not a {type(model).__name__}.")
        inputs = model.schema_
        if feature_names is not None:
            if isinstance(feature_names, str):
                raise TypeError("feature_names must be a list of names, not one string.")
            if len(feature_names) != inputs.n_columns:
                raise ValueError(f"feature_names has {len(feature_names)} names for {inputs.n_columns} columns.")
            inputs = replace(inputs, names=tuple(feature_names))
        if tree.blending is not None:
            tree = replace(tree, predictions=tree.blending.choose_classes(tree.probabilities))
        schema = inputs if tree.concepts is None else _with_concepts(inputs, tree.concepts.names)
        classes = [] if tree.moments is not None else list(map(plain_label, model.classes_))
        return cls(tree, inputs, schema, classes, hasattr(model, "fidelity_"))

    @property
    def is_numeric(self) -> bool:
        return self.tree.moments is not None

    @property
    def blends(self) -> bool:
        return self.tree.blending is not None and self.tree.n_nodes > 1

    def fork(self, node: int) -> int:
        return Fork.YES_NO if self.tree.forks is None else int(self.tree.forks.kinds[node])

    def children(self, node: int) -> range:
        """A yes comes before a no."""
        first, forks = int(self.tree.first_child[node]), self.tree.forks
        return range(0) if first < 0 else range(first, first + (2 if forks is None else forks.n_children[node]))

    def test(self, node: int) -> Quorum:
        tests, blending = self.tree.tests, self.tree.blending
        test = self._read(tests, node)
        if blending is None:
            return test
        shares = blending.condition_shares[tests.starts[node] : tests.starts[node + 1]]
        return replace(test, shares=tuple(shares.tolist()))

    @cached_property
    def concepts(self) -> dict[int, Quorum]:
        """By column. Each may use the ones before it."""
        if (concepts := self.tree.concepts) is None:
            return {}
        return {concepts.first_column + i: self._read(concepts.tests, i) for i in range(len(concepts.names))}

    def _read(self, tests: NodeTests, index: int) -> Quorum:
        return self._tidy(Quorum(int(tests.m[index]), tuple(tests.conditions_of(index))))

    def _tidy(self, test: Quorum) -> Quorum:
        """A concept is never missing, so nothing need say what happens if it is."""
        if self.tree.concepts is None:
            return test
        conditions = (
            c if c.column < self.inputs.n_columns else replace(c, with_missing=False) for c in test.conditions
        )
        return replace(test, conditions=tuple(conditions))

    def branches(self, node: int, likeness: Callable[[int], Hashable] | None = None) -> list[Branch]:
        """A row that is not blended passes the test of just one.

        Categories share a branch if their children's `likeness` is the same. By default, those with no rows do.
        """
        children, forks = self.children(node), self.tree.forks
        if not children:
            return []
        test = self.test(node)
        if forks is None or forks.kinds[node] == Fork.YES_NO:
            return [(test, children[0]), (self._tidy(test.opposite()), children[1])]
        if forks.kinds[node] == Fork.BY_COUNT:
            least = [*forks.least_counts[children].tolist(), len(test.conditions) + 1]
            return [(Quorum(least[i], test.conditions, least[i + 1] - 1), child) for i, child in enumerate(children)]
        groups: dict[Hashable, list[int]] = {}
        for child in children:
            groups.setdefault((likeness or self._unless_empty)(child), []).append(child)
        column, missing_child = test.conditions[0].column, children[0] + int(forks.missing_children[node])
        n_labels, blending = len(self.schema.categories[column].labels), self.tree.blending
        branches = []
        for group in groups.values():
            codes = tuple(code for child in group if (code := child - children[0] + 1) <= n_labels)
            shares = None if blending is None else (float(blending.node_shares[group].sum()),)
            condition = Condition(column, 0.0, codes, False, missing_child in group)
            branches.append((Quorum(1, (condition,), shares=shares), group[0]))
        return branches

    def _unless_empty(self, node: int) -> Hashable:
        if self.tree.n_rows[node] or self.tree.class_weights[node].any():
            return node
        return self._by_prediction(node), self.tree.probabilities[node].tobytes()

    def _by_prediction(self, node: int) -> Hashable:
        return node if self.children(node) or self.terms(node) else (self.prediction(node),)

    def rules(self) -> Iterator[Branch]:
        """A rule list's tests and leaves. The last test is empty."""
        node = 0
        while children := self.children(node):
            yield self.test(node), children[0]
            node = children[1]
        yield Quorum(0, ()), node

    def prediction(self, node: int) -> Any:
        """A class, or a number to which a leaf's terms are added."""
        if self.tree.equations is not None:
            return float(self.tree.equations.intercepts[node])
        return float(self.tree.predictions[node]) if self.is_numeric else self.classes[self.tree.predictions[node]]

    def terms(self, node: int) -> list[tuple[float, Term]]:
        """With their coefficients, in the order in which they are added."""
        if (equations := self.tree.equations) is None:
            return []
        run = slice(equations.starts[node], equations.starts[node + 1])
        terms = [equations.terms[index] for index in equations.term_indexes[run].tolist()]
        return list(zip(equations.coefficients[run].tolist(), terms, strict=True))

    @cached_property
    def term_uses(self) -> dict[Term, int]:
        """How many equations have each term that any has."""
        if (equations := self.tree.equations) is None:
            return {}
        uses: Counter[Term] = Counter()
        for index, count in Counter(equations.term_indexes.tolist()).items():
            uses[equations.terms[index]] += count
        return uses

    @cached_property
    def shared_terms(self) -> dict[Term, int]:
        """A number for each term that is too long to repeat."""
        terms = [term for term, uses in self.term_uses.items() if uses > 1 and len(term.codes or ()) > FEW_LABELS]
        return {term: number for number, term in enumerate(terms, 1)}

    @cached_property
    def subtree_sizes(self) -> list[int]:
        sizes, parents = [1] * self.tree.n_nodes, self.tree.parents().tolist()
        for node in range(len(sizes) - 1, 0, -1):
            sizes[parents[node]] += sizes[node]
        return sizes

    def largest_last(self, branches: list[Branch]) -> list[Branch]:
        """Each of the others is small or at most half of the whole, so nesting them goes only to the logarithm."""
        sizes = [max(self.subtree_sizes[child], SMALL_SUBTREE) for _, child in branches]
        largest = max(reversed(range(len(sizes))), key=sizes.__getitem__)
        return [*branches[:largest], *branches[largest + 1 :], branches[largest]]

    def cases(self, node: int) -> tuple[list[Branch], int]:
        """A subtree as "if test: node, else if test: node, ..., else leaf", for rows that are not blended."""
        cases = []
        while branches := self.branches(node, self._by_prediction):
            *others, (_, node) = self.largest_last(branches)
            cases += others
        return cases, node
