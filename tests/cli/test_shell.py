import csv
import inspect
import io
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import fasttree
from fasttree.cli import learners, main
from fasttree.cli.arguments import FORMATS
from fasttree.cli.scores import describe_scores

ROOT = Path(fasttree.__file__).parents[1]


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def rows(self):
        assert self.status == 0, self.err
        return list(csv.reader(io.StringIO(self.out, newline="")))

    def predictions(self):
        return [row[0] for row in self.rows()[1:]]


@pytest.fixture
def shell(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(command, *more):
        try:
            status = main([*command.split(), *more])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def patients(shell):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": [f"{i:04}" for i in range(300)], "rate": rng.integers(10, 30, 300)})
    frame = frame.assign(pressure=rng.normal(110, 20, 300).round(1), ward=rng.choice(["01", "1", "B"], 300))
    signs = (frame["rate"] >= 22) * 1 + (frame["pressure"] <= 100) + (frame["ward"] == "01")
    frame["risk"] = np.where(signs >= 2, "high", "low")
    frame.to_csv("p.csv", index=False)
    assert shell("fit p.csv --ignore id -o m.json").status == 0
    return frame


def write(name, text):
    Path(name).write_bytes(text.encode())


def process(*arguments, **settings):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | settings.pop("env", {})
    return subprocess.run([sys.executable, *arguments], env=environment, stderr=subprocess.PIPE, **settings)


def test_fit_prints_and_saves_the_librarys_model(shell, patients):
    expected = fasttree.MofNTreeClassifier().fit(patients[["rate", "pressure", "ward"]], patients["risk"])
    outcome = shell("fit p.csv --target RISK --ignore id")
    assert outcome.out == fasttree.export_text(expected) + "\n" == shell("show m.json").out
    assert "Classification of 'risk' (2 classes) from 3 columns and 300 rows." in outcome.err


def test_parameters_reach_the_learner(shell, patients):
    options = "--max-depth 2 --no-prune --max-bins none --criterion gini --min-samples-leaf 0.1 --class-weight"
    assert shell(f"fit p.csv --ignore id,ward -o m.json {options}", "{'high': 3, 'low': 1}").status == 0
    given = {"max_depth": 2, "prune": False, "max_bins": None, "criterion": "gini", "min_samples_leaf": 0.1}
    model = fasttree.load("m.json")
    assert model.get_params() == fasttree.MofNTreeClassifier(**given, class_weight={"high": 3, "low": 1}).get_params()
    assert model.schema_.names == ("rate", "pressure")
    assert shell("fit p.csv --learner id2of3 --split-at-zero-gain --ignore id -o m.json").status == 0
    assert fasttree.load("m.json").split_at_zero_gain


@pytest.mark.parametrize("name", [name for by_task in learners.LEARNERS.values() for name in by_task.values()])
def test_parameters_read_from_source_are_the_signatures(name):
    parameters = inspect.signature(getattr(fasttree, name)).parameters
    expected = {key: value.default for key, value in parameters.items() if key not in learners.SET_BY_THE_SHELL}
    assert learners.read_signature(name) == expected


def test_the_task_follows_the_target(shell):
    write("t.csv", "x,few,many\n" + "".join(f"{i},{i % 3},{i / 2}\n" for i in range(60)))
    assert "Classification of 'few' (3 classes)" in shell("fit t.csv --target few").err
    refusal = shell("fit t.csv --learner id2of3")
    assert refusal.status == 1
    assert "this is regression" in refusal.err
    assert "--categorical 'many'" in refusal.err
    assert "Classification of 'many' (60 classes)" in shell("fit t.csv --categorical many").err
    assert "actual  predicted  rows" in shell("evaluate t.csv --categorical many --folds 2").out


def test_rows_without_a_target_are_left_out_aloud(shell):
    write("t.csv", "x,y\n" + "1,0\n2,1\n" * 20 + "3,\n")
    assert "left out 1 row with no target" in shell("fit t.csv -o m.json").err
    assert shell("predict m.json t.csv").predictions() == ["0", "1"] * 20 + ["1"]


def test_a_files_weights_count(shell):
    write("w.arff", "@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n1,a\n1,b,{8}\n1,?,{5}\n")
    assert shell("fit w.arff -o m.json").out.startswith("b  (10 rows, 80%)")
    assert "Accuracy                 80.00%" in shell("evaluate m.json w.arff").out


def test_predict_keeps_order_identifiers_and_probabilities(shell, patients):
    shuffled = patients.sample(frac=1, random_state=0).iloc[:, ::-1]
    shuffled.rename(columns=str.upper).to_csv("new.csv", index=False, sep=";", decimal=",")
    header, *rows = shell("predict m.json new.csv --id id --probabilities").rows()
    model = fasttree.load("m.json")
    assert header == ["ID", "prediction", "probability_high", "probability_low"]
    assert [row[:2] for row in rows] == np.c_[shuffled["id"], model.predict(shuffled)].tolist()
    np.testing.assert_array_equal(np.array(rows)[:, 2:].astype(float), model.predict_proba(shuffled))
    assert shell("predict m.json new.csv -o out.csv").out == ""
    assert Path("out.csv").read_bytes().decode() == shell("predict m.json new.csv").out


def test_an_index_saved_in_parquet_can_be_the_identifier(shell, patients):
    patients.set_index("id").to_parquet("p.parquet")
    assert [row[0] for row in shell("predict m.json p.parquet --id id").rows()[1:]] == patients["id"].tolist()


@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["1", "x"], ["1", "1.0"]),
        (["01", "1"], ["01"]),
        (["TRUE", "maybe"], ["TRUE", "true"]),
        (["NA", "other"], ["NA"]),
        ([" y", "y"], [" y"]),
        (["2024-01-31", "never"], ["2024-01-31"]),
        ([1, 2], ["1", "1.0", " 1"]),
        ([0.5, 2], ["0.50"]),
        ([True, False], ["TRUE", "1"]),
    ],
)
def test_a_label_keeps_its_meaning_in_any_file(shell, trained, given):
    inputs = pd.DataFrame({"c": pd.Categorical([trained[0]] * 20 + [trained[1], None] * 20)})
    fasttree.save(fasttree.MofNTreeClassifier().fit(inputs, ["hit"] * 20 + ["miss"] * 40), "m.json")
    write("new.csv", "c,other\n" + "".join(f"{cell},0\n" for cell in given) + "?,0\n")
    write("new.arff", "@relation r\n@attribute c string\n@data\n" + "".join(f"'{cell}'\n" for cell in given) + "?\n")
    pd.DataFrame({"c": [*given, None]}).to_parquet("new.parquet")
    for name in ["new.csv", "new.arff", "new.parquet"]:
        assert shell("predict m.json", name).predictions() == ["hit"] * len(given) + ["miss"]


