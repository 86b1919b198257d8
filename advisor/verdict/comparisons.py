"""Estimates for less than the whole search, on the verdict's own resamples: one criterion, or a baseline."""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np

from advisor.plugin import Array, Json, Metric
from advisor.results.run import Selection
from advisor.search.validation import Validated
from advisor.verdict.correction import SIDE_RESAMPLES, Contest
from advisor.verdict.intervals import gain_interval, standard_error
from advisor.verdict.verdict import Choice, Verdict


def contest_of(pool: list[Validated], verdict: Verdict) -> Contest:
    contest = Contest.among([each.predictions for each in pool], verdict.correction)
    return replace(contest, chosen=contest.chosen[:SIDE_RESAMPLES])


def best_of(pool: list[Validated], verdict: Verdict) -> tuple[Validated, Choice]:
    contest = contest_of(pool, verdict)
    estimate, best = contest.estimate(contest.correction.task.scorer.metrics[verdict.metric]), pool[contest.winner]
    rechosen = [{pool[at].candidate: 1.0} for at in contest.chosen.argmax(axis=1)]
    return best, Choice({best.candidate: 1.0}, contest.correction.decision(contest.final), estimate, {}, rechosen)


def gain_over(reference: Contest, verdict: Verdict, metric: Metric, rows: Array) -> Json:
    """By how much the recommended model is better on these rows. Each resample scores both on the same patients."""
    ours, theirs = Contest(verdict.correction, verdict.chosen, verdict.blended).on(rows), reference.on(rows)
    own, other, sign = ours.estimate(metric), theirs.estimate(metric), 1 if metric.higher_is_better else -1
    error = standard_error(ours.bootstrap(metric) - theirs.bootstrap(metric), ours.correction.patients)
    lead = np.nan if own.value is None or other.value is None else own.value - other.value
    gain = gain_interval(sign * lead, error, not ours.correction.resamples.is_split)
    return {"estimate": other, "gain": gain, "beaten": gain.low is not None and gain.low > 0}


def compare_selections(validated: list[Validated], verdict: Verdict) -> list[Selection]:
    """For each selecting reducer and family: its corrected estimate, and how often each column was kept."""
    pools: dict[tuple[str, str], list[Validated]] = {}
    for each in validated:
        if each.chosen[0] is not None:
            pools.setdefault((each.candidate.recipe.family, each.candidate.recipe.reducer_names[-1]), []).append(each)
    records = []
    for (family, reducer), pool in pools.items():
        best, choice = best_of(pool, verdict)
        subsets = [set(names or ()) for names in best.chosen]
        overlaps = [len(a & b) / max(len(a | b), 1) for a, b in combinations(subsets, 2)]
        counts = Counter(name for subset in subsets for name in sorted(subset))
        records.append(
            Selection(
                reducer=reducer,
                family=family,
                params=best.candidate.recipe.reducers[-1][1],
                loss=best.loss,
                estimate=choice.estimate,
                stability=float(np.mean(overlaps)) if overlaps else None,
                features={name: count / len(subsets) for name, count in counts.most_common()},
            )
        )
    return records
