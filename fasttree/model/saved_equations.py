"""The linear models in a tree's leaves, as JSON."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.schema import Kind, Schema
from fasttree.model.equations import Equations, Term
from fasttree.model.node_tests import offsets_of
from fasttree.model.saved_conditions import TIMES, count_labels, has_kind, read_code_lists
from fasttree.model.saved_fields import MOST_BYTES, read_array, read_fields, read_finite, require, write_array


def write_equations(equations: Equations) -> dict[str, Any]:
    terms = equations.terms
    return {
        "terms": {
            "column": [int(term.column) for term in terms],
            "codes": [list(map(int, term.codes)) for term in terms if term.codes is not None],
            "fill": [float(term.fill) for term in terms],
        },
        "intercepts": write_array(equations.intercepts),
        "n": write_array(np.diff(equations.starts)),
        "term_indexes": write_array(equations.term_indexes),
        "coefficients": write_array(equations.coefficients),
        "fills": {"column": list(map(int, equations.fills)), "value": list(map(float, equations.fills.values()))},
    }


def _read_columns(value: Any, name: str, schema: Schema) -> NDArray[np.int32]:
    return read_array(value, f"{name}.column", np.int32, None, 0, schema.n_columns - 1)


def _read_terms(value: Any, name: str, schema: Schema) -> tuple[Term, ...]:
    fields = read_fields(value, name, ["column", "codes", "fill"])
    columns = _read_columns(fields["column"], name, schema)
    is_category = has_kind(columns, schema, Kind.CATEGORY)
    n_labels = count_labels(columns[is_category], schema)
    read_code_lists(fields["codes"], f"{name}.codes", n_labels)
    require(n_labels.sum() <= 8 * MOST_BYTES, f"{name}.codes would take more than {MOST_BYTES:,} bytes")
    fills, code_lists = read_finite(fields["fill"], f"{name}.fill", columns.shape), iter(fields["codes"])
    return tuple(
        Term(column, tuple(next(code_lists)) if has_codes else None, fill)
        for column, has_codes, fill in zip(columns.tolist(), is_category.tolist(), fills.tolist(), strict=True)
    )


def _read_fills(value: Any, name: str, schema: Schema) -> dict[int, float]:
    fields = read_fields(value, name, ["column", "value"])
    columns = _read_columns(fields["column"], name, schema)
    values = read_finite(fields["value"], f"{name}.value", columns.shape)
    is_category = has_kind(columns, schema, Kind.CATEGORY)
    codes, n_labels = values[is_category], count_labels(columns[is_category], schema)
    require(np.all((codes >= 1) & (codes <= n_labels) & (codes % 1 == 0)), f"one of {name} is not a category's code")
    require(np.all(np.abs(values[has_kind(columns, schema, *TIMES)]) < 2.0**63), f"one of {name} is no possible time")
    fills = dict(zip(columns.tolist(), values.tolist(), strict=True))
    require(len(fills) == len(columns), f"{name}.column has a repeat")
    return fills


def read_equations(value: Any, name: str, is_split: NDArray[np.bool_], schema: Schema) -> Equations:
    fields = read_fields(value, name, ["terms", "intercepts", "n", "term_indexes", "coefficients", "fills"])
    terms = _read_terms(fields["terms"], f"{name}.terms", schema)
    sizes = read_array(fields["n"], f"{name}.n", np.int64, is_split.shape, 0, len(terms))
    require(not sizes[is_split].any(), f"{name}.n must be 0 at a node that is not a leaf")
    shape = (int(sizes.sum()),)
    return Equations(
        terms,
        read_finite(fields["intercepts"], f"{name}.intercepts", is_split.shape),
        offsets_of(sizes),
        read_array(fields["term_indexes"], f"{name}.term_indexes", np.int32, shape, 0, len(terms) - 1),
        read_finite(fields["coefficients"], f"{name}.coefficients", shape),
        _read_fills(fields["fills"], f"{name}.fills", schema),
    )