def test_typed_files_are_read_by_the_models_kinds(shell):
    write("t.csv", "c,n,y\n" + "1,0,a\n1,5,b\nx,0,b\nx,5,b\n" * 20)
    shell("fit t.csv -o m.json")
    write("new.arff", "@relation r\n@attribute c real\n@attribute n {0,5}\n@data\n1,0\n1,5\n")
    pd.DataFrame({"c": [1, 1], "n": ["0", "5"]}).to_parquet("new.parquet")
    assert shell("predict m.json new.arff").predictions() == ["a", "b"]
    assert shell("predict m.json new.parquet").predictions() == ["a", "b"]


@pytest.mark.parametrize(
    "values",
    [
        pd.to_datetime(["2024-01-31 00:00", "2024-03-15 10:30"]),
        pd.to_datetime(["2024-01-31 00:00+01:00", "2024-01-31 00:30+01:00"]),
        pd.to_timedelta(["1 hour", "2 days"]),
        [False, True],
    ],
    ids=["date", "zoned date", "duration", "boolean"],
)
def test_other_kinds_of_column(shell, values):
    frame = pd.DataFrame({"x": values, "y": [3, 7]}).iloc[[0, 1] * 20]
    fasttree.save(fasttree.MofNTreeClassifier().fit(frame[["x"]], frame["y"]), "m.json")
    frame.to_csv("new.csv", index=False)
    frame.to_parquet("new.parquet")
    for name in ["new.csv", "new.parquet"]:
        assert shell("predict m.json", name).predictions() == ["3", "7"] * 20
        assert "100.00%" in shell("evaluate m.json", name).out


