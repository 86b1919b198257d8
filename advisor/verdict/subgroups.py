"""The score within each subgroup, from predictions whose model and blend never saw the patient."""

from typing import Any

import numpy as np

from advisor.fitting.jobs import Workload
from advisor.plugin import FEWEST_TO_SHOW
from advisor.results.run import Subgroup
from advisor.verdict.estimates import bootstrap_scores, interval_estimate
from advisor.verdict.verdict import Verdict

_FEWEST_TO_SCORE = 10


def score_subgroups(columns: dict[str, Any], workload: Workload, verdict: Verdict) -> list[Subgroup]:
    dataset, folds, records = workload.dataset, workload.folds, []
    y, groups, task = verdict.correction.y, dataset.y.patient[folds.repeated], dataset.task
    for column, membership in columns.items():
        codes = membership.codes[dataset.rows - 1][folds.repeated]
        for code, level in enumerate(membership.categories):
            rows = (codes == code) & verdict.correction.resamples.judged
            patients, estimate = len(np.unique(groups[rows])), interval_estimate([np.nan])
            if patients >= _FEWEST_TO_SCORE:
                own = y[rows], verdict.out_of_fold[rows], verdict.recommended.decision
                estimate = bootstrap_scores(task, task.scorer.metrics[verdict.metric], *own)
            if patients >= FEWEST_TO_SHOW:
                records.append(Subgroup(column=column, level=level, patients=patients, estimate=estimate))
    return records
