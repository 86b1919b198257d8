"""What repeated studies of one table give: each one's score, and its distance from the average of them all."""

import math
import os
import warnings
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from advisor.screening.candidates import along_paths
from advisor.screening.laws import LAWS
from advisor_plugins.families.catalogue_libraries import FAMILIES as LIBRARIES
from benchmarks.cohorts import Cohort, distances
from benchmarks.harness import compute_all

_MOST_RATIO, _MOST_ON_A_PATH = 0.6, 6


def _summary(cohort: Cohort, predicted: list[pd.DataFrame], scored: bool = True) -> dict:
    apart = distances(np.array([cohort.in_units(each) for each in predicted])) if len(predicted) > 1 else np.empty(0)
    return {"distances": apart.tolist(), "scores": [cohort.score(each) for each in predicted if scored]}


def _runs(cohort: Cohort, count: int, keys: dict) -> dict:
    import advisor

    warnings.simplefilter("ignore")
    predicted, results, seconds = [], [], []
    for sample in cohort.samples(count):
        started = sum(os.times()[:4])
        try:
            run = advisor.run(cohort.spec | keys, sample, jobs=1)
        except advisor.InputError as error:
            print(f"{cohort.name}: {error}")
            continue
        seconds.append(sum(os.times()[:4]) - started)
        predicted.append(run.predict(cohort.unseen, allow_shift=True))
        results.append(run.result)
    widths = [each["screen"]["minimum_sample"]["parameters"] for each in results]
    return _summary(cohort, predicted) | {
        "features": round(np.mean(widths)) if widths else None,
        "observed": [each.get("observed_distance") for each in results],
        "observed_factor": LAWS["observed"],
        "estimates": [each["estimate"] for each in results],
        "seconds": seconds,
    }


def runs(name: str, cohorts: list[Cohort], work: Path, count: int, keys: list[dict] | None = None) -> list[dict]:
    """`advisor.run` on `count` samples of each cohort, with each cohort's further spec keys."""
    pairs = zip(cohorts, keys or [{}] * len(cohorts), strict=True)
    return compute_all(work / name, {cohort.name: partial(_runs, cohort, count, own) for cohort, own in pairs})


class _InProcess:
    """An executor with no worker to start."""

    workers = 1

    def __init__(self, workload):
        self._workload = workload

    def submit(self, job, timeout):
        from advisor.fitting.executor import FitError, perform

        future = Future()
        try:
            future.set_result(perform(job, self._workload))
        except FitError as error:
            future.set_exception(error)
        return future


