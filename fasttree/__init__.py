"""Small, readable models from large tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fasttree.export.explanation import explain as explain
    from fasttree.export.graphviz import export_graphviz as export_graphviz
    from fasttree.export.html import export_html as export_html
    from fasttree.export.plot import plot_tree as plot_tree
    from fasttree.export.python import export_python as export_python
    from fasttree.export.rules import export_rules as export_rules
    from fasttree.export.sql import export_sql as export_sql
    from fasttree.export.text import export_text as export_text
    from fasttree.io.table import read_table as read_table
    from fasttree.learners.checklist import ChecklistClassifier as ChecklistClassifier
    from fasttree.learners.id2of3 import ID2of3Classifier as ID2of3Classifier
    from fasttree.learners.mofn_classifier import MofNTreeClassifier as MofNTreeClassifier
    from fasttree.learners.saving import load as load
    from fasttree.learners.saving import save as save

# Names load on first use, so that the shell can answer without importing scikit-learn.
_MODULES = {
    "ChecklistClassifier": "learners.checklist",
    "ID2of3Classifier": "learners.id2of3",
    "MofNTreeClassifier": "learners.mofn_classifier",
    "explain": "export.explanation",
    "export_graphviz": "export.graphviz",
    "export_html": "export.html",
    "export_python": "export.python",
    "export_rules": "export.rules",
    "export_sql": "export.sql",
    "export_text": "export.text",
    "load": "learners.saving",
    "plot_tree": "export.plot",
    "read_table": "io.table",
    "save": "learners.saving",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fasttree' has no attribute {name!r}")
    return getattr(import_module(f"fasttree.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
