"""The learners that the shell offers, and their parameters."""

import ast
from enum import StrEnum
from importlib.util import find_spec
from typing import Any

import fasttree


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


# The first learner is the default.
LEARNERS = {
    "mofn": {Task.CLASSIFICATION: "MofNTreeClassifier", Task.REGRESSION: "MofNTreeRegressor"},
    "id2of3": {Task.CLASSIFICATION: "ID2of3Classifier"},
    "checklist": {Task.CLASSIFICATION: "ChecklistClassifier"},
    "xofn": {Task.CLASSIFICATION: "XofNTreeClassifier"},
    "id3": {Task.CLASSIFICATION: "ID3Classifier"},
    "c45": {Task.CLASSIFICATION: "C45Classifier"},
    "part": {Task.CLASSIFICATION: "PARTClassifier"},
    "greedy3": {Task.CLASSIFICATION: "Greedy3Classifier"},
    "aq": {Task.CLASSIFICATION: "AQClassifier"},
    "version-space": {Task.CLASSIFICATION: "VersionSpaceClassifier"},
    "m5": {Task.REGRESSION: "M5Regressor"},
    "linear": {Task.REGRESSION: "M5LinearRegressor"},
    "lms": {Task.REGRESSION: "LMSRegressor"},
}
SET_BY_THE_SHELL = {"categorical_features"}


def read_signature(estimator: str) -> dict[str, Any]:
    """An estimator's keywords and defaults. They come from its source, since importing it takes a second."""
    spec: Any = find_spec(f"fasttree.{fasttree._MODULES[estimator]}")
    body = ast.parse(spec.loader.get_source(spec.name)).body
    body = next(node.body for node in body if isinstance(node, ast.ClassDef) and node.name == estimator)
    given = next(node.args for node in body if isinstance(node, ast.FunctionDef) and node.name == "__init__")
    return {
        keyword.arg: ast.literal_eval(default)
        for keyword, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)
        if default is not None and keyword.arg not in SET_BY_THE_SHELL
    }


def all_parameters() -> dict[str, dict[str, Any]]:
    """For each parameter, its default in each learner that has it."""
    defaults: dict[str, dict[str, Any]] = {}
    for learner, estimators in LEARNERS.items():
        for estimator in estimators.values():
            for name, default in read_signature(estimator).items():
                defaults.setdefault(name, {}).setdefault(learner, default)
    return defaults


def option_of(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def make_estimator(learner: str, task: Task, parameters: dict[str, Any]) -> Any:
    estimator = LEARNERS[learner][task]
    known = read_signature(estimator)
    for name in parameters:
        if name not in known:
            options = ", ".join(map(option_of, known))
            raise ValueError(f"the learner {learner} has no {option_of(name)} for {task}. It takes {options}.")
    return getattr(fasttree, estimator)(**parameters)
