"""The wall-clock limit. It is the only place where measured time can change a result."""

import math
import time
from dataclasses import dataclass

_GRACE = 0.8
"""How far past the budget the final fit may run; the promise is 10% or 2 s."""


@dataclass
class Budget:
    end: float = math.inf
    """On the clock of `time.monotonic`."""
    verdict_seconds: float = 0.0
    refit_seconds: float = 0.0
    """What refitting everything validated so far would take."""

    def __post_init__(self) -> None:
        self._length = self.end - time.monotonic()

    def for_search(self) -> float:
        """Seconds left for validation. The first candidate may use the reserve too, or there would be no result."""
        reserve = self.verdict_seconds + min(self.refit_seconds, 0.3 * self._length) if self.refit_seconds else 0.0
        return self.end - reserve - time.monotonic()

    def for_refit(self) -> float:
        return self.end + _GRACE - self.verdict_seconds / 2 - time.monotonic()

    def is_spent(self) -> bool:
        return time.monotonic() > self.end
