"""Lesion volumes from scans and rough outlines. A prediction's columns are its Dice and its relative volume error."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from advisor.plugin import (
    Array,
    Arrays,
    Cells,
    DataError,
    Estimate,
    Json,
    Measurement,
    Metric,
    Outcome,
    Place,
    Predictor,
    Reporter,
    Scorer,
    Task,
)

from ..tasks.certificates import hoeffding
from ..tasks.wording import interval
from . import geometry


def _mean_of(column: int) -> Any:
    return lambda task, y, predictions, decision: float(predictions[:, column].mean())


class VolumetryPredictor(Predictor[Task]):
    blocks = ("mask",)

    def predict(self, estimator: Any, link: Arrays, X: Any) -> Array:
        return estimator.predict({name: own for name, own in X.items() if name != "mask"} if isinstance(X, dict) else X)

    def summarise(self, output: Array, blocks: Arrays) -> Array:
        scores = np.full((len(output), 2), np.nan)
        for own, found, scan, mask in zip(scores, output, blocks["scan"], blocks["mask"], strict=True):
            if mask is not None:
                truth = geometry.on_grid(mask, scan)
                own[:] = geometry.dice(found, truth), abs(found.sum() - truth.sum()) / (truth.sum() or found.sum() or 1)
        return scores


class VolumetryScorer(Scorer[Task]):
    loss_name = "1 - Dice"
    metrics: ClassVar[Mapping[str, Metric]] = {
        "dice": Metric("Dice", _mean_of(0), chance=0.0),
        "volume_error": Metric("relative volume error", _mean_of(1), higher_is_better=False, bounds=(0, math.inf)),
    }

    def losses(self, y: Outcome, predictions: Array) -> Array:
        return 1 - predictions[..., 0]

    def residuals(self, y: Outcome, predictions: Array) -> Array:
        return np.sqrt(1 - predictions[..., :1])

    def certificate(self, y: Outcome, predictions: Array, decision: Json, delta: float) -> Json:
        bound = 1 - hoeffding(float(self.losses(y, predictions).mean()), len(y), delta)
        return {"dice_lower_bound": bound, "statement": f"its mean Dice is at least {bound:.3f} (Hoeffding)"}


class VolumetryReporter(Reporter[Task]):
    def table(self, predictions: Array, decision: Json) -> Arrays:
        return {"dice": predictions[:, 0], "volume_error": predictions[:, 1]}

    def advice(self, estimates: Mapping[Place, Estimate], decision: Json) -> list[str]:
        return [f"Volumes differ from the true masks' by a share of {interval(estimates['metrics', 'volume_error'])}."]


class Volumetry(Measurement):
    name = "volumetry"
    description = "lesion volumes from scans and rough outlines"
    files: ClassVar[Mapping[str, str]] = {"path": "scan", "outline": "outline"}
    truth, group, output = "mask", "patient", "volumes.csv"
    Predictor, Scorer, Reporter = VolumetryPredictor, VolumetryScorer, VolumetryReporter

    def check(self, blocks: Arrays, columns: Mapping[str, Cells]) -> None:
        rows = next(iter(columns.values())).rows
        for name in ("outline", "mask"):
            for row, scan, mask in zip(rows, blocks["scan"], blocks[name], strict=True):
                try:
                    if mask is not None:
                        geometry.on_grid(mask, scan)
                except ValueError as error:
                    raise DataError(f"Column '{name}', row {row}: the file {error}.") from None
        if dates := columns.get("date"):
            dates.dates()

    def adaptations(self, blocks: Arrays) -> list[str]:
        whole = np.mean([each.values.size for each in blocks["scan"]])
        region = np.mean([np.count_nonzero(each.values) for each in blocks["outline"]])
        return [
            f"The outline shrinks the region from {whole:,.0f} voxels a scan to {region:,.0f} ({region / whole:.1%}). "
            "Only there is anything decided, which is why a few patients suffice."
        ]

    def pictures(self, output: Array, blocks: Arrays, rows: Array) -> list[Json]:
        from .drawing import contour_picture

        each = zip(rows, output, blocks["scan"], blocks["outline"], blocks["mask"], strict=True)
        return [contour_picture(*own) for own in each]

    def deliver(
        self, output: Array, blocks: Arrays, columns: Mapping[str, Cells], folder: str | None
    ) -> tuple[Arrays, dict[str, bytes], list[str]]:
        given = {name: cells for name in ("path", "outline", "patient", "date", "mask") if (cells := columns.get(name))}
        pairs, rows = list(zip(output, blocks["scan"], strict=True)), given["path"].rows
        table = {name: cells.texts() for name, cells in given.items()}
        table["volume_ml"] = np.array([geometry.volume_ml(*pair) for pair in pairs])
        table["diameter_volume_ml"] = np.array([geometry.diameter_volume_ml(*pair) for pair in pairs])
        warnings = [f"No lesion was found in row {row}." for row in rows[table["volume_ml"] == 0]]
        if "date" in given and "patient" in given:
            first = _first_scans(given["patient"].keys(), given["date"].dates())
            for prefix in ("", "diameter_"):
                volumes = table[f"{prefix}volume_ml"]
                changes = [
                    geometry.relative_change(volumes[at], own) if at >= 0 else np.nan
                    for at, own in zip(first, volumes, strict=True)
                ]
                table[f"{prefix}relative_change"] = np.array(changes)
        if "mask" in given:
            table |= self.reporter.table(self.predictor.summarise(output, blocks), {})
        files = (
            {f"{folder}/row_{row}.nii.gz": geometry.as_nifti(*pair) for row, pair in zip(rows, pairs, strict=True)}
            if folder
            else {}
        )
        return table | ({"segmentation": np.array(list(files), dtype=object)} if files else {}), files, warnings


def _first_scans(patients: Array, dates: Array) -> Array:
    """For each row, the row of that patient's earliest scan; -1 for that scan itself and for undated ones."""
    first = np.full(len(dates), -1)
    for patient in set(patients):
        dated = np.flatnonzero((patients == patient) & ~np.isnat(dates))
        if len(dated):
            first[dated[dates[dated] > dates[dated].min()]] = dated[dates[dated].argmin()]
    return first
