"""Charts of the forecast, as plain data."""

from advisor.plugin import Json
from advisor.results.screen import ScreenSummary


def _line(name: str, points: list[list[float]], style: str = "line", colour: int = 0) -> Json:
    return {"name": name, "style": style, "colour": colour, "points": points}


def charts(screen: ScreenSummary) -> list[Json]:
    """ε against δ, and ε and the shortfall against the sample size."""
    if not (forecast := screen.forecast):
        return []
    delta, epsilon, required = forecast.delta, forecast.epsilon, forecast.requirements
    axis, reach = f"ε, in {'SD of the outcome' if forecast.unit else forecast.predicts}", min(delta, 0.1)
    tangent = [[delta + step, epsilon + forecast.rate * step] for step in (-reach, reach)]
    against_delta = {
        "title": "ε against δ",
        "x": "δ, the share of studies that exceed ε",
        "y": axis,
        "caption": f"At δ = {delta:g} the trade-off rate dε/dδ is {forecast.rate:.2g}: the slope of the dashed line.",
        "series": [
            _line("forecast", [[each.delta, each.epsilon] for each in forecast.by_delta]),
            _line("trade-off rate", tangent, "guide"),
            _line("this study", [[delta, epsilon]], "dots", 1),
        ],
    }

    def by_rows(title: str, axis: str, pairs: list[tuple[float, float]], here: float, limit: float | None) -> Json:
        sizes, top = [each.rows for each in forecast.by_rows], max(pairs)[0]
        high, median = ([[size, pair[at]] for size, pair in zip(sizes, pairs, strict=True)] for at in (0, 1))
        marks = {"Riley's criteria": (screen.minimum_sample.n, 2), "rows needed": (forecast.rows_needed, 3)}
        named = [_line(f"{name}: {n:,}", [[n, 0], [n, top]], "dashed", hue) for name, (n, hue) in marks.items() if n]
        return {
            "title": title,
            "x": "rows",
            "y": axis,
            "logarithmic": "x",
            "caption": "The curves are for models that no requirement holds back.",
            "series": [
                _line(f"at δ = {delta:g}", high),
                _line("typical", median, "dashed"),
                *named,
                _line("required", [[sizes[0], limit], [sizes[-1], limit]] if limit else [], "guide"),
                _line("this study", [[screen.sample.rows, here]], "dots", 1),
            ],
        }

    distances = [(each.epsilon, each.typical) for each in forecast.by_rows]
    found = [
        against_delta,
        by_rows("ε against sample size", axis, distances, epsilon, required.epsilon if required else None),
    ]
    if forecast.shortfall and forecast.attainable:
        losses = [(own.high, own.value) for each in forecast.by_rows if (own := each.shortfall)]
        axis, limit = f"shortfall in {forecast.attainable.label}", required.shortfall if required else None
        found.append(by_rows("Shortfall against sample size", axis, losses, forecast.shortfall.high, limit))
    return found
