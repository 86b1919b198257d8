"""Validates few-shot adaptation as it would be used: one labelled row a class, from the person's other visit."""

import numpy as np

from advisor.data.blocks import Blocks
from advisor.fitting.pipeline import Pipeline
from advisor.plugin import Array, Outcome


def adapted_predictions(pipeline: Pipeline, blocks: Blocks, outcome: Outcome, unadapted: Array) -> Array:
    """No row is in its own support. A row for which there is none keeps its unadapted prediction."""
    predictions, y, groups = unadapted.copy(), outcome.values, outcome.patient
    for person in np.unique(groups):
        rows = np.flatnonzero(groups == person)
        sides = _sides(y[rows], np.zeros(len(rows)) if blocks.session is None else blocks.session[rows])
        for side in (0, 1):
            asked, other = rows[sides == side], rows[sides != side]
            if len(asked) and len(other):
                support = other[np.unique(y[other], return_index=True)[1]]
                predictions[asked] = pipeline.predict_adapted(blocks.take(asked), blocks.take(support), y[support])
    return predictions


def _sides(y: Array, sessions: Array) -> Array:
    """Alternate sessions or, with only one, alternate rows of each class."""
    visits, visit_of = np.unique(sessions, return_inverse=True)
    if len(visits) > 1:
        return visit_of % 2
    return np.array([np.count_nonzero(y[:position] == label) % 2 for position, label in enumerate(y)])
