"""Draws the spots of a head by their share in a multiple-instance model's evidence for a class."""

import numpy as np
from scipy import ndimage

from advisor.plugin import Case, Json

from ..common.drawing import overlaid
from ..imaging.head import Head
from ..imaging.midline import unaligned
from ..imaging.spots import spot_places
from .shared import ABOUT_THE_MODEL, class_explained

_SPOT_SD = 3.0


def explain(case: Case) -> Json:
    files, labels = case.files, getattr(case.task, "labels", ())
    assert files is not None
    label = class_explained(case, files.predict("table", [])[0])
    members = [member for member in files.members if hasattr(member[0], "spot_shares")]
    share = sum(weight for *_, weight in members)
    shares = sum(weight * estimator.spot_shares(row, label) for estimator, row, weight in members) / share
    is_slice = "image" in files.blocks
    scan = files.blocks["image"] if is_slice else files.blocks["volume"][files.position].swapaxes(0, 1)
    head = Head(grey := scan.mean(axis=1, dtype=np.float32))
    (rows, columns), heat = spot_places(head), np.zeros(head.aligned.shape)
    slices = np.array([[files.position]]) if is_slice else np.arange(len(grey))[:, None]
    np.add.at(heat, (slices, rows[slices[:, 0]], columns[slices[:, 0]]), shares)
    heat = 2 * np.pi * _SPOT_SD**2 * ndimage.gaussian_filter(heat, (0, _SPOT_SD, _SPOT_SD))
    if is_slice:
        shown, heat = scan[files.position], unaligned(heat[files.position], grey, files.position)
    else:
        shown = head.aligned[None]
    summary = [
        f"Orange marks the spots that speak most for '{labels[label]}', however weakly: every scan has some. "
        f"The networks that score them make up {share:.0%} of the model."
    ]
    drawn = overlaid(f"Evidence for '{labels[label]}'", shown, heat)
    return {"label": labels[label], "network_share": share, **drawn, "summary": [*summary, ABOUT_THE_MODEL]}
