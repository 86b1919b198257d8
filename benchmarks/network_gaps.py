"""The gaps of the networks on the real images and signals, at several sizes of network and of sample."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from advisor.screening.pac import implied_constant, predicted_gap
from benchmarks.harness import compute_all

_SETS = {
    "stroke": ("head_ct_ich", "image", "hemorrhage", "patient"),
    "sputum": ("tb_sputum_zn", "image", "bacillus", "field"),
    "liver": ("liver_us", "image", "fatty", "patient"),
    "emg": ("emg_myo", "signal", "gesture", "subject"),
    "rehab": ("rehab_uiprmd", "signal", "correct", "subject"),
}
_CNN, _BAYESIAN = {"filters": [4, 16, 64], "turns": True}, {"turns": True, "prior": "normal"}
_SIZES = {
    "siamese": {"width": [2, 8], "mode": ["2d", "pseudo3d"], "sparse": False},
    "cnn": _CNN,
    "bayesian_cnn": _CNN | _BAYESIAN,
    "hybrid_cnn": _BAYESIAN | {"filters": [4, 16]},
    "prototypical": {"relations": [16, 64, 256], "episodes": 400},
    "movement": {"freedoms": [2, 8], "relations": [1, 3, 6], "penalty": 3},
}
_PATIENTS = {"stroke": (16, 48), "sputum": (40, 150), "liver": (20, 55), "emg": (6, 18), "rehab": (6, 10)}


def _gaps(data: Path, name: str, family: str, patients: int) -> dict:
    import advisor

    warnings.simplefilter("ignore")
    folder, block, target, group = _SETS[name]
    table = pd.read_csv(data / folder / "manifest.csv")
    table = table[table[group].isin(np.random.default_rng(0).permutation(table[group].unique())[:patients])]
    table = table.assign(path=f"{(data / folder).resolve()}/" + table["path"])
    spec = {"task": "classification", "inputs": {"path": block}, "target": target, "group": group, "models": [family]}
    spec |= {"screen": False, "folds": 2, "trials": 6, "effort": "quick", "settings": {family: _SIZES[family]}}
    if block == "signal":
        spec["group_correlation"] = 0.1
        spec["settings"]["sensors"] = {"channels": 8, "samples": 0}
    result = advisor.run(spec, table, jobs=1).result
    about = {"set": name, "family": family, "patients": patients, "m": result["screen"]["sample"]["m"]}
    kept = (each for each in result["candidates"] if each["status"] == "validated")
    return {"rows": [about | {key: each[key] for key in ("params", "capacity", "gap", "score")} for each in kept]}


def measured(work: Path, data: Path) -> pd.DataFrame:
    """A row for each size of each family, on each sample."""
    pairs = [("stroke", "siamese")]
    pairs += [(name, each) for name in ("sputum", "liver", "stroke") for each in ("hybrid_cnn", "bayesian_cnn", "cnn")]
    pairs += [(name, each) for name in ("emg", "rehab") for each in ("prototypical", "movement")]
    jobs = {
        f"{name}-{family}-{count}": partial(_gaps, data, name, family, count)
        for name, family in pairs
        for count in _PATIENTS[name][: 1 if name == "stroke" and "cnn" in family else None]
    }
    return pd.DataFrame([row for each in compute_all(work / "network-gaps", jobs) for row in each["rows"]])


def constant(own: pd.DataFrame) -> float:
    clear = own[own.gap > 0]
    return implied_constant(clear.capacity, clear.m, clear.gap)


def left_out(seen: pd.DataFrame) -> pd.Series:
    """For each family, the share of gaps that the other sets' constant forecasts within a factor of two.

    A family that has one set leaves out a sample size.
    """
    hits = []
    for _, own in seen.groupby("family"):
        for _, held in own.groupby("set" if own["set"].nunique() > 1 else "patients"):
            ratio = held.capacity / (constant(own.drop(held.index)) * held.m)
            hits.append((held.gap / predicted_gap(held.capacity, ratio)).between(0.5, 2))
    hit = pd.concat(hits)
    return pd.concat([hit.groupby(seen.family).mean(), pd.Series({"all": hit.mean()})])
