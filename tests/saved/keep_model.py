"""Adds a kept model for each estimator that has none in the present format. Kept files are never rewritten."""

import json
from itertools import product

from saved_examples import ESTIMATORS, KEPT, example_model, expectations

from fasttree import C45Classifier, MofNTreeClassifier, MofNTreeRegressor, save
from fasttree.model.saved_file import VERSION

WEIGHTED = [MofNTreeClassifier, MofNTreeRegressor, C45Classifier]

for estimator, is_weighted in [*product(ESTIMATORS, [False]), *product(WEIGHTED, [True])]:
    path = KEPT / f"{estimator.__name__}-v{VERSION}{'-weighted' * is_weighted}.json"
    if not path.exists():
        model = example_model(estimator, is_weighted)
        expected = json.dumps(expectations(model), separators=(",", ":"))
        save(model, path)
        path.with_suffix(".expected").write_text(expected + "\n")
        print(f"Kept {path.name}")
