"""Against the models that Weka prints for the same files."""

import numpy as np
import pytest
import weka_text

from fasttree import M5LinearRegressor, M5Regressor, read_table

MODELS = {
    "M5P": M5Regressor(),
    "M5P-R": M5Regressor(linear_leaves=False),
    "LinearRegression": M5LinearRegressor(),
    "M5P-U": M5Regressor(smooth=False),
    "M5P-R-U": M5Regressor(linear_leaves=False, smooth=False),
    "LinearRegression-S1-C": M5LinearRegressor(select_attributes=False),
}
CASES = [("autoPrice", name) for name in MODELS]
CASES += [(data, name) for data in ("cpu", "cpu.with.vendor", "housing") for name in list(MODELS)[:3]]


def fit(data_folder, data, name):
    X = read_table(data_folder / "classic" / f"{data}.arff")
    y = X.pop("class")
    text = (data_folder / "weka-reference" / f"{data}.{name}.txt").read_text()
    return X, y, MODELS[name].fit(X, y), text


@pytest.mark.parametrize(("data", "name"), CASES)
def test_the_same_splits_models_and_error(data_folder, data, name):
    X, y, model, text = fit(data_folder, data, name)
    for ours, theirs in zip(weka_text.our_splits(model), weka_text.read_splits(text), strict=True):
        assert ours[0] == theirs[0]
        assert ours[1] == (pytest.approx(theirs[1], abs=5.1e-4) if isinstance(theirs[1], float) else theirs[1])
    pairs = zip(weka_text.our_models(model), weka_text.read_models(text), strict=True)
    differing = [leaf for leaf, (ours, theirs) in enumerate(pairs, 1) if ours != pytest.approx(theirs, abs=1e-4)]
    # Under these leaves, RAD and PTRATIO part four rows alike. The tie goes to RAD, and Weka's rounding to PTRATIO.
    assert differing == ([9, 10, 11, 12] if (data, name) == ("housing", "M5P") else [])
    error = np.sqrt(np.mean((model.predict(X) - y) ** 2))
    assert error == pytest.approx(weka_text.read_error(text), rel=1e-3 if differing else 2e-5)


def test_the_published_figures_for_auto_price(data_folder):
    assert fit(data_folder, "autoPrice", "LinearRegression-S1-C")[2].intercept_ == pytest.approx(-59_400, abs=50)
    X, _, model, _ = fit(data_folder, "autoPrice", "M5P-R-U")
    leaves = np.unique(model.predict(X))
    assert (len(leaves), leaves[0], leaves[-1]) == (8, pytest.approx(6220, abs=10), pytest.approx(25_500, abs=10))