def test_a_model_without_names_takes_columns_in_order(shell):
    fasttree.save(fasttree.MofNTreeClassifier().fit([[0, 0], [0, 1]] * 20, [False, True] * 20), "m.json")
    write("new.csv", "a,b,y\n5,1,TRUE\n5,0,TRUE\n")
    assert shell("predict m.json new.csv").predictions() == ["True", "False"]
    assert "Accuracy                  50.00%" in shell("evaluate m.json new.csv").out


@pytest.mark.parametrize("line", ["", "  ", ",,,,,", '1, "x"'])
def test_a_row_of_empty_cells_keeps_its_place(shell, line):
    write("t.csv", "x,unused,y\n" + "1,,low\n,,none\n" * 20)
    shell("fit t.csv -o m.json")
    write("new.csv", f"x,unused\n1,any text\n,\n{line}\n1,\n,\n,\n")
    assert shell("predict m.json new.csv").predictions() == ["low", "none", "low"] + ["low"] * ("x" in line)


def test_unseen_categories_are_announced(shell, patients):
    write("new.csv", "rate,pressure,ward\n1,1,Z\n")
    assert "column 'ward': 1 value not seen in training, such as 'Z'" in shell("predict m.json new.csv").err


def test_text_stays_text_in_a_spreadsheet(shell):
    write("t.csv", "x,y\n" + "0,=1+1\n1,-\n" * 20)
    shell("fit t.csv -o m.json")
    cells = ["@SUM(A1)", "-12", "+a", 'a,"b"', "a\rb", "NA", "", "x;=1"]
    pd.DataFrame({"=id": cells, "x": [0, 1] * 4}).to_csv("new.csv", index=False, quoting=csv.QUOTE_ALL)
    rows = shell("predict m.json new.csv --id =id").rows()
    assert [row[0] for row in rows] == ["'=id", "'@SUM(A1)", "-12", "'+a", *cells[3:]]
    assert [row[1] for row in rows[1:3]] == ["'=1+1", "-"]


def test_scores_and_confusion_matrix(shell):
    write("train.csv", "x,y\n" + "0,1\n1,2b\n" * 20)
    write("test.csv", "y,x\n" + "1,0\n" * 6 + "1,1\n" * 2 + "2b,1\n3,1\n")
    shell("fit train.csv -o m.json")
    outcome = shell("evaluate train.csv --test test.csv")
    assert outcome.out == shell("evaluate m.json --target y test.csv").out
    assert "1 class not seen in training, such as '3'" in outcome.err
    assert [line.split() for line in outcome.out.splitlines()[2:] if line] == [
        ["Accuracy", "70.00%"],
        ["Balanced", "accuracy", "58.33%"],
        ["Commonest", "class's", "share", "80.00%"],
        ["actual", "\\", "predicted", "1", "2b", "3", "recall"],
        ["1", "6", "2", "0", "75.0%"],
        ["2b", "0", "1", "0", "100.0%"],
        ["3", "0", "1", "0", "0.0%"],
        ["precision", "100.0%", "25.0%", "-"],
    ]


def test_a_new_class_beside_numbered_ones(shell):
    write("train.csv", "x,y\n" + "0,1\n1,2\n" * 20)
    write("test.csv", "x,y\n0,1\n1,3\n")
    assert "Accuracy                 50.00%" in shell("evaluate train.csv --test test.csv").out


def test_cross_validation_scores_rows_that_were_held_out(shell):
    rng = np.random.default_rng(0)
    pd.DataFrame({"x": rng.random(400), "y": rng.choice(["a", "b"], 400)}).to_csv("noise.csv", index=False)
    lines = shell("evaluate noise.csv --learner id2of3 --folds 4").out.splitlines()
    assert lines[0].startswith("4-fold cross-validation on 400 rows")
    assert 40 < float(lines[2].split()[1][:-1]) < 60


def accuracy(outcome):
    return float(outcome.out.splitlines()[2].split()[1][:-1])


