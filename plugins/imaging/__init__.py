"""Reducers and networks for pictures and volumes."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from advisor.plugin import Family, Formula, Params, Profile, Reducer, Size, Space, hookimpl

from ..common.building import lazily
from ..families.spaces import ALL_TASKS, CLASSIFICATION, constant_of, gap_law_of, rising_in, with_features
from .sizes import (
    ASYMMETRY_FEATURES,
    BATCH,
    HISTOGRAM_FEATURES,
    MODULES_AFTER,
    MODULES_BEFORE,
    SPOT_FEATURES,
    TEXTURE_NAMES,
    VOLUME_SLICES,
)

_MODULES = MODULES_BEFORE + MODULES_AFTER


def _slices(profile: Profile) -> float:
    return profile.n * (profile.shapes["volume"][1] if "volume" in profile.shapes else 1)


def _for_pictures_and_volumes(name: str, **declared: Any) -> list[Reducer]:
    return [
        Reducer(name=name + suffix, takes=block, tasks=ALL_TASKS, learns=False, **declared)
        for block, suffix in (("image", ""), ("volume", "_3d"))
    ]


def _channels(profile: Profile) -> int:
    return (profile.shapes.get("image") or profile.shapes["volume"])[0]


@hookimpl
def advisor_reducers() -> list[Reducer]:
    by_slice, by_volume = _for_pictures_and_volumes(
        "asymmetry",
        description="left-right differences of an aligned head",
        build=lazily("imaging.extractors.Asymmetry"),
        effect=lambda params, profile: with_features(profile, ASYMMETRY_FEATURES),
        cost=lambda params, profile: 4e-3 * _slices(profile),
        uses_neighbours=True,
        offered=lambda profile: False,
    )
    return [
        *_for_pictures_and_volumes(
            "histogram",
            description="histogram, local contrast and a thumbnail of each channel",
            build=lazily("imaging.extractors.Histogram"),
            effect=lambda params, profile: with_features(profile, HISTOGRAM_FEATURES * _channels(profile)),
            cost=lambda params, profile: 2e-3 * _slices(profile),
        ),
        by_slice,
        replace(
            by_volume,
            build=lazily("imaging.extractors.VolumeAsymmetry"),
            effect=lambda params, profile: with_features(profile, 2 * (ASYMMETRY_FEATURES - 2)),
        ),
        *_for_pictures_and_volumes(
            "midline",
            description="aligns a head for the Siamese network",
            gives="head",
            build=lazily("imaging.extractors.Midline"),
            effect=lambda params, profile: profile,
            cost=lambda params, profile: 2.5e-3 * _slices(profile),
            uses_neighbours=True,
        ),
        *_for_pictures_and_volumes(
            "spots",
            description="the brightest and darkest spots of an aligned head, each with its surroundings",
            gives="spots",
            build=lazily("imaging.extractors.Spots"),
            effect=lambda params, profile: profile,
            cost=lambda params, profile: 5e-3 * _slices(profile),
            uses_neighbours=True,
        ),
        Reducer(
            name="texture",
            description="histogram, difference-image, co-occurrence and run-length features of a region",
            tasks=ALL_TASKS,
            takes="image",
            also_takes=["mask"],
            learns=False,
            space={"levels": [32]},
            build=lazily("imaging.texture.Texture"),
            effect=lambda params, profile: with_features(profile, len(TEXTURE_NAMES)),
            cost=lambda params, profile: 0.5 + profile.n * (1e-4 + 4e-8 * math.prod(profile.shapes["image"][1:])),
            offered=lambda profile: "mask" in profile.shapes,
        ),
        Reducer(
            name="resize",
            description="a square picture for the CNNs",
            tasks=ALL_TASKS,
            takes="image",
            gives="pixels",
            learns=False,
            space={"side": [64]},
            build=lazily("imaging.extractors.Resize"),
            effect=lambda params, profile: profile,
        ),
        _pretrained(
            "backbone",
            "features of a frozen pretrained model, from Hugging Face or a folder",
            lambda profile: {"model": ["facebook/dinov2-small"], "side": [112]},
            768,
            3e-6,
        ),
        _pretrained(
            "resnet50",
            "features of a frozen ResNet-50, the usual yardstick",
            lambda profile: {
                "model": ["microsoft/resnet-50"],
                "side": [min(224, max(64, *profile.shapes["image"][1:]))],
            },
            2048,
            1.5e-6,
            offered=lambda profile: False,
        ),
    ]


def _pretrained(
    name: str,
    description: str,
    space: Callable[[Profile], Space],
    features: int,
    seconds_a_pixel: float,
    **declared: Any,
) -> Reducer:
    return Reducer(
        name=name,
        description=description,
        tasks=ALL_TASKS,
        takes="image",
        learns=False,
        space=lambda profile: {**space(profile), "normalisation": ["own"]},
        build=lazily("imaging.backbone.Backbone"),
        effect=lambda params, profile: with_features(profile, features),
        cost=lambda params, profile: 8 + seconds_a_pixel * params["side"] ** 2 * profile.n,
        requires=["torch", "transformers"],
        is_local=_is_cached,
        **declared,
    )


def _is_cached(params: Params) -> bool:
    from huggingface_hub import try_to_load_from_cache

    needed = ("config.json", "model.safetensors", "preprocessor_config.json")
    return all(isinstance(try_to_load_from_cache(params["model"], name), str) for name in needed)


def _steps(profile: Profile, epochs: float, most: int) -> list[int]:
    return [min(most, max(60, 20 * math.ceil(epochs * profile.n / BATCH / 20)))]


def _siamese_space(profile: Profile) -> Space:
    deep = profile.ordered or "volume" in profile.shapes
    modes = ["2d", "pseudo3d", "3d"] if deep else ["2d"]
    return {"width": [2, 4, 8, 16, 32, 64], "mode": modes, "sparse": [False, True], "steps": _steps(profile, 4, 240)}


def _siamese_cost(params: Params, profile: Profile) -> float:
    slices = VOLUME_SLICES if "volume" in profile.shapes else 3
    views = {"2d": 1 if slices == 3 else slices, "pseudo3d": 1.2, "3d": 2 * slices}[params["mode"]]
    a_row = 1.6e-3 * views * (1 + params["width"] / 4 + (params["width"] / 16) ** 2) / 2 * (1 + params["sparse"])
    return 0.3 + a_row * (params["steps"] * BATCH + profile.n / 8)


def _siamese_size(params: Params, profile: Profile) -> Size:
    is_bayesian = params["sparse"] and params["mode"] == "2d"
    scope = "Bayesian 2D" if is_bayesian else {"2d": "2D", "pseudo3d": "pseudo-3D", "3d": "3D"}[params["mode"]]
    return Size(4 * _MODULES * params["width"], "kernels", "in", scope, "reduce the domain", is_bayesian)


def _network(name: str, estimator: str, description: str, **declared: Any) -> Family:
    shared = {"tasks": [CLASSIFICATION], "needs_groups": True, "requires": ["torch"]}
    shared |= {"constant": constant_of(name), "gap_law": gap_law_of(name)}
    return Family(name=name, build=lazily(f"imaging.{estimator}"), description=description, **shared, **declared)  # type: ignore[arg-type]


def _pixels(params: Params, profile: Profile) -> int:
    """Of a picture once `resize` has made it square."""
    return int(min(64, max(16, *profile.shapes["image"][1:])) ** 2)


def _cnn(name: str, estimator: str, description: str, layers: int, effort: float) -> Family:
    priors = {} if name == "cnn" else {"prior": ["normal", "spike_and_slab"], "sampling": ["weights"]}
    return _network(
        name,
        estimator,
        description,
        inputs=["pixels"],
        space=lambda profile: {
            "filters": [4, 8, 16, 32, 64],
            **priors,
            "turns": [False, True],
            "steps": _steps(profile, 12, 600),
        },
        starts=[{"filters": 16, "turns": True, "prior": "normal"}],
        # A small sample gets few steps, which leave most of the kernels' capacity unused.
        capacity=Formula(
            f"{f'{layers} * ' * (layers > 1)}filters * input_dimension * min(1, steps / 600)",
            terms={"input_dimension": _pixels},
        ),
        richness=rising_in("filters", "steps"),
        flavours=["prior", "turns"],
        size=lambda params, profile: Size(layers * params["filters"], "kernels"),
        bayesian="bayesian_cnn" if name == "cnn" else None,
        cost=lambda params, profile: (
            0.3 + params["steps"] * effort * (2e-3 + 6e-8 * params["filters"] * _pixels(params, profile))
        ),
        prior=2,
    )


@hookimpl
def advisor_families() -> list[Family]:
    dimension = {"2d": 9, "pseudo3d": 27, "3d": 27}
    return [
        _network(
            "siamese",
            "siamese.Siamese",
            "Siamese symmetry network, in 2D, pseudo-3D or 3D",
            inputs=["head"],
            space=_siamese_space,
            # If pseudo-3D is too large, the first falls back on 2D, which leaves the second its Bayesian form.
            starts=[{"mode": "pseudo3d", "width": 4, "sparse": False}, {"mode": "2d", "width": 4}],
            capacity=Formula(
                "kernels * input_dimension",
                terms={
                    "kernels": lambda params, profile: 4 * _MODULES * params["width"],
                    "input_dimension": lambda params, profile: dimension[params["mode"]],
                },
            ),
            richness=rising_in("width", "steps"),
            flavours=["mode", "sparse"],
            size=_siamese_size,
            cost=_siamese_cost,
            offered=lambda profile: False,
            prior=3,
        ),
        _network(
            "multiple_instance",
            "multiple_instance.MultipleInstance",
            "a small network that scores a head's spots, and pools the most telling",
            inputs=["spots"],
            space={"width": [2, 4, 8, 16, 32, 64], "steps": [200]},
            starts=[{"width": 16}],
            capacity=Formula(f"width * {SPOT_FEATURES}"),
            richness=rising_in("width", "steps"),
            size=lambda params, profile: Size(params["width"], "hidden units"),
            cost=lambda params, profile: (
                0.3 + params["steps"] * (1.5e-3 + 8e-5 * params["width"]) * _slices(profile) / profile.n
            ),
            offered=lambda profile: False,
            prior=4,
        ),
        _cnn("cnn", "cnn.Cnn", "a shallow CNN", 1, 1),
        _cnn("bayesian_cnn", "cnn.BayesianCnn", "a shallow CNN trained by Bayes by Backprop", 1, 1.5),
        _cnn("hybrid_cnn", "cnn.HybridCnn", "a deeper CNN, partly Bayesian", 12, 2.5),
    ]
