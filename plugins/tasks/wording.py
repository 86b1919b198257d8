"""Phrases and tables that the tasks share."""

import math
from collections.abc import Mapping

from advisor.plugin import Estimate, Json, Place

_SLIGHT, _VAGUE = 1.1, 1.5
"""A ratio within the first factor of 1 is a slight departure; an interval that reaches the second rules out little."""


def interval(figure: Estimate, digits: int = 2) -> str:
    if figure.value is None:
        return "not estimable"
    ends = "" if figure.low is None else f" ({figure.low:.{digits}f} to {figure.high:.{digits}f})"
    return f"{figure.value:.{digits}f}{ends}"


def departure(ratio: Estimate, below: str, above: str) -> str | None:
    """What to say if a ratio's interval excludes 1. Each text has `{}` where "slightly " may go."""
    if ratio.value is None or ratio.low is None or ratio.high is None or ratio.low <= 1 <= ratio.high:
        return None
    slight = ratio.low > 1 / _SLIGHT**2 and ratio.high < _SLIGHT**2 and 1 / _SLIGHT < ratio.value < _SLIGHT
    return (below if ratio.high < 1 else above).replace("{}", "slightly " * slight)


def risk_departure(ratio: Estimate, when: str = "") -> str | None:
    return departure(ratio, f"predicted risks{when} are {{}}too high", f"predicted risks{when} are {{}}too low")


def calibration_advice(level: str, ratios: list[Estimate], faults: list[str | None], slope: Estimate) -> str:
    """The verdict on calibration: `level` states how observed and expected compare, and `faults` what is amiss."""
    spread = departure(slope, "predictions are {}too extreme", "predictions are {}too cautious")
    if slope.high is not None and slope.high <= 0:
        spread = "predictions point the wrong way"
    found = [each for each in (*faults, spread) if each]
    vague = any((each.low or 0) < 1 / _VAGUE or (each.high or 0) > _VAGUE for each in (*ratios, slope))
    clear = "too few patients to tell whether it is calibrated" if vague else "no clear sign of miscalibration"
    return f"Calibration: {level}, and slope {interval(slope)}, where 1 is ideal: {', and '.join(found) or clear}."


RATES = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV", "npv": "NPV"}
_LABELS = {
    "auc": "AUC",
    "brier": "Brier score",
    "observed_risk": "observed risk",
    "predicted_risk": "mean predicted risk",
    "observed_over_expected": "observed over expected",
    "slope": "calibration slope",
    "calibration_slope": "calibration slope",
    "intercept": "calibration intercept",
    "ici": "integrated calibration index",
    **RATES,
    "net_benefit": "net benefit",
}
_SMALL = ("brier", "observed_risk", "predicted_risk", "ici", "net_benefit")
_MOST_EVENTS = 6


def digits_for(figure: Estimate) -> int:
    """The decimals that show two digits of its interval's width."""
    return max(0, 1 - math.floor(math.log10((figure.high or 0) - (figure.low or 0) or 1)))


def rates(estimates: Mapping[Place, Estimate], *section: str) -> str:
    return ", ".join(f"{label} {interval(estimates[*section, name])}" for name, label in RATES.items())


def table_of(title: str, estimates: Mapping[Place, Estimate], sections: Mapping[str, Place], digits: int = 0) -> Json:
    """A row for each statistic, and a column for each section of the result."""
    rows = [
        [label, *(interval(estimates[*at, name], max(2 + (name in _SMALL), digits)) for at in sections.values())]
        for name, label in _LABELS.items()
        if all((*at, name) in estimates for at in sections.values())
        and any(estimates[*at, name].value is not None for at in sections.values())
    ]
    return {"title": title, "rows": [["measure", *sections], *rows]}


def net_benefit_table(estimates: Mapping[Place, Estimate], event: str) -> Json:
    """`event` has `{}` where each one's name goes."""
    places = [place[:-1] for place in estimates if place[0] == "net_benefit" and place[-1] == "model"]
    shown = list(dict.fromkeys(name for _, name, _ in places))[:_MOST_EVENTS]
    rows = [
        [
            event.replace("{}", at[1]),
            f"{float(at[2]):.0%}",
            *(interval(estimates[*at, each], 3) for each in ("model", "treat_all")),
        ]
        for at in places
        if at[1] in shown
    ]
    header = ["event", "threshold", "acting on the model", "treating all"]
    return {
        "title": "Net benefit (95% interval), in true positives a patient; treating none has 0",
        "rows": [header, *rows],
    }
