import gzip

import pandas as pd
import pytest

from fasttree import read_baskets

BASKETS = [["whole milk", "bread"], ["bread", "jam", "café"], ["tea"], ["jam", "whole milk"], ["bread", "tea", "jam"]]
PADDED = pd.DataFrame([dict(enumerate(basket)) for basket in BASKETS])
PAIRS = [(number, item) for number, basket in enumerate(BASKETS, 1) for item in basket]


def lines(separator, form="{}", rows=BASKETS):
    return "".join(separator.join(form.format(item) for item in row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(contents, name="baskets.txt", **options):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_baskets(tmp_path / name, **options)

    return read


FORMS = {
    "commas": lines(","),
    "commas and spaces": lines(", "),
    "semicolons": lines(";"),
    "tabs": lines("\t"),
    "bars": lines("|"),
    "quotes": lines(", ", '"{}"'),
    "spaces and quotes": lines("  ", '"{}"'),
    "mark and CRLF": "\ufeff" + lines(",").replace("\n", "\r\n"),
    "CR": lines(",").replace("\n", "\r").rstrip(),
    "blank lines": "\n" + lines(",").replace("\n", "\n \n,,\n"),
    "comments": "# sales\n# of May\n" + lines(","),
    "separator line": "sep=;\n" + lines(";"),
    "padded": PADDED.to_csv(index=False, header=False, na_rep="NA"),
    "pandas": PADDED.to_csv(),
    "pandas without index": PADDED.to_csv(index=False),
    "numbered header": "Item 1,Item 2,Item 3\n" + lines(","),
    "identifiers": "TID,Items\n" + lines(",", rows=[[f"T{i}", *basket] for i, basket in enumerate(BASKETS)]),
    "lists in cells": pd.DataFrame({"order_id": range(5), "items": BASKETS}).to_csv(index=False),
    "quoted lines": "".join(f'"{line}"\n' for line in lines(",").splitlines()),
    "printed lists": "\n".join(map(str, BASKETS)),
    "pairs": lines(",", rows=PAIRS),
    "pairs with a header": lines(";", rows=[("Beleg", "Ware"), *PAIRS]),
    "pairs, item first": lines("\t", rows=[("Product", "Order No"), *(pair[::-1] for pair in PAIRS)]),
    "pairs among columns": lines(",", rows=[("Date", "Transaction", "Item"), *(("May", *pair) for pair in PAIRS)]),
    "titles": "May sales,\n,\nTransaction,Item\n" + lines(",", rows=PAIRS),
    "joined files": lines(",", rows=[("id", "item"), *PAIRS[:5], ("id", "item"), *PAIRS[5:]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_baskets(read, form):
    assert read(FORMS[form]) == BASKETS
    assert read(gzip.compress(FORMS[form].encode()), "baskets.csv.gz") == BASKETS


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("1 2 30 \n2\t-4\n", {"separator": " "}, [[1, 2, 30], [2, -4]]),
        ("1 2 30 \n2\t4\n", {}, [[1, 2, 30], [2, 4]]),
        ("1.0,2.0,3.0\n2.0,,\n", {}, [[1, 2, 3], [2]]),
        ("007 7 8\n7\n", {}, [["007", "7", "8"], ["7"]]),
        ("milk 1,5%;tea\ntea;jam\n", {}, [["milk 1,5%", "tea"], ["tea", "jam"]]),
        ('"a,b",12" pizza,"say ""hi"""\n', {}, [["a,b", '12" pizza', 'say "hi"']]),
        ("a,b\na,c\nb,c\nc,d\na,d\n", {}, [list("ab"), list("ac"), list("bc"), list("cd"), list("ad")]),
        ("1 2\n2 5\n1 3\n", {"layout": "pairs"}, [[2, 3], [5]]),
        ("1 2 3\n2 5\n", {"layout": "labelled"}, [[2, 3], [5]]),
        ("who,n,what\nx,1,a\ny,2,\nx,1,b\n", {"columns": ("Who", "what")}, [["a", "b"], []]),
        ("id,item\nid,jam\n", {"header": False, "layout": "baskets"}, [["id", "item"], ["id", "jam"]]),
    ],
)
def test_items_and_options(read, text, options, expected):
    assert read(text, **options) == expected


def test_slips_of_case_are_one_item_with_a_warning(read):
    with pytest.warns(UserWarning, match="'Milk' differs from 'milk'"):
        assert read("milk,tea,jam\nMilk\nmilk\n") == [["milk", "tea", "jam"], ["milk"], ["milk"]]


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        (" \n", {}, "empty"),
        (",,\n,\n", {}, "no baskets"),
        ("a,b\ncaf\xe9".encode("latin-1"), {}, "line 2: this is not UTF-8"),
        ("a b".encode("utf-16"), {}, "not UTF-8"),
        ('a,b\n"c,d\ne,f\n', {}, "line 2: a quote is not closed"),
        ('a,b\nc,"d', {}, "line 2: a quote is not closed"),
        ("1 2\n1 3\n2 3\n2 4\n3 4\n", {}, "'pairs' or 'baskets'"),
        ("a b c\n" * 20 + "d 1,5l\n", {}, "separator is unclear"),
        ("milk,tea,jam\n" + "0,1,1\n1,0,1\n" * 3, {}, "read_table"),
        ("id,item\n1,a\n,b\n", {}, "line 3, column 1: the row has no transaction"),
        ("id,item\n1,a\nNA,b\n", {}, "line 3, column 1"),
        ("id,item\n", {}, "only the header"),
        ("id,item\n1,a\n1,b,c\n", {}, "line 3: the row has more than 2 values"),
        ("Invoice,StockCode,Description\n1,7,jam\n", {}, "name the columns"),
        ("id,item\n1,a\n", {"columns": ("id", "sku")}, "no column 'sku'"),
        ("a b", {"separator": ", "}, "one character"),
        ("a b", {"layout": "wide"}, "layout must be"),
    ],
)
def test_faults_are_named(read, contents, options, message):
    with pytest.raises(ValueError, match=message):
        read(contents, **options)


@pytest.mark.parametrize(
    ("name", "shape"), [("chess.dat", (3196, 75)), ("mushroom.dat.gz", (8124, 119)), ("retail.dat.gz", (88162, 16470))]
)
def test_fimi_files(data_folder, name, shape):
    path = data_folder / "baskets" / name
    with (gzip.open if name.endswith(".gz") else open)(path, "rb") as file:
        expected = [list(map(int, line.split())) for line in file]
    assert read_baskets(path) == expected
    assert (len(expected), len(set().union(*expected))) == shape
