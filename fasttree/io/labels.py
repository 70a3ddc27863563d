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


def learn_labels(spellings: list[str], counts: NDArray[np.int64], note: Callable[[str], None]) -> pd.Categorical:
    """The label of each distinct spelling. Words that differ only in case take their commonest form."""
    texts = [tidy(spelling) for spelling in spellings]
    totals: dict[str, int] = defaultdict(int)
    for text, count in zip(texts, counts.tolist(), strict=True):
        if text not in MISSING:
            totals[text] += count
    label_of = {text: text for text in totals}
    if len(totals) > 1 and all(re.fullmatch("[A-Z]{2}", text) for text in totals):
        label_of["NA"] = "NA"  # Namibia, or North America
    forms = defaultdict(list)
    for text in sorted(totals) if _are_words(totals) else ():
        forms[text.casefold()].append(text)
    merged = []
    for group in forms.values():
        if len(group) > 1 and all(
            text in (text.lower(), text.upper(), text.title(), text.capitalize()) for text in group
        ):
            usual = max(group, key=totals.__getitem__)
            label_of.update(dict.fromkeys(group, usual))
            merged += [(text, usual) for text in group if text != usual]
    if merged:
        others = f", as are {len(merged) - 1:,} more such spellings" if len(merged) > 1 else ""
        note(f"{quoted(merged[0][0])} differs from {quoted(merged[0][1])} only in case and is read as it{others}.")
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
