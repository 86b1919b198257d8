"""Triage and Dask, on synthetic data."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import synthetic
from benchmarks.harness import CORES, advisor_on, compute_all
from benchmarks.summaries import markdown

SPECS, NIGHTS, HISTORIES, KILLS = 50, 30, 24, 30


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "specs").mkdir()
        yield Path(scratch)


def _put(folder: Path, name: str, task: str, frame: pd.DataFrame, **keys) -> Path:
    frame.rename_axis("record").to_csv(folder / f"specs/{name}.csv")
    (spec := folder / f"specs/{name}.yaml").write_text(
        json.dumps(synthetic.spec_for(task) | {"data": f"{name}.csv", "id": "record", **keys})
    )
    return spec


def fifty_specs() -> str:
    with _scratch() as folder:
        tasks = [synthetic.TASKS[number % 3] for number in range(SPECS)]
        specs = [
            _put(folder, f"s{n:02}", task, synthetic.signal(task, 60 + 3 * n, 14, n)) for n, task in enumerate(tasks)
        ]
        night = partial(advisor_on, CORES, "triage", folder / "specs", "--out", folder / "out")
        seconds = {
            "50 separate runs": sum(
                advisor_on(CORES, "run", each, "--out", folder / each.stem).seconds for each in specs
            )
        }
        seconds |= {"the first night": night().seconds, "an unchanged night": night().seconds}
        _put(folder, "s25", tasks[25], synthetic.signal(tasks[25], 175, 14, 99).set_axis(range(1000, 1175)))
        seconds["one spec changed"] = night().seconds
        seconds["that spec's run alone"] = advisor_on(CORES, "run", specs[25], "--out", folder / "alone").seconds
    return markdown(pd.DataFrame({"seconds": seconds}), 1)


def _history(seed: int) -> dict:
    """Thirty nights from one distribution, and then nights in which one column has moved by one SD."""
    import advisor

    task, random = synthetic.TASKS[seed % 3], np.random.default_rng(seed)
    first, nightly = (100, 10) if seed % 2 else (200, 25)
    frame = synthetic.signal(task, first + NIGHTS * nightly + 50, 14, seed)
    frame = frame.assign(
        x1=np.exp(frame["x1"]),
        x2=(frame["x2"] > 1) * 1,
        x3=pd.cut(frame["x3"], [-9, -1, 0, 1.5, 9], labels=list("abcd")),
        x4=frame["x4"].clip(0.5),
        x5=frame["x5"].mask(random.random(len(frame)) < 0.1),
    )
    column, statuses = f"x{random.choice([0, 1, 4, 5, 13])}", []
    frame.loc[len(frame) - 50 :, column] += frame[column].std()
    with _scratch() as folder:
        for rows in range(first, len(frame) + 1, nightly):
            _put(
                folder,
                "a",
                task,
                frame[:rows].sample(frac=1, random_state=rows),
                effort="quick",
                models=["elastic_net", "splines"],
                folds=3,
            )
            (verdict,) = advisor.triage(folder / "specs", folder / "out", jobs=1)["specs"]
            statuses.append(verdict["status"])
    quiet = statuses[1 : NIGHTS + 1]
    caught = verdict["status"] == "drifted" and column in verdict["drift"]
    return {
        "false": sum(each in ("regressed", "drifted", "failed") for each in quiet),
        "promotions": quiet.count("improved"),
        "caught": caught,
    }


def alarms(work: Path) -> str:
    found = pd.DataFrame(
        compute_all(work / "alarms", {str(seed): partial(_history, seed) for seed in range(HISTORIES)})
    )
    return (
        f"{HISTORIES} histories of {NIGHTS} nights: {found['false'].sum()} false alarms, at most "
        f"{found['false'].max()} in one; "
        f"{found['promotions'].mean():.1f} promotions a history. The shift was named in {found['caught'].sum()}."
    )


def _results(out: Path) -> dict:
    return {
        str(path.relative_to(out)): path.read_bytes()
        for name in ("result.json", "model.safetensors")
        for path in out.rglob(name)
    }


def kills() -> str:
    """Each command is killed at random moments and started again until it ends, over and over."""
    random, lines = np.random.default_rng(0), []
    with _scratch() as folder:
        specs = [_put(folder, task, task, synthetic.signal(task, 150, 14, 0)) for task in synthetic.TASKS]
        for arguments in (["triage", folder / "specs"], ["run", specs[2], "--overwrite"]):
            command = [*arguments, "--out", folder / "out", "--json"]
            whole = advisor_on(CORES, *command)
            expected, killed, rounds, same = _results(folder / "out"), 0, 0, 0
            while killed < KILLS:
                shutil.rmtree(folder / "out")
                while True:
                    with suppress(subprocess.TimeoutExpired):
                        delay = random.uniform(0.3, min(whole.seconds, 3.5))
                        done = subprocess.run(
                            [sys.executable, "-m", "advisor", *command], capture_output=True, timeout=delay, check=True
                        )
                        break
                    killed += 1
                statuses = {each["status"] for each in json.loads(done.stdout).get("specs", ())}
                rounds, same = rounds + 1, same + (_results(folder / "out") == expected and statuses <= {"new"})
            shutil.rmtree(folder / "out")
            lines.append(
                f"`{arguments[0]}`: {killed} kills in {rounds} rounds; {same} ended with the uninterrupted bytes "
                "and statuses."
            )
    return "\n".join(lines)


def _makespan(seconds: list[float], workers: int, overhead: float) -> float:
    """Jobs are sent one after another, each to the worker that is free first."""
    free = np.zeros(workers)
    for number, own in enumerate(seconds, 1):
        free[free.argmin()] = max(free.min(), number * overhead) + own
    return float(free.max())


def cluster() -> str:
    from unittest.mock import patch

    from distributed import LocalCluster

    import advisor
    from advisor.fitting.scheduler import Scheduler

    def timed(spec: dict, frame: pd.DataFrame, **where) -> tuple:
        batches, original = [], Scheduler.run

        def recording(self, sets, *arguments):
            started = time.perf_counter()
            original(self, sets, *arguments)
            fits = [float(own["seconds"][0]) for each in sets for own in each.results.values() if "seconds" in own]
            batches.append((time.perf_counter() - started, fits, sum(len(each.jobs) for each in sets)))

        with patch.object(Scheduler, "run", recording):
            started = time.perf_counter()
            return advisor.run(spec, frame, **where).result, time.perf_counter() - started, batches

    rows = {}
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as dask:
        address, task = dask.scheduler_address, "classification"
        tiny = (
            synthetic.spec_for(task) | {"models": ["logistic"], "folds": 100, "effort": "thorough"},
            synthetic.signal(task, 300, 14, 0),
        )
        timed(*tiny, scheduler=address)
        wall, fits, _ = timed(*tiny, scheduler=address)[2][0]
        overhead = (wall - sum(fits)) / len(fits)
        for size, width in ((300, 20), (2000, 100)):
            study = synthetic.spec_for(task), synthetic.signal(task, size, width, 0)
            (local, seconds, batches), remote = timed(*study, jobs=1), timed(*study, scheduler=address)
            serial = seconds - sum(wall for wall, _, _ in batches)
            spread = sum(_makespan(own or [wall / max(jobs, 1)] * jobs, 100, overhead) for wall, own, jobs in batches)
            rows[f"{size:,} × {width}"] = {
                "same result": local == remote[0],
                "fits": local["fits"],
                "one local worker, s": seconds,
                "one Dask worker, s": remote[1],
                "100 workers, projected, s": serial + spread,
            }
        dask.scale(2)
        dask.wait_for_workers(2)

        def kill_one(finished: int, planned: int) -> None:
            if finished == 5:
                os.kill(next(iter(dask.workers.values())).pid, signal.SIGKILL)

        survived = advisor.run(*study, scheduler=address, progress=kill_one).result == local
    summary = f"Scheduling costs {1000 * overhead:.1f} ms a fit. The same result with a worker killed: {survived}."
    return f"{summary}\n\n{markdown(pd.DataFrame(rows, dtype=object).T, 1)}"
