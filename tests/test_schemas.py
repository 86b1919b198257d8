"""Every document is a typed model, and fits its JSON Schema."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from samples import TASKS, cohort, quick

import advisor
from advisor.results.run import RunResult

ROOT = Path(__file__).parent.parent


def problems(name, document):
    validator = jsonschema.Draft202012Validator(advisor.schema(name))
    return [each.message for each in validator.iter_errors(json.loads(json.dumps(document)))]


@pytest.mark.parametrize("task", TASKS)
def test_each_document_fits_its_schema(task, tmp_path):
    data, spec = cohort(task, 80), quick(task, id="record", baseline=["age"], subgroups="stage", learning_curve=True)
    run, new = advisor.run(spec, data), cohort(task, 40, 1)
    data.to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(quick(task, data="a.csv")))
    documents = {
        "spec": run.spec,
        "check": advisor.check(spec, data),
        "screen": advisor.screen(spec, data),
        "result": run.result,
        "validation": run.validate(new),
        "explanation": run.explain(new, 1),
        "night": advisor.triage(tmp_path, tmp_path / "out"),
    }
    assert {name: problems(name, each) for name, each in documents.items()} == {name: [] for name in documents}
    assert problems("result", run.result | {"estimate": {"value": "high"}})
    assert run.record.estimate.value == run.result["estimate"]["value"]
    assert documents["validation"].record.rows == 40


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/stored/**/result.json")), ids=lambda path: path.parent.name)
def test_a_stored_result_is_read_into_its_model_and_written_back_whole(path):
    stored = json.loads(path.read_text())
    assert json.loads(json.dumps(RunResult.model_validate(stored).as_json())) == stored


def test_an_editor_accepts_specs_as_people_write_them_and_marks_mistakes():
    typed = """{task: classification, target: [y, 2], positive: yes, threshold: 0.3, budget: 10m, ignore: a,
        baseline: [a, b], validation: {split: 60/20/20}, missing: {a: [9]}, models: lasso, horizons: 5}"""
    for text in (typed, *(path.read_text() for path in ROOT.glob("specs/*.yaml"))):
        assert problems("spec", yaml.safe_load(text)) == []
    for wrong in ({"tagret": "y"}, {"effort": "huge"}, {"task": "clustering"}, {"threshold": 3}):
        assert problems("spec", {"task": "classification"} | wrong)


def test_init_points_editors_at_the_schema(cli, tmp_path):
    cli("init", "example:easy_regression", "--target", "y")
    name = (tmp_path / "spec.yaml").read_text().splitlines()[0].partition("$schema=")[2]
    assert json.loads((tmp_path / name).read_text()) == json.loads(cli("schema", "spec").stdout)
