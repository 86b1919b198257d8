"""The advisor's own measurements on a list of draws."""

import json
import os
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from advisor.screening.pac import predicted_gap
from benchmarks.harness import advisor_on, compute_all, measure_all
from benchmarks.scoring import unseen_score
from benchmarks.tables import Draw


def _summary(draw: Draw, result: dict, predicted: pd.DataFrame) -> dict:
    validated = [each for each in result["candidates"] if each["status"] == "validated"]
    return {
        "table": draw.table,
        "draw": draw.number,
        "task": draw.task,
        "score": unseen_score(draw.task, draw.outcome, pd.read_csv(draw.folder / "test.csv"), predicted),
        "unseen": len(predicted),
        "claimed": result["estimate"]["value"],
        "low": result["estimate"]["low"],
        "high": result["estimate"]["high"],
        "trials": result["trials"],
        "best_loss": min(each["loss"] for each in validated),
        "failed": sum(each["status"] in ("failed", "unfinished") for each in result["candidates"]),
        "m": result["screen"]["sample"]["m"],
        "learning_curve": result.get("learning_curve"),
        "gaps": [
            [c["family"], bool(c["reducers"]), c["capacity"], predicted_gap(c["capacity"], c["load"]), c["gap"]]
            for c in validated
        ],
    }


def _through_cli(draw: Draw, core: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        spec, run, predictions = (Path(scratch, name) for name in ("spec.yaml", "run", "predictions.csv"))
        spec.write_text(json.dumps(draw.spec))
        done = advisor_on([core], "run", spec, "--out", run, "--json")
        predicting = advisor_on([core], "predict", run, draw.folder / "test.csv", "--out", predictions)
        costs = {"seconds": done.seconds, "megabytes": done.megabytes, "predict_seconds": predicting.seconds}
        return _summary(draw, json.loads(done.output), pd.read_csv(predictions)) | costs


def timed(draws: list[Draw], work: Path) -> pd.DataFrame:
    """`advisor run` from a three-line spec, as a whole process on one core."""
    return pd.DataFrame(measure_all(work / "timed", {draw.name: partial(_through_cli, draw) for draw in draws}))


def _through_api(draw: Draw, keys: dict) -> dict:
    import advisor

    warnings.simplefilter("ignore")
    started = sum(os.times()[:4])
    run = advisor.run(draw.spec | keys, jobs=1)
    seconds = sum(os.times()[:4]) - started
    summary = _summary(draw, run.result, run.predict(draw.folder / "test.csv"))
    return summary | {"seconds": seconds, "plain_width": _plain_width(draw, run.out_of_fold)}


def _plain_width(draw: Draw, out_of_fold: pd.DataFrame) -> float:
    """The width of a percentile bootstrap of the out-of-fold predictions, with no correction."""
    from advisor.data.study import load_study
    from advisor.registry import installed
    from advisor.spec.loading import load_spec
    from advisor_plugins.tasks.censored import concordance

    dataset, first = load_study(load_spec(draw.spec), installed()).datasets[0], out_of_fold[out_of_fold["repeat"] == 1]
    metric = dataset.task.scorer.metrics[dataset.task.scorer.default]
    names = [f"p_{label}" for label in getattr(dataset.task, "labels", ())]
    columns = first[names or ["risk" if draw.task == "survival" else "prediction"]]

    def score(rows):
        y, predictions = dataset.y[rows], columns.to_numpy()[rows]
        if draw.task == "survival":
            return concordance(y.values, predictions[:, 0])
        return metric.score(dataset.task, y, predictions, {})

    samples = np.random.default_rng(0).integers(len(first), size=(400, len(first)))
    return float(np.ptp(np.nanquantile([score(rows) for rows in samples], [0.025, 0.975])))


def variant(name: str, draws: list[Draw], work: Path, keys: dict | None = None) -> pd.DataFrame:
    """Runs through the Python API with further spec keys, indexed by table and draw. Times are CPU time."""
    computations = {draw.name: partial(_through_api, draw, keys or {}) for draw in draws}
    return pd.DataFrame(compute_all(work / name, computations)).set_index(["table", "draw"])
