"""The score within each subgroup, from predictions whose model and blend never saw the patient."""

from collections.abc import Collection
from typing import Any

import numpy as np

from advisor.fitting.jobs import Workload
from advisor.plugin import FEWEST_TO_SHOW, Array, Estimate, Json, Outcome, Task
from advisor.results.run import Subgroup
from advisor.verdict.estimates import bootstrap_scores, interval_estimate
from advisor.verdict.resampling import resample
from advisor.verdict.verdict import Verdict

CALIBRATION = ("observed_over_expected", "slope")
_FEWEST_TO_SCORE, _RESAMPLES, _FEWER_RESAMPLES = 10, 200, 80


def score_subgroups(
    columns: dict[str, Any], asked: Collection[str], workload: Workload, verdict: Verdict
) -> list[Subgroup]:
    """Those of the columns that the spec `asked` for get their calibration too."""
    dataset, folds, records = workload.dataset, workload.folds, []
    y, task, decision = verdict.correction.y, dataset.task, verdict.recommended.decision
    for column, membership in columns.items():
        codes, count = (
            membership.codes[dataset.rows - 1][folds.repeated],
            _RESAMPLES if column in asked else _FEWER_RESAMPLES,
        )
        for code, level in enumerate(membership.categories):
            rows = (codes == code) & verdict.correction.resamples.judged
            patients, figures = len(np.unique(y.patient[rows])), dict[str, Any](estimate=interval_estimate([np.nan]))
            if patients >= _FEWEST_TO_SCORE:
                own = y[rows], verdict.out_of_fold[rows], decision
                figures["estimate"] = bootstrap_scores(task, task.scorer.metrics[verdict.metric], *own, count)
                figures |= {"calibration": _calibration(task, *own)} if column in asked else {}
            if patients >= FEWEST_TO_SHOW:
                records.append(Subgroup(column=column, level=level, patients=patients, **figures))
    return records


def _calibration(task: Task, y: Outcome, predictions: Array, decision: Json) -> dict[str, Estimate]:
    drawn = map(resample(y.patient, [], _FEWER_RESAMPLES, 0).drawn, range(_FEWER_RESAMPLES))
    whole, *samples = (
        task.scorer.statistics(y[rows], predictions[rows], decision) for rows in (np.arange(len(y)), *drawn)
    )
    shares = task.scorer.proportions(y, predictions, decision)
    return {
        name: interval_estimate([each[place] for each in samples], whole[place], *shares.get(place, ()))
        for name in CALIBRATION
        if (place := ("calibration", name)) in whole
    }
