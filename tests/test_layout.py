"""Imports point one way."""

import ast
from pathlib import Path

import pytest

import fasttree

ROOT = Path(fasttree.__file__).parent
# A package may import from those on earlier lines.
LAYERS = [
    ["kernels"],
    ["data"],
    ["model"],
    ["growth", "export", "io"],
    ["classic", "linear", "construction", "extraction"],
    ["learners"],
    ["mining", "curves", "dask"],
    ["cli"],
]
LEVELS = {package: level for level, packages in enumerate(LAYERS) for package in packages}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        else:
            names = [f"{node.module}.{alias.name}" for alias in node.names] if isinstance(node, ast.ImportFrom) else []
        for top, *rest in (name.split(".") for name in names):
            if top == "fasttree" and rest and rest[0] in LEVELS:
                yield rest[0], rest[-1]


def test_every_package_has_a_layer():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == set(LEVELS)


@pytest.mark.parametrize("package", LEVELS)
def test_imports_point_down_and_take_no_private_name(package):
    faults = [
        f"{path.name} imports {name} from {other}"
        for path in (ROOT / package).glob("*.py")
        for other, name in imported_packages(path)
        if other != package and (LEVELS[other] >= LEVELS[package] or name.startswith("_"))
    ]
    assert not faults