@pytest.mark.parametrize("n_drawn", [1000, 5000])
def test_cross_validation_keeps_copies_in_one_fold(shell, n_drawn):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame({"x": rng.random(1000), "z": rng.random(1000), "y": rng.choice(["a", "b"], 1000)})
    noise.sample(n_drawn, replace=True, random_state=0).to_csv("noise.csv", index=False)
    outcome = shell("evaluate noise.csv --learner id2of3 --folds 4")
    assert 44 < accuracy(outcome) < 56
    assert "Copies of a row stay in its fold" in outcome.err


def test_cross_validation_divides_the_rows_of_a_table_of_counts(shell):
    counts = {"0,0": (900, 100), "0,1": (800, 200), "1,0": (850, 150), "1,1": (100, 900)}
    rows = "".join(f"{flags},no,{{{no}}}\n{flags},yes,{{{yes}}}\n" for flags, (no, yes) in counts.items())
    write("t.arff", "@relation t\n@attribute a {0,1}\n@attribute b {0,1}\n@attribute y {no,yes}\n@data\n" + rows)
    assert accuracy(shell("evaluate t.arff --learner c45")) == 86.25


def test_probabilities_are_written_a_block_at_a_time(shell, patients, monkeypatch):
    whole = shell("predict m.json p.csv --id id --probabilities").out
    monkeypatch.setattr("fasttree.cli.predict.MAX_PROBABILITIES", 14)
    assert shell("predict m.json p.csv --id id --probabilities").out == whole


