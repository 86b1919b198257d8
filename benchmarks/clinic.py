"""Points scores, patients' intervals, imputation and updating."""

import json
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import peers, synthetic
from benchmarks.harness import compute_all, measure_all, run_on
from benchmarks.scoring import unseen_score
from benchmarks.summaries import markdown
from benchmarks.tables import Draw, Source

_SAMPLES, _PATIENTS = 10, 300


def _run(spec: dict, data=None):
    import advisor

    warnings.simplefilter("ignore")
    return advisor.run(spec, data, jobs=1)


def _points_of(draw: Draw) -> dict:
    started = time.perf_counter()
    run, test = _run(draw.spec | {"points": True, "models": ["logistic"], "reducers": []}), draw.folder / "test.csv"
    seconds = time.perf_counter() - started
    scores = {
        label: unseen_score(draw.task, draw.outcome, pd.read_csv(test), run.predict(test, name, allow_shift=True))
        for label, name in (("ridge", "linear"), ("points", "points"))
    }
    return {"table": draw.table, **scores, "claimed": run.result["points"]["estimate"]["value"], "seconds": seconds}


def _faster_risk(python: Path, draw: Draw, core: int) -> dict:
    done = run_on([core], python, "-m", "benchmarks.faster_risk", draw.folder, draw.outcome["target"], 6)
    return json.loads(done.output.splitlines()[-1])


def points(draws: list[Draw], work: Path, with_peer: bool = True) -> str:
    """Unseen AUC on the tables with two classes. Our seconds include the validation, and FasterRisk's are one fit."""
    draws = [each for each in draws if each.task == "classification"]
    draws = [each for each in draws if pd.read_csv(each.folder / "train.csv")[each.outcome["target"]].nunique() == 2]
    found = pd.DataFrame(compute_all(work / "points", {each.name: partial(_points_of, each) for each in draws}))
    if with_peer:
        python = peers.environment(work, "fasterrisk", ("fasterrisk==0.1.10",))
        theirs = measure_all(work / "fasterrisk", {each.name: partial(_faster_risk, python, each) for each in draws})
        found = found.join(pd.DataFrame(theirs))
    found = found.groupby("table").mean()
    return markdown(pd.concat([found, found.agg(["mean"])]))


def _intervals_of(source: Source, rows: int) -> dict:
    frame, spec = source.load().sample(frac=1, random_state=0), {"task": source.task, **source.outcome}
    unseen, samples = frame[-_PATIENTS:], [frame[at * rows : (at + 1) * rows] for at in range(_SAMPLES)]
    if source.task == "survival":
        spec["horizons"] = float(f"{frame['time'][frame['event'] > 0].median():.2g}")
    ends, seconds = [], []
    for sample in samples:
        started = time.perf_counter()
        run = _run(spec | {"intervals": True}, sample)
        seconds.append(time.perf_counter() - started)
        predicted = run.predict(unseen, allow_shift=True)
        name = max(each for each in predicted if f"{each}_low" in predicted and not each.startswith("survival"))
        ends.append(predicted[[name, f"{name}_low", f"{name}_high"]].to_numpy().T)
    started = time.perf_counter()
    for sample in samples[1:4]:
        _run(spec, sample)
    value, low, high = np.swapaxes(ends, 0, 1)
    others, following = (value.sum(axis=0) - value) / (_SAMPLES - 1), np.roll(value, 1, axis=0)
    return {
        "table": f"{source.name}, {rows} rows",
        "holds the others' mean": np.mean((low <= others) & (others <= high)),
        "holds one other sample's": np.mean((low <= following) & (following <= high)),
        "time over a plain run's": sum(seconds[1:4]) / (time.perf_counter() - started),
    }


def intervals(sources: list[Source], work: Path) -> str:
    """Ten disjoint samples of each table, whose models predict the same unseen patients."""
    sizes = {each: min(each.rows, 500, (len(each.load()) - _PATIENTS) // _SAMPLES) for each in sources}
    measurements = {each.name: partial(_intervals_of, each, rows) for each, rows in sizes.items() if rows >= 80}
    found = pd.DataFrame(compute_all(work / "intervals", measurements)).set_index("table")
    return markdown(pd.concat([found, found.agg(["mean"])]))


def _imputation_of(name: str, task: str, outcome: dict, frame: pd.DataFrame, seed: int) -> dict:
    frame, random = frame.sample(frac=1, random_state=seed).reset_index(drop=True), np.random.default_rng(seed)
    features = frame.columns.difference(outcome.values())
    gapped = frame.mask(
        pd.DataFrame(random.random(frame[features].shape) < 0.3, columns=features).reindex_like(frame) == 1
    )
    rows, found = min(400, len(frame) // 2), {"table": name}
    for label, table, keys in (
        ("complete", frame, {}),
        ("median", gapped, {"imputation": "median"}),
        ("default", gapped, {}),
    ):
        predicted = _run({"task": task, **outcome, **keys}, table[:rows]).predict(table[rows:], allow_shift=True)
        found[label] = unseen_score(task, outcome, table[rows:], predicted)
    return found


def imputation(sources: list[Source], work: Path) -> str:
    """Unseen scores with 30% of all cells deleted at random, in training and in new patients."""
    cases = {each.name: (each.task, each.outcome, each.load()[:4400]) for each in sources}
    for task in synthetic.TASKS:
        outcome = {key: name for key, name in synthetic.spec_for(task).items() if key != "task"}
        for correlation in (0.5, 0.8):
            cases[f"synthetic {task}, r = {correlation}"] = task, outcome, synthetic.correlated(task, 4400, correlation)
    measurements = {
        f"{name}-{seed}": partial(_imputation_of, name, *own, seed) for name, own in cases.items() for seed in (0, 1)
    }
    found = pd.DataFrame(compute_all(work / "imputation", measurements)).groupby("table").mean()
    found = pd.concat([found, found.agg(["mean"])])
    return markdown(
        found.assign(recovered=(found["default"] - found["median"]) / (found["complete"] - found["median"]))
    )


def _halved_of(task: str, rows: int, seed: int) -> dict:
    old = _run(
        synthetic.spec_for(task) | ({"horizons": 0.5} if task == "survival" else {}),
        synthetic.at_risk(task, 500, 1, seed),
    )
    new, unseen = synthetic.at_risk(task, rows, 0.5, 100 + seed), synthetic.at_risk(task, 20_000, 0.5, 200 + seed)
    updated = old.update(new)
    before, after = (each.validate(unseen)["calibration"]["observed_over_expected"]["value"] for each in (old, updated))
    least = updated.result["update"]["steps"][0]["chosen"]
    return {
        "cohort": f"{task}, {rows} rows",
        "before": before,
        "after": after,
        "0.9 to 1.1": 0.9 <= after <= 1.1,
        "level alone": least,
    }


def updating(work: Path) -> str:
    """Observed over expected in unseen synthetic patients with half the risk, from ten new cohorts of each size."""
    cases = [
        (task, rows, seed) for task in ("classification", "survival") for rows in (500, 2000) for seed in range(10)
    ]
    found = compute_all(work / "updating", {"-".join(map(str, each)): partial(_halved_of, *each) for each in cases})
    return markdown(pd.DataFrame(found).groupby("cohort").mean())
