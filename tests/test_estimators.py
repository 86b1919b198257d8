"""The scikit-learn estimators."""

import pytest
from samples import cohort
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from advisor import AdvisorClassifier, AdvisorRegressor, AdvisorSurvival
from advisor_plugins.curves import outcome


@parametrize_with_checks(
    [
        AdvisorClassifier(["logistic", "tree"], effort="quick"),
        AdvisorRegressor(["linear", "tree"], effort="quick"),
        AdvisorSurvival(["cox"], effort="quick"),
    ]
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
