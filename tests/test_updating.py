"""Calibration curves, net benefit, sites, the size of a validation, updating, and the tutorial that joins them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx  # noqa: PT013
from samples import cohort, quick, ward
from statsmodels.stats.meta_analysis import combine_effects

import advisor
from advisor.plugin import Estimate, Metric, natural_spline
from advisor.results.run import Subgroup
from advisor.verdict.sites import between_variance, site_spread
from advisor_plugins.tasks.calibration_curves import Curve, calibration_index


def test_the_calibration_curve_and_its_band_are_statsmodels():
    random = np.random.default_rng(0)
    score = random.normal(-0.5, 1, 800)
    risk, happened = 1 / (1 + np.exp(-score)), random.logistic(size=800) < 0.6 * score + 0.2 * score**2
    curve = Curve.fit(happened, risk, np.ones(800), np.arange(800))
    design = sm.add_constant(natural_spline(score, curve.knots))
    fit = sm.GLM(happened, design, sm.families.Binomial()).fit(cov_type="HC0").get_prediction(design).summary_frame()
    assert curve.at(risk) == approx(fit[["mean", "mean_ci_lower", "mean_ci_upper"]].to_numpy().T, abs=2e-3)


@pytest.mark.parametrize("shift", [0, 0.5])
def test_the_calibration_index_holds_its_truth(shift):
    random, held = np.random.default_rng(0), 0
    for score in random.normal(-0.5, 1, (100, 400)):
        risk, truth = 1 / (1 + np.exp(-score)), 1 / (1 + np.exp(-score - shift))
        index = calibration_index(random.random(400) < truth, risk, np.ones(400), np.arange(400))
        held += index.low <= np.abs(truth - risk).mean() <= index.high < 0.2
    assert held >= 91


def test_a_survival_threshold_gives_the_uncensored_rates_and_net_benefit():
    run, random = (
        advisor.run(quick("survival", horizons=60, threshold=0.4), cohort("survival", 200)),
        np.random.default_rng(0),
    )
    new = cohort("survival", 4000, 1)
    time = 100 * random.exponential(np.exp(-1.5 * ((new["age"] - 60) / 10 + (new["stage"] == "III"))))
    lost, called = random.exponential(120, len(new)), run.predict(new)["high_risk_60"]
    result = run.validate(new.assign(time=np.minimum(time, lost), event=1 * (time < lost)))
    truth = {"sensitivity": called[time <= 60].mean(), "ppv": (time <= 60)[called].mean()}
    truth["net_benefit"] = (called & (time <= 60)).mean() - (called & (time > 60)).mean() * 0.4 / 0.6
    assert {name: result["threshold"][name]["value"] for name in truth} == approx(truth, abs=0.02)
    assert result["net_benefit"]["60"]["0.4"]["model"]["value"] == approx(result["threshold"]["net_benefit"]["value"])


def test_the_spread_between_sites_is_statsmodels_and_predicts_a_new_one():
    random, held = np.random.default_rng(0), 0
    for _ in range(200):
        errors = random.uniform(0.05, 0.2, 10)
        values = random.normal(1, np.hypot(0.2, errors))
        figures = [Estimate(value=v, low=v - 1.96 * e, high=v + 1.96 * e) for v, e in zip(values, errors, strict=True)]
        sites = [Subgroup(column="site", level="", patients=50, estimate=each) for each in figures]
        (spread,) = site_spread(sites, Metric("bias", None, bounds=(-np.inf, np.inf)))
        held += spread.new_site.low < random.normal(1, 0.2) < spread.new_site.high
    assert 180 <= held <= 198
    assert between_variance(values, errors**2) == approx(combine_effects(values, errors**2).tau2, rel=1e-3)


def test_validation_by_site_shows_that_their_risks_differ():
    data = pd.concat(
        [ward(150, seed, shift).assign(site=f"H{seed}") for seed, shift in enumerate([-1, -0.5, 0, 0.5, 1])]
    )
    run = advisor.run(quick(validation={"site": "site"}), data)
    auc, ratio, _ = run.result["sites"]
    assert auc["new_site"]["low"] < auc["mean"]["low"] < 0.82 < auc["mean"]["high"]
    assert ratio["i2"] > 0.8
    assert "At a new site expect" in repr(run)


@pytest.fixture(scope="module")
def old():
    return advisor.run(quick(points=True, intervals=True), ward(600, 9))


def test_validation_compares_the_case_mix_and_sizes_itself_as_riley_does(old):
    new = ward(1500, 1).assign(age=lambda f: f["age"] + 5)
    result, share = old.validate(new), new["y"].mean()
    assert {each["name"]: each["difference"] for each in result["case_mix"]}["age"] == approx(0.5, abs=0.12)
    risk = old.predict(new)["p_1"]
    # Riley's (1 − φ) / (φ SE²) takes the expected risk as fixed; in a sample it moves with the observed one.
    variance = np.var(new["y"] / share - risk / risk.mean())
    assert result["needed"]["criteria"]["observed over expected within ±0.1"] == approx(variance / 0.051**2, rel=0.25)
    fit = sm.Logit(new["y"], sm.add_constant(np.log(risk / (1 - risk)))).fit(disp=False)
    assert result["needed"]["patients"] == approx(1500 * (fit.bse.iloc[1] / 0.051) ** 2, rel=0.25)


def elsewhere(old, rows, seed, slope=1, age=0):
    """Patients whose log odds are lower than the old model's, after this slope and this change in age's effect."""
    data = ward(rows, seed)
    risk = old.predict(data)["p_1"]
    score = slope * np.log(risk / (1 - risk)) - 1.2 + age * (data["age"] - 65) / 10
    return data.assign(y=1 * (np.random.default_rng(50 + seed).logistic(size=rows) < score))


@pytest.mark.parametrize(("step", "slope", "age"), [(0, 1, 0), (1, 0.4, 0), (2, 1, -1.2)])
def test_an_update_is_the_least_that_the_data_call_for(old, step, slope, age, tmp_path):
    new, unseen = elsewhere(old, 2000, 3, slope, age), elsewhere(old, 8000, 4, slope, age)
    old.update(new).save(tmp_path / "new")
    run = advisor.load(tmp_path / "new")
    assert [each["chosen"] for each in run.result["update"]["steps"]].index(True) == step
    assert old.predict(unseen)["p_1"].mean() > 1.5 * unseen["y"].mean()
    for name in ("recommended", "points"):
        assert unseen["y"].mean() / run.predict(unseen, name)["p_1"].mean() == approx(1, abs=0.1)
    assert run.estimate["low"] < run.score(unseen) < run.estimate["high"]
    (score,) = run.result["linear"]["equation"]["scores"]
    total = score["intercept"] + sum(each["coefficient"] * new[each["feature"]] for each in score["terms"])
    assert 1 / (1 + np.exp(-total.to_numpy())) == approx(run.predict(new, "linear")["p_1"], abs=1e-5)
    assert run.predict(unseen).eval("p_1_low < p_1 < p_1_high").all()
    assert "Results of updating" in run.report


def test_the_intercept_is_statsmodels_and_no_cohort_is_used_twice(old):
    new = elsewhere(old, 400, 3)
    run, risk = old.update(new), old.predict(new)["p_1"]
    fit = sm.GLM(new["y"], np.ones(400), sm.families.Binomial(), offset=np.log(risk / (1 - risk))).fit()
    assert run.predict(new)["p_1"].to_numpy() == approx(fit.fittedvalues, abs=1e-4)
    for again in (ward(600, 9), new):
        with pytest.raises(advisor.DataError, match="were in the training data"):
            run.validate(again)
    assert run.update(ward(400, 2, -1)).result["update"]["times"] == 2
    pd.testing.assert_frame_equal(run.refit(ward(600, 9)).predict(new), run.predict(new))
    with pytest.raises(advisor.DataError, match="an update needs 5"):
        old.update(new.assign(y=1 * (new.index < 3)))


@pytest.mark.parametrize("case", ["regression", "survival", "competing", "ordinal", "classification"])
def test_every_task_can_be_updated(case):
    def patients(rows, seed, shift):
        data = cohort("survival" if case in ("survival", "competing") else "regression", rows, seed, signal=0.7)
        if "y" in data:
            return data.assign(
                y=data["y"] + 5 - shift if case == "regression" else np.digitize(data["y"] - shift, [-0.5, 1])
            )
        data = data.assign(event=data["event"].mask((data.index % 4 == 0) & (case == "competing"), 2))
        return data.assign(time=data["time"] * (1 + 1.5 * shift))

    keys = {"competing": {"events": {0: "censored", 1: "event", 2: "competing"}}}.get(case, {})
    spec = (
        quick("survival", horizons=40, **keys)
        if case in ("survival", "competing")
        else quick(case.replace("ordinal", "classification")) | {"task": case}
    )
    before, unseen = advisor.run(spec, patients(300, 0, 0)), patients(2500, 2, 1)

    def departure(run):
        found = run.validate(unseen)["calibration"]
        return max(
            abs(each["observed_over_expected"]["value"] - 1) for each in found.get("classes", {"": found}).values()
        )

    assert departure(before.update(patients(1500, 1, 1))) < 0.12 < 0.17 < departure(before)


def test_a_run_of_the_first_release_can_be_updated(cli, tmp_path):
    folder = Path(__file__).parent / "stored/format-1-classification"
    cohort("classification", 150, 7).to_csv(tmp_path / "new.csv", index=False)
    assert cli("update", folder, "new.csv", "--out", "updated", "--json").json["update"]["sample"]["rows"] == 150
    assert advisor.load(tmp_path / "updated").validate(cohort("classification", 150, 8))["case_mix"]
    with pytest.raises(advisor.InputError, match="Choose another place"):
        advisor.update(folder, tmp_path / "new.csv", folder, overwrite=True)


def test_the_tutorial(tmp_path):
    manual = (Path(__file__).parent.parent / "docs/tutorial.md").read_text()
    env, printed = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}, ""
    for language, name, text in re.findall(r"```(sh|yaml)\n(?:# (\S+)\n)?(.*?)```", manual, re.S):
        if language == "yaml":
            (tmp_path / name).write_text(text)
        else:
            printed += subprocess.run(
                ["sh", "-ec", text], cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True, check=True
            ).stdout
    assert re.search("Riley.*Expect.*Points.*Case mix.*precise validation.*Updated.*risk_5_low", printed, re.S)
