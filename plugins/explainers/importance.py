"""Permutation importance: the score that is lost on held-out rows when one column is shuffled among them."""

import numpy as np

from advisor.plugin import Case, InputError, Json, Outcome

from .shared import ABOUT_THE_MODEL, CHUNK_CELLS, MOST_SHOWN, bar_chart

_PREDICTIONS, _MOST_REPEATS = 40_000, 10


def explain(case: Case) -> Json:
    assert case.held_out is not None
    task, random, sets = case.task, np.random.default_rng(case.seed), list(case.held_out())
    metric, y, columns = (
        task.scorer.metrics[case.metric or task.scorer.default],
        Outcome.joined([each.y for each in sets]),
        len(case.variables),
    )
    repeats = int(np.clip(_PREDICTIONS // (columns * len(y)), 2, _MOST_REPEATS))
    score = metric.score(task, y, np.concatenate([each.predict(each.rows) for each in sets]), case.decision)
    if not np.isfinite(score):
        raise InputError(f"{metric.label} does not exist for these rows: they have no pair to compare.")
    shuffles, size, lost = np.arange(columns).repeat(repeats), max(1, CHUNK_CELLS // (len(y) * columns)), []
    for batch in np.split(shuffles, range(size, len(shuffles), size)):
        predictions = []
        for predict, rows in ((each.predict, each.rows) for each in sets):
            copies = np.tile(rows, (len(batch), 1, 1))
            for copy, column in zip(copies, batch, strict=True):
                random.shuffle(copy[:, column])
            predictions.append(predict(copies.reshape(-1, columns)).reshape(len(batch), len(rows), -1))
        lost += [score - metric.score(task, y, each, case.decision) for each in np.concatenate(predictions, axis=1)]
    losses = np.reshape(lost, (columns, repeats)) * (1 if metric.higher_is_better else -1)
    means, spreads, names = losses.mean(axis=1), losses.std(axis=1, ddof=1), [each.name for each in case.variables]
    order = np.argsort(-means, kind="stable")
    importance = {names[at]: float(means[at]) for at in order}
    source = "in folds, with the model refitted without each" if sets[0].refitted else "that the model never saw"
    return {
        "metric": case.metric,
        "score": score,
        "rows": len(y),
        "refitted": sets[0].refitted,
        "importance": importance,
        "spreads": {names[at]: float(spreads[at]) for at in order},
        "summary": [
            f"{metric.label} lost when a column is shuffled, on {len(y):,} rows {source}; the mean of {repeats} "
            "shuffles.",
            f"Columns that stand in for each other each look less important than they are. {ABOUT_THE_MODEL}",
        ],
        "table": [
            ["column", "score lost", "SD over shuffles"],
            *([names[at], means[at], spreads[at]] for at in order[:MOST_SHOWN]),
        ],
        "charts": [bar_chart("Permutation importance", f"{metric.label} lost", importance)],
    }
