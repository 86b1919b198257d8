"""Whole-process time and memory on one core, beside the first release's. Nothing else runs meanwhile."""

import json
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import synthetic
from benchmarks.harness import CORES, Finished, advisor_on, measure_all, run_on
from benchmarks.release import both_versions

_DEMO = synthetic.spec_for("survival") | {"data": "example:gbsg2", "time": "days", "event": "recurrence"}
_ONE_ROW = """
import statistics, sys, timeit, pandas, advisor
run, row = advisor.load(sys.argv[1]), pandas.read_csv(sys.argv[2], nrows=1)
print(statistics.median(timeit.repeat(lambda: run.predict(row), number=1, repeat=300)))
"""


def _figures(done: Finished) -> dict:
    return {"seconds": done.seconds, "megabytes": done.megabytes}


def _run(spec: dict, folder: Path, version: Path, *environment: str) -> dict:
    (folder / "spec.yaml").write_text(json.dumps(spec))
    command = sys.executable, "-m", "advisor", "run", folder / "spec.yaml", "--out", folder / "run"
    return _figures(run_on(CORES[:1], "env", *environment, *command, cwd=version))


def _synthetic(task: str, table: partial, folder: Path, version: Path) -> dict:
    table().to_csv(folder / "train.csv", index=False)
    return _run(synthetic.spec_for(task) | {"data": "train.csv"}, folder, version)


def _predict(task: str, rows: int, features: int, folder: Path, version: Path) -> dict:
    _synthetic(task, partial(synthetic.signal, task, rows, features, 0), folder, version)
    synthetic.signal(task, 100_000, features, 1).to_csv(new := folder / "new.csv", index=False)
    done = advisor_on(CORES[:1], "predict", folder / "run", new, "--out", folder / "out.csv", cwd=version)
    one_row = run_on(CORES[:1], sys.executable, "-c", _ONE_ROW, folder / "run", new, cwd=version)
    return _figures(done) | {"one row, ms": 1000 * float(one_row.output)}


def _first_run(folder: Path, version: Path) -> dict:
    return _run(_DEMO, folder, version, f"NUMBA_CACHE_DIR={folder}/cache")


def _help(_folder: Path, version: Path) -> dict:
    return {"seconds": statistics.median(advisor_on(CORES[:1], "--help", cwd=version).seconds for _ in range(5))}


def _in_scratch(case: partial, version: Path, _core: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        return case(Path(scratch), version)


def measure(work: Path, data: Path | None) -> pd.DataFrame:
    cases = {"help": _help, "run, the demo, first after installing": _first_run, "run, the demo": partial(_run, _DEMO)}
    for path in sorted((data.resolve() / "tables").glob("radiomics*.csv")) if data else ():
        spec = {"task": "classification", "data": str(path), "target": pd.read_csv(path, nrows=0).columns[-1]}
        cases[f"run, {path.stem}"] = partial(_run, spec)
    for count in (5, 50):
        table = partial(synthetic.classes, count, 1000, 20)
        cases[f"run, synthetic, 1,000 rows in {count} classes"] = partial(_synthetic, "classification", table)
    for task in synthetic.TASKS:
        table = partial(synthetic.signal, task, 20_000, 100, 0)
        cases[f"run, synthetic {task}, 20,000 × 100"] = partial(_synthetic, task, table)
        for rows, features in ((300, 20), (2000, 100)):
            name = f"predict 100,000 × {features}, synthetic {task}, trained on {rows:,}"
            cases[name] = partial(_predict, task, rows, features)
    measured = {
        (name, tool): measure_all(work / f"speed-{tool}", {name: partial(_in_scratch, case, version)})[0]
        for name, case in cases.items()
        for tool, version in both_versions(work).items()
    }
    table = pd.DataFrame(measured).T.unstack(sort=False)
    return table.set_axis([f"{figure}, {tool}" for figure, tool in table.columns], axis=1)
