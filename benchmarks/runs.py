"""The advisor's own measurements on a list of draws."""

import json
import os
import tempfile
import warnings
from functools import partial
from pathlib import Path

import pandas as pd

from advisor.screening.pac import predicted_gap
from benchmarks.harness import advisor_on, compute_all, measure_all
from benchmarks.release import both_versions
from benchmarks.scoring import loss_times, unseen_loss, unseen_score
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


def _through_cli(draw: Draw, version: Path, core: int) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        spec, run, predictions = (Path(scratch, name) for name in ("spec.yaml", "run", "predictions.csv"))
        train, test = (pd.read_csv(draw.folder / f"{part}.csv") for part in ("train", "test"))
        horizons = {"horizons": loss_times(draw.outcome, train)} if draw.task == "survival" else {}
        spec.write_text(json.dumps(draw.spec | horizons))
        done = advisor_on([core], "run", spec, "--out", run, "--json", cwd=version)
        advisor_on([core], "predict", run, draw.folder / "test.csv", "--out", predictions, cwd=version)
        predicted = pd.read_csv(predictions)
        costs = {"seconds": done.seconds, "megabytes": done.megabytes}
        loss = unseen_loss(draw.task, draw.outcome, test, predicted)
        return _summary(draw, json.loads(done.output), predicted) | costs | {"loss": loss}


def timed(draws: list[Draw], work: Path, tool: str = "advisor") -> pd.DataFrame:
    """`advisor run` with default settings, as a whole process on one core. `tool` may name the first release."""
    measurements = {draw.name: partial(_through_cli, draw, both_versions(work)[tool]) for draw in draws}
    return pd.DataFrame(measure_all(work / f"timed-{tool}", measurements)).assign(tool=tool)


def _through_api(draw: Draw, keys: dict) -> dict:
    import advisor

    warnings.simplefilter("ignore")
    started = sum(os.times()[:4])
    run = advisor.run(draw.spec | keys, jobs=1)
    seconds = sum(os.times()[:4]) - started
    return _summary(draw, run.result, run.predict(draw.folder / "test.csv")) | {"seconds": seconds}


def variant(name: str, draws: list[Draw], work: Path, keys: dict | None = None) -> pd.DataFrame:
    """Runs through the Python API with further spec keys, indexed by table and draw. Times are CPU time."""
    computations = {draw.name: partial(_through_api, draw, keys or {}) for draw in draws}
    return pd.DataFrame(compute_all(work / name, computations)).set_index(["table", "draw"])
