"""Phrases that the tasks' advice shares."""

from advisor.plugin import Estimate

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
