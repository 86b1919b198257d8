"""One outcome's part of `result.json`."""

import math

import numpy as np

from advisor.errors import listing
from advisor.fitting.jobs import Workload
from advisor.plugin import Json
from advisor.screening.candidates import Candidate
from advisor.screening.pareto import undominated
from advisor.screening.record import screen_record
from advisor.screening.screen import Screen
from advisor.search.search import Search
from advisor.verdict.verdict import Choice, Verdict

_NOT_PROPOSED = "inside the region, but the search did not propose it"


def outcome_record(
    workload: Workload,
    screen: Screen,
    found: Search,
    verdict: Verdict,
    adapted: Verdict | None,
    final_fits: int,
    late: bool,
) -> Json:
    dataset, folds, task = workload.dataset, workload.folds, workload.dataset.task
    metric, stopped, resamples = (
        task.metrics[verdict.metric],
        found.stopped | verdict.stopped,
        verdict.correction.resamples,
    )
    y, shown = verdict.correction.y, np.flatnonzero(resamples.judged[: len(folds.scored)])
    scored: dict[Candidate, Json] = {}
    for each in found.validated:
        if each.candidate not in stopped:
            own = y[resamples.choosing], each.predictions[resamples.choosing]
            score = metric.score(task, *own, task.decide(*own))
            scored[each.candidate] = {
                "loss": each.loss,
                "score": score if math.isfinite(score) else None,
                "gap": each.gap,
            }

    def fate(candidate: Candidate, removal: tuple[str, str] | None) -> Json:
        if candidate in scored:
            return {"status": "validated", "reason": None, **scored[candidate]}
        if candidate in stopped:
            return {"status": stopped[candidate].status, "reason": stopped[candidate].reason}
        return (
            {"status": "screened", "reason": removal[1]} if removal else {"status": "skipped", "reason": _NOT_PROPOSED}
        )

    def chosen(choice: Choice) -> Json:
        members = [c.record() | scored.get(c, {}) | {"weight": weight} for c, weight in choice.weights.items()]
        return {"members": members, "estimate": choice.estimate, **task.describe(choice.decision)}

    candidates = []
    for screened in screen.families:
        candidates += [each.record() | fate(each, screened.removed.get(each)) for each in screened.candidates]
        if not screened.candidates:
            unknown: Json = {"params": {}, "capacity": None, "status": "skipped", "reason": screened.reason}
            candidates.append({"family": screened.family.name, **unknown})
    ranked = sorted(scored, key=lambda candidate: candidate.capacity_ratio)
    front = [ranked[at] for at in undominated([(scored[c]["loss"], c.load, c.cost) for c in ranked])]
    cut = late or verdict.hurried or any(stop.by_budget for stop in stopped.values())
    return {
        "outcome": dataset.name,
        "metric": verdict.metric,
        "metric_label": metric.label,
        "estimate": verdict.recommended.estimate,
        "better_than_chance": verdict.better_than_chance,
        "fits": found.fits + final_fits,
        "trials": found.trials,
        "folds": folds.count,
        "repeats": folds.repeats,
        "validation": {"design": folds.design, "rows_scored": len(shown)},
        "loss": task.loss_name,
        "cut_by_budget": cut,
        "warnings": [*dataset.warnings, *folds.warnings, *screen.warnings, *_trouble(candidates, cut)],
        "recommended": chosen(verdict.recommended),
        "simplest": chosen(verdict.simplest) | {"within_noise": verdict.simplest_within_noise},
        **verdict.statistics,
        **({"per_patient": {key: verdict.pooling[key] for key in ("rule", "estimate")}} if verdict.pooling else {}),
        **({"adapted": chosen(adapted.recommended) | adapted.statistics} if adapted else {}),
        "charts": task.charts(y[shown], verdict.out_of_fold[shown], folds.repeated(dataset.groups)[shown]),
        "front": [candidate.record() | scored[candidate] for candidate in front],
        "screen": screen_record(screen),
        "candidates": candidates,
    }


def _trouble(candidates: list[Json], cut_by_budget: bool) -> list[str]:
    warnings = ["The budget cut this run short, so a run without it may give another result."] * cut_by_budget
    for status, verb in (("failed", "failed"), ("unfinished", "did not finish")):
        families: dict[str, list[str]] = {}
        for family, reason in {c["family"]: c["reason"] for c in reversed(candidates) if c["status"] == status}.items():
            families.setdefault(reason, []).insert(0, f"'{family}'")
        warnings += [f"Settings of {listing(names)} {verb}: {reason}." for reason, names in sorted(families.items())]
    return warnings
