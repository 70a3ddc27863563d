"""The `fasttree` command. Nothing heavy is imported until the arguments have been parsed."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from fasttree.cli.arguments import parse_arguments
from fasttree.cli.output import tell

# What a shell reports for a program that SIGINT or SIGPIPE has ended.
INTERRUPTED, PIPE_CLOSED = 130, 141


def _run(arguments: Sequence[str] | None) -> None:
    try:
        options = parse_arguments(arguments)
        if options.command == "demo":
            import_module("fasttree.cli.demo").run_demo()
        else:
            import_module(f"fasttree.cli.{options.command}").run(options)
    finally:
        sys.stdout.flush()


def _discard_output() -> None:
    """Or Python would fail again, aloud, as it flushes on its way out."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    try:
        _run(arguments)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return PIPE_CLOSED
    except OSError as error:
        tell(f"fasttree: error: {error.filename}: {error.strerror}" if error.filename else f"fasttree: error: {error}")
        if not error.filename:
            _discard_output()
    except MemoryError:
        tell("fasttree: error: there is not enough memory for this table.")
    except (ValueError, TypeError) as error:  # how the library refuses bad data and parameters
        tell(f"fasttree: error: {error}")
    else:
        return 0
    return 1
