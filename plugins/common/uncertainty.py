"""The two kinds of uncertainty in class probabilities drawn from a posterior, stacked on the first axis."""

import numpy as np

from advisor.plugin import Array, Arrays


def entropy(probabilities: Array) -> Array:
    """Shannon entropy −Σ p ln p over the last axis, in nats."""
    return -(probabilities * np.log(np.maximum(probabilities, 1e-30))).sum(axis=-1)


def split_entropy(draws: Array) -> Arrays:
    aleatoric = entropy(draws).mean(axis=0)
    return {"aleatoric": aleatoric, "epistemic": np.maximum(entropy(draws.mean(axis=0)) - aleatoric, 0)}
