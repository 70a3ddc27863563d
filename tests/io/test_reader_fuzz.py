"""Damaged files give a frame or a placed error, and random sound ones give back what was written.

FASTTREE_FUZZ multiplies the number of cases.
"""

import csv
import io
import os
import random

import pytest

from fasttree import read_table
from fasttree.io.contents import FileError

N_CASES = 150 * int(os.environ.get("FASTTREE_FUZZ", "1"))
SEEDS = {
    "f.arff": b"@relation r\n@attribute x real [0,1]\n@attribute 'c d' {a,'b\\'c'}\n@attribute s string\n"
    b"@attribute d date 'dd MMM yy HH:mm Z'\n@data\n1.5,a,'u v','01 Jan 24 10:00 +0100',{2}\n"
    b"% note\n{0 1e3,2 w}\n?,?,?,?\n",
    "f.csv": b'Title\nn,x,s,d,b\n1,2.5,"u,""v",31/01/2024,true\n007,"1,234.5",w,1/2/2024 10:00,\n3,?,w,,FALSE\n',
    "f.txt": b"n;x;d\r\n1;2,5;2024-01-31\r\n2;1.234,5;2024-02-01T10:00:00\r\n;;\r\n",
    "f.names": b"yes, no.\nx: continuous. | note\nc: a, b\\,c.\ni: ignore.\n",
    "f.data": b"1.5, a, 1, yes.\n?, b\\,c, 2, no | note\n",
}
PIECES = [bytes([byte]) for byte in b"\n\r\t\0\xff ,;:.'\"\\{}%|?#-+019eZy"]
PIECES += [b"@data", b"@attribute", b"9" * 25, b"sep=", "\u2212\u00b2\u0663".encode(), b'""', b"NA", b"Total"]


def damage(data, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(data) + 1)
        stop = start + rng.choice([0, 0, 1, 1, 3, 20, len(data)])
        data = (
            data[:start]
            + rng.choice([b"", rng.choice(PIECES), data[rng.randrange(len(data) + 1) :][:12]])
            + data[stop:]
        )
    return data


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SEEDS)
def test_damaged_files(write, name):
    rng, outcomes = random.Random(0), set()
    for other, data in SEEDS.items():
        write(data, other)
    for _ in range(N_CASES):
        path = write(damage(SEEDS[name], rng), name)
        try:
            read_table(path, return_weights=True)
            outcomes.add("read")
        except FileError as error:
            outcomes.add("refused" if str(path.parent) in str(error) else str(error))
    assert outcomes == {"read", "refused"}


def random_rows(rng):
    def cell():
        return "k" + "".join(rng.choices("ab ,;\t|\n\r'\"\\{}%?é", k=rng.randint(0, 5))) + "z"

    width = rng.randint(2, 4)
    return [[f"c{i}" for i in range(width)]] + [[cell() for _ in range(width)] for _ in range(rng.randint(1, 6))]


def test_random_csv_comes_back(write):
    rng = random.Random(0)
    for _ in range(N_CASES):
        rows, stream = random_rows(rng), io.StringIO()
        csv.writer(
            stream, delimiter=rng.choice(",;\t"), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        ).writerows(rows)
        frame = read_table(write(stream.getvalue()))
        assert [frame.columns.tolist(), *frame.to_numpy().tolist()] == rows


def test_random_arff_comes_back(write):
    rng = random.Random(0)
    escapes = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"})
    for _ in range(N_CASES):
        names, *rows = random_rows(rng)
        words = [[f"'{cell.translate(escapes)}'" for cell in row] for row in rows]
        lines = ["@relation r"]
        for name, *levels in zip(names, *words, strict=True):
            lines.append(f"@attribute {name} " + rng.choice(["string", "{" + ",".join(levels) + "}"]))
        lines.append("@data")
        for row in words:
            lines.append(
                rng.choice([", ".join(row), "{" + ",".join(f"{i} {word}" for i, word in enumerate(row)) + "}"])
            )
        assert read_table(write("\n".join(lines), "f.arff")).to_numpy().tolist() == rows
