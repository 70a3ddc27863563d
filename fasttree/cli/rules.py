"""`fasttree rules`."""

from argparse import Namespace
from collections.abc import Hashable
from typing import Any

import pandas as pd
import pyarrow as pa

from fasttree.cli.csv_output import as_cells, csv_pieces
from fasttree.cli.mining import absent_values, in_shell_words, match_names, read_mined_file, settings_of
from fasttree.cli.output import check_output, count, tell, write_result
from fasttree.export.wording import describe_label
from fasttree.kernels.workers import Workers
from fasttree.mining.baskets import open_baskets
from fasttree.mining.rules import association_rules

DEFAULT_BEST = 10
_MEASURES = ["support", "confidence", "lift", "leverage", "conviction"]
_FILTERS = ["antecedents", "consequents", "antecedent_has", "consequent_has"]


def _side_cells(sides: pd.Series, labels: list[Hashable], is_ordered: bool) -> Any:
    """A table's items are in the order of its columns, and others sorted."""
    codes, sets = pd.factorize(sides)
    words = {label: describe_label(label) for label in frozenset().union(*sets)}
    key: Any = {label: place for place, label in enumerate(labels)}.get if is_ordered else None
    texts = [", ".join(map(words.__getitem__, sorted(items, key=key))) for items in sets]
    return as_cells(pa.array(texts, pa.string())).cast(pa.large_string()).take(codes)


def run(options: Namespace) -> None:
    check_output(options.output, [options.file])
    settings = settings_of(options)
    if "min_support" not in settings:
        settings.setdefault("best", DEFAULT_BEST)
    with in_shell_words(options):
        data, notes = read_mined_file(options)
        with Workers(1) as workers:
            baskets = open_baskets(data, absent_values(options), workers)
        labels, is_ordered = baskets.vocabulary.labels, baskets.vocabulary.is_ordered
        settings |= {name: match_names(lists, labels) for name in _FILTERS if (lists := getattr(options, name))}
        rules = association_rules(baskets, **settings)
    measures = list(dict.fromkeys([*_MEASURES, settings.get("metric", "confidence")]))
    columns = [_side_cells(rules[name], labels, is_ordered) for name in _FILTERS[:2]]
    columns += [pa.array(rules[name].to_numpy()) for name in measures]
    write_result(csv_pieces([*_FILTERS[:2], *measures], columns), options.output)
    floor = f", at a support of {rules.attrs['min_support']:g} or more" if rules.attrs else ""
    tell(*notes, f"Found {count(len(rules), 'rule')} in {count(len(baskets), 'basket')}{floor}.")
