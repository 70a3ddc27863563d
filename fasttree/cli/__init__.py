"""The `fasttree` command."""

import argparse
from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="fasttree", description="Learn small, readable models from large tables.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="learn, print and time a tree on generated data")
    parser.parse_args(arguments)
    from fasttree.cli.demo import run_demo

    run_demo()
    return 0
