"""Each learner that the shell offers, on random tables: one input gives one model, and every form of it agrees."""

import os
from functools import cache

import numpy as np
import pandas as pd
import pytest
from drawn_forms import Page, render_with_dot
from matplotlib.figure import Figure
from printed_forms import follow, read_explanation
from random_tables import DISCRETE, EVERY_KIND, probing_rows, random_table

import fasttree
from fasttree.cli.learners import LEARNERS, Task
from fasttree.export.wording import describe_class

TASKS = {name: task for estimators in LEARNERS.values() for task, name in estimators.items()}
SEEDS = range(int(os.environ.get("FASTTREE_SEEDS", "2")))
# What an algorithm cannot take. Any other learner gets every kind of column, and three classes.
ONLY_DISCRETE = {"ID3Classifier", "VersionSpaceClassifier"}
ONLY_TWO_CLASSES = {"ChecklistClassifier", "VersionSpaceClassifier"}
ONLY_CONJUNCTIONS = {"VersionSpaceClassifier"}

pytestmark = pytest.mark.parametrize("name", TASKS)


def table_for(name, seed, kinds=EVERY_KIND, n_rows=300):
    kinds = DISCRETE if name in ONLY_DISCRETE else kinds
    frame, numbers, classes = random_table(seed, kinds, n_rows, 2 if name in ONLY_TWO_CLASSES else 3)
    if name in ONLY_CONJUNCTIONS:
        frame = frame.dropna(ignore_index=True)
        classes = np.unique(classes)[frame.iloc[:, 0].eq(frame.iloc[0, 0]).to_numpy(int)]
    return frame, numbers if TASKS[name] is Task.REGRESSION else classes


@cache
def example(name, seed):
    frame, y = table_for(name, seed)
    model = getattr(fasttree, name)().fit(frame, y)
    return model, probing_rows(model, frame)


def saved_fit(name, X, y, n_jobs, path):
    fasttree.save(getattr(fasttree, name)(n_jobs=n_jobs).fit(X, y).set_params(n_jobs=1), path)
    return path.read_bytes()


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_one_model_for_any_threads_and_layout(name, seed, tmp_path):
    path, (frame, y) = tmp_path / "model.json", table_for(name, seed + 1, n_rows=1_500)
    strided = frame.loc[frame.index.repeat(2)][::2]
    assert saved_fit(name, frame, y, 1, path) == saved_fit(name, strided, y.repeat(2)[::2], 3, path)
    frame, y = table_for(name, seed, ["number", "float32", "whole", "flag"] * 2)
    X = frame.apply(lambda c: c if pd.api.types.is_numeric_dtype(c) else c.astype("category").cat.codes)
    X = X.to_numpy(float, na_value=np.nan)
    layouts = {1: np.ascontiguousarray(X), 2: np.asfortranarray(X), 3: X[::-1].repeat(2, axis=1)[::-1, ::2]}
    assert len({saved_fit(name, layout, y, n_jobs, path) for n_jobs, layout in layouts.items()}) == 1


@pytest.mark.parametrize("seed", SEEDS)
def test_each_runnable_form_agrees(assert_agrees, name, seed):
    assert_agrees(*example(name, seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_explain_agrees(name, seed):
    model, rows = example(name, seed)
    rows = rows[40::7]
    for position, expected in enumerate(model.predict(rows).tolist()):
        found = read_explanation(fasttree.explain(model, rows.iloc[[position]]))
        assert float(found) == expected if TASKS[name] is Task.REGRESSION else found == describe_class(expected)


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_reader_of_the_text_and_the_rules_agrees(name, seed):
    model, rows = example(name, seed)
    known = {rows.columns[column]: found.labels for column, found in model.schema_.categories.items()}
    for export in (fasttree.export_text, fasttree.export_rules):
        assert follow(export(model), rows, known) == model.predict(rows).tolist()


@pytest.mark.parametrize("seed", SEEDS[1::2])
def test_awkward_names_stay_text_in_print_and_drawings(name, seed):
    model, _ = example(name, seed)
    for export in (fasttree.export_text, fasttree.export_rules):
        assert all(line.isprintable() and not line.startswith("lines") for line in export(model).split("\n"))
    for source in (fasttree.export_html(model), model._repr_html_()):
        assert "span" in Page(source).tags
        assert "<script" not in source
    assert render_with_dot(fasttree.export_graphviz(model, max_depth=3))
    ax = fasttree.plot_tree(model, ax=Figure().subplots(), max_depth=1)
    ax.figure.draw_without_rendering()
    assert any(" row" in text.get_text() for text in ax.texts)
