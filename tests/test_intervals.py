"""Corrected estimates and their intervals against simulated truths."""

from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.special import expit, ndtr

from advisor.data.folds import Folds
from advisor.plugin import Outcome
from advisor.registry import installed
from advisor.screening.plan import screen_plan
from advisor.spec.loading import load_spec
from advisor.verdict.correction import Correction
from advisor.verdict.fold_effects import fold_offsets, growth_to_all_rows
from advisor.verdict.intervals import gain_interval, score_interval, statistic_interval
from advisor.verdict.resampling import resample
from advisor_plugins.tasks.classification import Classification
from advisor_plugins.tasks.regression import Regression

DEFINITION = {"labels": ["0", "1"], "positive": 1, "threshold": None}
BINARY, CONTINUOUS = Classification(DEFINITION), Regression({})


def of_one_model(task, y, predictions, seed):
    """A correction with nothing to choose, whose interval is then that of a sample of new patients."""
    resamples = resample(y.patient, [], 40, seed)
    return Correction(task, y, predictions[None], resamples, len(np.unique(y.patient))), np.ones((40, 1)), predictions


def binormal(random, rows_each):
    y = random.integers(2, size=150)
    p = expit(1.4 * (random.normal(size=150) + 1.4 * y - 0.7))
    rows = np.repeat(np.arange(150), rows_each)
    return BINARY, Outcome(y[rows], rows), np.column_stack([1 - p, p])[rows], ndtr(1.4 / 2**0.5)


def linear(random, rows_each):
    mean = random.normal(size=150)
    return CONTINUOUS, Outcome(mean + random.normal(size=150)), mean[:, None], 0.5


@pytest.mark.parametrize(("study", "rows_each"), [(binormal, 1), (binormal, 3), (linear, 1)])
def test_the_interval_covers_the_true_score_and_is_little_wider_than_it_must_be(study, rows_each):
    estimates = []
    for seed in range(120):
        task, y, predictions, truth = study(np.random.default_rng(seed), rows_each)
        correction, *choices = of_one_model(task, y, predictions, seed)
        found = correction.estimate(task.scorer.metrics[task.scorer.default], *choices)
        estimates.append([found.low, found.value, found.high])
    low, value, high = np.transpose(estimates)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.92
    assert np.mean(high - low) < 1.3 * 2 * 1.96 * value.std()
    assert value.mean() == approx(truth, abs=0.015)


def test_a_statistics_interval_is_scaled_from_the_rows_left_out_to_the_whole_sample():
    values = np.random.default_rng(0).normal(size=400)
    resamples = resample(np.arange(400), [], 1000, 0, 400)
    found = statistic_interval([values[resamples.left_out(n)].mean() for n in range(1000)], resamples.inflation)
    assert 1 < (found.high - found.low) / (2 * 1.96 * values.std() / 20) < 1.25


def test_a_weak_signal_is_given_more_room_and_a_test_set_none():
    auc = BINARY.scorer.metrics["roc_auc"]
    weak, tested = (score_interval(auc, 0.55, 0.55, 0.03, lead, 400) for lead in (0.05, None))
    assert tested.high - tested.low == approx(2 * 1.96 * 0.03, rel=0.02)
    assert weak.low < tested.low
    assert weak.high - tested.high > tested.low - weak.low
    assert gain_interval(0.01, 0.02, False).high == approx(0.01 + 1.96 * 0.02)
    assert gain_interval(0.01, 0.02, True).high > 0.01 + 1.96 * 0.02 * 2**0.5


def test_folds_with_unequal_shares_of_events_are_put_on_one_level():
    y = Outcome(1 * (np.arange(60) < 7))
    folds = Folds(np.arange(60)[None] % 5, 5, [])
    empty = np.array([BINARY.predictor.uninformed(y[folds.training(fold)]) for fold in folds.assignment[0]])
    offsets = fold_offsets(SimpleNamespace(folds=folds, dataset=SimpleNamespace(y=y, task=BINARY)))
    assert BINARY.scorer.score("roc_auc", y, empty, {}) < 0.42
    assert BINARY.scorer.score("roc_auc", y, (empty + offsets).round(9), {}) == 0.5


def test_the_growth_to_all_rows_is_near_that_of_least_squares():
    """With d columns and n rows, its R² falls short of the population's by (1 − R²)·d/(n − d − 1)."""
    plan = {"task": "regression", "expected": {"rows": 200, "features": 10}}
    _, y, predictions, _ = linear(np.random.default_rng(0), 1)
    workload = SimpleNamespace(
        folds=Folds(np.arange(150)[None] % 5, 5, []), dataset=SimpleNamespace(y=y, task=CONTINUOUS)
    )
    growth = growth_to_all_rows(workload, screen_plan(load_spec(plan), installed()), predictions)
    assert 0.5 < growth * 0.5 / (0.5 * (10 / 149 - 10 / 189)) < 2


def test_a_blend_of_probabilities_is_sharpened_about_the_base_rate_and_one_model_is_not():
    blend = Classification(DEFINITION | {"base_rates": [0.8, 0.2]}).predictor.blend
    p = np.array([[0.05, 0.2, 0.6], [0.15, 0.2, 0.4]])
    members = np.stack([1 - p, p], axis=2)
    low, usual, high = blend(members, np.array([0.5, 0.5]))[:, 1]
    assert (0.09 < low < 0.1, usual, 0.5 < high < 0.54) == (True, approx(0.2), True)
    assert blend(members[:1], np.ones(1)) == approx(members[0])
