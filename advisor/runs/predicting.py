"""The columns that `predict` writes."""

from pathlib import Path

import numpy as np
import pandas as pd

from advisor.data.blocks import Blocks
from advisor.data.groups import patient_keys
from advisor.data.rules import fired_columns
from advisor.data.table import Table
from advisor.errors import InputError, listing, revealed
from advisor.plugin import Array, Arrays
from advisor.runs.model import ADAPTED, Model, OutcomeModel
from advisor.runs.writing import write_files
from advisor.verdict.halves import interval_columns
from advisor.verdict.per_patient import patient_columns


def prefixed(columns: Arrays, outcome: str, outcomes: int) -> Arrays:
    return columns if outcomes == 1 else {f"{outcome}_{name}": values for name, values in columns.items()}


def own_columns(outcome: OutcomeModel, blocks: Blocks, choice: str, predictions: Array, intervals: bool) -> Arrays:
    """An outcome's columns for these predictions of the rows in `blocks`, with any `intervals`."""
    table_of, chosen = outcome.task.reporter.table, outcome.choice(choice)
    columns, halves = table_of(predictions, chosen["decision"]), chosen.get("halves", []) * intervals
    for half in halves:
        blocks = outcome.extracted(blocks, half)
    others = [table_of(outcome.predict(blocks, half)[0], chosen["decision"]) for half in halves]
    return interval_columns(outcome.task, columns, others) if halves else columns


def prediction_columns(
    model: Model, table: Table, choice: str, support: Table | None, folder: Path | None, allow_shift: bool
) -> tuple[Arrays, list[str]]:
    for outcome in model.outcomes if support else ():
        outcome.choice(ADAPTED)
    blocks, warnings = model.blocks(table)
    if model.measurement:
        columns, files, notes, _ = model.measure(table, blocks, choice, folder.name if folder else None)
        if folder:
            write_files(folder.parent, files)
        return columns, warnings + notes
    checked = model.check(table, blocks)
    warnings += map(revealed, checked.accepted(allow_shift))
    columns = {name: cells.texts() for name in model.key_columns if (cells := table.find(name))}
    for outcome in model.outcomes:
        predictions, extra = outcome.predict(blocks, choice)
        if support:
            warnings += _adapt(model, outcome, predictions, table, blocks, support)
        own = own_columns(
            outcome, blocks, choice, predictions, outcome.description.get("intervals", False) and not support
        )
        own |= {} if support else extra
        if (pooling := outcome.description["pooling"]) and (patients := table.find(model.structure.group or "")):
            own |= patient_columns(outcome.task, pooling, predictions, pd.factorize(patient_keys(patients))[0])
        columns |= prefixed(own, outcome.description["name"], len(model.outcomes))
    fired, notes = fired_columns(table, model.rules) if model.rules else ({}, [])
    return columns | fired | {"warning": checked.doubts}, warnings + notes


def _adapt(
    model: Model, outcome: OutcomeModel, predictions: Array, table: Table, blocks: Blocks, support: Table
) -> list[str]:
    if not model.structure.group:
        raise InputError("Support rows are matched by group, and this run has no `group:`.")
    y, known = outcome.read_outcome(support)
    (people,), (owners,) = (each.require([model.structure.group]) for each in (table, support.take(known)))
    outcome.adapt(
        predictions, blocks, patient_keys(people), model.blocks(support)[0].take(known), patient_keys(owners), y
    )
    alone = sorted(set(people.texts()[~np.isin(people.keys(), owners.keys())]))
    return [f"The support has no rows for {listing(alone)}, whose predictions are not adapted."] if alone else []
