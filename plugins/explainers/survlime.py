"""SurvLIME, SurvLIME-Inf and SurvLIME-KS (Kovalev 2021): a Cox model fitted to the curves of a patient's neighbours.

As printed, none recovers a Cox model's own coefficients. Here the patient's curve is the baseline, there is an
intercept, no time is weighted by its hazard, and times with no hazard are left out.
"""

from dataclasses import dataclass

import numpy as np

from advisor.plugin import Array, Case, InputError, Json

from .shared import ABOUT_THE_MODEL, MOST_SHOWN, bar_chart, on_fine_grid, option

_NEIGHBOURS, _SPREAD, _SWITCH, _LEAST_HAZARD, MOST_COLUMNS = 1000, 1.3, 0.3, 1e-6, 3000


@dataclass(frozen=True)
class _Term:
    name: str
    unit: str
    values: Array
    """For each neighbour, less the patient's."""
    scale: float


def _neighbourhood(case: Case, count: int, radius: float | None) -> tuple[Array, Array, list[_Term]]:
    """Rows around the patient, who is the first; their weights; and the terms of the local model."""
    random, variables = np.random.default_rng(case.seed), case.variables
    centre = np.where(np.isnan(case.row), [each.typical for each in variables], case.row)
    # A two-valued number is switched like a category, since no model was trained between its values.
    values = {
        at: np.arange(len(each.levels)) if each.levels else np.unique(each.quantiles)
        for at, each in enumerate(variables)
    }
    switched = {
        at: own
        for at, own in values.items()
        if variables[at].levels or (len(own) == 2 and variables[at].whole and np.ptp(own) == 1)
    }
    moved = [at for at in values if at not in switched and variables[at].sd > 0]
    rows, reach = np.tile(centre, (count, 1)), np.zeros(count)
    if moved:
        directions, reach = random.normal(size=(count, len(moved))), random.random(count) ** (1 / len(moved))
        reach[0], radius = 0, radius or _SPREAD * np.sqrt(len(moved) + 2)
        steps = directions * (radius * reach / np.linalg.norm(directions, axis=1))[:, None]
        rows[:, moved] += steps * [variables[at].sd for at in moved]
    for at, own in switched.items():
        rows[1:, at] = np.where(random.random(count - 1) < _SWITCH, random.choice(own, count - 1), centre[at])
    terms = []
    for at, each in enumerate(variables):
        for code, level in list(enumerate(each.levels))[1:]:
            name = each.name if len(each.levels) == 2 else f"{each.name} = {level}"
            terms.append(
                _Term(
                    name, f"{level} against {each.levels[0]}", (rows[:, at] == code) - 1.0 * (centre[at] == code), 1.0
                )
            )
        if not each.levels:
            terms.append(
                _Term(each.name, "one unit", rows[:, at] - centre[at], 1.0 if at in switched else each.sd or 1.0)
            )
    weights = 1 - np.sqrt(reach)
    # In many dimensions nearly all of a ball lies at its rim, and the patient alone would outweigh the rest.
    weights[0] = weights[1:].max()
    return rows, weights / weights[0], terms


def band_half_width(hazards: Array, gamma: float) -> Array:
    """The half-width of the Kolmogorov-Smirnov band around each row's curve."""
    from scipy.special import kolmogi

    root = np.sqrt(np.maximum((np.diff(hazards, axis=1) > 0).sum(axis=1), 1))
    return np.ptp(hazards, axis=1) * kolmogi(gamma) / np.where(root**2 <= 10.5, root + 0.12 + 0.11 / root, root)


def fit_local(design: Array, hazards: Array, weights: Array, norm: str, gamma: float, penalty: float) -> Array:
    """The intercept and coefficients, given each neighbour's cumulative hazard at equally spaced times."""
    baseline, full = np.log(hazards[0]), np.column_stack([np.ones(len(design)), design])
    if norm == "l2":
        root = np.sqrt(weights)
        return np.linalg.lstsq(full * root[:, None], (np.log(hazards) - baseline).mean(axis=1) * root)[0]
    import cvxpy

    width = band_half_width(hazards, gamma)[:, None] if norm == "ks" else 0.0
    upper, lower = (
        np.log(np.clip(hazards + side, hazards[:, :1], hazards[:, -1:])) - baseline for side in (width, -width)
    )
    coefficients, errors = cvxpy.Variable(full.shape[1]), cvxpy.Variable(len(full))
    fitted, ridge = full @ coefficients, penalty * cvxpy.sum_squares(coefficients[1:]) if norm == "ks" else 0
    limits = [errors >= upper.max(axis=1) - fitted, errors >= fitted - lower.min(axis=1)]
    cvxpy.Problem(cvxpy.Minimize(weights @ errors + ridge), limits).solve(
        cvxpy.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-11
    )
    return np.asarray(coefficients.value)


