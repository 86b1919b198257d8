"""Fits the chosen candidates on all rows, and chooses again without any that fail or run out of time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from advisor.fitting.budget import Budget
from advisor.fitting.jobs import ALL_ROWS, Job
from advisor.fitting.scheduler import JobSet, Scheduler, Stop
from advisor.plugin import Arrays
from advisor.screening.candidates import Candidate
from advisor.search.validation import Validated


@dataclass(frozen=True)
class FinalFits:
    eligible: list[Validated]
    """What the final choice was made from."""
    stopped: dict[Candidate, Stop]
    fitted: dict[Candidate, Arrays]


def fit_finally(
    validated: list[Validated],
    needs: Callable[[list[Validated]], list[Candidate]],
    scheduler: Scheduler,
    budget: Budget,
    earlier: Mapping[Candidate, Arrays],
) -> FinalFits:
    """Fit what `needs` picks from the candidates that are still eligible. The `earlier` fits are not made again."""
    stopped, fitted = dict[Candidate, Stop](), dict(earlier)
    while eligible := [each for each in validated if each.candidate not in stopped]:
        pending = sorted((c for c in needs(eligible) if c not in fitted), key=lambda candidate: candidate.cost)
        if not pending:
            break
        sets = {JobSet([Job((candidate.recipe,), ALL_ROWS)], 5 * candidate.cost): candidate for candidate in pending}
        for each, candidate in sets.items():
            # Half the time is held back only while something of another family could stand in.
            each.share = 0.5 if any(v.candidate.recipe.family != candidate.recipe.family for v in eligible) else 1.0
        scheduler.run(list(sets), budget.for_refit)
        for done, candidate in sets.items():
            if not done.stop:
                fitted[candidate] = done.results[ALL_ROWS]
            elif done.stop.status != "skipped":
                # Its relatives would only fail the same way, one after another.
                family = [v.candidate for v in eligible if v.candidate.recipe.family == candidate.recipe.family]
                stopped |= {relative: done.stop for relative in family if relative not in fitted}
        stopped = {candidate: stop for candidate, stop in stopped.items() if candidate not in fitted}
        if budget.for_refit() <= 0:
            late = Stop("unfinished", "the budget left no time for its final fit", by_budget=True)
            stopped = {each.candidate: late for each in eligible if each.candidate not in fitted} | stopped
    return FinalFits(eligible, stopped, fitted)
