"""How a new cohort's patients differ from those that a model was trained on (Debray et al. 2015)."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from advisor.plugin import Array, Variable
from advisor.results.new_data import CaseMix
from advisor.results.run import CohortSummary, ColumnSummary

_MOST_ROWS, _FEWEST_ROWS = 100, 10


def _difference(old: tuple[float, float], new: tuple[float, float]) -> float | None:
    """Of two means, each given with its SD."""
    pooled = math.sqrt((old[1] ** 2 + new[1] ** 2) / 2)
    return (new[0] - old[0]) / pooled if pooled else None


def _numbers(name: str, old: tuple[float, float], new: tuple[float, float]) -> CaseMix:
    training, here = (f"{mean:.4g} ± {sd:.3g}" for mean, sd in (old, new))
    spread = new[1] / old[1] if old[1] else None
    return CaseMix(name=name, training=training, here=here, difference=_difference(old, new), spread=spread)


def _shares(name: str, old: float, new: float) -> CaseMix:
    difference = _difference(*((share, math.sqrt(share * (1 - share))) for share in (old, new)))
    return CaseMix(name=name, training=f"{old:.1%}", here=f"{new:.1%}", difference=difference)


def _column(old: ColumnSummary, new: ColumnSummary, rows: tuple[int, int], variable: Variable) -> Iterator[CaseMix]:
    if old.levels is not None and new.levels is not None:
        present = max(rows[0] - old.missing, 1), max(rows[1] - new.missing, 1)
        # A level that is too rare to show here is left out, and one that nobody has is not.
        levels = [each for each in old.levels if each in new.levels or not new.rare]
        for level in levels[len(old.levels) == len(levels) == 2 :]:
            yield _shares(
                f"{old.name} = {level}", old.levels[level] / present[0], new.levels.get(level, 0) / present[1]
            )
    elif old.quartiles and new.mean is not None and new.sd is not None:
        # The first release kept quantiles, and no mean.
        mean = float(variable.at(np.linspace(0.025, 0.975, 20)).mean()) if old.mean is None else old.mean
        yield _numbers(old.name, (mean, variable.sd if old.sd is None else old.sd), (new.mean, new.sd))
    if old.missing or new.missing:
        yield _shares(f"{old.name} missing", old.missing / rows[0], new.missing / rows[1])


def case_mix(training: CohortSummary, here: CohortSummary, variables: Sequence[Variable]) -> list[CaseMix]:
    """The columns that differ most first."""
    if here.rows < _FEWEST_ROWS:
        return []
    columns = zip(training.columns, here.columns, variables, strict=False)
    found = [own for old, new, each in columns for own in _column(old, new, (training.rows, here.rows), each)]
    return sorted(found, key=lambda each: -abs(each.difference or 0))[:_MOST_ROWS]


def predictions_mix(name: str, training: Array, here: Array) -> list[CaseMix]:
    """The same for a column of predictions. A narrower spread alone lowers a model's discrimination."""
    if min(len(training), len(here)) < _FEWEST_ROWS:
        return []
    return [_numbers(f"predicted {name}", (training.mean(), training.std()), (here.mean(), here.std()))]
