"""Kernels, neighbours, trees and networks: search spaces, capacity formulas and predicted costs."""

import math
from typing import Any

from advisor.plugin import Family, Formula, Params, Profile, Space

from .catalogue_linear import decomposition_cost
from .sizes import (
    BOOSTING_SUBSAMPLE,
    FINE_SUBSAMPLE,
    FOREST_TREES,
    MOST_FINE_ROWS,
    MOST_NEIGHBOUR_ROWS,
    MOST_RELEVANCE_ROWS,
    MOST_ROWS_A_TREE,
    NETWORK_BATCH,
    landmark_count,
)
from .spaces import ALL_TASKS, CLASSIFICATION, REGRESSION, SURVIVAL, df_ladder, doubling, family, rising_in


def _kernel_space(profile: Profile) -> Space:
    return {
        "df": df_ladder(min(profile.n - 1, landmark_count(profile.task, profile.n, profile.d))),
        "width": [0.4, 1.0, 2.5, 6.0],
        "focus": [0, 1.5, 2, 3],
        **({"detail": [1, 3]} if profile.n > 1000 else {}),
    }


def _kernel_cost(params: Params, profile: Profile) -> float:
    landmarks = landmark_count(profile.task, profile.n, profile.d, params.get("detail", 1))
    pairs = int(params["focus"]) * min(profile.n, MOST_RELEVANCE_ROWS) ** 2 + profile.n * landmarks
    return 1.3 * decomposition_cost(profile.n, landmarks) + pairs * (2e-8 + 1e-10 * profile.d)


def _tree_rows(profile: Profile) -> int:
    return min(profile.n, MOST_ROWS_A_TREE)


def _leaves(params: Params, profile: Profile) -> float:
    return float(
        min(2 ** params["depth"], max(2, 2 * profile.n / max(params["node_size"], 2 * params.get("min_leaf", 1))))
    )


def _tree_richness(params: Params, profile: Profile) -> list[float]:
    """The depth of interaction: a tree that is not capped grows about half as deep again as a balanced one."""
    return [min(params["depth"], 1.5 * math.log2(2 * profile.n / max(params["node_size"], 2 * params["min_leaf"])))]


def _forest_cost(params: Params, profile: Profile) -> float:
    rows, leaves = _tree_rows(profile), min(_leaves(params, profile), _tree_rows(profile) / 2)
    tried, outputs = 2 + params["feature_share"] * profile.d, params.get("periods", profile.outputs)
    return 2e-3 + FOREST_TREES * tried * (1 + outputs) / 2 * (2.5e-9 * rows * math.log2(leaves + 1) + 6e-8 * leaves)


def _forest(name: str, estimator: str, description: str, capacity: str, **declared: Any) -> Family:
    def space(profile: Profile) -> Space:
        return {
            "node_size": doubling(2, _tree_rows(profile) / 2)[::-1],
            "depth": [4, 24],
            "feature_share": [0.05, 0.15, 0.33, 0.7] if profile.d > 20 else [0.15, 0.33, 0.7],
            "min_leaf": [1, 4],
            "trees": [128],
            **({"periods": [1, 3], "average": ["curves"]} if profile.task == SURVIVAL else {}),
        }

    return family(
        name,
        estimator,
        description=description,
        tasks=ALL_TASKS,
        space=space,
        path="node_size",
        capacity=Formula(capacity, "heuristic", {"leaves": _leaves}),
        richness=_tree_richness,
        flavours=["feature_share", "min_leaf", "periods"],
        cost=_forest_cost,
        **declared,
    )


def _boosting_cost(params: Params, profile: Profile) -> float:
    rows, tried = min(BOOSTING_SUBSAMPLE * profile.n, MOST_ROWS_A_TREE), 2 + params["feature_share"] * profile.d
    a_tree = tried * (2e-9 * rows * params["depth"] + 1.5e-7 * 2 ** params["depth"]) + 3e-8 * profile.n
    return 2e-3 + params["rounds"] * (5e-6 + a_tree * (1 + profile.outputs) / 2)


def _fine_cost(params: Params, profile: Profile) -> float:
    """Few columns are still tried after the first rounds."""
    rows, tried = min(FINE_SUBSAMPLE * profile.n, MOST_FINE_ROWS), 4 + math.sqrt(profile.d)
    a_column = (1.5e-9 * rows * params["depth"] + 1e-7 * 2 ** params["depth"]) * (1 + profile.outputs) / 2
    return 2e-3 + 12 * profile.d * a_column + params["rounds"] * (5e-6 + tried * a_column + 2e-8 * profile.n)


_DEEP = {"depth": 24, "min_leaf": 1}
_BRISK = {"rate": 0.05, "feature_share": 0.5}

