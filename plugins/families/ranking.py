"""Bayesian ranking of features: a normal prior on the weights of a linear model, and a Laplace posterior."""

import numpy as np

from advisor.plugin import Array, Arrays, Context, Outcome

from ..capacity.spectra import decompose
from ..common.curves import observed, still_to_enter
from .likelihood import COX, GAUSSIAN, Response, in_order_of_time, mean_and_sd
from .linear import laplace_covariance
from .penalised import Solver

_MOST_RESAMPLES, _FEWEST_RESAMPLES, _WORK = 20, 4, 1e9
"""Large tables get fewer resamples; `_WORK` is in multiplications."""
_EVIDENCE_STEPS, _MOST_COMPARED = 5, 300


def _information_design(X: Array, y: Outcome, response: Response, scores: Array) -> list[tuple[Array, Array]]:
    """For each output, rows and weights whose weighted products sum to the likelihood's curvature."""
    curvatures = response.slopes(scores)[1]
    designs = [(X - weights @ X / weights.sum(), weights) for weights in curvatures]
    if response.kind != COX:
        return designs
    # Each event also takes away the square of its risk set's mean.
    (centred, weights), risk = designs[0], response.weight * np.exp(scores[0] - scores.max())
    time, event = y.values["time"], y.values["event"]
    mass = np.column_stack([centred, np.ones(len(X))]) * risk[:, None]
    sums = np.cumsum(mass[::-1], axis=0)[::-1][time.searchsorted(time[event])]
    sums -= still_to_enter(observed(y), mass.T, time[event]).T
    return [(np.vstack([centred, sums[:, :-1] / sums[:, -1:]]), np.append(weights, -response.weight[event]))]


def posterior(
    X: Array, y: Outcome, context: Context, worth: float = 1.0, settled: tuple[float, float] | None = None
) -> tuple[Array, Array, tuple[float, float]]:
    """Means and SDs as (outputs, features), and the prior's SD with the noise's variance.

    A row counts as `worth` independent ones. Unless `settled` gives the last two, MacKay's updates raise the evidence.
    """
    X, y = in_order_of_time(X, y, context)
    response = Response.of(y, context)
    _, axes, components = decompose(X - X.mean(axis=0))
    solver, (prior_sd, noise) = Solver(components, response), settled or (X.shape[1] ** -0.5, 1.0)
    for step in range(1 if settled else _EVIDENCE_STEPS, 0, -1):
        solver.fit(0.0, noise / worth / prior_sd**2)
        designs = _information_design(components, y, response, solver.scores)
        covariances = np.array([laplace_covariance(rows, w * worth / noise, prior_sd) for rows, w in designs])
        weights = solver.coef[:, :-1]
        if step > 1:
            learned = weights.size - np.einsum("kii->", covariances) / prior_sd**2
            if response.kind == GAUSSIAN:
                noise = max(2 * solver.loss / max(len(X) - 1 - learned, 1), 1e-4)
            # Two imagined weights of ordinary size keep the prior from collapsing on noise.
            prior_sd = float(np.sqrt((np.square(weights).sum() + 2 / X.shape[1]) / (learned + 2)))
    # In a wide table, what the rows never span keeps the prior's variance. In a long one that is only the sum of a
    # category's levels, which means nothing; each level is then set against their mean.
    unseen = prior_sd**2 * np.maximum(1 - np.square(axes).sum(axis=1), 0) * (X.shape[1] > len(X) / 2)
    return weights @ axes.T, np.sqrt((axes @ covariances * axes).sum(axis=2) + unseen), (prior_sd, noise)


def mean_kendall_tau(scores: Array) -> float:
    """The mean of tau-b over all pairs of rows."""
    upper = np.triu_indices(scores.shape[1], 1)
    orders = np.sign(scores[:, upper[0]] - scores[:, upper[1]]).astype(np.float32)
    orders /= np.maximum(np.linalg.norm(orders, axis=1, keepdims=True), 1e-9)
    return float((orders @ orders.T)[np.triu_indices(len(scores), 1)].mean()) if len(upper[0]) else 1.0


def rank_features(X: Array, y: Outcome, context: Context, worth: float, resamples: list[Array]) -> Arrays:
    """Each feature's posterior for the output that it bears on most, and its strength in each resample of rows."""
    means, sds, settled = posterior(X, y, context, worth)
    output, each = np.abs(means / sds).argmax(axis=0), np.arange(X.shape[1])
    count = int(np.clip(_WORK / (X.size * min(X.shape) * len(means)), _FEWEST_RESAMPLES, _MOST_RESAMPLES))
    refits = (posterior(X[rows], y[rows], context, worth, settled) for rows in resamples[:count])
    strengths = np.array([np.abs(mean / sd).max(axis=0) for mean, sd, _ in refits])
    compared = np.random.default_rng(context.seed).permutation(X.shape[1])[:_MOST_COMPARED]
    unit = mean_and_sd(y)[1] if context.task == "regression" else 1.0
    return {
        "mean": means[output, each] * unit,
        "sd": sds[output, each] * unit,
        "output": output,
        "resampled_ranks": 1 + (-strengths).argsort(axis=1, kind="stable").argsort(axis=1),
        "stability": np.array([mean_kendall_tau(strengths[:, compared])]),
    }
