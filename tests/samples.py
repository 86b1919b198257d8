"""Synthetic cohorts."""

import numpy as np
import pandas as pd

from advisor.plugin import Profile
from advisor.registry import installed
from advisor_plugins.common.curves import outcome


def table_families(task):
    return [
        name for name, entry in installed().for_task(task).all("family").items() if "table" in entry.component.inputs
    ]


TASKS = ("classification", "regression", "survival")


def cohort(task, rows, seed=0, signal=1.5):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "record": [f"R{seed}-{row}" for row in range(rows)],
            "age": random.normal(60, 10, rows).round(1),
            "marker": random.lognormal(0, 0.5, rows).round(3),
            "albumin": random.normal(4, 0.4, rows).round(2),
            "stage": random.choice(["I", "II", "III"], rows),
        }
    )
    score = signal * ((frame["age"] - 60) / 10 + (frame["stage"] == "III"))
    if task == "survival":
        event, censoring = random.exponential(np.exp(-score)) * 100, random.uniform(20, 300, rows)
        return frame.assign(time=np.minimum(event, censoring).round(3), event=(event <= censoring).astype(int))
    noisy = score + random.normal(0, 1, rows)
    return frame.assign(y=noisy.round(4) if task == "regression" else np.where(noisy > 1, "ill", "well"))


def ward(rows=200, seed=0, shift=0.0):
    """Age and creatinine, and an outcome that rises with both; `shift` is added to its log odds."""
    random = np.random.default_rng(seed)
    age, creat = random.normal(65, 10, rows), random.lognormal(0, 0.3, rows)
    odds = np.exp(-0.8 + shift + (age - 65) / 10 + np.log(creat) / 0.3)
    y = random.random(rows) < odds / (1 + odds)
    return pd.DataFrame({"age": age.round(1), "creat": creat.round(2), "y": y.astype(int)})


def noise(rows, features, seed, positives=None):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, features))).add_prefix("x")
    return frame.assign(y=random.permutation(np.arange(rows) < (positives or rows // 2)).astype(int))


def spec_for(task, **keys):
    return {"task": task, **({"time": "time", "event": "event"} if task == "survival" else {"target": "y"}), **keys}


def quick(task="classification", **keys):
    baseline = {"classification": "logistic", "regression": "linear", "survival": "cox"}[task]
    return spec_for(task, **{"effort": "quick", "models": [baseline], **keys})


def times(text):
    """An outcome written as `2, 5+, 9`, with + for censored."""
    cells = text.split(", ")
    return outcome([not cell.endswith("+") for cell in cells], [float(cell.rstrip("+")) for cell in cells])


def profile(n=200, d=10, spectrum=None, task="classification"):
    return Profile(task, n, n, n, d, Profile.flat_spectrum(n, d) if spectrum is None else np.array(spectrum, float))


def with_status(run, *statuses):
    return [candidate for candidate in run.result["candidates"] if candidate["status"] in statuses]
