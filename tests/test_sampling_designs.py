"""Delayed entry, sampling weights and ordered outcomes, against statsmodels and simulated truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx  # noqa: PT013
from samples import cohort, quick, table_families, ward
from sksurv.nonparametric import kaplan_meier_estimator
from statsmodels.miscmodels.ordinal_model import OrderedModel

import advisor
from advisor.fitting.weights import fit_arguments
from advisor.plugin import Context, Outcome
from advisor.registry import installed
from advisor.screening.candidates import settings
from advisor_plugins.common.curves import observed, outcome
from advisor_plugins.tasks import Survival, censored


def late_comers(rows, seed=0):
    """Those who are still event-free when they would enter. The hazard is 0.1 × exp(0.7 x)."""
    random = np.random.default_rng(seed)
    x, entry = random.normal(size=rows), random.uniform(-2, 10, rows).clip(0).round(2)
    event, lost = random.exponential(10 * np.exp(-0.7 * x)), entry + random.exponential(12, rows)
    frame = pd.DataFrame({"x": x, "z": random.normal(size=rows), "entry": entry, "time": np.minimum(event, lost)})
    return frame.assign(event=1 * (event < lost)).query("time > entry").reset_index(drop=True)


def effects(result, model="linear"):
    return {each["feature"]: each for each in result[model]["equation"]["scores"][0]["effects"]}


def test_delayed_entry_gives_the_truncated_kaplan_meier_and_cox_estimates():
    data = late_comers(900)
    run = advisor.run(quick("survival", entry="entry", horizons=[3, 8]), data)
    times, free = kaplan_meier_estimator(data["event"] == 1, data["time"], data["entry"])
    for horizon in (3, 8):
        assert run.result["horizons"][str(horizon)]["observed_risk"]["value"] == approx(1 - free[times <= horizon][-1])
    cox = sm.PHReg(data["time"], data[["x", "z"]], data["event"], entry=data["entry"]).fit()
    assert effects(run.result)["x"]["contrast"] == "per 1"
    assert list(effects(run.result)["x"]["unpenalised"].values()) == approx(
        np.exp([cox.params[0], *cox.conf_int()[0]]), 1e-3
    )
    validated = run.validate(late_comers(3000, 1))
    assert validated["horizons"]["8"]["observed_over_expected"]["value"] == approx(1, abs=0.1)
    assert validated["certificate"] is None


def test_truncated_scores_equal_those_of_the_whole_population():
    data, random = late_comers(60_000), np.random.default_rng(5)
    y = observed(Outcome(outcome(data["event"] == 1, data["time"]), entry=data["entry"].to_numpy()))
    x = random.normal(size=60_000)
    everyone = outcome(np.ones(len(x), bool), random.exponential(10 * np.exp(-0.7 * x)))
    seen, truth = np.exp(-0.6 * np.exp(0.7 * data["x"].to_numpy())), np.exp(-0.6 * np.exp(0.7 * x))
    assert censored.at_horizon(y, seen, 6) == approx(censored.at_horizon(everyone, truth, 6), abs=0.03)
    assert censored.uno_concordance(y, -seen, 6) == approx(censored.uno_concordance(everyone, -truth, 6), abs=0.01)


def test_rows_that_were_never_at_risk_are_left_out_and_a_thin_start_is_refused():
    data, spec = late_comers(200), quick("survival", entry="entry")
    data.loc[0, "entry"] = data.loc[0, "time"]
    assert f"1 of {len(data)} rows have a 'time' no later" in advisor.check(spec, data)["warnings"][0]
    with pytest.raises(advisor.DataError, match="one origin"):
        advisor.check(spec, data.assign(time=data["time"] - data["entry"]))
    shifted = data.assign(entry=data["entry"] + 5, time=data["time"] + 5)
    shifted.loc[1, ["entry", "time", "event"]] = 0, 1, 1
    with pytest.raises(advisor.DataError, match="Start later"):
        advisor.check(spec, shifted)
    with pytest.raises(advisor.DataError, match="add `entry: entry`"):
        advisor.check(quick("survival"), data)


def test_whole_weights_count_as_repeated_rows_in_every_censored_score():
    data, random = late_comers(200), np.random.default_rng(0)
    rest = (data["event"] == 0) & (random.random(len(data)) < 0.3)
    y = Outcome(outcome(data["event"] == 1, data["time"], competing=rest), entry=data["entry"].to_numpy())
    weight, free = random.integers(1, 4, len(y)), 1 / (1 + np.exp(data["x"].to_numpy()))
    rows, weighted = np.repeat(np.arange(len(y)), weight), observed(Outcome(y.values, weight=weight, entry=y.entry))
    assert censored.at_horizon(weighted, free, 5) == approx(censored.at_horizon(observed(y[rows]), free[rows], 5))
    assert censored.concordance(weighted, -free) == approx(censored.concordance(observed(y[rows]), -free[rows]))


def fitted(task, name, X, y, **context):
    """A family's middling setting, fitted as a run would fit it."""
    from samples import profile

    family = installed().for_task(task).find("family", name).component
    options = [each for each, _ in settings(family.space_for(profile(len(X), X.shape[1], task=task)))]
    options = [each for each in options if family.foremost_start.items() <= each.items()] or options
    position = {"logistic": -1, "cox": -1, "linear": -1, "fine_boosting": 0, "arctan_network": 0}.get(
        name, len(options) // 2
    )
    model = family.build(options[position], Context(task, 0, **context))
    rows, extra = fit_arguments(model.fit, y, 0)
    model.fit(X[rows], y.values[rows], **extra, **({"groups": y.patient[rows]} if family.needs_groups else {}))
    return family, model


