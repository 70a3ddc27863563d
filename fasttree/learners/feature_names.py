"""Constructed features in words."""

from collections.abc import Collection

from fasttree.construction.expressions import Expression, Operator
from fasttree.data.schema import Schema
from fasttree.export.wording import describe_condition, describe_label, one_line
from fasttree.model.node_tests import Condition


def _name_condition(condition: Condition, schema: Schema, bit_columns: Collection[int]) -> str:
    name = one_line(schema.name(condition.column))
    if condition.with_missing:
        return f"({describe_condition(condition, schema)})"
    if condition.column in bit_columns and 0 <= condition.threshold < 1:
        return name if condition.negated else f"not {name}"
    if condition.codes is not None and len(condition.codes) == 1:
        return f"{name} is {describe_label(schema.categories[condition.column].labels[condition.codes[0] - 1])}"
    return describe_condition(condition, schema)


def name_feature(feature: Expression, schema: Schema, bit_columns: Collection[int]) -> str:
    """A column that held only 0 and 1 stands for itself, as in "(a and not b)"."""
    if feature.condition:
        return _name_condition(feature.condition, schema, bit_columns)
    operator = feature.operator
    parts = [name_feature(operand, schema, bit_columns) for operand in feature.operands]
    parts += [one_line(schema.name(column)) for column in feature.columns]
    if operator is Operator.NOT:
        return f"not {parts[0]}"
    if feature.is_conjunction or feature.is_disjunction:
        return f"({(' and ' if feature.is_conjunction else ' or ').join(parts)})"
    if operator is Operator.AT_LEAST:
        return f"(at least {feature.m} of: {', '.join(parts)})"
    return f"{operator}({', '.join(parts)})" if operator.isalpha() else f"({f' {operator} '.join(parts)})"
