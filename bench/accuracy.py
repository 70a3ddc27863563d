"""Accuracy against size on real data sets, beside CART and other small models: `python bench/accuracy.py`."""

import argparse
import os
import time
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.model_selection import GridSearchCV, KFold, RepeatedStratifiedKFold, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from fasttree import MofNTreeClassifier, read_table

DATA = Path(os.environ.get("FASTTREE_DATA", Path(__file__).parents[2] / "shared" / "data"))
RESULTS = Path(__file__).parent / "results"
GENERATED = ["led24", "waveform-5000", "monks-1", "monks-2", "monks-3"]
UNSEEN = [
    "connect-4",
    "contact-lenses",
    "diabetes",
    "housing-4class",
    "kr-vs-kp",
    "mushroom",
    "soybean",
    "splice",
    "vote",
]
UNSEEN += ["weather.nominal", "weather.numeric"]
OTHERS = ["adult", "car", "credit-g", "heart-c", "hypothyroid", "iris", "labor", "letter", "promoters"]
OTHERS += ["segment-challenge", "supermarket", "tic-tac-toe"]
PARTS = ["cart", "curves", "stages", "noise"]
BUDGETS = [8, 16, 32]
CURVE_SIZES = [2, 4, 8, 16, 32]
LEAST_PROBABILITY = 1e-3  # spares CART an infinite log loss


def load(name):
    """The columns, the classes as numbers, and the folds."""
    parts = [f"{name}.train", f"{name}.test"] if name.startswith("monks") else [name]
    frames = [read_table(next(DATA.glob(f"*/{part}.arff*"))) for part in parts]
    frame = pd.concat(frames, ignore_index=True).drop(columns="Instance_name", errors="ignore")
    X, y = frame.iloc[:, :-1], pd.factorize(frame.iloc[:, -1], sort=True)[0]
    if len(frames) == 2:
        return X, y, [np.split(np.arange(len(y)), [len(frames[0])])]
    repeats = 4 if len(y) < 400 else 2 if len(y) < 1000 else 1
    folds = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(X, y))
    return X, y, folds[:1] if len(y) > 10_000 else folds


def tune_cart(X, y):
    alphas = DecisionTreeClassifier(random_state=0).cost_complexity_pruning_path(X, y).ccp_alphas
    alphas = alphas[alphas > 1e-12]
    grid = np.unique([0, *np.geomspace(alphas[0], alphas[-1], 14)])[::-1]
    folds = (StratifiedKFold if np.bincount(y).max() >= 5 else KFold)(5, shuffle=True, random_state=0)
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"ccp_alpha": grid}, cv=folds, n_jobs=2)
    return search.fit(X, y).best_estimator_


def ours(**settings):
    return False, lambda X, y: MofNTreeClassifier(n_jobs=2, **settings).fit(X, y)


def cart(size):
    return True, lambda X, y: DecisionTreeClassifier(max_leaf_nodes=size + 1, random_state=0).fit(X, y)


def compared_learners():
    """By name and budget: whether the learner needs one-hot columns, and how to fit it."""
    learners = {("fasttree", 0): ours(), ("CART", 0): (True, tune_cart), ("unrefined", 0): ours(refine=False)}
    for size in BUDGETS:
        learners |= {("fasttree", size): ours(max_conditions=size), ("CART", size): cart(size)}
    return learners | {("unrefined", 16): ours(max_conditions=16, refine=False)}


def curve_learners():
    from imodels import FIGSClassifier
    from lightgbm import LGBMClassifier
    from pystreed import STreeDClassifier

    def filled(model):
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline

        return True, make_pipeline(SimpleImputer(), model).fit

    learners = {("LightGBM, 100 trees", 0): (True, LGBMClassifier(n_jobs=2, verbose=-1).fit)}
    for size in CURVE_SIZES:
        learners |= {("fasttree", size): ours(max_conditions=size), ("CART", size): cart(size)}
        learners["FIGS", size] = filled(FIGSClassifier(max_rules=size))
    for depth, size in [(2, 2), (3, 4), (3, 7)]:
        learners["STreeD (optimal)", size] = filled(
            STreeDClassifier(max_depth=depth, max_num_nodes=size, time_limit=10)
        )
    return learners


def measure(names, learners, most_folds=None):
    rows = []
    for name in names:
        X, y, folds = load(name)
        one_hot = pd.get_dummies(X).to_numpy(np.float32)
        for train, test in folds[:most_folds]:
            for (learner, budget), (needs_numbers, fit) in learners.items():
                training, held = (one_hot[part] if needs_numbers else X.iloc[part] for part in (train, test))
                start = time.perf_counter()
                model = fit(training, y[train])
                row = {"set": name, "learner": learner, "budget": budget, "seconds": time.perf_counter() - start}
                row["accuracy"] = 100 * np.mean(model.predict(held) == y[test])
                if hasattr(model, "get_n_leaves") and hasattr(model, "predict_proba"):
                    chances = (model.predict_proba(held) * (model.classes_ == y[test][:, None])).sum(axis=1)
                    row["log_loss"] = -np.log(chances.clip(LEAST_PROBABILITY)).mean()
                    row["size"] = getattr(model, "n_conditions_", model.get_n_leaves() - 1)
                rows.append(row)
        print("measured", name, flush=True)
    return pd.DataFrame(rows).groupby(["learner", "budget", "set"]).mean()