@pytest.mark.parametrize("name", table_families("classification"))
def test_a_weighted_family_predicts_the_populations_risk(name):
    people = ward(8000, shift=-1.8)
    X, y = ((people[["age", "creat"]] - [65, 1]) / [10, 0.3]).to_numpy(), people["y"].to_numpy()
    kept = np.flatnonzero((np.arange(len(y)) < 4000) & ((y == 1) | (np.arange(len(y)) % 6 == 0)))
    _, model = fitted("classification", name, X[kept], Outcome(y[kept], weight=np.where(y[kept], 1, 6) / 3.5))
    assert y[kept].mean() > 3 * y.mean()
    assert model.predict_proba(X[4000:])[:, 1].mean() == approx(y.mean(), rel=0.25)


@pytest.mark.parametrize("name", table_families("survival"))
def test_a_family_allows_for_delayed_entry_or_says_that_it_cannot(name):
    data, task = late_comers(1500), Survival({"grid": [6], "horizons": []})
    X, y = (
        data[["x", "z"]].to_numpy(),
        Outcome(outcome(data["event"] == 1, data["time"]), entry=data["entry"].to_numpy()),
    )
    if name in ("survival_svm", "componentwise_boosting"):
        with pytest.raises(ValueError, match="cannot allow for delayed entry"):
            fitted("survival", name, X, y)
        return
    new = np.random.default_rng(1).normal(size=(2000, 2))
    predicted = task.predictor.predict(fitted("survival", name, X, y)[1], {}, new)
    # Without the entry times it is about 0.74.
    assert predicted.mean() == approx(np.exp(-0.6 * np.exp(0.7 * new[:, 0])).mean(), abs=0.06)


def test_a_case_control_sample_describes_its_population():
    people = ward(6000, shift=-2).assign(creat=lambda f: f["creat"] + f.index / 1e6)
    sample = people[(people["y"] == 1) | (people.index % 8 == 0)].assign(w=lambda f: np.where(f["y"], 1, 8))
    run = advisor.run(quick(weight="w", threshold=0.2), sample)
    whole = run.validate(ward(6000, seed=1, shift=-2))
    assert "every row counts alike" in whole["warnings"][-1]
    for name in ("ppv", "net_benefit"):
        assert (
            run.result["threshold"][name]["low"]
            < whole["threshold"][name]["value"]
            < run.result["threshold"][name]["high"]
        )
    assert whole["calibration"]["observed_over_expected"]["value"] == approx(1, abs=0.12)
    assert run.result["screen"]["sample"]["m"] < 0.7 * advisor.screen(quick(ignore="w"), sample)["sample"]["m"]
    fit = sm.GLM(
        sample["y"], sm.add_constant(sample[["age", "creat"]]), sm.families.Binomial(), var_weights=sample["w"]
    )
    expected = np.exp(10 * fit.fit(cov_type="HC0").conf_int().loc["age"])
    assert [effects(run.result)["age"]["unpenalised"][end] for end in ("low", "high")] == approx(list(expected), 0.02)
    estimator = advisor.AdvisorClassifier(["logistic"], effort="quick")
    estimator.fit(sample[["age", "creat"]], sample["y"], sample_weight=sample["w"])
    assert estimator.predict_proba(people[["age", "creat"]])[:, 1] == approx(run.predict(people)["p_1"])


