"""The arctan network, the Bayesian ranking, baselines, and the prostate specs."""

from pathlib import Path

import numpy as np
import pytest
from samples import TASKS, cohort, quick
from scipy import stats
from scipy.optimize import approx_fprime
from sklearn.metrics import roc_auc_score

import advisor
from advisor.plugin import Context, Outcome
from advisor.spec.loading import load_spec
from advisor_plugins.common.curves import outcome
from advisor_plugins.families import arctan, ranking
from advisor_plugins.families.likelihood import Response

SPECS = Path(__file__).parent.parent / "specs"
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(170, 9))
CLASSES = (X[:, 0] * X[:, 1] + 0.2 * RANDOM.normal(size=170) > 0).astype(int)
CONTEXT = Context("classification", 0)


def landscape(activation="arctan"):
    return arctan.Landscape(X, Response.of(Outcome(CLASSES), CONTEXT), 15, activation, 0.2)


def test_network_test_values():
    assert len(landscape().decay) == 11 * 15 + 1
    assert 0.5 + arctan.ACTIVATIONS["arctan"][0](1.0) / np.pi == pytest.approx(0.75)


@pytest.mark.parametrize("activation", arctan.ACTIVATIONS)
def test_the_gradient_is_the_slope_of_the_loss(activation):
    own = landscape(activation)
    weights = own.start(np.random.default_rng(0))
    assert own.gradient(weights)[1] == pytest.approx(
        approx_fprime(weights, lambda at: own.losses(at[None])[0]), abs=1e-6
    )


def test_with_elitism_the_best_loss_never_rises():
    own, random = landscape(), np.random.default_rng(0)
    start = own.start(random)
    best, history = arctan.genetic_restart(own, start, random)
    assert (np.diff([own.losses(start[None])[0], *history]) <= 0).all()
    assert own.losses(best[None])[0] == pytest.approx(history[-1])
    assert history[-1] < history[0]


@pytest.mark.parametrize("restart", ["ga", "random"])
def test_the_network_learns_an_interaction(restart):
    params = {"penalty": 0.2, "hidden": 6, "activation": "arctan", "restart": restart, "evaluations": 250}
    network, new = (
        arctan.ArctanNetwork(params, CONTEXT).fit(X[:, :3], CLASSES),
        np.random.default_rng(1).normal(size=(500, 3)),
    )
    assert roc_auc_score(new[:, 0] * new[:, 1] > 0, network.predict_proba(new)[:, 1]) > 0.9


def test_posterior_test_value():
    mean, sd, _ = ranking.posterior(
        np.array([[1.0], [-1], [1], [-1]]), Outcome(np.array([1, 1, 0, 0])), CONTEXT, settled=(1, 1)
    )
    assert (mean[0, 0], sd[0, 0] ** 2) == pytest.approx((0, 0.5))


def test_the_cox_posterior_has_the_partial_likelihoods_curvature():
    from sksurv.linear_model.coxph import CoxPHOptimizer, CoxPHSurvivalAnalysis

    y = outcome(RANDOM.random(170) < 0.7, RANDOM.exponential(np.exp(-X[:, 0])).round(1) + 0.1)
    mean, sd, _ = ranking.posterior(X, Outcome(y), Context("survival", 0), settled=(0.5, 1))
    theirs = CoxPHSurvivalAnalysis(alpha=4).fit(X, y).coef_
    optimiser = CoxPHOptimizer(X, y["event"], y["time"], np.full(9, 4.0), "breslow")
    optimiser.update(theirs)
    assert mean[0] == pytest.approx(theirs, abs=0.01)
    assert sd[0] == pytest.approx(np.sqrt(np.diag(np.linalg.inv(170 * optimiser.hessian))), rel=0.01)


def test_stability_is_the_mean_kendall_tau():
    scores = RANDOM.normal(size=(3, 12)).round()
    expected = np.mean([stats.kendalltau(scores[a], scores[b]).statistic for a, b in ((0, 1), (0, 2), (1, 2))])
    assert ranking.mean_kendall_tau(scores) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("task", TASKS)
def test_every_result_ranks_the_features(trained, task):
    found = trained(task).result["ranking"]
    by_name = {each["feature"]: each for each in found["features"]}
    sign = -1 if task == "classification" and trained(task).result["positive"] == "well" else 1
    assert found["features"][0]["feature"] == "age"
    assert sign * by_name["age"]["low"] > 0 < sign * by_name["stage = III"]["value"]
    assert by_name["age"]["in_top_five"] == 1
    assert 0.2 < found["stability"] <= 1


def test_the_prostate_spec_predicts_four_outcomes_in_one_file(tmp_path):
    advisor.run(load_spec(SPECS / "prostate.yaml", effort="quick", folds=3), out=tmp_path / "run")
    run = advisor.load(tmp_path / "run")
    predicted = run.predict("example:prostate_phantom")
    outcomes = [each["outcome"] for each in run.result["outcomes"]]
    assert len(outcomes) == 4
    assert {f"{name}_p_1" for name in outcomes} | {"rules", "flags"} <= set(predicted)
    assert set(predicted["rules"]) == {"", "high_risk", "poor_emptying", "high_risk; poor_emptying"}
    assert all(each["baseline"]["gain"]["low"] < each["baseline"]["gain"]["high"] for each in run.result["outcomes"])


@pytest.mark.parametrize("task", TASKS)
def test_a_weak_baseline_is_beaten_and_a_strong_one_is_not(task):
    data = cohort(task, 200)
    weak, strong = (
        advisor.run(quick(task, baseline=columns), data).result for columns in ("albumin", ["age", "stage"])
    )
    assert weak["baseline"]["beaten"]
    assert weak["baseline"]["gain"]["value"] == pytest.approx(
        weak["estimate"]["value"] - weak["baseline"]["estimate"]["value"]
    )
    gain, own = strong["baseline"]["gain"], strong["estimate"]
    assert not strong["baseline"]["beaten"]
    assert gain["high"] - gain["low"] < (own["high"] - own["low"]) / 2


def test_an_existing_score_is_compared_as_it_is_and_is_no_feature():
    data = cohort("classification", 200).assign(nomogram=lambda frame: -frame["age"].mask(frame.index < 30))
    result = advisor.run(quick(baseline={"score": "nomogram"}, positive="ill"), data).result
    assert result["baseline"]["estimate"]["value"] == pytest.approx(
        roc_auc_score(data["y"][30:] == "ill", data["age"][30:])
    )
    assert (result["baseline"]["reversed"], result["baseline"]["rows"]) == (True, 170)
    assert {each["name"]: each["role"] for each in result["columns"]}["nomogram"] == "baseline"
