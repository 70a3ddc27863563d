"""Adds a kept model for each estimator that has none in the present format. Kept files are never rewritten."""

import json

from saved_examples import ESTIMATORS, KEPT, example_model, expectations

from fasttree import save
from fasttree.model.saved_file import VERSION

for estimator in ESTIMATORS:
    path = KEPT / f"{estimator.__name__}-v{VERSION}.json"
    if not path.exists():
        model = example_model(estimator)
        expected = json.dumps(expectations(model), separators=(",", ":"))
        save(model, path)
        path.with_suffix(".expected").write_text(expected + "\n")
        print(f"Kept {path.name}")
