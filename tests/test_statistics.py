"""Each statistic against a value worked by hand, and against scikit-learn or scikit-survival."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from samples import times
from sklearn.metrics import roc_auc_score
from sksurv import metrics as reference

from advisor.plugin import Outcome
from advisor.verdict.correction import Correction
from advisor.verdict.resampling import resample
from advisor_plugins.common import curves
from advisor_plugins.tasks import Classification, binary, censored, certificates, riley
from advisor_plugins.tasks.risks import Risks

FOUR = times("1, 2+, 3, 4")


def test_kaplan_meier_and_nelson_aalen():
    assert curves.kaplan_meier(FOUR).at(FOUR["time"]) == approx([0.75, 0.75, 0.375, 0])
    assert curves.breslow(FOUR).at(FOUR["time"]) == approx([0.25, 0.25, 0.75, 1.75])


def test_ipcw_brier():
    assert censored.brier(FOUR, np.array([[0.2], [0.6], [0.7], [0.9]]), np.array([2.5])) == approx([0.0475])


def test_bias_correction_removes_the_optimism_of_picking_the_best():
    task = Classification({"labels": ["0", "1"], "positive": 1, "threshold": None})
    y, naive, corrected = np.arange(100) % 2, [], []
    for seed in range(20):
        p = np.random.default_rng(seed).uniform(size=(100, 100))
        resamples = resample(np.arange(100), task.sampler.required_rows(Outcome(y)).values(), 200, seed)
        wins = ((p[:, y == 1, None] > p[:, None, y == 0]) * 1.0).reshape(100, -1)
        counts = resamples.counts[:, resamples.unit_of]
        pairs = (counts[:, y == 1, None] * counts[:, None, y == 0]).reshape(200, -1)
        chosen = np.eye(100)[(pairs @ wins.T).argmax(axis=1)]
        correction = Correction(task, Outcome(y), np.stack([1 - p, p], axis=2), resamples, 100)
        naive.append(wins.mean(axis=1).max())
        best = correction.predictions[wins.mean(axis=1).argmax()]
        corrected.append(correction.estimate(task.scorer.metrics["roc_auc"], chosen, best).value)
    assert np.mean(naive) > 0.62
    assert np.mean(corrected) == approx(0.5, abs=0.03)


def test_certificates():
    assert certificates.clopper_pearson(5, 50, 0.05) == approx(0.19883, abs=5e-6)
    assert certificates.hoeffding(0.1, 50, 0.05) == approx(0.27308, abs=5e-6)
    assert certificates.clopper_pearson(5, 50, 0.05, models=10) == approx(0.25805, abs=5e-6)
    assert certificates.clopper_pearson(0, 59, 0.05) == approx(0.04951, abs=5e-6)
    assert certificates.clopper_pearson(7, 7, 0.05) == 1


def test_riley_binary():
    sizes = riley.binary(24, 200, 0.174, 0.288)
    assert list(sizes["criteria"].values()) == [623, 662, 221]
    assert (sizes["n"], sizes["events"], sizes["affordable_parameters"]) == (662, 116, 7)
    assert sizes["r2_max"] == approx(0.603, abs=5e-4)
    assert riley.r2_from_auc(0.89, 0.174) == approx(0.291, abs=5e-4)


def test_riley_survival():
    sizes = riley.survival(30, 200, 0.065, 2.07, 2, 0.051)
    assert (sizes["criteria"]["shrinkage"], sizes["criteria"]["optimism"]) == (5143, 1039)
    assert (sizes["n"], sizes["events"]) == (5143, 692)
    assert sizes["r2_max"] == approx(0.555, abs=5e-4)
    assert sizes["risk_interval"] == approx([0.113, 0.130], abs=5e-4)


def test_riley_continuous():
    sizes = riley.continuous(25, 200, 1.9, 0.6, 0.2)
    assert [sizes["criteria"][name] for name in ("shrinkage", "optimism", "residual_sd")] == [918, 401, 259]
    assert sizes["n"] == 918


def test_calibration_slope():
    positive, p = np.array([1, 0, 0, 0, 1, 1, 1, 0], bool), np.repeat([0.1, 0.9], 4)
    assert binary.calibration(positive, p) == approx((0.5, 0), abs=1e-6)
    assert np.isnan(binary.calibration(p > 0.5, p)[0])


def test_net_benefit():
    positive, p = np.arange(100) < 25, np.repeat([0.9, 0.1, 0.9, 0.1], [20, 5, 10, 65])
    assert Risks(positive, p, np.ones(100), np.arange(100)).net_benefit(0.2) == approx(0.175)
    assert Risks(positive, p, np.ones(100), np.arange(100)).net_benefit(0.2, everyone=True) == approx(0.0625)


@given(st.integers(0, 10**6), st.sampled_from([20, 80, 900]))
def test_rank_statistics_match_the_references_with_ties(seed, rows):
    random = np.random.default_rng(seed)
    event, time, risk = np.arange(rows) % 3 > 0, random.integers(1, rows // 2, rows), random.integers(0, 9, rows) * 1.0
    assert binary.auc(event, risk) == approx(roc_auc_score(event, risk))
    expected = reference.concordance_index_censored(event, time, risk)[0]
    assert censored.concordance(curves.outcome(event, time), risk) == approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_weighted_statistics_match_scikit_survival(seed):
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    random = np.random.default_rng(seed)
    risk = random.normal(size=150)
    y = curves.outcome(random.random(150) < 0.6, random.exponential(np.exp(-risk)))
    survival = np.exp(-np.exp(risk))
    scores = censored.at_horizon(y, survival, 1.0)
    assert censored.uno_concordance(y, risk, 1.0) == approx(reference.concordance_index_ipcw(y, y, risk, 1.0)[0])
    assert scores["brier"] == approx(reference.brier_score(y, y, survival, 1.0)[1][0])
    followed = curves.outcome(y["event"] & (y["time"] < 2), y["time"])
    assert scores["auc"] == approx(reference.cumulative_dynamic_auc(followed, followed, risk, 1.0)[0][0])
    assert scores["observed_risk"] == approx(1 - curves.kaplan_meier(y).at(1.0))
    assert curves.cox_coefficient(y, risk) == approx(CoxPHSurvivalAnalysis().fit(risk[:, None], y).coef_[0], abs=1e-4)
