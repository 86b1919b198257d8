"""The rows of one outcome, and the profile that the screen sees."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.columns import Feature
from advisor.data.encoding import Encoder, two_valued
from advisor.data.files import gathered, values_of
from advisor.errors import DataError
from advisor.plugin import Array, Cells, Context, Json, Outcome, Profile, Task


@dataclass(frozen=True)
class Subset:
    """The original columns and sensors that a model may need, and the features that they give."""

    measurements: tuple[str, ...]
    features: tuple[str, ...]
    sensors: tuple[str, ...] | None = None
    """None if the sensors are not chosen among."""


@dataclass(frozen=True, kw_only=True)
class Dataset:
    name: str
    task: Task
    columns: dict[str, list[str]]
    features: list[Feature]
    blocks: Blocks
    """The raw table, not yet imputed or scaled, and whatever was read from files."""
    y: Outcome
    rows: Array
    """Each row's number in the user's table."""
    warnings: Sequence[str] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many of the table's rows it lacks, for each reason."""
    layouts: Json
    """For each block read from files, what its reader stores about them."""
    has_outcome: bool = True
    design: Cells | None = None
    """Each row's date or site, if validation goes by one."""
    began: Cells | None = None
    """The date from which each row's follow-up counts, if the outcome is given as two dates."""
    used: Sequence[str] | None = None
    """The features that models may use, if not all."""

    def describe(self) -> Json:
        return {
            "name": self.name,
            "columns": self.columns,
            "definition": self.task.definition,
            "data_hash": self.fingerprint,
        } | ({} if self.used is None else {"used": list(self.used)})

    @property
    def parts(self) -> int:
        return 1 if self.blocks.part is None else int(self.blocks.part.max()) + 1

    @property
    def channels(self) -> dict[str, list[str]]:
        return {block: layout["channels"] for block, layout in self.layouts.items() if "channels" in layout}

    @property
    def _recordings(self) -> str | None:
        """The block whose rows are (samples, channels), if there is one."""
        return next((block for block in self.channels if np.ndim(self.blocks[block][0]) == 2), None)

    @property
    def sensors(self) -> list[str]:
        return self.channels[self._recordings] if self._recordings else []

    def with_sensors(self, blocks: Blocks, sensors: Sequence[str] | None) -> Blocks:
        """Rows of this study, with only these channels in their recordings."""
        if sensors is None or not (block := self._recordings):
            return blocks
        kept = [self.sensors.index(name) for name in sensors]
        return blocks | {block: gathered([each[:, kept] for each in blocks[block]])}

    def within(self, subset: Subset) -> "Dataset":
        """The same rows, for models that may need only this subset."""
        if subset.sensors is None or not (block := self._recordings):
            return replace(self, used=subset.features)
        layouts = self.layouts | {block: self.layouts[block] | {"channels": list(subset.sensors)}}
        blocks = self.with_sensors(self.blocks, subset.sensors)
        return replace(self, used=subset.features, blocks=blocks, layouts=layouts)

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps([self.task.definition, [vars(f) for f in self.features]]).encode())
        observed = (each for each in vars(self.y).values() if each is not None)
        for block in (*self.blocks.arrays.values(), *self.blocks.positions.values(), *observed):
            for array in values_of(block) if block.dtype == object else [block]:
                digest.update(array.tobytes())
        return digest.hexdigest()

    @cached_property
    def counts(self) -> Json:
        return {**self.task.sampler.counts(self.y), "rows": len(self.y), "patients": int(self.y.patient.max()) + 1}

    @cached_property
    def encoder(self) -> Encoder:
        """The encoder of all rows, for the final fit and for the screen, which looks at no outcome."""
        return Encoder.fit(self.blocks["table"], self.features, self.y.patient, self.used)

    @cached_property
    def imputing_encoder(self) -> Encoder:
        return self.encoder.imputing(self.blocks["table"])

    def context(self, seed: int = 0) -> Context:
        """What a plugin is told about this study."""
        outputs = self.task.sampler.outputs(self.counts)
        return Context(self.task.kind, seed, outputs, False, self.parts, self.channels, self.task.ordered, shared=True)

    def encoder_of(self, rows: Array | slice) -> Encoder:
        """The encoder that these training rows teach."""
        return Encoder.fit(self.blocks["table"][rows], self.features, used=self.used)

    def profile(self, group_correlation: float) -> Profile:
        encoded = self.encoder.transform(self.blocks["table"])
        gram = encoded.T @ encoded if encoded.shape[1] <= len(encoded) else encoded @ encoded.T
        spectrum = np.linalg.eigvalsh(gram)[::-1]
        spectrum = spectrum[spectrum > 1e-11 * spectrum.max(initial=1.0)]
        if not self.layouts and not len(spectrum):
            raise DataError("Every feature has the same value in all rows, so there is nothing to predict from.")
        extents = {name: [array.shape for array in values_of(self.blocks[name])] for name in self.layouts}
        shapes = {name: tuple(np.max(each, axis=0).tolist()) for name, each in extents.items() if each}
        counts, sampler = self.counts, self.task.sampler
        return Profile(
            task=self.task.kind,
            n=len(self.y) // self.parts,
            patients=counts["patients"],
            m=sampler.effective_size(counts) / self.parts / design_effect(counts, group_correlation, self.parts),
            d=encoded.shape[1],
            spectrum=spectrum,
            outputs=sampler.outputs(counts),
            indicators=int(two_valued(encoded).sum()),
            shapes=shapes,
            channels=self.channels,
            ordered=self.blocks.stack is not None,
        )


def design_effect(counts: Json, group_correlation: float, parts: int = 1) -> float:
    """How many rows are worth an independent one: Kish's (1965) 1 + (k − 1)·r for k a patient, times the weights'."""
    repeats = max(0, counts["rows"] / parts / counts.get("patients", counts["rows"]) - 1)
    return float((1 + repeats * group_correlation) * counts.get("weighting_effect", 1))
