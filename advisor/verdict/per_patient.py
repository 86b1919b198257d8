"""Scores and predictions for each patient, where a patient has several files."""

import numpy as np
import pandas as pd

from advisor.plugin import Array, Arrays, Json, Outcome, Task


def rows_by_patient(groups: Array) -> list[Array]:
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def pooled(task: Task, rule: str, predictions: Array, patients: list[Array]) -> Array:
    return np.array([task.predictor.pool(rule, predictions[rows]) for rows in patients])


def patient_columns(task: Task, pooling: Json, predictions: Array, groups: Array) -> Arrays:
    """Each patient's pooled prediction, repeated on their rows."""
    table = task.reporter.table(
        pooled(task, pooling["rule"], predictions, rows_by_patient(groups)), pooling["decision"]
    )
    position = np.unique(groups, return_inverse=True)[1]
    return {f"patient_{name}": values[position] for name, values in table.items()}


def patient_scores(
    task: Task, metric: str, y: Outcome, predictions: Array, decision: Json, keys: Array
) -> pd.DataFrame:
    """A row for each patient: their own score where it exists, and their mean loss."""
    codes, names = pd.factorize(keys)
    patients, losses = rows_by_patient(codes), task.scorer.losses(y, predictions)
    return pd.DataFrame(
        {
            "patient": names,
            "rows": [len(rows) for rows in patients],
            metric: [task.scorer.score(metric, y[rows], predictions[rows], decision) for rows in patients],
            "loss": [losses[rows].mean() for rows in patients],
        }
    )
