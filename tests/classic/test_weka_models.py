"""The models that Weka and the literature give on real data."""

import pytest
from weka_models import first_difference, list_leaves, read_weka

from fasttree import C45Classifier, ID3Classifier, PARTClassifier, read_table


@pytest.fixture
def classic(data_folder):
    def read(name):
        frame = read_table(next((data_folder / "classic").glob(f"{name}.arff*")))
        return frame.iloc[:, :-1], frame.iloc[:, -1]

    return read


def test_every_reference_has_wekas_tests_leaves_and_errors(data_folder, classic):
    references = sorted((data_folder / "weka-reference").glob("*.J48.txt"))
    assert len(references) == 25
    for reference in references:
        X, y = classic(reference.name.removesuffix(".J48.txt"))
        for name, learner in [("J48", C45Classifier), ("PART", PARTClassifier)]:
            leaves, n_errors = read_weka(reference.with_name(reference.name.replace("J48", name)).read_text())
            model = learner().fit(X, y)
            assert first_difference(list_leaves(model), leaves) is None, (reference.name, name)
            assert (model.get_n_leaves(), (model.predict(X) != y).sum()) == (len(leaves), n_errors)


def test_labor(classic):
    wage, holidays = "wage-increase-first-year", "statutory-holidays"
    assert [leaf[:2] for leaf in list_leaves(C45Classifier().fit(*classic("labor")))] == [
        ([(wage, "<=", 2.5)], "bad"),
        ([(wage, ">", 2.5), (holidays, "<=", 10)], "bad"),
        ([(wage, ">", 2.5), (holidays, ">", 10)], "good"),
    ]
    assert PARTClassifier().fit(*classic("labor")).n_rules_ == 3


@pytest.mark.parametrize(
    ("problem", "pruned", "unpruned", "id3"),
    [
        (1, (327, 18, 12), (331, 43, 28), (339, 38, 85)),
        (2, (281, 31, 20), (282, 73, 46), (279, 34, 167)),
        (3, (420, 12, 9), (400, 25, 17), (408, 8, 45)),
    ],
)
def test_monks(classic, problem, pruned, unpruned, id3):
    training, (X, y) = classic(f"monks-{problem}.train"), classic(f"monks-{problem}.test")
    for prune, expected in [(True, pruned), (False, unpruned)]:
        model = C45Classifier(prune=prune).fit(*training)
        assert ((model.predict(X) == y).sum(), model.tree_.n_nodes, model.get_n_leaves()) == expected
    model = ID3Classifier().fit(*training)
    is_open = model.is_unclassified(X)
    assert (((model.predict(X) == y) & ~is_open).sum(), is_open.sum(), model.tree_.n_nodes) == id3


@pytest.mark.parametrize("criterion", ["entropy", "gain_ratio"])
def test_id3_gives_quinlans_weather_tree(classic, criterion):
    leaves = list_leaves(ID3Classifier(criterion=criterion).fit(*classic("weather.nominal")))
    assert [(*(f"{name}={level}" for name, _, level in path), label) for path, label, _, _ in leaves] == [
        ("outlook=sunny", "humidity=high", "no"),
        ("outlook=sunny", "humidity=normal", "yes"),
        ("outlook=overcast", "yes"),
        ("outlook=rainy", "windy=TRUE", "no"),
        ("outlook=rainy", "windy=FALSE", "yes"),
    ]
