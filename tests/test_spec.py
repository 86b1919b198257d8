"""Spec errors name the key and the line, and suggest the nearest valid word."""

from pathlib import Path

import pytest
from samples import cohort

import advisor
from advisor.spec.loading import load_spec

GOOD = "task: classification\ndata: data.csv\ntarget: y\n"


@pytest.fixture
def write(tmp_path):
    cohort("classification", 40).to_csv(tmp_path / "data.csv", index=False)

    def spec(text):
        (tmp_path / "spec.yaml").write_bytes(text.encode())
        return tmp_path / "spec.yaml"

    return spec


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GOOD.replace("target", "tagret"), "line 3: tagret: unknown key. Did you mean 'target'?"),
        (
            GOOD.replace("classification", "clasification"),
            "line 1: task: there is no task 'clasification'. Did you mean",
        ),
        (GOOD.replace(": y", ": stge"), "line 3: target: the data have no column 'stge'. Did you mean 'stage'?"),
        (
            GOOD + "models: [forrest]",
            "line 4: models: there is no family 'forrest' for classification. Did you mean 'forest'",
        ),
        (GOOD + "metric: rocauc", "line 4: metric: classification has no metric 'rocauc'. Did you mean 'roc_auc'?"),
        (GOOD + "engine: optna", "line 4: engine: 'optna' is not valid here. Did you mean 'optuna'?"),
        (GOOD + "positive: il", "line 4: positive: 'y' has no label 'il'. Did you mean 'ill'?"),
        (GOOD + "expected:\n  row: 5", "line 5: expected.row: unknown key. Did you mean 'rows'?"),
        (GOOD + "budget: soon", "line 4: budget: 'soon' is not a duration"),
        (GOOD + "threshold: 1.5", "line 4: threshold.probability: must be less than 1"),
        (GOOD + "horizons: [5]", "line 4: horizons: classification does not take this key"),
        (GOOD + "features: [age, y]", "line 4: features: column 'y' is already named under `target:`"),
        (GOOD + "target: stage", "line 4: target: this key is already set"),
        (GOOD + "ignore: [age", "line 4: not valid YAML"),
        (GOOD + "ignore: &a [*a]", "line 4: a spec can have 8 levels and 200,000 values"),
        (GOOD + "ignore: " + "[" * 5000, "a spec can have 8 levels"),
        ("task: survival\ndata: data.csv\ntime: age", "event: survival needs this key"),
        ("just words", "lines of `key: value`"),
    ],
    ids=range(18),
)
def test_a_bad_spec(write, text, expected):
    with pytest.raises(advisor.SpecError) as caught:
        advisor.check(write(text))
    assert expected in str(caught.value)


def test_values_stay_as_typed(write):
    spec = load_spec(
        write("\ufeff" + (GOOD + "positive: yes\nignore: [no, 007, 1.50]\nbudget: 2m\n").replace("\n", "\r\n"))
    )
    assert (spec.positive, spec.ignore, spec.budget) == ("yes", ["no", "007", "1.50"], 120)


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parent.parent / "specs").glob("*.yaml")), ids=lambda path: path.name
)
def test_the_shipped_specs_are_valid(path):
    # The fatty livers of the phantom are brighter, as real ones are.
    expected = ["By itself, the brightness"] * (path.stem == "liver")
    assert [each[:25] for each in advisor.check(path)["warnings"]] == expected
    assert any(family["status"] == "kept" for family in advisor.screen(path)["families"])
