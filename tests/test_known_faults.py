"""Faults that users have reported against other tools, each on the smallest input that shows it."""

import time

import numpy as np
import pandas as pd
import pytest
from doubles import Log, family
from pytest import approx  # noqa: PT013
from samples import cohort, noise, quick, spec_for, times, with_status

import advisor
from advisor.data.folds import make_folds
from advisor.data.study import load_study
from advisor.plugin import Family, Formula, Outcome
from advisor.registry import installed
from advisor.spec.loading import load_spec
from advisor.verdict.resampling import resample
from advisor_plugins.tasks import Survival, censored


def repeated_patients(seed, patients=20, rows=5, positives=None):
    one_each = noise(patients, 6, seed, positives).assign(who=[f"p{number}" for number in range(patients)])
    frame = one_each.loc[one_each.index.repeat(rows)].reset_index(drop=True)
    frame.iloc[:, :6] += np.random.default_rng(seed).normal(0, 0.01, (len(frame), 6))
    return frame


def test_a_rare_class_lowers_the_fold_count_or_is_refused():
    run = advisor.run(quick(folds=5), noise(40, 3, 0, positives=3))
    assert run.result["folds"] == 3
    assert any("3 folds instead of 5" in warning for warning in run.result["warnings"])
    assert 0 <= run.estimate["low"] <= run.estimate["value"] <= run.estimate["high"] <= 1
    with pytest.raises(advisor.DataError, match="only 1 patient has class '1'"):
        advisor.run(quick(folds=5), noise(40, 3, 0, positives=1))


def test_each_row_is_predicted_once_a_repeat():
    run = advisor.run(quick(effort="thorough", metric="balanced_accuracy"), noise(70, 3, 0, positives=9))
    assert run.result["repeats"] > 1
    for _, repeat in run.out_of_fold.groupby("repeat"):
        assert repeat["row"].tolist() == list(range(1, 71))


@pytest.mark.parametrize("models", [["logistic", "kernel", "boosting", "network"], ["forest", "neighbours"]])
def test_groups_do_not_leak(models):
    runs = [
        advisor.run(quick(group="who", models=models, seed=seed), repeated_patients(seed), jobs=1) for seed in range(6)
    ]
    assert np.mean([run.estimate["value"] for run in runs]) < 0.62
    patients = repeated_patients(0)["who"]
    assert (runs[0].out_of_fold.groupby(patients)["fold"].nunique() == 1).all()


def test_the_bootstrap_keeps_patients_whole():
    groups = np.repeat(np.arange(20), 5)
    resamples = resample(groups, [groups < 3], 50, 0)
    for number in range(50):
        drawn, left_out = set(groups[resamples.drawn(number)]), set(groups[resamples.left_out(number)])
        assert not drawn & left_out
        assert min(drawn) < 3
        assert min(left_out) < 3


@pytest.mark.parametrize("seed", range(10))
def test_grouped_folds_hold_every_class(seed):
    frame = repeated_patients(seed, patients=12, rows=4, positives=3)
    folds = make_folds(load_study(load_spec(quick(group="who")), installed(), frame).datasets[0], 3, 1, seed)
    assert folds.count == 3
    assert all(frame["y"][folds.held_out(fold)].nunique() == 2 for fold in range(3))


def test_a_blend_of_forests_on_noise_is_at_chance():
    spec = spec_for("classification", models=["forest", "extra_trees"], folds=5, trials=6)
    scores = [advisor.run(spec, noise(120, 15, seed), jobs=1).estimate["value"] for seed in range(8)]
    assert np.mean(scores) == approx(0.5, abs=0.06)


def test_a_random_category_is_no_better_than_chance():
    frame = noise(200, 0, 0, positives=40).assign(
        ward=[f"w{n}" for n in np.random.default_rng(5).integers(40, size=200)]
    )
    run = advisor.run(quick(models=["forest", "boosting", "tree"]), frame)
    assert not run.result["better_than_chance"]
    assert "better than chance" in repr(run)


def test_a_candidate_with_missing_folds_cannot_win(register):
    register(families=[family("slow", lambda *arguments: time.sleep(1))])
    run = advisor.run(quick(models=["logistic", "slow"], folds=10), cohort("classification", 80), budget="7s", jobs=1)
    (slow,) = [candidate for candidate in run.result["candidates"] if candidate["family"] == "slow"]
    assert slow["status"] == "unfinished"
    assert "of 10 folds" in slow["reason"]
    assert {member["family"] for member in run.result["recommended"]["members"]} == {"logistic"}


@pytest.mark.parametrize("only_final", [False, True])
def test_the_budget_cuts_off_a_slow_fit_or_refit(register, tmp_path, only_final):
    log = Log(tmp_path)

    def dawdle(estimator, X, y):
        if estimator.context.final or not only_final:
            time.sleep(60)
            log.write("it was waited for")

    register(families=[family("slow", dawdle, formula="1")])
    data = cohort("classification", 80)
    run = advisor.run(quick(models=["tree", "slow"]), data, budget=5, jobs=1)
    assert not log.read()
    assert [candidate["family"] for candidate in with_status(run, "unfinished")] == ["slow"]
    assert run.result["cut_by_budget"]
    assert any("'slow' did not finish" in warning for warning in run.result["warnings"])
    assert len(run.predict(data)) == 80


