"""Many disjoint samples of one real table, which stand for repeated studies of one population.

The forecast is fitted on CALIBRATION and reported on REPORT. No table is in both.
"""

import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from benchmarks import tables
from benchmarks.scoring import unseen_score
from benchmarks.tables import C, R, S, Source

SIZES = (60, 150, 400, 1000)
STUDIES, _FEWEST_STUDIES, _FEWEST_OF_A_KIND = 5, 4, 8
_MOST_UNSEEN, _MOST_ROWS, LARGE = 1500, 6000, 2000
_LOAN_LEAKS = "emp_title state installment grade sub_grade balance paid_total paid_principal paid_interest loan_status"

CALIBRATION = (
    *tables.CALIBRATION,
    Source("hotel_rate", "modeldata/hotel_rates", R, 0, "avg_price_per_room", "arrival_date agent company country"),
    Source("chemistry_grade", "mlmRev/Chem97", R, 0, "score", "lea school student gcsecnt"),
    Source("loan_rate", "openintro/loans_full_schema", R, 0, "interest_rate", _LOAN_LEAKS),
    Source("rainfall", "crch/RainIbk", R, 0, "rain"),
    Source("angiography", "SurvSet/acath", S, 0),
    Source("divorce", "SurvSet/divorce", S, 0),
)
REPORT = (
    *tables.REPORT,
    Source("crash_death", "DAAG/nassCDS", C, 0, "dead", "weight injSeverity caseid"),
    Source("bad_loan", "modeldata/lending_club", C, 0, "Class"),
    Source("cell_segmentation", "modeldata/cells", C, 0, "class", "case"),
    Source("grant", "modeldata/grants_other", C, 0, "class"),
    Source("hours_worked", "Ecdat/HI", R, 0, "whrswk", "wght"),
    Source("support", "SurvSet/support2", S, 0, drop="num_surv2m num_surv6m fac_dnr fac_sfdm2"),
    Source("framingham", "SurvSet/Framingham", S, 0),
)


@cache
def _shuffled(source: Source) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to train on, and those that no study sees."""
    frame = source.load().sample(frac=1, random_state=zlib.crc32(source.name.encode())).reset_index(drop=True)
    unseen = min(_MOST_UNSEEN, len(frame) // 4)
    return frame.iloc[unseen:], frame.iloc[:unseen]


@dataclass(frozen=True)
class Cohort:
    """A table and a sample size."""

    source: Source
    rows: int

    @property
    def name(self) -> str:
        return f"{self.source.name}-{self.rows}"

    @property
    def unseen(self) -> pd.DataFrame:
        return _shuffled(self.source)[1]

    def samples(self, most: int = STUDIES) -> list[pd.DataFrame]:
        pool = _shuffled(self.source)[0]
        return [pool.iloc[at * self.rows :][: self.rows] for at in range(min(most, len(pool) // self.rows))]

    @property
    def spec(self) -> dict:
        """Every study of a survival table is asked about one horizon: the median time of its events."""
        pool, task = _shuffled(self.source)[0], self.source.task
        horizon = {"horizons": [float(f"{pool.time[pool.event > 0].median():.3g}")]} if task == S else {}
        # A guard that fired in only some samples would change the procedure between them.
        return {"task": task, **self.source.outcome, **horizon, "trusted": list(pool.columns)}

    @property
    def rarest(self) -> float:
        """The share of the rarest class or of events; 1 for regression."""
        pool = _shuffled(self.source)[0]
        if self.source.task == R:
            return 1.0
        return float(pool.event.mean() if self.source.task == S else pool[self.source.target].value_counts(True).min())

    def plan(self, features: int, attainable: float | None = None) -> dict:
        """The spec with no data of a researcher who knows the population."""
        task, expected = self.source.task, {"rows": self.rows, "features": features}
        expected |= {} if task == R else {"prevalence": self.rarest}
        expected |= {"classes": int(_shuffled(self.source)[0][self.source.target].nunique())} if task == C else {}
        expected |= {"r2" if task == R else "auc": min(attainable, 0.999)} if attainable else {}
        return {"task": task, "expected": expected}

    def score(self, predicted: pd.DataFrame) -> float:
        return unseen_score(self.source.task, self.source.outcome, self.unseen, predicted)

    def in_units(self, predicted: pd.DataFrame) -> np.ndarray:
        """(rows, columns) of what ε is about: risks, or the outcome in its standard deviations."""
        if self.source.task == R:
            return predicted[["prediction"]].to_numpy() / _shuffled(self.source)[0][self.source.target].std()
        return predicted.filter(regex="^(p|risk)_").sort_index(axis=1).to_numpy()


def cohorts(sources: tuple[Source, ...]) -> list[Cohort]:
    """Each table at each size for which it holds enough studies, with enough of its rarest outcome."""
    every = (Cohort(source, rows) for source in sources for rows in SIZES)
    return [c for c in every if len(c.samples()) >= _FEWEST_STUDIES and c.rows * c.rarest >= _FEWEST_OF_A_KIND]


def whole(source: Source) -> Cohort:
    """The table at its full size, which shows the attainable score."""
    return Cohort(source, min(len(_shuffled(source)[0]), _MOST_ROWS))


def distances(predictions: np.ndarray) -> np.ndarray:
    """Each study's root-mean-square distance from the average of all, given (studies, rows, columns).

    The average of k studies holds a k-th of each, which the factor undoes.
    """
    count = len(predictions)
    return np.sqrt(np.square(predictions - predictions.mean(axis=0)).mean(axis=(1, 2)) * count / (count - 1))