FAMILIES = [
    family(
        "kernel",
        "kernel.Kernel",
        description="kernel ridge, logistic or Cox regression, optionally with learned column scales",
        tasks=ALL_TASKS,
        space=_kernel_space,
        path="df",
        starts=[{"width": 2.5, "focus": 1.5}, {"width": 1.0, "focus": 0}, {"width": 1.0, "focus": 2, "detail": 3}],
        finer_starts=[{"width": 2.5, "focus": 3}],
        prior=3,
        capacity=Formula("df * (1 + focus * ln(1 + d))**0.2 + 1", "df"),
        richness=rising_in("df"),
        flavours=["width", "focus", "detail"],
        cost=_kernel_cost,
        stores_rows=True,
        reducible=True,
    ),
    family(
        "neighbours",
        "kernel.Neighbours",
        description="nearest neighbours",
        tasks=[CLASSIFICATION, REGRESSION],
        space=lambda profile: {"k": doubling(1, min(profile.n, MOST_NEIGHBOUR_ROWS) / 2)[::-1]},
        path="k",
        capacity=Formula("m / k", "df"),
        richness=lambda params, profile: [1 / params["k"]],
        cost=lambda params, profile: (
            1e-3 + profile.n * min(profile.n, MOST_NEIGHBOUR_ROWS) * (1e-8 + 5e-11 * profile.d)
        ),
        prior=0.1,
        stores_rows=True,
    ),
    family(
        "tree",
        "trees.Tree",
        description="one small decision tree",
        tasks=[CLASSIFICATION, REGRESSION],
        space=lambda profile: {
            "node_size": doubling(8, profile.n * 0.75)[::-1],
            "depth": [1, 2, 3, 5],
            "min_leaf": [max(2, min(profile.n // 25, 20))],
        },
        path="node_size",
        starts=[{"depth": 3}],
        prior=0.05,
        capacity=Formula("splits * log2(2 * splits * d)", "heuristic", {"splits": lambda p, f: _leaves(p, f) - 1}),
        richness=_tree_richness,
        cost=lambda params, profile: 1e-3 + 1e-8 * profile.n * profile.d * (3 + math.log2(_leaves(params, profile))),
    ),
    _forest(
        "forest",
        "trees.Forest",
        "random forest",
        "m * min(1.5, (leaves / n)**0.55 * (feature_share * d)**0.15)",
        starts=[_DEEP | {"feature_share": 0.33, "periods": 3}],
        prior=0.5,
    ),
    _forest(
        "extra_trees",
        "trees.ExtraTrees",
        "extremely randomised trees",
        "m * min(1.5, (leaves / n)**0.8 * (feature_share * d / min_leaf)**0.3)",
        starts=[_DEEP | {"feature_share": 0.15, "periods": 1, "node_size": 4}],
        finer_starts=[_DEEP | {"feature_share": 0.7, "periods": 1}],
        prior=1.5,
    ),
    family(
        "boosting",
        "boosting.Boosting",
        description="gradient boosting",
        tasks=ALL_TASKS,
        space={
            "rounds": doubling(12, 3072),
            "depth": [1, 2, 4, 6],
            "rate": [0.025, 0.05],
            "l2": [2, 10],
            "cuts": ["best", "random"],
            "feature_share": [0.15, 0.5],
        },
        path="rounds",
        starts=[
            _BRISK | {"depth": 2, "cuts": "best", "l2": 2},
            _BRISK | {"depth": 2, "cuts": "random", "l2": 10},
            _BRISK | {"depth": 1, "cuts": "best", "l2": 10},
            _BRISK | {"depth": 4, "cuts": "random", "l2": 10},
        ],
        prior=2.5,
        capacity=Formula(
            "(rate * rounds * depth)**0.8 * (feature_share * d)**0.3 * greed * m**0.4",
            "heuristic",
            {"greed": lambda params, profile: 1.0 if params["cuts"] == "best" else 0.55},
        ),
        richness=lambda params, profile: (min(params["depth"], profile.d), params["rate"] * params["rounds"]),
        flavours=["cuts", "feature_share", "l2"],
        cost=_boosting_cost,
    ),
    family(
        "fine_boosting",
        "boosting.FineBoosting",
        description="gradient boosting with small leaves and fine cuts, for an outcome with little noise",
        tasks=ALL_TASKS,
        space={"rounds": doubling(12, 768), "depth": [2, 4, 6]},
        path="rounds",
        starts=[],
        finer_starts=[{"depth": 4}],
        prior=1.2,
        capacity=Formula("(rounds * depth)**0.45 * d**0.1 * m**0.6", "heuristic"),
        richness=rising_in("depth", "rounds"),
        cost=_fine_cost,
    ),
    family(
        "network",
        "network.Network",
        description="a network with one hidden layer; for survival, a neural Cox model",
        tasks=ALL_TASKS,
        space={"steps": doubling(10, 1280), "hidden": [16, 64], "decay": [0.3, 1.0, 3.0, 10.0]},
        path="steps",
        starts=[{"hidden": 64, "decay": 3.0}],
        capacity=Formula("(steps / 100)**0.6 * (d / decay)**0.4 * (hidden / 64)**0.2 * sqrt(m)", "heuristic"),
        richness=rising_in("steps", "hidden"),
        flavours=["decay"],
        cost=lambda p, f: 2e-3 + p["steps"] * (4e-5 + min(f.n, 2 * NETWORK_BATCH) * p["hidden"] * (2e-9 + 6e-11 * f.d)),
        prior=0.4,
    ),
    family(
        "arctan_network",
        "arctan.ArctanNetwork",
        description="a small arctan network, trained by gradient descent with genetic restarts",
        tasks=ALL_TASKS,
        space={
            "penalty": [12.0, 5.0, 2.0, 0.6],
            "hidden": [2, 4, 8, 16],
            "activation": ["arctan"],
            "restart": ["ga"],
            "evaluations": [250],
        },
        starts=[{"hidden": 4, "penalty": 5.0}],
        capacity=Formula("m**0.6 * sqrt(d) * hidden**0.25 / penalty**0.35", "heuristic"),
        richness=lambda params, profile: [params["hidden"], 1 / params["penalty"]],
        flavours=["activation", "restart", "evaluations"],
        cost=lambda p, f: 0.02 + (150 + p["evaluations"]) * (3e-5 + f.n * p["hidden"] * (8e-9 + 1e-10 * f.d)),
        offered=lambda profile: False,
    ),
]
