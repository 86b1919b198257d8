"""Fits each formula's constant C on the calibration tables."""

import json
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from advisor.screening.pac import implied_constant
from advisor_plugins.families import advisor_families
from advisor_plugins.families.spaces import CONSTANTS_FILE
from benchmarks import runs, synthetic, tables
from benchmarks.summaries import markdown


def gaps(measured: pd.DataFrame) -> pd.DataFrame:
    """A row for each validated candidate of each run."""
    rows = [(name, run.task, run.m, *gap) for name, run in measured.iterrows() for gap in run.gaps]
    return pd.DataFrame(rows, columns=["run", "task", "m", "family", "reduced", "capacity", "predicted", "gap"])


def table_families(task: str) -> list[str]:
    """The built-in families that take a table, whether or not a default run trains them."""
    return [each.name for each in advisor_families() if task in each.tasks]


def gap_constants(work: Path, only: Collection[str] = ()) -> str:
    """Rewrite the constants, or `only` some, so that each family and task's predicted gaps centre on observed ones."""
    draws, measured = tables.draws(tables.CALIBRATION, 1, work), []
    for task in synthetic.TASKS:
        keys = {"models": [name for name in table_families(task) if name in only or not only], "folds": 3}
        measured.append(runs.variant("gaps", [each for each in draws if each.task == task], work, keys))
    seen = gaps(pd.concat(measured)).query("gap > 0")
    fitted = seen.groupby(["family", "task"]).apply(lambda own: implied_constant(own.capacity, own.m, own.gap))
    constants = {family: own.droplevel(0).round(2).to_dict() for family, own in fitted.groupby(level=0)}
    CONSTANTS_FILE.write_text(json.dumps(json.loads(CONSTANTS_FILE.read_text()) | constants, indent=1) + "\n")
    ranks = seen.groupby("family").apply(lambda own: own.predicted.corr(own.gap, method="spearman"))
    return f"Wrote {CONSTANTS_FILE.name}.\n\n{markdown(ranks.to_frame('Spearman of predicted and observed gaps'))}"
