"""Exports predict as the run does, away from the package."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from samples import cohort, quick, table_families

import advisor
from advisor.plugin import Family, Formula

HOSTILE = "</script><img src=x>"
STORING = {"kernel", "neighbours", "svm"}


def patients(case, rows, seed=0):
    data = cohort("survival" if case in ("survival", "competing") else "regression", rows, seed)
    data = data.assign(
        marker=data["marker"].mask(data.index % 6 == 0),
        albumin=(data["albumin"] - data["age"] / 20).mask(data.index % 5 == 1),
        stage=data["stage"].mask(data.index % 9 == 0).mask(data.index % 41 == 1, data["record"]),
    )
    if case == "competing":
        return data.assign(event=data["event"].mask(data.index % 4 == 0, 2))
    cuts = {"classification": [0.5], "classes": [-0.5, 1.5], "ordinal": [-0.5, 1.5]}.get(case)
    return data.assign(y=np.array(["a", "b", "c"])[np.digitize(data["y"], cuts)]) if cuts else data


def spec_of(case, **keys):
    own = {
        "competing": {"events": {0: "censored", 1: "event", 2: "competing"}},
        "ordinal": {"task": "ordinal", "levels": ["a", "b", "c"]},
    }
    task = {"competing": "survival", "classes": "classification", "ordinal": "classification"}.get(case, case)
    return quick(task, folds=2, id="record", subgroups=[], **keys) | own.get(case, {})


def strange(case):
    """New patients, with gaps, unseen levels, other spellings and a wild value."""
    new = patients(case, 40, 1)
    new.loc[:4, "stage"], new.loc[5, "age"], new.loc[6, "age"] = ["IV", "ii", "n/a", "III ", "NA"], 900, np.nan
    return new


def from_onnx(path, table):
    session = onnxruntime.InferenceSession(path)
    feed = {
        each.name: table[[each.name]].fillna("").to_numpy(object)
        if "string" in each.type
        else table[[each.name]].to_numpy(float)
        for each in session.get_inputs()
    }
    return pd.DataFrame(
        {each.name: own[:, 0] for each, own in zip(session.get_outputs(), session.run(None, feed), strict=True)}
    )


def assert_exports(run, new, path, model=None):
    told = advisor.export(run, "onnx", path, model)
    onnx.checker.check_model(path)
    expected, found = run.predict(new, told["model"], allow_shift=True), from_onnx(path, new)
    numbers = list(expected.select_dtypes("number"))
    assert found[numbers].to_numpy() == approx(expected[numbers].to_numpy(), abs=1e-6)
    for name in expected.filter(regex="prediction|high_risk").columns.difference(numbers):
        assert found[name].tolist() == expected[name].tolist()
    assert from_onnx(path, new[:1])[numbers].to_numpy() == approx(found[numbers][:1].to_numpy())
    return told, found


@pytest.mark.parametrize(
    ("case", "family"),
    [
        *(("classification", each) for each in table_families("classification") if each not in STORING),
        *(("survival", each) for each in table_families("survival") if each not in STORING),
        *(("regression", each) for each in ("linear", "pairwise", "extra_trees", "network", "lightgbm")),
        *(("classes", each) for each in ("bayesian_logistic", "forest", "boosting", "lightgbm")),
        ("ordinal", "splines"),
        ("competing", "extra_trees"),
    ],
)
def test_every_family_exports(case, family, tmp_path):
    run = advisor.run(spec_of(case, models=family, trials=1, imputation="median"), patients(case, 90), jobs=1)
    assert assert_exports(run, strange(case), tmp_path / "model.onnx")[0]["model"] == "recommended"


@pytest.mark.parametrize("case", ["classification", "regression", "survival"])
def test_a_blend_with_a_kernel_is_exported_without_its_rows(case, trained, tmp_path):
    run, new = trained(case), cohort(case, 30, 1)
    told, _ = assert_exports(run, new, tmp_path / "model.onnx")
    assert "kernel" in {each["family"] for each in run.result["recommended"]["members"]}
    assert (told["model"], told["estimate"]) == ("portable", run.result["portable"]["estimate"])
    assert "training rows" in told["warnings"][0]
    assert run.validate(new, "portable")["claimed"] == told["estimate"]
    held = [onnx.numpy_helper.to_array(each) for each in onnx.load(tmp_path / "model.onnx").graph.initializer]
    assert not [each.shape for each in held if 120 in each.shape]
    with pytest.raises(advisor.InputError, match="holds training rows"):
        advisor.export(run, "onnx", tmp_path / "other.onnx", "recommended")


RULES = [
    {"name": "ratio", "then": "ln(marker) / max(age, 50)"},
    {"name": "late", "if": "stage in ['III', 'IV'] and not missing(albumin)", "then": 1, "else": 0},
]


@pytest.mark.parametrize(
    ("case", "keys"),
    [
        ("classification", {"models": ["logistic", "tree"], "intervals": True, "imputation": "regression"}),
        ("survival", {"horizons": [20, 60], "threshold": 0.3, "points": True, "reducers": ["pca", "univariate"]}),
        ("regression", {"rules": RULES, "ignore": "stage", "missing": {"age": [900]}}),
        ("regression", {"separate": "ward", "target": ["y", "twice"]}),
    ],
)
def test_all_that_surrounds_the_members_is_exported_too(case, keys, tmp_path):
    def table(data):
        more = {"ward": np.where(data.index % 2, "A", "B"), "twice": data["age"] + data.index % 7}
        return data.assign(**more) if "separate" in keys else data

    run = advisor.run(spec_of(case, **keys), table(patients(case, 120)))
    _, found = assert_exports(run, table(strange(case)), tmp_path / "model.onnx")
    assert found["warning"][0] == "'stage' has a value never seen in training"
    assert found["warning"][5] == "'age' is " + (
        "missing, and never was in training" if "missing" in keys else "far outside the training range"
    )
    assert not found["warning"][[1, 3]].any()
    updated = run.update(table(patients(case, 150, 2).assign(age=lambda f: 120 - f["age"])))
    assert_exports(updated, table(strange(case)), tmp_path / "updated.onnx", "points" if "points" in keys else None)


def test_a_run_of_the_first_release_exports_and_nothing_is_replaced_unasked(cli, tmp_path):
    folder = Path(__file__).parent / "stored/format-1-survival"
    assert_exports(advisor.load(folder), pd.read_csv(folder.with_suffix(".csv")), tmp_path / "model.onnx")
    assert "already exists" in cli("export", folder, "--format", "onnx", "--out", "model.onnx", status=2).stderr
    with pytest.raises(advisor.InputError, match="reads files"):
        advisor.export(folder.with_name("format-1-images"), "onnx", tmp_path / "images.onnx")


def test_a_plugin_exports_through_its_stand_in(register, tmp_path):
    from sklearn.linear_model import LinearRegression

    def build(params, context):
        return LinearRegression()

    register(families=[Family(name="ols", tasks=["regression"], capacity=Formula("d"), build=build)])
    run = advisor.run(spec_of("regression", models="ols"), patients("regression", 60), jobs=1)
    with pytest.raises(advisor.InputError, match="for_export"):
        advisor.export(run, "onnx", tmp_path / "model.onnx")
    fitted = run.model.outcomes[0].members("recommended")[0][0].parts[0][0].estimator
    fitted.for_export = lambda: type("Line", (), {"predict": lambda X: X @ fitted.coef_ + fitted.intercept_})
    assert_exports(run, strange("regression"), tmp_path / "model.onnx")


SERVE = """
import json, sys
sys.modules["advisor"] = None
from fastapi.testclient import TestClient
from mlflow import pyfunc
from mlflow.pyfunc import scoring_server
client = TestClient(scoring_server.init(pyfunc.load_model(sys.argv[1])))
print(client.post("/invocations", json={"dataframe_records": json.load(sys.stdin)}).text)
"""


def test_mlflow_serves_the_folder_without_the_package(tmp_path):
    run, new = advisor.run(spec_of("classification"), patients("classification", 90)), strange("classification")
    advisor.export(run, "mlflow", tmp_path / "model")
    rows, command = new.assign(age=new["age"].round()), [sys.executable, "-c", SERVE, tmp_path / "model"]
    done = subprocess.run(command, input=rows.to_json(orient="records"), capture_output=True, text=True, cwd=tmp_path)
    served = pd.DataFrame(json.loads(done.stdout)["predictions"])
    assert served["p_b"].to_numpy() == approx(run.predict(rows)["p_b"])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
@pytest.mark.parametrize(
    ("case", "keys"),
    [
        ("classification", {"points": True}),
        ("competing", {"horizons": [20, 60]}),
        ("ordinal", {"models": "splines", "imputation": "regression"}),
        ("regression", {"rules": [{"name": "ratio", "then": "marker / age"}]}),
    ],
)
def test_the_calculator_equals_predict_on_a_phone_and_by_keyboard(case, keys, browser_page, tmp_path):
    data, new = (patients(case, rows, seed).rename(columns={"albumin": HOSTILE}) for rows, seed in ((150, 0), (4, 1)))
    run = advisor.run(spec_of(case, intervals=True, units={"age": "years"}, **keys), data)
    told = advisor.export(run, "calculator", tmp_path / "page.html", labels={"age": "Age"})
    page, expected = browser_page, run.predict(new, told["model"])
    page.set_viewport_size({"width": 340, "height": 700})
    for row, patient in new.iterrows():
        page.goto((tmp_path / "page.html").as_uri())
        for control in page.locator("input, select").all():
            page.keyboard.press("Tab")
            value = patient[control.get_attribute("name")]
            page.keyboard.type("" if pd.isna(value) else "other" if str(value).startswith("R") else str(value))
        figures = page.locator(".figure").all()
        assert figures
        for figure in figures:
            column = figure.get_attribute("data-column")
            for end in ("value", "low", "high")[: 1 if column == "points" else 3]:
                assert float(figure.get_attribute(f"data-{end}")) == approx(
                    expected[f"{column}_{end}".removesuffix("_value")][row]
                )
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator("#answer tr").count() == page.locator(".field").count()
    for impossible in ("-3", "650", "sixty"):
        page.get_by_label("Age (years)").fill(impossible)
        assert "No prediction" in page.inner_text("#answer")
        assert page.get_by_label("Age (years)").get_attribute("aria-invalid") == "true"
    assert page.locator("img").count() == 0
    assert repr(float(data["marker"].max())) not in (tmp_path / "page.html").read_text()
