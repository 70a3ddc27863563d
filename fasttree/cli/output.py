"""Results go to standard output or a file, and all else to standard error."""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path


def tell(*messages: str) -> None:
    """One line for each. Commands keep their notes until the work has succeeded, so that a mistake is the only line."""
    for message in messages:
        print(" ".join(message.splitlines()), file=sys.stderr)


def count(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{plural * (number != 1)}"


def check_output(output: Path | None, inputs: Collection[Path]) -> None:
    """Refuse, before the work is done, a file that cannot be made or that the command reads."""
    if output is None:
        return
    if output.is_dir():
        raise ValueError(f"{output} is a folder. Give -o the name of a file.")
    if not output.parent.is_dir():
        raise ValueError(f"{output} cannot be written, since there is no folder {output.parent}.")
    if any(path.is_dir() and output.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise ValueError(f"{output} is inside a folder that this command reads. Give -o a name outside it.")
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise ValueError(f"{output} is an input of this command, and would be lost. Give -o another name.")


def write_result(pieces: Iterable[str], output: Path | None) -> None:
    if output is None:
        sys.stdout.writelines(pieces)
    else:
        from fasttree.model.saved_file import write_atomically

        write_atomically(output, (piece.encode() for piece in pieces))
