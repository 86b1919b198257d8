"""The Python API. The command line only displays what these functions return."""

import math
import os
import time
from pathlib import Path
from typing import Any

from advisor.data.study import load_study
from advisor.data.table import FILE_OPTIONS, TableSource
from advisor.display.pages import Result
from advisor.display.template import spec_template
from advisor.driver import run_study
from advisor.errors import InputError, suggestion, warn
from advisor.manifests import init_folder
from advisor.plugin import API_VERSION, Json, Record
from advisor.registry import installed
from advisor.results.new_data import Explanation, ValidationResult
from advisor.results.night import NightResult
from advisor.results.run import RunResult
from advisor.results.screen import CheckResult, CheckSection, ScreenResult, ScreenSection
from advisor.runs.folder import check_destination
from advisor.runs.launching import Resources, setting_of, store_beside, workers_for
from advisor.runs.planning import plan_outcome
from advisor.runs.run import Run
from advisor.runs.writing import Folder, replace_files
from advisor.screening.plan import screen_plan
from advisor.screening.record import candidate_fates, screen_summary
from advisor.screening.screen import Screen, screen_dataset
from advisor.search.search import Progress
from advisor.spec.loading import SpecSource, load_spec, spec_schema
from advisor.spec.model import Spec

__all__ = ["Run", "check", "init", "load", "plugins", "refit", "run", "schema", "screen", "update"]


def _with_data(spec: SpecSource, data: TableSource, **overrides: Any) -> tuple[Spec, TableSource]:
    """A path replaces the spec's `data`, so that the run records it; a frame is passed along."""
    is_path = isinstance(data, str | os.PathLike)
    return load_spec(spec, data=data if is_path else None, **overrides), None if is_path else data


def init(
    data: Folder,
    folder: Folder = ".",
    task: str | None = None,
    labels: Folder | None = None,
    key: str | None = None,
    **outcome: Any,
) -> str:
    """Return the text of a commented spec for the table `data`, with paths relative to `folder`.

    Name the `outcome` as `target=`, or `time=` and `event=`. The `task` is inferred unless it is given.
    If `data` is a folder of files, this also writes `manifest.csv` into `folder`. The outcome is then the files'
    folders, or is in the table `labels`, whose column `key` names the files or their patients.

    >>> "task: regression" in advisor.init("example:diabetes", target="progression")
    True
    """
    given = {name: value for name, value in outcome.items() if value}
    reading: Json = {name: given.pop(name) for name in FILE_OPTIONS if name in given}
    if Path(data).is_dir():
        table = Path(labels) if labels else None
        return init_folder(Path(data), Path(folder), table, key, task, given, reading, installed())
    if labels or key:
        raise InputError(f"Labels are joined to a folder of files, and {data} is not one.")
    return spec_template(str(data), Path(folder), task, given, reading, installed())


def check(spec: SpecSource, data: TableSource = None, restricted: bool = False) -> Result:
    """Return each column's role and type, and each outcome's sample. Raises whatever `run` would before training.

    `spec` is a YAML file or a dict. `data` is a path or a DataFrame, and replaces the spec's own.
    A `restricted` spec runs no code of its own, downloads nothing, and reads no file outside its folder.

    >>> advisor.check(spec)["sample"]["rows"]
    442
    """
    loaded, frame = _with_data(spec, data, restricted=restricted)
    with setting_of(loaded) as (_, registry):
        if frame is None and loaded.data is None and _is_planned(loaded):
            planned = screen_plan(loaded, registry)
            sections = [CheckSection(outcome=None, sample=planned.counts, warnings=planned.warnings)]
            return Result(CheckResult.of(sections, task=loaded.task, columns=[]))
        study, sections = load_study(loaded, registry, frame), []
        for dataset in study.datasets:
            plan = plan_outcome(study, dataset)
            count, notes = (plan.folds.count, plan.folds.warnings) if plan.folds else (0, [])
            notes = [*study.roles.warnings, *dataset.warnings, *notes, *plan.screen.warnings]
            sections.append(CheckSection(outcome=dataset.name, sample=dataset.counts, folds=count, warnings=notes))
    return Result(CheckResult.of(sections, task=loaded.task, columns=study.roles.columns))


def screen(spec: SpecSource, data: TableSource = None) -> Result:
    """Return the `forecast` of ε, the shortfall and the rows needed, and each family's surviving settings.

    `spec` and `data` are as for `check`. Without data it plans from the spec's `expected:` sizes.

    >>> advisor.screen({"task": "regression", "expected": {"rows": 200, "features": 5}})["minimum_sample"]["n"]
    239
    """

    def section(screened: Screen, outcome: str | None, *notes: str) -> ScreenSection:
        kept = {"status": "kept", "reason": None}
        fates = [own for each in screened.families for own in candidate_fates(screened, each, {}, kept)]
        summary = dict(screen_summary(screened))
        return ScreenSection(**summary, outcome=outcome, candidates=fates, warnings=[*notes, *screened.warnings])

    loaded, frame = _with_data(spec, data)
    with setting_of(loaded) as (_, registry):
        if frame is None and (loaded.data is None or (_is_planned(loaded) and not _exists(loaded.data))):
            sections = [section(screen_plan(loaded, registry), None)]
            return Result(ScreenResult.of(sections, planned=True, synthetic=False), "screen")
        study = load_study(loaded, registry, frame)
        sections = [
            section(screen_dataset(loaded, each, study.registry), each.name, *study.roles.warnings, *each.warnings)
            for each in study.datasets
        ]
    return Result(ScreenResult.of(sections, planned=False, synthetic=study.table.synthetic), "screen")


