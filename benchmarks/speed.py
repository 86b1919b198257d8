"""Whole-process time and memory, from start-up to 20,000 rows. Nothing else runs meanwhile."""

import json
import os
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import synthetic
from benchmarks.harness import advisor_on, measure_all, run_on
from benchmarks.tables import suite

CORES = sorted(os.sched_getaffinity(0))


def _run(spec: dict, folder: Path, jobs: int = 1, *options: str) -> dict:
    (folder / "spec.yaml").write_text(json.dumps(spec))
    done = advisor_on(
        CORES[:jobs], "run", folder / "spec.yaml", "--out", folder / "run", "--overwrite", "--json", *options
    )
    return {
        "seconds": done.seconds,
        "megabytes": done.megabytes,
        "claimed": json.loads(done.output)["estimate"]["value"],
    }


def _synthetic(task: str, rows: int, jobs: int, _core: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        synthetic.signal(task, rows, 100, 0).to_csv(folder / "train.csv", index=False)
        return _run(synthetic.spec_for(task) | {"data": "train.csv"}, folder, jobs)


def _predict(task: str, rows: int, features: int, _core: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        synthetic.signal(task, rows, features, 0).to_csv(folder / "train.csv", index=False)
        synthetic.signal(task, 100_000, features, 1).to_csv(folder / "new.csv", index=False)
        _run(synthetic.spec_for(task) | {"data": "train.csv"}, folder, len(CORES))
        done = advisor_on(CORES[:1], "predict", folder / "run", folder / "new.csv", "--out", folder / "out.csv")
        return {"seconds": done.seconds, "megabytes": done.megabytes}


def _real(spec: dict, options: tuple[str, ...], _core: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        return _run(spec, Path(scratch), 1, *options)


def _first_run(_core: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        command = sys.executable, "-m", "advisor", "run", "specs/survival.yaml", "--out", f"{scratch}/run"
        return {"seconds": run_on(CORES[:1], "env", f"NUMBA_CACHE_DIR={scratch}/cache", *command).seconds}


def _command(arguments: tuple[str, ...], _core: int) -> dict:
    return {"seconds": statistics.median(advisor_on(CORES[:1], *arguments).seconds for _ in range(5))}


def _slowest_screen(specs: list[dict], _core: int) -> dict:
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        seconds = []
        for spec in specs:
            Path(file.name).write_text(json.dumps(spec))
            seconds.append(advisor_on(CORES[:1], "screen", file.name).seconds)
        return {"seconds": max(seconds)}


def measure(work: Path, data: Path | None) -> pd.DataFrame:
    cases = {
        "help": partial(_command, ("--help",)),
        "screen, a plan": partial(_command, ("screen", "specs/planning.yaml")),
        "run, the demo, first after installing": _first_run,
        "run, the demo": partial(_real, synthetic.spec_for("survival") | _DEMO, ()),
    }
    if data:
        tables = {
            path.stem: {"task": "classification", "data": str(path), "target": pd.read_csv(path, nrows=0).columns[-1]}
            for path in sorted((data.resolve() / "tables").glob("*.csv"))
        }
        cases["screen, the slowest real table"] = partial(
            _slowest_screen, [*tables.values(), *(d.spec for d in suite(data))]
        )
        cases |= {f"run, {name}": partial(_real, spec, ()) for name, spec in tables.items()}
        cases["run, radiomics_liver_mri, budget 4 s"] = partial(
            _real, tables["radiomics_liver_mri"], ("--budget", "4s")
        )
    for task in synthetic.TASKS:
        for rows, jobs in ((2000, 1), (20_000, 1), (20_000, 2)):
            cases[f"run, synthetic {task}, {rows:,} × 100, {jobs} job{'s' * (jobs > 1)}"] = partial(
                _synthetic, task, rows, jobs
            )
        for rows, features in ((300, 20), (2000, 100)):
            cases[f"predict 100,000 × {features}, synthetic {task}, trained on {rows:,}"] = partial(
                _predict, task, rows, features
            )
    return pd.DataFrame(
        [measure_all(work / "speed", {name: case})[0] for name, case in cases.items()], index=list(cases)
    )


_DEMO = {"data": "example:gbsg2", "time": "days", "event": "recurrence"}
