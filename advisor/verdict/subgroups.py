"""The score within each subgroup, from predictions whose model and blend never saw the patient."""

from typing import Any

import numpy as np

from advisor.fitting.jobs import Workload
from advisor.plugin import FEWEST_TO_SHOW, Json
from advisor.verdict.estimates import bootstrap_scores, figure
from advisor.verdict.verdict import Verdict

_FEWEST_TO_SCORE = 10


def subgroup_records(columns: dict[str, Any], workload: Workload, verdict: Verdict) -> list[Json]:
    dataset, folds, records = workload.dataset, workload.folds, []
    y, groups, task = verdict.correction.y, folds.repeated(dataset.groups), dataset.task
    for column, membership in columns.items():
        codes = folds.repeated(membership.codes[dataset.rows - 1])
        for code, level in enumerate(membership.categories):
            rows = (codes == code) & verdict.correction.resamples.judged
            patients, estimate = len(np.unique(groups[rows])), figure([np.nan])
            if patients >= _FEWEST_TO_SCORE:
                own = y[rows], verdict.out_of_fold[rows], verdict.recommended.decision, groups[rows]
                estimate = bootstrap_scores(task, task.metrics[verdict.metric], *own)
            if patients >= FEWEST_TO_SHOW:
                records.append({"column": column, "level": level, "patients": patients, "estimate": estimate})
    return records
