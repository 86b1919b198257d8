"""A result in plain words."""

import textwrap
from collections import Counter
from typing import Any

from advisor.display import forecasts
from advisor.errors import listing
from advisor.plugin import Estimate, Json
from advisor.results.base import Document, Sample, Section
from advisor.results.new_data import ValidationResult, ValidationSection
from advisor.results.run import LearningCurve, Member, RunResult, RunSection
from advisor.results.screen import ScreenSummary, Setting

WIDTH = 100


def number(value: float) -> str:
    if 0.01 <= abs(value) < 10 or value == 0:
        return f"{value:.3f}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def with_interval(estimate: Estimate, named: str = "95% interval ") -> str:
    if estimate.value is None:
        return "not estimable"
    ends = (
        ""
        if estimate.low is None or estimate.high is None
        else f" ({named}{number(estimate.low)} to {number(estimate.high)})"
    )
    return number(estimate.value) + ends


def pipeline_name(member: Setting) -> str:
    def step(name: str, params: Json) -> str:
        return f"{name} ({', '.join(f'{key} {value}' for key, value in params.items())})" if params else name

    steps = [*(step(each.name, each.params) for each in member.reducers), step(member.family, member.params)]
    return " then ".join(steps) + (f", bagged {member.bags} times" if member.bags > 1 else "")


def model_name(members: list[Member]) -> str:
    shares: Any = Counter()
    for member in members:
        shares[" ".join([*(step.name + " +" for step in member.reducers), member.family])] += member.weight
    mixture = listing((f"{family} {share:.0%}" for family, share in shares.most_common()), 6)
    return f"a blend of {len(members)} models: {mixture}" if len(members) > 1 else pipeline_name(members[0])


def sample_line(sample: Sample) -> str:
    grouped = f" in {sample.patients:,} independent groups" if sample.patients != sample.rows else ""
    events = f", {sample.events:,} events" if sample.events is not None else ""
    competing = f" and {sample.competing:,} competing ones" if sample.competing is not None else ""
    return f"{sample.rows:,} rows{grouped}{events}{competing}"


def sample_size_advice(screen: ScreenSummary) -> list[str]:
    needed, sample = screen.minimum_sample, screen.sample
    if needed.n is None:
        return []
    enough = sample.patients >= needed.n
    verdict = "is large enough" if enough else f"affords about {needed.affordable_parameters}"
    return [
        f"Riley's criteria ask for {needed.n:,} patients to estimate "
        f"{needed.parameters or sample.features:,} parameters, assuming "
        f"{needed.assumes}; this sample {verdict}."
    ]


def growth_advice(record: RunSection) -> list[str]:
    curve = record.learning_curve or LearningCurve()
    if curve.reason:
        return [f"The learning curve could not be drawn: {curve.reason}."]
    return [
        f"With {point.rows:,} rows, expect {with_interval(point)}, a change of {point.gain.value:+.3f}."
        for point in curve.projected
    ]


def patient_advice(record: RunSection) -> list[tuple[str, str]]:
    lines, label = [], record.metric_label
    if pooled := record.per_patient:
        lines.append(
            ("Per patient", f"{label} {with_interval(pooled.estimate)}, taking the {pooled.rule} of their rows.")
        )
    if adapted := record.adapted:
        how = "with one labelled row a class from the same person (predict --support)"
        lines.append(("Adapted", f"{label} {with_interval(adapted.estimate)} {how}."))
    return lines


def stability_advice(record: RunSection) -> list[str]:
    if not (forecast := record.screen.forecast):
        return []
    required = forecasts.requirement(forecast, record.screen.sample.rows)
    return [" ".join([forecasts.against_observed(forecast, record.observed_distance), *required])]


def cost_advice(record: RunSection) -> list[tuple[str, str]]:
    if not (front := record.cost_front):
        return []
    chosen = next(each for each in front if each.recommended)
    needs = f"The model needs {listing(map(repr, chosen.features), 12) or 'only the files'}"
    if len(front) == 1:
        return [("Measure", f"{needs}.")]
    points = [
        f"Cost {each.cost:g}, {len(each.features)} measurement{'s' * (len(each.features) != 1)}: {record.metric_label} "
        f"{with_interval(each.estimate, '')}{', recommended' * each.recommended}."
        for each in front
    ]
    why = f"{needs}, at a cost of {chosen.cost:g}: the cheapest choice within noise of the best."
    return [("Measure", why), *(("", each) for each in points)]


def baseline_advice(record: RunSection) -> list[str]:
    if not (baseline := record.baseline):
        return []
    name = f"{'The score' if baseline.kind == 'score' else 'A regression on'} {listing(baseline.columns)}"
    if not (baseline.estimate and baseline.gain):
        return [f"{name} could not be compared: {baseline.reason}."]
    verdict = "is better" if baseline.beaten else "is not shown to be better"
    return [
        f"{name}{', read in reverse,' * baseline.reversed} has {baseline.metric_label} "
        f"{with_interval(baseline.estimate)}. On the same {baseline.rows:,} rows the recommended model "
        f"{verdict}: "
        f"it gains {with_interval(baseline.gain)}."
    ]


