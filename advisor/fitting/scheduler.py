"""Runs sets of jobs that stand or fall together, within the time that is left."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal

from pebble import ProcessExpired

from advisor.fitting.executor import Executor, FitError
from advisor.fitting.jobs import ALL_ROWS, AnyJob, Extraction, Workload
from advisor.fitting.store import FitStore
from advisor.plugin import Arrays

_LONGEST_WAIT = 3600.0


@dataclass(frozen=True)
class Stop:
    status: Literal["failed", "unfinished", "skipped"]
    reason: str
    hung: bool = False
    by_budget: bool = False


NO_TIME = Stop("skipped", "the budget ended before its turn", by_budget=True)


@dataclass(eq=False)
class JobSet:
    jobs: Sequence[AnyJob]
    predicted_seconds: float
    share: float = 0.5
    """The most that one job may take of the time left, so that a slow candidate cannot starve the rest."""
    results: dict[int, Arrays] = field(default_factory=dict)
    stops: dict[int, Stop] = field(default_factory=dict)

    @property
    def stop(self) -> Stop | None:
        """What went wrong in the earliest split; that is the same for any number of workers."""
        return self.stops[min(self.stops)] if self.stops else None


@dataclass
class Scheduler:
    workload: Workload
    executor: Executor
    store: FitStore | None = None
    fit_timeout: float | None = None

    def run(
        self, sets: list[JobSet], time_left: Callable[[], float], on_done: Callable[[JobSet], None] = lambda done: None
    ) -> None:
        """Fill in each set's results, or its stop."""
        queue = deque((each, job) for each in sets for job in each.jobs)
        running: dict[Future[Arrays], tuple[JobSet, AnyJob, bool]] = {}

        def finish(owner: JobSet, job: AnyJob, result: Arrays) -> None:
            owner.results[job.split] = result
            if len(owner.results) == len(owner.jobs):
                on_done(owner)

        while (queue or running) and (left := time_left()) > 0:
            if queue and len(running) < self.executor.workers:
                owner, job = queue.popleft()
                if owner.stops:
                    continue
                if self.store and (stored := self.store.get(self.workload.key(job))):
                    finish(owner, job, stored)
                    continue
                limit, fair = self._hang_limit(owner), max(owner.share * left, min(left, 1.0))
                running[self.executor.submit(job, min(limit, fair))] = owner, job, fair < limit
                continue
            for future in wait(running, min(left, _LONGEST_WAIT), FIRST_COMPLETED).done:
                owner, job, rationed = running.pop(future)
                try:
                    result = future.result()
                except (FitError, ProcessExpired, BrokenExecutor, TimeoutError) as error:
                    owner.stops[job.split] = self._stop(error, owner, job, rationed)
                    continue
                if self.store:
                    self.store.put(self.workload.key(job), result)
                finish(owner, job, result)

        started = {owner for owner, _, _ in running.values()}
        for future in running:
            future.cancel()
        for each in sets:
            if not each.stops and len(each.results) < len(each.jobs):
                begun = each.results or each in started
                each.stops[0] = _out_of_time(each) if begun else NO_TIME

    def _hang_limit(self, owner: JobSet) -> float:
        return self.fit_timeout or 60 + 30 * owner.predicted_seconds

    def _stop(self, error: Exception, owner: JobSet, job: AnyJob, rationed: bool) -> Stop:
        where = "the final fit" if job.split == ALL_ROWS else f"fold {job.split % self.workload.folds.count + 1}"
        where = "a fit to part of the patients" if job.split < ALL_ROWS else where
        if isinstance(job, Extraction):
            where = f"the reducer '{job.reducer}'"
        if isinstance(error, ProcessExpired):
            return Stop("failed", f"{where}: the worker process crashed (exit code {error.exitcode})")
        if not isinstance(error, TimeoutError):
            return Stop("failed", f"{where}: {error}")
        if rationed:
            return _out_of_time(owner)
        return Stop(
            "unfinished", f"{where} was stopped after {self._hang_limit(owner):.0f} s (`fit_timeout:`)", hung=True
        )


Scheduling = Callable[[Workload], AbstractContextManager[Scheduler]]


def _out_of_time(owner: JobSet) -> Stop:
    folds = f"it off after {len(owner.results)} of {len(owner.jobs)} folds"
    first = owner.jobs[0]
    what = "off its final fit" if first.split == ALL_ROWS else folds
    if isinstance(first, Extraction):
        what = f"off the reducer '{first.reducer}'"
    return Stop("unfinished", f"the budget cut {what}", hung=True, by_budget=True)
