"""Before the search: runs each surviving reducer that learns nothing, once, in the workers."""

from dataclasses import replace

from advisor.fitting.budget import Budget
from advisor.fitting.feature_extraction import chunks_of, in_row_order
from advisor.fitting.jobs import Extraction, Workload
from advisor.fitting.pipeline import Step
from advisor.fitting.scheduler import JobSet, Scheduling, Stop
from advisor.plugin import Array
from advisor.screening.candidates import Candidate
from advisor.screening.screen import Screen

_MOST_OF_BUDGET = 0.6


def extract_features(
    screen: Screen, workload: Workload, scheduling: Scheduling, budget: Budget
) -> tuple[Workload, dict[Candidate, Stop]]:
    """The workload with those reducers' outputs as further blocks, and the candidates whose reducer did not finish."""
    chunks = chunks_of(workload.dataset.blocks)
    sets: dict[str, JobSet] = {}
    users: dict[str, list[Candidate]] = {}
    for candidate in (each for family in screen.families for each in family.survivors):
        for step in (Step(*each) for each in candidate.reduction):
            if not step.reducer.learns and step.source not in workload.blocks.arrays:
                users.setdefault(step.source, []).append(candidate)
                jobs = [Extraction(step.reducer.name, step.params, chunk) for chunk in range(len(chunks))]
                sets.setdefault(step.source, JobSet(jobs, step.reducer.cost_of(step.params, screen.profile), share=1.0))
    if not sets:
        return workload, {}
    reserve = min((1 - _MOST_OF_BUDGET) * budget.for_search(), 1e9)
    ordered = sorted(sets.values(), key=lambda each: each.predicted_seconds)
    with scheduling(workload) as scheduler:
        scheduler.run(ordered, lambda: budget.for_search() - reserve)

    blocks, stopped = dict[str, Array](), dict[Candidate, Stop]()
    for name, done in sets.items():
        if done.stop:
            stopped |= dict.fromkeys(users[name], done.stop)
        else:
            blocks[name] = in_row_order(chunks, [done.results[chunk]["output"] for chunk in range(len(chunks))])
    return replace(workload, blocks=workload.blocks | blocks), stopped
