"""Categories from text: which spellings are one label, and which of a model's labels a cell means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fasttree.io.contents import quoted

MISSING = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "NaT")
_WHOLE = re.compile(r"(-?\d+)\.0+")


def tidy(text: str) -> str:
    """The one spelling of texts that look alike."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def _are_words(labels: Collection[str]) -> bool:
    """Case carries meaning in short codes, such as the genotypes Aa and aa."""
    return any(len(label) > 2 for label in labels)


def _categorical(labels: Sequence[Hashable]) -> pd.Categorical:
    codes, categories = pd.factorize(np.fromiter(labels, object, len(labels)), sort=False)
    return pd.Categorical.from_codes(codes, categories.tolist())


def _case_variants(labels: Collection[str]) -> list[list[str]]:
    """Groups like male, Male and MALE. One with a form like AaBb is no mere slip of typing."""
    forms = defaultdict(list)
    for text in sorted(labels) if _are_words(labels) else ():
        forms[text.casefold()].append(text)
    groups = (group for group in forms.values() if len(group) > 1)
    return [
        g for g in groups if all(text in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in g)
    ]


def learn_labels(
    spellings: list[str], count_rows: Callable[[], NDArray[np.int64]], note: Callable[[str], None]
) -> pd.Categorical:
    """The label of each distinct spelling. Words that differ only in case take their commonest form."""
    texts = [tidy(spelling) for spelling in spellings]
    label_of = {text: text for text in texts if text not in MISSING}
    if len(label_of) > 1 and all(re.fullmatch("[A-Z]{2}", text) for text in label_of):
        label_of["NA"] = "NA"  # Namibia, or North America
    if groups := _case_variants(label_of):
        totals = pd.Series(count_rows()).groupby(np.array(texts, object)).sum().to_dict()
        for group in groups:
            group.sort(key=lambda text: -totals[text])
            label_of.update(dict.fromkeys(group, group[0]))
        others = f" So are the variants of {len(groups) - 1:,} more labels." if len(groups) > 1 else ""
        note(f"{quoted(groups[0][1])} differs from {quoted(groups[0][0])} only in case, and is read as it.{others}")
    return pd.Categorical([label_of.get(text) for text in texts])


def _loose(text: str, ignores_case: bool) -> str:
    text = tidy(text)
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text.casefold() if ignores_case else text


def match_labels(spellings: list[str], labels: Sequence[Hashable]) -> pd.Categorical:
    """Each spelling as the label that it stands for, of whatever type that is. Other spellings stay text."""
    exact = {str(label): label for label in labels}
    ignores_case = _are_words(exact)
    near = defaultdict(list)
    for text, label in exact.items():
        near[_loose(text, ignores_case)].append(label)
    by_value: dict[float, Hashable] = {label: label for label in labels if isinstance(label, int | float)}

    def match(spelling: str) -> Hashable:
        text = tidy(spelling)
        if spelling in exact or text in exact:
            return exact[spelling if spelling in exact else text]
        if text in MISSING:
            return None
        if len(candidates := near.get(_loose(text, ignores_case), ())) == 1:
            return next(iter(candidates))
        try:
            return by_value.get(int(text) if text.isdigit() else float(text.replace(",", ".")), text)
        except ValueError:
            return text

    return _categorical([match(spelling) for spelling in spellings])
