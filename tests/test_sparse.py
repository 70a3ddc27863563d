"""A sparse table gives the model of the same table written out."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from fasttree import (
    C45Classifier,
    ChecklistClassifier,
    MofNTreeClassifier,
    MofNTreeRegressor,
    PARTClassifier,
    XofNTreeClassifier,
    export_text,
)


def sparse_table(n_rows, n_columns, density, dtype=np.float64):
    rng = np.random.default_rng(0)
    n_cells = int(n_rows * n_columns * density)
    columns = (n_columns * rng.random(n_cells) ** 2).astype(int)
    values = rng.normal(0, 3, n_cells).astype(dtype)
    X = sparse.csr_array((values, (rng.integers(0, n_rows, n_cells), columns)), (n_rows, n_columns))
    y = X[:, :8].sum(axis=1) + rng.normal(size=n_rows)
    if dtype == np.float64:
        X.data[::50] = np.nan
    return X, y


@pytest.mark.parametrize("dtype", [np.float64, np.int8])
@pytest.mark.parametrize(
    "model",
    [
        MofNTreeClassifier(max_test_size=1, prune=False, refine=False, max_depth=25),
        MofNTreeClassifier(max_test_size=1, prune=False, refine=False, max_depth=3, max_bins=None),
        MofNTreeClassifier(max_depth=2, max_test_size=3, refine=False, max_bins=400),
        MofNTreeRegressor(max_depth=4, max_test_size=3, prune=False, refine=False),
        ChecklistClassifier(max_conditions=2),
        XofNTreeClassifier(max_depth=2),
    ],
)
def test_the_same_model_as_dense(native, model, dtype):
    X, numbers = sparse_table(12_000, 100, 0.03, dtype)
    y = numbers if isinstance(model, MofNTreeRegressor) else numbers > 1
    weights = np.arange(len(y)) % 3 if dtype == np.int8 else None
    text = export_text(model.fit(X, y, weights))
    assert model.n_conditions_ > 1
    assert text == export_text(model.fit(X.toarray(), y, weights))


@pytest.mark.parametrize("dtype", [np.float64, np.int8, bool])
@pytest.mark.parametrize(("density", "n_rows"), [(0.004, 3000), (0.08, 1200)])
@pytest.mark.parametrize("model", [C45Classifier(), C45Classifier(binary_splits=True), PARTClassifier(n_jobs=3)])
def test_c45_and_part_give_the_same_model_as_dense(native, model, dtype, density, n_rows):
    X, numbers = sparse_table(n_rows, 100, density, dtype)
    y = np.digitize(numbers + 3 * (X[:, 60:70] > 0).sum(axis=1), [-1, 1.5])
    weights = np.arange(len(y)) % 3 if dtype == np.int8 else None
    text = export_text(model.fit(X, y, weights))
    assert model.n_conditions_ > 3
    assert text == export_text(model.fit(X.toarray(), y, weights))


@pytest.mark.parametrize("model", [MofNTreeClassifier(max_depth=3, max_test_size=1), C45Classifier()])
def test_memory_follows_the_stored_cells(model):
    X, y = sparse_table(400_000, 1000, 0.001)
    tracemalloc.start()
    model.set_params(n_jobs=1).fit(X, y > 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.shape[0] * X.shape[1] / 5


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize(("indices", "starts"), [([0, 10**8], [0, 1, 2]), ([0, -5], [0, 1, 2]), ([0, 1], [0, 9, 2])])
def test_a_damaged_matrix_is_refused(form, indices, starts):
    with pytest.raises(ValueError, match="damaged sparse matrix"):
        C45Classifier().fit(form((np.ones(2), indices, starts), (2, 2)), [0, 1])
