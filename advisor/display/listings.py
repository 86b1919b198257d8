"""What `check`, `screen`, `explain` and `plugins` print."""

import textwrap
from collections.abc import Sequence

from advisor.display import forecasts
from advisor.display.advice import WIDTH, heading, paragraphs, sample_size_advice
from advisor.errors import listing
from advisor.plugin import Json
from advisor.results.new_data import Explanation, ExplanationSection
from advisor.results.screen import CheckResult, FamilyFate, ScreenResult, ScreenSummary


def _aligned(rows: Sequence[Sequence[object]]) -> list[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return ["  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]


def check_text(result: CheckResult) -> str:
    rows = [[column.name, column.role, column.type, column.missing] for column in result.columns]
    table = [*_aligned([["column", "role", "type", "missing"], *rows]), ""] if rows else []
    summaries = [f"{heading(result, record, record.sample)}. The spec is valid." for record in result.sections]
    return "\n".join([*table, *summaries])


def _span(values: list[object]) -> str:
    numbers = sorted(value for value in values if isinstance(value, int | float))
    return (
        f"{numbers[0]:g} to {numbers[-1]:g}"
        if len(numbers) == len(values) > 4
        else "/".join(map(str, numbers or values))
    )


def family_lines(family: FamilyFate) -> list[str]:
    if family.filled is None:
        return family_fate(family)
    removed = ", ".join(f"{rule} {count}" for rule, count in family.removed.items() if count)
    lines = [
        f"V = {family.formula} = {family.filled} = {family.capacity:.4g} ({family.kind}, C = {family.constant:g})",
        f"V/(C·m) = {family.capacity_ratio:.3g}, ε = {family.epsilon:.3f}, trade-off rate = {family.rate:.3g}",
        f"{family.surviving} of {family.settings} settings survive" + f"; removed by {removed}" * bool(removed) + ".",
    ]
    if family.surviving_values:
        lines.append(
            "Kept: " + "; ".join(f"{name} {_span(values)}" for name, values in family.surviving_values.items())
        )
    for size in family.sizes:
        settings = ", ".join(f"{name} {_span(values)}" for name, values in size.settings.items()) or "every setting"
        lines.append(f"  {settings}: V = {size.capacity:.5g}, V/(C·m) = {size.capacity_ratio:.2g}, {size.status}")
    return lines + family_fate(family)


def family_fate(family: FamilyFate) -> list[str]:
    if family.filled is None:
        return [f"Dropped: {family.reason}."]
    lines = []
    if family.adaptation:
        lines.append(f"Too large as it stands; adaptation applied: {family.adaptation}.")
    if family.status == "dropped":
        needs = f"It would need {family.rows_needed:,} rows." if family.rows_needed else "More rows would not help."
        is_size = family.rows_needed or (family.reason and "smallest setting" in family.reason)
        lines.append(f"Dropped: {family.reason}." + f" {needs}" * bool(is_size))
    return lines


def screen_lines(record: ScreenSummary) -> list[tuple[str, str]]:
    criteria = record.minimum_sample.criteria
    listed = listing(f"{name.replace('_', ' ')} {size:,}" for name, size in criteria.items())
    return [
        *forecasts.forecast_lines(record),
        *(("Riley", f"{text} By criterion: {listed}.") for text in sample_size_advice(record)),
        ("Families", forecasts.families_line(record)),
        ("Time", f"Expect a run to take about {record.expected_seconds:,.0f} s on one core."),
    ]


def working_lines(record: ScreenSummary) -> list[tuple[str, str]]:
    sample, (low, high) = record.sample, record.band
    grouped = f", after a design effect of {sample.design_effect:.2f}" if sample.design_effect > 1 else ""
    rate = f", where the trade-off rate dε/dδ is {record.forecast.rate:.2g}" if record.forecast else ""
    rule = f"{record.relation} with δ = {record.delta:g}{rate}. The band keeps V/(C·m) from {low:g} to {high:g}."
    shown = "Each family is shown at its first guess, or at its smallest setting if it was dropped."
    return [
        ("Sample", f"Effective size m = {sample.m:.0f}{grouped}; {sample.features:,} table columns."),
        ("Formulas", f"{rule} {record.note} {shown}"),
    ]


def family_forecasts(record: ScreenSummary) -> list[Sequence[object]]:
    """A header, and a row for each family that has a forecast."""
    rows = [
        [each.family, each.status, *map(forecasts.figure, (own.epsilon, own.typical))]
        + [forecasts.figure(value) for _, value in own.shortfall or ()]
        for each in record.families
        if (own := each.forecast)
    ]
    return [["family, alone", "", "ε", "typical", "shortfall", "at most"][: len(rows[0])], *rows] if rows else []


def screen_text(result: ScreenResult) -> str:
    lines = []
    for record in result.sections:
        lines += [heading(result, record, record.sample), "", *paragraphs(screen_lines(record)), ""]
        lines += [*_aligned(table), ""] if (table := family_forecasts(record)) else []
        lines += paragraphs(working_lines(record))
        for family in record.families:
            lines += ["", family.family, *(f"  {line}" for line in family_lines(family))]
        lines.append("")
    return "\n".join(lines).rstrip()


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1e4 else f"{value:,.0f}"
    return "missing" if value is None else str(value)


def explanation_heading(result: Explanation, record: ExplanationSection) -> str:
    row = f", row {record.row}" if record.row else ""
    return f"{record.outcome}{row}: {record.method}" + " (synthetic data)" * result.synthetic


def explanation_lines(record: ExplanationSection) -> list[str]:
    predicted = ", ".join(f"{name} {cell(value)}" for name, value in record.prediction.items())
    fired = [f"{head}: {text}." for head, text in (("Rules", record.rules), ("Flags", record.flags)) if text]
    return [*[f"Predicted: {predicted}."] * bool(predicted), *fired, *record.summary]


def explanation_text(result: Explanation) -> str:
    lines = []
    for record in result.sections:
        lines += [
            explanation_heading(result, record),
            "",
            *(textwrap.fill(each, WIDTH) for each in explanation_lines(record)),
            "",
        ]
        lines += [*_aligned([list(map(cell, row)) for row in record.table]), ""] if record.table else []
    return "\n".join(lines).rstrip()


def conformance_text(result: Json) -> str:
    lines = []
    for each in result["components"]:
        lines += [f"{each['kind']} {each['name']}" + (f", {each['task']}" if each["task"] else "")]
        lines += paragraphs(
            [("  ok" if own["passed"] else "  FAILED", f"{own['check']}. {own['message']}") for own in each["checks"]]
        )
    return "\n".join([*lines, "", "Every check passed." if result["passed"] else "Some checks failed."])


def plugins_text(result: Json) -> str:
    rows = [
        [each["kind"], each["name"], "/".join(each["tasks"]), "{package} {version}".format(**each), each["description"]]
        for each in result["plugins"]
    ]
    return "\n".join(_aligned([["kind", "name", "tasks", "package", "description"], *rows]))
