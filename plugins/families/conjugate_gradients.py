"""Ridge for many classes or many rows: Newton steps for all coefficients at once, each solved by conjugate gradients.

Steps for one coefficient at a time crawl when the classes are easily told apart, and cannot use matrix products.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from advisor.plugin import Array

from .likelihood import MULTINOMIAL, Response


def fit_classes(columns: Array, response: Response, coef: Array, scores: Array, l2: float, tolerance: float) -> None:
    """Move `coef` and `scores` to the optimum, in place. The last of the `columns` is the unpenalised intercept."""
    ridge, (gradient, curvature) = np.append(np.full(len(columns) - 1, l2), 0.0), np.empty((2, *scores.shape))
    # A step need only be rough, and single precision halves the memory that each product reads.
    rough = columns.astype(np.float32)
    squares, weight = np.square(rough), response.weight.astype(np.float32)

    def objective() -> float:
        return float(response.descend(scores, gradient, curvature) + np.sum(ridge * coef**2) / 2)

    def times_hessian(flat: Array) -> Array:
        step = flat.reshape(coef.shape)
        moved = shares * (step.astype(np.float32) @ rough)
        moved -= shares * moved.sum(axis=0)
        return ((moved * weight) @ rough.T + (ridge + 1e-6) * step).ravel()

    hessian, reached = LinearOperator((coef.size,) * 2, times_hessian, dtype=float), objective()
    for _ in range(40):
        shares = np.maximum(response.target - gradient / response.weight, 1e-12).astype(np.float32)
        descent = gradient @ columns.T - ridge * coef
        diagonal = (np.maximum(curvature, 1e-12).astype(np.float32) @ squares.T + ridge + 1e-6).ravel()
        scaling = LinearOperator(hessian.shape, diagonal.__rtruediv__, dtype=float)
        step = cg(hessian, descent.ravel(), rtol=0.1, maxiter=25, M=scaling)[0].reshape(coef.shape)
        if response.kind == MULTINOMIAL:
            step -= step.mean(axis=0)  # shifting every class alike leaves the likelihood alone
        shift, before = step @ columns, reached
        coef += step
        scores += shift
        for _ in range(20):
            if (reached := objective()) <= before + tolerance:
                break
            step, shift = step / 2, shift / 2
            coef -= step
            scores -= shift
        if before - reached < 1000 * tolerance:
            break
