"""Scores a frozen model on new patients."""

from itertools import islice

import numpy as np
import pandas as pd

from advisor.data.dataset import design_effect
from advisor.data.groups import patient_keys
from advisor.data.table import Table
from advisor.errors import DataError
from advisor.fitting.pipeline import take
from advisor.plugin import Array, Arrays, Json
from advisor.runs.model import Model, OutcomeModel
from advisor.runs.patients import identities, seen_in_training
from advisor.verdict.correction import DETAIL_RESAMPLES
from advisor.verdict.figures import all_scores, figure, informative_rows, nest, trials_behind
from advisor.verdict.resampling import resample

_RESAMPLES = 400


def validate_model(model: Model, patients: Json, table: Table, choice: str, trained: list[Json]) -> list[Json]:
    """A record for each outcome; `trained` holds the run's own records."""
    blocks, warnings = model.blocks(table)
    seen = seen_in_training(patients, table, identities(blocks, model.description["inputs"]))
    if seen.mean() > 0.9 and (~seen).sum() < 10:
        by = f"By their '{patients['column']}', these" if patients["column"] else "These"
        raise DataError(f"{by} rows were in the training data. Validation needs patients that the model has not seen.")
    if seen.any():
        warnings.append(f"{seen.sum()} rows belong to patients in the training data and were left out.")
    table, blocks = table.take(~seen), take(blocks, ~seen)
    pairs = zip(model.outcomes, trained, strict=True)
    return [_validate(model, outcome, table, blocks, choice, record, warnings) for outcome, record in pairs]


def _validate(
    model: Model, outcome: OutcomeModel, table: Table, blocks: Arrays, choice: str, trained: Json, warnings: list[str]
) -> Json:
    task, (y, known) = outcome.task, outcome.read_outcome(table)
    if not known.all():
        warnings = [*warnings, f"{(~known).sum()} rows have no '{trained['outcome']}' and were left out."]
    group = model.structure.group
    groups = pd.factorize(patient_keys(table.require([group])[0].take(known)))[0] if group else np.arange(len(y))
    predictions, decision = outcome.predict(take(blocks, known), choice)[0], outcome.choice(choice)["decision"]

    scores, resamples = all_scores(task, y, predictions, decision), resample(groups, [], _RESAMPLES, 0)
    main, drawn = task.metrics[trained["metric"]], map(resamples.drawn, range(_RESAMPLES))
    details = [all_scores(task, y[rows], predictions[rows], decision) for rows in islice(drawn, DETAIL_RESAMPLES)]
    samples = {place: [each[place] for each in details] for place in scores}
    samples["metrics", trained["metric"]] += [main.score(task, y[r], predictions[r], decision) for r in drawn]
    counts = {"rows": len(y), "patients": int(groups.max()) + 1}
    effect = design_effect(counts, model.description["group_correlation"])
    trials = {place: count / effect for place, count in task.proportions(y, predictions, decision).items()}
    m = informative_rows(task, y) / effect
    trials |= {("metrics", name): trials_behind(metric, m) for name, metric in task.metrics.items()}
    figures = {place: figure(samples[place], value, trials.get(place, 0)) for place, value in scores.items()}

    estimate, delta, one_each = figures["metrics", trained["metric"]], trained["screen"]["delta"], _one_row_each(groups)
    if estimate["value"] is None:
        warnings = [*warnings, f"{trained['metric_label']} does not exist for this cohort: it has no pair to compare."]
    statistics = nest(figures, task.describe(decision))
    return {
        **{key: trained[key] for key in ("outcome", "metric", "metric_label")},
        "model": choice,
        **counts,
        "estimate": estimate,
        "claimed": trained[choice]["estimate"],
        **statistics,
        "advice": task.advice(statistics),
        "charts": task.charts(y, predictions),
        "certificate": {
            "n": len(one_each),
            "confidence": 1 - delta,
            **task.certificate(y[one_each], predictions[one_each], decision, delta),
        },
        "warnings": [*warnings, *task.check_scorable(y)],
    }


def _one_row_each(groups: Array) -> Array:
    """A random row of each patient, since the bounds need independent rows."""
    order = np.random.default_rng(0).permutation(len(groups))
    return np.sort(order[np.unique(groups[order], return_index=True)[1]])
