"""Fits a run's recorded recipes again, with their own seeds and weights. Nothing is searched or chosen."""

from dataclasses import replace

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.dataset import Dataset
from advisor.data.encoding import IMPUTED, RAW
from advisor.data.groups import patient_keys
from advisor.data.study import groups_of
from advisor.data.table import Table
from advisor.errors import DataError
from advisor.fitting.jobs import half_of, plugin_versions
from advisor.fitting.pipeline import fit_pipelines
from advisor.fitting.saving import dump_pipeline, nested
from advisor.plugin import Array, Arrays, Json
from advisor.provenance import library_versions
from advisor.runs.continuing import CONTINUED
from advisor.runs.model import Blend, Model, OutcomeModel, require_plugins


def dataset_of(model: Model, outcome: OutcomeModel, table: Table, blocks: Blocks) -> Dataset:
    """The rows that have an outcome, typed as the model has them."""
    (y, known), layouts, about = outcome.read_outcome(table), model.description["layouts"], outcome.description
    patients = table.find(model.structure.group or "")
    blocks, keys = blocks.take(known), patient_keys(patients.take(known)) if patients else None
    return Dataset(
        name=about["name"],
        task=outcome.task,
        columns=about["columns"],
        features=model.features,
        blocks=blocks,
        y=replace(y, patient=groups_of(blocks, layouts, keys)),
        rows=table.rows[known],
        layouts=layouts,
        used=about.get("used"),
    )


def refitted(outcome: OutcomeModel, dataset: Dataset, rows: Array | slice, choices: list[Blend]) -> OutcomeModel:
    blocks = dataset.blocks.take(rows)
    for choice in choices:
        blocks = outcome.extracted(blocks, choice)
    # The first release filled gaps with the plain median, and the equation in its result says so.
    shared = isinstance(rows, slice) and outcome.description.get("shared_fill", False)
    encoder = dataset.encoder if shared else dataset.encoder_of(rows)
    members, numbers = list(outcome.description["members"]), {at for each in choices for at in outcome.numbers(each)}
    imputes = any(outcome.recipe(number)[0].imputed for number in numbers)
    encoder = encoder.imputing(blocks["table"]) if imputes else encoder
    blocks, arrays = (
        blocks | encoder.blocks(blocks["table"], [RAW, *[IMPUTED] * imputes]),
        nested("encoder", encoder.state),
    )
    for number in sorted(numbers):
        (recipe, context), half = outcome.recipe(number), members[number].get("half")
        own = slice(None) if half is None else half_of(dataset, half)
        context = replace(context, final=context.final and isinstance(rows, slice))  # a fold is fitted as in validation
        (pipeline,) = fit_pipelines(
            [recipe], outcome.registry, outcome.task, blocks.take(own), dataset.y[rows][own], context
        )
        arrays |= nested(number, dump_pipeline(pipeline))
        members[number] = members[number] | {"plugins": plugin_versions(recipe, outcome.task.name, outcome.registry)}
    return replace(
        outcome, description=outcome.description | {"members": members}, arrays=arrays, versions=library_versions()
    )


def refit_model(model: Model, table: Table) -> tuple[Json, Arrays]:
    """The model's description and arrays, from the very data that it was trained on."""
    if model.measurement:
        raise DataError("A run of this task cannot be refitted. Run the spec again.")
    blocks, outcomes = model.blocks(table)[0], []
    for outcome in model.outcomes:
        for member in outcome.description["members"]:
            if member.get(CONTINUED):
                raise DataError(
                    "This run's networks trained on with further patients. Refit the original run, and update it again."
                )
            require_plugins(member["plugins"], model.registry, any_revision=True)
        dataset = dataset_of(model, outcome, table, blocks)
        if dataset.fingerprint != outcome.description["data_hash"]:
            raise DataError(
                "These are not the data that the run was trained on: their hash differs. Give the original file, in "
                "its original order, or run the spec again for a new estimate."
            )
        blends = [own for each in outcome.description["choices"].values() for own in (each, *each.get("halves", ()))]
        with np.errstate(all="ignore"):
            outcomes.append(refitted(outcome, dataset, slice(None), blends))
    arrays = {name: own for number, each in enumerate(outcomes) for name, own in nested(number, each.arrays).items()}
    described = {"versions": library_versions(), "outcomes": [each.description for each in outcomes]}
    return model.description | described, arrays
