"""A transparent model's tables and charts: its effects, its equation, or its card of points."""

import math
from itertools import pairwise

from advisor.display.advice import model_name, with_interval
from advisor.display.tables import Rows
from advisor.errors import listing
from advisor.plugin import Estimate, Json
from advisor.results.run import CardItem, ChosenModel, Equation, LinearScore, RunSection, Shape, Term

MOST_TERMS, _MOST_PLOTTED, _SCORE_ERROR = 4000, 20, 2e-4
"""The last is the most that rounding one number may move a score of unit size."""


def stated_models(record: RunSection) -> list[tuple[str, ChosenModel]]:
    """Each different model that can be written down, with a heading that gives the names it goes by."""
    found: list[tuple[list[str], ChosenModel]] = []
    for name in ("recommended", "points", "simplest", "linear"):
        if (model := getattr(record, name)) and (model.equation or model.items):
            same = (names for names, other in found if (other.equation, other.items) == (model.equation, model.items))
            if twin := next(same, None):
                twin.append(name)
            else:
                found.append(([name], model))
    return [(f"The {' and '.join(names)} model, in full: {model_name(model)}", model) for names, model in found]


def _ratio(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= abs(value) < 100 else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2g}"


def effects(equation: Equation, score: LinearScore) -> Rows:
    def classical(own: Estimate | None) -> list[str]:
        ends = [_ratio(value) for _, value in own or ()]
        return [] if equation.no_interval else ["{} ({} to {})".format(*ends) if ends else "not estimable"]

    header = ["column", "comparison", f"{equation.effect} in this model"]
    header += ["without shrinkage (95% interval)"] * (not equation.no_interval)
    return [
        header,
        *([each.feature, each.contrast, _ratio(each.value), *classical(each.unpenalised)] for each in score.effects),
    ]


def _is_ratio(equation: Equation) -> bool:
    return " ratio" in equation.effect


def _forest(equation: Equation, score: LinearScore) -> Json:
    shown, is_ratio = score.effects[:_MOST_PLOTTED], _is_ratio(equation)
    spans = [[[own.low, at], [own.high, at]] for at, each in enumerate(shown) if (own := each.unpenalised)]
    none = [[float(is_ratio), -0.6], [float(is_ratio), len(shown) - 0.4]] * bool(shown)
    return {
        "title": "Effects",
        "x": equation.effect,
        "rows": [f"{each.feature}, {each.contrast.partition(' against ')[0]}" for each in shown],
        "logarithmic": "x" * is_ratio,
        "caption": "Dots are this model's effects." + " Lines are the 95% intervals without shrinkage." * bool(spans),
        "series": [
            {"name": "", "style": "guide", "points": none},
            *({"name": "", "style": "line", "colour": 0, "points": points} for points in spans),
            {"name": "", "style": "dots", "colour": 0, "points": [[each.value, at] for at, each in enumerate(shown)]},
        ],
    }


def _shape(equation: Equation, shape: Shape) -> Json:
    band = list(zip(shape.x + shape.x[::-1], shape.low + shape.high[::-1], strict=False))
    return {
        "title": shape.feature,
        "x": shape.feature,
        "y": f"{equation.effect.partition(' against ')[0]} against {shape.against:g}",
        "logarithmic": "y" * _is_ratio(equation),
        "series": [
            {"name": "95% band without shrinkage", "style": "band", "colour": 0, "points": band},
            {
                "name": "this model",
                "style": "line",
                "colour": 0,
                "points": list(zip(shape.x, shape.value, strict=True)),
            },
        ],
    }


def charts(equation: Equation, score: LinearScore, room: int) -> list[Json]:
    """The effects, and the shapes of as many measurements as there is `room` for."""
    return [_forest(equation, score), *(_shape(equation, each) for each in score.shapes[:room])]


