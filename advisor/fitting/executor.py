"""Runs jobs in worker processes that can be stopped in the middle of a fit."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import warnings
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from multiprocessing.connection import wait
from typing import Protocol

import numpy as np
import pebble
from threadpoolctl import threadpool_limits

from advisor.fitting.jobs import AnyJob, Job, Workload
from advisor.fitting.pipeline import components
from advisor.plugin import Arrays
from advisor.plugin_choice import PluginChoice


class FitError(Exception):
    """A fit raised. Only its text crosses to the parent, which then need not import the estimator's library."""


class Executor(Protocol):
    workers: int

    def submit(self, job: AnyJob, timeout: float) -> Future[Arrays]:
        """The future raises TimeoutError if the job ran too long; cancelling it stops the job."""

    def close(self) -> None: ...


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_method() -> str:
    """Forking shares the data and the imports, and needs no `__main__` guard; but a GPU in use does not survive it."""
    torch = sys.modules.get("torch")
    return "fork" if sys.platform == "linux" and not (torch and torch.cuda.is_initialized()) else "spawn"


class LocalExecutor:
    def __init__(self, workload: Workload, workers: int, plugins: PluginChoice) -> None:
        self.workers = workers
        # Pebble looks for timeouts and shutdown at this interval; its default would add 0.2 s to every run.
        pebble.CONSTS.sleep_unit = 0.02
        context = multiprocessing.get_context(start_method())
        # A spawned worker must load a spec's own plugins before it can unpickle their classes.
        shared = workload if context.get_start_method() == "fork" else pickle.dumps(workload.without_code())
        self._new_pool = partial(
            pebble.ProcessPool, workers, initializer=_start_worker, initargs=(plugins, shared), context=context
        )
        self._pool, self._to_preload = self._new_pool(), workload.registry if shared is workload else None

    def submit(self, job: AnyJob, timeout: float) -> Future[Arrays]:
        # The workers are forked by the first job.
        registry, self._to_preload = self._to_preload, None
        if registry and isinstance(job, Job) and (preload := components(job.recipes[0], registry)[0].preload):
            preload()
        if not self._pool.active:  # a worker that dies between jobs takes the pool with it
            self.close()
            self._pool = self._new_pool()
        return self._pool.schedule(_work, (job,), timeout=timeout)

    def close(self) -> None:
        self._pool.stop()
        self._pool.join()


_workload: Workload


def unpacked(pickled: bytes, plugins: PluginChoice) -> Workload:
    """A workload that another process sent, with this process's own copy of its plugins."""
    registry = plugins.registry()
    workload: Workload = pickle.loads(pickled)
    return replace(workload, registry=registry.for_task(workload.dataset.task.name))


def _start_worker(plugins: PluginChoice, workload: Workload | bytes) -> None:
    global _workload
    _workload = unpacked(workload, plugins) if isinstance(workload, bytes) else workload
    # Pebble's own handler is Python code, which a fit stuck in compiled code would never reach.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_follow_parent, daemon=True).start()
    # Standard output belongs to the result, whatever a plugin prints.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    # A collection would walk, and so copy, every object that was inherited from the parent.
    gc.freeze()
    # One thread a worker, for libraries loaded already and for those to come.
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    threadpool_limits(1)
    # Freeing one large block makes glibc keep smaller ones for reuse, rather than fault each in afresh.
    np.empty(30_000_000, np.uint8)


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)


def _work(job: AnyJob) -> Arrays:
    return perform(job, _workload)


def perform(job: AnyJob, workload: Workload) -> Arrays:
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return workload.run(job)
    except Exception as error:
        raise FitError(f"{type(error).__name__}: {error}") from None
