"""Bounds for a model that was frozen before it met n independent patients. They do not apply to AUC or to CV."""

import math


def clopper_pearson(errors: int, n: int, delta: float, models: int = 1) -> float:
    """The 1 − δ quantile of Beta(errors + 1, n − errors), which bounds the error rate (Clopper and Pearson 1934).

    With several `models` tested on one cohort, δ is shared between them.
    """
    from scipy.special import betaincinv

    return 1.0 if errors == n else float(betaincinv(errors + 1, n - errors, 1 - delta / models))


def hoeffding(mean_loss: float, n: int, delta: float) -> float:
    """mean + √(ln(1/δ) / 2n), which bounds the expectation of a loss in [0, 1] (Hoeffding 1963)."""
    return min(1.0, mean_loss + math.sqrt(math.log(1 / delta) / (2 * n)))
