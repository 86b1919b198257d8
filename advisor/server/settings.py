"""What the operator decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time
from pathlib import Path

from advisor.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Settings:
    home: Path
    runs: int = 1
    """How many train at once."""
    jobs: int | None = None
    scheduler: str | None = None
    most_megabytes: float = 200
    """Of an upload, and of an archive once it is unpacked."""
    most_seconds: float = 3600
    most_gigabytes: float = 8
    """Of memory, for each process of a run."""
    triage_at: time = time(2)
    manual_promotion: bool = False
    notify: Sequence[str] = ()

    def __post_init__(self) -> None:
        if (
            min(
                self.runs,
                1 if self.jobs is None else self.jobs,
                self.most_megabytes,
                self.most_seconds,
                self.most_gigabytes,
            )
            <= 0
        ):
            raise InputError("Every limit, and the numbers of runs and jobs, must be above 0.")

    @property
    def most_bytes(self) -> int:
        return round(self.most_megabytes * 1e6)
