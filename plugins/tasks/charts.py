"""Pictures of held-out predictions, as plain data. Every point stands for a group of rows or a fixed threshold."""

from collections.abc import Mapping

import numpy as np

from advisor.plugin import FEWEST_TO_SHOW, Array, Json

from ..common.curves import competing, incidence
from . import binary, censored

_MOST_BINS, _ROWS_A_BIN = 10, 15
Classes = Mapping[str, tuple[Array, Array]]
"""For each class, which rows have it and its predicted probability."""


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


def roc(classes: Classes) -> Json:
    rates, series = np.linspace(0, 1, 51), []
    for label, (positive, p) in classes.items():
        if not positive.all():
            found = (p[positive] > np.quantile(p[~positive], 1 - rates[:-1], method="higher")[:, None]).mean(axis=1)
            series.append(_series(label, np.append(0, rates), [0, *found, 1]))
    return {
        "title": "ROC curve",
        "x": "1 − specificity",
        "y": "sensitivity",
        "caption": "The nearer the top left corner, the better the model orders patients.",
        "series": [*series, _series("chance", [0, 1], [0, 1], "guide")],
    }


def calibration(classes: Classes, patients: Array) -> Json:
    series = []
    for label, (positive, p) in classes.items():
        bins = _bins(p, patients)
        series.append(
            _series(label, [p[rows].mean() for rows in bins], [positive[rows].mean() for rows in bins], "marked")
        )
    return {
        "title": "Calibration",
        "x": "predicted probability",
        "y": "observed share",
        "caption": "Each point is a group of patients with similar predictions. On the diagonal they came true.",
        "series": [*series, _series("ideal", [0, 1], [0, 1], "guide")],
    }


def decision_curve(positive: Array, p: Array) -> Json:
    thresholds = np.linspace(0.02, 0.9, 45)
    model, everyone = (
        np.array([binary.net_benefit(positive, each, t) for t in thresholds]) for each in (p, np.ones(len(p)))
    )
    floor = -0.2 * positive.mean()
    return {
        "title": "Decision curve",
        "x": "threshold probability",
        "y": "net benefit",
        "caption": "Acting on the model helps where its curve is above both others, at this sample's prevalence.",
        "series": [
            _series("model", thresholds, np.where(model > floor, model, np.nan)),
            _series("treat all", thresholds, np.where(everyone > floor, everyone, np.nan), "dashed"),
            _series("treat none", [0, 0.9], [0, 0], "guide"),
        ],
    }


def residuals(y: Array, predicted: Array, patients: Array) -> list[Json]:
    bins, errors = _bins(predicted, patients), y - predicted
    centres, observed = ([each[rows].mean() for rows in bins] for each in (predicted, y))
    low, middle, high = np.array([np.quantile(errors[rows], [0.1, 0.5, 0.9]) for rows in bins]).T
    ends = [centres[0], centres[-1]]
    return [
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
        {
            "title": "Calibration",
            "x": "predicted value",
            "y": "observed mean",
            "caption": "Each point is a group of patients with similar predictions. On the diagonal they came true.",
            "series": [_series("model", centres, observed, "marked"), _series("ideal", ends, ends, "guide")],
        },
    ]


def risk_groups(y: Array, risk: Array, curves: Array, grid: Array, patients: Array) -> Json:
    times, series, as_risk = np.linspace(0, grid[-1], 41), [], competing(y).any()
    bins = _bins(risk, patients, 3)
    looks = [[(0, "all")], [(2, "low risk"), (1, "high risk")], [(2, "low risk"), (0, "middle"), (1, "high risk")]]
    for (colour, name), rows in zip(looks[len(bins) - 1], bins, strict=True):
        observed = np.where(times <= y["time"][rows].max(), incidence(y[rows]).at(times), np.nan)
        predicted = 1 - curves[rows].mean(axis=0)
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
