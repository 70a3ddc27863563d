"""The arguments of `fasttree itemsets`, `rules` and `treatments`."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from os.path import expanduser
from pathlib import Path
from typing import Any

SETTING = "setting:"  # marks an option that is passed on to the library under its own name
_REPEAT = "repeat the option, or put commas between them"


def _path(text: str) -> Path:
    return Path(expanduser(text))


def _add_setting(parser: ArgumentParser, name: str, text: str, **form: Any) -> None:
    if form.get("type") in (int, float):
        form.setdefault("metavar", "N" if form["type"] is int else "SHARE")
    parser.add_argument("--" + name.replace("_", "-"), dest=SETTING + name, default=SUPPRESS, help=text, **form)


def _add_names(parser: ArgumentParser, option: str, text: str, metavar: str = "NAMES", **form: Any) -> None:
    parser.add_argument(option, metavar=metavar, action="append", default=[], help=f"{text}: {_REPEAT}", **form)


def _add_common(parser: ArgumentParser, name: str, file_help: str, examples: list[str]) -> None:
    parser.epilog = "examples:" + "".join(f"\n  fasttree {name} {line}" for line in examples)
    parser.add_argument("file", metavar="FILE", type=_path, help=file_help)
    parser.add_argument("-o", "--output", metavar="FILE", type=_path, help="write here, not to standard output")
    _add_names(parser, "--ignore", "a table's columns to leave out")
    _add_names(parser, "--categorical", "a table's columns to read as categories")
    _add_setting(parser, "n_jobs", "threads (default: all cores)", type=int)
    _add_setting(parser, "verbose", "show a progress bar at once", action="store_true")


def _add_baskets(parser: ArgumentParser, name: str, examples: list[str]) -> None:
    _add_common(parser, name, "a text file of baskets, or a table of categories, gzipped or not", examples)
    parser.add_argument(
        "--layout",
        choices=("baskets", "labelled", "pairs", "table"),
        help="a line is a basket, a basket after its identifier, a transaction and an item, or a row of a table "
        "(default: judged from the file)",
    )
    parser.add_argument("--separator", metavar="CHARACTER", help=r"between items; \t is a tab")
    parser.add_argument("--header", action=BooleanOptionalAction, help="whether the first line names the columns")
    parser.add_argument("--columns", metavar=("TRANSACTION", "ITEM"), nargs=2, help="the names of the pairs' columns")
    parser.add_argument("--bins", metavar="N", type=int, help="cut a table's numeric columns into N bins of equal size")
    _add_names(parser, "--absent", "values that stand for no item", "VALUES")
    _add_setting(parser, "max_len", "the most items in an itemset", type=int)
    _add_setting(parser, "max_itemsets", "refuse a larger result (default: 5,000,000)", type=int)


def _add_rules(parser: ArgumentParser) -> None:
    examples = [
        "sales.csv --min-support 0.01 --metric lift --min-threshold 2",
        "vote.arff --best 20 --consequents Class",
    ]
    _add_baskets(parser, "rules", examples)
    _add_setting(parser, "min_support", "the least share of the baskets; alone, it gives every rule", type=float)
    text = "lower the support, as Weka does, until there are N rules (default without --min-support: 10)"
    _add_setting(parser, "best", text, type=int)
    _add_setting(parser, "metric", "confidence (the default), lift, leverage, conviction, ...", metavar="NAME")
    text = "the metric's least value (default: 0.8, or with --best, Weka's)"
    _add_setting(parser, "min_threshold", text, type=float, metavar="VALUE")
    _add_setting(parser, "max_support", "the greatest share of the baskets", type=float)
    _add_setting(parser, "support_step", "how far the support falls in each pass (default: 0.05)", type=float)
    _add_setting(parser, "significance", "the level of a chi-square test for each rule", type=float, metavar="LEVEL")
    for side, place in [("antecedent", "left"), ("consequent", "right")]:
        _add_names(parser, f"--{side}s", f"the only items or columns allowed on the {place}", "ITEMS")
        _add_names(parser, f"--{side}-has", f"items that must be on the {place}", "ITEMS")
        _add_setting(parser, f"max_{side}_len", f"the most items on the {place}", type=int)
    _add_setting(parser, "max_rules", "refuse a larger result (default: 5,000,000)", type=int)


def _add_treatments(parser: ArgumentParser) -> None:
    examples = ["houses.csv --order low,medium,high", "loans.csv --target outcome --order bad,good --plot mix.png"]
    _add_common(parser, "treatments", "a CSV, TSV, Parquet, ARFF or C4.5 file, gzipped or not", examples)
    parser.add_argument("--target", metavar="NAME", help="the column of classes (default: the last)")
    _add_names(parser, "--order", "every class, from worst to best", "CLASSES")
    parser.add_argument("--format", choices=("text", "csv"), default="text", help="default: text")
    parser.add_argument("--plot", metavar="FILE", type=_path, help="draw the class mixes in a PNG, SVG or PDF file")
    _add_setting(parser, "max_conditions", "the most columns in a treatment (default: 4)", type=int)
    _add_setting(parser, "n_bins", "bins for each numeric column (default: 5)", type=int)
    _add_setting(parser, "merge_bins", "whether a range may span several bins (default)", action=BooleanOptionalAction)
    _add_setting(parser, "min_best_support", "the share of the best class to keep (default: 0.5)", type=float)
    _add_setting(parser, "support_rule", "what happens below that share (default: penalty)", choices=("penalty", "cut"))
    _add_setting(parser, "score_step", "each class's score over the one before (default: 2)", type=int)
    _add_setting(parser, "n_treatments", "how many to list of each kind (default: 5)", type=int)
    _add_setting(parser, "max_nodes", "the ranges that each search may score (default: about 10 s of them)", type=int)


def add_commands(add_command: Callable[[str, str], ArgumentParser]) -> None:
    itemsets = add_command("itemsets", "list the sets of items that often occur together, as CSV")
    examples = ["sales.csv --min-support 0.01", "vote.arff --min-support 0.3 --kind maximal -o sets.csv"]
    _add_baskets(itemsets, "itemsets", examples)
    _add_setting(itemsets, "min_support", "the least share of the baskets", type=float, required=True)
    _add_setting(itemsets, "kind", "default: all", choices=("all", "closed", "maximal"))
    _add_rules(add_command("rules", "list association rules, best first, as CSV"))
    _add_treatments(add_command("treatments", "find the few conditions that select the best and the worst classes"))
