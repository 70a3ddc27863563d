"""An expert's rules in a form that can be edited, and their translation to a Tree."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TypeAlias

from fasttree.construction.bit_rows import count_codes
from fasttree.construction.rule_lists import make_rule_list
from fasttree.data.table import Table
from fasttree.data.targets import Targets
from fasttree.kernels import native
from fasttree.model.concepts import Concepts
from fasttree.model.node_tests import Condition, NodeTests
from fasttree.model.tree import Tree


class Role(Enum):
    TEST = auto()
    RANGE = auto()  # two bounds that were written as one condition
    ALTERNATIVES = auto()  # the rules for one concept


@dataclass(frozen=True)
class Reference:
    name: str
    is_true: bool
    line: int


@dataclass(eq=False)
class Group:
    """Holds if at least m of its parts do. A group that revision has added has no line."""

    m: int
    parts: list["Part"]
    line: int | None
    role: Role = Role.TEST

    def references(self) -> Iterator[Reference]:
        for part in self.parts:
            if not isinstance(part, Condition):
                yield from [part] if isinstance(part, Reference) else part.references()

    @property
    def size(self) -> int:
        return sum(part.size if isinstance(part, Group) else 1 for part in self.parts)


Part: TypeAlias = Condition | Reference | Group


def negated(part: Part) -> Part:
    """True just where the part is false, missing values included."""
    if isinstance(part, Condition):
        return replace(part, negated=not part.negated, with_missing=not part.with_missing)
    if isinstance(part, Reference):
        return replace(part, is_true=not part.is_true)
    return replace(part, m=len(part.parts) - part.m + 1, parts=[negated(inner) for inner in part.parts])


@dataclass(eq=False)
class ClassRule:
    body: Group
    label: int


@dataclass
class RuleBase:
    rules: list[ClassRule] = field(default_factory=list)  # the first that holds decides
    concepts: dict[str, Group] = field(default_factory=dict)  # each after those that it uses
    default: int | None = None
    default_line: int | None = None


class _Compiler:
    """A group within a group becomes a concept, unless it can be joined to the outer one."""

    def __init__(self, base: RuleBase, table: Table) -> None:
        schema = table.schema
        self.tests: dict[str, tuple[int, list[Condition]]] = {}
        self._first_column = schema.n_columns
        self._taken = {*map(schema.name, range(schema.n_columns)), *base.concepts}
        self._meanings: dict[str, Condition | bool] = {}
        used = {reference.name for rule in base.rules for reference in rule.body.references()}
        for name in reversed(base.concepts):
            used |= {reference.name for reference in base.concepts[name].references() if name in used}
        for name, group in base.concepts.items():
            if name in used:
                test = self.test_of(group, name)
                self._meanings[name] = test if isinstance(test, bool) else self._define(name, test)

    def _define(self, name: str, test: tuple[int, list[Condition]]) -> Condition:
        self.tests[name] = test
        return Condition(self._first_column + len(self.tests) - 1, 0.0, None, True, False)

    def _name_within(self, owner: str) -> str:
        names = (f"{owner} part {number}" for number in range(1, len(self._taken) + 2))
        self._taken.add(name := next(name for name in names if name not in self._taken))
        return name

    def test_of(self, group: Group, owner: str) -> tuple[int, list[Condition]] | bool:
        """m and the conditions, or the answer if it is always the same."""
        found = [self._test_of_part(part, owner) for part in group.parts]
        tests = [test for test in found if not isinstance(test, bool)]
        m = group.m - sum(test is True for test in found)
        if not 0 < m <= len(tests):
            return m <= 0
        if len(tests) == 1:
            return tests[0]
        needs_all, conditions = m == len(tests), list[Condition]()
        for index, (inner_m, inner) in enumerate(tests):
            can_join = inner_m == len(inner) if needs_all else m == inner_m == 1
            has_room = len(conditions) + len(inner) + len(tests) - index - 1 <= native.MAX_TEST_SIZE
            if len(inner) > 1 and not (can_join and has_room):
                inner = [self._define(self._name_within(owner), (inner_m, inner))]
            conditions += inner
        return (len(conditions) if needs_all else m), conditions

    def _test_of_part(self, part: Part, owner: str) -> tuple[int, list[Condition]] | bool:
        if isinstance(part, Group):
            return self.test_of(part, owner)
        if isinstance(part, Condition):
            return 1, [part]
        meaning = self._meanings[part.name]
        return meaning == part.is_true if isinstance(meaning, bool) else (1, [replace(meaning, negated=part.is_true)])


def to_tree(base: RuleBase, table: Table, targets: Targets) -> Tree:
    compiler, tests, labels, default = _Compiler(base, table), [], list[int](), base.default or 0
    for rule in base.rules:
        test = compiler.test_of(rule.body, f"rule {len(labels) + 1}")
        if test is True:
            default = rule.label
            break
        if not isinstance(test, bool):
            tests.append(test)
            labels.append(rule.label)
    concepts = None
    if compiler.tests:
        packed = NodeTests.of(list(compiler.tests.values()), count_codes(table.schema, len(compiler.tests)))
        concepts = Concepts(tuple(compiler.tests), packed, table.schema.n_columns)
    return make_rule_list(tests, table, targets, [*labels, default], concepts)
