"""Synthetic tables."""

from typing import Any

import numpy as np
import pandas as pd

from advisor.plugin import Array

SURVIVAL_COEFFICIENTS = (0.6, -0.4, 1e-6)


def weibull_times(uniform: Array, score: Array, scale: float = 0.01, shape: float = 2.0) -> Array:
    return (-np.log(uniform) / (scale * np.exp(score))) ** (1 / shape)


def survival(
    rows: int = 1000, coefficients: Any = SURVIVAL_COEFFICIENTS, radius: float = 5.0, cap: float = 2000.0, seed: int = 0
) -> Any:
    """Kovalev's (2021) generator, with censoring times of their own, censoring at the cap, and no rounding."""
    random = np.random.default_rng(seed)
    directions, reach = random.normal(size=(rows, len(coefficients))), random.random(rows) ** (1 / len(coefficients))
    X = directions * (radius * reach / np.linalg.norm(directions, axis=1))[:, None]
    times = weibull_times(1 - random.random(rows), X @ coefficients)
    ends = np.minimum(random.exponential(100, rows), cap)
    frame = pd.DataFrame(X, columns=[f"x{number + 1}" for number in range(X.shape[1])])
    return frame.assign(time=np.minimum(times, ends), event=(times <= ends).astype(int))


def prostate(rows: int = 300) -> Any:
    """Invented men before prostatectomy, with Ayupov's (2015) kinds of input and four outcomes."""
    random = np.random.default_rng(0)
    spread, size = random.normal(size=(2, rows))

    def around(mean: Array | float, sd: float) -> Array:
        return mean + random.normal(0, sd, rows)

    frame = pd.DataFrame(
        {
            "age": around(65 + 2 * size, 6).round(),
            "psa": np.exp(around(2.2 + 0.5 * spread + 0.15 * size, 0.5)).round(1),
            "gleason": around(6.8 + 0.7 * spread, 0.6).round().clip(5, 10),
            "stage": np.array(["T1c", "T2a", "T2b", "T3a"])[np.digitize(around(spread, 0.8), [-0.4, 0.5, 1.4])],
            "rectal_exam": np.where(around(spread, 1.2) > 0.4, "abnormal", "normal"),
            "volume": np.exp(around(3.7 + 0.3 * size, 0.15)).round(),
            "ipss": around(12 + 4 * size, 4).round().clip(0, 35),
            "residual_urine": np.exp(around(3.3 + 0.5 * size, 0.5)).round(),
            "flow": around(14 - 2.5 * size, 2.5).round(1).clip(2),
            "iief": around(17 - size, 5).round().clip(1, 25),
            "quality_of_life": around(3 + 0.8 * size, 1).round().clip(0, 6),
        }
    )
    limits = {"recurrence_free": 0.8, "lymph_nodes": 1.4, "seminal_vesicles": 1.1, "capsule": 0.3}
    outcomes = {name: (around(spread, 0.7) > limit) != (name == "recurrence_free") for name, limit in limits.items()}
    return frame.assign(**{name: own.astype(int) for name, own in outcomes.items()})


def capsule() -> Any:
    frame = prostate(380)
    exam = frame["stage"].factorize(sort=True)[0] + 1
    race = np.random.default_rng(1).choice([1, 2], len(frame), p=[0.9, 0.1])
    coded = frame.assign(race=race, dpros=exam, dcaps=1 + (exam == 4), vol=(frame["volume"] / 3).round(1))
    return coded[["age", "race", "dpros", "dcaps", "psa", "vol", "gleason", "capsule"]]


def easy(task: str, rows: int = 240) -> Any:
    """Twelve columns, three of which carry a plain signal."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 12)) + 0.3 * random.normal(size=(rows, 1))
    frame, score = pd.DataFrame(X).add_prefix("x"), X[:, :3] @ [1.2, -0.8, 0.5]
    if task == "survival":
        times, ends = weibull_times(1 - random.random(rows), score), random.uniform(5, 50, rows)
        return frame.assign(time=np.minimum(times, ends), event=(times <= ends).astype(int))
    noisy = score + random.normal(size=rows)
    if task == "ordinal":
        return frame.assign(y=np.digitize(noisy, [-1, 1]))
    return frame.assign(y=noisy if task == "regression" else (noisy > 0).astype(int))
