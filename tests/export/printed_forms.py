"""Following printed text and rules as a reader would. Names and labels must be single words."""

import re
from fractions import Fraction

import numpy as np
import pandas as pd


def _bound(text, series):
    if series.dtype.kind == "M":
        return pd.Timestamp(text.removesuffix(" UTC"), tz="UTC" if text.endswith("UTC") else None)
    return pd.Timedelta(text) if series.dtype.kind == "m" else float(text)


def _is_listed(series, text, labels):
    return series.isin([label for label in labels if str(label) in text[1:-1].split(", ")])


def _holds(text, frame, known):
    if text in ("always", "never"):
        return np.full(len(frame), text == "always")
    text, with_missing = text.removesuffix(" or missing"), text.endswith(" or missing")
    if between := re.fullmatch(r"(.+) <(=?) (\w+) (<=?) (.+)", text):
        low, or_equal, name, below, high = between.groups()
        met = _holds(f"{name} >{or_equal} {low}", frame, known) & _holds(f"{name} {below} {high}", frame, known)
        return met | (frame[name].isna().to_numpy() & with_missing)
    name, operator, operand = re.fullmatch(r"(\w+) (<=?|>=?|not in|in|is) (.+)", text).groups()
    series = frame[name]
    is_missing = (~series.isin(known[name]) if name in known else series.isna()).to_numpy()
    if operand == "missing":
        return is_missing
    if operand == "not missing":
        met = ~is_missing
    elif operator == "is":
        met = series.eq(operand == "true")
    elif operator in ("in", "not in"):
        met = _is_listed(series, operand, known[name]) == (operator == "in")
    else:
        met = {"<=": series.le, "<": series.lt, ">": series.gt, ">=": series.ge}[operator](_bound(operand, series))
    return np.where(is_missing, with_missing, pd.Series(met).fillna(False).to_numpy(bool))


def _counts_between(words, n):
    """The least and the most that a heading or a branch of a count allows."""
    numbers = list(map(int, re.findall(r"\d+", words))) or [{"any": 1, "all": n, "none": 0}[words.split()[0]]]
    is_open = words.startswith(("any", "at least")) or words.endswith("or more")
    return 0 if words.startswith("at most") else numbers[0], n if is_open else numbers[-1]


def _split_share(text):
    text, _, share = text.removesuffix("]").partition("  [if missing: ") if "[if missing" in text else (text, "", "")
    return text, float(Fraction(share)) if share else None


