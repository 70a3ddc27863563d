"""Times the exports of each kind of model: python bench/export_kinds.py [sizes|sql] [NAME ...]

`sizes` gives microseconds a part (a branch, rule, term or concept), which stay level if the work is linear.
`sql` fits C4.5 or PART to 26 classes, and gives each engine's seconds to load a table and run the expression on it.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fasttree
from fasttree.data.schema import Categories, Kind, Schema
from fasttree.model.equations import Term

sys.path.append(str(Path(__file__).parents[1] / "tests" / "export"))
import built_models as built
import sql_engines

SIZES = [1_000, 10_000]
EXPORTS = ["text", "rules", "sql", "python", "graphviz", "html"]
NUMBERS = Schema(50)


def one_category(n):
    return Schema(1, None, {0: Kind.CATEGORY}, {0: Categories(tuple(f"v{i}" for i in range(n)))})


def rules(n):
    return [(2, [built.above(i % 50, i), built.at_most(i % 49, -i)], i % 3) for i in range(n)]


KINDS = {
    "fork": lambda n: built.blended(built.build(built.ByCategory(0, [i % 3 for i in range(n)]), one_category(n))),
    "plain-fork": lambda n: built.build(built.ByCategory(0, [i % 3 for i in range(n)]), one_category(n)),
    "rules": lambda n: built.blended(built.rule_list(rules(n), 0, NUMBERS)),
    "terms": lambda n: built.build(
        built.Sum(0.0, [(i / 7, Term(0, (i + 1,), 1 / n)) for i in range(n)]), one_category(n), ()
    ),
}


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def sizes(*names):
    print(f"{'us a part':<20}" + "".join(f"{name:>10}" for name in EXPORTS))
    for name in names or KINDS:
        for size in SIZES:
            model = KINDS[name](size)
            seconds = [min(timed(getattr(fasttree, f"export_{e}"), model)[1] for _ in range(2)) for e in EXPORTS]
            print(f"{f'{name}, {size:,}':<20}" + "".join(f"{1e6 * s / size:>10.0f}" for s in seconds))


def sql(*names):
    rng = np.random.default_rng(0)
    y = rng.integers(26, size=20_000)
    X = pd.DataFrame((rng.normal(size=(26, 16))[y] * 2 + rng.normal(size=(len(y), 16)) * 2.2).round()).add_prefix("x")
    tables = {"1 row": X[:1], "20,000 whole": X, "200 with gaps": X[:200].mask(rng.random((200, 16)) < 0.1)}
    with sql_engines.throwaway_postgresql() as connection:
        engines = {"sqlite": sql_engines.run_sqlite, "duckdb": sql_engines.run_duckdb}
        engines["postgresql"] = partial(sql_engines.run_postgresql, connection)
        for name in names or ["C45Classifier", "PARTClassifier"]:
            model = getattr(fasttree, name)().fit(X, y)
            print(f"{name}: {model.get_n_leaves():,} leaves, {model.n_conditions_:,} conditions")
            for dialect, run in engines.items():
                expression = fasttree.export_sql(model, dialect)
                figures = [f"{len(expression):,} characters"]
                for title, frame in tables.items():
                    result, seconds = timed(run, expression, sql_engines.to_table(frame))
                    assert result == model.predict(frame).tolist()
                    figures.append(f"{title}: {seconds:.2f} s")
                print(f"  {dialect:<12}{'; '.join(figures)}", flush=True)


if __name__ == "__main__":
    {"sizes": sizes, "sql": sql}[sys.argv[1] if sys.argv[1:] else "sizes"](*sys.argv[2:])
