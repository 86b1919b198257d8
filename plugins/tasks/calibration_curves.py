"""The smooth calibration curve, its band, and the integrated calibration index (Austin and Steyerberg 2019)."""

from dataclasses import dataclass

import numpy as np

from advisor.plugin import Array, Estimate, effective_rows, natural_spline, spline_knots

from . import binary

_FEWEST_FOR_A_BEND, _FEWEST_FOR_TWO, _DRAWS, _MOST_POINTS = 15, 100, 200, 500
"""The first two count the rarer of events and non-events."""


def _logit(risk: Array) -> Array:
    clipped = np.clip(risk, binary.SMALLEST_PROBABILITY, 1 - binary.SMALLEST_PROBABILITY)
    return np.log(clipped / (1 - clipped))


@dataclass(frozen=True)
class Curve:
    """The outcome regressed on a restricted cubic spline of its prediction: logistically if that `is_risk`."""

    is_risk: bool
    knots: Array
    coef: Array
    root: Array
    """Of the sandwich covariance over patients."""

    @classmethod
    def fit(cls, outcome: Array, predicted: Array, weight: Array, patient: Array) -> "Curve | None":
        """None if the predictions are all alike, or part the events perfectly from the rest."""
        is_risk, known = outcome.dtype == bool, weight > 0
        outcome, weight, patient = outcome[known], weight[known], patient[known]
        x = _logit(predicted[known]) if is_risk else predicted[known]
        kinds = (outcome, ~outcome) if is_risk else (slice(None),)
        if (
            (size := min(effective_rows(weight[rows]) for rows in kinds)) < 2
            or len(x) < 10
            or np.ptp(x) <= 1e-9 * np.abs(x).max()
        ):
            return None
        knots = spline_knots(x, 3 if size < _FEWEST_FOR_TWO else 4)
        for own in (knots[: len(knots) * (size >= _FEWEST_FOR_A_BEND)], knots[:0]):
            design = np.insert(natural_spline(x, own), 0, 1.0, axis=1)
            if is_risk:
                coef = binary.logistic_fit(design.T, outcome, weight, 0.0)
            else:
                coef = np.linalg.lstsq(design * weight[:, None] ** 0.5, outcome * weight**0.5)[0]
            if np.isfinite(coef).all():
                fitted = _mean(design @ coef, is_risk)
                bread = np.linalg.pinv((design.T * weight * (fitted * (1 - fitted) if is_risk else 1)) @ design)
                pulls = np.array([np.bincount(patient, each * weight * (outcome - fitted)) for each in design.T])
                patients = len(np.unique(patient))
                root = np.linalg.qr((bread @ pulls).T, mode="r") * (patients / max(patients - 2 * len(coef), 1)) ** 0.5
                return cls(is_risk, own, coef, root)
        return None

    def _design(self, predicted: Array) -> Array:
        return np.insert(natural_spline(_logit(predicted) if self.is_risk else predicted, self.knots), 0, 1.0, axis=1)

    def at(self, predicted: Array) -> Array:
        """What is observed at these predictions, and the two ends of its 95% band, as three rows."""
        design = self._design(predicted)
        error = np.linalg.norm(design @ self.root.T, axis=1)
        return _mean(design @ self.coef + 1.96 * error * np.array([[0], [-1], [1]]), self.is_risk)

    def index(self, predicted: Array, weight: Array) -> Estimate:
        """The mean distance of the curve from the ideal line.

        Noise alone bends a curve, so the interval's lower end takes off all the distance that noise could add.
        """
        design, shares = self._design(predicted), weight / weight.sum()
        fitted = _mean(design @ self.coef, self.is_risk)
        value = float(shares @ np.abs(fitted - predicted))
        some = np.argsort(predicted, kind="stable")[:: 1 + len(predicted) // _MOST_POINTS]
        draws = self.coef + np.random.default_rng(0).normal(size=(_DRAWS, len(self.root))) @ self.root
        noise, shares = (
            _mean(draws @ design[some].T, self.is_risk) - fitted[some],
            shares[some] / (shares[some].sum() or 1),
        )
        above = 1.96 * np.std(noise * np.sign(fitted - predicted)[some] @ shares)
        return Estimate(value=value, low=max(value - np.quantile(np.abs(noise) @ shares, 0.95), 0), high=value + above)


def _mean(score: Array, is_risk: bool) -> Array:
    return 0.5 + 0.5 * np.tanh(score / 2) if is_risk else score


def calibration_index(outcome: Array, predicted: Array, weight: Array, patient: Array) -> Estimate:
    curve = Curve.fit(outcome, predicted, weight, patient)
    return curve.index(predicted, weight) if curve else Estimate(value=None, low=None, high=None)
