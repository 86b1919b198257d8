"""The best blend that holds no training row, for a recommended one that does."""

from dataclasses import replace

import numpy as np

from advisor.fitting.budget import Budget
from advisor.fitting.scheduler import Scheduler
from advisor.screening.screen import Screen
from advisor.search.search import Search
from advisor.verdict.choosing import Chooser
from advisor.verdict.correction import SIDE_RESAMPLES
from advisor.verdict.final_fit import fit_finally
from advisor.verdict.verdict import Choice, Verdict


def portable_choice(
    verdict: Verdict, screen: Screen, found: Search, scheduler: Scheduler, budget: Budget
) -> Choice | None:
    """None if every candidate stores rows, or if time ran out."""
    if not any(each.family.stores_rows for each in verdict.recommended.weights):
        return verdict.recommended
    pool = [e for e in found.validated if not e.candidate.family.stores_rows and e.candidate not in verdict.stopped]
    if not pool or budget.for_refit() <= 0:
        return None
    resamples = verdict.correction.resamples
    fewer = replace(resamples, counts=resamples.counts[:SIDE_RESAMPLES], scoring=resamples.scoring[:SIDE_RESAMPLES])
    chooser = Chooser(pool, scheduler.workload, screen, fewer)
    weights, members = chooser.final[0], chooser.members(chooser.final[0])
    needed = [pool[at] for at in np.flatnonzero(weights)]
    final = fit_finally(
        needed, lambda own: [each.candidate for each in own], scheduler, budget, verdict.recommended.fitted
    )
    if final.stopped:
        return None
    correction, blended = chooser.correction, chooser.correction.blended(weights)
    estimate = correction.estimate(correction.task.scorer.metrics[verdict.metric], chooser.repeated[0], blended)
    return Choice(members, correction.decision(blended), estimate, final.fitted)
