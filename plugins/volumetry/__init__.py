"""Lesion volumetry."""

import math

from advisor.plugin import Family, Formula, Space, Task, hookimpl

from ..common.building import lazily
from .sizes import VOXELS_A_SCAN
from .task import Volumetry


@hookimpl
def advisor_tasks() -> list[type[Task]]:
    return [Volumetry]


@hookimpl
def advisor_families() -> list[Family]:
    usual = {"mu": 0.5, "lambda1": 1.7, "trust": 1.2}
    settings: Space = {
        "mu": [0.15, 0.5, 1.0],
        "lambda1": [1.0, 1.3, 1.7],
        "trust": [0.0, 0.6, 1.2],
        "in_3d": [False, True],
    }
    return [
        Family(
            name="chan_vese",
            description="two-phase segmentation inside a rough outline, slice by slice or in 3D",
            tasks=["volumetry"],
            inputs=["scan", "outline"],
            build=lazily("volumetry.segmenter.ChanVese"),
            space=settings,
            # The last is the setting of Lobantsev et al. (2020).
            starts=[
                usual | {"in_3d": True},
                usual | {"in_3d": False},
                {"mu": 0.15, "lambda1": 1.7, "trust": 0.0, "in_3d": False},
            ],
            # Only the choice of a setting is learned, and k settings shatter log2(k) patients at most.
            capacity=Formula(
                "log2(settings)", "bound", {"settings": lambda *_: math.prod(map(len, settings.values()))}
            ),
            richness=lambda params, profile: [1 / params["mu"]],
            flavours=list(settings),
            cost=lambda params, profile: 3e-8 * profile.n * math.prod(profile.shapes["scan"]),
        ),
        Family(
            name="learned_contour",
            description="boosted trees that learn from true masks how to mend Chan-Vese's contour",
            tasks=["volumetry"],
            inputs=["scan", "outline", "mask"],
            build=lazily("volumetry.segmenter.LearnedContour"),
            space={"rounds": [100], "depth": [3]},
            # Each scan gives many voxels, so its leaves are counted in scans.
            capacity=Formula(f"rounds * 2**depth / {VOXELS_A_SCAN}"),
            richness=lambda params, profile: [params["rounds"], params["depth"]],
            cost=lambda params, profile: 0.3 + 9e-8 * profile.n * math.prod(profile.shapes["scan"]),
            offered=lambda profile: "mask" in profile.shapes,
        ),
    ]
