"""The manual's examples run, its links lead somewhere, and its reference matches the code."""

import inspect
import re
import shlex
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import fasttree
import fasttree.dask
from fasttree.cli import main
from fasttree.cli.demo import generate_patients
from fasttree.cli.learners import LEARNERS

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
if not DOCS.is_dir():
    pytest.skip("the manual is not beside the tests", allow_module_level=True)

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PUBLIC = {name: module for module in (fasttree, fasttree.dask) for name in module.__all__}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return BLOCK.sub("", read(page))


@pytest.fixture(scope="module")
def shell_files(tmp_path_factory):
    """The files that the shell's examples name. Python examples must make their own."""
    folder, rng = tmp_path_factory.mktemp("files"), np.random.default_rng(0)
    patients, risk = generate_patients(3000)
    patients["risk"] = risk
    patients.to_parquet(folder / "large.parquet")
    patients.insert(0, "patient_id", [f"P{row}" for row in patients.index])
    patients[:300].to_csv(folder / "patients.csv", index=False)
    patients[300:320].to_csv(folder / "new.csv", index=False)
    (folder / "rules.txt").write_text("if respiratory_rate >= 22 and systolic_bp <= 100 then 'high risk'\n")

    baskets = [rng.choice(["bread", "jam", "tea", "milk", "eggs"], rng.integers(1, 4), False) for _ in range(100)]
    (folder / "sales.csv").write_text("".join(",".join(basket) + "\n" for basket in baskets))
    votes = [f"{a},{b},{'left' if a == 'y' else 'right'}\n" for a, b in rng.choice(["y", "n"], (40, 2))]
    header = "@relation vote\n@attribute tax {y,n}\n@attribute aid {y,n}\n@attribute Class {left,right}\n@data\n"
    (folder / "vote.arff").write_text(header + "".join(votes))
    houses = pd.DataFrame({"rooms": rng.integers(2, 9, 200), "age": rng.integers(0, 100, 200)})
    houses["price"] = pd.qcut(20 * houses["rooms"] - houses["age"], 3, labels=["low", "medium", "high"])
    houses.to_csv(folder / "houses.csv", index=False)
    return folder


def local_commands(block):
    """The arguments of each `fasttree` command, but for those that would connect to a cluster."""
    for line in re.split(r"\n|&&", block):
        words = shlex.split(line, comments=True)
        if words[:1] == ["fasttree"] and not any(word.startswith("--scheduler") for word in words):
            yield words[1:]


def run_command(words):
    arguments, output = (words[:-2], words[-1]) if ">" in words else (words, "stdout.txt")
    with open(output, "w", encoding="utf-8") as file, redirect_stdout(file):
        assert main(arguments) == 0, shlex.join(words)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(read(page))], ids=lambda page: page.name)
def test_examples_run(page, shell_files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    text, names = read(page), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        assert language in ("python", "sh", "text")
        if language == "python":
            padding = "\n" * text.count("\n", 0, block.start(2))  # so that a traceback has the page's line
            exec(compile(padding + code, page, "exec"), names)
        elif language == "sh":
            shutil.copytree(shell_files, tmp_path, dirs_exist_ok=True)
            for words in local_commands(code):
                run_command(words)
    plt.close("all")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in read(ROOT / "README.md")] == []


def signature_of(name):
    signature = inspect.signature(getattr(PUBLIC[name], name))
    parameters = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    return name + str(inspect.Signature(parameters)).replace("'", '"')


def test_the_reference_has_every_signature():
    listed = re.findall(r"^`((\w+)\([^`]*\))`$", read(DOCS / "reference.md"), re.MULTILINE)
    assert {name: " ".join(text.split()) for text, name in listed} == {name: signature_of(name) for name in PUBLIC}


@pytest.mark.parametrize("name", ["reference.md", "shell.md"])
def test_every_command_and_learner_of_the_shell_is_named(name, capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    commands = re.findall(r"^    (\w+)", capsys.readouterr().out, re.MULTILINE)
    assert "fit" in commands
    wanted = [f"`fasttree {command}" for command in commands] + [f"`{learner}`" for learner in LEARNERS]
    assert [words for words in wanted if words not in read(DOCS / name)] == []
