"""Scores a frozen model on new patients."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from advisor.data.blocks import Blocks
from advisor.data.dataset import design_effect
from advisor.data.groups import patient_keys, patient_numbers
from advisor.data.missing_codes import refuse_coded_outcome
from advisor.data.outcomes import outcome_cells, refuse_selective_gaps
from advisor.data.table import Table
from advisor.errors import DataError, withheld
from advisor.plugin import FEWEST_TO_SHOW, Array, Proportion
from advisor.results.new_data import Certificate, ValidationSection
from advisor.results.run import RunSection
from advisor.runs.model import Model, OutcomeModel
from advisor.verdict.estimates import (
    all_scores,
    beats_chance,
    falls_short,
    informative_rows,
    interval_estimate,
    metric_proportions,
    reported,
)
from advisor.verdict.resampling import resample

_RESAMPLES, _DETAIL_RESAMPLES = 400, 150


def validate_model(
    model: Model, table: Table, choice: str, trained: Sequence[RunSection], allow_shift: bool
) -> list[ValidationSection]:
    """A section for each outcome; `trained` holds the run's own."""
    blocks, warnings = model.blocks(table)
    overlap = model.overlap(table, blocks)
    if (seen := overlap.seen).mean() > 0.9 and (~seen).sum() < 10:
        raise DataError("These rows were in the training data. Validation needs patients that the model has not seen.")
    if seen.any():
        warnings.append(f"{seen.sum()} rows belong to patients in the training data and were left out.")
    if overlap.doubt:
        warnings.append(f"There is no certificate, and the scores may be too good: {overlap.doubt}.")
    table, blocks = table.take(~seen), blocks.take(~seen)
    warnings += map(withheld, model.check(table, blocks).accepted(allow_shift))
    pairs = zip(model.outcomes, trained, strict=True)
    records = [_validate(model, outcome, table, blocks, choice, record, warnings) for outcome, record in pairs]
    doubted = {"certificate": None, "no_certificate": overlap.doubt} if overlap.doubt else {}
    return [each.model_copy(update=doubted) for each in records]


def _validate(
    model: Model,
    outcome: OutcomeModel,
    table: Table,
    blocks: Blocks,
    choice: str,
    trained: RunSection,
    warnings: list[str],
) -> ValidationSection:
    task, (y, known) = outcome.task, outcome.read_outcome(table)
    columns = outcome_cells(table, outcome.description["columns"])
    if model.description.get("missing_outcome") != "drop":
        refuse_selective_gaps(task, columns, known, "To leave them out anyway, remove them from the file.")
    for role in task.quantities:
        if columns[role].name not in model.description.get("trusted", ()):
            remedy = "Mend the value, or empty the cell if it is unknown."
            patients = patient_numbers(table, model.structure.group)[known]
            refuse_coded_outcome(columns[role].take(known), patients, role == "time", remedy)
    if not known.all():
        warnings = [*warnings, f"{(~known).sum()} rows have no '{trained.outcome}' and were left out."]
    group = model.structure.group
    groups = pd.factorize(patient_keys(table.require([group])[0].take(known)))[0] if group else np.arange(len(y))
    y = replace(y, patient=groups)
    predictions, decision = outcome.predict(blocks.take(known), choice)[0], outcome.choice(choice)["decision"]

    scores, resamples = all_scores(task, y, predictions, decision), resample(groups, [], _RESAMPLES, 0)
    main, drawn = task.scorer.metrics[trained.metric], map(resamples.drawn, range(_RESAMPLES))
    details = [all_scores(task, y[rows], predictions[rows], decision) for rows in islice(drawn, _DETAIL_RESAMPLES)]
    samples = {place: [each[place] for each in details] for place in scores}
    samples["metrics", trained.metric] += [main.score(task, y[r], predictions[r], decision) for r in drawn]
    counts = {"rows": len(y), "patients": int(groups.max()) + 1}
    effect = design_effect(counts, model.description["group_correlation"])
    shares = {
        place: Proportion(each.trials / effect, each.unit)
        for place, each in task.scorer.proportions(y, predictions, decision).items()
    }
    shares |= metric_proportions(task, informative_rows(task, y) / effect)
    estimates = {
        place: interval_estimate(samples[place], value, *shares.get(place, ())) for place, value in scores.items()
    }

    estimate, delta, one_each = estimates["metrics", trained.metric], trained.screen.delta, _one_row_each(groups)
    if estimate.value is None:
        warnings = [*warnings, f"{trained.metric_label} does not exist for this cohort: it has no pair to compare."]
    ranked = trained.metric if main.chance is not None else task.scorer.default
    claimed = getattr(trained, choice).estimate
    bounds = task.scorer.certificate(y[one_each], predictions[one_each], decision, delta)
    return ValidationSection(
        outcome=trained.outcome,
        metric=trained.metric,
        metric_label=trained.metric_label,
        model=choice,
        **counts,
        estimate=estimate,
        claimed=claimed,
        below_claim=falls_short(main, claimed, estimate),
        better_than_chance=beats_chance(task.scorer.metrics[ranked], estimates["metrics", ranked]),
        **reported(task, estimates, decision),
        advice=task.reporter.advice(estimates, decision),
        charts=task.reporter.charts(y, predictions) if counts["patients"] >= FEWEST_TO_SHOW else [],
        certificate=bounds and Certificate(n=len(one_each), confidence=1 - delta, **bounds),
        warnings=[*warnings, *task.scorer.unscorable(y)],
    )


def _one_row_each(groups: Array) -> Array:
    """A random row of each patient, since the bounds need independent rows."""
    order = np.random.default_rng(0).permutation(len(groups))
    return np.sort(order[np.unique(groups[order], return_index=True)[1]])
