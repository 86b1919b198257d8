"""The models that a run keeps, by the names that `--model` takes, each with its halves."""

from dataclasses import replace

from advisor.fitting.budget import Budget
from advisor.fitting.jobs import NOTES
from advisor.fitting.saving import from_array
from advisor.fitting.scheduler import Scheduler
from advisor.plugin import Json
from advisor.screening.candidates import Candidate
from advisor.verdict.halves import Half, fit_halves, without_rows
from advisor.verdict.verdict import Choice

PORTABLE = "portable"


def notes_of(choice: Choice) -> Json:
    """What the final fit of a single model told; empty for a blend."""
    return from_array(choice.fitted[next(iter(choice.weights))][NOTES]) if len(choice.weights) == 1 else {}


def _is_transparent(candidate: Candidate) -> bool:
    return candidate.family.linear or candidate.family.additive or candidate.family.gives_points


def with_halves(choices: dict[str, Choice], asked: bool, scheduler: Scheduler, budget: Budget) -> dict[str, Choice]:
    """Every model gets halves if they are `asked` for. A transparent one gets a few anyway, for its calculator."""
    kept: dict[str, Choice] = {}
    fitted: dict[tuple[Candidate, ...], list[Half]] = {}
    for name, choice in choices.items():
        is_stated, key = bool(notes_of(choice).keys() & {"equation", "card"}), tuple(choice.weights)
        if name == PORTABLE and asked and not is_stated:
            fitted[key] = without_rows(kept["recommended"].halves)
        elif key not in fitted and (asked or is_stated):
            # A transparent model's interval must fit on its calculator's page.
            blends = [each for each in choice.rechosen if not is_stated or all(map(_is_transparent, each))]
            fitted[key] = fit_halves((blends if asked else []) or [choice.weights], scheduler, budget, few=not asked)
        kept[name] = replace(choice, halves=fitted.get(key, []))
    return kept
