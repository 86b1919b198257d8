"""A result in plain words."""

import textwrap
from collections import Counter
from typing import Any

from advisor.display import forecasts
from advisor.errors import listing
from advisor.plugin import Estimate, Json
from advisor.results.base import Document, Sample, Section
from advisor.results.new_data import ValidationResult, ValidationSection
from advisor.results.run import ChosenModel, LearningCurve, RunResult, RunSection
from advisor.results.screen import ScreenSummary, Setting

WIDTH = 100
_UNLIKE, _OTHER_SPREAD = 0.25, 1.15
"""A standardised difference, and a ratio of SDs, that are worth a word."""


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
    imputing = ", imputing by regression" * (member.imputation == "regression")
    return " then ".join(steps) + (f", bagged {member.bags} times" if member.bags > 1 else "") + imputing


def model_name(model: ChosenModel) -> str:
    """In a reader's words. The settings are in the report's last section."""
    shares: Any = Counter()
    for member in model.members:
        shares[" after ".join([member.family, *(step.name for step in reversed(member.reducers))])] += member.weight
    if len(shares) > 1:
        return "a blend of " + listing((f"{family} {share:.0%}" for family, share in shares.most_common()), 6)
    (family,) = shares
    if model.items:
        return f"a score of {plural(len(model.items), 'item')}"
    if model.equation:
        terms = (each for score in model.equation.scores for each in score.terms)
        used = {each.feature for each in terms if each.coefficient or any((each.levels or {}).values())}
        said = family.replace("_", "-") in model.equation.name.lower()
        return f"{model.equation.name} on {plural(len(used), 'column')}" + f" ({family})" * (
            not said or family == "cox"
        )
    return f"the {family} model" if len(model.members) == 1 else f"the mean of {len(model.members)} {family} models"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def sample_line(sample: Sample) -> str:
    grouped = f" in {sample.patients:,} independent groups" if sample.patients != sample.rows else ""
    events = f", {sample.events:,} events" if sample.events is not None else ""
    competing = f" and {sample.competing:,} competing ones" if sample.competing is not None else ""
    effect = sample.weighting_effect
    weighted = f", weighted and worth {sample.rows / effect:,.0f} unweighted rows" if effect else ""
    return f"{sample.rows:,} rows{grouped}{events}{competing}{weighted}"


