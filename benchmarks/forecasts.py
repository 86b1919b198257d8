"""The forecast against repeated studies of the reporting tables, which the calibration has not seen."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

import advisor
from benchmarks import cohorts, studies
from benchmarks.cohorts import LARGE, Cohort
from benchmarks.summaries import markdown, paired

STUDIES, _FAMILY_STUDIES, _TIGHTENED = 6, 5, 0.7


def _measured(work: Path) -> pd.DataFrame:
    """A row for each table and size, with its studies and the score of the whole table."""
    sampled = cohorts.cohorts(cohorts.REPORT)
    wholes = list(map(cohorts.whole, cohorts.REPORT))
    best = {
        c.source: (own["scores"][0], c.rows)
        for c, own in zip(wholes, studies.runs("runs", wholes, work, 1), strict=True)
    }
    table = pd.DataFrame(studies.runs("runs", sampled, work, STUDIES))
    table["attainable"], table["whole"] = zip(*(best[each.source] for each in sampled), strict=True)
    return table.assign(
        cohort=sampled,
        table=[c.source.name for c in sampled],
        task=[c.source.task for c in sampled],
        rows=[c.rows for c in sampled],
    )


def _plans(table: pd.DataFrame, with_score: bool, **keys) -> list[dict]:
    return [
        advisor.screen(own.cohort.plan(own.features, own.attainable if with_score else None) | keys)
        for own in table.itertuples()
    ]


def _accuracy(forecast, measured, factor: float = 1.25) -> dict:
    misses = np.abs(np.log(np.divide(forecast, measured)))
    return {f"within a factor of {factor}": np.mean(misses < np.log(factor)), "mean |ln ratio|": misses.mean()}


def _within(limits, values) -> float:
    return float(np.concatenate([np.less_equal(own, limit) for limit, own in zip(limits, values, strict=True)]).mean())


def _spread(cohort: Cohort, features: int) -> float:
    from benchmarks.calibration import situation_of

    return situation_of(cohort, features).spread


def forecast(setting) -> str:
    """Typical distance, ε and shortfall of the recommended model, each from a plan with no data."""
    table, rows = _measured(setting.work), {}
    typical = table.distances.map(np.median)
    for name, with_score in (("sizes alone", False), ("sizes and the attainable score", True)):
        usual, loose = ([each["forecast"] for each in _plans(table, with_score, delta=delta)] for delta in (0.05, 0.2))
        rows[name] = _accuracy([each["typical"] for each in usual], typical) | {
            f"within ε at δ = {own[0]['delta']}": _within([each["epsilon"] for each in own], table.distances)
            for own in (usual, loose)
        }
    simple = 0.16 * np.array(list(map(_spread, table.cohort, table.features))) * (400 / table.rows) ** 0.3
    rows["0.16·SD·(400/rows)^0.3"] = _accuracy(simple, typical) | {
        "within ε at δ = 0.05": _within(1.45 * simple, table.distances)
    }
    seen = table.observed.map(lambda own: list(filter(None, own)))
    rows["one run's own observation"] = _accuracy(np.concatenate(seen), np.repeat(typical, seen.map(len)))

    table["shortfall"] = [each["shortfall"] for each in usual]
    large = table[table.whole >= LARGE]
    lost = [best - np.array(own) for best, own in zip(large.attainable, large.scores, strict=True)]
    mean, m = np.array(list(map(np.mean, lost))), np.array([each["sample"]["m"] for each in _plans(large, False)])
    errors = pd.Series(np.abs([each["value"] for each in large.shortfall] - mean), large.task)
    rules = (
        a * (size / 200) ** -b
        for size in (m, large.rows)
        for a in np.arange(0.005, 0.1, 0.001)
        for b in np.arange(0, 1.5, 0.05)
    )
    return (
        f"{len(table)} sizes of {table.table.nunique()} tables, {table.distances.map(len).sum()} studies.\n\n"
        f"{markdown(pd.DataFrame(rows).T)}\n\nShortfall on {len(large)} sizes of {large.table.nunique()} tables: "
        f"mean error {errors.mean():.4f}, and by task {errors.groupby(level=0).mean().round(3).to_dict()}; "
        "the best power of m or of the rows, "
        f"fitted to these very tables, {min(np.abs(each - mean).mean() for each in rules):.4f}. "
        f"{_within([each['high'] for each in large.shortfall], lost):.1%} of studies lose no more than `high`."
    )


def family_forecasts(setting) -> str:
    """The typical distance of each family alone."""
    table = _measured(setting.work)
    found = studies.families("families", list(table.cohort), setting.work, _FAMILY_STUDIES)
    pairs = pd.DataFrame(
        (each["family"], each["forecast"]["typical"], np.median(own["alone"][each["family"]]["distances"]))
        for plan, own in zip(_plans(table, False), found, strict=True)
        for each in plan["families"]
        if each["family"] in own["alone"]
    )
    groups = {"all": pairs} | dict(list(pairs.groupby(0)))
    return markdown(pd.DataFrame({name: _accuracy(own[1], own[2], 1.4) for name, own in groups.items()}).T)


def _ridge_score(settings: list[dict], typical: float) -> float:
    """Of the ridge model whose measured typical distance is this, between its two nearest settings."""
    path = sorted((np.median(each["distances"]), np.mean(each["scores"])) for each in settings if each["scores"])
    return float(np.interp(typical, *zip(*path, strict=True)))


def requirement(setting) -> str:
    """`epsilon:` at 0.7 of the forecast with no requirement, against ridge held to the same."""
    table = _measured(setting.work)
    keys = [{"epsilon": _TIGHTENED * each["forecast"]["epsilon"]} for each in _plans(table, False)]
    ridge = [
        own | {"models": [{"c": "logistic", "r": "linear", "s": "cox"}[task[0]]]}
        for own, task in zip(keys, table.task, strict=True)
    ]
    held, plain = (
        pd.DataFrame(studies.runs(name, list(table.cohort), setting.work, _FAMILY_STUDIES, own))
        for name, own in (("required", keys), ("required-ridge", ridge))
    )
    found = studies.families("families", list(table.cohort), setting.work, _FAMILY_STUDIES)
    table = table.assign(limit=[each["epsilon"] for each in keys], held=held.distances, score=held.scores.map(np.mean))
    table = table.assign(ridge=plain.scores.map(np.mean), settings=[each["settings"] for each in found])
    ran = table[table.held.map(len) > 1].set_index("table")
    matched = [_ridge_score(own.settings, np.median(own.held)) for own in ran.itertuples()]
    free = ran.scores.map(lambda own: np.mean(own[:_FAMILY_STUDIES]))
    leads = {
        "ridge given the same requirement": ran.ridge,
        "ridge of the same measured distance": matched,
        "no requirement": free,
    }
    lines = [f"Score over {name}: {paired((ran.score - own).dropna())}." for name, own in leads.items()]
    return "\n".join(
        [
            f"Met in {_within(ran.limit, ran.held):.1%} of studies; "
            f"refused at {len(table) - len(ran)} of {len(table)} sizes.",
            *lines,
        ]
    )


def plan_time(setting) -> str:
    """A plan, against simulating it: twenty studies of one size with the advisor's own estimators."""
    from benchmarks.harness import advisor_on

    cohort = Cohort(next(each for each in cohorts.REPORT if each.name == "crash_death"), 400)
    command = min(advisor_on([0], "screen", "specs/planning.yaml").seconds for _ in range(5))
    advisor.screen("specs/planning.yaml")
    started = time.process_time()
    advisor.screen("specs/planning.yaml")
    warm = time.process_time() - started
    simulated = sum(studies.runs("simulated", [cohort], setting.work, 20)[0]["seconds"])
    return f"A plan: {command:.2f} s as a command, {warm:.3f} s in a warm process. Twenty studies: {simulated:.0f} s."
