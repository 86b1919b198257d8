"""The forecast in plain words."""

from fractions import Fraction

from advisor.errors import listing
from advisor.results.screen import Affordable, FamilyFate, Forecast, ScreenSummary, Step

_WORTH_TELLING = 0.03


def figure(value: float) -> str:
    return f"{value:.2g}" if value < 0.1 else f"{value:.2f}"


def studies(delta: float) -> str:
    """How often something holds, as in "19 of 20"."""
    share = Fraction(1 - delta).limit_denominator(1000)
    return (
        f"{share.numerator} of {share.denominator}"
        if abs(share - 1 + delta) < 1e-9
        else f"{100 - 100 * delta:.10g}% of"
    )


def stability(forecast: Forecast) -> str:
    return (
        f"In {studies(forecast.delta)} studies this size, a patient's {forecast.predicts} is typically within "
        f"{f'{figure(forecast.epsilon)} {forecast.unit}'.strip()} of where other such studies would put it (ε). "
        f"In half of them it is within {figure(forecast.typical)}."
    )


def shortfall(forecast: Forecast) -> list[str]:
    if not (forecast.shortfall and (best := forecast.attainable)):
        return []
    assumed = " That ceiling is an assumption: give your own as `auc` or `r2` under `expected:`." * best.assumed
    return [
        f"If a very large sample would reach {best.label} {best.score:.2f}, expect {figure(forecast.shortfall.value)} "
        f"less; {studies(forecast.delta)} studies lose no more than {figure(forecast.shortfall.high)}.{assumed}"
    ]


def _asked(forecast: Forecast) -> str:
    required = forecast.requirements
    assert required
    limits = {"an ε": required.epsilon, "a shortfall": required.shortfall}
    return " and ".join(f"{name} of at most {limit:g}" for name, limit in limits.items() if limit)


def _remedies(forecast: Forecast) -> str:
    rows = f"{forecast.rows_needed:,} rows" if forecast.rows_needed else "more rows than can be forecast"
    if forecast.requirements and (count := forecast.requirements.features):
        return f"{rows}, or this sample with {count:,} feature{'s' * (count > 1)} chosen in advance"
    return f"{rows}; fewer features alone would not do"


def unmet(forecast: Forecast, rows: int) -> str:
    return f"with {rows:,} rows no model is forecast to have {_asked(forecast)}. It would take {_remedies(forecast)}"


def requirement(forecast: Forecast, rows: int) -> list[str]:
    if not forecast.requirements:
        return []
    if not forecast.requirements.met:
        return [f"W{unmet(forecast, rows)[1:]}."]
    if forecast.rows_needed and forecast.rows_needed <= rows:
        return [f"It takes {forecast.rows_needed:,} rows to have {_asked(forecast)}."]
    return [
        f"These {rows:,} rows have {_asked(forecast)} only with simpler models, which may score less and keep too "
        f"close to the average. The usual blend would take {_remedies(forecast)}."
    ]


def _size(size: Affordable, unit: bool) -> str:
    return " ".join(
        filter(None, [f"{size.number:,}" if size.number else "none", size.unit * unit, size.preposition, size.scope])
    )


def affords(family: FamilyFate, patients: int) -> str:
    if not any(each.number for each in family.affords):
        return f"{patients:,} patients afford no setting of {family.family}."
    # Of the scopes that afford the same, the widest says it all.
    shown = {each.number: each for each in family.affords}.values()
    sizes = " or ".join(_size(each, at == 0) for at, each in enumerate(shown))
    enough = "".join(
        f" {each.scope} suffice{'s' * each.scope.startswith('1 ')}: the sample cannot use more."
        for each in family.affords
        if each.suffices
    )
    return f"For {family.family}, {patients:,} patients afford {sizes}.{enough}"


def step(own: Step) -> str:
    if abs(own.epsilon / own.before - 1) < _WORTH_TELLING:
        return f"{own.step}: ε stays near {figure(own.before)}."
    digits = next((count for count in (2, 3) if f"{own.before:.{count}g}" != f"{own.epsilon:.{count}g}"), 4)
    verb = "falls" if own.epsilon < own.before else "rises"
    return f"{own.step}: ε {verb} from {own.before:.{digits}g} to {own.epsilon:.{digits}g}."


def forecast_lines(screen: ScreenSummary) -> list[tuple[str, str]]:
    """What `screen` leads with."""
    if not (forecast := screen.forecast):
        return [("Narrowed", each) for each in screen.adaptations]
    beyond = "This is extrapolated: the forecast was calibrated on tables, of the sizes of small studies."
    return [
        *(("Required", text) for text in requirement(forecast, screen.sample.rows)),
        ("Stability", stability(forecast)),
        *(("Shortfall", text) for text in shortfall(forecast)),
        *[("", beyond)] * forecast.extrapolated,
        *(("Affords", affords(each, screen.sample.patients)) for each in screen.families if each.affords),
        *(("To steady" * (at == 0), step(each)) for at, each in enumerate(forecast.steps)),
    ]


def families_line(screen: ScreenSummary) -> str:
    kept = [each.family for each in screen.families if each.status == "kept"]
    idle = [each.family for each in screen.families if each.removed.get("forecast")]
    groups = {
        "A run would train": kept,
        "Forecast to add nothing here:": idle,
        "Dropped, for the reasons below:": screen.unaffordable,
    }
    return " ".join(f"{head} {listing(names, 30)}." for head, names in groups.items() if names)


def against_observed(forecast: Forecast, observed: float | None) -> str:
    """A run's forecast beside what it saw."""
    told = (
        f"In {studies(forecast.delta)} studies this size a patient's {forecast.predicts} is forecast to lie within "
        f"{f'{figure(forecast.epsilon)} {forecast.unit}'.strip()} of where others would put it, and typically within "
        f"{figure(forecast.typical)}."
    )
    if observed is None:
        return told
    told += f" Observed in this sample: typically {figure(observed)}."
    if (required := forecast.requirements) and required.epsilon and observed > required.epsilon:
        told += f" That is above the required {required.epsilon:g}, so do not rely on this model to meet it."
    return told
