"""Ways to explain a prediction."""

from functools import partial

from advisor.plugin import Case, Explainer, hookimpl

from ..common.building import lazily
from ..families.spaces import ALL_TASKS, CLASSIFICATION, SURVIVAL


def _survlime(name: str, norm: str, description: str, *options: str) -> Explainer:
    return Explainer(
        name=name,
        tasks=[SURVIVAL],
        explain=partial(lazily("explainers.survlime.explain"), norm),
        options=["neighbours", "radius", *options],
        description=description,
    )


def _share_with(method: str, case: Case) -> float:
    """The weight in the model of the members that have this method."""
    return sum(weight for own, _, weight in case.files.members if hasattr(own, method)) if case.files else 0.0


def _of_members(name: str, module: str, method: str, needs: str, description: str) -> Explainer:
    """A map from some members of a blend. The default is the one that speaks for most of it."""
    return Explainer(
        name=name,
        tasks=[CLASSIFICATION],
        explain=lazily(f"explainers.{module}.explain"),
        suits=lambda case: _share_with(method, case) > 0,
        needs=f"a model with {needs} in it",
        options=["label"],
        priority=lambda case: 3 + _share_with(method, case),
        description=description,
    )


@hookimpl
def advisor_explainers() -> list[Explainer]:
    return [
        Explainer(
            name="contributions",
            tasks=ALL_TASKS,
            explain=lazily("explainers.contributions.explain"),
            options=["label", "evaluations"],
            priority=1,
            description="each column's share of this prediction: sampled Shapley values",
        ),
        Explainer(
            name="importance",
            tasks=ALL_TASKS,
            explain=lazily("explainers.importance.explain"),
            suits=lambda case: len(case.variables) > 0 and case.held_out is not None,
            needs="a run with table columns",
            per_row=False,
            description="the score lost on held-out rows when each column is shuffled",
        ),
        _survlime("survlime", "l2", "a Cox model fitted around the patient, by least squares"),
        _survlime("survlime-inf", "inf", "the same, by the largest error over time"),
        _survlime("survlime-ks", "ks", "the same, allowing for Kolmogorov-Smirnov bands", "gamma", "penalty"),
        Explainer(
            name="counterfactual",
            tasks=ALL_TASKS,
            explain=lazily("explainers.counterfactual.explain"),
            options=["margin", "label", "freeze", "bounds", "swarm", "particles", "iterations"],
            description="the smallest change that moves the prediction by a margin",
        ),
        _of_members(
            "score-cam",
            "score_cam",
            "activations",
            "an image network",
            "where in the picture the networks find a class",
        ),
        _of_members(
            "evidence", "evidence", "spot_shares", "`multiple_instance`", "which of a head's spots speak for a class"
        ),
        Explainer(
            name="occlusion",
            tasks=ALL_TASKS,
            explain=lazily("explainers.occlusion.explain"),
            suits=lambda case: bool(case.files and {"image", "volume", "signal"} & set(case.files.blocks)),
            needs="a model of pictures, volumes or signals",
            options=["label"],
            priority=2,
            description="how the prediction changes when a patch or a channel is blanked",
        ),
    ]