class _Reader:
    """Gives each row a share of each leaf or rule, which is 0 or 1 unless the model blends."""

    def __init__(self, text, frame, known):
        self.frame, self.known, self.blocks = frame.copy(), known, text.split("\n\n")
        self.notes = self.blocks.pop() if self.blocks[-1].startswith("# ") else ""
        self.groups, self.total, self.sums = {}, np.zeros(len(frame)), {}
        while self.blocks[0].startswith("Define "):
            title, met = self.premise(self.blocks.pop(0))
            self.frame[title.removeprefix("Define ")] = met == 1

    def is_missing(self, name):
        return _holds(f"{name} is missing", self.frame, self.known)

    def condition(self, text):
        text, share = _split_share(text)
        met = _holds(text, self.frame, self.known).astype(float)
        if share is None:
            return met
        name = next(word for word in text.split() if word in self.frame)
        return np.where(self.is_missing(name), share, met)

    def count_is(self, words, checklist):
        (least, most), count = _counts_between(words, len(checklist)), sum(map(self.condition, checklist))
        return 1.0 * ((least <= count) & (count <= most))

    def test(self, heading, *checklist):
        if not checklist:
            return self.groups[heading] if heading in self.groups else self.condition(heading)
        if heading.endswith("all of:"):
            return abs(heading.startswith("not") - np.prod(list(map(self.condition, checklist)), axis=0))
        return self.count_is(heading, checklist)

    def premise(self, block):
        title, *clauses = re.split(r"\n  (?:if   |and  )", block)
        return title, np.prod([self.test(*map(str.strip, clause.split("\n"))) for clause in clauses], axis=0)

    def term(self, text):
        text, fill = _split_share(text)
        name = re.match(r"(?:\[|microseconds\()?(\w+)", text)[1]
        series, listed = self.frame[name], re.search(rf"^#   {name}: (\S+)", self.notes, re.MULTILINE)
        if name in self.known:
            text = re.sub(r"set (\d+)", lambda found: re.search(rf"Set {found[1]} is (.*)", self.notes)[1], text)
            labels = text[text.index("{") + 1 : -2].split(", ")
            values, fill = series.isin(labels), listed[1] in labels if fill is None else fill
        else:
            values, fill = (
                series.array.asi8 if series.dtype.kind in "mM" else series,
                listed[1] if fill is None else fill,
            )
        return np.where(self.is_missing(name), float(fill), pd.Series(values).to_numpy(float, na_value=0))

    def conclude(self, share, first, *terms):
        self.total += share
        if terms:
            value = np.full(len(share), float(terms[0]))
            for sign, coefficient, _, term in (line.split(" ", 3) for line in terms[1:]):
                value += float(sign + coefficient) * self.term(term)
            self.sums[None] = np.where(share, value, self.sums.get(None, 0))
        elif re.match(r"-?\d", first):
            self.sums[None] = np.where(share, float(first.split()[0]), self.sums.get(None, 0))
        else:
            for label, probability in re.findall(r"(\w+): ([^,\]]+)", first) or [(first.split()[0], 1)]:
                self.sums[label] = self.sums.get(label, 0) + share * float(Fraction(probability))

    def subtree(self, lines, share):
        starts = [position for position, line in enumerate(lines) if line.startswith(("├─", "└─"))]
        heading, *checklist = map(str.strip, lines[: starts[0] if starts else None])
        if not starts:
            return self.conclude(share, heading, *checklist)
        for start, stop in zip(starts, [*starts[1:], None], strict=True):
            answer, first = re.fullmatch(r".─ (.+?(?<!if missing)): *(.*)", lines[start]).groups()
            if answer in ("yes", "no"):
                part = abs((answer == "no") - self.test(heading, *checklist))
            elif heading == "count of:":
                part = self.count_is(answer, checklist)
            else:
                part = self.condition(f"{heading.split()[0]} {'in' if '{' in answer else 'is'} {answer}")
            below = [line[8 if answer in ("yes", "no") else 6 :] for line in lines[start + 1 : stop]]
            self.subtree([first] * bool(first) + below, share * part)

    def rules(self):
        for block in self.blocks:
            premise, _, conclusion = block.partition("\n  then ")
            title, met = self.premise(premise)
            if conclusion:
                left = 1 - self.total if "The first rule" in self.notes else 1
                self.conclude(met * left, *map(str.strip, conclusion.split("\n")))
            else:
                self.groups[f"in {title.lower()}"] = met

    def predictions(self):
        assert np.allclose(self.total, 1, 0, 1e-8), "each row must be decided exactly once"
        if None in self.sums:
            return self.sums[None].tolist()
        tie = re.search(r"within (\S+) of .* in the order (.*)\.", self.notes)
        order = tie[2].split(", ") if tie else list(self.sums)
        sums = np.array([self.sums.get(label, 0 * self.total) for label in order])
        return np.array(order)[(sums >= sums.max(axis=0) - float(tie[1] if tie else 0)).argmax(axis=0)].tolist()


def follow(text, frame, known):
    """The predictions of a tree's text or of rules. `known` has each category column's training labels."""
    reader = _Reader(text, frame, known)
    if reader.blocks[0].startswith(("Rule ", "Group ")):
        reader.rules()
    else:
        reader.subtree(reader.blocks[0].split("\n"), np.ones(len(frame)))
    return reader.predictions()


def read_explanation(text):
    """The prediction, as text."""
    return re.findall(r"^(?:node \d+|rule \d+ gives|blended): (.*?)  [(\[]", text, re.MULTILINE)[-1]
