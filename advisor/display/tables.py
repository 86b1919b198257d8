"""A result's tables, each a header and rows."""

from collections.abc import Sequence

from advisor.display.advice import pipeline_name, with_interval
from advisor.display.chart_specs import MOST_ROWS
from advisor.display.listings import family_fate, family_lines
from advisor.errors import listing
from advisor.results.new_data import ValidationSection
from advisor.results.run import RunResult, RunSection, Scored
from advisor.results.screen import ScreenSummary

Rows = list[Sequence[object]]
_MOST_COLUMNS = 100


def families(screen: ScreenSummary) -> Rows:
    rules = {
        "requirement": "short of the requirement",
        "band": "outside the band",
        "dominance": "dominated",
        "cost": "too slow",
    }
    rules = {rule: head for rule, head in rules.items() if any(each.removed.get(rule) for each in screen.families)}
    rows = [
        [
            each.family,
            f"{each.surviving} of {each.settings}",
            *map(each.removed.get, rules),
            " ".join(family_fate(each)),
        ]
        for each in screen.families
    ]
    return [["family", "settings kept", *rules.values(), "note"], *rows]


def cost_front(record: RunSection) -> Rows:
    rows = [
        [each.cost, with_interval(each.estimate, ""), "recommended" * each.recommended, listing(each.features, 40)]
        for each in record.cost_front
    ]
    return [["cost", f"{record.metric_label} (95% interval)", "", "measurements"], *rows]


def formulas(screen: ScreenSummary) -> Rows:
    rows = [[each.family, " · ".join(line.strip(" .") for line in family_lines(each))] for each in screen.families]
    return [["family", "at its first guess"], *rows]


def members(record: RunSection) -> Rows:
    rows = [
        [pipeline_name(each), f"{each.weight:.0%}", each.capacity_ratio, each.loss]
        for each in record.recommended.members
    ]
    return [["model", "weight", "V/(C·m)", record.loss], *rows]


def metrics(record: Scored) -> Rows:
    return [
        ["measure", "estimate (95% interval)"],
        *([record.metric_labels.get(name, name), with_interval(each, "")] for name, each in record.metrics.items()),
    ]


def subgroups(record: RunSection) -> Rows:
    names = list(dict.fromkeys(name for each in record.subgroups for name in each.calibration))
    rows = [
        [each.column, each.level, each.patients, with_interval(each.estimate, "")]
        + [with_interval(each.calibration[name], "") if name in each.calibration else "" for name in names]
        for each in record.subgroups
    ]
    header = ["column", "subgroup", "patients", f"{record.metric_label} (95% interval)"]
    return [[*header, *(name.replace("_", " ") for name in names)], *rows]


def ranking(record: RunSection) -> Rows:
    rows = [
        [
            each.rank,
            each.feature,
            f"{with_interval(each, '')} in the {each.of}, for one {each.per}",
            f"{each.rank_low} to {each.rank_high}",
            f"{each.in_top_five:.0%}",
        ]
        for each in record.ranking.features[:MOST_ROWS]
    ]
    return [["rank", "feature", "change (95% interval)", "rank in resamples", "in the top five"], *rows]


def selection(record: RunSection) -> Rows:
    rows = [
        [
            f"{each.reducer}, {each.family}",
            with_interval(each.estimate, ""),
            each.stability,
            listing((f"{name} ({share:.0%})" for name, share in each.features.items()), 8),
        ]
        for each in record.selection
    ]
    chosen = "features, and the share of folds that chose each"
    return [["criterion", f"{record.metric_label} (95% interval)", "overlap between folds", chosen], *rows]


def sites(record: RunSection) -> Rows:
    rows = [
        [
            each.measure,
            each.sites,
            with_interval(each.mean, ""),
            f"{each.sd:.2g}",
            f"{each.i2:.0%}",
            with_interval(each.new_site, ""),
        ]
        for each in record.sites
    ]
    return [
        ["measure", "sites", "mean (95% interval)", "SD between sites", "I²", "a new site (95% prediction interval)"],
        *rows,
    ]


def update(record: RunSection) -> Rows:
    rows = [[each.change, each.loss, "taken" * each.chosen] for each in (record.update.steps if record.update else ())]
    return [["fitted to the new patients", f"cross-validated {record.loss}", ""], *rows]


def outcome(record: Scored) -> Rows:
    return [[record.outcome, ""], *record.observed.items()]


def case_mix(record: ValidationSection) -> Rows:
    rows = [
        [each.name, each.training, each.here, "" if each.difference is None else f"{each.difference:+.2f}"]
        for each in record.case_mix
    ]
    return [["column", "training: mean ± SD, or share", "this cohort", "standardised difference"], *rows]


def cohort(result: RunResult) -> Rows:
    total, columns = result.cohort.rows, result.cohort.columns
    rows: Rows = [["column", "median (quartiles), or counts", "missing"]]
    for each in columns[:_MOST_COLUMNS]:
        summary = "{1:.4g} ({0:.4g} to {2:.4g})".format(*each.quartiles) if each.quartiles else ""
        if each.levels is not None:
            counts = [*each.levels.items(), *[("rarer values", each.rare)] * bool(each.rare)]
            summary = listing((f"{level}: {count:,} ({count / total:.0%})" for level, count in counts), 12)
        rows.append([each.name, summary, f"{each.missing:,} ({each.missing / total:.0%})"])
    if rest := columns[_MOST_COLUMNS:]:
        rows.append([f"{len(rest):,} more", "in result.json", f"{sum(each.missing for each in rest):,} cells"])
    return rows


def rules(result: RunResult) -> Rows:
    keys = ["name", "if", "then", "else", "flag"]
    return [keys, *([rule.get(key, "") for key in keys] for rule in result.rules)]
