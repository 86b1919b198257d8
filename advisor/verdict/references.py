"""What the recommended model is set beside: the best linear model, and the baseline that a spec names."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.columns import encode_features, infer_feature
from advisor.data.dataset import Dataset
from advisor.data.study import Study
from advisor.errors import SpecError
from advisor.fitting.budget import Budget
from advisor.fitting.jobs import ALL_ROWS, NOTES, Workload
from advisor.fitting.saving import from_array
from advisor.fitting.scheduler import Scheduler, Scheduling
from advisor.plugin import Json
from advisor.results.run import Comparison, LinearModel, Member
from advisor.screening.guesses import BEST_GUESS
from advisor.screening.screen import screen_dataset
from advisor.search.region import Region
from advisor.search.search import Search
from advisor.search.validation import Validated, Validator
from advisor.spec.model import Spec
from advisor.verdict.comparisons import best_of, gain_over
from advisor.verdict.correction import Contest
from advisor.verdict.final_fit import fit_finally
from advisor.verdict.verdict import Choice, Verdict


class Linear(NamedTuple):
    choice: Choice
    stated: LinearModel


def _validated_baseline(spec: Spec, scheduler: Scheduler, budget: Budget) -> list[Validated]:
    """The task's baseline family on the workload's table, outside the search and the blend."""
    dataset, registry = scheduler.workload.dataset_for(ALL_ROWS), scheduler.workload.registry
    families = registry.all("family").items()
    if not (names := [name for name, entry in families if entry.component.baseline and entry.component.linear]):
        return []
    free = {"epsilon": None, "shortfall": None}  # it is a yardstick, not what is recommended
    plain = spec.model_copy(update={"models": names[:1], "reducers": [], "screen": True, "settings": {}} | free)
    region = Region(screen_dataset(plain, dataset, registry))
    validator = Validator(scheduler, budget.for_refit)
    validator.validate(region.take_starts(region.starts(), BEST_GUESS, np.random.default_rng(spec.seed)))
    return [each for each in validator.validated.values() if each.candidate.has_equation]


def best_linear(spec: Spec, found: Search, verdict: Verdict, scheduler: Scheduler, budget: Budget) -> Linear | None:
    """The best model of a table that has an equation, fitted on all rows; None if there is none."""
    if scheduler.workload.dataset.layouts:
        return None
    pool = [each for each in found.validated if each.candidate.has_equation]
    if not (pool := pool or _validated_baseline(spec, scheduler, budget)):
        return None
    best, choice = best_of(pool, verdict)
    final = fit_finally([best], lambda eligible: [best.candidate], scheduler, budget, verdict.recommended.fitted)
    if not final.eligible:
        return None
    member = Member(**best.candidate.record(), loss=best.loss, weight=1.0)
    equation = from_array(final.fitted[best.candidate][NOTES])["equation"]
    stated = LinearModel(members=[member], estimate=choice.estimate, equation=equation)
    return Linear(replace(choice, fitted=final.fitted), stated)


def baseline_dataset(study: Study, dataset: Dataset) -> Dataset | None:
    """The same rows with only the baseline's columns, or its score."""
    spec = study.spec
    if not spec.baseline:
        return None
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
    judged = int((rows & verdict.correction.resamples.judged).sum()) // workload.folds.repeats
    record |= {"metric": name, "metric_label": task.scorer.metrics[name].label, "rows": judged}
    return Comparison(**record, **gain_over(reference, verdict, task.scorer.metrics[name], rows))
