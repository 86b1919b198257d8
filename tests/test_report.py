"""The pages, in a real browser, and the equation that the report states."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import TASKS, cohort, noise, quick

import advisor
from advisor.spec.loading import load_spec

HOSTILE = "<script>alert(1)</script>"


def score_by_hand(score, row):
    total = score["intercept"]
    for term in score["terms"]:
        value = row[term["feature"]]
        if "levels" in term:
            total += term["levels"].get(value, term["if_missing"])
        else:
            filled = term["fill"] if pd.isna(value) else min(max(value, term["low"]), term["high"])
            total += term["coefficient"] * filled + term["if_missing"] * pd.isna(value)
    return total


@pytest.mark.parametrize("case", [*TASKS, "three classes", "the other positive"])
def test_the_equation_reproduces_the_linear_models_predictions(case):
    task = case if case in TASKS else "classification"
    data = cohort(task, 120).assign(
        marker=lambda f: f["marker"].mask(f.index % 6 == 0), stage=lambda f: f["stage"].mask(f.index % 9 == 0)
    )
    data = data.assign(y=data["y"].mask(data["age"] > 70, "dying")) if case == "three classes" else data
    keys = (
        {"positive": "ill" if case == "classification" else "well"}
        if task == "classification" and case != "three classes"
        else {}
    )
    run = advisor.run(quick(task, models=["forest"], **keys), data)
    new = data[:12].assign(albumin=[np.nan, 400, *data["albumin"][2:12]])
    with pytest.warns(UserWarning, match="albumin"):
        predicted = run.predict(new, "linear")
    equation = run.result["linear"]["equation"]
    scores = np.array([[score_by_hand(score, row) for score in equation["scores"]] for _, row in new.iterrows()])
    if task == "survival":
        curves = {each["time"]: each["survival"] ** np.exp(scores[:, 0]) for each in equation["scores"][0]["baseline"]}
        grid = [each["time"] for each in equation["scores"][0]["baseline"] if each["on_grid"]]
        assert 1 - np.mean([curves[time] for time in grid], axis=0) == pytest.approx(predicted["risk"])
    elif task == "regression":
        assert scores[:, 0] == pytest.approx(predicted["prediction"])
    elif keys:
        assert 1 / (1 + np.exp(-scores[:, 0])) == pytest.approx(predicted[f"p_{keys['positive']}"])
    else:
        columns = [f"p_{score['name'].split(chr(39))[1]}" for score in equation["scores"]]
        assert np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True) == pytest.approx(
            predicted[columns].to_numpy()
        )
    assert run.result["linear"]["estimate"]["low"] < run.result["linear"]["estimate"]["value"]
    assert {each["family"] for each in run.result["candidates"]} == {"forest"}


@pytest.mark.parametrize(
    ("task", "pictures"),
    [
        ("classification", ["ROC curve", "Calibration", "Decision curve"]),
        ("regression", ["Calibration", "Residuals"]),
        ("survival", ["Calibration", "Decision curve", "Kaplan-Meier by risk group", "Brier score over time"]),
    ],
)
def test_the_report_has_its_parts_in_order_and_no_patient(trained, task, pictures):
    report = trained(task).report.partition("<body>")[2]
    parts = [
        "Expect",
        "Simplest",
        "Riley",
        "Who was studied",
        "The cohort",
        "How good the model is",
        *pictures,
        "What the model is",
        "model, in full",
        "Methods",
        "TRIPOD+AI",
        "How the model was found",
        "Feature ranking",
        "Capacity against ε",
        "observed gap",
        "Pareto front",
    ]
    assert re.search(".*".join(map(re.escape, parts)), report, re.S)
    assert "R0-" not in report
    assert "<iframe" in trained(task)._repr_html_()


def test_a_wide_tables_report_stays_small_and_rare_levels_are_pooled():
    data = noise(50, 6000, 0).assign(town=["Oslo"] * 40 + ["Bergen"] * 8 + ["Tiny hamlet"] * 2)
    run = advisor.run(quick(reducers=[]), data)
    assert len(run.report.encode()) < 2_000_000
    assert run.result["cohort"]["columns"][-1] == {
        "name": "town",
        "missing": 0,
        "levels": {"Oslo": 40, "Bergen": 8},
        "rare": 2,
    }


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder, found = tmp_path_factory.mktemp("pages"), {}
    for task in TASKS:
        data, new = (
            cohort(task, 90, seed).rename(columns={"age": HOSTILE}).replace("III", "<img src=x>&\"'") for seed in (0, 1)
        )
        spec = quick(task, subgroups=[HOSTILE, "stage"], baseline=HOSTILE, reducers=["none", "qcfe"], id="record")
        run = advisor.run(spec, data)
        found |= {task: run.report, f"{task}-explanation": run.explain(new, 1).html}
        found |= {f"{task}-screen": advisor.screen(spec, data).html, f"{task}-validation": run.validate(new).html}
    scans = advisor.run(load_spec(Path(__file__).parent.parent / "specs/mri.yaml", effort="quick", folds=2))
    found |= {"volumetry": scans.report, "scans": scans.files["scans.html"].decode()}
    for name, text in found.items():
        (folder / f"{name}.html").write_text(text)
    (folder / "specs").mkdir()
    (folder / "specs/<b>x.yaml").write_text(f"task: regression\ndata: example:diabetes\ntarget: {HOSTILE}")
    (folder / "specs/good.yaml").write_text(
        "task: regression\ndata: example:easy_regression\ntarget: y\nmodels: [linear]"
    )
    advisor.triage(folder / "specs", folder)
    return folder


def test_scans_are_on_their_own_page(pages):
    assert "<img" not in (pages / "volumetry.html").read_text()
    assert (pages / "scans.html").read_text().count("<img") == 12


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_every_page_opens_offline_and_shows_users_text_as_text(pages, browser_page):
    page, events = browser_page, []
    for event in ("console", "dialog"):
        page.on(event, lambda happened: events.append(happened))
    page.on(
        "request", lambda asked: asked.is_navigation_request() or asked.url.startswith("data:") or events.append(asked)
    )
    for path in sorted(pages.glob("*.html")):
        page.goto(path.as_uri())
        assert page.locator("script, img[src=x]").count() == 0
        if path.stem in (*TASKS, "index") or "explanation" in path.stem:
            assert HOSTILE in page.inner_text("body")
        assert page.locator("svg, img").count() > 0
        for width in (1200, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path.name
    assert page.pdf().startswith(b"%PDF")
    assert events == []
