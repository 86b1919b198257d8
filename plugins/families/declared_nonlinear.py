"""Kernels, neighbours, trees and networks: search spaces, capacity formulas and predicted costs."""

import math

from advisor.plugin import Family, Formula, Params, Profile, Space

from .declared_linear import decomposition_cost
from .declaring import ALL_TASKS, CLASSIFICATION, REGRESSION, SURVIVAL, df_ladder, doubling, family
from .sizes import BOOSTING_SUBSAMPLE, FOREST_TREES, MOST_LANDMARKS, MOST_NEIGHBOUR_ROWS, MOST_ROWS_A_TREE, NETWORK_BATCH


def _kernel_space(profile: Profile) -> Space:
    return {"df": df_ladder(min(profile.n - 1, MOST_LANDMARKS)), "width": [0.4, 1.0, 2.5, 6.0], "focus": [0, 1, 2, 4]}


def _kernel_cost(params: Params, profile: Profile) -> float:
    landmarks = min(profile.n, MOST_LANDMARKS)
    a_round = landmarks**2 * (3e-8 + 2e-10 * profile.d)
    return decomposition_cost(profile.n, landmarks) * 1.3 + (params["focus"] + profile.n / landmarks) * a_round


def _tree_rows(profile: Profile) -> int:
    return min(profile.n, MOST_ROWS_A_TREE)


def _leaves(params: Params, profile: Profile) -> float:
    return float(min(2 ** params["depth"], max(2, 2 * profile.n / max(params["node_size"], 2 * params.get("min_leaf", 1)))))


def _tree_richness(params: Params, profile: Profile) -> tuple[float, float]:
    """The depth of interaction that the leaves allow, and their number."""
    leaves = _leaves(params, profile)
    return min(params["depth"], leaves - 1), leaves


def _forest_cost(params: Params, profile: Profile) -> float:
    rows, leaves = _tree_rows(profile), min(_leaves(params, profile), _tree_rows(profile) / 2)
    tried, outputs = 2 + params["feature_share"] * profile.d, params.get("periods", profile.outputs)
    return 2e-3 + FOREST_TREES * tried * (1 + outputs) / 2 * (2.5e-9 * rows * math.log2(leaves + 1) + 6e-8 * leaves)


def _forest(name: str, estimator: str, description: str, share: float) -> Family:
    def space(profile: Profile) -> Space:
        return {
            "node_size": doubling(2, _tree_rows(profile) / 2)[::-1],
            "depth": [4, 24],
            "feature_share": [0.05, 0.15, 0.33, 0.7] if profile.d > 20 else [0.15, 0.33, 0.7],
            "min_leaf": [1, 4],
            **({"periods": [1, 3]} if profile.task == SURVIVAL else {}),
        }

    return family(
        name,
        estimator,
        description=description,
        tasks=ALL_TASKS,
        space=space,
        path="node_size",
        starts=[{"depth": 24, "feature_share": share, "min_leaf": 1, "periods": 1}],
        capacity=Formula("m * sqrt(leaves / n)", "heuristic", {"leaves": _leaves}),
        richness=_tree_richness,
        flavours=["feature_share", "min_leaf", "periods"],
        cost=_forest_cost,
    )


def _boosting_cost(params: Params, profile: Profile) -> float:
    rows, tried = min(BOOSTING_SUBSAMPLE * profile.n, MOST_ROWS_A_TREE), 2 + params["feature_share"] * profile.d
    a_tree = tried * (2e-9 * rows * params["depth"] + 1.5e-7 * 2 ** params["depth"]) + 3e-8 * profile.n
    return 2e-3 + params["rounds"] * (5e-6 + a_tree * (1 + profile.outputs) / 2)


FAMILIES = [
    family(
        "kernel",
        "kernel.Kernel",
        description="kernel ridge, logistic or Cox regression, optionally with learned column scales",
        tasks=ALL_TASKS,
        space=_kernel_space,
        path="df",
        starts=[{"width": 1.0, "focus": 0}, {"width": 1.0, "focus": 2}],
        capacity=Formula("df + focus * sqrt(d) + 1", "df"),
        cost=_kernel_cost,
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
        cost=lambda params, profile: 1e-3 + profile.n * min(profile.n, MOST_NEIGHBOUR_ROWS) * (1e-8 + 5e-11 * profile.d),
        reducible=True,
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
        capacity=Formula("splits * log2(2 * splits * d)", "heuristic", {"splits": lambda p, f: _leaves(p, f) - 1}),
        richness=_tree_richness,
        cost=lambda params, profile: 1e-3 + 1e-8 * profile.n * profile.d * (3 + math.log2(_leaves(params, profile))),
    ),
    _forest("forest", "trees.Forest", "random forest", 0.33),
    _forest("extra_trees", "trees.ExtraTrees", "extremely randomised trees", 0.33),
    family(
        "boosting",
        "trees.Boosting",
        description="gradient boosting",
        tasks=ALL_TASKS,
        space={
            "rounds": doubling(12, 3072),
            "depth": [1, 2, 4, 6],
            "rate": [0.025, 0.05],
            "l2": [10],
            "cuts": ["best", "random"],
            "feature_share": [0.15, 0.5],
        },
        path="rounds",
        starts=[
            {"depth": 2, "cuts": "best", "feature_share": 0.5, "rate": 0.05},
            {"depth": 4, "cuts": "random", "feature_share": 0.5, "rate": 0.05},
        ],
        capacity=Formula("(rate * rounds)**0.7 * 2**(0.6 * depth) * ln(1 + d)", "heuristic"),
        richness=lambda params, profile: (min(params["depth"], profile.d), params["rate"] * params["rounds"]),
        flavours=["cuts", "feature_share"],
        cost=_boosting_cost,
    ),
    family(
        "network",
        "network.Network",
        description="a network with one hidden layer; for survival, a neural Cox model",
        tasks=ALL_TASKS,
        space={"steps": doubling(10, 1280), "hidden": [16, 64], "decay": [0.3, 1.0, 3.0, 10.0]},
        path="steps",
        starts=[{"hidden": 64, "decay": 3.0}],
        capacity=Formula("d**0.7 * (steps / 10)**0.6 * (hidden / 16)**0.25 / decay**0.2", "heuristic"),
        cost=lambda p, f: 2e-3 + p["steps"] * (4e-5 + min(f.n, 2 * NETWORK_BATCH) * p["hidden"] * (2e-9 + 6e-11 * f.d)),
        reducible=True,
    ),
]
