"""Bounds for a model that was frozen before it met n independent patients. They do not apply to AUC or to CV."""

import math


def clopper_pearson(errors: int, n: int, delta: float, models: int = 1) -> float:
    """With confidence 1 - delta the error rate is at most this, for each of `models` tested on one cohort."""
    from scipy.special import betaincinv

    return 1.0 if errors == n else float(betaincinv(errors + 1, n - errors, 1 - delta / models))


def hoeffding(mean_loss: float, n: int, delta: float) -> float:
    """With confidence 1 - delta the expectation of a loss in [0, 1] is at most this."""
    return min(1.0, mean_loss + math.sqrt(math.log(1 / delta) / (2 * n)))
