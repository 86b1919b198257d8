"""Exponential, Weibull, log-logistic and log-normal survival models with a ridge penalty.

Each says that z = shape * ln(t) + b.x + c has a fixed distribution, and its likelihood is concave in (shape, b, c).
Delayed entry takes away the likelihood of a censoring at that time, which can spoil the concavity.
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from advisor.plugin import Array, Arrays, LinearForm, Outcome

from ..capacity.spectra import decompose, penalty_for
from .model import PathModel


class Weibull(PathModel):
    path = "df"
    free_shape: ClassVar[bool] = True

    def survival(self, z: Array) -> Array:
        return np.exp(-np.exp(np.minimum(z, 30)))

    def terms(self, z: Array, event: Array) -> tuple[Array, Array, Array]:
        """Each row's negative log-likelihood in z, and its first two derivatives."""
        hazard = np.exp(np.minimum(z, 30))
        return hazard - event * z, hazard - event, hazard

    def states(self, X: Array, y: Outcome, values: Sequence[float]) -> Iterable[Arrays]:
        time, late = y.values["time"], np.empty(0, int) if y.entry is None else np.flatnonzero(y.entry)
        floor, unit = time[time > 0].min() / 2, time[time > 0].mean()  # a time of 0 has no logarithm
        spectrum, axes, components = decompose(X)
        rows, time = np.append(np.arange(len(X)), late), time if y.entry is None else np.append(time, y.entry[late])
        design = np.column_stack([np.log(np.maximum(time, floor) / unit), np.ones(len(rows)), components[rows]])
        event, weight = np.pad(y.values["event"] * 1.0, (0, len(late))), y.relative_weight[rows]
        weight[len(X) :] *= -1
        coef = self._newton(design[:, :2], event, weight, np.array([1.0, np.log(event @ weight / len(X))]), 0.0)
        information = max(weight @ self.terms(design[:, :2] @ coef, event)[2] / len(X), 1e-3)
        coef = np.append(coef, np.zeros(len(spectrum)))
        for df in values:
            coef = self._newton(design, event, weight, coef, information * penalty_for(df, spectrum))
            yield {"time": np.array([floor, unit, coef[0]]), "intercept": coef[1:2], "coef": axes @ coef[2:]}

    def _newton(self, design: Array, event: Array, weight: Array, coef: Array, penalty: float) -> Array:
        ridge, events = np.append([1e-6, 1e-6], np.full(len(coef) - 2, penalty)), event @ weight
        free = slice(0 if self.free_shape else 1, None)

        def objective(at: Array) -> float:
            if at[0] <= 0 or (weight.min() < 0 and (design @ at).max() > 29):
                return np.inf
            return float(weight @ self.terms(design @ at, event)[0] - events * np.log(at[0]) + ridge @ at**2 / 2)

        value = objective(coef)
        for _ in range(50):
            _, first, second = self.terms(design @ coef, event)
            gradient = (weight * first) @ design + ridge * coef
            hessian = (design.T * (weight * second)) @ design + np.diag(ridge)
            gradient[0] -= events / coef[0]
            hessian[0, 0] += events / coef[0] ** 2
            if weight.min() < 0:
                bends, directions = np.linalg.eigh(hessian)
                hessian = (directions * np.abs(bends)) @ directions.T
            step = np.zeros(len(coef))
            step[free] = np.linalg.solve(hessian[free, free], gradient[free])
            while not (trial := objective(coef - step)) <= value and np.abs(step).max() > 1e-12:
                step /= 2
            coef, gain, value = coef - step, value - trial, trial
            if gain < 1e-2:  # convergence is quadratic, so the next step would gain about 1e-4
                break
        return coef

    def additive_scores(self, X: Array) -> Array:
        return X @ self.state["coef"][:, None]

    def predict_survival(self, X: Array, times: Array) -> Array:
        floor, unit, shape = self.state["time"]
        location = X @ self.state["coef"] + self.state["intercept"]
        return self.survival(location[:, None] + shape * np.log(np.maximum(times, floor) / unit))


class Exponential(Weibull):
    free_shape = False


class LogLogistic(Weibull):
    form = LinearForm(
        ["log odds ratio"],
        "S(t) = 1 / (1 + exp(score) × (1 / S₀(t) − 1))",
        name="log-logistic model",
        effect="odds ratio",
    )

    def survival(self, z: Array) -> Array:
        return np.exp(-np.logaddexp(0, z))

    def terms(self, z: Array, event: Array) -> tuple[Array, Array, Array]:
        softplus = np.logaddexp(0, z)
        failed = np.exp(z - softplus)
        return (1 + event) * softplus - event * z, (1 + event) * failed - event, (1 + event) * failed * (1 - failed)


class LogNormal(Weibull):
    form = LinearForm(["probit"], "S(t) = Φ(Φ⁻¹(S₀(t)) − score)", name="log-normal model", effect="change in probit")

    def survival(self, z: Array) -> Array:
        from scipy.special import ndtr

        return ndtr(-z)

    def terms(self, z: Array, event: Array) -> tuple[Array, Array, Array]:
        from scipy.special import log_ndtr

        log_survival = log_ndtr(-z)
        hazard = np.exp(-(z**2) / 2 - log_survival) / np.sqrt(2 * np.pi)
        seen = event > 0
        return (
            np.where(seen, z**2 / 2, -log_survival),
            np.where(seen, z, hazard),
            np.where(seen, 1, hazard * (hazard - z)),
        )
