"""`fasttree revise`."""

import codecs
import warnings
from argparse import Namespace
from pathlib import Path

import fasttree
from fasttree.cli.output import check_output, count, tell
from fasttree.cli.training import prepare
from fasttree.io.table import is_table_name


def _read_text(path: Path) -> str:
    data = path.read_bytes()
    try:
        return data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}: this is not UTF-8 text. Save the rules as UTF-8.") from None


def run(options: Namespace) -> None:
    check_output(options.output, [options.rules, options.file])
    if options.output is not None and is_table_name(options.output):
        raise ValueError(f"{options.output} is named like a table. Give -o a name like model.json.")
    text = _read_text(options.rules)
    examples, _, notes = prepare(options.file, options)
    with warnings.catch_warnings(record=True) as caught:
        model, changes = fasttree.revise_rules(
            text,
            examples.inputs,
            examples.target,
            examples.weights,
            prune=not options.no_prune,
            max_changes=options.max_changes,
            max_recall_loss=options.max_recall_loss,
        )
    notes += [str(warning.message) for warning in caught]
    accuracy = model.score(examples.inputs, examples.target, examples.weights)
    notes.append(f"Made {count(len(changes), 'change')}. The rules now get {accuracy:.1%} of the rows right.")
    notes += changes.describe_recalls()
    if options.output is not None:
        fasttree.save(model, options.output)
        notes.append(f"Saved as {options.output}.")
    tell(*notes)
    # As comments, so that the output can be read as rules again.
    comments = [f"# {change}" for change in changes] or ["# No changes."]
    print(*comments, "", fasttree.export_rules(model), sep="\n")
