"""Fills a row's gaps with their regression on its other columns, under one shrunk covariance fitted by EM."""

import numpy as np

from advisor.plugin import Array

MOST_COLUMNS = 200
ITERATIONS = 16
"""Of conjugate gradients. Their number is part of the model, so that an export computes the very same."""
_EM_STEPS, _MOST_ROWS, _MOST_UNCERTAIN_ROWS, _PRIOR_ROWS = 5, 2000, 100, 0.5
"""The last is for each column: so many imagined rows in which the columns are unrelated."""


def expected(centred: Array, gaps: Array, precision: Array) -> Array:
    """Rows that have 0 in their `gaps`, with the conditional means there. All rows are solved at once."""
    residual = direction = -(centred @ precision) * gaps
    size = (residual * residual).sum(axis=1, keepdims=True)
    for _ in range(ITERATIONS):
        moved = (direction @ precision) * gaps
        rate = size / ((direction * moved).sum(axis=1, keepdims=True) + 1e-24)
        centred, residual, before = centred + rate * direction, residual - rate * moved, size
        size = (residual * residual).sum(axis=1, keepdims=True)
        direction = residual + size / (before + 1e-24) * direction
    return centred


def fit_imputation(columns: Array) -> tuple[Array, Array]:
    """The mean and the precision matrix of scaled `columns`, which have NaN in their gaps."""
    columns = columns[:: 1 + len(columns) // _MOST_ROWS]
    gaps, (rows, width), values = np.isnan(columns), columns.shape, np.nan_to_num(columns)
    present = 1.0 * ~gaps
    mean = values.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    centred, identity = (values - mean) * present, np.eye(width)
    spectrum, axes = np.linalg.eigh(centred.T @ centred / np.maximum(present.T @ present, 1))
    covariance = (axes * np.maximum(spectrum, 0)) @ axes.T
    prior, imagined = np.diag(np.maximum(covariance.diagonal(), 0.05)), _PRIOR_ROWS * width
    some = gaps[:: 1 + rows // _MOST_UNCERTAIN_ROWS]
    for _ in range(_EM_STEPS):
        precision = np.linalg.inv((rows * covariance + imagined * prior) / (rows + imagined))
        filled, doubt = expected((values - mean) * present, 1.0 * gaps, precision), 0 * identity
        for own in (np.ix_(each, each) for each in some if each.any()):
            doubt[own] += np.linalg.inv(precision[own])
        # A few rows give the shape of the conditional covariance, and each column's own count of gaps its size.
        sizes = np.sqrt(gaps.sum(axis=0) / np.maximum(some.sum(axis=0), 1))
        mean, filled = mean + filled.mean(axis=0), filled - filled.mean(axis=0)
        covariance = (filled.T @ filled + doubt * np.outer(sizes, sizes)) / rows
    return mean, np.linalg.inv((rows * covariance + imagined * prior) / (rows + imagined))
