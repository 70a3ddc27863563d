"""Reading a rule base from text."""

import re
from collections.abc import Callable, Hashable, Sequence
from graphlib import CycleError, TopologicalSorter

from fasttree.construction.condition_reader import CLAUSE_END, ConditionReader
from fasttree.construction.rule_base import ClassRule, Group, Part, Reference, Role, RuleBase, negated
from fasttree.construction.scanner import Names, Scanner, unquoted
from fasttree.data.table import Table
from fasttree.kernels import native

MOST_NESTING = 40
_NUMBER_WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_COUNT = rf"\d{{1,9}}|{'|'.join(_NUMBER_WORDS)}"
_HEADING = (
    rf"(?:(?P<word>any|all|none|not all)|(?:(?P<bound>at least|at most|exactly) )?(?P<m>{_COUNT})"
    rf"(?: to (?P<most>{_COUNT})| (?P<more>or more))?) of(?: (?:these|the following))?(?: )?:?"
)
_STATEMENT = r"if|else|otherwise|define|rule \d+|group \d+|\d+[.):] if"
_CLOSING = {"(": r"\)", "{": r"\}", "[": r"\]"}


def _spellings(conclusion: str) -> list[str]:
    """What may be meant by the text after "then": all of it, or without a comment, a full stop or "target ="."""
    bare = re.sub(r"\s#.*", "", conclusion).rstrip().rstrip(".;").rstrip()
    return [conclusion, bare, re.split(r"\sis\s|==?|:", bare, maxsplit=1, flags=re.IGNORECASE)[-1].strip()]


def _concept_name(text: str) -> str:
    return unquoted(re.sub(r"\sis\s+true$|\s*:$", "", _spellings(text)[1], flags=re.IGNORECASE).rstrip())


