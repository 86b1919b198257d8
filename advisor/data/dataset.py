"""The rows of one outcome, and the profile that the screen sees."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.columns import Feature
from advisor.data.encoding import Encoder, two_valued
from advisor.data.files import values_of
from advisor.errors import DataError
from advisor.plugin import Array, Cells, Json, Outcome, Profile, Task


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
    layouts: Json
    """For each block read from files, what its reader stores about them."""
    has_outcome: bool = True
    design: Cells | None = None
    """Each row's date or site, if validation goes by one."""
    began: Cells | None = None
    """The date from which each row's follow-up counts, if the outcome is given as two dates."""

    def describe(self) -> Json:
        return {
            "name": self.name,
            "columns": self.columns,
            "definition": self.task.definition,
            "data_hash": self.fingerprint,
        }

    @property
    def parts(self) -> int:
        return 1 if self.blocks.part is None else int(self.blocks.part.max()) + 1

    @property
    def channels(self) -> dict[str, list[str]]:
        return {block: layout["channels"] for block, layout in self.layouts.items() if "channels" in layout}

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps([self.task.definition, [vars(f) for f in self.features]]).encode())
        observed = (each for each in vars(self.y).values() if each is not None)
        for block in (*self.blocks.arrays.values(), *self.blocks.positions.values(), *observed):
            for array in values_of(block) if block.dtype == object else [block]:
                digest.update(array.tobytes())
        return digest.hexdigest()

    @property
    def counts(self) -> Json:
        return {**self.task.sampler.counts(self.y), "rows": len(self.y), "patients": int(self.y.patient.max()) + 1}

    @cached_property
    def encoder(self) -> Encoder:
        """The encoder of all rows, for the final fit and for the screen, which looks at no outcome."""
        return Encoder.fit(self.blocks["table"], self.features, self.y.patient)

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
    """Kish's (1965) factor 1 + (k − 1)·r for k rows a patient: how many rows are worth one independent row."""
    return 1 + max(0, counts["rows"] / parts / counts.get("patients", counts["rows"]) - 1) * group_correlation
