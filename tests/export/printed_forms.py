"""Following printed text and rules as a reader would. Names and labels must be single words."""

import re

import numpy as np
import pandas as pd


def _bound(text, series):
    if series.dtype.kind == "M":
        return pd.Timestamp(text.removesuffix(" UTC"), tz="UTC" if text.endswith("UTC") else None)
    return pd.Timedelta(text) if series.dtype.kind == "m" else float(text)


def _holds(text, frame, known):
    if text in ("always", "never"):
        return np.full(len(frame), text == "always")
    text, with_missing = text.removesuffix(" or missing"), text.endswith(" or missing")
    if between := re.fullmatch(r"(.+) < (\w+) <= (.+)", text):
        low, name, high = between.groups()
        met = _holds(f"{name} > {low}", frame, known) & _holds(f"{name} <= {high}", frame, known)
        return met | (frame[name].isna().to_numpy() & with_missing)
    name, operator, operand = re.fullmatch(r"(\w+) (<=|>|not in|in|is) (.+)", text).groups()
    series = frame[name]
    is_missing = (~series.isin(known[name]) if name in known else series.isna()).to_numpy()
    if operand == "missing":
        return is_missing
    if operand == "not missing":
        met = ~is_missing
    elif operator == "is":
        met = series.eq(operand == "true")
    elif operator in ("in", "not in"):
        met = series.isin(operand[1:-1].split(", ")) == (operator == "in")
    else:
        met = series.le(_bound(operand, series)) == (operator == "<=")
    return np.where(is_missing, with_missing, pd.Series(met).fillna(False).to_numpy(bool))


def _passes(heading, checklist, frame, known):
    if not checklist:
        return _holds(heading, frame, known)
    m = {"any of:": 1, "all of:": len(checklist)}.get(heading) or int(heading.split()[2])
    return sum(_holds(line.strip("│ "), frame, known).astype(int) for line in checklist) >= m


def follow_text(text, frame, known):
    """`known` has each category column's training labels."""
    nodes = iter(re.split(r"\n[│ ]*(?:├─ yes: |└─ no:  )", text))

    def follow():
        heading, *checklist = next(nodes).split("\n")
        if heading.endswith("%)"):
            return np.full(len(frame), heading.split()[0])
        return np.where(_passes(heading, checklist, frame, known), follow(), follow())

    return follow().tolist()


def follow_rules(text, frame, known):
    classes, n_met, groups = np.empty(len(frame), object), np.zeros(len(frame), int), {}
    for block in text.split("\n\n"):
        premise, _, conclusion = block.partition("\n  then ")
        title, *clauses = re.split(r"\n  (?:if   |and  )", premise)
        met = np.ones(len(frame), bool)
        for heading, *checklist in (clause.split("\n") for clause in clauses):
            met &= groups[heading] if heading in groups else _passes(heading, checklist, frame, known)
        if conclusion:
            classes[met], n_met = conclusion, n_met + met
        else:
            groups[f"in {title.lower()}"] = met
    assert (n_met == 1).all(), "each row must meet exactly one rule"
    return classes.tolist()