def _fixed(value: float, error: float) -> str:
    """With no more decimals than keep it within `error`."""
    decimals = max(0, math.ceil(-math.log10(2 * error)))
    return f"{round(value, decimals) + 0.0:.{decimals}f}".rstrip("0").rstrip(".") if decimals else f"{value:.0f}"


def _at_reference(term: Term) -> float:
    """What the commonest level adds. A reader expects that in the intercept."""
    return (term.levels or {}).get(term.reference, 0.0)


def _term(term: Term, error: float, imputed: bool) -> list[str] | None:
    if term.levels is not None:
        points = "; ".join(
            f"{level}: {_fixed(value - _at_reference(term), error)}" for level, value in term.levels.items()
        )
        gap = "imputed" if imputed else _fixed(term.if_missing - _at_reference(term), error)
        return [term.feature, points, gap, ""] if any(term.levels.values()) or term.if_missing else None
    if term.curve:
        points = "; ".join(f"at {x:g}: {_fixed(y, error)}" for x, y in term.curve)
    elif term.coefficient or term.if_missing:
        points = f"{_fixed(term.coefficient, error / (max(map(abs, term.range), default=1) or 1))} × value"
    else:
        return None
    marked = f", and add {_fixed(term.if_missing, error)}" * (abs(term.if_missing) > error)
    gap = "imputed" if imputed else f"use {term.fill:.4g}{marked}"
    return [term.feature, points, gap, " to ".join(f"{end:g}" for end in term.range)]


def terms(equation: Equation, score: LinearScore) -> Rows:
    size = 1.0 if _is_ratio(equation) else max((abs(each.value) for each in score.effects), default=1) or 1
    error = _SCORE_ERROR * size
    rows = (_term(each, error, equation.imputed) for each in sorted(score.terms, key=lambda each: each.feature))
    return [
        ["column", "adds to the score", "if missing", "range in training"],
        ["intercept", _fixed(score.intercept + sum(map(_at_reference, score.terms)), error), "", ""],
        *filter(None, rows),
    ]


def constants(score: LinearScore) -> Rows:
    if score.cuts:
        return [["level", "cut"], *([level, _fixed(cut, _SCORE_ERROR)] for level, cut in score.cuts.items())]
    # Enough digits for both S₀ and 1 − S₀, either of which may be tiny where the score is far from 0.
    digits = [4 + max(0, -math.floor(math.log10(max(1 - each.survival, 1e-12))) - 1) for each in score.baseline]
    rows = [[f"{each.time:.6g}", f"{each.survival:.{own}g}"] for each, own in zip(score.baseline, digits, strict=True)]
    return [["time", "baseline survival S₀"], *rows]


def _bands(item: CardItem) -> list[tuple[str, int]]:
    if item.levels is not None:
        by_points: dict[int, list[str]] = {}
        for level, points in item.levels.items():
            by_points.setdefault(points, []).append(level)
        return [(listing(levels, 64), points) for points, levels in sorted(by_points.items())]
    cuts = [f"{each:g}" for each in item.cuts]
    if not cuts:
        return [("any", item.points[0])]
    between = (f"{low} to under {high}" for low, high in pairwise(cuts))
    return list(zip([f"under {cuts[0]}", *between, f"{cuts[-1]} or more"], item.points, strict=True))


def card(model: ChosenModel) -> Rows:
    rows: Rows = [["item", "value", "points"]]
    for item in model.items:
        bands = [*_bands(item), ("unknown", item.if_missing)]
        rows += [[item.feature * (not at), band, points] for at, (band, points) in enumerate(bands)]
    return rows


def risks(model: ChosenModel, as_shares: bool) -> Rows:
    names = [name for name in model.risks[0] if name != "risk"]
    shown = [
        [f"{value:.1%}" if as_shares and name != "points" else value for name, value in each.items() if name in names]
        for each in model.risks
    ]
    return [names, *shown]


def standing(record: RunSection, model: ChosenModel) -> str:
    return f"{record.metric_label} {with_interval(model.estimate)}, corrected for the choices made in building it."
