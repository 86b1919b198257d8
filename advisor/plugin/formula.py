"""A capacity formula: one declaration that is both evaluated and printed."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from types import CodeType
from typing import Any, Literal

from advisor.plugin.profile import Profile
from advisor.plugin.types import Params

Kind = Literal["df", "vc", "bound", "heuristic"]

_FUNCTIONS: dict[str, Any] = {
    "__builtins__": {},
    "min": min,
    "max": max,
    "ln": math.log,
    "log2": math.log2,
    "exp": math.exp,
    "sqrt": math.sqrt,
    "ceil": math.ceil,
    "floor": math.floor,
    "comb": math.comb,
    "e": math.e,
}


@cache
def _compiled(expression: str) -> CodeType:
    return compile(expression, "<capacity formula>", "eval")


@dataclass(frozen=True)
class Formula:
    """Arithmetic over a family's hyperparameters and the profile's sizes. Calling it with both gives the capacity V.

    The expression is part of a plugin's code. Nothing from a spec or a data file is ever evaluated.

    >>> Formula("k * d + 1")({"k": 2}, Profile("regression", 50, 50, 50, 4, Profile.flat_spectrum(50, 4)))
    9.0
    """

    expression: str
    kind: Kind = "heuristic"
    """Effective degrees of freedom, an exact VC dimension, an upper bound, or none of these."""
    terms: Mapping[str, Callable[[Params, Profile], float]] = field(default_factory=dict)
    """Further names, for what arithmetic cannot express."""

    def __post_init__(self) -> None:
        _compiled(self.expression)

    def __call__(self, params: Params, profile: Profile) -> float:
        return float(eval(_compiled(self.expression), _FUNCTIONS, self._values(params, profile)))

    def filled(self, params: Params, profile: Profile) -> str:
        """The expression with numbers in place of names."""
        values = self._values(params, profile)

        def number(match: re.Match[str]) -> str:
            value = values.get(match[0], match[0])
            return f"{value:.4g}" if isinstance(value, float) else str(value)

        return re.sub(r"\b[A-Za-z_]\w*", number, self.expression)

    def _values(self, params: Params, profile: Profile) -> dict[str, Any]:
        return {**profile.sizes(), **params, **{name: term(params, profile) for name, term in self.terms.items()}}
