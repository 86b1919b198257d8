"""The tasks and the reader of the plugin API's manual, installed as packages and used through every command."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from doubles import family
from pytest import approx  # noqa: PT013
from samples import cohort, quick
from sklearn.metrics import d2_tweedie_score
from test_plugins import install

import advisor
from advisor_plugins.tasks import Classification, Survival

MANUAL = (Path(__file__).parent.parent / "docs/plugin-api.md").read_text()
MODULES = dict(re.findall(r"```python\n# (\w+)\.py\n(.*?)```", MANUAL, re.S))


@pytest.fixture
def advisor_with(cli, tmp_path):
    def installed(module):
        assert len(MODULES[module].splitlines()) < 100
        install(tmp_path / "site", module, MODULES[module])
        return lambda *arguments, **keys: cli(*arguments, env={"PYTHONPATH": str(tmp_path / "site")}, **keys)

    return installed


def through_every_command(call, folder, spec, data, new):
    data.to_csv(folder / "data.csv", index=False)
    new.to_csv(folder / "new.csv", index=False)
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec | {"data": "data.csv", "effort": "quick"}))
    assert "The spec is valid" in call("check", "spec.yaml").stdout
    assert call("screen", "spec.yaml", "--out", "screen.html", "--json").json["task"] == spec["task"]
    result = call("run", "spec.yaml", "--out", "run", "--json").json
    assert result["better_than_chance"]
    assert f"A {spec['task']} model for" in (folder / "run/report.html").read_text()
    validated = call("validate", "run", "new.csv", "--out", "validation.html", "--json").json
    assert validated["better_than_chance"]
    return result, validated, pd.DataFrame(call("predict", "run", "new.csv", "--json").json["predictions"])


@pytest.mark.slow
def test_a_count_with_its_own_role_option_and_family(advisor_with, tmp_path):
    def visits(rows, seed):
        data, random = cohort("regression", rows, seed).drop(columns="y"), np.random.default_rng(seed + 9)
        years, rate = random.uniform(0.2, 5, rows), np.exp((data["age"] - 60) / 15)
        return data.assign(years=years, visits=random.poisson(years * rate)), rate

    call, (new, rate) = advisor_with("advisor_count"), visits(500, 1)
    spec = {"task": "count", "target": "visits", "exposure": "years", "per": 100}
    result, validated, predicted = through_every_command(call, tmp_path, spec, visits(300, 0)[0], new)
    assert {each["family"] for each in result["candidates"]} == {"poisson"}
    assert {each["name"]: each["role"] for each in result["columns"]}["years"] == "exposure"
    assert np.median(predicted["rate_per_100"] / rate) == approx(100, rel=0.1)
    rates = new["visits"] / new["years"], predicted["rate_per_100"] / 100
    assert validated["estimate"]["value"] == approx(d2_tweedie_score(*rates, sample_weight=new["years"], power=1))
    assert "exposure" in json.loads(call("schema", "spec").stdout)["properties"]
    assert call("plugins", "check", "advisor_count", "--json").json["passed"]
    for wrong, message in (
        ("per: -1", "line 4: per: must be greater"),
        ("pre: 5", "Did you mean 'per'"),
        ("", "exposure: count needs"),
    ):
        (tmp_path / "spec.yaml").write_text(f"task: count\ndata: data.csv\ntarget: visits\n{wrong}")
        assert message in call("check", "spec.yaml", status=2).stderr


def test_a_renamed_regression_is_fitted_by_the_built_in_families(advisor_with, tmp_path):
    call, data, new = advisor_with("advisor_cost"), cohort("regression", 150), cohort("regression", 400, 1)
    result, *_ = through_every_command(call, tmp_path, {"task": "cost", "target": "y"}, data, new)
    assert call("explain", "run", "new.csv", "--row", 1, "--json").json["method"] == "contributions"
    (tmp_path / "spec.yaml").write_text("task: regression\ndata: data.csv\ntarget: y\neffort: quick")
    assert call("run", "spec.yaml", "--out", "plain", "--json").json["recommended"] == result["recommended"]


def test_a_reader_of_another_format(advisor_with, tmp_path):
    random = np.random.default_rng(0)
    for row in range(30):
        np.save(tmp_path / f"{row}.npy", random.normal(0, 1 + row % 2, (120, 2)))
    pd.DataFrame({"path": [f"{row}.npy" for row in range(30)], "y": [0, 1] * 15}).to_csv(
        tmp_path / "data.csv", index=False
    )
    spec = {"task": "classification", "data": "data.csv", "target": "y", "inputs": {"path": "signal"}}
    (tmp_path / "spec.yaml").write_text(yaml.safe_dump(spec | {"models": "logistic", "effort": "quick"}))
    assert advisor_with("advisor_npy")("run", "spec.yaml", "--json").json["estimate"]["value"] > 0.95


@pytest.mark.parametrize(("kind", "keys"), [(Classification, {"threshold": 0.3}), (Survival, {"horizons": [30]})])
def test_other_renamed_tasks_keep_their_keys_and_families(register, kind, keys):
    register(tasks=[type("Renamed", (kind,), {"name": "renamed"})])
    data, spec = cohort(kind.name, 80), quick(kind.name, **keys)
    assert advisor.run(spec | {"task": "renamed"}, data).predict(data).equals(advisor.run(spec, data).predict(data))


def test_weights_and_entry_times_reach_the_estimator_with_their_own_rows(register):
    class Marked(Classification):
        name, kind = "marked", "marked"

        def encode(self, columns):
            y = super().encode(columns)
            return replace(y, weight=y.values + 1.0, entry=-y.values)

    def aligned(estimator, X, y, sample_weight, entry):
        assert (sample_weight.tolist(), entry.tolist()) == ((y + 1).tolist(), (-y).tolist())

    register(tasks=[Marked], families=[replace(family(on_fit=aligned), tasks=["marked"])])
    run = advisor.run({"task": "marked", "target": "y"}, cohort("classification", 80))
    assert [each["status"] for each in run.result["candidates"]] == ["validated"]
