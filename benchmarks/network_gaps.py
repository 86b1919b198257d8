"""The gaps of the networks on the real images and signals, at several sizes of network and of sample."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from advisor.data.study import load_study
from advisor.fitting.budget import Budget
from advisor.fitting.jobs import Workload
from advisor.runs.launching import Resources, setting_of, workers_for
from advisor.runs.planning import plan_outcome
from advisor.screening.pac import implied_constant
from advisor.search.precompute import extract_features
from advisor.search.validation import Validator
from advisor.spec.loading import load_spec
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
    "multiple_instance": {"width": [4, 16, 64]},
    "cnn": _CNN,
    "bayesian_cnn": _CNN | _BAYESIAN,
    "hybrid_cnn": _BAYESIAN | {"filters": [4, 16]},
    "prototypical": {"relations": [16, 64, 256], "episodes": 400},
}
_NOISE = 0.03
"""Below this a gap is mostly sampling noise, and would pull a fit to logs far down."""
_PATIENTS = {
    "stroke": (20, 40, 82),
    "sputum": (40, 120, 400),
    "liver": (20, 35, 55),
    "emg": (6, 18),
    "rehab": (6, 10),
}


def _gaps(data: Path, name: str, family: str, patients: int) -> dict:
    folder, block, target, group = _SETS[name]
    table = pd.read_csv(data / folder / "manifest.csv")
    table = table[table[group].isin(np.random.default_rng(patients).permutation(table[group].unique())[:patients])]
    table = table.assign(path=f"{(data / folder).resolve()}/" + table["path"])
    spec = {"task": "classification", "inputs": {"path": block}, "target": target, "group": group, "models": [family]}
    spec |= {"screen": False, "folds": 2, "settings": {family: _SIZES[family]}}
    if block == "signal":
        spec["group_correlation"] = 0.1
        spec["settings"]["sensors"] = {"channels": 8, "samples": 0}
    loaded = load_spec(spec)
    with setting_of(loaded) as (plugins, registry), workers_for(1, None) as workers:
        study = load_study(loaded, registry, table)
        plan, scheduling = plan_outcome(study, study.datasets[0]), Resources(plugins, workers).scheduling(loaded)
        workload = Workload(plan.dataset, plan.folds, 0, plan.dataset.blocks, study.registry)
        workload = extract_features(plan.screen, workload, scheduling, Budget(math.inf, 1))[0]
        with scheduling(workload) as scheduler:
            validator = Validator(scheduler, lambda: math.inf)
            validator.validate([[each] for each in plan.screen.families[0].candidates])
    about = {"set": name, "family": family, "patients": patients, "m": plan.screen.profile.m}
    found = validator.validated.items()
    return {"rows": [about | {"params": c.recipe.params, "capacity": c.capacity, "gap": own.gap} for c, own in found]}


def measured(work: Path, data: Path) -> pd.DataFrame:
    """A row for each size of each family, on each sample."""
    pairs = [("stroke", "siamese"), ("stroke", "multiple_instance")]
    pairs += [(name, each) for name in ("sputum", "liver", "stroke") for each in ("hybrid_cnn", "bayesian_cnn", "cnn")]
    pairs += [("emg", "prototypical"), ("rehab", "prototypical")]
    jobs = {
        f"{name}-{family}-{count}": partial(_gaps, data, name, family, count)
        for name, family in pairs
        for count in _PATIENTS[name]
    }
    return pd.DataFrame([row for each in compute_all(work / "network-gaps", jobs) for row in each["rows"]])


def fitted(seen: pd.DataFrame) -> pd.DataFrame:
    """Each family's constant C and gap law, by least squares on logs. One exponent serves all."""
    clear = seen[seen.gap > 0]
    found = clear.groupby("family").apply(lambda own: implied_constant(own.capacity, own.m, own.gap))
    ratio, gap = np.log(clear.capacity / clear.m / clear.family.map(found)), np.log(clear.gap.clip(lower=_NOISE))
    x, y = (each - each.groupby(clear.family).transform("mean") for each in (ratio, gap))
    exponent = x @ y / (x @ x)
    scale = np.exp((gap - exponent * ratio).groupby(clear.family).mean())
    return pd.DataFrame({"constant": found, "scale": scale, "exponent": exponent})


def within_two(seen: pd.DataFrame, laws: pd.DataFrame) -> pd.Series:
    """For each gap, whether these laws forecast it within a factor of two."""
    own = laws.loc[seen.family].set_index(seen.index)
    forecast = (own.scale * (seen.capacity / seen.m / own.constant) ** own.exponent).clip(upper=1)
    return (seen.gap / forecast).between(0.5, 2)


def left_out(seen: pd.DataFrame) -> pd.Series:
    """For each family, the share of gaps that a fit without their set forecasts within a factor of two.

    A family that has one set leaves out a sample of it.
    """
    hits = []
    for _, own in seen.groupby("family"):
        by = ["set"] if own["set"].nunique() > 1 else ["set", "patients"]
        for key, held in own.groupby(by):
            hits.append(within_two(held, fitted(seen[(seen[by] != key).any(axis=1)])))
    hit = pd.concat(hits)
    return pd.concat([hit.groupby(seen.family).mean(), pd.Series({"all": hit.mean()})])
