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


def _has_network(case: Case) -> bool:
    return bool(case.files and any(hasattr(estimator, "activations") for estimator, _, _ in case.files.members))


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
        Explainer(
            name="score-cam",
            tasks=[CLASSIFICATION],
            explain=lazily("explainers.score_cam.explain"),
            suits=_has_network,
            needs="a model with an image network in it",
            options=["label"],
            priority=3,
            description="where in the picture the networks find a class",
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
