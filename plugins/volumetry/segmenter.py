"""Chan-Vese as an estimator. It learns nothing."""

from typing import Any, Self

import numpy as np

from advisor.plugin import Array, Arrays, Context, Params

from .chan_vese import Settings, segment
from .geometry import on_grid, slice_axis, spacing


class ChanVese:
    def __init__(self, params: Params, context: Context) -> None:
        self.settings = Settings(**params)

    def fit(self, X: Any, y: Any) -> Self:
        return self

    def predict(self, X: Arrays) -> Array:
        masks = np.empty(len(X["scan"]), dtype=object)
        for row, (scan, outline) in enumerate(zip(X["scan"], X["outline"], strict=True)):
            axis, steps = slice_axis(scan), spacing(scan)
            volume, region = (np.moveaxis(each, axis, 0) for each in (scan.values, on_grid(outline, scan)))
            found = segment(volume, region, np.array([steps[axis], *np.delete(steps, axis)]), self.settings)
            masks[row] = np.moveaxis(found, 0, axis)
        return masks

    def get_state(self) -> Arrays:
        return {}

    def set_state(self, state: Arrays) -> None:
        pass
