"""Choices made on the calibration tables: each formula's constant C, and the default engine."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import runs, tables
from benchmarks.summaries import paired

# Below this a gap is mostly sampling noise; above it, it saturates towards 1.
INFORMATIVE_GAPS = (0.02, 0.7)


def gaps(measured: pd.DataFrame) -> pd.DataFrame:
    """A row for each validated candidate of each run."""
    rows = [(name, run.task, run.m, *gap) for name, run in measured.iterrows() for gap in run.gaps]
    return pd.DataFrame(rows, columns=["run", "task", "m", "family", "reduced", "capacity", "epsilon", "gap"])


def calibrate(work: Path, count: int) -> str:
    """Rewrite the built-in constants so that the median of ε²/gap is 1 for each family and task."""
    from advisor_plugins.families.declaring import CONSTANTS_FILE

    draws = tables.draws(tables.CALIBRATION, count, work)
    by_engine = {
        name: runs.variant(f"calibration-{name}", draws, work, {"engine": name})
        for name in ("optuna", "pymoo", "random")
    }
    seen = gaps(pd.concat(by_engine.values()))
    seen = seen[seen.gap.between(*INFORMATIVE_GAPS) & ~seen.reduced]
    fitted = ((seen.capacity + math.log(20)) / (seen.m * seen.gap)).groupby([seen.family, seen.task]).median()
    constants = {family: own.droplevel(0).round(2).to_dict() for family, own in fitted.groupby(level=0)}
    CONSTANTS_FILE.write_text(json.dumps(constants, indent=1) + "\n")
    chance = by_engine.pop("random")
    lines = [
        f"{name} minus random: unseen score {paired(each.score - chance.score)}; "
        f"ln of best validated loss {paired(np.log(each.best_loss / chance.best_loss))}"
        for name, each in by_engine.items()
    ]
    return "\n".join([f"Wrote {CONSTANTS_FILE.name}.", *lines])
