"""The peers' scores on a list of draws."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.harness import measure_all, run_on
from benchmarks.tables import Draw

PACKAGES = (
    "torch==2.13.0",
    "autogluon.tabular[lightgbm,catboost,xgboost,fastai]==1.6.3",
    "flaml==2.8.*",
    "optuna",
    "scikit-survival",
)


def environment(work: Path, name: str = "peers", packages: tuple[str, ...] = PACKAGES) -> Path:
    """A Python of their own for peers that pin libraries which the advisor does not."""
    folder = work / f"{name}-venv"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def _tools(draw: Draw) -> tuple[str, ...]:
    return "linear", "forest", *(["optuna_sksurv"] if draw.task == "survival" else ["flaml", "autogluon"])


def _measure_one(python: Path, draw: Draw, peer: str, core: int) -> dict:
    arguments = peer, draw.task, json.dumps(draw.outcome), draw.folder
    output = run_on([core], python, "-m", "benchmarks.peer_tools", *arguments).output
    return {"table": draw.table, "draw": draw.number, "tool": peer, **json.loads(output.splitlines()[-1])}


def measure(draws: list[Draw], work: Path, tools: tuple[str, ...] = ()) -> pd.DataFrame:
    """Each of these `tools` on each draw; by default, every peer of its task."""
    python = environment(work)
    measurements = {
        f"{draw.name}-{peer}": partial(_measure_one, python, draw, peer)
        for draw in draws
        for peer in tools or _tools(draw)
    }
    return pd.DataFrame(measure_all(work / "peers", measurements))
