"""Shapley values, by turning imagined patients into this one, a column at a time, in random orders."""

import numpy as np

from advisor.plugin import Case, InputError, Json

from .shared import ABOUT_THE_MODEL, CHUNK_CELLS, MOST_SHOWN, bar_chart, option, predicted

_EVALUATIONS, _MOST_PAIRS, MOST_COLUMNS = 12_000, 256, 5000


def explain(case: Case) -> Json:
    columns, random = len(case.variables), np.random.default_rng(case.seed)
    if columns > MOST_COLUMNS:
        raise InputError(f"Contributions are limited to {MOST_COLUMNS:,} columns; see the run's feature ranking.")
    own = case.predict(case.row[None], case.task)
    quantity, budget = predicted(case, own[0]), option(case, "evaluations", _EVALUATIONS, 1, 1e7)
    pairs = int(np.clip(budget // (2 * columns + 2), 2, max(_MOST_PAIRS, budget * ("evaluations" in case.options))))
    # Each order comes with its reverse, which cancels every interaction of two columns.
    strangers, turns = case.strangers(pairs, random).repeat(2, axis=0), random.random((pairs, columns)).argsort(axis=1)
    turns = np.stack([turns, columns - 1 - turns], axis=1).reshape(-1, columns)
    values, size = np.empty(len(turns) * (columns + 1)), max(1, CHUNK_CELLS // columns)
    for start in range(0, len(values), size):
        walk, step = np.divmod(np.arange(start, min(start + size, len(values))), columns + 1)
        rows = np.where(turns[walk] < step[:, None], case.row, strangers[walk])
        values[start : start + size] = quantity.of(case.predict(rows, quantity.task))
    walks = values.reshape(len(turns), -1)
    shares = np.take_along_axis(np.diff(walks), turns, axis=1).reshape(pairs, 2, columns).mean(axis=1)
    means, errors = shares.mean(axis=0), shares.std(axis=0, ddof=1) / np.sqrt(pairs)
    order, value, typical = (
        np.argsort(-np.abs(means), kind="stable"),
        float(quantity.of(own)[0]),
        float(walks[:, 0].mean()),
    )
    names = [each.name for each in case.variables]
    contributions = {names[at]: float(means[at]) for at in order}
    return {
        "quantity": quantity.name,
        "value": value,
        "base_value": typical,
        "contributions": contributions,
        "standard_errors": {names[at]: float(errors[at]) for at in order},
        "approximate": True,
        "evaluations": len(values),
        "summary": [
            f"The {quantity.name} is {value:.4g} for this patient, and {typical:.4g} on average for imagined patients "
            "whose columns are spread as in training. The contributions add up to the difference.",
            f"They are approximate: Shapley values sampled from {len(values):,} predictions, which another seed "
            f"would change by up to about {2 * errors.max():.1g}. {ABOUT_THE_MODEL}",
        ],
        "table": [
            ["column", "value", f"contribution to the {quantity.name}"],
            *([names[at], case.variables[at].shown(case.row[at]), means[at]] for at in order[:MOST_SHOWN]),
        ],
        "charts": [bar_chart("Contributions", quantity.name, contributions)],
    }
