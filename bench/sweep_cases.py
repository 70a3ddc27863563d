"""The sweep's cases. Nothing is made until a case is run."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path

import dask.array as da
import pandas as pd
from sweep_features import FEATURES, PEERS, PLAIN
from sweep_tables import CONVERSIONS, FORMS, INTERFACES, SHAPES, named, shaped

import fasttree
from fasttree.dask import DaskMofNTreeClassifier, DaskMofNTreeRegressor

SIZES = [1_000, 100_000, 1_000_000, 10_000_000]
SHAPE_ROWS, PLAIN_SHAPE_ROWS, FITTED_ROWS = 50_000, 200_000, 100_000
ON_DASK = {
    "plain tree": DaskMofNTreeClassifier(**PLAIN),
    "plain regression": DaskMofNTreeRegressor(**PLAIN),
    "default tree": DaskMofNTreeClassifier(),
    "default regression": DaskMofNTreeRegressor(),
}
PREDICTORS = ["plain tree", "no depth limit", "default regression", "X-of-N", "C4.5", "PART", "GREEDY3", "M5'", "LMS"]

_FOLDER = tempfile.TemporaryDirectory()
_run = partial(subprocess.run, check=True, capture_output=True)


@dataclass(frozen=True)
class Case:
    """Ours and each peer is a function that makes a job. Peers with the same key share one timing."""

    name: str
    ours: object
    peers: dict  # by name: a key and that function


@lru_cache(1)
def _table(form, shape, n_rows):
    return FORMS[form](*shaped(shape, n_rows))


@cache
def _file(*table):
    (X, y), path = _table(*table), Path(_FOLDER.name) / f"{'-'.join(map(str, table))}.parquet"
    (named(X) if y is None else named(X).assign(y=y)).to_parquet(path)
    return path


def _from_file(read, path, job):
    X = read(path)
    return job(X, X.pop("y") if "y" in X else None)


def _our_job(name, table, interface):
    feature, (X, y) = FEATURES[name], _table(*table)
    if interface == "file":
        return partial(_from_file, fasttree.read_table, _file(*table), feature.job)
    if interface == "shell":
        return partial(_run, [sys.executable, "-m", "fasttree", *feature.command.split(), _file(*table)])
    if interface == "Dask":
        parts = (da.from_array(part, (500_000, -1)[: part.ndim], name=False) for part in (X, y))
        return partial(ON_DASK[name].fit, *parts)
    return partial(feature.job, INTERFACES[interface](X), y)


def _peer_job(peer, table, interface):
    """Except from a file, a peer gets the table in the form that suits it best."""
    if interface == "shell":
        return partial(_run, [sys.executable, "-c", peer.script, _file(*table)])
    if interface == "file" and peer.takes != "lists":
        return partial(_from_file, pd.read_parquet, _file(*table), peer.job)
    X, y = _table(*table)
    return partial(peer.job, CONVERSIONS[peer.takes](X), y)


def _fitting_case(name, shape, n_rows, interface):
    table, route = (FEATURES[name].table, shape, n_rows), interface if interface in ("file", "shell") else ""
    peers = {
        peer: ((peer, table, route), partial(_peer_job, PEERS[peer], table, route))
        for peer in FEATURES[name].peers
        if n_rows <= PEERS[peer].most_rows
    }
    return Case(f"{name} | {shape} | {n_rows:,} | {interface}", partial(_our_job, name, table, interface), peers)


def _interfaces(name, n_rows):
    """What an interface costs does not depend on the feature, so the largest tables take only some through all."""
    if n_rows == 1_000_000 or (n_rows > 1_000_000 and name not in ("plain tree", "default tree", "itemsets")):
        return ["NumPy"]
    return [*INTERFACES, "file", *["shell"] * bool(FEATURES[name].command), *["Dask"] * (name in ON_DASK)]


@cache
def _fitted(job, form, interface):
    X, y = _table(form, "usual", FITTED_ROWS)
    return job(INTERFACES[interface](X), y)


def _predicting_job(job, form, n_rows, interface):
    rows = INTERFACES[interface](_table(form, "usual", FITTED_ROWS)[0][:n_rows])
    return partial(_fitted(job, form, "NumPy" if interface == "sparse" else interface).predict, rows)


def _predicting_case(name, n_rows, interface):
    feature, own = FEATURES[name], "pandas" if interface in ("pandas", "polars", "Arrow") else interface
    peers = {
        peer: ((peer, n_rows, own), partial(_predicting_job, PEERS[peer].job, feature.table, n_rows, own))
        for peer in feature.peers
    }
    ours = partial(_predicting_job, feature.job, feature.table, n_rows, interface)
    return Case(f"predict: {name} | usual | {n_rows:,} | {interface}", ours, peers)


def all_cases():
    by_table = sorted(FEATURES, key=lambda name: FEATURES[name].table)
    for n_rows in SIZES:
        for name in by_table:
            for interface in _interfaces(name, n_rows) if n_rows <= FEATURES[name].most_rows else []:
                yield _fitting_case(name, "usual", n_rows, interface)
    for shape in SHAPES:
        for name in ("plain tree", "plain regression"):
            yield _fitting_case(name, shape, PLAIN_SHAPE_ROWS, "NumPy")
        for name in by_table:
            changes_only_classes = shape in ("1 in 1,000", "100 classes")
            if FEATURES[name].table in ("classes", *["numbers"] * (not changes_only_classes)) and "plain" not in name:
                yield _fitting_case(name, shape, SHAPE_ROWS, "NumPy")
    for name in PREDICTORS:
        for interface in INTERFACES if name == "plain tree" else ["NumPy", "pandas"]:
            yield from (_predicting_case(name, n_rows, interface) for n_rows in (1, FITTED_ROWS))
