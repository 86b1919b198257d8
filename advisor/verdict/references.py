"""What the recommended model is set beside: the best linear model, the points score, and a spec's baseline."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.columns import encode_features, infer_feature
from advisor.data.dataset import Dataset
from advisor.data.study import Study
from advisor.errors import SpecError
from advisor.fitting.budget import Budget
from advisor.fitting.jobs import ALL_ROWS, Workload
from advisor.fitting.scheduler import Scheduler, Scheduling, Stop
from advisor.plugin import Array, Estimate, Family, Json, Place
from advisor.registry import Registry
from advisor.results.run import Comparison
from advisor.screening.candidates import Candidate
from advisor.screening.guesses import BEST_GUESS
from advisor.screening.screen import Screen, screen_dataset
from advisor.search.precompute import extract_features
from advisor.search.region import Region
from advisor.search.search import Search
from advisor.search.validation import Validated, Validator
from advisor.spec.model import Spec
from advisor.verdict.comparisons import best_of, contest_of, gain_over
from advisor.verdict.correction import Contest
from advisor.verdict.final_fit import fit_finally
from advisor.verdict.verdict import Choice, Verdict

_USUAL_ITEMS = 6


class Reference(NamedTuple):
    """A single model that the run keeps beside the recommended one."""

    choice: Choice
    validated: Validated
    estimates: dict[Place, Estimate]


def _screen_alone(spec: Spec, workload: Workload, family: str, **keys: Any) -> Screen:
    # It is a yardstick and not what is recommended, so no requirement binds it.
    free: Json = {"epsilon": None, "shortfall": None, "reducers": [], "screen": True, "settings": {}}
    alone = spec.model_copy(update=free | {"models": [family]} | keys)
    return screen_dataset(alone, workload.dataset_for(ALL_ROWS), workload.registry)


def _first_guesses(
    spec: Spec, screen: Screen, scheduler: Scheduler, budget: Budget, unavailable: dict[Candidate, Stop]
) -> list[Validated]:
    region, validator = Region(screen, unavailable), Validator(scheduler, budget.for_refit)
    validator.validate(region.take_starts(region.starts(), BEST_GUESS, np.random.default_rng(spec.seed)))
    return list(validator.validated.values())


def _validated_alone(
    spec: Spec, scheduler: Scheduler, budget: Budget, family: str | None, **keys: Any
) -> list[Validated]:
    """One family on the workload's table, outside the search and the blend. `keys` replace the spec's."""
    if family is None:
        return []
    return _first_guesses(spec, _screen_alone(spec, scheduler.workload, family, **keys), scheduler, budget, {})


def _first_family(registry: Registry, wanted: Callable[[Family], bool]) -> str | None:
    return next((name for name, entry in registry.all("family").items() if wanted(entry.component)), None)


def _validated_baseline(spec: Spec, scheduler: Scheduler, budget: Budget) -> list[Validated]:
    family = _first_family(scheduler.workload.registry, lambda each: each.baseline and each.linear)
    return [each for each in _validated_alone(spec, scheduler, budget, family) if each.candidate.has_equation]


def _best_fitted(pool: list[Validated], verdict: Verdict, scheduler: Scheduler, budget: Budget) -> Reference | None:
    if not pool:
        return None
    best, choice = best_of(pool, verdict)
    final = fit_finally([best], lambda eligible: [best.candidate], scheduler, budget, verdict.recommended.fitted)
    return Reference(replace(choice, fitted=final.fitted), best, {}) if final.eligible else None


def best_linear(spec: Spec, found: Search, verdict: Verdict, scheduler: Scheduler, budget: Budget) -> Reference | None:
    """The best model of a table that has a plain linear equation, fitted on all rows; None if there is none."""
    if scheduler.workload.dataset.layouts:
        return None
    pool = [each for each in found.validated if each.candidate.has_equation]
    return _best_fitted(pool or _validated_baseline(spec, scheduler, budget), verdict, scheduler, budget)


def refuse_points(dataset: Dataset, registry: Registry) -> None:
    """Raise if one integer score cannot stand for this study's model."""
    task = dataset.task
    problems = {
        f"no installed family builds one for {task.name}": not _first_family(registry, lambda each: each.gives_points),
        "a score is made of table columns, and this study has files": bool(dataset.layouts),
        "with `separate:` each part would need its own score; write a spec for each": dataset.parts > 1,
        "with competing events a risk rests on two scores; mark them as `event` for a score of either": len(
            task.predictor.causes()
        )
        > 1,
        "one score cannot rank unordered classes; use two, or `task: ordinal`": len(task.reporter.linear_form().scores)
        > 1,
    }
    if problem := next((text for text, holds in problems.items() if holds), None):
        raise SpecError("points", problem)


def best_points(spec: Spec, verdict: Verdict, scheduler: Scheduler, budget: Budget) -> Reference | None:
    """The integer score, with every estimate of its own. Each fold chooses its own items, cuts and points."""
    family = _first_family(scheduler.workload.registry, lambda each: each.gives_points)
    settings = {family: {"items": [spec.max_features or _USUAL_ITEMS]}}
    pool = _validated_alone(spec, scheduler, budget, family, settings=settings, screen=False)
    if not (best := _best_fitted(pool, verdict, scheduler, budget)):
        return None
    contest = contest_of(pool, verdict)
    return best._replace(estimates=contest.correction.everything(verdict.metric, contest.chosen, contest.final))