def explain(norm: str, case: Case) -> Json:
    width = sum(len(each.levels) or 1 for each in case.variables)
    if width > MOST_COLUMNS:
        raise InputError(f"SurvLIME is limited to {MOST_COLUMNS:,} columns and category levels.")
    count = int(option(case, "neighbours", max(_NEIGHBOURS, 3 * width), width + 2, 100_000))
    rows, weights, terms = _neighbourhood(
        case, count, option(case, "radius", 1, 1e-6, 1e3) if "radius" in case.options else None
    )
    task = on_fine_grid(case.task)
    curves = case.predict(rows, task)
    hazards = -np.log(curves)
    usable = ((hazards > _LEAST_HAZARD) & (curves > 1e-300)).all(axis=0)
    if not usable.any():
        # A forest gives some neighbours no hazard at all. They have no logarithm, so the fit does without them.
        usable = (hazards[0] > _LEAST_HAZARD) & (curves[0] > 1e-300)
        usable &= np.arange(len(usable)) >= np.flatnonzero(usable).mean() if usable.any() else False
        weights = weights * ((hazards[:, usable] > _LEAST_HAZARD) & (curves[:, usable] > 1e-300)).all(axis=1)
    kept, design = weights > 0, np.column_stack([each.values / each.scale for each in terms])
    if not usable.any() or kept.sum() < len(terms) + 2:
        reason = "The model gives this patient, or those nearby, no hazard to explain."
        return {"coefficients": {}, "r2": None, "reason": reason, "summary": [reason]}
    hazards, weights, design = hazards[kept][:, usable], weights[kept], design[kept]
    logs, varied = np.log(hazards / hazards[0]), np.ptp(design, axis=0) > 0
    flat, fit = np.abs(logs).max() < 1e-12, np.zeros(1 + len(terms))
    if not flat:
        settings = option(case, "gamma", 0.01, 1e-9, 1), option(case, "penalty", 0.1, 0, 1e9)
        fit[np.append(True, varied)] = fit_local(design[:, varied], hazards, weights, norm, *settings)
    slopes, means = fit[1:], logs.mean(axis=1)
    # The band is lopsided on the log scale and shifts the intercept, so the fit is judged with its own best one.
    offset = np.average(means - design @ slopes, weights=weights)
    missed = weights @ np.square(logs - offset - (design @ slopes)[:, None]).mean(axis=1)
    r2 = (
        None
        if flat
        else float(1 - missed / (weights @ np.square(logs - np.average(means, weights=weights)).mean(axis=1)))
    )
    own, explained = curves[0], curves[0] ** np.exp(offset)
    coefficients = {each.name: float(slope / each.scale) for each, slope in zip(terms, slopes, strict=True)}
    order = np.argsort(-np.abs(slopes), kind="stable")[:MOST_SHOWN]
    quality = "The model's curve is the same for every neighbour, so no column matters here."
    if r2 is not None:
        quality = f"The local Cox model explains {r2:.0%} of how the log hazard varies among {count:,} neighbours."
        quality += " That is too little to rely on." * (r2 < 0.5)
    gaps = [each.name for each, value in zip(case.variables, case.row, strict=True) if np.isnan(value)]
    return {
        "coefficients": coefficients,
        "units": {each.name: each.unit for each in terms},
        "r2": r2,
        "neighbours": count,
        "curve": {"times": task.times.tolist(), "model": own.tolist(), "explained": explained.tolist()},
        "summary": [quality, *[f"Missing, and taken as typical: {', '.join(gaps)}."] * bool(gaps), ABOUT_THE_MODEL],
        "table": [
            ["column", "for", "log hazard ratio", "hazard ratio"],
            *(
                [terms[at].name, terms[at].unit, (b := coefficients[terms[at].name]), float(np.exp(min(b, 700)))]
                for at in order
            ),
        ],
        "charts": [
            bar_chart(
                "Local effects",
                "log hazard ratio an SD or level",
                {terms[at].name: float(slopes[at]) for at in order},
            ),
            {
                "title": "Explained against predicted",
                "x": "time",
                "y": "chance of no event",
                "series": [
                    {"name": name, "style": style, "points": np.column_stack([task.times, curve]).tolist()}
                    for name, style, curve in (("model", "line", own), ("local Cox model", "dashed", explained))
                ],
            },
        ],
    }
