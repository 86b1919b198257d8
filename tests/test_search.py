"""Engines adapt, results repeat, and a bad fit stops nothing."""

import os
import time

import numpy as np
import pytest
from doubles import Log, family
from samples import cohort, noise, quick, spec_for, with_status

import advisor
from advisor.registry import installed
from advisor.screening.plan import screen_plan
from advisor.search.engines import ENGINES
from advisor.search.region import Region
from advisor.spec.loading import load_spec


def proposals(engine, seed, favourite):
    region = Region(
        screen_plan(load_spec({"task": "regression", "expected": {"rows": 200, "features": 8}}), installed())
    )
    points = [region.point(trial[0]) for trial in region.take_starts(region.starts(), 0.1, np.random.default_rng(0))]
    searcher = ENGINES[engine](region, seed)
    searcher.tell([(point, 1 + n / 100 - (point.family == favourite)) for n, point in enumerate(points)])
    return searcher.ask(4)


@pytest.mark.parametrize("engine", ["optuna", "pymoo"])
def test_the_first_proposals_already_follow_the_scores(engine):
    assert proposals(engine, 0, "kernel") == proposals(engine, 0, "kernel")
    assert proposals(engine, 0, "kernel") != proposals(engine, 0, "boosting")

    def asked_for_boosting(favourite):
        return sum(point.family == "boosting" for seed in range(25) for point in proposals(engine, seed, favourite))

    assert asked_for_boosting("boosting") > asked_for_boosting("kernel")


@pytest.mark.parametrize("engine", ENGINES)
def test_the_result_is_the_same_for_any_number_of_jobs(engine):
    spec, data = spec_for("survival", engine=engine, folds=3), cohort("survival", 70)
    one, three = (advisor.run(spec, data, jobs=jobs) for jobs in (1, 3))
    assert one.result == three.result
    assert one.predict(data).equals(three.predict(data))


def test_the_screen_spares_most_trials():
    spec, data = spec_for("regression", folds=2), cohort("regression", 60)
    assert advisor.run(spec, data).result["trials"] < advisor.run(spec, data, screen=False).result["trials"] / 2


@pytest.mark.parametrize(
    ("misbehave", "status", "reason"),
    [
        (lambda *_: os._exit(9), "failed", "crashed (exit code 9)"),
        (lambda *_: 1 / 0, "failed", "ZeroDivisionError"),
        (lambda *_: time.sleep(600), "unfinished", "stopped after 3 s"),
        (lambda estimator, *_: estimator.params.update(size=np.nan), "failed", "not finite"),
        (lambda estimator, *_: estimator.context.final and 1 / 0, "failed", "the final fit: ZeroDivisionError"),
    ],
)
def test_a_bad_candidate_is_marked_and_the_run_goes_on(register, misbehave, status, reason):
    register(families=[family("bad", misbehave, formula="1")])
    run = advisor.run(quick(models=["bad", "tree"], fit_timeout=3), cohort("classification", 80), jobs=2)
    (bad,) = with_status(run, status)
    assert bad["family"] == "bad"
    assert reason in bad["reason"]
    assert run.result["better_than_chance"]


def test_when_every_candidate_fails_the_cause_is_given(register, tmp_path):
    register(families=[family("bad", lambda *_: 1 / 0)])
    with pytest.raises(advisor.AdvisorError, match=r"bad \(fold 1: ZeroDivisionError"):
        advisor.run(quick(models=["bad"]), noise(40, 2, 0), out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_candidates_share_folds_and_see_only_training_rows(register, tmp_path):
    log = Log(tmp_path)

    def note(estimator, X, y, groups):
        log.write([estimator.params["size"], groups.tolist(), float(np.abs(X.mean(axis=0)).max())])

    register(families=[family(on_fit=note, space={"size": [1, 2]}, needs_groups=True)])
    advisor.run(quick(models=["double"], trials=2), noise(50, 3, 0) + np.array([5, 5, 5, 0]))
    by_size = {
        size: sorted(rows for each, rows, _ in log.read() if each == size and len(rows) == 40) for size in (1, 2)
    }
    assert len(by_size[1]) == 5
    assert by_size[1] == by_size[2]
    thirds = {tuple(rows) for _, rows, _ in log.read() if len(rows) < 20}
    assert sorted(row for own in thirds for row in own) == list(range(50))
    assert max(mean for *_, mean in log.read()) < 1e-9  # centred on the fold's own rows


def test_running_again_resumes_without_repeating_fits(register, tmp_path):
    log = Log(tmp_path)
    register(families=[family(on_fit=lambda estimator, *_: log.write(1), space={"size": [1, 2, 3]})])
    spec, data = quick(models=["double"], trials=3), noise(50, 3, 0)

    def interrupt(finished, planned):
        if finished == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        advisor.run(spec, data, out=tmp_path / "run", jobs=1, progress=interrupt)
    assert not (tmp_path / "run").exists()
    resumed = advisor.run(spec, data, out=tmp_path / "run", jobs=1)
    assert len(log.read()) == resumed.result["fits"]
    assert resumed.result == advisor.run(spec, data).result
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fits.log", "run"]
