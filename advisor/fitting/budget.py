"""The wall-clock limit. It is the only place where measured time can change a result."""

import time
from dataclasses import dataclass

# The promise is 10% or 2 s. This much of it goes to finishing a first candidate, and to the final fit.
_FIRST_GRACE, _FINAL_GRACE = 0.5, 1.1


@dataclass
class Budget:
    end: float
    """On the clock of `time.monotonic`."""
    verdict_seconds: float
    """Predicted, for the whole bootstrap."""
    refit_seconds: float = 0.0
    """What refitting everything validated so far would take."""

    @classmethod
    def until(cls, end: float, scored_rows: int) -> "Budget":
        return cls(end, 0.6 + 2e-4 * scored_rows)

    def __post_init__(self) -> None:
        self._length = self.end - time.monotonic()
        self._for_verdict = min(self.verdict_seconds, max(0.3 * self._length, 1.0))

    @property
    def verdict_share(self) -> float:
        """How much of the bootstrap there is time for."""
        return self._for_verdict / self.verdict_seconds

    def for_search(self) -> float:
        """Seconds left for validation. The first candidate may use the reserve too, or there would be no result."""
        reserve = self._for_verdict + min(self.refit_seconds, 0.3 * self._length)
        return self.end - (reserve if self.refit_seconds else -_FIRST_GRACE) - time.monotonic()

    def for_refit(self) -> float:
        return self.end + _FINAL_GRACE - self._for_verdict / 2 - time.monotonic()
