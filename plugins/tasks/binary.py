"""Statistics of predicted probabilities for a yes-or-no outcome. Each is NaN where it does not exist."""

import math

import numpy as np

from advisor.plugin import Array

# Bounds the loss of a model that gives a probability of exactly 0.
SMALLEST_PROBABILITY = 1e-4


def auc(positive: Array, score: Array, weights: Array | None = None) -> float:
    """The area under the ROC curve: P(score⁺ > score⁻) + ½ P(score⁺ = score⁻) (Hanley and McNeil 1982).

    `positive` marks the positive rows. A pair of rows counts with the product of their `weights`.

    >>> auc(np.array([True, False, True, False]), np.array([0.9, 0.5, 0.5, 0.1]))
    0.875
    """
    if positive.all() or not positive.any():
        return math.nan
    order = np.argsort(score[~positive])
    negatives, positives = score[~positive][order], score[positive]
    below, up_to = negatives.searchsorted(positives, "left"), negatives.searchsorted(positives, "right")
    if weights is None:
        return float((below + up_to).mean() / (2 * len(negatives)))
    mass = np.append(0, weights[~positive][order].cumsum())
    return float(np.average(mass[below] + mass[up_to], weights=weights[positive]) / (2 * mass[-1]))


def log_loss(probability: Array) -> Array:
    """−ln p for the `probability` given to what happened (Good 1952), with p no less than 1e-4."""
    return -np.log(np.maximum(probability, SMALLEST_PROBABILITY))


def calibration(positive: Array, probability: Array, weights: Array | None = None) -> tuple[float, float]:
    """Cox's (1958) calibration slope and intercept of `probability` for the `positive` rows.

    The slope is b in the unpenalised fit logit P(y=1) = a + b logit(p), and the intercept is a when b is held at 1.
    """
    clipped = np.clip(probability, SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
    logit, ones = np.log(clipped / (1 - clipped)), np.ones(len(positive))
    weights = ones if weights is None else weights
    slope = 1 + logistic_fit(np.array([ones, logit]), positive, weights, logit)[1]  # starting from b = 1 saves steps
    return float(slope), float(logistic_fit(ones[None], positive, weights, logit)[0])


def logistic_fit(design: Array, target: Array, weights: Array, offset: Array | float) -> Array:
    """Newton's method on a (terms, rows) design. NaN if there is no finite solution, as with separated classes."""
    coefficients = np.zeros(len(design))
    for _ in range(30):
        fitted = 0.5 + 0.5 * np.tanh((coefficients @ design + offset) / 2)
        try:
            curvature = (design * (weights * fitted * (1 - fitted))) @ design.T
            step = np.linalg.solve(curvature, design @ (weights * (target - fitted)))
        except np.linalg.LinAlgError:
            break
        size = np.abs(step).max()
        coefficients += step / max(1.0, size / 2)
        if size < 1e-4:
            return coefficients
    return np.full(len(design), np.nan)
