"""Lesion volumetry."""

import math

from advisor.plugin import Family, Formula, Task, hookimpl

from ..common.building import lazily
from .task import Volumetry


@hookimpl
def advisor_tasks() -> list[type[Task]]:
    return [Volumetry]


@hookimpl
def advisor_families() -> list[Family]:
    usual = {"mu": 0.5, "lambda1": 1.7, "trust": 1.2}
    return [
        Family(
            name="chan_vese",
            description="two-phase segmentation inside a rough outline, slice by slice or in 3D",
            tasks=["volumetry"],
            inputs=["scan", "outline"],
            build=lazily("volumetry.segmenter.ChanVese"),
            space={
                "mu": [0.15, 0.5, 1.0],
                "lambda1": [1.0, 1.3, 1.7],
                "trust": [0.0, 0.6, 1.2],
                "in_3d": [False, True],
            },
            # The last is the setting of Lobantsev et al. (2020).
            starts=[
                usual | {"in_3d": True},
                usual | {"in_3d": False},
                {"mu": 0.15, "lambda1": 1.7, "trust": 0.0, "in_3d": False},
            ],
            # The boundary is freer the less it is smoothed, held to the outline, or tied to the next slice.
            capacity=Formula("(3 - in_3d) / mu / (1 + trust)"),
            richness=lambda params, profile: [1 / params["mu"]],
            flavours=["lambda1", "trust", "in_3d"],
            cost=lambda params, profile: 3e-8 * profile.n * math.prod(profile.shapes["scan"]),
        )
    ]
