"""Adds a kept model for each estimator that has none in the present format. Kept files are never rewritten."""

import json

from saved_examples import KEPT, example_table
from sklearn.utils import get_tags

from fasttree import save
from fasttree.learners.saving import SAVEABLE
from fasttree.model.saved_file import VERSION

X, y = example_table()
for estimator in SAVEABLE:
    path, model = KEPT / f"{estimator.__name__}-v{VERSION}.json", estimator()
    if not path.exists():
        save(model.fit(X, y if get_tags(model).classifier_tags.multi_class else y == "high"), path)
        leaves = model.apply(X).tolist()
        expected = {
            "leaves": leaves,
            "classes": dict(zip(leaves, model.predict(X).tolist(), strict=True)),
            "probabilities": dict(zip(leaves, model.predict_proba(X).tolist(), strict=True)),
        }
        path.with_suffix(".expected").write_text(json.dumps(expected) + "\n")
