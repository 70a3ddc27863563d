"""`fasttree treatments`."""

import io
from argparse import Namespace
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa

from fasttree.cli.csv_output import as_cells, csv_pieces
from fasttree.cli.mining import in_shell_words, match_names, open_mined_table, settings_of
from fasttree.cli.output import check_output, count, tell, write_result
from fasttree.cli.training import Examples
from fasttree.data.schema import plain_label
from fasttree.io.contents import file_error, quoted
from fasttree.io.table import find_columns
from fasttree.mining.treatment_results import Treatments
from fasttree.mining.treatments import find_treatments
from fasttree.model.saved_file import write_atomically

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_TRUTHS = {"true": True, "false": False}


def _check_plot(path: Path, options: Namespace) -> None:
    check_output(path, [options.file])
    if path.suffix.lower() not in _PLOT_SUFFIXES or path == options.output:
        raise ValueError(f"--plot needs a file of its own that ends in {', '.join(_PLOT_SUFFIXES)}, not {path}.")
    if find_spec("matplotlib") is None:
        raise ValueError("--plot needs matplotlib: pip install matplotlib")


def _save_plot(found: Treatments, path: Path) -> None:
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    figure, image = found.plot().figure, io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower(), dpi=150)
    pyplot.close(figure)
    write_atomically(path, image.getvalue())


def _as_csv(found: Treatments) -> Iterable[str]:
    frame = found.to_frame()
    columns = [pa.array(series.tolist()) for _, series in frame.items()]
    return csv_pieces(list(frame), [as_cells(cells) if cells.type == pa.string() else cells for cells in columns])


def run(options: Namespace) -> None:
    check_output(options.output, [options.file])
    if options.plot is not None:
        _check_plot(options.plot, options)
    contents = open_mined_table(options)
    frame = contents.frame
    name = frame.columns[-1] if options.target is None else find_columns(contents, [options.target])[0]
    examples = Examples.labelled(contents, frame, frame.pop(name))
    labels = [plain_label(label) for label in examples.target.unique()]
    order = match_names(options.order, labels)
    if examples.target.dtype.kind == "b":
        order = [_TRUTHS.get(str(label).lower(), label) for label in order]
    if not set(labels) <= set(order):
        shown = ", ".join(map(quoted, labels[:12])) + f" and {len(labels) - 12:,} more" * (len(labels) > 12)
        raise file_error(
            options.file, f"list every class in --order, from worst to best. They are {shown}.", None, name
        )
    with in_shell_words(options):
        found = find_treatments(examples.inputs, examples.target, order, **settings_of(options))
    if options.plot is not None:
        _save_plot(found, options.plot)
    write_result(_as_csv(found) if options.format == "csv" else [found.to_text(), "\n"], options.output)
    proof = "Proven best." if found.is_proven else "Not proven best: raise --max-nodes."
    size = f"{count(frame.shape[1], 'column')} and {count(len(examples.target), 'row')}"
    tell(*contents.notes, f"Treatments for {quoted(name)} from {size}. {proof}")