class RuleReader:
    def __init__(self, text: str, table: Table, classes: Sequence[Hashable]) -> None:
        self._scanner = scanner = Scanner(text)
        self.conditions = ConditionReader(scanner, table)
        self._classes = Names((str(label), index) for index, label in enumerate(classes))
        self._base, self._depth, self._lists_open = RuleBase(), 0, 0
        self._concluded: dict[str, int] = {}  # concepts that stand after "then", with the first such line
        # A concept may be used before its rules, and its name may hold any words, so names are gathered first.
        defined = re.findall(r"(?im)^\s*(?:define[^\S\n]+(.*\S)|(group[^\S\n]+\d+))", scanner.text)
        concluded = re.findall(r"(?i)\bthen(?=[^\S\n]+(.{0,300}\S))", scanner.text)
        names = [_concept_name(name) if name else " ".join(group.lower().split()) for name, group in defined]
        names += [_concept_name(name) for name in concluded if self._find_class(name) is None]
        first_spellings = Names((name.lower(), name) for name in names)
        self._concepts = Names((name, first_spellings.exact[name.lower()]) for name in names)

    def read(self) -> RuleBase:
        scanner, base = self._scanner, self._base
        while self._skip_blank_lines():
            self._read_statement()
        if not base.rules and base.default is None:
            self._check_concepts_are_used()
            scanner.fail("there is no rule that ends in 'then' and a class.")
        self._order_concepts()
        self._check_concepts_are_used()
        return base

    def _skip_blank_lines(self) -> bool:
        """And comments. Returns whether any text is left."""
        scanner = self._scanner
        while True:
            if scanner.peek("#") and not self._starts_with_a_condition():
                scanner.take(r"[^\n]*")
            if not scanner.take(r"\n"):
                return scanner.at < len(scanner.text)

    def _starts_with_a_condition(self) -> bool:
        """For telling a column or concept that is named like a keyword from the keyword."""
        scanner, relation = self._scanner, "[<>=]|is|in|not in"
        start = scanner.at
        found = scanner.take_name(self.conditions.columns, relation) is not None
        found = found or scanner.take_name(self._concepts, relation) is not None
        scanner.at = start
        return found

    def _take_ahead(self, pattern: str) -> bool:
        """Take a word, even from a later line."""
        start = self._scanner.at
        self._skip_blank_lines()
        if not (is_found := bool(self._scanner.take(pattern))):
            self._scanner.at = start
        return is_found

    def _read_statement(self) -> None:
        scanner, name = self._scanner, None
        if scanner.take("define"):
            name = self._take_concept_name()
        elif match := scanner.take(r"group (\d+)(?: )?:?"):
            name = f"group {match[1]}"
        else:
            scanner.take(r"rule(?: [\w.]+)?(?: )?(?:\([^\n]*\)(?=[^\S\n]*\n))?[:.]?|\d+[.):]|[-*•]")
        self._skip_blank_lines()
        line = scanner.line
        if name is None and scanner.take("(?:else|otherwise)(?! if)(?: then)?[:,]?"):
            return self._conclude(Group(0, [], line))
        if not scanner.take("(?:else )?if:?"):
            scanner.expected("a rule that starts with 'if'")
        body = self._read_either(spans_lines=True)
        body = body if isinstance(body, Group) and body.role is Role.TEST else Group(1, [body], line)
        body.line = line
        if name is not None:
            return self._add_alternative(name, body)
        scanner.take(",")
        if not self._take_ahead("then:?"):
            if not scanner.peek(r"\n|\Z") or (self._skip_blank_lines() and not scanner.peek(_STATEMENT)):
                scanner.expected("'and', 'or' or 'then'")
            scanner.fail("this rule has no 'then'.", line)
        self._conclude(body)

    def _take_concept_name(self) -> str:
        scanner = self._scanner
        text = _concept_name(scanner.rest_of_line())
        if text in self.conditions.columns.exact:
            scanner.fail(f"{text!r} is a column of the data, so it cannot name a concept.")
        if (name := self._concepts.get(text)) is None:
            scanner.expected("a name")
        scanner.take(r"[^\n]*")
        return name

    def _find_class(self, text: str) -> int | None:
        found = (self._classes.get(spelling) for spelling in _spellings(text)[: 2 if " is true" in text.lower() else 3])
        return next((label for label in found if label is not None), None)

    def _conclude(self, body: Group) -> None:
        scanner, base = self._scanner, self._base
        if not (text := scanner.rest_of_line()):
            scanner.expected("a class")
        if (label := self._find_class(text)) is None:
            if self._concepts.get(_concept_name(text)) is None:
                self._fail_as_no_class(text, scanner.line)
            self._concluded.setdefault(name := self._take_concept_name(), scanner.line)
            return self._add_alternative(name, body)
        if base.default is not None:
            scanner.fail(f"this rule is never reached, since that of line {base.default_line} always holds.", body.line)
        scanner.take(r"[^\n]*")
        if body.m <= 0:
            base.default, base.default_line = label, body.line
        else:
            base.rules.append(ClassRule(body, label))

    def _add_alternative(self, name: str, body: Group) -> None:
        concept = self._base.concepts.setdefault(name, Group(1, [], body.line, Role.ALTERNATIVES))
        concept.parts.append(body)
        self._group(1, concept.parts, body.line)

    def _group(self, m: int, parts: list[Part], line: int | None) -> Part:
        if len(parts) > native.MAX_TEST_SIZE:
            self._scanner.fail(f"{len(parts):,} parts are joined here, and the limit is {native.MAX_TEST_SIZE}.", line)
        return Group(m, parts, line)

    def _read_joined(self, word: str, read: Callable[[], Part], spans_lines: bool) -> Part:
        line, parts = self._scanner.line, [read()]
        while self._take_ahead(word) if spans_lines else self._scanner.take(word):
            self._skip_blank_lines()
            parts.append(read())
        return parts[0] if len(parts) == 1 else self._group(1 if word == "or" else len(parts), parts, line)

    def _read_either(self, spans_lines: bool) -> Part:
        self._skip_blank_lines()
        return self._read_joined("or", lambda: self._read_joined("and", self._read_clause, spans_lines), spans_lines)

    def _read_clause(self) -> Part:
        self._depth += 1
        if self._depth > MOST_NESTING:
            self._scanner.fail(f"the rule is nested more than {MOST_NESTING} deep.")
        part = self._read_named(needs_relation=True) or self._read_compound() or self._read_named(needs_relation=False)
        if part is None:
            self.conditions.explain_failure()
            self._scanner.expected("a condition")
        if self._scanner.peek(r"\[if missing"):
            self._scanner.fail("a rule that shares a missing value among branches cannot be revised.")
        self._depth -= 1
        return part

    def _read_named(self, needs_relation: bool) -> Part | None:
        scanner, truth = self._scanner, "(?:is|==?)(?: )?(not )?(?:(true)|false)"
        if part := self.conditions.read(needs_relation):
            return part
        if (name := scanner.take_name(self._concepts, truth if needs_relation else CLAUSE_END)) is None:
            return None
        match = scanner.take(truth)
        return Reference(name, not match or bool(match[1]) != bool(match[2]), scanner.line)

    def _read_compound(self) -> Part | None:
        scanner = self._scanner
        line = scanner.line
        if match := scanner.take(r"in group (\d+)"):
            return Reference(f"group {match[1]}", True, line)
        if match := scanner.take("(always)|never"):
            return Group(0 if match[1] else 1, [], line)
        if scanner.peek(_HEADING):
            return self._read_quorum()
        if scanner.take("not"):
            return negated(self._read_clause())
        start = scanner.at
        if self._read_named(needs_relation=False) is not None or not scanner.take(r"\("):
            scanner.at = start
            return None
        part = self._read_either(spans_lines=True)
        if not self._take_ahead(r"\)"):
            scanner.expected("')'")
        return part

    def _read_quorum(self) -> Part:
        scanner = self._scanner
        # A list within a list ends where the indentation does.
        line, least_indent = scanner.line, scanner.indent + 1 if self._lists_open else 0
        heading = scanner.take(_HEADING)
        assert heading is not None
        self._lists_open += 1
        parts = self._read_list(least_indent)
        self._lists_open -= 1
        n = len(parts)
        m, most = (
            int(text) if text.isdigit() else _NUMBER_WORDS.index(text.lower())
            for text in (heading["m"] or "0", heading["most"] or heading["m"] or "0")
        )
        if heading["word"]:
            m, most = {"any": (1, n), "all": (n, n), "none": (0, 0)}.get(heading["word"].lower(), (0, n - 1))
        elif not heading["most"]:
            bound = (heading["bound"] or "least").lower().split()[-1]
            m, most = {"least": (m, n), "most": (0, m), "exactly": (m, m)}[bound]
        if not m <= most <= n or (m, most) == (0, n):
            scanner.fail(f"{heading[0].strip()!r} does not suit the {n} condition{'s' * (n != 1)} after it.", line)
        enough, few = self._group(m, parts, line), negated(Group(most + 1, parts, line))
        return enough if most == n else few if m == 0 else Group(2, [enough, few], line, Role.RANGE)

    def _read_list(self, least_indent: int) -> list[Part]:
        """Parted by commas or lines. Without brackets around it, it ends at "and", "or", "then" or another rule."""
        scanner, parts = self._scanner, list[Part]()
        is_inline = not scanner.peek(r"\n|#")
        opening = None if self._starts_with_a_condition() else scanner.take(r"[({\[]")
        while True:
            start = scanner.at
            has_comma, line = scanner.take("[,;]"), scanner.line
            has_text = self._skip_blank_lines()
            if opening and scanner.take(_CLOSING[opening[0]]):
                break
            is_new_line = scanner.line > line
            is_keyword = scanner.peek(rf"and|or|then|\)|{_STATEMENT}") and not self._starts_with_a_condition()
            is_outside = not opening and is_new_line and scanner.indent < least_indent
            if not has_text or is_keyword or is_outside or (parts and not has_comma and not is_new_line):
                if opening:
                    scanner.expected("a comma or the end of the list")
                scanner.at = start
                break
            if not self._starts_with_a_condition():
                scanner.take(r"[-*•](?= )")
            is_on_its_own = opening or (is_new_line and not is_inline)
            parts.append(self._read_either(spans_lines=False) if is_on_its_own else self._read_clause())
        if not parts:
            scanner.expected("a list of conditions")
        return parts

    def _order_concepts(self) -> None:
        base = self._base
        for group in [*(rule.body for rule in base.rules), *base.concepts.values()]:
            for reference in group.references():
                if reference.name not in base.concepts:
                    self._scanner.fail(f"{reference.name!r} is not defined.", reference.line)
        uses = {name: {used.name: used.line for used in group.references()} for name, group in base.concepts.items()}
        places = {name: place for place, name in enumerate(uses)}
        if all(places[used] < places[name] for name in uses for used in uses[name]):
            return
        try:
            base.concepts = {name: base.concepts[name] for name in TopologicalSorter(uses).static_order()}
        except CycleError as error:
            cycle = error.args[1][::-1]
            chain = ", which uses ".join(map(repr, cycle[1:]))
            self._scanner.fail(f"the rules are circular: {cycle[0]!r} uses {chain}.", uses[cycle[0]][cycle[1]])

    def _check_concepts_are_used(self) -> None:
        """An unused conclusion is most likely a misspelled class."""
        groups = [*(rule.body for rule in self._base.rules), *self._base.concepts.values()]
        used = {reference.name for group in groups for reference in group.references()}
        for name, line in self._concluded.items():
            if name not in used:
                self._fail_as_no_class(name, line)

    def _fail_as_no_class(self, text: str, line: int) -> None:
        classes = ", ".join(list(self._classes.exact)[:10])
        self._scanner.fail(f"{text!r} is not one of the classes ({classes}), and no other rule uses it.", line)
