"""Fits the forecast's constants on the calibration tables, and writes them into the package."""

import json
import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares, minimize

from advisor.plugin import Trend
from advisor.registry import installed
from advisor.screening.laws import LAWS, LAWS_FILE, Situation
from advisor.screening.pac import Distance
from advisor.screening.plan import screen_plan
from advisor.spec.loading import load_spec
from advisor_plugins.families.spaces import CALIBRATION_FILE
from benchmarks import cohorts, studies
from benchmarks.cohorts import LARGE, STUDIES, Cohort

_DELTAS = (0.05, 0.2)


def situation_of(cohort: Cohort, features: int, attainable: float | None = None) -> Situation:
    return screen_plan(
        load_spec(cohort.plan(features, attainable) | {"models": ["lasso"]}), installed()
    ).rules.situation


def _fit(errors: Callable, start: list[float], scale: float, pull: float | np.ndarray = 0.02) -> np.ndarray:
    """Robust least squares, in which errors beyond `scale` count linearly, with a `pull` towards the start."""

    def softened(own: np.ndarray) -> np.ndarray:
        scaled = np.asarray(errors(own)) / scale
        return np.append(scaled / (1 + scaled**2 / 4) ** 0.25, pull * (own - start))

    return least_squares(softened, start).x


def _fit_quantiles(limits: Callable, seen: list[list[float]], start: list[float]) -> np.ndarray:
    """The positive parameters with which `limits(parameters, δ)` has the least quantile loss on what was `seen`."""
    owner, values = np.repeat(np.arange(len(seen)), list(map(len, seen))), np.concatenate(seen)

    def loss(logs: np.ndarray) -> float:
        over = np.array([values - np.asarray(limits(np.exp(logs), delta))[owner] for delta in _DELTAS])
        return float((over * ((over > 0) - np.array(_DELTAS)[:, None])).mean(axis=1) @ (1 / np.array(_DELTAS)))

    return np.exp(minimize(loss, np.log(start), method="Nelder-Mead", options={"xatol": 0.01, "fatol": 1e-5}).x)


def _misses(situations, variances, distances) -> np.ndarray:
    """ln of forecast over measured typical distance."""
    forecast = [own.typical(each) for own, each in zip(situations, variances, strict=True)]
    return np.log(forecast) - np.log([np.median(each) for each in distances])


def _rounded(value):
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in sorted(value.items())}
    return [_rounded(each) for each in value] if np.ndim(value) else float(f"{value:.3g}")


