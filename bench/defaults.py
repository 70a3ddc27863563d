"""Whether the default trees can be trusted: `python bench/defaults.py`.

To compare two versions, run it with each on PYTHONPATH.
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import workloads
from accuracy import DATA, load, to_markdown
from awkward_tables import Recipe
from real_tables import NUMERIC, real_tables
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score
from sklearn.model_selection import train_test_split

from fasttree import MofNTreeClassifier, MofNTreeRegressor

CLEARLY = 1.01  # a loss that is so many times another is clearly worse
FIRST_SEED = 20_000  # no constant was set on the tables from here
NUMERIC_SETS = ["autoPrice", "cpu", "cpu.with.vendor", "housing"]
WORKLOADS = {
    "1,000 x 20": (MofNTreeClassifier, workloads.small),
    "bits, 20,000 x 50": (MofNTreeClassifier, workloads.bits),
    "continuous, 100,000 x 50": (MofNTreeClassifier, lambda: workloads.continuous(100_000)),
    "continuous, 1M x 50": (MofNTreeClassifier, workloads.continuous),
    "numeric, 50,000 x 50": (MofNTreeRegressor, lambda: workloads.numeric(50_000)),
    "numeric, 1M x 50": (MofNTreeRegressor, workloads.numeric),
    "planted, 1M x 200": (MofNTreeClassifier, workloads.planted),
    "flights": (MofNTreeClassifier, workloads.flights),
}


def timed_fit(model, X, y):
    start = time.perf_counter()
    return model.fit(X, y), time.perf_counter() - start


def against_a_constant(n_tables):
    rows = []
    for recipe in map(Recipe.draw, range(FIRST_SEED, FIRST_SEED + n_tables)):
        model, constant = recipe.fit()
        loss = recipe.relative_loss(model, constant)
        band = "100 to 999" if recipe.n_rows < 1000 else "1,000 to 20,000" if recipe.n_rows <= 20_000 else "Over 20,000"
        is_noise = recipe.signal == "none"
        rows.append((band, 1, loss > CLEARLY, is_noise, is_noise and model.n_conditions_ > 0, loss))
    columns = [
        "Tables",
        "Clearly worse than a constant",
        "Pure noise",
        "Trees in noise",
        "Worst loss over a constant's",
    ]
    by_band = pd.DataFrame(rows, columns=["band", *columns]).groupby("band")
    return by_band.agg(dict.fromkeys(columns, "sum") | {columns[-1]: "max"}).round(3).iloc[[1, 0, 2]]


def with_more(n_tables):
    """Losses are over the best constant's, so that tables of any size can be compared."""
    ratios = {"Ten times the rows": [], "Twice the cap": []}
    for seed in range(FIRST_SEED, FIRST_SEED + n_tables // 3):
        recipe, cap = Recipe.draw(seed, [100, 300, 1000, 2400, 4900, 12_000, 21_000]), 2 ** (1 + seed % 5)
        fits = recipe.fit(), recipe.with_rows(10 * recipe.n_rows).fit()
        fits += recipe.fit(max_conditions=cap), recipe.fit(max_conditions=2 * cap)
        losses = [recipe.relative_loss(model, fits[1][1]) for model, _ in fits]
        ratios["Ten times the rows"].append(losses[1] / losses[0])
        ratios["Twice the cap"].append(losses[3] / losses[2])
    rows = {name: (len(found), sum(np.greater(found, CLEARLY)), round(max(found), 3)) for name, found in ratios.items()}
    return pd.DataFrame.from_dict(rows, "index", columns=["Pairs", "Clearly worse", "Worst ratio of losses"])


def on_real_tables():
    rows = {}
    for name, X, y in real_tables():
        X, X_new, y, y_new = train_test_split(X, y, test_size=0.25, random_state=0)
        model, seconds = timed_fit(MofNTreeRegressor() if name in NUMERIC else MofNTreeClassifier(), X, y)
        if name in NUMERIC:
            loss, auc = mean_squared_error(y_new, model.predict(X_new)) / np.mean((y_new - y.mean()) ** 2), ""
        else:
            chances, shares = model.predict_proba(X_new), np.unique(y, return_counts=True)[1] / len(y)
            loss = log_loss(y_new, chances) / log_loss(y_new, np.tile(shares, (len(y_new), 1)))
            auc = f"{100 * roc_auc_score(y_new, chances[:, 1]):.1f}" if len(shares) == 2 else ""
        rows[name] = f"{len(y):,}", model.n_conditions_, f"{loss:.3f}", auc, f"{seconds:.2f}"
    return pd.DataFrame.from_dict(
        rows, "index", columns=["Rows", "Conditions", "Loss over a constant's", "AUC", "Seconds"]
    )


def on_shared_sets():
    """As they are, and with each row that has a copy in the training rows left out of the test rows."""
    names = {
        path.name.split(".arff")[0].removesuffix(".train")
        for part in ("classic", "large", "pool")
        for path in (DATA / part).iterdir()
    }
    rows = {}
    for name in sorted(name for name in names - set(NUMERIC_SETS) if not name.endswith("test")):
        X, y, folds = load(name)
        contents, fits = pd.util.hash_pandas_object(X.assign(target=y), index=False).to_numpy(), []
        for train, test in folds:
            model, seconds = timed_fit(MofNTreeClassifier(), X.iloc[train], y[train])
            is_right, is_new = model.predict(X.iloc[test]) == y[test], ~np.isin(contents[test], contents[train])
            fits.append((100 * is_right.mean(), 100 * is_right[is_new].mean(), model.n_conditions_, seconds))
        rows[name] = np.mean(fits, axis=0)
    table = pd.DataFrame.from_dict(rows, "index", columns=["all", "new", "size", "seconds"])
    summary = {
        "Sets": len(table),
        "Mean accuracy": table["all"].mean(),
        "The same, on rows with no copy in training": table["new"].mean(),
        "Mean conditions": table["size"].mean(),
        "The same, geometric": np.expm1(np.log1p(table["size"]).mean()),
        "Seconds for one fit of each": table["seconds"].sum(),
        "Milliseconds a fit, geometric mean": 1000 * np.exp(np.log(table["seconds"]).mean()),
    }
    return pd.Series(summary, name="").round(2).to_frame()


def on_workloads():
    rows = {}
    for name, (learner, make) in WORKLOADS.items():
        data = make()
        models, seconds = zip(*(timed_fit(learner(), data.X, data.y) for _ in range(3)), strict=True)
        rows[name] = (
            models[0].n_conditions_,
            f"{models[0].score(data.X_test, data.y_test):.4f}",
            f"{np.median(seconds):.3f}",
        )
    return pd.DataFrame.from_dict(rows, "index", columns=["Conditions", "Accuracy or R²", "Seconds"])


if __name__ == "__main__":
    parts = {
        "constant": lambda: against_a_constant(options.tables),
        "more": lambda: with_more(options.tables),
        "real": on_real_tables,
        "shared": on_shared_sets,
        "workloads": on_workloads,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--tables", type=int, default=450)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in options.only:
        print(to_markdown(parts[part]()), end="\n\n", flush=True)