@pytest.mark.parametrize("weight", [-1, np.nan, "heavy"])
def test_a_bad_weight_is_refused(weight):
    data = cohort("regression", 40).assign(w=[weight, *[1] * 39])
    with pytest.raises(advisor.DataError, match="'w', row 1"):
        advisor.check(quick("regression", weight="w"), data)


def graded(rows, seed=0):
    data = cohort("regression", rows, seed, signal=0.8)
    return data.assign(y=np.array(["none", "mild", "bad", "worst"])[np.digitize(data["y"], [-0.5, 0.5, 1.5])])


def test_an_ordinal_outcome_has_a_proportional_odds_equation():
    levels, data = ["none", "mild", "bad", "worst"], graded(400)
    run = advisor.run(
        {"task": "ordinal", "target": "y", "levels": levels, "features": ["age", "albumin"], "effort": "quick"}, data
    )
    predicted, (score,) = run.predict(data, "linear"), run.result["linear"]["equation"]["scores"]
    assert (
        list(predicted)
        == ["record", "prediction", *(f"p_{each}" for each in levels), "warning"][-len(predicted.columns) :]
    )
    total = score["intercept"] + sum(each["coefficient"] * data[each["feature"]] for each in score["terms"])
    assert 1 / (1 + np.exp(-total - score["cuts"]["bad"])).to_numpy() == approx(
        predicted["p_bad"] + predicted["p_worst"]
    )
    rank = data["y"].map(levels.index)
    reference = OrderedModel(rank, data[["age", "albumin"]] - [60, 4], distr="logit").fit(method="newton", disp=False)
    expected = np.exp(10 * np.array([reference.params["age"], *reference.conf_int().loc["age"]]))
    assert list(effects(run.result)["age"]["unpenalised"].values()) == approx(list(expected), 2e-3)
    new = graded(300, 1)
    mean, rank = run.predict(new).filter(like="p_").to_numpy() @ np.arange(4), new["y"].map(levels.index).to_numpy()
    assert run.score(new) == approx((mean[:, None] > mean)[rank[:, None] > rank].mean())


@pytest.mark.parametrize("name", table_families("classification"))
def test_every_family_predicts_ordered_classes(name):
    random = np.random.default_rng(0)
    X = random.normal(size=(1200, 2))
    y = np.digitize(2 * X[:, 0] + random.logistic(size=1200), [-1.5, 0, 2])
    predicted = fitted("classification", name, X[:400], Outcome(y[:400]), outputs=4, ordered=True)[1].predict_proba(
        X[400:]
    )
    assert predicted.mean(axis=0) == approx(np.bincount(y) / 1200, abs=0.07)
    assert np.corrcoef(predicted @ np.arange(4), y[400:])[0, 1] > 0.55


@pytest.mark.parametrize(("levels", "message"), [(None, "from low to high"), (["none", "mild", "bad"], "also has")])
def test_levels_are_never_guessed(levels, message):
    with pytest.raises(advisor.SpecError, match=message):
        advisor.check({"task": "ordinal", "target": "y", "levels": levels}, graded(60))


def test_a_horizon_at_the_close_of_the_study_is_scored_like_one_just_before():
    data = cohort("survival", 200)
    closed = data.assign(time=data["time"].clip(upper=60), event=data["event"] * (data["time"] <= 60))
    horizons = advisor.run(quick("survival", horizons=[59.9999, 60]), closed).result["horizons"]
    for name in ("auc", "brier", "observed_risk"):
        assert horizons["60"][name] == approx(horizons["59.9999"][name])
