"""The exact programme, the swarm, and what both must respect."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import TASKS, cohort, quick
from sksurv.linear_model import CoxPHSurvivalAnalysis

import advisor
from advisor.plugin import Case, Linear, Variable
from advisor_plugins.common.curves import Steps, outcome
from advisor_plugins.explainers import counterfactual
from advisor_plugins.explainers.exact import least_steps
from advisor_plugins.phantoms import cohorts
from advisor_plugins.tasks.survival import Survival


def papers_case(**options):
    slopes, task = np.array([1.0, -2]), Survival({"grid": [1, 2, 3], "horizons": [], "competing": []})

    def curves(scores, asked):
        # The grid has 100 steps, which thirds do not divide, so the hazard is placed by the step's number.
        return np.exp(-np.outer(np.exp(scores), Steps(np.array([1, 2]), np.array([0, 0.5, 1])).at(np.arange(99) // 33)))

    variables = [Variable(name, quantiles=[-9, 9]) for name in "ab"]
    linear = Linear(slopes.tolist(), curves)
    return Case(
        task, variables, np.zeros(2), lambda rows, asked: curves(rows @ slopes, asked), options=options, linear=linear
    )


def test_test_values():
    found = counterfactual.explain(papers_case(margin=0.3))
    moved = list(found["counterfactual"].values())
    assert [found["value"], moved[0] - 2 * moved[1], *moved, found["distance"]] == pytest.approx(
        [1.97441, -0.48343, -0.09669, 0.19337, 0.21619], abs=5e-6
    )
    assert 1 <= counterfactual.explain(papers_case(margin=0.3, swarm=True))["distance"] / found["distance"] < 1.02
    none = counterfactual.explain(papers_case(margin=1.1))
    assert (none["found"], none["proven"]) == (False, True)
    assert not counterfactual.explain(papers_case(margin=1.1, swarm=True))["found"]


def test_continuous_steps_agree_with_cvxpy():
    import cvxpy

    random = np.random.default_rng(0)
    slopes, costs, low, high = random.normal(size=8), random.uniform(0.1, 5, 8), -random.random(8), random.random(8)
    steps = cvxpy.Variable(8)
    cvxpy.Problem(cvxpy.Minimize(costs @ steps**2), [slopes @ steps >= 1.5, low <= steps, steps <= high]).solve(
        cvxpy.CLARABEL
    )
    assert least_steps(slopes, costs, low, high, np.zeros(8, bool), 1.5)[0] == pytest.approx(steps.value, abs=1e-5)


@given(st.integers(0, 10_000))
def test_whole_steps_agree_with_exhaustive_search(seed):
    random = np.random.default_rng(seed)
    slopes, costs, low, rise = (
        random.normal(size=4),
        random.uniform(0.1, 3, 4),
        random.integers(-3, 2, 4),
        random.uniform(0, 6),
    )
    high = low + random.integers(0, 6, 4)
    every = np.array(list(product(*map(range, low, high + 1))))
    enough = every[every @ slopes >= rise]
    steps, proven = least_steps(slopes, costs, 1.0 * low, 1.0 * high, np.ones(4, bool), rise)
    assert proven
    assert steps is None if not len(enough) else costs @ steps**2 == pytest.approx((enough**2 @ costs).min())


@pytest.mark.parametrize("margin", [2, -2])
def test_the_swarm_nears_the_exact_answer_and_never_beats_it(margin):
    data = cohorts.survival(300, [0.6, -0.4, 0, 0.3, -0.2, 0.1])
    X, y = data.iloc[:, :6], outcome(data["event"], data["time"])
    cox = CoxPHSurvivalAnalysis().fit(X, y)
    exact, swarm = (
        advisor.explain(cox, X, y, 4, counterfactual=True, margin=margin, swarm=own) for own in (False, True)
    )
    assert (exact["solver"], swarm["solver"]) == ("exact", "swarm")
    assert 1 - 1e-6 <= swarm["distance"] / exact["distance"] <= 1.02


@pytest.fixture(scope="module", params=TASKS)
def mixed(request):
    data = cohort(request.param, 150).assign(age=lambda frame: frame["age"].round()).drop(columns="record")
    return advisor.run(quick(request.param, models=["splines", "boosting"]), data), data


@pytest.mark.parametrize("model", ["recommended", "linear"])
def test_a_counterfactual_is_a_valid_patient_who_meets_the_margin(mixed, model):
    run, data = mixed
    row = int((data["age"] - 66).abs().argmin()) + 1
    found = run.explain(data, row, counterfactual=True, model=model, freeze=["marker"], bounds={"albumin": (3.9, None)})
    patient, before = found["counterfactual"], run.predict(data[row - 1 : row], model).iloc[0]
    after = run.predict(pd.DataFrame([patient]), model).iloc[0]
    assert found["solver"] == ("exact" if model == "linear" else "swarm")
    assert patient["marker"] == data["marker"][row - 1]
    assert patient["age"] % 1 == 0
    assert patient["stage"] in ("I", "II", "III")
    assert 3.9 <= patient["albumin"] <= data["albumin"].max()
    assert (found["reached"] - found["value"]) / found["margin"] >= 1
    if run.result["task"] == "survival":
        assert after["risk"] < before["risk"]
    else:
        assert after["prediction"] != before["prediction"]
    assert "not say what a treatment" in found["summary"][-1]


def test_with_only_a_category_free_it_changes_or_nothing_exists(mixed):
    run, data = mixed
    row, frozen = int(np.flatnonzero(data["stage"] == "III")[0]) + 1, ["age", "marker", "albumin"]
    margin = {"survival": 0.01, "regression": -0.01, "classification": 1e-4}[run.result["task"]]
    asked = {"counterfactual": True, "margin": margin, "freeze": frozen, "model": "linear"}
    asked |= {"label": "well"} if run.result["task"] == "classification" else {}
    assert run.explain(data, row, **asked, bounds={"stage": "ii,iii"})["changes"] == {
        "stage": {"from": "III", "to": "II"}
    }
    assert "No counterfactual exists" in run.explain(data, row, **asked, bounds={"stage": ["III"]})["summary"][0]
    assert not run.explain(data, row, **asked | {"freeze": [*frozen, "stage"], "model": "recommended"})["found"]


def test_of_several_classes_another_is_called():
    data = cohort("regression", 150).assign(y=lambda frame: pd.qcut(frame["y"], 3, ["low", "middle", "high"]))
    run, row = advisor.run(quick(), data), int(data["age"].argmin()) + 1
    found = run.explain(data, row, counterfactual=True, label="high")
    assert run.predict(pd.DataFrame([found["counterfactual"]]))["prediction"][0] == "high"
