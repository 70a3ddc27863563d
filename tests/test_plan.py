"""The plan of a fit, as a function of the table's shape and the options."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from fasttree import MofNTreeClassifier, MofNTreeRegressor
from fasttree.growth.plan import Options, Shape, make_plan

DEFAULTS = Options("entropy", 16, None, None, prunes=True, refines=True)
ROWS = np.unique(np.geomspace(1, 10**9, 400).astype(int)).tolist()


def shape(n_rows, n_columns=20, share=0.5, is_numeric=False):
    return Shape(n_rows, n_columns, int(share * n_rows), 0 if is_numeric else 2, n_rows <= 50_000, 8.0)


@pytest.mark.parametrize("is_numeric", [False, True])
@pytest.mark.parametrize("n_columns", [1, 20, 5000])
def test_effort_only_falls_and_every_size_is_validated(n_columns, is_numeric):
    plans = [make_plan(shape(n, n_columns, is_numeric=is_numeric), DEFAULTS) for n in ROWS]
    for plan, larger in pairwise(plans):
        assert set(larger.configurations) <= set(plan.configurations)
        assert larger.refits <= plan.refits
        assert larger.distils <= plan.distils
        assert plan.stop.price <= larger.stop.price <= 1.1 * plan.stop.price or plan.shape.n_rows < 100
        assert (larger.size_penalty, larger.error_cost) == (plan.size_penalty, plan.error_cost)
    for n_rows, plan in zip(ROWS, plans, strict=True):
        assert n_rows * plan.n_held_out / plan.n_folds >= min(n_rows, 2500)
        assert plan.refits or plan.n_folds >= 10


def test_a_rare_class_gets_more_folds():
    held = [make_plan(shape(10**6, share=share), DEFAULTS).n_held_out for share in (0.1, 0.002, 0.0005, 0.00002)]
    assert held == [1, 1, 4, 5]


@pytest.mark.parametrize("n_rows", [100, 30_000, 10**6])
def test_a_cap_does_not_cut_growth_short(n_rows):
    free, capped = (make_plan(shape(n_rows), replace(DEFAULTS, max_conditions=cap)) for cap in (None, 64))
    assert capped.stop == replace(free.stop, max_depth=64)
    assert set(free.configurations) <= set(capped.configurations)


def test_options_switch_work_off():
    plain = make_plan(shape(500, is_numeric=True), replace(DEFAULTS, refines=False))
    assert (len(plain.configurations), plain.distils, plain.n_searches, plain.n_held_out) == (1, False, 0, 5)
    unpruned = make_plan(shape(500), replace(DEFAULTS, prunes=False))
    assert (unpruned.n_held_out, unpruned.stop.price) == (0, None)
    assert {
        style.max_test_size for style in make_plan(shape(500), replace(DEFAULTS, max_test_size=1)).configurations
    } == {1}


@pytest.mark.parametrize("learner", [MofNTreeClassifier, MofNTreeRegressor])
def test_verbose_prints_the_plan(learner, capsys):
    X = np.random.default_rng(0).random((300, 4))
    learner(verbose=1).fit(X, X[:, 0] > 0.5, np.full(300, 3))
    printed = capsys.readouterr()
    assert "Plan for 300 independent rows and 4 columns" in printed.err
    assert "held out: 5 of 5 folds" in printed.err
    learner().fit(X, X[:, 0] > 0.5)
    assert printed.out + capsys.readouterr().err == ""
