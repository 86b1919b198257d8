"""Each statistic under censoring equals what the same patients give uncensored (known faults 31 to 33)."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from samples import cohort, quick
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import advisor
from advisor.data.study import load_study
from advisor.registry import installed
from advisor.runs.planning import plan_outcome
from advisor.spec.loading import load_spec
from advisor_plugins.common.curves import outcome
from advisor_plugins.tasks import censored


@pytest.mark.parametrize("other_rate", [0, 1.0])
def test_every_statistic_is_its_uncensored_truth(other_rate):
    random, rows, horizon = np.random.default_rng(0), 60_000, 1.0
    x = random.normal(size=rows)
    rates = 0.5 * np.exp(0.7 * x), other_rate * np.exp(0.9 * x) + 1e-12
    own, other, lost = (random.exponential(1 / rate, rows) for rate in (*rates, 0.9))
    first = np.minimum(own, other)
    y = outcome(
        (own < other) & (own < lost),
        np.minimum(first, lost),
        competing=(other < own) & (other < lost) if other_rate else None,
    )
    risk, happened = 1 - np.exp(-0.4 * np.exp(0.6 * x)), (own < other) & (own <= horizon)
    logit = np.log(risk / (1 - risk))[:, None]
    truth = {
        "auc": roc_auc_score(happened, risk),
        "brier": np.mean((happened - risk) ** 2),
        "calibration_slope": LogisticRegression(C=1e9).fit(logit, happened).coef_.item(),
        "observed_risk": happened.mean(),
        "predicted_risk": risk.mean(),
        "observed_over_expected": happened.mean() / risk.mean(),
    }
    assert (lost < first).mean() > 0.35
    assert censored.at_horizon(y, 1 - risk, horizon) == approx(truth, abs=0.02)
    assert censored.at_horizon(y, 1 - risk, horizon)["auc"] == approx(truth["auc"], abs=0.005)

    when, (cases, others) = np.where(own < other, own, np.inf), random.integers(rows, size=(2, 3_000_000))
    pairs = happened[cases] & (when[cases] < when[others])
    assert censored.uno_concordance(y, risk, horizon) == approx((risk[cases] > risk[others])[pairs].mean(), abs=0.005)


@pytest.mark.parametrize(("unit", "days"), [("days", 1), ("weeks", 7)])
def test_validation_by_time_learns_nothing_from_after_the_cut(unit, days):
    data = cohort("survival", 200).assign(admitted=pd.date_range("2020-01-01", periods=200).strftime("%Y-%m-%d"))
    spec = load_spec(quick("survival", validation={"time": "admitted", "unit": unit}, folds=2))
    study = load_study(spec, installed(), data)
    (dataset,), y = study.datasets, study.datasets[0].y.values
    folds = plan_outcome(study, dataset).folds
    for split, cut in enumerate((100, 150)):
        seen = folds.outcome_for(split, dataset.task, dataset.y)[folds.training(split)].values
        assert (np.arange(cut) + seen["time"] * days <= cut + 1e-9).all()
        assert seen["event"].tolist() == (y["event"] & (data.index + y["time"] * days <= cut))[:cut].tolist()


def test_validation_by_time_asks_for_a_unit_that_it_cannot_tell():
    with pytest.raises(advisor.SpecError, match="unit: same"):
        advisor.run(quick("survival", validation={"time": "order"}), cohort("survival", 100).assign(order=range(100)))


@pytest.mark.parametrize("task", ["classification", "survival"])
def test_an_expected_auc_changes_the_plan(task):
    sizes = {"rows": 1000, "features": 30, **({"events": 135} if task == "survival" else {"prevalence": 0.135})}
    weak, strong = (
        advisor.screen({"task": task, "expected": sizes | {"auc": auc}})["minimum_sample"]["n"] for auc in (0.6, 0.9)
    )
    assert weak > 5 * strong


@pytest.mark.parametrize(
    ("task", "keys"),
    [("regression", {"auc": 0.8}), ("regression", {"events": 20}), ("classification", {"prevalence": 0.2, "sd": 1})],
)
def test_an_expected_key_with_no_use_is_refused(task, keys):
    with pytest.raises(advisor.SpecError, match="no use for this key"):
        advisor.screen({"task": task, "expected": {"rows": 100, "features": 3, **keys}})


def test_a_factor_of_three_levels_is_two_of_rileys_parameters():
    assert advisor.screen(quick(), cohort("classification", 100))["minimum_sample"]["parameters"] == 3 + 2