def _write(path: Path, constants: dict) -> None:
    lines = (f" {json.dumps(key)}: {json.dumps(each)}" for key, each in _rounded(constants).items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _settings(table: pd.DataFrame) -> tuple[dict, dict]:
    """The law of one setting's variance, and each family and task's scale and exponent in it."""
    rows = pd.DataFrame(
        [{"task": c.task, "situation": c.unknown, **own} for c in table.itertuples() for own in c.settings]
    )
    rows["terms"] = [[*own.setting_terms, math.log(own.width(own.features))] for own in rows.situation]

    def variances(some: pd.DataFrame, own: np.ndarray) -> np.ndarray:
        return np.exp(own[0] + own[1] * np.log(some.capacity.to_numpy()) + np.array(some.terms.tolist()) @ own[2:])

    def fitted(some: pd.DataFrame, start: list[float], pull: float | np.ndarray) -> np.ndarray:
        return _fit(lambda own: _misses(some.situation, variances(some, own), some.distances), start, 0.25, pull)

    average, own = fitted(rows, [0, 1, 0, 0, 0], np.array([0.02] * 4 + [1e4])), {}
    for key, some in rows.groupby(["family", "task"]):
        own[key] = fitted(some, list(average), np.array([1, 3, 1e4, 1e4, 3]))
        rows.loc[some.index, "variance"] = variances(some, own[key])

    def limits(freedom: np.ndarray, delta: float) -> list[float]:
        LAWS["setting"]["freedom"] = freedom
        return [
            math.log(s.setting_distance(v).epsilon(delta)) for s, v in zip(rows.situation, rows.variance, strict=True)
        ]

    freedom = _fit_quantiles(limits, [np.log(each) for each in rows.distances], [0.45, 7])
    law = {"average family": [math.exp(average[0]), average[1]], "terms": average[2:4], "freedom": freedom}
    return law, {
        key: {"scale": math.exp(each[0]), "exponent": each[1], "by_width": each[4]} for key, each in own.items()
    }


def _trends(table: pd.DataFrame, column: str, errors: Callable, scale: float, usual: float = 1.0) -> dict:
    """For each family a Trend, with slopes shared between tasks. `errors` takes its rows, its name and its values."""
    found = {}
    for name in sorted({name for each in table[column] for name in each}):
        some = table[[name in each for each in table[column]]]
        tasks = sorted(set(some.task))
        design = np.array(
            [[1, *Trend.terms(c.unknown.m, c.features), *(c.task == t for t in tasks)] for c in some.itertuples()]
        )
        start, pull = [math.log(usual), 0, 0, *[0] * len(tasks)], np.array([0.3, 3, 3, *[3] * len(tasks)])
        own = _fit(lambda own: errors(some, name, np.exp(design @ own)), start, scale, pull)  # noqa: B023
        found |= {(name, task): [math.exp(own[0] + own[3 + at]), *own[1:3]] for at, task in enumerate(tasks)}
    return found


def _blend(situations: pd.Series, distances: pd.Series) -> dict:
    terms = np.array([each.variance_terms for each in situations])

    def fitted(rows: np.ndarray) -> np.ndarray:
        start = [0] * terms.shape[1]
        return _fit(lambda own: _misses(situations[rows], np.exp(terms[rows] @ own), distances[rows]), start, 0.2, 0.1)

    # A forecast is always for a table that the calibration has not seen, so its spread is measured on such.
    law, typical = fitted(np.ones(len(terms), bool)), np.empty(len(terms))
    for own in (situations.index == name for name in set(situations.index)):
        variances = np.exp(terms[own] @ fitted(~own))
        typical[own] = [each.typical(variance) for each, variance in zip(situations[own], variances, strict=True)]

    def limits(freedom: np.ndarray, delta: float) -> np.ndarray:
        return np.log(typical * Distance(1, freedom[0]).epsilon(delta))

    return {"variance": law, "freedom": _fit_quantiles(limits, [np.log(each) for each in distances], [6])[0]}


def _shortfall(large: pd.DataFrame) -> dict:
    lost = [best - np.array(own) for best, own in zip(large.attainable, large.scores, strict=True)]
    mean = np.array(list(map(np.mean, lost)))

    def forecast(situation: Situation, delta: float, **law) -> float:
        LAWS["shortfall"] |= law
        return situation.shortfall(delta)

    def fitted(rows: np.ndarray) -> np.ndarray:
        return _fit(
            lambda own: [forecast(s, 0.5, odds=own) for s in large.known[rows]] - mean[rows], [-2, -1, 0, 0], 0.01, 0.3
        )

    without = {name: fitted(large.index != name) for name in set(large.index)}

    def limits(sd: np.ndarray, delta: float) -> list[float]:
        return [forecast(own, delta, odds=without[name], sd=sd[0]) for name, own in large.known.items()]

    return {"odds": fitted(np.ones(len(large), bool)), "sd": _fit_quantiles(limits, lost, [0.8])[0]}


def _write_families(**fitted: dict) -> None:
    families: dict = {}
    for name, task in fitted["share"].keys() & fitted["setting"].keys():
        trends = {
            key: fitted.get(key, {}).get((name, task), [1, 0, 0]) for key in ("instability", "shortfall", "share")
        }
        families.setdefault(name, {})[task] = fitted["setting"][name, task] | trends
    _write(CALIBRATION_FILE, families)


def calibrate(work: Path) -> str:
    """Measure the families, which settles what a default run trains; then measure such runs."""
    sampled, wholes = cohorts.cohorts(cohorts.CALIBRATION), list(map(cohorts.whole, cohorts.CALIBRATION))
    wholes = [each for each in wholes if any(own.source == each.source for own in sampled)]
    table = pd.DataFrame(studies.families("families", sampled, work, STUDIES), [each.source.name for each in sampled])
    table["task"], table["unknown"] = [c.source.task for c in sampled], list(map(situation_of, sampled, table.features))
    LAWS["setting"], setting = _settings(table)
    share = _trends(table, "shares", lambda some, name, own: own - [each[name] for each in some.shares], 0.05, 0.05)
    _write_families(setting=setting, share=share)
    _write(LAWS_FILE, LAWS)

    large = [each for each in wholes if each.rows >= LARGE]
    ceilings = dict(zip((c.source.name for c in large), studies.families("families", large, work, 1), strict=True))
    best = {
        c.source.name: own["scores"][0] for c, own in zip(wholes, studies.runs("runs", wholes, work, 1), strict=True)
    }
    runs = pd.DataFrame(studies.runs("runs", sampled, work, STUDIES), table.index)
    table = table.assign(attainable=table.index.map(best), distances=runs.distances, scores=runs.scores)
    table["known"] = list(map(situation_of, sampled, table.features, table.attainable))
    for column in ("unknown", "known"):
        LAWS["blend"][f"score {column}"] = _blend(table[column], table.distances)
    LAWS["shortfall"] = _shortfall(table[table.index.isin(ceilings)])

    def unsteady(some: pd.DataFrame, name: str, factors: np.ndarray) -> np.ndarray:
        is_linear = installed().all("family")[name].component.linear
        variances = [own.family_variance(each, is_linear) for own, each in zip(some.unknown, factors, strict=True)]
        return _misses(some.unknown, variances, [each[name]["distances"] for each in some.alone])

    def short(some: pd.DataFrame, name: str, factors: np.ndarray) -> list[float]:
        return [
            own.known.shortfall(0.5, factor) - ceiling["scores"][0] + np.mean(own.alone[name]["scores"])
            for own, factor in zip(some.itertuples(), factors, strict=True)
            if (ceiling := ceilings.get(own.Index, {"alone": {}})["alone"].get(name))
        ]

    instability = _trends(table, "alone", unsteady, 0.2)
    _write_families(
        setting=setting, share=share, instability=instability, shortfall=_trends(table, "alone", short, 0.02)
    )
    pairs = [(each.component.name, each.component.bayesian) for each in installed().all("family").values()]
    bought = [
        instability[new, t][0] / own[0]
        for (old, t), own in instability.items()
        for name, new in pairs
        if name == old and new
    ]
    seen = [
        np.median(d) / np.median(own)
        for d, each in zip(runs.distances, runs.observed, strict=True)
        if (own := list(filter(None, each)))
    ]
    LAWS.update(bayesian=np.mean(bought), observed=runs.observed_factor.iloc[0] * np.median(seen))
    _write(LAWS_FILE, LAWS)
    return f"Wrote {LAWS_FILE.name} and {CALIBRATION_FILE.name} from {len(sampled)} sizes of {len(wholes)} tables."
