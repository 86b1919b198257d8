"""SurvLIME, contributions, importance and the maps over pictures."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from samples import TASKS, cohort, noise, quick
from scipy.special import kolmogi
from sklearn.pipeline import make_pipeline
from sksurv import ensemble, linear_model, preprocessing, svm, tree

import advisor
from advisor.registry import installed
from advisor.spec.loading import load_spec
from advisor_plugins.common.curves import outcome
from advisor_plugins.explainers.survlime import band_half_width
from advisor_plugins.phantoms import cohorts

SPECS, FORMS = Path(__file__).parent.parent / "specs", ("survlime", "survlime-inf", "survlime-ks")
DATA = cohorts.survival(500)
X, Y = DATA[["x1", "x2", "x3"]], outcome(DATA["event"], 1 + DATA["time"])


def test_the_generator_is_repaired():
    assert cohorts.weibull_times(np.exp(-1), 0) == pytest.approx(10)
    capped = cohorts.survival(3000, cap=15)
    assert capped["time"].min() > 0
    assert not capped["event"][capped["time"] == 15].any()
    fitted = linear_model.CoxPHSurvivalAnalysis().fit(capped.iloc[:, :3], outcome(capped["event"], capped["time"]))
    assert fitted.coef_ == pytest.approx(cohorts.SURVIVAL_COEFFICIENTS, abs=0.04)


def test_the_band_test_value():
    assert kolmogi(0.05) == pytest.approx(1.35810, abs=5e-6)
    assert band_half_width(np.array([[1, 1.25, 1.5, 1.5, 1.75, 2]]), 0.05) == pytest.approx([0.62441], abs=5e-6)


@pytest.mark.parametrize(("method", "tolerance"), list(zip(FORMS, (1e-10, 1e-6, 1e-6), strict=True)))
def test_a_cox_black_box_gives_back_its_coefficients(method, tolerance):
    scaled = X * [1, 100, 0.01] + [0, 500, 0]
    cox = linear_model.CoxPHSurvivalAnalysis().fit(scaled, Y)
    for row in (1, 2, 3):
        explained = advisor.explain(cox, scaled, Y, row, method)
        assert list(explained["coefficients"].values()) == pytest.approx(cox.coef_, abs=tolerance, rel=tolerance)
        assert explained["r2"] == pytest.approx(1)
        assert explained["curve"]["explained"] == pytest.approx(explained["curve"]["model"], abs=1e-5)


@pytest.mark.parametrize("method", FORMS)
def test_a_runs_cox_model_is_explained_in_the_users_units(trained, method):
    run = trained("survival")
    terms = {each["feature"]: each for each in run.result["linear"]["equation"]["scores"][0]["terms"]}
    found, levels = (
        run.explain(cohort("survival", 5), 2, method, model="linear")["coefficients"],
        terms["stage"]["levels"],
    )
    assert found["age"] == pytest.approx(terms["age"]["coefficient"], abs=1e-6)
    assert found["stage = III"] == pytest.approx(levels["III"] - levels["I"], abs=1e-6)
    assert run.explain(cohort("survival", 5), 2, method)["coefficients"]["age"] == pytest.approx(0.15, abs=0.08)


def test_a_forests_explanations_point_along_the_truth():
    forest = ensemble.RandomSurvivalForest(40, min_samples_leaf=8, random_state=0).fit(X, Y)
    found = np.array(
        [list(advisor.explain(forest, X, Y, row, neighbours=300)["coefficients"].values()) for row in range(1, 9)]
    )
    assert np.mean(found @ [0.6, -0.4, 0] / np.linalg.norm(found, axis=1) / np.hypot(0.6, 0.4)) > 0.9


@pytest.mark.parametrize(
    "model",
    [
        linear_model.CoxnetSurvivalAnalysis(),
        ensemble.GradientBoostingSurvivalAnalysis(n_estimators=30),
        ensemble.GradientBoostingSurvivalAnalysis(loss="ipcwls", n_estimators=30),
        svm.FastSurvivalSVM(),
        linear_model.IPCRidge(),
        tree.SurvivalTree(max_depth=4),
    ],
    ids=repr,
)
def test_any_scikit_survival_model_can_be_explained(model):
    model.fit(X.to_numpy(), Y)
    assert advisor.explain(model, X.to_numpy(), Y, [0, 0, 0], neighbours=200)["coefficients"]["x0"] > 0


def test_a_pipeline_with_categories_can_be_explained():
    data = cohort("survival", 150).astype({"stage": "category"})
    table, y = data[["age", "stage"]], outcome(data["event"], data["time"])
    model = make_pipeline(preprocessing.OneHotEncoder(), linear_model.CoxPHSurvivalAnalysis()).fit(table, y)
    assert list(advisor.explain(model, table, y, {"age": 60, "stage": "II"})["coefficients"].values()) == pytest.approx(
        model[-1].coef_
    )


def test_a_constant_black_box_and_one_with_no_hazard():
    stump = tree.SurvivalTree(min_samples_split=10_000).fit(X, Y)
    explained = advisor.explain(stump, X, Y, 1)
    assert (set(explained["coefficients"].values()), explained["r2"]) == ({0}, None)

    class Immortal:
        def predict_survival(self, rows, times):
            return np.ones((len(rows), len(times)))

    assert "no hazard" in advisor.explain(Immortal(), X, Y, 1)["reason"]


@pytest.mark.parametrize("task", TASKS)
def test_contributions_add_up_and_repeat(trained, task):
    """Known fault 22."""
    run, data = trained(task), cohort(task, 30, seed=1).assign(age=80)
    first = run.explain(data, 3)
    run.explain(data, 1)
    assert json.dumps(run.explain(data[2:3]) | {"row": 3}) == json.dumps(first)
    assert first["base_value"] + sum(first["contributions"].values()) == pytest.approx(first["value"])
    assert next(iter(first["contributions"])) == "age"
    assert first["prediction"] == pytest.approx(run.predict(data).drop(columns=["record", "warning"]).iloc[2].to_dict())


def test_a_linear_models_contributions_are_its_slopes_times_the_distance_from_the_mean(trained):
    run, data = trained("regression"), cohort("regression", 120)
    slope = next(
        each["coefficient"]
        for each in run.result["linear"]["equation"]["scores"][0]["terms"]
        if each["feature"] == "age"
    )
    assert run.explain(data, 7, model="linear")["contributions"]["age"] == pytest.approx(
        slope * (data["age"][6] - data["age"].mean()), abs=0.05
    )


def test_forty_features_cost_a_stated_budget():
    """Known fault 21."""
    data = cohort("survival", 100).join(noise(100, 36, 0).drop(columns="y"))
    run = advisor.run(quick("survival"), data)
    tracemalloc.start()
    explained = run.explain(data, 1, evaluations=5000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(explained["contributions"]), explained["approximate"]) == (40, True)
    assert explained["evaluations"] <= 5000
    assert peak < 100e6


@pytest.mark.parametrize("task", TASKS)
def test_importance_is_measured_on_rows_the_model_did_not_learn_from(trained, task):
    new, old = (trained(task).explain(cohort(task, 120, seed), method="importance") for seed in (1, 0))
    assert (new["refitted"], old["refitted"]) == (False, True)
    assert list(new["importance"])[:2] == list(old["importance"])[:2] == ["age", "stage"]


def test_importance_on_the_training_rows_is_not_fooled_by_memory():
    data = noise(80, 3, 0)
    run = advisor.run(quick(models=["extra_trees"], settings={"extra_trees": {"node_size": 2}}), data)
    assert run.score(data) > 0.95
    assert run.explain(data, method="importance")["score"] < 0.7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"row": 9}, "no row 9"),
        ({}, "which row"),
        ({"row": 1, "method": "survlime"}, "no method 'survlime' for classification"),
        ({"row": 1, "method": "score-cam"}, "needs a model with an image network"),
        ({"row": 1, "margin": 3}, "has no option 'margin'"),
        ({"row": 1, "label": "il"}, "Did you mean 'ill'"),
        ({"row": 1, "evaluations": "many"}, "must be a number"),
    ],
)
def test_a_bad_request_is_explained(trained, arguments, message):
    with pytest.raises(advisor.InputError, match=message):
        trained("classification").explain(cohort("classification", 5), **arguments)


def test_the_command(cli, trained, tmp_path):
    trained("survival").save(tmp_path / "run")
    cohort("survival", 5).to_csv(tmp_path / "new.csv", index=False)
    assert (
        cli("explain", "run", "new.csv", "--row", 2, "--method", "survlime", "--json").json["coefficients"]["age"] > 0
    )
    asked = ["--counterfactual", "--margin", "-3", "--freeze", "stage", "--bound", "age=:90", "--out", "why.html"]
    assert "describes the model" in cli("explain", "run", "new.csv", "--row", 2, *asked).stdout
    assert "smallest change" in (tmp_path / "why.html").read_text()
    cli("explain", "run", "new.csv", "--row", 2, "--out", "run/report.html", status=2)


def test_score_cam_test_value():
    import torch

    from advisor_plugins.explainers.score_cam import weighted_map

    assert weighted_map(torch.tensor([2.0, 0]), torch.eye(2)).tolist() == pytest.approx([0.88080, 0.11920], abs=5e-6)


@pytest.mark.parametrize(
    ("name", "family", "method"),
    [
        ("stroke", "siamese", "score-cam"),
        ("stroke", "multiple_instance", "evidence"),
        ("sputum", "cnn", "score-cam"),
        ("sputum", "bayesian_cnn", "score-cam"),
    ],
)
def test_the_map_peaks_at_the_lesion(name, family, method):
    manifest = installed().find("example", f"{name}_phantom").component.load()
    spec = load_spec(
        SPECS / f"{name}.yaml", models=[family], reducers=[], effort="quick", folds=2, trials=1, settings={}
    )
    run, table, hits = advisor.run(spec), pd.read_csv(manifest), []
    for at in np.flatnonzero(table[spec.target])[:10]:
        explained = run.explain(manifest, at + 1)
        lesion = np.argwhere(np.array(Image.open(manifest.parent / table["lesion"][at])))
        mirror = np.column_stack([lesion[:, 0], 63 - lesion[:, 1]])
        hits.append(
            np.abs(lesion - explained["peak"]).max(axis=1).min() <= 1
            or (family == "siamese" and np.abs(mirror - explained["peak"]).max(axis=1).min() <= 6)
        )
    assert explained["method"] == method
    assert run.explain(manifest, at + 1, method)["map"] == explained["map"]
    assert np.mean(hits) >= 0.7


@pytest.mark.parametrize(("name", "shown"), [("stroke", "pictures"), ("emg", "channels")])
def test_a_model_with_no_network_is_explained_by_occlusion(name, shown):
    spec = load_spec(SPECS / f"{name}.yaml", models=["logistic"], effort="quick", folds=2)
    explained = advisor.run(spec).explain(spec.data, 9)
    assert explained["method"] == "occlusion"
    assert explained[shown]
    assert "synthetic" in explained.html
