"""What surrounds training, for `run` and `triage` alike: a spec's plugins, the workers and the store of fits."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from advisor.errors import InputError, SpecError
from advisor.fitting.executor import Executor, LocalExecutor, available_cores, start_method
from advisor.fitting.jobs import Workload
from advisor.fitting.scheduler import Scheduler, Scheduling
from advisor.fitting.store import FitStore
from advisor.plugin_choice import PluginChoice
from advisor.registry import Registry
from advisor.search.search import Progress
from advisor.spec.model import Spec

_MOST_DEFAULT_JOBS = 8
Workers = Callable[[Workload, PluginChoice], Executor]


@dataclass(frozen=True)
class Resources:
    """Where a run's fits are made and kept, and who is told of its progress."""

    plugins: PluginChoice
    workers: Workers
    store: FitStore | None = None
    progress: Progress = lambda finished, planned: None

    def scheduling(self, spec: Spec) -> Scheduling:
        @contextmanager
        def scheduler(workload: Workload) -> Iterator[Scheduler]:
            with closing(self.workers(workload, self.plugins)) as executor:
                yield Scheduler(workload, executor, self.store, spec.fit_timeout)

        return scheduler


@contextmanager
def setting_of(spec: Spec, training: bool = False) -> Iterator[tuple[PluginChoice, Registry]]:
    """The spec's plugins. Inside, a spec error names its line."""
    # Sums differ in their last bits with the number of threads, and a result must not.
    with spec.blaming_lines(), threadpool_limits(1):
        plugins = PluginChoice.of(spec.plugins, spec.pin)
        registry = plugins.registry()
        for file in plugins.files if training else ():
            with suppress(OSError):  # `predict` then says how to trust it
                file.trust()
        yield plugins, registry


def check_plugins_load(spec: Spec, seconds: float) -> None:
    """Load a spec's own plugin files in another process first, and raise if that hangs or kills it."""
    if not spec.plugins:
        return
    with spec.blaming_lines():
        context: Any = multiprocessing.get_context(start_method())
        child = context.Process(target=_load_quietly, args=(PluginChoice.of(spec.plugins, None),))
        child.start()
        try:
            child.join(seconds)
            status = child.exitcode
        finally:
            child.kill()
            child.join()
        if status != 0:
            problem = f"took more than {seconds:.0f} s" if status is None else f"ended the process with status {status}"
            raise SpecError("plugins", f"loading them {problem}")


def _load_quietly(plugins: PluginChoice) -> None:
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    for stream in (1, 2):
        os.dup2(sys.stdout.fileno(), stream)
    with suppress(InputError):  # loading them in earnest reports it
        plugins.registry()


@contextmanager
def workers_for(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    if jobs is not None and jobs < 1:
        raise InputError(f"The number of jobs must be 1 or more, not {jobs}.")
    if scheduler:
        from advisor.fitting.cluster import Cluster

        with closing(Cluster(scheduler)) as cluster:
            yield cluster
    else:
        count = jobs or min(available_cores(), _MOST_DEFAULT_JOBS)
        yield lambda workload, plugins: LocalExecutor(workload, min(count, max(4, 2 * len(workload.folds))), plugins)


@contextmanager
def store_beside(out: Path | None) -> Iterator[FitStore | None]:
    """Finished fits wait beside the run folder until it is written."""
    if out is None:
        yield None
        return
    path, worth_keeping = out.resolve().with_name(f".{out.resolve().name}.fits"), True
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(out)) from None
    try:
        with closing(FitStore(path)) as store:
            try:
                yield store
                worth_keeping = False
            finally:
                worth_keeping = worth_keeping and bool(store.used)
    finally:
        if not worth_keeping:
            path.unlink(missing_ok=True)
