"""The rows of one outcome, and the profile that the screen sees."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advisor.data.columns import Feature
from advisor.data.encoding import Encoder, two_valued
from advisor.data.files import values_of
from advisor.data.structure import PART, STACK
from advisor.errors import DataError
from advisor.plugin import Array, Arrays, Cells, Json, Profile, Task


@dataclass(frozen=True)
class Dataset:
    name: str
    task: Task
    outcome: dict[str, list[str]]
    features: list[Feature]
    blocks: Arrays
    """The raw table, not yet imputed or scaled, and whatever was read from files."""
    y: Array
    groups: Array
    rows: Array
    """Each row's number in the user's table."""
    warnings: list[str]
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
            "columns": self.outcome,
            "definition": self.task.definition,
            "data_hash": self.fingerprint,
        }

    @property
    def parts(self) -> int:
        return int(self.blocks[PART].max()) + 1 if PART in self.blocks else 1

    @property
    def channels(self) -> dict[str, list[str]]:
        return {block: layout["channels"] for block, layout in self.layouts.items() if "channels" in layout}

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps([self.task.definition, [vars(f) for f in self.features]]).encode())
        for block in (*self.blocks.values(), self.y, self.groups):
            for array in values_of(block) if block.dtype == object else [block]:
                digest.update(array.tobytes())
        return digest.hexdigest()

    @property
    def counts(self) -> Json:
        return {**self.task.counts(self.y), "rows": len(self.y), "patients": int(self.groups.max()) + 1}

    @cached_property
    def encoder(self) -> Encoder:
        """Of all rows: for the final fit, and for the screen, which looks at no outcome."""
        return Encoder.fit(self.blocks["table"], self.features, self.groups)

    def profile(self, group_correlation: float) -> Profile:
        encoded = self.encoder.transform(self.blocks["table"])
        gram = encoded.T @ encoded if encoded.shape[1] <= len(encoded) else encoded @ encoded.T
        spectrum = np.linalg.eigvalsh(gram)[::-1]
        spectrum = spectrum[spectrum > 1e-11 * spectrum.max(initial=1.0)]
        if not self.layouts and not len(spectrum):
            raise DataError("Every feature has the same value in all rows, so there is nothing to predict from.")
        extents = {name: [array.shape for array in values_of(self.blocks[name])] for name in self.layouts}
        shapes = {name: tuple(np.max(each, axis=0).tolist()) for name, each in extents.items() if each}
        counts, task = self.counts, self.task
        m = task.effective_size(counts) / self.parts / design_effect(counts, group_correlation, self.parts)
        sizes = len(self.y) // self.parts, counts["patients"], m, encoded.shape[1], spectrum, task.outputs(counts)
        return Profile(task.name, *sizes, int(two_valued(encoded).sum()), shapes, self.channels, STACK in self.blocks)


def design_effect(counts: Json, group_correlation: float, parts: int = 1) -> float:
    """Kish's factor: how many rows are worth one independent row."""
    return 1 + max(0, counts["rows"] / parts / counts.get("patients", counts["rows"]) - 1) * group_correlation