def sample_size_advice(screen: ScreenSummary) -> list[str]:
    needed, sample = screen.minimum_sample, screen.sample
    if needed.n is None:
        return []
    effect, parameters = sample.weighting_effect or 1, needed.parameters or sample.features
    affordable = int(needed.affordable_parameters / effect)
    short = (
        f"affords about {affordable}"
        if affordable < parameters
        else "affords them, but falls short on another criterion"
    )
    return [
        f"Riley's criteria ask for {needed.n:,} patients to estimate {plural(parameters, 'parameter')}, assuming "
        f"{needed.assumes}; this sample {'is large enough' if sample.patients / effect >= needed.n else short}."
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
    if record.update or not (forecast := record.screen.forecast):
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


def site_advice(record: RunSection) -> list[str]:
    return [
        f"Over {each.sites} sites {each.measure} averages {with_interval(each.mean)}, with an SD between them of "
        f"{each.sd:.2g}. At a new site expect {number(each.new_site.low or 0)} to {number(each.new_site.high or 0)}."
        for each in record.sites[:2]
    ]


def update_advice(record: RunSection) -> list[str]:
    if not (update := record.update):
        return []
    names = {"score": record.metric_label, "observed_over_expected": "observed over expected", "slope": "slope"}
    before = ", ".join(f"{names[name]} {number(value)}" for name, value in update.before.items() if value is not None)
    taken = next(at for at, each in enumerate(update.steps) if each.chosen)
    more = " A larger change did not clearly predict better." * (taken < len(update.steps) - 1)
    return [f"Fitted to these patients: {update.steps[taken].change}.{more} Before, the model had {before} in them."]


def side_advice(record: RunSection) -> list[tuple[str, str]]:
    """The models that the run keeps beside the recommended one."""
    simplest, lines = record.simplest, []
    nearness = (
        "is within noise of it"
        if simplest.within_noise
        else f"is the best single model, though clearly behind in {record.loss}"
    )
    ours, its = record.estimate.value, simplest.estimate.value
    cost = "" if ours is None or its is None else f", a difference of {number(round(its - ours, 3))}"
    for head, model in (("Simplest", simplest), ("Linear", record.linear), ("Points", record.points)):
        if model is simplest and simplest.members == record.recommended.members:
            lines.append((head, "The same model."))
        elif model:
            compared = model is simplest and not record.update
            name, score = model_name(model), f"{record.metric_label} {with_interval(model.estimate)}"
            items = f" ({listing((each.feature for each in model.items), 8)})" * bool(model.items)
            lines.append(
                (head, f"{name[0].upper()}{name[1:]}{items}{f' {nearness}' * compared}: {score}{cost * compared}.")
            )
    return lines


def verdict_advice(record: RunSection) -> list[tuple[str, str]]:
    """Headed sentences on what to use and how good it is, most important first."""
    if not record.fits:
        used = f"{pipeline_name(record.recommended.members[0])}, not validated: too few true answers were given."
        return [("Used", used), *(("", each) for each in record.advice)]
    whom = {"time": "later patients", "site": "patients of another site"}.get(record.validation.design, "new patients")
    caution = [("Caution", "Nothing here is shown to be better than chance. Do not use this model on patients.")]
    name = model_name(record.recommended)
    return [
        *caution * (not record.better_than_chance),
        ("Use" if record.better_than_chance else "Best found", f"{name[0].upper()}{name[1:]}."),
        *(("Updated", sentence) for sentence in update_advice(record)),
        ("Expect", f"{record.metric_label} {with_interval(record.estimate)} on {whom}, allowing for the choices made."),
        *(("", sentence) for sentence in record.advice),
        *(("Sites" * (not at), sentence) for at, sentence in enumerate(site_advice(record))),
        *patient_advice(record),
        *cost_advice(record),
        *(("Stability", sentence) for sentence in stability_advice(record)),
        *side_advice(record),
        *(("Baseline", sentence) for sentence in baseline_advice(record)),
        *(("Sample", sentence) for sentence in ([] if record.update else sample_size_advice(record.screen))),
        *(("More data", sentence) for sentence in growth_advice(record)),
    ]


def scope_advice(record: RunSection) -> list[str]:
    """What narrowing each family's scope cost or bought: as validated, and as the screen forecast."""
    left_out = {"search": "it was not tried", "cost": "its usual size is too slow for this effort"}
    lines = list(record.screen.adaptations)
    for family in dict.fromkeys(each.family for each in record.scopes):
        own = [each for each in record.scopes if each.family == family]
        told = [
            f"{each.scope}, {record.metric_label} {with_interval(each.estimate, '')}"
            if each.estimate
            else f"{each.scope}, {left_out.get(each.left_out_by or '', 'its usual size is too large for this sample')}"
            for each in reversed(own)
        ]
        least = next(each.scope for each in own if each.within_noise)
        enough = f" It stays within noise of its best {least}." * (sum(bool(e.estimate) for e in own) > 1)
        lines.append(f"{family}: {'; '.join(told)}.{enough}")
    forecast = record.screen.forecast if record.scopes else None
    steps = [each for each in (forecast.steps if forecast else ()) if each.epsilon < each.before]
    return lines + [f"Forecast: {forecasts.step(each)}" for each in steps]


def search_advice(record: RunSection) -> list[tuple[str, str]]:
    """Headed sentences on how the model was found."""
    if record.update or not record.fits:
        return []
    design, dropped = record.validation.design, record.screen.unaffordable
    how = (
        "a three-way split"
        if design == "split"
        else f"{record.folds} folds" + f" by {design}" * (design in ("time", "site"))
    )
    fates = Counter(candidate.status for candidate in record.candidates)
    search = f"{fates['screened']:,} of {fates.total():,} settings were screened out before training"
    told = f"{search if record.screen.enabled else 'The screen was off'}; {fates['validated']} were validated on {how}."
    adapted = [("Narrowed" * (not at), each) for at, each in enumerate(scope_advice(record))]
    return [*feature_advice(record), *adapted, ("Search", told + f" Dropped: {listing(dropped)}." * bool(dropped))]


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
        "\n".join(
            [heading(result, record, record.sample), "", *paragraphs(verdict_advice(record) + search_advice(record))]
        )
        for record in result.sections
    )


def case_mix_advice(record: ValidationSection) -> list[str]:
    if not record.case_mix:
        return []
    columns = [each for each in record.case_mix if not each.name.startswith("predicted ")]
    apart = [
        f"{each.name} ({each.here}, against {each.training})"
        for each in columns
        if abs(each.difference or 0) >= _UNLIKE
    ]
    told = f"Unlike training in {listing(apart, 3)}." if apart else "No column differs much from training."
    spread = record.case_mix[0].spread if len(columns) < len(record.case_mix) else None
    if spread and not 1 / _OTHER_SPREAD < spread < _OTHER_SPREAD:
        effect = "raise" if spread > 1 else "lower"
        told += f" Predictions vary {spread:.2g} times as much, which by itself tends to {effect} the score."
    return [told]


def precision_advice(record: ValidationSection) -> list[str]:
    if not (needed := record.needed):
        return []
    size = f"about {needed.patients:,} patients" + (f" with {needed.events:,} events" if needed.events else "")
    verdict = (
        "this cohort is large enough" if record.patients >= needed.patients else f"this one has {record.patients:,}"
    )
    criteria = listing(f"{count:,} to know {name}" for name, count in needed.criteria.items())
    return [f"A precise validation needs {size}; {verdict}. It takes {criteria}."]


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
        *(("Case mix", sentence) for sentence in case_mix_advice(record)),
        *(("Sample", sentence) for sentence in precision_advice(record)),
        ("Certificate", certified),
    ]


def validation_advice(result: ValidationResult) -> str:
    return "\n\n".join(
        "\n".join([heading(result, record, record.sample), "", *paragraphs(validation_lines(record))])
        for record in result.sections
    )
