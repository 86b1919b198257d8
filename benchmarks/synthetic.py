"""Synthetic tables: pure noise, and a known signal at any size."""

import numpy as np
import pandas as pd

TASKS = ("classification", "regression", "survival")


def spec_for(task: str) -> dict:
    return {"task": task, **({"time": "time", "event": "event"} if task == "survival" else {"target": "y"})}


def _outcome(task: str, score: np.ndarray, random: np.random.Generator, noise: float = 1.0) -> dict:
    if task == "survival":
        event = np.exp(-score) * random.exponential(1, len(score)) ** noise
        censoring = random.exponential(1.5, len(score))
        return {"time": np.minimum(event, censoring), "event": (event <= censoring).astype(int)}
    noisy = score + noise * random.normal(size=len(score))
    return {"y": noisy if task == "regression" else (noisy > 0.3).astype(int)}


def noise(task: str, patients: int, features: int, rows_each: int, seed: int) -> pd.DataFrame:
    """The outcome belongs to the patient, whose rows are alike; the features say nothing about it."""
    random = np.random.default_rng([seed, patients, features])
    frame = pd.DataFrame(random.normal(size=(patients, features))).add_prefix("x")
    frame = frame.assign(**_outcome(task, np.zeros(patients), random))
    if rows_each == 1:
        return frame
    frame = frame.loc[frame.index.repeat(rows_each)].rename_axis("patient").reset_index()
    frame.iloc[:, 1 : features + 1] += random.normal(0, 0.3, (len(frame), features))
    return frame


def signal(task: str, rows: int, features: int, seed: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, features)) + 0.5 * random.normal(size=(rows, 1))
    score = X[:, :10] @ np.linspace(0.4, -0.3, 10) + np.sin(2 * X[:, 10]) + 0.4 * X[:, 11] * X[:, 12]
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(**_outcome(task, score, random))


def correlated(task: str, rows: int, correlation: float) -> pd.DataFrame:
    """Twelve columns in three groups that are this much alike. A few of each group bear on the outcome."""
    random = np.random.default_rng(0)
    X = correlation**0.5 * random.normal(size=(rows, 3)).repeat(4, axis=1) + (1 - correlation) ** 0.5 * random.normal(
        size=(rows, 12)
    )
    score = X @ [0.8, 0.3, 0, 0, -0.6, -0.2, 0, 0, 0.4, 0.2, 0, 0]
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(**_outcome(task, score, random))


def at_risk(task: str, rows: int, share: float, seed: int) -> pd.DataFrame:
    """Patients who each have this `share` of the usual risk, or of the usual hazard."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 6)).round(4)).add_prefix("x")
    score = frame.to_numpy() @ [0.7, 0.5, -0.4, 0.2, 0, 0]
    if task == "survival":
        return frame.assign(**_outcome(task, score + np.log(share), random))
    return frame.assign(y=(random.random(rows) < share / (1 + np.exp(0.5 - score))).astype(int))


def classes(count: int, rows: int, features: int) -> pd.DataFrame:
    random, y = np.random.default_rng(0), np.arange(rows) % count
    X = 0.7 * random.normal(size=(count, features))[y] + random.normal(size=(rows, features))
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(y=[f"c{each}" for each in y])


def _codes(X: np.ndarray, levels: int) -> np.ndarray:
    X[:, 0] = np.floor(X[:, 0] * levels)
    return np.random.default_rng(levels).normal(size=levels)[X[:, 0].astype(int)] + 2 * X[:, 0] / levels


SHAPES = {
    "60 codes": lambda X: _codes(X, 60),
    "150 codes": lambda X: _codes(X, 150),
    "steps": lambda X: np.floor(5 * X[:, 0]) % 2 + np.floor(7 * X[:, 1]) % 3 / 2 + (X[:, 2] > 0.9),
    "products": lambda X: 20 * (X[:, 0] - 0.5) * (X[:, 1] - 0.5) * (X[:, 2] - 0.4),
    "chequers": lambda X: (np.floor(3 * X[:, 0]) + np.floor(3 * X[:, 1])) % 2,
    "periodic": lambda X: np.sin(40 * X[:, 0]) + 0.7 * np.sin(15 * X[:, 1]),
}


def jagged(task: str, shape: str, rows: int, seed: int) -> pd.DataFrame:
    """An outcome with little noise and one of the `SHAPES`, beside columns that say nothing."""
    random = np.random.default_rng([seed, rows])
    X = random.random((rows, 6))
    score = SHAPES[shape](X)
    return (
        pd.DataFrame(X.round(4))
        .add_prefix("x")
        .assign(**_outcome(task, (score - score.mean()) / score.std(), random, 0.1))
    )
