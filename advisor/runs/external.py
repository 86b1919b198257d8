"""Scores a frozen model on new patients."""

from itertools import islice

import numpy as np
import pandas as pd

from advisor.data.dataset import design_effect
from advisor.data.table import Table
from advisor.plugin import Array, Proportion
from advisor.results.new_data import CaseMix, Certificate, ValidationSection
from advisor.results.run import RunResult, RunSection
from advisor.runs.case_mix import case_mix, predictions_mix
from advisor.runs.model import Model, OutcomeModel
from advisor.runs.new_cohort import NewCohort
from advisor.runs.predicting import prefixed
from advisor.verdict.estimates import (
    all_scores,
    described,
    falls_short,
    informative_rows,
    interval_estimate,
    is_informative,
    metric_proportions,
    observed,
)
from advisor.verdict.precision import precise_validation
from advisor.verdict.resampling import resample

_RESAMPLES, _DETAIL_RESAMPLES = 400, 150


def validate_model(
    model: Model, table: Table, choice: str, trained: RunResult, held_out: pd.DataFrame, allow_shift: bool
) -> list[ValidationSection]:
    """A section for each outcome. `held_out` has the run's own out-of-fold predictions."""
    cohort = NewCohort.of(model, table, allow_shift, "Validation")
    columns = case_mix(trained.cohort, cohort.summary, model.inputs.variables)
    pairs = zip(model.outcomes, trained.sections, strict=True)
    return [_validate(cohort, outcome, choice, record, columns, held_out) for outcome, record in pairs]


def _validate(
    cohort: NewCohort,
    outcome: OutcomeModel,
    choice: str,
    trained: RunSection,
    columns: list[CaseMix],
    held_out: pd.DataFrame,
) -> ValidationSection:
    model, task, followed, blocks = cohort.model, outcome.task, cohort.followed(outcome), cohort.blocks
    y, known, groups, warnings = followed.y, followed.known, followed.y.patient, followed.warnings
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
    claimed = trained.model_named(choice).estimate
    bounds, no_bounds = None, cohort.doubt
    if cohort.doubt:
        warnings = [*warnings, f"There is no certificate, and the scores may be too good: {cohort.doubt}."]
    elif outcome.columns_in(cohort.table).keys() & task.Keys.optional_roles():
        no_bounds = "its bounds need a simple random sample, without weights or delayed entry"
    else:
        bounds = task.scorer.certificate(y[one_each], predictions[one_each], decision, delta)
    name, events = task.reporter.headline(), task.sampler.counts(y).get("events")
    (stored,) = prefixed({name: y.values}, outcome.description["name"], len(model.outcomes))
    if choice == "recommended" and stored in held_out and held_out[stored].dtype.kind == "f":
        here = task.reporter.table(predictions, decision)[name]
        columns = [*predictions_mix(name, held_out[stored].dropna().to_numpy(), here), *columns]
    return ValidationSection(
        outcome=trained.outcome,
        metric=trained.metric,
        metric_label=trained.metric_label,
        model=choice,
        **counts,
        estimate=estimate,
        claimed=claimed,
        below_claim=falls_short(main, claimed, estimate),
        better_than_chance=is_informative(task, trained.metric, estimates),
        **described(task, y, predictions, estimates, decision),
        events=events,
        flow=followed.flow,
        observed=observed(task, y),
        case_mix=columns,
        needed=precise_validation(task, samples, counts["patients"], events),
        **({"no_certificate": no_bounds} if no_bounds else {}),
        certificate=bounds and Certificate(n=len(one_each), confidence=1 - delta, **bounds),
        warnings=[*warnings, *task.scorer.unscorable(y)],
    )


def _one_row_each(groups: Array) -> Array:
    """A random row of each patient, since the bounds need independent rows."""
    order = np.random.default_rng(0).permutation(len(groups))
    return np.sort(order[np.unique(groups[order], return_index=True)[1]])
