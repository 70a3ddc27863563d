"""`fasttree itemsets`."""

from argparse import Namespace
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from fasttree.cli.csv_output import ROWS_A_PIECE, as_cells, csv_pieces
from fasttree.cli.mining import absent_values, in_shell_words, read_mined_file, settings_of
from fasttree.cli.output import check_output, count, tell, write_result
from fasttree.export.wording import describe_label
from fasttree.mining.collection import Itemsets
from fasttree.mining.itemsets import frequent_itemsets


def _pieces(found: Itemsets) -> Iterator[str]:
    labels = pa.array([describe_label(label) for label in found.labels], pa.string())
    for start in range(0, max(len(found), 1), ROWS_A_PIECE):
        starts, counts = found.starts[start : start + ROWS_A_PIECE + 1], found.counts[start : start + ROWS_A_PIECE]
        sets = pa.LargeListArray.from_arrays(starts - starts[0], labels.take(found.items[starts[0] : starts[-1]]))
        columns = [pa.array(counts / found.n_baskets), pa.array(counts), as_cells(pc.binary_join(sets, ", "))]
        pieces = csv_pieces(["support", "count", "itemsets"], columns)
        header = next(pieces)
        yield from pieces if start else [header, *pieces]


def run(options: Namespace) -> None:
    check_output(options.output, [options.file])
    with in_shell_words(options):
        data, notes = read_mined_file(options)
        found = frequent_itemsets(data, absent=absent_values(options), **settings_of(options))
    write_result(_pieces(found.sorted()), options.output)
    tell(*notes, f"Found {count(len(found), 'itemset')} in {count(found.n_baskets, 'basket')}.")
