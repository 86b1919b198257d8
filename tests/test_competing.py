"""Event codes, and competing events."""

import numpy as np
import pandas as pd
import pytest
from samples import cohort, quick
from sksurv.nonparametric import cumulative_incidence_competing_risks

import advisor
from advisor_plugins.common.curves import incidence, kaplan_meier, outcome
from advisor_plugins.tasks import censored

EVENTS = {"alive": "censored", "relapse": "event", "died": "competing"}


def elderly(rows, seed=0):
    """Most die of something else, and age raises only that hazard."""
    random = np.random.default_rng(seed)
    age, marker = random.normal(size=(2, rows))
    times = np.array(
        [
            random.uniform(5, 40, rows),
            random.exponential(50 / np.exp(0.8 * marker)),
            random.exponential(12 / np.exp(age)),
        ]
    )
    return pd.DataFrame(
        {"age": age, "marker": marker, "time": times.min(axis=0), "event": np.array(list(EVENTS))[times.argmin(axis=0)]}
    )


def outcome_of(data):
    return outcome(data["event"] == "relapse", data["time"], competing=data["event"] == "died")


def test_incidence_agrees_with_scikit_survival_and_with_the_brier_weights():
    data = elderly(200).round({"time": 0})
    times, theirs = cumulative_incidence_competing_risks(data["event"].map(list(EVENTS).index).to_numpy(), data["time"])
    assert incidence(outcome_of(data)).at(times) == pytest.approx(theirs[1])
    assert censored.at_horizon(outcome_of(data), np.linspace(0.1, 0.9, 200), 10)["observed_risk"] == pytest.approx(
        theirs[1][times == 10][0]
    )


def test_after_a_competing_event_the_event_never_comes():
    y = outcome([False, True, False], [1, 5, 9], competing=np.array([True, False, False]))
    assert censored.concordance(y, np.array([3, 2, 1])) == 0.5


@pytest.mark.parametrize("models", [["cox"], ["forest"], ["weibull", "boosting"]])
def test_predicted_risk_is_the_cumulative_incidence(tmp_path, models):
    data, new = elderly(500), elderly(500, 1)
    advisor.run(quick("survival", events=EVENTS, horizons=[20], models=models), data, out=tmp_path / "run")
    run, y = advisor.load(tmp_path / "run"), outcome_of(data)
    predicted = run.predict(data)
    assert list(predicted) == ["risk", "risk_20", "warning"]
    assert predicted["risk_20"].mean() == pytest.approx(incidence(y).at(20), abs=0.025)
    assert 1 - kaplan_meier(y).at(20) > incidence(y).at(20) + 0.1
    assert run.result["horizons"]["20"]["observed_risk"]["value"] == pytest.approx(incidence(y).at(20), abs=0.02)
    assert predicted["risk_20"].corr(data["age"]) < -0.1
    assert run.estimate["low"] < run.score(elderly(5000, 2)) < run.estimate["high"]
    assert len(run.result["linear"]["equation"]["scores"]) == 2
    assert "Aalen-Johansen" in run.report
    assert run.explain(new, 6, "survlime")["coefficients"]["marker"] > 0.2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "holds alive, died, relapse. Mark each value"),
        ({"positive": "relapse"}, "Mark each value"),
        ({"events": {"relapse": "event", "alive": "censored"}}, "say what 'died' means"),
        ({"events": dict.fromkeys(EVENTS, "censored")}, "none of these is marked `event`"),
        ({"events": EVENTS | {"died": "ignored"}}, "not valid here"),
    ],
)
def test_three_values_are_refused_until_each_is_assigned(keys, message):
    with pytest.raises(advisor.InputError, match=message):
        advisor.check(quick("survival", **keys), elderly(60))


@pytest.mark.parametrize(
    ("codes", "keys"),
    [
        (("no", "YES "), {}),
        ((1, 2), {"positive": 2}),
        (("None", "Relapse"), {"positive": "relapse"}),
        ((1, 2), {"events": {1: "censored", 2: "event", 3: "competing"}}),
    ],
)
def test_every_coding_of_two_values_gives_one_result(codes, keys):
    data = cohort("survival", 50)
    recoded = data.assign(event=data["event"].map(dict(enumerate(codes))))
    assert advisor.run(quick("survival", **keys), recoded).estimate == advisor.run(quick("survival"), data).estimate
