"""The cumulative incidence of an event, from its own survival curve and that of the events that compete with it."""

import numpy as np

from advisor.plugin import Array

CAUSES = {"event": "log hazard ratio of the event", "competing": "log hazard ratio of a competing event"}
FORMULA = (
    "For each cause, H(t) = −ln S₀(t) × exp(score). Between listed times exp(−H₁ − H₂) falls, and the event "
    "takes the share ΔH₁ / (ΔH₁ + ΔH₂) of that fall; the cumulative incidence is the sum of those shares"
)


def cumulative_incidence(own: Array, other: Array) -> Array:
    """F(t) = Σ −Δ(S₁S₂) · ΔH₁ / (ΔH₁ + ΔH₂) over the steps up to t, with H = −ln S (Prentice et al. 1978).

    `own` and `other` are the cause-specific curves S₁ and S₂, as (rows, steps). The result has that shape.
    """
    first, second = (np.maximum(np.diff(-np.log(np.maximum(each, 1e-300)), prepend=0.0), 0) for each in (own, other))
    leaving = -np.diff(own * other, prepend=1.0)
    return np.cumsum(leaving * first / np.maximum(first + second, 1e-300), axis=1)