def summarise(results):
    groups = {
        "All": GENERATED + UNSEEN + OTHERS,
        "Without MONK and generated": UNSEEN + OTHERS,
        "Unseen while tuning": UNSEEN,
    }
    mine, theirs = results.loc["fasttree"], results.loc["CART"]
    gains = (mine.accuracy - theirs.accuracy).unstack(0)
    plain = (results.loc["unrefined"].accuracy - theirs.accuracy).unstack(0)
    summary = {}
    for group, names in groups.items():
        a, b = mine.loc[0].loc[names], theirs.loc[0].loc[names]
        summary[f"{group} ({len(names)})"] = {
            "Defaults, points over tuned CART": f"{gains[0][names].mean():+.2f}",
            "Conditions, as a share of CART's": f"{np.exp(np.log(a['size'].clip(1) / b['size'].clip(1)).mean()):.2f}",
            "Log loss, ours / CART's": f"{a.log_loss.mean():.3f} / {b.log_loss.mean():.3f}",
            "Speed over CART's tuning, geometric mean": f"{np.exp(np.log(b.seconds / a.seconds).mean()):.1f}x",
            "The same, in total time": f"{b.seconds.sum() / a.seconds.sum():.1f}x",
            **{f"{size} conditions, points over CART": f"{gains[size][names].mean():+.2f}" for size in BUDGETS},
            "`refine=False`: defaults, 16 conditions": f"{plain[0][names].mean():+.2f}, {plain[16][names].mean():+.2f}",
        }
    by_set = pd.DataFrame(
        {
            "Accuracy": mine.loc[0].accuracy,
            "CART's": theirs.loc[0].accuracy,
            "Conditions": mine.loc[0]["size"],
            "CART's conditions": theirs.loc[0]["size"],
            **{f"Gain at {size}": gains[size] for size in BUDGETS},
        }
    )
    return "\n\n".join(to_markdown(table) for table in (pd.DataFrame(summary), by_set.round(1)))


def to_markdown(table):
    rows = [["", *table.columns], ["---"] * (1 + table.shape[1]), *table.itertuples()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def plot(results, n_sets):
    figure = Figure((7, 4.2), layout="constrained")
    ax, means = figure.subplots(), results.accuracy.groupby(["learner", "budget"]).mean()
    for learner in ["fasttree", "CART", "FIGS", "STreeD (optimal)"]:
        ax.plot(means[learner], marker="o", label=learner, linewidth=2.5 if learner == "fasttree" else 1.2)
    ax.axhline(means["LightGBM, 100 trees", 0], color="grey", linestyle="--", label="LightGBM, 100 trees")
    ax.set_xscale("log")
    ax.set_xticks(CURVE_SIZES, CURVE_SIZES)
    ax.minorticks_off()
    ax.set(xlabel="Most conditions", ylabel="Held-out accuracy, %", title=f"Mean over {n_sets} real data sets")
    ax.grid(alpha=0.3)
    ax.legend(loc="lower right")
    figure.savefig(RESULTS / "accuracy.png", dpi=110)
    return to_markdown(means.unstack().round(1).astype(object).fillna(""))


def changed(module, name, value, **settings):
    def fit(X, y):
        with mock.patch(f"fasttree.growth.{module}.{name}", value):
            return MofNTreeClassifier(n_jobs=2, **settings).fit(X, y)

    return False, fit


def measure_stages():
    """What is lost without each stage."""
    learners = {
        ("everything", 0): ours(),
        ("m-of-n tests", 0): ours(max_test_size=1),
        ("a margin", 0): changed("plan", "MARGIN", 0),
        ("everything", 8): ours(max_conditions=8),
        ("local search", 8): changed("plan", "N_SEARCHES", 0, max_conditions=8),
    }
    results = measure([name for name in UNSEEN + OTHERS if len(load(name)[1]) > 100], learners, most_folds=5)
    results["size"] = np.log(results["size"].clip(1))
    means, table = results.groupby(["learner", "budget"]).mean(), {}
    for stage, budget in learners:
        gain = means.loc["everything", budget] - means.loc[stage, budget]
        if stage != "everything":
            cells = [f"{gain.accuracy:+.2f}", f"{gain.log_loss:+.3f}", f"{np.exp(gain['size']):.2f}x"]
            table[stage + f", at {budget} conditions" * bool(budget)] = cells
    return to_markdown(pd.DataFrame(table, ["Points", "Log loss", "Conditions"]).T)


def middle_sized_sets():
    """Those neither too small for LightGBM to split, nor too large for an optimal tree."""
    return [name for name in UNSEEN + OTHERS if 100 < len(load(name)[1]) < 4000]


def count_trees_in_noise(n_rows, n_columns):
    generators = map(np.random.default_rng, range(100))
    tables = ((rng.normal(size=(n_rows, n_columns)), rng.integers(0, 2, n_rows)) for rng in generators)
    return sum(MofNTreeClassifier(n_jobs=2).fit(X, y).n_conditions_ > 0 for X, y in tables)


def run(part):
    if part == "cart":
        return summarise(measure(GENERATED + UNSEEN + OTHERS, compared_learners()))
    if part == "curves":
        names = middle_sized_sets()
        return plot(measure(names, curve_learners(), most_folds=3), len(names))
    if part == "stages":
        return measure_stages()
    shapes = [(100, 5), (1000, 20), (300, 2000)]
    return "\n".join(f"Random labels, {n} by {d}: a tree in {count_trees_in_noise(n, d)} of 100." for n, d in shapes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"
    RESULTS.mkdir(exist_ok=True)
    for part in [only] if (only := parser.parse_args().only) else PARTS:
        text = run(part)
        (RESULTS / f"{part}.md").write_text(text + "\n")
        print(text)