def schema(name: str) -> Json:
    """Return the JSON Schema of the document `name`: spec, check, screen, result, validation, explanation or night.

    >>> advisor.schema("spec")["required"]
    ['task']
    """
    documents: dict[str, type[Record]] = {"check": CheckResult, "screen": ScreenResult, "result": RunResult}
    documents |= {"validation": ValidationResult, "explanation": Explanation, "night": NightResult}
    if name == "spec":
        found = spec_schema(each.component for each in installed().all("task").values())
    elif name in documents:
        found = documents[name].model_json_schema(mode="serialization")
    else:
        raise InputError(f"There is no schema '{name}'. {suggestion(name, ['spec', *documents])}")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **found, "title": f"advisor {name}"}


def _is_planned(spec: Spec) -> bool:
    return bool(spec.expected.rows or spec.expected.features or spec.expected.image or spec.expected.sensors)


def _exists(data: str) -> bool:
    return not Path(data).is_absolute() or Path(data).exists()


def run(
    spec: SpecSource,
    data: TableSource = None,
    *,
    out: Folder | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    budget: str | float | None = None,
    screen: bool | None = None,
    learning_curve: bool | None = None,
    progress: Progress = lambda finished, planned: None,
    started: float | None = None,
) -> Run:
    """Screen, search, recommend and fit, and return the `Run`.

    `spec` and `data` are as for `check`; `budget`, `screen` and `learning_curve` replace the spec's keys.
    `out` is a run folder to write and to resume from, and `overwrite` lets it replace an earlier run.
    `jobs` is the number of worker processes, and `scheduler` the address of a Dask cluster to use instead.
    `progress` is told the trials finished and planned. The budget counts from `started`, a `time.monotonic()`.

    >>> advisor.run(spec, out="runs/first").result["better_than_chance"]
    True
    """
    started = started or time.monotonic()
    loaded, frame = _with_data(spec, data, budget=budget, screen=screen, learning_curve=learning_curve)
    folder = None if out is None else Path(out)
    if folder:
        check_destination(folder, overwrite)
    with setting_of(loaded, training=True) as (chosen, registry), workers_for(jobs, scheduler) as workers:
        study = load_study(loaded, registry, frame)
        early = [*study.roles.warnings, *(note for each in study.datasets for note in each.warnings)]
        warn(dict.fromkeys(early))
        with store_beside(folder) as store:
            resources = Resources(chosen, workers, store, progress)
            finished = run_study(study, resources, started + (loaded.budget or math.inf))
            if folder:
                finished.save(folder, overwrite)
    warn(note for note in finished.record.warnings if note not in early)
    return finished


def refit(folder: Folder, data: TableSource = None) -> Run:
    """Fit the model in `folder` again with the installed libraries, in place, and return the run.

    `data` is the training table, if it has moved. The result stays as it is.

    >>> advisor.refit("runs/diabetes").estimate == run.estimate
    True
    """
    again = Run.open(folder, with_arrays=False).refit(data)
    replace_files({Path(folder, name): content for name, content in again.model_files().items()})
    return again


def update(
    folder: Folder, data: TableSource, out: Folder | None = None, overwrite: bool = False, **options: Any
) -> Run:
    """Fit the models in `folder` to the new patients in `data`, and return the new run.

    `out` and `overwrite` are as for `run`, and the `options` as for `Run.update`.

    >>> advisor.update("runs/diabetes", new, "runs/updated").result["update"]["times"]
    1
    """
    if out is not None:
        if Path(out).resolve() == Path(folder).resolve():
            raise InputError("An update is written beside its run, which stays as it is. Choose another place.")
        check_destination(Path(out), overwrite)
    updated = Run.open(folder).update(data, **options)
    if out is not None:
        updated.save(out, overwrite)
    return updated


def load(folder: Folder) -> Run:
    """Return the run in `folder`. Raises InputError if it is damaged.

    >>> advisor.load("runs/diabetes").result["metric"]
    'r2'
    """
    return Run.open(folder)


def plugins() -> Json:
    """Return what the installed plugins declare, under `plugins`, and what failed to load, under `warnings`.

    >>> advisor.plugins()["plugins"][0]["package"]
    'pac-advisor'
    """
    registry = installed()
    listed = [
        {
            "kind": entry.kind,
            "name": entry.component.name,
            "tasks": entry.tasks,
            "description": entry.component.description,
            "capacity": entry.component.capacity.expression if hasattr(entry.component, "capacity") else None,
            **entry.origin,
        }
        for entry in registry.entries
    ]
    return {"api": API_VERSION, "plugins": listed, "warnings": list(registry.problems)}