def feature_advice(record: RunSection) -> list[tuple[str, str]]:
    lines, ranking = [], record.ranking
    if ranking.features:
        leading = listing(f"'{each.feature}'" for each in ranking.features[:3])
        lines.append(
            ("Features", f"{leading} rank highest; the order's stability is {ranking.stability:.2f} (Kendall τ).")
        )
    best = {each.reducer: each for each in sorted(record.selection, key=lambda each: -each.loss)}
    for each in reversed(best.values()) if len(best) > 1 else ():
        overlap = "" if each.stability is None else f"; folds overlap {each.stability:.0%}"
        told = f"{each.reducer} + {each.family}: {with_interval(each.estimate)}{overlap}."
        lines.append(("Selection", f"{told} Chose {listing(map(repr, each.features), 2)}."))
    return lines


def outcome_advice(record: RunSection) -> list[tuple[str, str]]:
    """Headed sentences, most important first."""
    members, simplest, label = record.recommended.members, record.simplest, record.metric_label
    if not record.fits:
        return [
            ("Used", f"{pipeline_name(members[0])}, not validated: too few true answers were given."),
            *(("", s) for s in record.advice),
        ]
    model = f"{model_name(members)}."
    linear, design = record.linear, record.validation.design
    whom = {"time": "later patients", "site": "patients of another site"}.get(design, "new patients")
    how = (
        "a three-way split"
        if design == "split"
        else f"{record.folds} folds" + f" by {design}" * (design in ("time", "site"))
    )
    nearness = "within noise of it" if simplest.within_noise else "the best single model, though clearly behind"
    ours, its = record.estimate.value, simplest.estimate.value
    cost = "" if ours is None or its is None else f", a difference of {number(round(its - ours, 3))}"
    fates = Counter(candidate.status for candidate in record.candidates)
    dropped = record.screen.unaffordable
    search = f"{fates['screened']:,} of {fates.total():,} settings were screened out before training"
    lines = [
        ("Use", model) if record.better_than_chance else ("Best found", model),
        ("Expect", f"{label} {with_interval(record.estimate)} on {whom}, allowing for the choices made."),
        *(("", sentence) for sentence in record.advice),
        *patient_advice(record),
        *cost_advice(record),
        *(("Stability", sentence) for sentence in stability_advice(record)),
        (
            "Simplest",
            f"{pipeline_name(simplest.members[0])} is {nearness}: {label} {with_interval(simplest.estimate)}{cost}.",
        ),
        *(
            [("Linear", f"{pipeline_name(linear.members[0])}: {label} {with_interval(linear.estimate)}.")]
            if linear
            else []
        ),
        *(("Baseline", sentence) for sentence in baseline_advice(record)),
        *feature_advice(record),
        *(("Sample", sentence) for sentence in sample_size_advice(record.screen)),
        *(("More data", sentence) for sentence in growth_advice(record)),
        (
            "Search",
            (search if record.screen.enabled else "The screen was off")
            + f"; {fates['validated']} were validated on {how}."
            + (f" Dropped: {listing(dropped)}." if dropped else ""),
        ),
    ]
    if not record.better_than_chance:
        lines.insert(
            0, ("Caution", "Nothing here is shown to be better than chance. Do not use this model on patients.")
        )
    return lines


def heading(result: Document, record: Section, sample: Sample) -> str:
    subject = f"{result.task} of {record.outcome}" if record.outcome else f"{result.task}, planned"
    return f"{subject.capitalize()[0]}{subject[1:]}: {sample_line(sample)}" + (
        " (synthetic data)" if result.synthetic else ""
    )


def paragraphs(lines: list[tuple[str, str]]) -> list[str]:
    return [
        textwrap.fill(text, WIDTH, initial_indent=f"{head:<12}", subsequent_indent=" " * 12) for head, text in lines
    ]


def run_advice(result: RunResult) -> str:
    return "\n\n".join(
        "\n".join([heading(result, record, record.screen.sample), "", *paragraphs(outcome_advice(record))])
        for record in result.sections
    )


def validation_lines(record: ValidationSection) -> list[tuple[str, str]]:
    certified = f"None: {record.no_certificate or 'this task has no bound'}."
    if certificate := record.certificate:
        confidence = f"With {certificate.confidence:.0%} confidence, from {certificate.n:,} independent patients"
        certified = f"{confidence}: {certificate.statement}."
    caution = [("Caution", "In these patients the model is not shown to be better than chance.")]
    short = "; here it does clearly worse" * record.below_claim
    return [
        *caution * (not record.better_than_chance),
        ("Scored", f"{record.metric_label} {with_interval(record.estimate)} for the {record.model} model."),
        *(("", sentence) for sentence in record.advice),
        ("Claimed", f"{with_interval(record.claimed)} when it was trained{short}."),
        ("Certificate", certified),
    ]


def validation_advice(result: ValidationResult) -> str:
    return "\n\n".join(
        "\n".join([heading(result, record, record.sample), "", *paragraphs(validation_lines(record))])
        for record in result.sections
    )
