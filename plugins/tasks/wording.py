"""Phrases that the tasks' advice shares."""

from advisor.plugin import Json


def interval(figure: Json, digits: int = 2) -> str:
    if figure["value"] is None:
        return "not estimable"
    ends = "" if figure["low"] is None else f" ({figure['low']:.{digits}f} to {figure['high']:.{digits}f})"
    return f"{figure['value']:.{digits}f}{ends}"


def calibration_advice(record: Json) -> str:
    slope = record["calibration"]["slope"]
    if slope["value"] is None or slope["low"] is None:
        return "Calibration cannot be estimated from these rows."
    reading = "no clear sign of miscalibration"
    if not slope["low"] <= 1 <= slope["high"]:
        reading = "predictions are too extreme" if slope["high"] < 1 else "predictions are too cautious"
    return f"Calibration slope {interval(slope)}, where 1 is ideal: {reading}."
