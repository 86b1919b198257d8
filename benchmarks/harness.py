"""Run measurements one to a core, and keep each so that an interrupted benchmark carries on."""

import json
import multiprocessing
import os
import queue
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
CORES = sorted(os.sched_getaffinity(0))
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    megabytes: float
    """The peak of its largest process."""


def run_on(cores: Iterable[int], *command: object, cwd: Path = ROOT) -> Finished:
    """Time a whole process that may use only these cores."""
    pinned = ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(pinned, stdout=output, stderr=errors, cwd=cwd, env=os.environ | ONE_THREAD)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{' '.join(pinned)} failed:\n{errors.read()[-2000:]}")
        return Finished(output.read(), seconds, usage.ru_maxrss / 1024)


def advisor_on(cores: Iterable[int], *arguments: object, cwd: Path = ROOT) -> Finished:
    return run_on(cores, sys.executable, "-m", "advisor", *arguments, cwd=cwd)


def compute_all(folder: Path, computations: dict[str, Callable[[], dict]]) -> list[dict]:
    """Like `measure_all`, for calls into the Python API; each core keeps one warm process."""
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")) as pool:
        return measure_all(folder, {n: lambda _, c=c: pool.submit(c).result() for n, c in computations.items()})


def measure_all(folder: Path, measurements: dict[str, Callable[[int], dict]]) -> list[dict]:
    """Call each measurement with a free core's number, unless its record is already in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    free = queue.SimpleQueue()
    for core in os.sched_getaffinity(0):
        free.put(core)

    def record(name):
        path = folder / f"{name}.json"
        if not path.exists():
            core = free.get()
            try:
                path.write_text(json.dumps(measurements[name](core)))
            finally:
                free.put(core)
            print(f"measured {folder.name}/{name}", file=sys.stderr)
        return json.loads(path.read_text())

    with ThreadPoolExecutor(free.qsize()) as pool:
        pending = [pool.submit(record, name) for name in measurements]
    return [each.result() for each in pending]
