"""Families from scikit-learn, scikit-survival and LightGBM. A run trains them when `models:` names them."""

import math
from typing import Any

from advisor.plugin import Family, Formula, Params, Profile

from .sizes import MOST_SUPPORT_ROWS
from .spaces import CLASSIFICATION, REGRESSION, SURVIVAL, doubling, family, rising_in


def _named_only(name: str, estimator: str, **declared: Any) -> Family:
    return family(name, estimator, offered=lambda profile: False, **declared)


def _svm_cost(params: Params, profile: Profile) -> float:
    fits = 3 if profile.task == CLASSIFICATION else 1
    rows = min(profile.n, MOST_SUPPORT_ROWS)
    return fits * (2e-3 + rows**2 * (3e-8 + 1e-9 * profile.d) * (1 + math.sqrt(params["C"]) / 3))


FAMILIES = [
    _named_only(
        "svm",
        "support_vectors.Svm",
        description="scikit-learn's support vector machine, with a Gaussian kernel",
        tasks=[CLASSIFICATION, REGRESSION],
        space={"C": [0.1, 0.3, 1.0, 3.0, 10.0, 30.0], "gamma": [0.05, 0.2, 1.0]},
        path="C",
        starts=[{"gamma": 0.2}],
        capacity=Formula("C**0.4 * gamma**0.65 * d**0.3 * m**0.6", "heuristic"),
        richness=rising_in("C"),
        flavours=["gamma"],
        cost=_svm_cost,
        stores_rows=True,
        needs_groups=True,
    ),
    _named_only(
        "survival_svm",
        "support_vectors.SurvivalSvm",
        description="scikit-survival's linear ranking support vector machine",
        tasks=[SURVIVAL],
        space={"alpha": [0.03, 0.3, 1.0, 3.0, 30.0]},
        path="alpha",
        capacity=Formula("min(d, n) * ((alpha + 0.5) / (alpha + 1.5))**0.6 + 1", "heuristic"),
        richness=rising_in("alpha"),
        cost=lambda params, profile: 0.01 + profile.n * (2e-5 + 1e-7 * profile.d),
        prior=0.5,
    ),
    _named_only(
        "componentwise_boosting",
        "componentwise.Componentwise",
        description="scikit-survival's Cox boosting, which adds to one column's coefficient at a time",
        tasks=[SURVIVAL],
        space={"rounds": doubling(5, 160)},
        path="rounds",
        capacity=Formula("min(d, rounds**0.6 * ln(1 + d) / 3) + 1", "heuristic"),
        richness=rising_in("rounds"),
        additive=True,
        cost=lambda params, profile: 5e-3 + params["rounds"] * (3e-5 * profile.d + 4e-9 * profile.n**2),
        prior=0.5,
    ),
    _named_only(
        "lightgbm",
        "lightgbm_boosting.LightGbm",
        description="LightGBM's gradient boosting",
        tasks=[CLASSIFICATION, REGRESSION],
        space={"rounds": doubling(12, 1536), "leaves": [4, 8, 31], "min_leaf": [5, 20]},
        path="rounds",
        starts=[{"leaves": 4, "min_leaf": 5}],
        finer_starts=[{"leaves": 31, "min_leaf": 20}],
        capacity=Formula("(rounds * min(leaves, n / min_leaf) / 50)**0.7 * d**0.3 * m**0.4", "heuristic"),
        richness=rising_in("leaves", "rounds"),
        flavours=["min_leaf"],
        cost=lambda p, f: 0.01 + p["rounds"] * f.outputs * (4e-5 + 1e-9 * f.n * f.d + 3e-7 * p["leaves"] * f.d),
        requires=["lightgbm"],
        prior=2,
    ),
]
