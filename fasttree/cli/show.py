"""`fasttree show`."""

from argparse import Namespace

import fasttree
from fasttree.cli.output import check_output, write_result


def run(options: Namespace) -> None:
    check_output(options.output, [options.model])
    if options.dialect is not None and options.format != "sql":
        raise ValueError("--dialect goes with --format sql.")
    settings = {} if options.dialect is None else {"dialect": options.dialect}
    text = getattr(fasttree, f"export_{options.format}")(fasttree.load(options.model), **settings)
    write_result([text.removesuffix("\n"), "\n"], options.output)
