"""Validation by a three-way split, by time and by site, and scores in subgroups."""

import numpy as np
import pandas as pd
import pytest
from samples import TASKS, cohort, quick
from sklearn.metrics import roc_auc_score

import advisor
from advisor.data.study import load_study
from advisor.registry import installed
from advisor.runs.planning import plan_outcome
from advisor.spec.loading import load_spec


def hospital(task="classification", rows=200):
    data, random = cohort(task, rows), np.random.default_rng(1)
    seen = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D")
    return data.assign(
        seen=seen.strftime("%d.%m.%Y"), centre=random.choice(list("ABCD"), rows), who=np.arange(rows) // 2
    )


def folds_of(data, **validation):
    spec = load_spec(quick(group="who", validation=validation))
    study = load_study(spec, installed(), data)
    return plan_outcome(study, study.datasets[0]).folds


@pytest.mark.parametrize("validation", [{"time": "seen"}, {"site": "centre"}, {"split": [60, 20, 20]}])
def test_no_patient_is_on_both_sides(validation):
    data = hospital()
    folds = folds_of(data, **validation)
    if "site" in validation:
        assert [set("ABCD") - set(data["centre"][folds.training(at)]) for at in range(4)] == list(map(set, "ABCD"))
    assert all(
        not set(data["who"][folds.training(at)]) & set(data["who"][folds.held_out(at)]) for at in range(len(folds))
    )


def test_by_time_only_earlier_patients_are_trained_on():
    data = hospital()
    folds, first = (
        folds_of(data, time="seen"),
        pd.to_datetime(data["seen"], dayfirst=True).groupby(data["who"]).transform("min"),
    )
    assert folds.count == 5
    assert all(first[folds.training(at)].max() < first[folds.held_out(at)].min() for at in range(5))


def test_by_site_a_signal_that_is_only_the_site_scores_nothing():
    data = hospital(rows=300)
    level = data["centre"].map({"A": 0, "B": 1, "C": 2, "D": 3})
    data = data.assign(
        age=level + data["albumin"] / 4, y=np.random.default_rng(0).random(300) < 0.15 + 0.7 * (level % 2)
    )
    keys = {"models": ["forest"], "features": ["age"]}
    assert advisor.run(quick(**keys), data).result["better_than_chance"]
    result = advisor.run(quick(**keys, validation={"site": "centre"}), data).result
    assert not result["better_than_chance"]
    assert [each["level"] for each in result["subgroups"]] == list("ABCD")


def test_in_a_split_the_test_rows_are_scored_and_choose_nothing():
    data, keys = (
        hospital(),
        quick(models=["logistic", "kernel"], validation={"split": "60/20/20"}, positive="ill", ignore="who"),
    )
    run = advisor.run(keys, data)
    tested = run.out_of_fold.query("fold == 'test'")
    assert (len(tested), len(run.out_of_fold)) == pytest.approx((40, 80), abs=2)
    assert run.estimate["value"] == pytest.approx(
        roc_auc_score(data["y"].iloc[tested["row"] - 1] == "ill", tested["p_ill"])
    )
    data.loc[tested["row"] - 1, "age"] = data["age"].iloc[tested["row"] - 1].to_numpy()[::-1]
    other = advisor.run(keys | {"screen": False}, data), advisor.run(keys | {"screen": False}, hospital())
    assert other[0].estimate != other[1].estimate
    assert other[0].result["recommended"]["members"][0]["loss"] == pytest.approx(
        other[1].result["recommended"]["members"][0]["loss"]
    )


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("validation", [{"time": "seen"}, {"site": "centre"}, {"split": [60, 20, 20]}])
def test_every_task_takes_every_design(task, validation):
    run = advisor.run(
        quick(task, validation=validation, subgroups=["stage", "age"], baseline="age"),
        hospital(task).drop(columns="who"),
    )
    assert run.estimate["low"] < run.score(hospital(task, 2000)) < run.estimate["high"]
    assert (
        sum(each["patients"] for each in run.result["subgroups"] if each["column"] == "age")
        == run.result["validation"]["rows_scored"]
    )
    assert "Subgroups" in run.report


@pytest.mark.parametrize(
    ("change", "validation", "message"),
    [
        ({"centre": "A"}, {"site": "centre"}, "one site only"),
        ({"centre": lambda frame: frame["y"]}, {"site": "centre"}, "training rows of fold . have 0 patients"),
        ({"seen": lambda frame: frame["seen"].mask(frame.index == 4)}, {"time": "seen"}, "row 5.*does not say when"),
        ({}, {"time": "seen", "site": "centre"}, "exactly one of"),
    ],
)
def test_an_impossible_design_is_refused(change, validation, message):
    with pytest.raises(advisor.InputError, match=message):
        advisor.check(quick(validation=validation), hospital().drop(columns="who").assign(**change))
