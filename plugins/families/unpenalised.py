"""The classical regression of an outcome on a few columns, with no shrinkage, for the intervals of effects."""

from dataclasses import replace

import numpy as np

from advisor.plugin import Array, Arrays, Context, Outcome

from .likelihood import GAUSSIAN, MULTINOMIAL, Response, in_order_of_time, mean_and_sd
from .penalised import Solver

_PENALTY = 1e-3
"""Only enough to keep a coefficient finite where a level has no events."""
_NUDGE, _MOST_BUNDLES = 1e-5, 400
_MOSTLY = 0.9
"""With more patients than this share of the rows, the few twins are coincidences."""


def unpenalised_fit(X: Array, y: Outcome, context: Context) -> Arrays:
    """The maximum-likelihood `coef` as (outputs, columns), and its `covariance` as (outputs, columns, columns).

    Among several classes each is set against the first. With weights, or several rows a patient, the covariance is
    the sandwich estimate over patients.
    """
    X, y = in_order_of_time(X - X.mean(axis=0), y, context)
    response = Response.of(y, context)
    solver = Solver(X, response)
    solver.fit(0.0, _PENALTY)
    columns, coef = solver.columns, solver.coef

    def pull(own: Response, scores: Array) -> Array:
        """The gradient by coefficient, with any cut points at their best."""
        own.settle(scores)
        return (own.slopes(scores)[0] @ columns.T).ravel()

    for _ in range(10):
        # Differences of the gradient give every likelihood's full information, risk sets and cut points included.
        scores, outputs = coef @ columns, np.eye(len(coef))[:, :, None]
        at_fit = pull(response, scores)
        moved = np.array([pull(response, scores + _NUDGE * k * column) for k in outputs for column in columns])
        information = (at_fit - moved) / _NUDGE
        inverse = np.linalg.inv((information + information.T) / 2 + _PENALTY * np.eye(coef.size))
        step = inverse @ (at_fit - _PENALTY * coef.ravel())
        coef = coef + step.reshape(coef.shape) / max(1.0, np.abs(step).max())
        if step @ at_fit < 1e-2:
            break
    scores, (_, patient) = coef @ columns, np.unique(y.patient, return_inverse=True)
    covariance, unit = inverse, mean_and_sd(y)[1] if response.kind == GAUSSIAN else 1.0
    if y.weight is not None or patient.max() + 1 < _MOSTLY * len(y):
        bundle, at_fit = (
            np.random.default_rng(0).permutation(patient.max() + 1)[patient] % _MOST_BUNDLES,
            pull(response, scores),
        )
        lighter = (replace(response, weight=response.weight * (1 - 0.01 * (bundle == at))) for at in np.unique(bundle))
        influence = np.array([at_fit - pull(each, scores) for each in lighter]) / 0.01 @ inverse
        covariance = influence.T @ influence * len(influence) / (len(influence) - 1)
    elif response.kind == GAUSSIAN:
        covariance = (
            inverse * np.square(response.target - scores).sum() / (len(y) - np.linalg.matrix_rank(columns @ columns.T))
        )
    contrasts = np.eye(len(coef)) - (response.kind == MULTINOMIAL) * np.eye(len(coef))[0]
    blocks = np.einsum("ka,aibj,kb->kij", contrasts, covariance.reshape(*coef.shape, *coef.shape), contrasts)
    return {"coef": unit * (contrasts @ coef)[:, :-1], "covariance": unit**2 * blocks[:, :-1, :-1]}
