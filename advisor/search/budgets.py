"""A search at each budget for measurements. Every split chooses its own subset, from its own training rows."""

from dataclasses import dataclass, replace

from advisor.data.dataset import Subset
from advisor.data.prices import Prices
from advisor.errors import AdvisorError, SpecError
from advisor.fitting.budget import Budget
from advisor.fitting.describing import extracts_table
from advisor.fitting.jobs import ALL_ROWS, SubsetSearch, Workload
from advisor.fitting.pipeline import Step
from advisor.fitting.scheduler import JobSet, Scheduling, Stop
from advisor.plugin import Json
from advisor.screening.candidates import Candidate
from advisor.screening.guesses import starts_of
from advisor.screening.screen import Screen, screen_dataset
from advisor.search.search import Progress, Search, search
from advisor.spec.model import Spec


@dataclass(frozen=True)
class Level:
    """What one budget buys, and the candidates validated on it."""

    workload: Workload
    screen: Screen
    search: Search
    cost: float

    @property
    def subset(self) -> Subset:
        return self.workload.subsets[ALL_ROWS]


def search_budgets(
    spec: Spec,
    prices: Prices,
    screen: Screen,
    workload: Workload,
    unavailable: dict[Candidate, Stop],
    scheduling: Scheduling,
    budget: Budget,
    progress: Progress,
) -> list[Level]:
    """The levels, cheapest budget first. With several, each validates only the screen's first guesses."""
    options, levels = _subsets(prices, screen, workload, scheduling, budget), list[Level]()
    lost = {candidate.recipe.key: stop for candidate, stop in unavailable.items()}
    # The dearest goes first: if time runs out, it is what the others are judged by.
    for done, subsets in enumerate(reversed(options)):
        own = replace(workload, subsets=subsets)
        narrow = screen_dataset(spec, own.dataset_for(ALL_ROWS), workload.registry, screen)
        if len(options) > 1:
            narrow = replace(narrow, effort=replace(narrow.effort, proposals=0))
        stopped = {c: lost[c.recipe.key] for each in narrow.families for c in each.survivors if c.recipe.key in lost}

        def overall(finished: int, planned: int, done: int = done) -> None:
            progress(done * planned + finished, len(options) * planned)

        with scheduling(own) as scheduler:
            found = search(spec, narrow, stopped, scheduler, budget, overall)
        levels.insert(0, Level(own, narrow, found, prices.cost_of(subsets[ALL_ROWS])))
    if not any(each.screen.has_survivors for each in levels):
        problem = "once the choice of measurements is allowed for, no model is forecast to meet this"
        raise SpecError("epsilon" if spec.epsilon else "shortfall", f"{problem}; list them under `features:` instead")
    return levels


def _subsets(
    prices: Prices, screen: Screen, workload: Workload, scheduling: Scheduling, budget: Budget
) -> list[dict[int, Subset]]:
    """For each budget that buys something new, each split's subset."""
    reducer, splits = _sensor_reducer(screen) if prices.sensors else None, [ALL_ROWS, *range(len(workload.folds))]
    seconds = 1 + 1e-3 * screen.profile.n * (1 + prices.sensors)
    jobs = JobSet([SubsetSearch(prices, reducer, 1 / screen.design_effect, each) for each in splits], seconds, 1.0)
    with scheduling(workload) as scheduler:
        scheduler.run([jobs], budget.for_search)
    if jobs.stop:
        raise AdvisorError(f"The measurements could not be chosen: {jobs.stop.reason}.")
    options: list[dict[int, Subset]] = []
    for at in range(len(prices.budgets())):
        subsets = {split: prices.subset(jobs.results[split]["chosen"][at]) for split in splits}
        is_new = all(subsets[ALL_ROWS] != each[ALL_ROWS] for each in options)
        if is_new and all(each["found"][at] for each in jobs.results.values()):
            options.append(subsets)
    if not options:
        raise SpecError("max_features", "every feature is made from more columns than that")
    return options


def _sensor_reducer(screen: Screen) -> tuple[str, Json]:
    """The first guess among the reducers that turn recordings into a table."""
    guesses = (start.guess(own.survivors) for own in screen.families for start in starts_of(own.family, own.survivors))
    for reducer, params in (step for guess in guesses for step in guess.reduction):
        if extracts_table(Step(reducer, params)):
            return reducer.name, params
    raise SpecError("models", "choosing among sensors needs a family that takes a table, such as a linear one")
