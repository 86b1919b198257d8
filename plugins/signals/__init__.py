"""Reducers of recordings, and the few-shot network."""

import math
from dataclasses import replace
from typing import Any

from advisor.plugin import Family, Formula, Params, Profile, Reducer, Size, Space, hookimpl

from ..capacity import MOVEMENT
from ..common.building import lazily
from ..families.spaces import ALL_TASKS, CLASSIFICATION, constant_of, doubling, gap_law_of, rising_in, with_features
from .features import CHANNEL_FEATURES, JOINT_MEASURES, NEIGHBOURS, OWN_FEATURES, WINDOW
from .pinch import MEASURES, has_landmarks

_MOST_SENSORS = 32
"""Beyond this a recording is taken to be of joints or landmarks, not of muscles, unless the spec says otherwise."""


def _amounts(profile: Profile) -> Space:
    samples, channels = profile.shapes["signal"]
    shorter = [samples // 4] if samples // 4 >= WINDOW else []
    return {"channels": sorted({max(1, channels // 4), max(1, channels // 2), channels}), "samples": [*shorter, 0]}


def _sensors(params: Params, profile: Profile) -> Profile:
    features = OWN_FEATURES + NEIGHBOURS if params["ring"] else CHANNEL_FEATURES
    return replace(profile, shapes={**profile.shapes, "sensors": (params["channels"], features)})


def _movement_space(profile: Profile) -> Space:
    channels = profile.shapes["signal"][1]
    return {
        "freedoms": sorted({*doubling(1, channels), channels}),
        "relations": [1, 2, 3, 6],
        "penalty": [30, 10, 3, 1],
    }


def _on(relations: int, sensors: int) -> Size:
    return Size(relations, "relations", "on", f"{sensors} sensor{'s' * (sensors > 1)}")


def _reducer(name: str, extractor: str, description: str, **declared: Any) -> Reducer:
    return Reducer(
        name=name,
        build=lazily(f"signals.extractors.{extractor}"),
        description=description,
        tasks=ALL_TASKS,
        takes="signal",
        learns=False,
        adaptation="simplify",
        cost=lambda params, profile: 1e-3 * profile.n,
        **declared,
    )


@hookimpl
def advisor_reducers() -> list[Reducer]:
    everything = {"channels": "last", "samples": 0}
    return [
        _reducer(
            "time_domain",
            "TimeDomain",
            "windowed amplitude, crossings and spectrum of each sensor",
            space=_amounts,
            starts=[everything],
            effect=lambda params, profile: with_features(profile, params["channels"] * CHANNEL_FEATURES),
            offered=lambda profile: profile.shapes["signal"][1] <= _MOST_SENSORS,
        ),
        _reducer(
            "covariance",
            "Covariance",
            "the same features, with the sensors' covariance in its tangent space",
            effect=lambda params, profile: with_features(
                profile, (count := profile.shapes["signal"][1]) * CHANNEL_FEATURES + math.comb(count + 1, 2)
            ),
            offered=lambda profile: profile.shapes["signal"][1] <= _MOST_SENSORS,
        ),
        _reducer(
            "sensors",
            "Sensors",
            "the same features, sensor by sensor, for the prototypical network",
            gives="sensors",
            space=lambda profile: {**_amounts(profile), "ring": [True]},
            starts=[
                everything,
                {"samples": 0},
                {"channels": "first", "samples": 0},
                {"channels": "last", "samples": "first"},
            ],
            effect=_sensors,
        ),
        _reducer(
            "kinematics",
            "Kinematics",
            "level, range, posture and speed of each channel of a movement",
            effect=lambda params, profile: with_features(profile, JOINT_MEASURES * profile.shapes["signal"][1] + 1),
        ),
        _reducer(
            "joints",
            "Joints",
            "the same measures, channel by channel, for the movement classifier",
            gives="joints",
            effect=lambda params, profile: profile,
        ),
        _reducer(
            "pinch",
            "Pinch",
            "cuts hand landmarks into pinches, and measures them",
            effect=lambda params, profile: with_features(profile, 2 * MEASURES + 1),
            offered=lambda profile: has_landmarks(profile.channels.get("signal", ())),
        ),
    ]


@hookimpl
def advisor_families() -> list[Family]:
    return [
        Family(
            name="prototypical",
            description="a few-shot network that one labelled recording a class adapts to a person",
            tasks=[CLASSIFICATION],
            inputs=["sensors"],
            build=lazily("signals.prototypical.Prototypical"),
            space={"episodes": [100, 200, 400], "relations": [16, 32, 64, 128, 256, 1024]},
            path="episodes",
            starts=[{"relations": 128, "episodes": 400}, {"relations": 64, "episodes": 400}],
            capacity=Formula(
                "freedoms * relations", terms={"freedoms": lambda params, profile: profile.shapes["sensors"][0]}
            ),
            constant=constant_of("prototypical"),
            gap_law=gap_law_of("prototypical"),
            richness=rising_in("episodes", "relations"),
            size=lambda params, profile: _on(params["relations"], profile.shapes["sensors"][0]),
            cost=lambda params, profile: 0.1 + params["episodes"] * (2e-3 + 5e-6 * params["relations"]),
            offered=lambda profile: "signal" in profile.shapes and profile.shapes["signal"][1] <= _MOST_SENSORS,
            needs_groups=True,
            requires=["torch"],
            prior=4,
        ),
        Family(
            name="movement",
            description="a linear classifier of a movement's most telling channels, with a few relations each",
            tasks=[CLASSIFICATION],
            inputs=["joints"],
            build=lazily("signals.movement.Movement"),
            space=_movement_space,
            path="penalty",
            starts=[{"relations": 3}],
            capacity=MOVEMENT,
            constant=constant_of("movement"),
            richness=rising_in("freedoms", "relations"),
            flavours=["penalty"],
            size=lambda params, profile: _on(params["relations"], params["freedoms"]),
            cost=lambda params, profile: 2e-3 + 2e-7 * profile.n * profile.shapes["signal"][1],
            offered=lambda profile: False,
        ),
    ]
