"""Exponential, Weibull, log-logistic and log-normal survival models with a ridge penalty.

Each says that z = shape * ln(t) + b.x + c has a fixed distribution, and its likelihood is concave in (shape, b, c).
"""

from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np

from advisor.plugin import Array, Arrays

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

    def states(self, X: Array, y: Array, values: Sequence[float]) -> Iterable[Arrays]:
        event, positive = y["event"].astype(float), y["time"][y["time"] > 0]
        floor, unit = positive.min() / 2, positive.mean()  # a time of 0 has no logarithm
        spectrum, axes, components = decompose(X)
        design = np.column_stack([np.log(np.maximum(y["time"], floor) / unit), np.ones(len(X)), components])
        coef = self._newton(design[:, :2], event, np.array([1.0, np.log(event.mean())]), 0.0)
        information = self.terms(design[:, :2] @ coef, event)[2].mean()
        coef = np.append(coef, np.zeros(len(spectrum)))
        for df in values:
            coef = self._newton(design, event, coef, information * penalty_for(df, spectrum))
            yield {"time": np.array([floor, unit, coef[0]]), "intercept": coef[1:2], "coef": axes @ coef[2:]}

    def _newton(self, design: Array, event: Array, coef: Array, penalty: float) -> Array:
        ridge, events = np.append([1e-6, 1e-6], np.full(len(coef) - 2, penalty)), event.sum()
        free = slice(0 if self.free_shape else 1, None)

        def objective(at: Array) -> float:
            if at[0] <= 0:
                return np.inf
            return float(self.terms(design @ at, event)[0].sum() - events * np.log(at[0]) + ridge @ at**2 / 2)

        value = objective(coef)
        for _ in range(50):
            _, first, second = self.terms(design @ coef, event)
            gradient, hessian = first @ design + ridge * coef, (design.T * second) @ design + np.diag(ridge)
            gradient[0] -= events / coef[0]
            hessian[0, 0] += events / coef[0] ** 2
            step = np.zeros(len(coef))
            step[free] = np.linalg.solve(hessian[free, free], gradient[free])
            while not (trial := objective(coef - step)) <= value and np.abs(step).max() > 1e-12:
                step /= 2
            coef, gain, value = coef - step, value - trial, trial
            if gain < 1e-2:  # convergence is quadratic, so the next step would gain about 1e-4
                break
        return coef

    def predict_survival(self, X: Array, times: Array) -> Array:
        floor, unit, shape = self.state["time"]
        location = X @ self.state["coef"] + self.state["intercept"]
        return self.survival(location[:, None] + shape * np.log(np.maximum(times, floor) / unit))


class Exponential(Weibull):
    free_shape = False


class LogLogistic(Weibull):
    def survival(self, z: Array) -> Array:
        return np.exp(-np.logaddexp(0, z))

    def terms(self, z: Array, event: Array) -> tuple[Array, Array, Array]:
        softplus = np.logaddexp(0, z)
        failed = np.exp(z - softplus)
        return (1 + event) * softplus - event * z, (1 + event) * failed - event, (1 + event) * failed * (1 - failed)


class LogNormal(Weibull):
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
