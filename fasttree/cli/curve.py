"""`fasttree curve`."""

import io
from argparse import Namespace
from importlib.util import find_spec
from typing import Any

import fasttree
from fasttree.cli.output import check_output, tell
from fasttree.cli.training import prepare
from fasttree.curves.summary import describe_error_at, describe_rows_for
from fasttree.io.contents import file_error
from fasttree.io.table import is_table_name
from fasttree.model.saved_file import write_atomically

PLOT_FORMATS = ("png", "svg", "pdf")
DEFAULT_MULTIPLES = (1, 2, 10)


def _check_outputs(options: Namespace) -> None:
    for output in (options.plot, options.output):
        check_output(output, [options.file])
    if options.output is not None:
        if not options.progressive:
            raise ValueError("-o saves the model that --progressive ends with. For a drawing, use --plot.")
        if is_table_name(options.output) or options.output == options.plot:
            raise ValueError(f"a model is JSON, so give -o a name like model.json, and not {options.output}.")
    if options.plot is not None:
        if options.plot.suffix[1:].lower() not in PLOT_FORMATS:
            raise ValueError(f"--plot takes a name that ends in .png, .svg or .pdf, not {options.plot}.")
        if find_spec("matplotlib") is None:
            raise ValueError('--plot needs matplotlib: pip install "fasttree[plot]"')


def _draw(result: Any, up_to: int, form: str) -> bytes:
    from matplotlib.figure import Figure

    figure, drawing = Figure(layout="constrained"), io.BytesIO()
    result.plot(figure.subplots(), up_to=up_to)
    figure.savefig(drawing, format=form, dpi=150)
    return drawing.getvalue()


def run(options: Namespace) -> None:
    _check_outputs(options)
    examples, estimator, notes = prepare(options.file, options)
    if examples.weights is not None:
        raise file_error(options.file, "the rows have weights, but a curve counts each row once.")
    if estimator.__sklearn_tags__().estimator_type == "classifier" and max(options.error, default=0) > 1:
        raise ValueError(f"--error is a share of the rows, such as 0.05 or 5%, and not {max(options.error):g}.")
    result: Any
    if options.progressive:
        result = fasttree.progressive_sample(estimator, examples.inputs, examples.target)
        curve, lines = result.curve, [repr(result), ""]
    else:
        result = fasttree.learning_curve(estimator, examples.inputs, examples.target)
        curve, lines = result, []
    sizes = [times * len(examples.target) for times in DEFAULT_MULTIPLES]
    lines.append(repr(curve))
    if curve.can_forecast or options.rows or options.error:
        lines += ["", *(describe_error_at(curve, size) for size in options.rows or sizes)]
        lines += [describe_rows_for(curve, error) for error in options.error]
    if options.plot is not None:
        write_atomically(options.plot, _draw(result, max(options.rows or sizes), options.plot.suffix[1:].lower()))
        notes.append(f"Drawn in {options.plot}.")
    if options.output is not None:
        fasttree.save(result.model, options.output)
        notes.append(f"Saved as {options.output}.")
    tell(*notes)
    print("\n".join(lines))