class OneSample:
    """The stages of a quick run of every default family and, on a small sample, the libraries' too."""

    def __init__(self, cohort: Cohort, sample: pd.DataFrame) -> None:
        from advisor.data.blocks import Blocks
        from advisor.data.columns import encode_features
        from advisor.data.study import load_study
        from advisor.data.table import read_table
        from advisor.fitting.jobs import Workload
        from advisor.registry import installed
        from advisor.runs.planning import plan_outcome
        from advisor.screening.screen import screen_dataset
        from advisor.spec.loading import load_spec

        study = load_study(load_spec(cohort.spec), installed(), sample)
        self.dataset = dataset = study.datasets[0]
        names = [each.family.name for each in screen_dataset(study.spec, dataset, study.registry).families]
        self._others = [each.name for each in LIBRARIES if cohort.source.task in each.tasks and cohort.rows <= 400]
        self.spec = study.spec.model_copy(update={"models": names + self._others, "effort": "quick"})
        plan = plan_outcome(replace(study, spec=self.spec), dataset)
        self.screen, self.workload = plan.screen, Workload(dataset, plan.folds, 0, dataset.blocks, study.registry)
        unseen = read_table(cohort.unseen, [each.name for each in dataset.features if each.type == "categorical"])
        raw = dataset.blocks["table"], encode_features(dataset.features, unseen)
        self._training, self._unseen = (Blocks({"table": dataset.encoder.transform(each)}) for each in raw)

    def predictions(self, path: list) -> list[np.ndarray]:
        """For the unseen rows, of candidates on one path that are fitted to the whole sample."""
        from advisor.fitting.jobs import ALL_ROWS
        from advisor.fitting.pipeline import fit_pipelines

        recipes, data = [each.recipe for each in path], self.dataset
        context = self.workload.context(recipes[0], ALL_ROWS)
        with np.errstate(all="ignore"):
            fitted = fit_pipelines(recipes, self.workload.registry, data.task, self._training, data.y, context)
            return [each.predict(data.task, self._unseen) for each in fitted]

    def table(self, predictions: np.ndarray) -> pd.DataFrame:
        task = self.dataset.task
        return pd.DataFrame(task.reporter.table(predictions, task.scorer.decide(self.dataset.y, self._fitted)))

    def blends(self) -> tuple[dict[str, pd.DataFrame], dict[str, float]]:
        """Each family's own blend's predictions, and its share of the blend of all. A library's lowers no other."""
        from advisor.fitting.budget import Budget
        from advisor.fitting.scheduler import Scheduler
        from advisor.search.search import search
        from advisor.verdict.choosing import Chooser, draw_resamples

        budget, scheduler = Budget.until(math.inf, 1), Scheduler(self.workload, _InProcess(self.workload))
        validated = search(self.spec, self.screen, {}, scheduler, budget, lambda *_: None).validated
        resamples, self._fitted = draw_resamples(self.workload, self.screen, budget, 800), validated[0].predictions

        def members(among: list) -> dict:
            chooser = Chooser(among, self.workload, self.screen, resamples)
            return chooser.members(chooser.final[0])

        alone, shares = {}, dict.fromkeys((each.candidate.family.name for each in validated), 0.0)
        usual = members([each for each in validated if each.candidate.family.name not in self._others])
        beside = {member: weight for member, weight in members(validated).items() if member.family.name in self._others}
        for member, weight in (usual | beside).items():
            shares[member.family.name] += weight
        for name in shares:
            own = members([each for each in validated if each.candidate.family.name == name])
            predictions = (zip(path, self.predictions(path), strict=True) for path in along_paths(own))
            alone[name] = self.table(sum(own[member] * each for pairs in predictions for member, each in pairs))
        return alone, shares

    def paths(self) -> list[list]:
        """Settings from the smallest up, along the path of each family's first guesses."""
        from advisor.screening.guesses import starts_of

        found = []
        for screened in self.screen.families:
            plain = [each for each in screened.candidates if each.recipe.is_plain]
            for guess in (start.guess(plain) for start in starts_of(screened.family, plain)[:2]):
                line = next(own for own in along_paths(plain) if guess in own)
                line = [each for each in line if each.capacity_ratio < _MOST_RATIO and each.cost <= 1.1 * guess.cost]
                found += [line[:: 1 + len(line) // (_MOST_ON_A_PATH + 1)]] * bool(line)
        return found


def _families(cohort: Cohort, count: int) -> dict:
    warnings.simplefilter("ignore")
    samples = [OneSample(cohort, each) for each in cohort.samples(count)]
    alone, shares = zip(*(each.blends() for each in samples), strict=True)
    names, settings = [name for name in alone[0] if all(name in each for each in alone)], []
    for path in samples[0].paths() if len(samples) > 1 else ():
        by_sample = [[each.table(own) for own in each.predictions(path)] for each in samples]
        for setting, predicted in zip(path, zip(*by_sample, strict=True), strict=True):
            about = {"family": setting.family.name, "capacity": setting.capacity_ratio * samples[0].screen.profile.m}
            settings.append(about | _summary(cohort, list(predicted), setting.family.baseline))
    return {
        "features": round(np.mean([each.dataset.encoder.parameters() for each in samples])),
        "alone": {name: _summary(cohort, [each[name] for each in alone]) for name in names},
        "shares": {name: np.mean([each[name] for each in shares]) for name in names},
        "settings": settings,
    }


def families(name: str, cohorts: list[Cohort], work: Path, count: int) -> list[dict]:
    """For each cohort: each family alone, its share of a blend of all, and settings along its paths."""
    return compute_all(work / name, {cohort.name: partial(_families, cohort, count) for cohort in cohorts})
