"""A cursor over the text of some rules, which knows its line and finds names that may hold any characters."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cache
from typing import Generic, NoReturn, TypeVar

Value = TypeVar("Value")

QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_SPACE = re.compile(r"[^\S\n]*")


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    """In a pattern, a space stands for any spaces. A match may not end inside a word."""
    return re.compile("(?:" + pattern.replace(" ", r"[^\S\n]+") + r")(?!(?<=\w)\w)", re.IGNORECASE)


def unquoted(text: str) -> str:
    if re.fullmatch(QUOTED, text):
        try:
            return str(ast.literal_eval(text))
        except (SyntaxError, ValueError):
            return text[1:-1]
    return text


class Names(Generic[Value]):
    """Looks a name up as it is spelled, and failing that in any case. Of several alike, the first is found."""

    def __init__(self, named: Iterable[tuple[str, Value]]) -> None:
        self.exact: dict[str, Value] = {}
        self._folded: dict[str, Value] = {}
        for name, value in named:
            self.exact.setdefault(name, value)
            self._folded.setdefault(name.lower(), value)
        self.lengths = sorted({len(name) for name in self.exact if name}, reverse=True)

    def get(self, text: str) -> Value | None:
        for name in (text, unquoted(text)):
            if (value := self.exact.get(name, self._folded.get(name.lower()))) is not None:
                return value
        return None


class Scanner:
    def __init__(self, text: str) -> None:
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.at = 0
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", self.text))]

    @property
    def line(self) -> int:
        return bisect_right(self._line_starts, self.at)

    @property
    def indent(self) -> int:
        """Of the cursor, within its line."""
        return len(self.text[self._line_starts[self.line - 1] : self.at].expandtabs())

    def skip_spaces(self) -> None:
        self.at = _SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]

    def peek(self, pattern: str) -> re.Match[str] | None:
        self.skip_spaces()
        return _compile(pattern).match(self.text, self.at)

    def take(self, pattern: str) -> re.Match[str] | None:
        if match := self.peek(pattern):
            self.at = match.end()
        return match

    def take_name(self, names: Names[Value], followed_by: str) -> Value | None:
        """The longest of the names that stands here, with the pattern after it."""
        quoted, start = self.peek(QUOTED), self.at
        for stop in [start + length for length in names.lengths] + ([quoted.end()] if quoted else []):
            is_whole = stop <= len(self.text) and not re.fullmatch(r"\w\w", self.text[stop - 1 : stop + 1])
            if is_whole and (value := names.get(self.text[start:stop])) is not None:
                self.at = stop
                if self.peek(followed_by):
                    return value
        self.at = start
        return None

    def rest_of_line(self) -> str:
        self.skip_spaces()
        stop = self.text.find("\n", self.at)
        return self.text[self.at : stop if stop >= 0 else None].rstrip()

    def fail(self, problem: str, line: int | None = None) -> NoReturn:
        raise ValueError(f"Line {line or self.line} of the rules: {problem}")

    def expected(self, wanted: str) -> NoReturn:
        found = self.rest_of_line()
        self.fail(f"expected {wanted}, but found {repr(found[:60]) if found else 'the end of the line'}.")
