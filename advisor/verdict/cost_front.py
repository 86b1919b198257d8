"""The cheapest level of measurement that is within noise of the best, and a corrected estimate for every level."""

from dataclasses import dataclass, replace

import numpy as np

from advisor.fitting.budget import Budget
from advisor.plugin import Array, Estimate, Metric
from advisor.results.run import CostPoint
from advisor.search.budgets import Level
from advisor.verdict.choosing import Chooser, draw_resamples
from advisor.verdict.correction import Contest
from advisor.verdict.selection import within_noise
from advisor.verdict.verdict import nothing_finished

_SMALL_LOSS = 0.02
"""As a share of the outcome's variance."""


@dataclass(frozen=True)
class CostFront:
    levels: list[Level]
    estimates: list[Estimate]
    chosen: Level
    contest: Contest
    """The choice of a level and of its blend, redone in each resample."""
    metric: Metric

    def points(self, estimate: Estimate) -> list[CostPoint]:
        """Cheapest first, without those that a cheaper one beats. `estimate` is the recommended model's."""
        points, best, sign = [], -np.inf, 1 if self.metric.higher_is_better else -1
        for level, own in sorted(zip(self.levels, self.estimates, strict=True), key=lambda pair: pair[0].cost):
            own = estimate if (recommended := level is self.chosen) else own
            if (score := -np.inf if own.value is None else sign * own.value) > best or recommended:
                features, best = list(level.subset.measurements), max(best, score)
                points.append(CostPoint(features=features, cost=level.cost, estimate=own, recommended=recommended))
        return points


def choose_level(levels: list[Level], metric: Metric, budget: Budget) -> CostFront:
    if not (finished := [each for each in levels if each.search.validated]):
        raise nothing_finished(levels[-1].search.stopped)
    most = max(len(each.search.validated) for each in finished)
    resamples = draw_resamples(finished[0].workload, finished[0].screen, budget, most)
    contests, errors = [], []
    for level in finished:
        chooser = Chooser(level.search.validated, level.workload, level.screen, resamples)
        blend, blends = chooser.final[0], chooser.repeated[0]
        contests.append(Contest(chooser.correction, blends, chooser.correction.blended(blend)))
        errors.append(chooser.selector.squared_errors(np.vstack([blend, blends])))
    costs = np.array([each.cost for each in finished])
    counts = np.vstack([resamples.whole, resamples.counts])
    final, *picks = _cheapest_within_noise(np.array(errors), chooser.selector.null_errors, counts, costs)
    chosen = np.hstack([each.chosen * (np.array(picks) == at)[:, None] for at, each in enumerate(contests)])
    used = chosen.any(axis=0)
    predictions = np.concatenate([each.correction.predictions for each in contests])[used]
    contest = Contest(replace(contests[0].correction, predictions=predictions), chosen[:, used], contests[final].final)
    return CostFront(finished, [each.estimate(metric) for each in contests], finished[final], contest, metric)


def _cheapest_within_noise(errors: Array, null: Array, counts: Array, costs: Array) -> list[int]:
    """For each weighting of the units, the cheapest level within noise of the best.

    `errors` is (levels, weightings, units). Breiman's one standard error alone would often pay for a lucky lead, and
    1.96 alone would give up much in a small sample; so the wider limit holds only for a small loss.
    """
    best = (errors * counts).sum(axis=2).argmin(axis=0)
    behind = errors - errors[best, np.arange(len(counts))]
    sums = (behind * counts).sum(axis=2), (behind**2 * counts).sum(axis=2), counts.sum(axis=1)
    within = within_noise(*sums, 1.0) | within_noise(*sums) & (sums[0] <= _SMALL_LOSS * counts @ null)
    return np.where(within, costs[:, None], np.inf).argmin(axis=0).tolist()
