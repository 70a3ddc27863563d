"""Estimators to and from files."""

import os
import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.utils.validation import check_is_fitted

from fasttree.learners.checklist import ChecklistClassifier
from fasttree.learners.id2of3 import ID2of3Classifier
from fasttree.learners.mofn_classifier import MofNTreeClassifier
from fasttree.model.saved_fields import read_fields, read_typed, require
from fasttree.model.saved_file import decode_file, encode_file, read_bytes, write_atomically
from fasttree.model.saved_reports import read_risk_table, read_size_path, write_risk_table, write_size_path
from fasttree.model.saved_schema import read_classes, read_schema, write_schema
from fasttree.model.saved_tree import read_tree, write_tree
from fasttree.model.saved_values import read_value, write_value


class Part(NamedTuple):
    """A fitted attribute, and the field of the file that holds it."""

    field: str
    attribute: str
    write: Callable[[Any], Any]
    read: Callable[[Any, Any], Any]  # takes the field's value, and the model with its earlier parts set


_TREE_CLASSIFIER = (
    Part("schema", "schema_", write_schema, lambda value, _: read_schema(value)),
    Part("classes", "classes_", lambda classes: write_value(classes, "classes"), lambda value, _: read_classes(value)),
    Part(
        "tree", "tree_", write_tree, lambda value, model: read_tree(value, "tree", model.schema_, len(model.classes_))
    ),
)
_SIZE_PATH = Part(
    "size_path",
    "size_path_",
    write_size_path,
    lambda value, model: read_size_path(value, model.schema_, len(model.classes_)),
)
_RISK_TABLE = Part(
    "risk_table",
    "risk_table_",
    write_risk_table,
    lambda value, model: read_risk_table(value, model.tree_, len(model.classes_)),
)

SAVEABLE: dict[type[Any], tuple[Part, ...]] = {
    ID2of3Classifier: _TREE_CLASSIFIER,
    MofNTreeClassifier: (*_TREE_CLASSIFIER, _SIZE_PATH),
    ChecklistClassifier: (*_TREE_CLASSIFIER, _RISK_TABLE),
}
_BY_NAME = {estimator.__name__: estimator for estimator in SAVEABLE}


def _write_model(model: Any) -> dict[str, Any]:
    parameters = {name: write_value(value, name) for name, value in model.get_params(deep=False).items()}
    state = {part.field: part.write(getattr(model, part.attribute)) for part in SAVEABLE[type(model)]}
    return {"estimator": type(model).__name__, "parameters": parameters, **state}


def _read_model(content: dict[str, Any]) -> Any:
    name = read_typed(content.get("estimator"), "estimator", str)
    require(name in _BY_NAME, f"this release has no estimator {reprlib.repr(name)}. A newer one may")
    model, parts = _BY_NAME[name](), SAVEABLE[_BY_NAME[name]]
    read_fields(content, "the file", ["estimator", "parameters", *(part.field for part in parts)])
    # A parameter that was added after the file was written keeps its default.
    known = model.get_params(deep=False)
    for key, value in read_typed(content["parameters"], "parameters", dict).items():
        require(key in known, f"{name} has no parameter {reprlib.repr(key)} in this release. A newer one may")
        setattr(model, key, read_value(value, key))
    for part in parts:
        setattr(model, part.attribute, part.read(content[part.field], model))
    return model


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model as JSON. The file is replaced whole, or left as it was."""
    if type(model) not in SAVEABLE:
        raise TypeError(f"save takes a fitted {' or '.join(_BY_NAME)} and then a path, not a {type(model).__name__}.")
    check_is_fitted(model)
    try:
        data = encode_file(_write_model(model))
        _read_model(decode_file(data))  # a file that would not open must not replace one that does
        write_atomically(Path(path), data)
    except ValueError as error:
        raise ValueError(f"Cannot save to {path}: {error}.") from None


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. Nothing in the file is run. A damaged or newer file raises ValueError."""
    try:
        return _read_model(decode_file(read_bytes(Path(path))))
    except RecursionError:
        raise ValueError(f"Cannot load {path}: it is nested too deeply.") from None
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {error}.") from None
