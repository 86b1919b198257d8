"""Equations, effects, the points score, patients' intervals and imputation."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx  # noqa: PT013
from samples import TASKS, cohort, noise, quick, ward

import advisor
from advisor.data.imputation import expected, fit_imputation


def test_effects_have_named_references_and_statsmodels_intervals():
    data = cohort("regression", 150).assign(stage=lambda f: f["stage"].mask(f.index < 40, "II"))
    (score,) = advisor.run(quick("regression"), data).result["linear"]["equation"]["scores"]
    effects = {(each["feature"], each["contrast"]): each["unpenalised"] for each in score["effects"]}
    fit = smf.ols("y ~ age + marker + albumin + C(stage, Treatment('II'))", data).fit()
    third = next(name for name in fit.params.index if "T.III" in name)
    for key, name, step in ((("stage", "III against II"), third, 1), (("age", "per 10"), "age", 10)):
        assert list(effects[key].values()) == approx(
            step * (fit.params[name] + fit.bse[name] * np.array([0, -1.96, 1.96])), 1e-3
        )


def test_each_class_is_set_against_the_commonest():
    data = cohort("regression", 300, signal=0.5).assign(y=lambda f: np.digitize(f["y"], [0.5, 1.3]))
    equation = advisor.run(quick(features=["age", "albumin"]), data).result["linear"]["equation"]
    fit = smf.mnlogit("y ~ age + albumin", data).fit(disp=False)
    (score,) = (each for each in equation["scores"] if each["name"] == "score of '2'")
    assert equation["effect"] == "odds ratio against '0'"
    ends = np.exp(10 * (fit.params.loc["age", 1] + fit.bse.loc["age", 1] * np.array([0, -1.96, 1.96])))
    assert list(score["effects"][0]["unpenalised"].values()) == approx(ends, 2e-3)


def test_a_model_after_selection_states_only_what_it_uses():
    data = noise(120, 12, 0).assign(y=lambda f: f["x1"] - f["x2"] + np.random.default_rng(1).normal(size=120))
    run = advisor.run(quick("regression", reducers="univariate", settings={"univariate": {"features": 2}}), data)
    (score,) = run.result["recommended"]["equation"]["scores"]
    assert [each["feature"] for each in score["terms"]] == ["x1", "x2"]
    by_hand = score["intercept"] + sum(each["coefficient"] * data[each["feature"]] for each in score["terms"])
    assert by_hand.to_numpy() == approx(run.predict(data)["prediction"])
    assert "Linear regression on 2 columns" in repr(run)


def test_a_spline_is_stated_as_a_table_that_reproduces_it():
    data = cohort("regression", 300).assign(y=lambda f: f["y"] + np.abs(f["albumin"] - 4) * 5)
    run = advisor.run(quick("regression", models="splines"), data)
    (score,) = run.result["recommended"]["equation"]["scores"]

    def added(term):
        values = data[term["feature"]]
        if "levels" in term:
            return values.map(term["levels"])
        return np.interp(values, *np.transpose(term["curve"])) if "curve" in term else term["coefficient"] * values

    assert np.asarray(score["intercept"] + sum(map(added, score["terms"]))) == approx(
        run.predict(data)["prediction"], abs=0.05
    )
    (shape,) = (each for each in score["shapes"] if each["feature"] == "albumin")
    assert min(shape["low"][0], shape["low"][-1]) > 1


@pytest.mark.parametrize("family", ["weibull", "log_logistic"])
def test_a_parametric_model_has_its_own_formula(family):
    data = cohort("survival", 150)[["age", "time", "event"]]
    run = advisor.run(quick("survival", models=family, horizons=40), data)
    (score,) = run.result["recommended"]["equation"]["scores"]
    ratio = np.exp(score["intercept"] + score["terms"][0]["coefficient"] * data["age"].to_numpy())
    baseline = next(each["survival"] for each in score["baseline"] if each["time"] == 40)
    by_hand = baseline**ratio if family == "weibull" else 1 / (1 + ratio * (1 / baseline - 1))
    assert by_hand == approx(run.predict(data)["survival_40"])


def test_the_printed_equation_is_short_and_still_right_and_figures_are_files():
    data = ward(200)
    run = advisor.run(quick(), data)
    table = run.report[run.report.index("Equation of the") :].partition("</table>")[0]
    cells = {name: float(value) for name, value in re.findall(r"<tr><td>(\w+)</td><td>(-?[\d.]+)", table)}
    by_hand = 1 / (1 + np.exp(-cells["intercept"] - cells["age"] * data["age"] - cells["creat"] * data["creat"]))
    assert by_hand.to_numpy() == approx(run.predict(data)["p_1"], abs=5e-4)
    assert not re.search(r"\.\d{7}|-\d+ to \d|100%", table + repr(run))
    assert {"01-roc-curve.svg", "02-calibration.svg"} <= run.figures.keys()
    assert all(ElementTree.fromstring(text).tag.endswith("}svg") for text in run.figures.values())


@pytest.mark.parametrize(("task", "keys"), [*((each, {}) for each in TASKS), ("classification", {"positive": "well"})])
def test_points_add_up_by_hand_to_the_tables_risk(task, keys, tmp_path):
    data = cohort(task, 200).assign(age=lambda f: f["age"].mask(f.index % 9 == 0))
    advisor.run(quick(task, points=True, max_features=3, **keys), data, out=tmp_path / "run")
    run, new = advisor.load(tmp_path / "run"), cohort(task, 400, 1).assign(age=lambda f: f["age"].mask(f.index < 9))
    stated, predicted, total = run.result["points"], run.predict(new, "points"), 0
    for item in stated["items"]:
        values = new[item["feature"]]
        own = (
            values.map(item["levels"])
            if "levels" in item
            else np.take(item["points"], np.digitize(values, item["cuts"]))
        )
        total += np.where(values.isna(), item["if_missing"], own)
    assert len(stated["items"]) <= 3
    assert predicted["points"].tolist() == total.tolist()
    risks = pd.DataFrame(stated["risks"]).set_index("points")
    assert risks.loc[total].to_numpy() == approx(predicted[list(risks)].to_numpy())
    assert risks[
        {"classification": f"p_{run.result.get('positive')}", "survival": "risk"}.get(task, "prediction")
    ].is_monotonic_increasing
    assert run.validate(new, "points")["estimate"]["value"] == approx(stated["estimate"]["value"], abs=0.1)


def test_points_are_chosen_inside_the_estimate_and_refused_where_one_score_cannot_serve():
    estimates = [
        advisor.run(quick(points=True, reducers=[]), noise(80, 60, seed)).result["points"]["estimate"]
        for seed in range(3)
    ]
    assert np.mean([each["value"] for each in estimates]) < 0.6
    with pytest.raises(advisor.SpecError, match="unordered classes"):
        advisor.check(quick(points=True), cohort("regression", 60).assign(y=np.arange(60) % 3))


def test_a_patients_interval_holds_what_other_samples_predict_and_survives_a_refit(tmp_path):
    new, spec = ward(100, 99), quick(intervals=True)
    runs = [advisor.run(spec, ward(150, seed)) for seed in range(8)]
    value, low, high = np.array(
        [run.predict(new)[["p_1", "p_1_low", "p_1_high"]].to_numpy().T for run in runs]
    ).swapaxes(0, 1)
    assert np.mean((low < value.mean(axis=0)) & (value.mean(axis=0) < high)) > 0.9
    assert np.median(high - low) < 1.6 * np.median(2 * 1.96 * value.std(axis=0, ddof=1))
    assert "Instability of a patient" in runs[0].report
    runs[0].save(tmp_path / "run")
    pd.testing.assert_frame_equal(advisor.refit(tmp_path / "run", ward(150, 0)).predict(new), runs[0].predict(new))


def correlated(rows, seed, missing=0.3):
    random = np.random.default_rng(seed)
    X = 0.92 * random.normal(size=(rows, 1)) + 0.4 * random.normal(size=(rows, 5))
    frame = pd.DataFrame(np.where(random.random(X.shape) < missing, np.nan, X)).add_prefix("x")
    return frame.assign(y=X[:, 0] + 0.4 * random.normal(size=rows))


def test_imputation_finds_the_conditional_mean():
    truth, columns = 0.92**2 + 0.16 * np.eye(5), correlated(2000, 0).drop(columns="y").to_numpy()
    mean, precision = fit_imputation(columns)
    assert np.linalg.inv(precision) == approx(truth, abs=0.08)
    row, gaps = np.array([[0, 1.0, 0, -0.5, 2]]), np.array([[1.0, 0, 1, 0, 0]])
    known, inverse = gaps[0] == 0, np.linalg.inv(truth)
    by_formula = truth[~known][:, known] @ np.linalg.solve(truth[known][:, known], row[0, known])
    assert expected(row, gaps, inverse)[0, ~known] == approx(by_formula)
    assert mean == approx(0, abs=0.08)


def test_the_search_takes_imputation_where_it_pays_and_it_serves_one_patient(tmp_path):
    spec, data, new = quick("regression"), correlated(300, 0), correlated(3000, 1)
    advisor.run(spec, data, out=tmp_path / "run")
    run, median = advisor.load(tmp_path / "run"), advisor.run(spec | {"imputation": "median"}, data).score(new)
    complete = advisor.run(spec, correlated(300, 0, 0)).score(correlated(3000, 1, 0))
    assert [each["imputation"] for each in run.result["recommended"]["members"]] == ["regression"]
    assert run.score(new) - median > 0.4 * (complete - median)
    assert run.predict(new[7:8])["prediction"].item() == approx(run.predict(new)["prediction"][7])
    assert advisor.refit(tmp_path / "run", data).score(new) == approx(run.score(new))
    assert not any("imputation" in each for each in advisor.run(spec, correlated(300, 0, 0.01)).result["candidates"])
