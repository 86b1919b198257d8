"""The screen governs what is fitted, and sees nothing of the outcome but its counts."""

import numpy as np
import pytest
from doubles import Log, family
from pytest import approx  # noqa: PT013
from samples import TASKS, cohort, noise, quick, spec_for, with_status

import advisor
from advisor.registry import installed

PLAN = {"task": "classification", "expected": {"rows": 120, "features": 40, "prevalence": 0.25}}


def screened(result, name):
    return next(each for each in result["families"] if each["family"] == name)


def sized_family(log, name="sized", factor=1):
    return family(
        name,
        lambda estimator, X, y: log.write(estimator.params),
        f"{factor} * size * (1 + waste)",
        space={"size": [0.01, 0.1, 0.5, 4, 16, 64, 4000], "waste": [0, 1]},
        richness=lambda params, profile: [params["size"]],
    )


def test_what_the_band_and_dominance_remove_is_never_fitted(register, tmp_path):
    log = Log(tmp_path)
    register(families=[sized_family(log)])
    run = advisor.run(quick(models=["sized"], trials=50, band=[0.02, 1]), noise(100, 4, 0))
    removed = screened(run.result["screen"], "sized")["removed"]
    assert removed["band"] > 0
    assert removed["dominance"] > 0
    assert len(with_status(run, "screened")) == removed["band"] + removed["dominance"]
    assert {(fit["size"], fit["waste"]) for fit in log.read()} == {(4, 0), (16, 0), (64, 0)}


def test_without_the_screen_the_whole_space_is_searched(register, tmp_path):
    register(families=[sized_family(Log(tmp_path))])
    run = advisor.run(quick(models=["sized"], trials=50, band=[0.02, 1]), noise(100, 4, 0), screen=False)
    assert len(with_status(run, "validated")) == 14


def test_multiplying_a_formula_by_100_changes_what_is_fitted(register, tmp_path):
    log = Log(tmp_path)
    register(families=[sized_family(log, factor=100)])
    advisor.run(quick(models=["sized"], trials=50, band=[0.02, 1]), noise(100, 4, 0))
    assert {fit["size"] for fit in log.read() if not fit["waste"]} == {0.1, 0.5}


@pytest.mark.parametrize("task", TASKS)
def test_shuffling_the_outcome_changes_nothing(task):
    data = cohort(task, 90)
    outcome = [name for name in ("y", "time", "event") if name in data]
    shuffled = data.assign(**data[outcome].sample(frac=1, random_state=0).reset_index(drop=True))
    result = advisor.screen(spec_for(task), data)
    assert result == advisor.screen(spec_for(task), shuffled)
    for rule in ("band", "dominance"):
        assert sum(each["removed"][rule] for each in result["families"]) > 0


def test_a_plan_needs_no_data_and_shows_its_working():
    result = advisor.screen(PLAN)
    assert result["sample"]["m"] == 60
    assert result["minimum_sample"]["n"] > 120
    for each in result["families"]:
        names = {"ln": np.log, "log2": np.log2, "sqrt": np.sqrt, "exp": np.exp}
        assert eval(each["filled"], names) == approx(each["capacity"], rel=5e-3)
        assert each["load"] == approx(each["capacity"] / (each["constant"] * 60), rel=1e-4)


def test_every_family_declares_a_richness():
    assert [name for name, each in installed().all("family").items() if not each.component.richness] == []


def kept(**keys):
    result = advisor.screen(PLAN | keys)
    return {
        (each["family"], str(each["params"]), str(each["reducers"]))
        for each in result["candidates"]
        if each["status"] == "kept"
    }


@pytest.mark.parametrize("required", [{}, {"epsilon": 0.2}])
def test_more_confidence_keeps_fewer_settings(required):
    assert kept(delta=1e-6, **required) != kept(delta=0.45, **required)
    assert len(kept(delta=1e-6, **required)) < len(kept(delta=0.45, **required))


def test_idle_families_are_dropped_unless_they_are_asked_for():
    plan = {"task": "classification", "expected": {"rows": 20, "features": 200, "prevalence": 0.5}}
    families = advisor.screen(plan)["families"]
    idle = [each["family"] for each in families if each["removed"]["forecast"]]
    assert len(idle) >= len(families) / 3
    assert "logistic" not in idle
    assert screened(advisor.screen(plan | {"models": idle}), idle[0])["status"] == "kept"
    assert screened(advisor.screen(plan | {"effort": "thorough"}), idle[0])["status"] == "kept"


def test_a_family_with_no_calibration_is_never_dropped_as_idle(register):
    register(families=[family(prior=0.01)])
    assert screened(advisor.screen(PLAN), "double")["status"] == "kept"


def test_rows_of_one_patient_count_for_less():
    plan = {"task": "regression", "expected": {"rows": 500, "patients": 100, "features": 5}}
    assert advisor.screen(plan)["sample"]["m"] == approx(500 / 3)


@pytest.mark.parametrize(
    ("formula", "reducers", "adaptation"),
    [("5 * d", None, "simplify"), ("5 * d", ["none"], None), ("100", None, "ensemble"), ("1000", None, None)],
)
def test_a_family_that_is_too_large_is_adapted_or_dropped(register, formula, reducers, adaptation):
    register(families=[family(formula=formula)])
    spec = quick(models=["double", "logistic"], reducers=reducers)
    run = advisor.run(spec, noise(60, 40, 0))
    record = screened(run.result["screen"], "double")
    assert record["adaptation"] == adaptation
    assert any(each["family"] == "double" for each in with_status(run, "validated")) == bool(adaptation)
    if not adaptation:
        for rows, fits in ((record["rows_needed"], True), (record["rows_needed"] - 2, False)):
            plan = {"task": "classification", "expected": {"rows": rows, "features": 40, "prevalence": 0.5}}
            then = screened(advisor.screen(plan | {"reducers": []}), "double")
            assert (then["status"] == "kept" and not then["adaptation"]) == fits


def test_pca_rescues_what_selection_cannot(register):
    register(families=[family(formula="17.5 * d")])
    assert screened(advisor.screen(PLAN), "double")["adaptation"] == "reduce the domain"


def test_the_baseline_is_never_dropped():
    assert screened(advisor.screen(PLAN | {"band": [1e-5, 1e-4]}), "logistic")["surviving"] == 1
