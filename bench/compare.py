"""Compare a benchmark run with a stored one, by ratio to the peers: `python bench/compare.py OLD NEW`.

Both are results of bench/sweep.py or of `pytest bench`. Ratios carry over between machines better than times do.
The exit status is 1 if any case has fallen by more than the tolerance.
"""

import argparse
import json
import sys
from pathlib import Path


def read_ratios(path):
    return {name: case["ratio"] for name, case in json.loads(path.read_text()).items() if case["ratio"]}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--tolerance", type=float, default=0.2, help="the share by which a ratio may fall")
    options = parser.parse_args(arguments)
    old, new = read_ratios(options.old), read_ratios(options.new)
    changes = {name: new[name] / old[name] - 1 for name in old if name in new}
    if not changes:
        parser.error("the two runs have no case in common")
    for name in sorted(changes, key=changes.get):
        mark = "  SLOWER" * (changes[name] < -options.tolerance)
        print(f"{changes[name]:+5.0%}  {old[name]:7.2f}x -> {new[name]:7.2f}x  {name}{mark}")
    print(f"{len(changes)} cases compared, {len(old) - len(changes)} only stored, {len(new) - len(changes)} only new")
    return int(min(changes.values()) < -options.tolerance)


if __name__ == "__main__":
    sys.exit(main())
