"""Draws a chart's plain data as SVG, with pygal. `docs/plugin-api.md` gives the layout."""

import base64
import math
import re
from bisect import bisect_left, bisect_right

import pygal
from markupsafe import Markup, escape
from pygal.style import Style

from advisor.plugin import Json

COLOURS = ("#1769aa", "#d9580d", "#1b8a5a", "#8e4fb0", "#b8860b", "#c2387a", "#0e8f9e", "#6b4f2a", "#8a94a0")
_GREY, _WIDTH, _HEIGHT, _ROW = len(COLOURS) - 1, 420, 290, 20
_USUAL_LABEL, _LONGEST_LABEL, _LONGEST_TITLE, _LETTER = 24, 40, 80, 7
_DOTS = {"dots": 2.8, "marked": 3.0, "faint": 2.0}
_UNPRINTABLE = re.compile(r"[\x00-\x1f\ufffe\uffff]")
MARKS = {"dots": "●", "faint": "●", "dashed": "╌", "guide": "╌", "band": "▇"}
CSS = Markup(
    "svg { font: 12px system-ui, sans-serif; } svg text { fill: #39434f; } svg .background { fill: none; } "
    "svg .title, svg .axis.x text { text-anchor: middle; } svg .title { font-size: 13px; } "
    "svg .axis.y text { text-anchor: end; } svg .axis .line { stroke: #e6eaee; fill: none; } "
    ".series .line { fill: none; stroke: currentColor; stroke-width: 2; } "
    ".series .dot { fill: currentColor; fill-opacity: .85; } .series.faint .dot { fill-opacity: .5; } "
    ".series.dashed .line, .series.guide .line { stroke-dasharray: 5 4; stroke-width: 1.4; } "
    ".series.bar .line { stroke-width: 9; } "
    ".series.band .line { fill: currentColor; fill-opacity: .16; stroke: none; } "
    + " ".join(f".c{at} {{ color: {colour}; }}" for at, colour in enumerate(COLOURS))
)
_STYLE = Style(font_family="system-ui", label_font_size=12, major_label_font_size=12, title_font_size=13)


def _colours(chart: Json) -> list[int]:
    series = chart["series"]
    own = [each.get("colour", at) for at, each in enumerate(series)]
    return [_GREY if each["style"] in ("guide", "faint") else at % _GREY for each, at in zip(series, own, strict=True)]


def legend(chart: Json) -> list[tuple[str, int, str]]:
    named = zip(chart["series"], _colours(chart), strict=True)
    return [(each["name"], colour, each["style"]) for each, colour in named if each["name"] and each["points"]]


def _around(numbers: list[float], low: float, high: float) -> list[Json]:
    """As ticks of a logarithmic axis, those of the rising numbers that just span two logarithms."""
    places = [math.log10(each) for each in numbers]
    first, last = max(bisect_right(places, low + 1e-9) - 1, 0), bisect_left(places, high - 1e-9)
    return [{"value": place, "label": f"{10**place:.6g}"} for place in places[first : max(last, first + 1) + 1]]


def _ticks(values: list[float], logarithmic: bool, whole: bool) -> list[Json]:
    """A few round values that span these."""
    low, high = min(values), max(values)
    if logarithmic and 0.4 < high - low <= 1.7:
        return _around(
            [each * 10.0**power for power in range(math.floor(low), math.ceil(high) + 1) for each in (1, 2, 5)],
            low,
            high,
        )
    if logarithmic and high - low <= 0.4:
        return _around(
            [each["value"] for each in _ticks([10**low, 10**high], False, False) if each["value"] > 0], low, high
        )
    span = high - low or abs(high) or 1.0
    power = 10.0 ** math.floor(math.log10(span / 5))
    step = next(each * power for each in (1, 2, 5, 10) if span / (each * power) <= 6)
    step = max(1, round(step)) if logarithmic or whole else step
    first = math.floor(low / step + 1e-9)
    ticks = [at * step for at in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]
    return [{"value": each, "label": f"{10.0**each if logarithmic else each:.6g}"} for each in ticks]