def test_show_gives_each_export(shell, patients):
    model = fasttree.load("m.json")
    for form in FORMATS:
        assert shell("show m.json --format", form).out.strip() == getattr(fasttree, f"export_{form}")(model).strip()
    shell("show m.json --format sql --dialect postgresql -o m.sql")
    assert Path("m.sql").read_text(encoding="utf-8").strip() == fasttree.export_sql(model, "postgresql").strip()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required: COMMAND"),
        ("fit", "required: FILE"),
        ("fit absent.csv", "absent.csv: No such file"),
        ("fit p.csv --depth 3", "unrecognized arguments: --depth 3"),
        ("fit p.csv --max-depth deep", "max_depth must be a whole number"),
        ("fit p.csv --learner id2of3 --no-prune", "id2of3 has no --prune"),
        ("fit p.csv --target danger", "no column 'danger'"),
        ("fit p.csv --target id", "like an identifier"),
        ("fit p.csv --target risk --ignore risk", "cannot be ignored"),
        ("fit p.csv --ignore id,rate,pressure,ward", "a target and another column"),
        ("fit p.csv -o p.csv", "would be lost"),
        ("fit p.csv -o bad.csv", "named like a table"),
        ("fit p.csv -o absent/m.json", "no folder absent"),
        ("predict p.csv m.json", "Cannot load p.csv"),
        ("predict m.json bad.csv -o out.csv", "bad.csv, line 3, column 'rate': 'fast' is not a number"),
        ("predict m.json short.csv", "no column 'pressure'"),
        ("predict m.json p.csv -o m.json", "would be lost"),
        ("predict m.json p.csv --id id --id id", "two columns of one name"),
        ("evaluate p.csv --folds 1", "--folds must be at least 2"),
        ("evaluate m.json p.csv --max-depth 2", "--max-depth does not go with a saved model"),
        ("evaluate m.json p.csv --target id", "no value is a class of the model"),
        ("evaluate m.json bad.csv", "no target"),
        ("evaluate m.json", "m.json"),
        ("show m.json --dialect duckdb", "goes with --format sql"),
        ("show m.json --format sql --dialect oracle", "oracle"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_no_file(shell, patients, command, message):
    write("bad.csv", "rate,pressure,ward\n1,2,B\nfast,2,B\n")
    write("short.csv", "rate,ward\n1,B\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = shell(command)
    assert (outcome.status != 0, outcome.out, outcome.err.count("\n")) == (True, "", 1)
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", ["", "fit", "predict", "evaluate", "show", "curve"])
def test_help_has_examples_and_imports_nothing_heavy(command):
    result = process(
        "-X", "importtime", "-m", "fasttree", *command.split(), "--help", stdout=subprocess.PIPE, text=True
    )
    assert result.returncode == 0
    assert f"examples:\n  fasttree {command}" in result.stdout
    assert "numpy" not in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
def test_a_closed_pipe_is_quiet(patients):
    reader, writer = os.pipe()
    os.close(reader)
    result = process("-m", "fasttree", "predict", "m.json", "p.csv", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_output_is_utf8_in_any_locale(patients):
    result = process("-m", "fasttree", "fit", "p.csv", stdout=subprocess.PIPE, env={"PYTHONIOENCODING": "ascii"})
    assert "├─ yes" in result.stdout.decode()


@pytest.fixture
def prices(shell):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.integers(20, 200, 300), "town": rng.choice(["a", "b"], 300)})
    frame["price"] = frame["area"] / 3 - 30 + rng.normal(size=300)
    frame.to_csv("h.csv", index=False)
    return frame


@pytest.mark.parametrize("learner", ["mofn", "linear"])
def test_regression_from_fit_to_scores(shell, prices, learner):
    outcome = shell("fit h.csv -o m.json --learner", learner)
    assert "Regression of 'price' (300 different numbers)" in outcome.err
    assert ("coefficient" in outcome.err, "condition" in outcome.err) == (learner == "linear", learner == "mofn")
    assert outcome.out == shell("show m.json").out
    predicted = fasttree.load("m.json").predict(prices)
    assert list(map(float, shell("predict m.json h.csv").predictions())) == predicted.tolist()
    assert "--probabilities needs a classifier" in shell("predict m.json h.csv --probabilities").err
    scores = [float(line.split()[-1]) for line in shell("evaluate m.json h.csv").out.splitlines()[2:]]
    measures = (metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score)
    expected = [*(measure(prices["price"], predicted) for measure in measures), prices["price"].std(ddof=0)]
    assert scores == pytest.approx(expected, rel=1e-4)
    assert 0.95 < float(shell("evaluate h.csv --folds 3 --learner", learner).out.splitlines()[4].split()[-1]) < 1


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_scores_of_numbers_are_weighted_at_any_scale(scale):
    actual, predicted = scale * np.array([[0, 4, 9], [1, 1, 0]])
    lines = describe_scores(actual, predicted, np.array([3.0, 1, 0]), is_numeric=True).splitlines()
    expected = [3**0.5 * scale, 1.5 * scale, 0, 3**0.5 * scale]
    assert [float(line.split()[-1]) for line in lines] == pytest.approx(expected, rel=1e-5, abs=0)
    assert describe_scores(np.full(3, 0.1), predicted, None, is_numeric=True).splitlines()[2].endswith(" -")


def test_a_few_whole_numbers_suit_either_task(shell):
    write("t.csv", "x,word,stars\n" + "".join(f"{i},{'ab'[i % 2]},{i // 20}\n" for i in range(60)))
    assert "Classification" in shell("fit t.csv").err
    assert "Regression" in shell("fit t.csv --learner linear").err
    assert "Regression" in shell("fit t.csv --task regression").err
    assert "this is classification, which the learner linear" in shell("fit t.csv --learner linear --target word").err
    assert "this is classification, and not regression" in shell("fit t.csv --task regression --target word").err
    assert "id2of3 does not do regression" in shell("fit t.csv --task regression --learner id2of3").err


@pytest.mark.parametrize(("cell", "message"), [("inf", "infinite in row 2"), ("dear", "'dear' is not a number")])
def test_a_bad_number_to_score_on(shell, prices, cell, message):
    shell("fit h.csv -o m.json")
    write("new.csv", f"area,town,price\n1,a,2\n1,a,{cell}\n")
    assert message in shell("evaluate m.json new.csv").err


def test_a_learner_without_weights_refuses_a_weighted_file(shell, patients, monkeypatch):
    fit = fasttree.ID2of3Classifier.fit
    monkeypatch.setattr(fasttree.ID2of3Classifier, "fit", lambda self, X, y: fit(self, X, y))
    write("w.arff", "@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n1,b,{8}\n")
    assert shell("fit p.csv --learner id2of3").status == 0
    assert "weights, which the learner id2of3 cannot use" in shell("fit w.arff --learner id2of3").err
