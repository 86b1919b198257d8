"""What a run recommends and reports, and its use on new patients."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from samples import TASKS, cohort, noise, quick, table_families, with_status
from sklearn import metrics

import advisor
from advisor.registry import installed


@pytest.mark.parametrize("task", TASKS)
def test_the_result_is_complete(trained, task):
    run = trained(task)
    result, estimate = json.loads(json.dumps(run.result, allow_nan=False)), run.estimate
    assert result["format"] == 1
    assert result["better_than_chance"]
    assert estimate["low"] < run.score(cohort(task, 2000, seed=1)) < estimate["high"]
    assert sum(member["weight"] for member in result["recommended"]["members"]) == approx(1)
    assert result["simplest"]["members"][0]["load"] <= max(
        member["load"] for member in result["recommended"]["members"]
    )
    by_name = {"arctan_network", "svm", "survival_svm", "componentwise_boosting", "lightgbm"}
    assert {candidate["family"] for candidate in result["candidates"]} == set(table_families(task)) - by_name
    for candidate in result["candidates"]:
        assert (candidate["status"] == "validated") == (candidate["reason"] is None) == ("score" in candidate)
    assert not with_status(run, "failed", "unfinished")
    assert len(repr(run).splitlines()) <= 25


def test_nothing_validated_beats_the_front(trained):
    run = trained("regression")
    for point in run.result["front"]:
        assert not any(
            all(other[key] < point[key] for key in ("loss", "load", "cost")) for other in with_status(run, "validated")
        )
    assert min(point["loss"] for point in run.result["front"]) == min(
        each["loss"] for each in with_status(run, "validated")
    )


@pytest.mark.parametrize(
    ("task", "metric"), [(t, m) for t in TASKS for m in installed().find("task", t).component.Scorer.metrics]
)
def test_every_metric_can_be_chosen(task, metric):
    run = advisor.run(quick(task, metric=metric), cohort(task, 200))
    assert run.result["metric"] == metric
    assert run.result["better_than_chance"]
    assert run.estimate["low"] < run.estimate["value"] < run.estimate["high"]
    external = run.validate(cohort(task, 300, seed=1))["estimate"]
    assert max(external["low"], run.estimate["low"]) < min(external["high"], run.estimate["high"])


def test_validate_agrees_with_scikit_learn(trained):
    run, new = trained("classification"), cohort("classification", 300, seed=1)
    predicted, result, ill = run.predict(new), run.validate(new), new["y"] == "ill"
    expected = {
        "roc_auc": metrics.roc_auc_score(ill, predicted["p_ill"]),
        "log_loss": metrics.log_loss(ill, predicted["p_ill"]),
        "brier": metrics.brier_score_loss(ill, predicted["p_ill"]),
        "balanced_accuracy": metrics.balanced_accuracy_score(new["y"], predicted["prediction"]),
    }
    assert {name: figure["value"] for name, figure in result["metrics"].items()} == approx(expected, rel=1e-3)
    assert result["threshold"]["ppv"]["value"] == approx(ill[predicted["prediction"] == "ill"].mean())
    assert result["certificate"]["errors"] == (predicted["prediction"] != new["y"]).sum()
    assert result["certificate"]["error_upper_bound"] > result["certificate"]["error_rate"]


def test_validate_leaves_out_training_patients(trained):
    run, old, new = trained("regression"), cohort("regression", 120), cohort("regression", 50, seed=1)
    for key in ([], ["record"]):
        with pytest.raises(advisor.DataError, match="in the training data"):
            run.validate(old.drop(columns=key))
        mixed = run.validate(pd.concat([old, new]).drop(columns=key))
        assert mixed["rows"] < 60
    assert run.validate(pd.concat([old, new]))["estimate"] == run.validate(new)["estimate"]


def test_the_default_threshold_suits_a_rare_class():
    data = cohort("regression", 400).assign(y=lambda frame: frame["y"] > 3.2)
    threshold = advisor.run(quick(), data).result["threshold"]
    assert threshold["value"] == approx(data["y"].mean())
    assert threshold["sensitivity"]["value"] > 0.7


def test_a_threshold_is_a_probability_or_a_sensitivity():
    data, new = cohort("classification", 400), cohort("classification", 3000, seed=1)
    predicted = advisor.run(quick(threshold=0.8, positive="well"), data).predict(new)
    assert ((predicted["p_well"] >= 0.8) == (predicted["prediction"] == "well")).all()
    run = advisor.run(quick(threshold={"sensitivity": 0.95}, positive="ill"), data)
    assert run.validate(new)["threshold"]["sensitivity"]["value"] == approx(0.95, abs=0.035)
    assert run.result["threshold"]["npv"]["low"] < run.result["threshold"]["npv"]["high"]


def test_horizons_add_risks_and_leave_the_model_alone():
    data = cohort("survival", 150)
    asked, plain = advisor.run(quick("survival", horizons=[30, 90]), data), advisor.run(quick("survival"), data)
    predicted = asked.predict(data)
    assert list(predicted) == ["record", "risk", "survival_30", "survival_90", "risk_30", "risk_90", "warning"]
    assert ((predicted["risk_30"] < predicted["risk_90"]) | (predicted["risk_30"] == 1)).all()
    assert predicted["risk"].to_numpy() == approx(plain.predict(data)["risk"].to_numpy())
    for result in (asked.result, asked.validate(cohort("survival", 300, seed=1))):
        assert result["horizons"]["90"]["auc"]["low"] > 0.7
        assert result["horizons"]["90"]["calibration_slope"]["value"] == approx(1, abs=0.5)


def test_several_classes_in_the_users_labels():
    data = cohort("regression", 150).assign(
        y=lambda frame: pd.cut(frame["y"], [-99, 0, 1.5, 99], labels=["None", "mild", "+"])
    )
    predicted = advisor.run(quick(models=["logistic", "forest", "boosting", "network"]), data).predict(data)
    assert predicted[["p_None", "p_mild", "p_+"]].sum(axis=1).to_numpy() == approx(1)
    assert (predicted["prediction"] == data["y"]).mean() > 0.6


def test_several_outcomes_get_one_model_each():
    data = cohort("classification", 100).assign(z=noise(100, 1, 3)["y"].mask(np.arange(100) < 10))
    run = advisor.run(quick(target=["y", "z"], id="record"), data)
    assert [(each["outcome"], each["better_than_chance"]) for each in run.result["outcomes"]] == [
        ("y", True),
        ("z", False),
    ]
    assert list(run.predict(data))[:-1] == [
        "record",
        "y_prediction",
        "y_p_ill",
        "y_p_well",
        "z_prediction",
        "z_p_0",
        "z_p_1",
    ]
    assert run.out_of_fold["z_p_1"].isna().sum() == 10
    assert "10 of 100 rows have no 'z' and were left out." in run.result["warnings"]


def test_predict_can_use_the_simplest_model(trained):
    run, new = trained("regression"), cohort("regression", 200, seed=1)
    simplest, recommended = (run.predict(new, model)["prediction"] for model in ("simplest", "recommended"))
    assert not simplest.equals(recommended)
    assert simplest.corr(recommended) > 0.85
    with pytest.raises(advisor.InputError, match="Did you mean 'simplest'"):
        run.predict(new, "simple")


def test_a_perfect_score_on_few_patients_is_not_certain():
    data = noise(30, 1, 0).assign(x0=lambda frame: frame["x0"] + 20 * frame["y"])
    assert advisor.run(quick(trusted="x0"), data).estimate["low"] < 0.96


@pytest.mark.parametrize(("task", "metric"), [("classification", None), ("regression", "rmse"), ("survival", None)])
def test_a_learning_curve_projects_a_gain_that_levels_off(task, metric):
    def sample(rows, seed):
        return cohort(task, rows, seed).join(noise(rows, 20, seed + 10).drop(columns="y"))

    run = advisor.run(quick(task, metric=metric), sample(100, 3), learning_curve=True)
    double, quadruple = run.result["learning_curve"]["projected"]
    gains = np.array([double["gain"]["value"], quadruple["gain"]["value"]]) * (-1 if metric else 1)
    assert (double["rows"], quadruple["rows"]) == (200, 400)
    assert 0 < gains[0] < gains[1] < 2 * gains[0]
    assert (
        double["low"]
        < abs(advisor.run(quick(task, metric=metric), sample(200, 1)).score(sample(2000, 2)))
        < double["high"]
    )
    assert "With 400 rows" in repr(run)


def test_a_mistyped_value_cannot_run_away_with_a_prediction(trained):
    assert abs(trained("regression").predict(cohort("regression", 1, seed=1).assign(age=6e9))["prediction"][0]) < 60


def test_numeric_labels_come_back_as_numbers():
    data = noise(40, 2, 0)
    assert set(advisor.run(quick(), data).predict(data)["prediction"]) <= {0, 1}
