"""Pictures of held-out predictions, as plain data. Every point stands for a group of rows or a fixed threshold."""

import math
from collections.abc import Mapping

import numpy as np

from advisor.plugin import FEWEST_TO_SHOW, Array, Json, Outcome, rounded, shared_values

from ..common.curves import competing, entries, incidence, weights
from . import censored
from .calibration_curves import Curve
from .risks import Risks

_MOST_BINS, _ROWS_A_BIN, _CURVE_POINTS, _MOST_BANDS = 10, 15, 21, 4
Events = Mapping[str, Risks]


def _series(name: str, x: Array | list[float], y: Array | list[float], style: str = "line") -> Json:
    points = np.column_stack([x, y])
    finite = points[np.isfinite(points).all(axis=1)]
    return {"name": name, "style": style, "points": [[float(f"{value:.4g}") for value in point] for point in finite]}


def _bins(values: Array, patients: Array, count: int | None = None) -> list[Array]:
    """The rows in equal groups by value: as many groups as asked for, or fewer, so that each has five patients."""
    order = np.argsort(values, kind="stable")
    for fewer in range(count or int(np.clip(len(values) // _ROWS_A_BIN, 2, _MOST_BINS)), 1, -1):
        if all(len(np.unique(patients[rows])) >= FEWEST_TO_SHOW for rows in np.array_split(order, fewer)):
            return np.array_split(order, fewer)
    return [order]


def roc(events: Events) -> Json:
    rates, series = np.linspace(0, 1, 51), []
    for label, (positive, p, weight, _) in events.items():
        if not positive.all():
            cuts = np.quantile(p[~positive], 1 - rates[:-1], method="inverted_cdf", weights=weight[~positive])
            found = np.average(p[positive] > cuts[:, None], 1, weight[positive])
            series.append(_series(label, np.append(0, rates), [0, *found, 1]))
    return {
        "title": "ROC curve",
        "x": "1 − specificity",
        "y": "sensitivity",
        "caption": "The nearer the top left corner, the better the model orders patients.",
        "series": [*series, _series("chance", [0, 1], [0, 1], "guide")],
    }


def _against_predicted(name: str, colour: int, in_full: bool, *rows: Array) -> list[Json]:
    """The smooth curve of `rows`, as `Curve.fit` takes them and, if `in_full`, its band and groups of patients."""
    outcome, predicted, weight, patient = rows
    known = np.flatnonzero(weight > 0)
    bins = [known[each] for each in _bins(predicted[known], patient[known])] if len(known) else []
    centres, means = ([np.average(each[own], weights=weight[own]) for own in bins] for each in (predicted, outcome))
    ends = shared_values(np.quantile(predicted, [[0.01], [0.99]]), predicted[:, None], patient)[:, 0]
    series = [_series("", centres, means, "dots")]
    if (curve := Curve.fit(*rows)) and np.isfinite(ends).all():
        fitted, low, high = curve.at(x := np.linspace(ends[0], ends[1], _CURVE_POINTS))
        band = _series("", np.append(x, x[::-1]), np.append(low, high[::-1]), "band")
        series = [*[band, *series] * in_full, _series(name, x, fitted)]
    return [each | {"colour": colour} for each in series]


def _calibration(title: str, x: str, y: str, series: list[Json], ends: list[float]) -> Json:
    return {
        "title": title,
        "x": x,
        "y": y,
        "caption": "On the diagonal, predictions came true. The line is a smooth fit with its 95% band, and each dot "
        "is a group of patients with similar predictions.",
        "series": [*series, _series("ideal", ends, ends, "guide")],
    }


def calibration(events: Events, title: str = "Calibration") -> Json:
    in_full = len(events) <= _MOST_BANDS
    series = [
        each for at, (name, own) in enumerate(events.items()) for each in _against_predicted(name, at, in_full, *own)
    ]
    top = max((max(point) for each in series for point in each["points"]), default=1.0)
    return _calibration(title, "predicted risk", "observed risk", series, [0, top])


def decision_curve(events: Events, title: str = "Decision curve") -> Json:
    risks = [own.observed for own in events.values()]
    last = float(np.clip(np.ceil(40 * max(risks, default=1)) / 10, 0.1, 0.9))
    thresholds, floor, series = np.linspace(0, last, 46)[1:], -0.2 * max(risks, default=0), []
    for colour, (name, own) in enumerate(events.items()):
        for everyone, label, style in ((False, "model", "line"), (True, "treat all", "dashed")):
            values = np.array([own.net_benefit(each, everyone) for each in thresholds])
            label = label if len(events) == 1 else "" if everyone else name
            series.append(
                _series(label, thresholds, np.where(values > floor, values, np.nan), style) | {"colour": colour}
            )
    return {
        "title": title,
        "x": "threshold probability",
        "y": "net benefit",
        "caption": "Acting on the model helps where its line is above treating all (dashed) and treating none.",
        "series": [*series, _series("treat none", [0, last], [0, 0], "guide")],
    }


def residuals(y: Outcome, predicted: Array) -> list[Json]:
    bins, errors, weight = _bins(predicted, y.patient), y.values - predicted, y.relative_weight
    centres = [predicted[rows].mean() for rows in bins]
    if y.weight is None:
        low, middle, high = np.array([np.quantile(errors[rows], [0.1, 0.5, 0.9]) for rows in bins]).T
    else:  # each as the mean of its neighbours, since a weighted quantile is one patient's own error
        exact = [
            np.quantile(errors[rows], [0.1, 0.5, 0.9], method="inverted_cdf", weights=weight[rows]) for rows in bins
        ]
        low, middle, high = shared_values(np.reshape(exact, (-1, 1)), errors[:, None], y.patient).reshape(-1, 3).T
    ends, series = (
        [centres[0], centres[-1]],
        _against_predicted("model", 0, True, y.values, predicted, weight, y.patient),
    )
    return [
        _calibration("Calibration", "predicted value", "observed mean", series, ends),
        {
            "title": "Residuals",
            "x": "predicted value",
            "y": "observed − predicted",
            "caption": "Patients are grouped by prediction. Eight in ten errors lie between the dashed lines.",
            "series": [
                _series("median", centres, middle, "marked"),
                _series("90th percentile", centres, high, "dashed"),
                _series("10th percentile", centres, low, "dashed"),
                _series("no error", ends, [0, 0], "guide"),
            ],
        },
    ]


def risk_groups(y: Array, risk: Array, curves: Array, grid: Array, patients: Array) -> Json:
    start = 0.0 if (entry := entries(y)) is None else rounded(entry.min(), math.floor)
    times, series, as_risk = np.linspace(start, grid[-1], 41), [], competing(y).any()
    bins = _bins(risk, patients, 3)
    looks = [[(0, "all")], [(2, "low risk"), (1, "high risk")], [(2, "low risk"), (0, "middle"), (1, "high risk")]]
    for (colour, name), rows in zip(looks[len(bins) - 1], bins, strict=True):
        observed = np.where(times <= y["time"][rows].max(), incidence(y[rows]).at(times), np.nan)
        predicted = 1 - np.average(curves[rows], 0, weights(y)[rows])
        series += [
            _series(name, times, observed if as_risk else 1 - observed, "steps") | {"colour": colour},
            _series("", grid, predicted if as_risk else 1 - predicted, "dots") | {"colour": colour},
        ]
    return {
        "title": f"{'Aalen-Johansen' if as_risk else 'Kaplan-Meier'} by risk group",
        "x": "time",
        "y": "cumulative incidence" if as_risk else "share without the event",
        "caption": "Equal groups of patients by predicted risk. Lines are what happened; dots are what was predicted.",
        "series": series,
    }


def brier(y: Array, curves: Array, grid: Array) -> Json:
    uninformed = np.broadcast_to(1 - incidence(y).at(grid), curves.shape)
    return {
        "title": "Brier score over time",
        "x": "time",
        "y": "Brier score",
        "caption": "Lower is better. The gap between the lines is what the features add.",
        "series": [
            _series("model", grid, censored.brier(y, curves, grid), "marked"),
            _series("the same risk for everyone", grid, censored.brier(y, uninformed, grid), "guide"),
        ],
    }
