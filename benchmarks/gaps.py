"""Choices made on the calibration tables: each formula's constant C, and the default engine."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from advisor.screening.pac import implied_constant
from benchmarks import runs, tables
from benchmarks.summaries import paired


def gaps(measured: pd.DataFrame) -> pd.DataFrame:
    """A row for each validated candidate of each run."""
    rows = [(name, run.task, run.m, *gap) for name, run in measured.iterrows() for gap in run.gaps]
    return pd.DataFrame(rows, columns=["run", "task", "m", "family", "reduced", "capacity", "predicted", "gap"])


def gap_constants(work: Path, count: int = 2) -> str:
    """Rewrite the built-in constants so that predicted gaps are centred on observed ones, for each family and task."""
    from advisor_plugins.families.spaces import CONSTANTS_FILE

    draws = tables.draws(tables.CALIBRATION, count, work)
    by_engine = {
        name: runs.variant(f"calibration-{name}", draws, work, {"engine": name})
        for name in ("optuna", "pymoo", "random")
    }
    seen = gaps(pd.concat(by_engine.values()))
    seen = seen[seen.gap > 0]
    fitted = seen.groupby(["family", "task"]).apply(lambda own: implied_constant(own.capacity, own.m, own.gap))
    constants = {family: own.droplevel(0).round(2).to_dict() for family, own in fitted.groupby(level=0)}
    CONSTANTS_FILE.write_text(json.dumps(json.loads(CONSTANTS_FILE.read_text()) | constants, indent=1) + "\n")
    chance = by_engine.pop("random")
    lines = [
        f"{name} minus random: unseen score {paired(each.score - chance.score)}; "
        f"ln of best validated loss {paired(np.log(each.best_loss / chance.best_loss))}"
        for name, each in by_engine.items()
    ]
    return "\n".join([f"Wrote {CONSTANTS_FILE.name}.", *lines])
