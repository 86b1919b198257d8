"""Which checks each kind of component gets."""

import json
from collections.abc import Callable
from functools import partial
from itertools import islice

from advisor.authoring import static_checks
from advisor.authoring.fit_checks import Fits, settings_to_try
from advisor.authoring.trial import Failure, Trial, trials_of
from advisor.data.study import load_study
from advisor.data.table import read_table
from advisor.driver import run_study
from advisor.errors import InputError
from advisor.plugin import Json
from advisor.plugin_choice import PluginChoice
from advisor.registry import Entry, Registry
from advisor.runs.launching import Resources, workers_for
from advisor.screening.search_space import missing
from advisor.spec.loading import EXAMPLE

_LEARNS, _GAP = "Learns an easy signal", "Capacity matches the gap"


def _failed(name: str, message: str) -> Json:
    return {"check": name, "passed": False, "message": message}


def _attempt(name: str, check: Callable[[], str]) -> Json:
    try:
        return {"check": name, "passed": True, "message": check()}
    except Exception as error:
        return _failed(name, str(error) if isinstance(error, Failure) else f"{type(error).__name__}: {error}")


def _on_trial(entry: Entry, trial: Trial) -> Json:
    checks = [_attempt("Capacity is finite", lambda: static_checks.finite_capacity(trial))]
    if not checks[-1]["passed"]:
        return {"checks": checks}
    checks.append(_attempt("Capacity moves the right way", lambda: static_checks.capacity_direction(trial)))
    candidates = settings_to_try(trial, entry.kind == "family")
    with trial.scheduler(candidates) as scheduler:
        fits = Fits(trial, candidates, scheduler)
        checks.append(_attempt("Predictions are valid", fits.valid_predictions))
        if not checks[-1]["passed"]:
            return {"checks": checks}
        later = {
            "Output points the right way": fits.points_the_right_way,
            _LEARNS: fits.learns,
            "Same seed, same result": fits.repeats_itself,
            "Saves and loads": fits.saves_and_loads,
        }
        sized = entry.kind == "family" and trial.dataset.task.learns
        later |= {_GAP: fits.gap_in_line} if sized else {}
        checks += [_attempt(name, check) for name, check in later.items()]
        return {"checks": checks, "constant": fits.constant if sized else None}


def _fitting_checks(entry: Entry, task: str, plugins: PluginChoice, registry: Registry) -> Json:
    """A component made for one kind of picture need not suit another, so the studies are tried in turn.

    The first that it learns from decides, unless only its gap is off there and matches on a later one.
    """
    record: Json = {}
    learned: Json = {}
    for trial in trials_of(entry, task, plugins, registry):
        try:
            record = _on_trial(entry, trial) | {"example": trial.example}
        except Failure as error:
            record = {"checks": [_failed("Predictions are valid", str(error))], "example": trial.example}
        failed = {each["check"] for each in record["checks"] if not each["passed"]}
        if any(each["passed"] for each in record["checks"] if each["check"] == _LEARNS):
            if failed != {_GAP}:
                return record
            learned = learned or record
    return learned or record


def _explains(entry: Entry, task: str, plugins: PluginChoice, registry: Registry) -> str:
    """Empty if no study of this task suits it."""
    families = [each for each in registry.for_task(task).all("family").values() if not missing(each.component)]
    by_input: dict[tuple[str, ...], Entry] = {}
    for family in families:
        by_input.setdefault(tuple(family.component.inputs), family)
    for family in by_input.values():
        for trial in islice(trials_of(family, task, plugins, registry), 1):
            spec = trial.spec.model_copy(update={"effort": "quick", "trials": 1, "folds": 2, "screen": True})
            with workers_for(None, None) as workers:
                run = run_study(load_study(spec, registry), Resources(plugins, workers), float("inf"))
            try:
                first, second = (
                    json.dumps(run.explain(spec.data, 2, entry.component.name), allow_nan=False) for _ in range(2)
                )
            except InputError:
                continue
            if first != second:
                raise Failure("Two explanations of one row differ. Take all randomness from `case.seed`.")
            return f"On example:{trial.example}, twice, as JSON."
    return ""


def check_entry(entry: Entry, plugins: PluginChoice, registry: Registry) -> list[Json]:
    kind, component = entry.kind, entry.component
    about: Json = {"kind": kind, "name": component.name, "task": None}
    if kind == "example":
        return [
            about
            | {
                "checks": [
                    _attempt("Loads", lambda: f"{len(read_table(EXAMPLE + component.name, registry=registry)):,} rows.")
                ]
            }
        ]
    if kind in ("family", "reducer") and (lacking := missing(component)):
        return [about | {"checks": [_failed("Can be imported", f"Install what `requires` names: {lacking}.")]}]
    records, known = [], registry.all("task")
    of_kind = {each.component.kind: name for name, each in reversed(known.items())}
    for task in [component.name] if kind == "task" else [of_kind.get(each, each) for each in entry.tasks] or known:
        if task not in known:
            checks = [_failed("Names real tasks", f"`tasks` has '{task}'; choose from {', '.join(known)}.")]
            records.append(about | {"task": task, "checks": checks})
        elif kind == "explainer":
            if (check := _attempt("Explains", partial(_explains, entry, task, plugins, registry)))["message"]:
                records.append(about | {"task": task, "checks": [check]})
        elif found := _fitting_checks(entry, task, plugins, registry):
            records.append(about | {"task": task} | found)
    message = "No example study has its task and inputs. Declare an `Example` whose `study` gives a spec's keys."
    return records or [about | {"checks": [_failed("Has a study to be tried on", message)]}]
