"""Fits each formula's constant C on the calibration tables, and the networks' on real images and signals."""

import json
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from advisor.screening.pac import implied_constant
from advisor_plugins.families import advisor_families
from advisor_plugins.families.spaces import CONSTANTS_FILE, GAP_LAWS_FILE
from benchmarks import network_gaps, runs, synthetic, tables
from benchmarks.summaries import markdown


def gaps(measured: pd.DataFrame) -> pd.DataFrame:
    """A row for each validated candidate of each run."""
    rows = [(name, run.task, run.m, *gap) for name, run in measured.iterrows() for gap in run.gaps]
    return pd.DataFrame(rows, columns=["run", "task", "m", "family", "reduced", "capacity", "predicted", "gap"])


def table_families(task: str) -> list[str]:
    """The built-in families that take a table, whether or not a default run trains them."""
    return [each.name for each in advisor_families() if task in each.tasks]


def _rewrite(constants: dict) -> None:
    CONSTANTS_FILE.write_text(json.dumps(json.loads(CONSTANTS_FILE.read_text()) | constants, indent=1) + "\n")


def network_constants(work: Path, data: Path) -> str:
    seen = network_gaps.measured(work, data)
    laws = network_gaps.fitted(seen).round(3)
    _rewrite({name: {"classification": round(constant, 2)} for name, constant in laws.pop("constant").items()})
    GAP_LAWS_FILE.write_text(json.dumps(laws.to_dict("index"), indent=1) + "\n")
    return markdown(network_gaps.left_out(seen).to_frame("Within a factor of two, leaving a set out"))


def gap_constants(work: Path, data: Path | None = None, only: Collection[str] = ()) -> str:
    """Rewrite the constants, or `only` some, so that each family and task's predicted gaps centre on observed ones."""
    draws, measured = tables.draws(tables.CALIBRATION, 1, work), []
    for task in synthetic.TASKS:
        keys = {"models": [name for name in table_families(task) if name in only or not only], "folds": 3}
        measured.append(runs.variant("gaps", [each for each in draws if each.task == task], work, keys))
    seen = gaps(pd.concat(measured)).query("gap > 0")
    fitted = seen.groupby(["family", "task"]).apply(lambda own: implied_constant(own.capacity, own.m, own.gap))
    constants = {family: own.droplevel(0).round(2).to_dict() for family, own in fitted.groupby(level=0)}
    _rewrite(constants)
    ranks = seen.groupby("family").apply(lambda own: own.predicted.corr(own.gap, method="spearman"))
    networks = network_constants(work, data) if data else "The networks' constants need --data."
    table = markdown(ranks.to_frame("Spearman of predicted and observed gaps"))
    return f"Wrote {CONSTANTS_FILE.name}.\n\n{table}\n\n{networks}"