def followed(text):
    y = times(text)
    return pd.DataFrame({"time": y["time"], "event": y["event"] * 1, "x": np.arange(len(y)) * 0.37})


def test_a_horizon_past_follow_up_is_refused_with_the_usable_range():
    train = pd.concat([followed("2, 5+, 9, 14+, 30")] * 4, ignore_index=True).assign(x=np.arange(20) * 0.37)
    for horizon in (30, 40):
        with pytest.raises(advisor.SpecError, match="usable horizons run from 2 to just under 30"):
            advisor.run(quick("survival", horizons=[horizon]), train)
    result = advisor.run(quick("survival", horizons=[6, 12, 24]), train).validate(followed("4, 8+, 12"))
    assert result["horizons"]["6"]["brier"]["value"] > 0
    assert result["horizons"]["12"]["brier"]["value"] is result["horizons"]["24"]["brier"]["value"] is None
    assert any(
        "12, 24 cannot be scored" in warning and "from 4 to just under 12" in warning for warning in result["warnings"]
    )


def test_a_patient_followed_longer_than_any_in_training_is_scored():
    train = pd.concat([followed("2, 5+, 9, 14")] * 5, ignore_index=True).assign(x=np.arange(20) * 0.37)
    run, new = advisor.run(quick("survival", horizons=[6]), train), followed("3, 8+, 20")
    by_hand = np.mean((run.predict(new)["survival_6"] - [0, 1, 1]) ** 2)
    assert run.validate(new)["horizons"]["6"]["brier"]["value"] == approx(by_hand)


def test_weights_stop_before_the_chance_of_staying_uncensored_is_zero(trained):
    y = times("2, 5, 9, 14+")
    assert np.isnan(censored.at_horizon(y, np.full(4, 0.5), 14.0)["auc"])
    assert censored.uno_concordance(times("3, 8+, 14"), np.array([3.0, 2, 1]), 9) == 1
    assert trained("survival").result["time_range"][1] < cohort("survival", 120)["time"].max()


def test_concordance_without_comparable_pairs_is_undefined(trained):
    assert np.isnan(censored.concordance(times("3+, 6+, 9+, 15"), np.arange(4.0)))
    new = cohort("survival", 4, seed=3).assign(time=[3, 6, 9, 15], event=[0, 0, 0, 1])
    result = trained("survival").validate(new)
    assert result["estimate"]["value"] is None
    assert any("no pair to compare" in warning for warning in result["warnings"])


def test_an_event_comes_before_a_censoring_at_the_same_time():
    assert censored.concordance(times("4, 4+, 7, 10+"), np.array([2.0, 3, 1, 0])) == 0.75


@pytest.mark.parametrize(("output", "values"), [("risk", [3.0, 2, 1]), ("time", [2.0, 5, 9])])
def test_a_family_declares_which_way_its_output_points(output, values):
    class Echo:
        def predict(self, X):
            return X

    y, task = Outcome(times("2, 5, 9")), Survival({"grid": [2, 5], "horizons": [5]})
    declared = Family(name="echo", tasks=["survival"], build=Echo, capacity=Formula("1"), output=output)
    curves = task.predictor.predict(
        Echo(), task.predictor.link(declared, Echo(), np.array(values), y), np.array(values)
    )
    assert task.scorer.score("harrell_c", y, curves, {}) == 1


def test_cox_fits_a_fold_in_which_a_feature_is_constant():
    run = advisor.run(quick("survival", screen=False, trials=5), cohort("survival", 40).assign(rare=np.arange(40) == 7))
    assert not with_status(run, "failed", "skipped", "unfinished")


def test_a_failure_in_one_fold_fails_the_candidate(register):
    def needs_variation(estimator, X, y):
        if min(len(np.unique(column)) for column in X.T) < 3:
            raise ZeroDivisionError("a column of two values")

    register(families=[family("fragile", needs_variation)])
    data = noise(40, 2, 0).assign(grade=np.where(np.arange(40) == 7, 1, np.arange(40) % 2 * 2))
    run = advisor.run(quick(models=["logistic", "fragile"]), data[["x0", "grade", "y"]])
    (failed,) = with_status(run, "failed")
    assert failed["reason"] == f"fold {run.out_of_fold['fold'][7]}: ZeroDivisionError: a column of two values"
    assert "loss" not in failed


def test_a_negative_time_is_refused_on_loading():
    with pytest.raises(advisor.DataError, match="Column 'time', row 2: '-2' is a negative time"):
        advisor.check(quick("survival"), followed("3, -2, 8+, 5, 11+, 7, 3, 4, 5, 6"))


def test_an_unseen_category_is_treated_as_missing(trained):
    new = cohort("classification", 1, seed=1)
    with pytest.warns(UserWarning, match="'stage' has 'IV', never seen"):
        unseen = trained("classification").predict(new.assign(stage="IV"))
    with pytest.warns(UserWarning, match="missing"):
        assert unseen["p_ill"].equals(trained("classification").predict(new.assign(stage=None))["p_ill"])


def test_a_value_first_missing_at_prediction(trained):
    new = cohort("regression", 5, seed=1)
    before = trained("regression").predict(new)["prediction"]
    new.loc[2, "albumin"] = np.nan
    with pytest.warns(UserWarning, match="'albumin' was complete in training"):
        after = trained("regression").predict(new)["prediction"]
    assert np.isfinite(after).all()
    assert after.drop(2).equals(before.drop(2))
