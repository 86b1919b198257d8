"""Charts of a result's screen, search and estimates, as plain data."""

from collections.abc import Callable, Iterable, Sequence

from advisor.plugin import Estimate, Json
from advisor.results.night import RunEntry
from advisor.results.run import RunSection
from advisor.results.screen import CandidateFate, ScreenSummary, Setting
from advisor.screening.pac import predicted_gap

_MOST_DOTS, MOST_ROWS = 120, 15


def _dots(name: str, points: Iterable[Sequence[float]], style: str = "dots", **more: int) -> Json:
    distinct = sorted({tuple(float(f"{value:.4g}") for value in point) for point in points})
    return {"name": name, "style": style, "points": distinct[:: 1 + len(distinct) // _MOST_DOTS], **more}


def intervals(
    title: str, axis: str, figures: Sequence[tuple[str, Estimate]], mark: float | None, caption: str = ""
) -> Json:
    """A row for each figure, with its interval."""
    shown = [(name, figure) for name, figure in figures if figure.value is not None]
    spans = [
        {"name": "", "style": "line", "colour": 0, "points": [[figure.low, at], [figure.high, at]]}
        for at, (_, figure) in enumerate(shown)
        if figure.low is not None
    ]
    centres = {
        "name": "",
        "style": "dots",
        "colour": 0,
        "points": [[own.value, at] for at, (_, own) in enumerate(shown)],
    }
    guide = (
        [{"name": "", "style": "guide", "points": [[mark, -0.6], [mark, len(shown) - 0.4]]}]
        if shown and mark is not None
        else []
    )
    return {
        "title": title,
        "x": axis,
        "rows": [name for name, _ in shown],
        "caption": caption,
        "series": [*guide, *spans, centres],
    }


def screening(candidates: list[CandidateFate], screen: ScreenSummary) -> list[Json]:
    sized = [each for each in candidates if each.capacity]
    if not sized:
        return []
    fates = {
        "too large": [each for each in sized if each.too_large],
        "otherwise removed": [each for each in sized if each.status == "screened" and not each.too_large],
        "kept": [each for each in sized if each.status != "screened"],
    }
    looks: list[Json] = [{"colour": 1}, {"style": "faint"}, {"colour": 0}]
    families = list(dict.fromkeys(each.family for each in sized))

    def series(place: Callable[[CandidateFate], tuple[float, float]]) -> list[Json]:
        return [_dots(name, map(place, own), **look) for (name, own), look in zip(fates.items(), looks, strict=True)]

    band = [{"name": "", "style": "guide", "points": [[end, -0.6], [end, len(families) - 0.4]]} for end in screen.band]
    spans = [
        {"name": "", "style": "bar", "colour": 0, "points": [[min(loads), at], [max(loads), at]]}
        for at, family in enumerate(families)
        if (loads := [each.capacity_ratio for each in fates["kept"] if each.family == family])
    ]
    return [
        {
            "title": "Capacity against ε",
            "x": "capacity V",
            "y": "ε",
            "logarithmic": "xy",
            "caption": f"A dot for each setting. {screen.note}",
            "series": series(lambda each: (each.capacity or 0, each.epsilon)),
        },
        {
            "title": "What the sample can afford",
            "x": "V/(C·m)",
            "rows": families,
            "logarithmic": "x",
            "caption": "Bars span the settings kept; dashes mark the band. A small family keeps its largest.",
            "series": [*band, *series(lambda each: (each.capacity_ratio, families.index(each.family)))[:2], *spans],
        },
    ]


def cost_front(record: RunSection) -> Json:
    def line(name: str, end: str, style: str, colour: int = 0) -> Json:
        shown = [each for each in record.cost_front if each.recommended or not colour]
        points = [[each.cost, own] for each in shown if (own := getattr(each.estimate, end)) is not None]
        return {"name": name, "style": style, "colour": colour, "points": points}

    ends = [line("95% interval", "low", "dashed"), line("", "high", "dashed")]
    return {
        "title": "Score against cost",
        "x": "cost of the measurements",
        "y": record.metric_label,
        "caption": "Each estimate allows for the choice of measurements, which every fold made anew.",
        "series": [*ends, line("estimate", "value", "marked"), line("recommended", "value", "dots", 1)],
    }


def search(record: RunSection) -> list[Json]:
    validated = [each for each in record.candidates if each.status == "validated"]
    # Settings far behind the rest would squeeze the ones that matter into a line.
    worst = sorted(each.loss or 0 for each in validated)[int(0.9 * (len(validated) - 1))]
    gaps = [
        (each.predicted_gap or min(predicted_gap(each.capacity or 1, each.capacity_ratio), 1), max(each.gap, -0.2))
        for each in validated
    ]
    top = max(max(gap) for gap in gaps)

    def placed(name: str, members: Sequence[Setting], style: str = "dots", **more: int) -> Json:
        return _dots(
            name, [(e.capacity_ratio, e.loss) for e in members if e.loss is not None and e.loss <= worst], style, **more
        )

    return [
        {
            "title": "Predicted against observed gap",
            "x": "predicted",
            "y": "observed",
            "caption": "How much worse each validated setting did on held-out rows than on its own training rows.",
            "series": [
                _dots("setting", gaps),
                {"name": "as predicted", "style": "guide", "points": [[0, 0], [top, top]]},
            ],
        },
        {
            "title": "Pareto front",
            "x": "V/(C·m)",
            "y": record.loss,
            "logarithmic": "x",
            "caption": "No setting beats one on the front in loss, capacity and cost at once. These losses are not "
            "corrected for selection.",
            "series": [
                placed("validated", validated, "faint"),
                placed("on the front", record.front, colour=0),
                placed("in the recommended model", record.recommended.members, colour=1),
            ],
        },
    ]


def ranking(record: RunSection) -> Json:
    top = record.ranking.features[:MOST_ROWS]
    outputs = {each.of for each in top}
    caption = "Posterior means and 95% intervals in a linear model of all features, for one SD or one level."
    axis = outputs.pop() if len(outputs) == 1 else "score of the class that it bears on most"
    return intervals("Feature ranking", axis, [(each.feature, each) for each in top], 0, caption)


def subgroups(record: RunSection) -> Json:
    figures = [(f"{each.column}: {each.level}", each.estimate) for each in record.subgroups]
    caption = "The dashed line is the overall estimate. Small subgroups differ widely by chance."
    return intervals("Subgroups", record.metric_label, figures, record.estimate.value, caption)


def selection(record: RunSection) -> Json:
    figures = [(f"{each.reducer}, {each.family}", each.estimate) for each in record.selection]
    return intervals("Selection criteria", record.metric_label, figures, None, "Each is corrected for its own tuning.")


def trend(all_runs: Sequence[RunEntry]) -> Json:
    runs = [each for each in all_runs if each.estimate.value is not None]

    def line(name: str, end: str, style: str, among: list[RunEntry], colour: int) -> Json:
        points = [[each.night, own] for each in among if (own := getattr(each.estimate, end)) is not None]
        return {"name": name, "style": style, "colour": colour, "points": points}

    series = [
        line("champion", "value", "dots", [each for each in runs if each.champion], 1),
        line("95% interval", "low", "dashed", runs, 0),
        line("", "high", "dashed", runs, 0),
        line("estimate", "value", "marked", runs, 0),
    ]
    title = "Trend" + " (synthetic data)" * any(each.synthetic for each in runs)
    return {"title": title, "x": "night", "whole": "x", "y": runs[-1].metric_label if runs else "", "series": series}
