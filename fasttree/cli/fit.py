"""`fasttree fit`."""

import time
from argparse import Namespace

import fasttree
from fasttree.cli.output import check_output, tell
from fasttree.cli.sizes import describe_size, measure_size
from fasttree.cli.training import prepare
from fasttree.io.table import is_table_name


def run(options: Namespace) -> None:
    check_output(options.output, [options.file])
    if options.output is not None and is_table_name(options.output):
        raise ValueError(
            f"{options.output} is named like a table, but a model is JSON. Give -o a name like model.json."
        )
    examples, estimator, notes = prepare(options.file, options)
    start = time.perf_counter()
    model = examples.fit(estimator)
    notes.append(f"Learned {describe_size(measure_size(model))} in {time.perf_counter() - start:.2f} s.")
    if options.output is not None:
        fasttree.save(model, options.output)
        notes.append(f"Saved as {options.output}.")
    tell(*notes)
    print(fasttree.export_text(model))
