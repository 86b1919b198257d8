"""The scikit-learn estimators."""

import pickle

import numpy as np
import pytest
from samples import cohort, ward
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from advisor import AdvisorClassifier, AdvisorRegressor, AdvisorSurvival, AdvisorWarning
from advisor_plugins.common.curves import outcome


@parametrize_with_checks(
    [
        AdvisorClassifier(["logistic", "tree"], effort="quick"),
        AdvisorRegressor(["linear", "tree"], effort="quick"),
        AdvisorSurvival(["cox"], effort="quick"),
    ],
    expected_failed_checks=lambda estimator: {
        "check_sample_weight_equivalence_on_dense_data": "a sampling weight of 3 is one patient, and not three"
    },
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_frames_with_categories_and_groups():
    data = cohort("classification", 90)
    X = data[["age", "stage"]]
    model = AdvisorClassifier(effort="quick").fit(X, data["y"], groups=data.index // 3)
    assert model.run_.result["screen"]["sample"]["patients"] <= 30
    assert model.score(X, data["y"]) > 0.75


def test_survival_in_cross_validation():
    data = cohort("survival", 120)
    X, y = data[["age", "stage"]], outcome(data["event"], data["time"])
    model = AdvisorSurvival(["cox"], effort="quick", spec={"horizons": [20, 60]})
    assert cross_val_score(model, X, y, cv=2).min() > 0.7
    assert model.fit(X, y).predict_survival(X).shape == (120, 2)
    assert model.horizons_ == pytest.approx([20, 60])


@pytest.mark.parametrize(("ill", "well"), [(1, 2), (2, 1), ("relapse", "cured"), (False, True)])
def test_labels_mean_the_same_as_in_a_spec(ill, well):
    """Known fault 52."""
    data = ward(300)
    X, y = data[["age", "creat"]], np.where(data["y"], ill, well)
    model = AdvisorClassifier(["logistic"], effort="quick", spec={"positive": ill, "threshold": {"sensitivity": 0.95}})
    cases = ward(5000, seed=1).query("y == 1")[["age", "creat"]]
    assert np.mean(model.fit(X, y).predict(cases) == ill) == pytest.approx(0.95, abs=0.03)


def test_warnings_reach_python_and_a_used_model_can_be_pickled():
    """Known faults 53 and 54."""
    data = cohort("regression", 60)
    with pytest.warns(AdvisorWarning, match="'record'") as caught:
        model = AdvisorRegressor(effort="quick").fit(data.drop(columns="y"), data["y"])
    assert caught[0].filename == __file__
    assert "'record'" in str(model.run_)
    predicted = model.predict(data.drop(columns="y"))
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(data.drop(columns="y")), predicted)


def test_survival_with_competing_events():
    """Known fault 54."""
    data = cohort("survival", 150)
    y = np.rec.fromarrays([data["event"] * (1 + (data.index % 3 == 0)), data["time"]], names="event,time")
    spec = {"events": {0: "censored", 1: "event", 2: "competing"}, "horizons": [20, 60]}
    free = AdvisorSurvival(["cox"], effort="quick", spec=spec).fit(data[["age"]], y).predict_survival(data[["age"]])
    assert free.shape == (150, 2)
    assert (free[:, 0] > free[:, 1]).all()
