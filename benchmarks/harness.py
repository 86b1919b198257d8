"""Run measurements one to a core, and keep each so that an interrupted benchmark carries on."""

import json
import os
import queue
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float


def run_on(cores: Iterable[int], *command: object) -> Finished:
    """Time a whole process that may use only these cores."""
    pinned = ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]
    started = time.perf_counter()
    done = subprocess.run(pinned, capture_output=True, text=True, cwd=ROOT, env=os.environ | ONE_THREAD)
    if done.returncode:
        raise RuntimeError(f"{' '.join(pinned)} failed:\n{done.stderr[-2000:]}")
    return Finished(done.stdout, time.perf_counter() - started)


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