def baseline_dataset(study: Study, dataset: Dataset) -> Dataset | None:
    """The same rows with only the baseline's columns, or its score."""
    spec = study.spec
    if not spec.baseline:
        return None
    if name := spec.baseline.reducer:
        reducer = study.registry.find("reducer", name, "baseline.reducer").component
        if reducer.takes not in dataset.layouts or reducer.gives != "table":
            raise SpecError("baseline.reducer", f"'{name}' makes no table from this study's files")
        return dataset
    names, count = spec.baseline.columns or [], len(study.datasets)
    if scores := spec.baseline.score:
        if len(scores) not in (1, count):
            raise SpecError("baseline.score", f"give one column, or one for each of the {count} outcomes")
        names = [scores[[each.name for each in study.datasets].index(dataset.name) % len(scores)]]
    columns = [study.table.named_by("baseline", name) for name in names]
    features = [infer_feature(cells, cells.name in study.roles.categorical, []) for cells in columns]
    raw = encode_features(features, study.table)[dataset.rows - 1]
    if scores and features[0].type != "numeric":
        raise SpecError("baseline.score", f"'{names[0]}' is not a number; name it under `columns:` instead")
    if all(len(np.unique(column[~np.isnan(column)])) < 2 for column in raw.T):
        raise SpecError("baseline", "it has the same value for every patient")
    return replace(dataset, features=features, blocks=Blocks({"table": raw}, part=dataset.blocks.part), layouts={})


def compare_with_baseline(
    spec: Spec, data: Dataset | None, workload: Workload, verdict: Verdict, scheduling: Scheduling, budget: Budget
) -> Comparison | None:
    """The recommended model against the rows of `baseline_dataset`, if the spec names a baseline."""
    if data is None:
        return None
    if spec.baseline and spec.baseline.reducer:
        return _compare_with_reducer(spec, spec.baseline.reducer, workload, verdict, scheduling, budget)
    task, name, is_score = data.task, verdict.metric, bool(spec.baseline and spec.baseline.score)
    values = data.blocks["table"][:, 0][workload.folds.repeated]
    rows = ~np.isnan(values) if is_score else np.ones(len(values), bool)
    record: Json = {"kind": "score" if is_score else "model", "columns": [each.name for each in data.features]}
    if is_score and task.predictor.ranked_by(values) is not None:
        # Nothing is fitted. The score is read in whichever direction serves it better, which can only favour it.
        name, y = task.scorer.default, verdict.correction.y
        both = [np.nan_to_num(task.predictor.ranked_by(sign * values)) for sign in (1, -1)]  # type: ignore[arg-type]
        upright, reverse = (task.scorer.score(name, y[rows], each[rows], {}) for each in both)
        record["reversed"], final = bool(reverse > upright), both[reverse > upright]
        unfitted = replace(verdict.correction, predictions=final[None], offsets=0.0, growth=0.0)
        reference = Contest(unfitted, np.ones((len(verdict.chosen), 1)), final)
    else:
        with scheduling(replace(workload, dataset=data, blocks=data.blocks, subsets={})) as scheduler:
            if not (pool := _validated_baseline(spec, scheduler, budget)):
                return Comparison(**record, reason="its fit did not finish")
        reference = Contest.among([each.predictions for each in pool], verdict.correction)
    return _compared(record, reference, verdict, name, rows, workload)


def _compared(
    record: Json, reference: Contest, verdict: Verdict, name: str, rows: Array, workload: Workload
) -> Comparison:
    metric = workload.dataset.task.scorer.metrics[name]
    judged = int((rows & verdict.correction.resamples.judged).sum()) // workload.folds.repeats
    record = record | {"metric": name, "metric_label": metric.label, "rows": judged}
    return Comparison(**record, **gain_over(reference, verdict, metric, rows))


def _compare_with_reducer(
    spec: Spec, name: str, workload: Workload, verdict: Verdict, scheduling: Scheduling, budget: Budget
) -> Comparison:
    """Against the baseline family on the features that one reducer draws from the files."""
    record: Json = {"kind": "model", "columns": [f"the features of {name}"]}
    family = _first_family(workload.registry, lambda each: each.baseline and each.linear)
    screen = _screen_alone(spec, workload, family or "", reducers=[name], settings=spec.settings)
    workload, stopped = extract_features(screen, workload, scheduling, budget)
    with scheduling(workload) as scheduler:
        pool = _first_guesses(spec, screen, scheduler, budget, stopped)
    if not pool:
        reasons = [*(each.reason for each in stopped.values()), *screen.warnings, "its fit did not finish"]
        return Comparison(**record, reason=reasons[0].rstrip("."))
    reference = Contest.among([each.predictions for each in pool], verdict.correction)
    return _compared(record, reference, verdict, verdict.metric, np.ones(len(workload.folds.repeated), bool), workload)
