"""Small, readable models from large tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fasttree.curves.learning import learning_curve as learning_curve
    from fasttree.curves.progressive import progressive_sample as progressive_sample
    from fasttree.export.explanation import explain as explain
    from fasttree.export.graphviz import export_graphviz as export_graphviz
    from fasttree.export.html import export_html as export_html
    from fasttree.export.plot import plot_tree as plot_tree
    from fasttree.export.python import export_python as export_python
    from fasttree.export.rules import export_rules as export_rules
    from fasttree.export.sql import export_sql as export_sql
    from fasttree.export.text import export_text as export_text
    from fasttree.io.baskets import read_baskets as read_baskets
    from fasttree.io.table import read_table as read_table
    from fasttree.learners.aq import AQClassifier as AQClassifier
    from fasttree.learners.c45 import C45Classifier as C45Classifier
    from fasttree.learners.checklist import ChecklistClassifier as ChecklistClassifier
    from fasttree.learners.feature_constructor import FeatureConstructor as FeatureConstructor
    from fasttree.learners.greedy3 import Greedy3Classifier as Greedy3Classifier
    from fasttree.learners.id2of3 import ID2of3Classifier as ID2of3Classifier
    from fasttree.learners.id3 import ID3Classifier as ID3Classifier
    from fasttree.learners.lms import LMSRegressor as LMSRegressor
    from fasttree.learners.m5 import M5Regressor as M5Regressor
    from fasttree.learners.m5_linear import M5LinearRegressor as M5LinearRegressor
    from fasttree.learners.mofn_classifier import MofNTreeClassifier as MofNTreeClassifier
    from fasttree.learners.mofn_regressor import MofNTreeRegressor as MofNTreeRegressor
    from fasttree.learners.part import PARTClassifier as PARTClassifier
    from fasttree.learners.revision import revise_rules as revise_rules
    from fasttree.learners.saving import load as load
    from fasttree.learners.saving import save as save
    from fasttree.learners.trepan import TrepanClassifier as TrepanClassifier
    from fasttree.learners.version_space import VersionSpaceClassifier as VersionSpaceClassifier
    from fasttree.learners.xofn import XofNTreeClassifier as XofNTreeClassifier
    from fasttree.mining.itemsets import frequent_itemsets as frequent_itemsets
    from fasttree.mining.rules import association_rules as association_rules
    from fasttree.mining.treatments import find_treatments as find_treatments

# Names load on first use, so that the shell can answer without importing scikit-learn.
_MODULES = {
    "AQClassifier": "learners.aq",
    "C45Classifier": "learners.c45",
    "ChecklistClassifier": "learners.checklist",
    "FeatureConstructor": "learners.feature_constructor",
    "Greedy3Classifier": "learners.greedy3",
    "ID2of3Classifier": "learners.id2of3",
    "ID3Classifier": "learners.id3",
    "LMSRegressor": "learners.lms",
    "M5LinearRegressor": "learners.m5_linear",
    "M5Regressor": "learners.m5",
    "MofNTreeClassifier": "learners.mofn_classifier",
    "MofNTreeRegressor": "learners.mofn_regressor",
    "PARTClassifier": "learners.part",
    "TrepanClassifier": "learners.trepan",
    "VersionSpaceClassifier": "learners.version_space",
    "XofNTreeClassifier": "learners.xofn",
    "association_rules": "mining.rules",
    "explain": "export.explanation",
    "export_graphviz": "export.graphviz",
    "export_html": "export.html",
    "export_python": "export.python",
    "export_rules": "export.rules",
    "export_sql": "export.sql",
    "export_text": "export.text",
    "find_treatments": "mining.treatments",
    "frequent_itemsets": "mining.itemsets",
    "learning_curve": "curves.learning",
    "load": "learners.saving",
    "plot_tree": "export.plot",
    "progressive_sample": "curves.progressive",
    "read_baskets": "io.baskets",
    "read_table": "io.table",
    "revise_rules": "learners.revision",
    "save": "learners.saving",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fasttree' has no attribute {name!r}")
    return getattr(import_module(f"fasttree.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
