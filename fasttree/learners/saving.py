"""Estimators to and from files."""

import inspect
import math
import os
import reprlib
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

import fasttree
from fasttree.learners.tree_estimator import TreeEstimator
from fasttree.model.saved_fields import read_fields, read_typed, require
from fasttree.model.saved_file import decode_file, encode_file, read_bytes, write_atomically
from fasttree.model.saved_reports import read_risk_table, read_size_path, write_risk_table, write_size_path
from fasttree.model.saved_schema import read_classes, read_schema, write_schema
from fasttree.model.saved_tree import read_tree, write_tree
from fasttree.model.saved_values import read_value, write_value

MODULES = fasttree._MODULES | {"RevisedRulesClassifier": "learners.revision"}


def find_estimator(name: str) -> type[TreeEstimator] | None:
    """The class that a file may name. Only its own module is imported."""
    if not MODULES.get(name, "").startswith("learners."):
        return None
    found = getattr(import_module(f"fasttree.{MODULES[name]}"), name)
    return found if isinstance(found, type) and issubclass(found, TreeEstimator) else None


class Part(NamedTuple):
    """The fitted attribute `NAME_`, which the file holds in the field `NAME`."""

    name: str
    write: Callable[[Any], Any]  # takes the model
    read: Callable[[Any, Any], Any]  # takes the field's value, and the model with its earlier parts set


def _n_classes(model: Any) -> int | None:
    return len(model.classes_) if isinstance(model, ClassifierMixin) else None


_SCHEMA = Part("schema", lambda model: write_schema(model.schema_), lambda value, _: read_schema(value))
_CLASSES = Part("classes", lambda model: write_value(model.classes_, "classes"), lambda value, _: read_classes(value))
_TREE = Part(
    "tree",
    lambda model: write_tree(model.tree_, model.schema_),
    lambda value, model: read_tree(value, "tree", model.schema_, _n_classes(model)),
)
# An estimator has one of these if it has the method of that name.
_REPORTS = (
    Part(
        "size_path",
        lambda model: write_size_path(model.size_path_, model.schema_),
        lambda value, model: read_size_path(value, model.schema_, _n_classes(model)),
    ),
    Part(
        "risk_table",
        lambda model: write_risk_table(model.risk_table_),
        lambda value, model: read_risk_table(value, model.tree_, len(model.classes_)),
    ),
)


def _parts_of(estimator: type[TreeEstimator]) -> list[Part]:
    classes = [_CLASSES] if issubclass(estimator, ClassifierMixin) else []
    return [_SCHEMA, *classes, _TREE, *(part for part in _REPORTS if hasattr(estimator, part.name))]


def _saved_parameters(estimator: type[TreeEstimator]) -> dict[str, inspect.Parameter]:
    left_out = getattr(estimator, "_unsaved_parameters", ())
    return {
        name: item for name, item in sorted(inspect.signature(estimator).parameters.items()) if name not in left_out
    }


def _write_values(model: Any, names: Any) -> dict[str, Any]:
    return {name: write_value(getattr(model, name), name) for name in names}


def _write_model(model: TreeEstimator) -> dict[str, Any]:
    estimator = type(model)
    content = {"estimator": estimator.__name__, "parameters": _write_values(model, _saved_parameters(estimator))}
    content |= {part.name: part.write(model) for part in _parts_of(estimator)}
    if model._saved_attributes:
        content["attributes"] = _write_values(model, model._saved_attributes)
    return content


def _construct(estimator: type[TreeEstimator], parameters: dict[str, Any]) -> TreeEstimator:
    """A parameter that was added after the file was written keeps its default."""
    known, name = _saved_parameters(estimator), estimator.__name__
    for key in parameters:
        require(key in known, f"{name} has no parameter {reprlib.repr(key)} in this release. A newer one may")
    for key, parameter in known.items():
        require(key in parameters or parameter.default is not parameter.empty, f"parameters lacks the field {key!r}")
    return estimator(**{key: read_value(value, key) for key, value in parameters.items()})


def _mark_weighted_trees(model: TreeEstimator) -> None:
    """Version 1 has no `is_weighted`. But relative weights sum to the effective rows, which are fewer than the rows."""
    root_weights, class_weight = model.tree_.class_weights[0], getattr(model, "class_weight", None)
    drops_a_class = isinstance(class_weight, dict) and 0 in class_weight.values()
    if drops_a_class or not math.isclose(root_weights.sum(), model.tree_.n_rows[0]):
        model._set_trees(*(replace(tree, is_weighted=True) for tree in (model.tree_, *model._path_trees())))


def _read_model(content: dict[str, Any], version: int) -> Any:
    name = read_typed(content.get("estimator"), "estimator", str)
    estimator = find_estimator(name)
    if estimator is None:
        raise ValueError(f"this release has no estimator {reprlib.repr(name)}. A newer one may")
    parts, attributes = _parts_of(estimator), estimator._saved_attributes
    fields = ["estimator", "parameters", *(part.name for part in parts)] + ["attributes"] * bool(attributes)
    read_fields(content, "the file", fields)
    model = _construct(estimator, read_typed(content["parameters"], "parameters", dict))
    for part in parts:
        setattr(model, f"{part.name}_", part.read(content[part.name], model))
    for key, value in read_fields(content.get("attributes", {}), "attributes", attributes).items():
        setattr(model, key, read_value(value, key))
    if version < 2:
        _mark_weighted_trees(model)
    return model


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model as JSON. The file is replaced whole, or left as it was."""
    model = model.to_local() if hasattr(model, "to_local") else model
    if find_estimator(type(model).__name__) is not type(model):
        raise TypeError(
            f"save takes one of fasttree's own classifiers or regressors and then a path, not a {type(model).__name__}."
        )
    check_is_fitted(model)
    try:
        data = encode_file(_write_model(model))
        _read_model(*decode_file(data))  # a file that would not open must not replace one that does
        write_atomically(Path(path), data)
    except ValueError as error:
        raise ValueError(f"Cannot save to {path}: {error}.") from None


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. Nothing in the file is run. A damaged or newer file raises ValueError."""
    try:
        return _read_model(*decode_file(read_bytes(Path(path))))
    except RecursionError:
        raise ValueError(f"Cannot load {path}: it is nested too deeply.") from None
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {error}.") from None
