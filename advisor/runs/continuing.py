"""Trains a model's networks on from their stored weights, with a new cohort."""

from dataclasses import replace

import numpy as np

from advisor.data.dataset import Dataset
from advisor.data.folds import Folds
from advisor.fitting.saving import dump_pipeline, nested
from advisor.plugin import Array
from advisor.runs.model import OutcomeModel

CONTINUED = "continued"


def can_continue(outcome: OutcomeModel, data: Dataset) -> bool:
    """Not with weights or separate parts, which a network's batches know nothing of."""
    is_plain = data.y.weight is None and data.blocks.part is None
    return is_plain and any(each.can(CONTINUED) for each in outcome.members("recommended")[0])


def continued(outcome: OutcomeModel, data: Dataset, rows: Array | slice) -> OutcomeModel:
    """With further members, which take the place of their originals in the recommended model."""
    choice, members, arrays = outcome.choice("recommended"), list(outcome.description["members"]), dict(outcome.arrays)
    pipelines, weights = outcome.members(choice)[0], choice["weights"] + [0.0] * (len(members) - len(choice["weights"]))
    blocks = outcome.encoded(outcome.extracted(data.blocks, choice), rows, pipelines)
    for number, pipeline in zip(outcome.numbers(choice), pipelines, strict=True):
        if pipeline.can(CONTINUED):
            arrays |= nested(len(members), dump_pipeline(pipeline.continued(blocks, data.y[rows])))
            members.append(members[number] | {CONTINUED: True})
            weights.append(weights[number])
            weights[number] = 0.0
    choices = outcome.description["choices"] | {"recommended": choice | {"weights": weights}}
    return replace(outcome, description=outcome.description | {"members": members, "choices": choices}, arrays=arrays)


def held_out_continued(outcome: OutcomeModel, data: Dataset, folds: Folds, frozen: Array) -> Array:
    """Each row's prediction by networks that trained on with the other folds. `frozen` are those before."""
    predictions = np.empty_like(frozen)
    for rows in map(folds.held_out, range(folds.count)):
        predictions[rows] = continued(outcome, data, ~rows).predict(data.blocks.take(rows), "recommended")[0]
    return predictions