def _shortened(text: str, longest: int) -> str:
    """Without its middle, since long names often differ at the end. pygal loops for ever if text leaves it no room."""
    text, half = _UNPRINTABLE.sub(" ", text), (longest - 1) // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[-half:]}"


def svg(chart: Json) -> Markup:
    rows, logarithmic = chart.get("rows"), chart.get("logarithmic", "")

    def placed(x: float, y: float) -> tuple[float, float]:
        x, y = (
            math.log10(max(value, 1e-12)) if axis in logarithmic else value
            for axis, value in zip("xy", (x, y), strict=True)
        )
        return x, -y if rows else y

    series = [[placed(*point) for point in each["points"]] for each in chart["series"]]
    if not (points := [point for own in series for point in own]):
        return Markup("")
    across, up = (
        _ticks([point[at] for point in points], axis in logarithmic, axis in chart.get("whole", ""))
        for at, axis in enumerate("xy")
    )
    if rows:
        up = [{"value": -at, "label": _shortened(name, _LONGEST_LABEL) or " "} for at, name in enumerate(rows)]
    plot = pygal.XY(
        width=_WIDTH + _LETTER * max(0, *(len(each["label"]) - _USUAL_LABEL for each in up)),
        height=70 + _ROW * (len(rows) + 1) if rows else _HEIGHT,
        margin=6,
        margin_right=16,
        style=_STYLE,
        css=[],
        js=[],
        show_legend=False,
        show_x_guides=True,
        x_title=_shortened(chart["x"], _LONGEST_TITLE),
        y_title=None if rows else _shortened(chart["y"], _LONGEST_TITLE),
        x_labels=across,
        y_labels=up,
        xrange=(across[0]["value"], across[-1]["value"]),
        range=(0.4 - len(rows), 0.6) if rows else (up[0]["value"], up[-1]["value"]),
        truncate_label=_LONGEST_LABEL,
        disable_xml_declaration=True,
    )
    for each, own in zip(chart["series"], series, strict=True):
        if each["style"] == "steps":
            own = [
                point
                for (x, y), (later, _) in zip(own, [*own[1:], *own[-1:]], strict=True)
                for point in ((x, y), (later, y))
            ]
        dots = _DOTS.get(each["style"], 0)
        plot.add("", own, stroke=each["style"] not in ("dots", "faint"), show_dots=dots > 0, dots_size=dots)
    drawing = plot.render_tree()
    # The page's own style sheet colours the series, and pygal's tooltips would need a script.
    for parent in list(drawing.iter()):
        for child in [each for each in parent if each.tag in ("defs", "desc", "title")]:
            parent.remove(child)
        if found := re.match(r"series serie-(\d+)", parent.get("class", "")):
            at = int(found[1])
            parent.set("class", f"series c{_colours(chart)[at]} {chart['series'][at]['style']}")
    drawing.attrib = {"viewBox": drawing.get("viewBox"), "role": "img", "aria-label": chart["title"]}
    return Markup(
        re.sub(r"(?<=\d\.\d)\d{5,}(?=[\s\",)][^<>]*>)", "", pygal.etree.etree.tostring(drawing, encoding="unicode"))
    )


def as_file(chart: Json, drawing: Markup) -> str:
    """In base 64, a `drawing` of the chart as an SVG file, with its styles and its legend."""
    found = re.match(r'<svg viewBox="0 0 (\d+) (\d+)"[^>]*>(.*)</svg>', drawing, re.S)
    assert found
    width, height, entries = int(found[1]), int(found[2]), legend(chart)
    lines = "".join(
        f'<text x="{12 + at % 2 * width // 2}" y="{height + 16 * (1 + at // 2)}"><tspan fill="{COLOURS[colour]}">'
        f"{MARKS.get(style, '━')}</tspan> {escape(name)}</text>"
        for at, (name, colour, style) in enumerate(entries)
    )
    size = width, height + 8 + 16 * math.ceil(len(entries) / 2)
    root = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}">'.format(*size)
    text = f'{root}<style>{CSS}</style><rect width="100%" height="100%" fill="#fff"/>{found[3]}{lines}</svg>'
    return base64.b64encode(_UNPRINTABLE.sub(" ", text).encode()).decode()
