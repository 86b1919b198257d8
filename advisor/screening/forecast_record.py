"""The forecast as it stands in a result."""

import numpy as np

from advisor.plugin import Json, rounded
from advisor.results.screen import AtDelta, AtRows, Attainable, Forecast, Requirements, Shortfall
from advisor.screening.adaptations import steps
from advisor.screening.forecast import FEWEST_ROWS, Outlook, features_afforded, rows_needed, with_extracted
from advisor.screening.screen import Screen

_DELTAS, _POINTS, _MOST_CALIBRATED = (0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5), 14, 2000


def figures(outlook: Outlook, delta: float) -> Json:
    """The fields of a `ModelForecast`."""
    value, high = outlook.shortfall(), outlook.shortfall(delta)
    shortfall = None if value is None or high is None else Shortfall(value=value, high=high)
    return {"epsilon": outlook.distance.epsilon(delta), "typical": outlook.distance.typical, "shortfall": shortfall}


def forecast_record(screen: Screen) -> Forecast | None:
    if not (outlook := screen.forecast):
        return None
    rules, forecaster, rows, distance = screen.rules, screen.forecaster, screen.counts["rows"], outlook.distance
    situation, needed, required = with_extracted(screen.families, rules), None, None
    if rules.epsilon or rules.shortfall:
        needed = rows_needed(forecaster, situation, rows, rules)
        required = Requirements(
            epsilon=rules.epsilon,
            shortfall=rules.shortfall,
            met=screen.has_survivors and outlook.meets(rules),
            features=None if rules.profile.shapes else features_afforded(forecaster, situation, rules),
        )
    marks: list[int] = [rows, needed or rows, screen.minimum_sample.get("n") or rows]
    span = np.geomspace(max(min(marks) / 3, min(FEWEST_ROWS, rows)), 3 * max(marks), _POINTS)
    sizes = sorted({rows, *(round(rounded(each)) for each in span)})
    label, signal = next(iter(screen.task.Scorer.metrics.values())).label, situation.signal
    return Forecast(
        **figures(outlook, rules.delta),
        delta=rules.delta,
        rate=distance.rate(rules.delta),
        rows_needed=needed,
        requirements=required,
        predicts=screen.task.Sampler.predicts,
        unit=screen.task.Sampler.unit,
        attainable=signal and Attainable(label=label, score=signal.score, assumed=signal.assumed),
        extrapolated=bool(rules.profile.shapes) or max(rows, needed or 0) > _MOST_CALIBRATED,
        by_delta=[
            AtDelta(delta=each, epsilon=distance.epsilon(each), rate=distance.rate(each))
            for each in sorted({*_DELTAS, rules.delta})
        ],
        by_rows=[AtRows(rows=n, **figures(forecaster.at(situation.grown(n / rows)), rules.delta)) for n in sizes],
        steps=steps(screen),
    )
