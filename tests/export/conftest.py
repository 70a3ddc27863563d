from functools import partial

import pytest
import sql_engines

import fasttree

DIALECTS = ["sqlite", "duckdb", "postgresql"]


@pytest.fixture(scope="session")
def postgresql():
    with sql_engines.throwaway_postgresql() as connection:
        yield connection


def _engine(request):
    run = getattr(sql_engines, f"run_{request.param}")
    return partial(run, request.getfixturevalue("postgresql")) if request.param == "postgresql" else run


@pytest.fixture(params=DIALECTS)
def engine(request):
    """A dialect, and a function that runs an expression on an Arrow table."""
    return request.param, _engine(request)


def _checker(request, tmp_path):
    def predictions(model, frame):
        if request.param == "reloaded":
            fasttree.save(model, tmp_path / "model.json")
            return fasttree.load(tmp_path / "model.json").predict(frame).tolist()
        if request.param == "python":
            exec(fasttree.export_python(model), namespace := {})
            rows = zip(*(frame[name].tolist() for name in frame), strict=True)
            return [namespace["predict"](dict(zip(frame, row, strict=True))) for row in rows]
        return _engine(request)(fasttree.export_sql(model, request.param), sql_engines.to_table(frame))

    def check(model, frame):
        assert predictions(model, frame) == model.predict(frame).tolist()

    return check


@pytest.fixture(params=[*DIALECTS, "python", "reloaded"])
def assert_agrees(request, tmp_path):
    """Checks one runnable form against `predict` on each row of a frame."""
    return _checker(request, tmp_path)


@pytest.fixture(params=[*DIALECTS, "python"])
def assert_code_agrees(request, tmp_path):
    """The same, for a model that no learner made and so cannot be saved."""
    return _checker(request, tmp_path)
