"""All that is settled about an outcome before anything is trained."""

from dataclasses import dataclass
from typing import Any

from advisor.data.dataset import Dataset
from advisor.data.designs import designed_folds
from advisor.data.folds import Folds, make_folds
from advisor.data.prices import Prices, prices_of
from advisor.data.study import Study
from advisor.data.summaries import subgroups, usual_subgroups
from advisor.display.forecasts import unmet
from advisor.errors import InputError, SpecError, listing
from advisor.screening.forecast_record import forecast_record
from advisor.screening.screen import Screen, screen_dataset
from advisor.search.imputing import can_impute
from advisor.verdict.references import baseline_dataset, refuse_points


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    screen: Screen
    folds: Folds | None
    baseline: Dataset | None
    subgroups: dict[str, Any]
    asked_subgroups: list[str]
    """Those of them that the spec names."""
    prices: Prices | None


def plan_outcome(study: Study, dataset: Dataset) -> Plan:
    """The screen and the folds. Raises whatever would refuse the spec before training starts."""
    spec, screen, folds = study.spec, screen_dataset(study.spec, dataset, study.registry), None
    if dataset.has_outcome and spec.validation:
        folds = designed_folds(dataset, spec.validation, spec.folds, spec.seed)
    elif dataset.has_outcome:
        folds = make_folds(dataset, screen.effort.folds, screen.effort.repeats, spec.seed)
    if not screen.has_survivors:
        if (
            (forecast := forecast_record(screen))
            and forecast.requirements
            and any(f.candidates for f in screen.families)
        ):
            raise SpecError("epsilon" if spec.epsilon else "shortfall", unmet(forecast, screen.counts["rows"]))
        reasons = listing(f"{each.family.name}: {each.reason}" for each in screen.families) or "none takes these inputs"
        raise InputError(f"No family is left to train ({reasons}). Add others to `models:`, or use --no-screen.")
    can_impute(dataset, spec.imputation)
    if spec.points:
        refuse_points(dataset, study.registry)
    if spec.intervals and not dataset.task.learns:
        raise SpecError("intervals", f"{spec.task} learns nothing, so another sample would change no result")
    asked = subgroups(study.table, spec.subgroups or [], study.patients)
    if dataset.design and folds and folds.design == "site":
        asked |= subgroups(study.table, [dataset.design.name], study.patients, by_value=True)
    usual = usual_subgroups(dataset.features) if spec.subgroups is None and not asked else []
    groupings = subgroups(study.table, usual, study.patients) | asked
    baseline, prices = baseline_dataset(study, dataset), prices_of(study, dataset)
    return Plan(dataset, screen, folds, baseline, groupings, list(asked), prices)
