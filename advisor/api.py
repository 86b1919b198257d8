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
from advisor.errors import warn
from advisor.plugin import API_VERSION, Json
from advisor.registry import installed
from advisor.runs.folder import check_destination
from advisor.runs.launching import setting_of, store_beside, workers_for
from advisor.runs.run import Run, combined
from advisor.runs.training import Training, prepare
from advisor.runs.writing import Folder, replace_files
from advisor.screening.record import candidate_records, screen_record
from advisor.screening.screen import Screen, screen_dataset, screen_plan
from advisor.search.search import Progress
from advisor.spec.loading import SpecSource, load_spec
from advisor.spec.model import Spec

__all__ = ["Run", "check", "init", "load", "plugins", "refit", "run", "screen"]


def _with_data(spec: SpecSource, data: TableSource, **overrides: Any) -> tuple[Spec, TableSource]:
    """A path replaces the spec's `data`, so that the run records it; a frame is passed along."""
    is_path = isinstance(data, str | os.PathLike)
    return load_spec(spec, data=data if is_path else None, **overrides), None if is_path else data


def init(data: Folder, folder: Folder = ".", task: str | None = None, **outcome: Any) -> str:
    """The text of a commented spec, to be saved in `folder`. Name the outcome as `target=`, or `time=` and `event=`."""
    given = {key: value for key, value in outcome.items() if value}
    reading: Json = {key: given.pop(key) for key in FILE_OPTIONS if key in given}
    return spec_template(str(data), Path(folder), task, given, reading)


def check(spec: SpecSource, data: TableSource = None) -> Json:
    """Each column's role and type. Raises whatever `run` would raise before training."""
    loaded, frame = _with_data(spec, data)
    with setting_of(loaded):
        if frame is None and loaded.data is None and loaded.expected.rows:
            plan = screen_plan(loaded)
            return combined(
                [{"outcome": None, "sample": plan.counts, "warnings": plan.warnings}], task=loaded.task, columns=[]
            )
        study = load_study(loaded, frame)
        records = []
        for dataset in study.datasets:
            planned = prepare(loaded, study, dataset)
            screened, folds = planned.screen, planned.folds
            notes = [*study.roles.warnings, *dataset.warnings, *(folds.warnings if folds else ()), *screened.warnings]
            records.append(
                {
                    "outcome": dataset.name,
                    "sample": dataset.counts,
                    "folds": folds.count if folds else 0,
                    "warnings": notes,
                }
            )
    return combined(records, task=loaded.task, columns=study.roles.columns)


def screen(spec: SpecSource, data: TableSource = None) -> Result:
    """What the sample can afford. Without data it plans from the spec's `expected:` sizes."""

    def record(screened: Screen, outcome: str | None, notes: list[str]) -> Json:
        listed = {"candidates": candidate_records(screened), "warnings": [*notes, *screened.warnings]}
        return {"outcome": outcome, **screen_record(screened), **listed}

    loaded, frame = _with_data(spec, data)
    with setting_of(loaded):
        planned = loaded.data is None or (loaded.expected.rows and not _exists(loaded.data))
        if frame is None and planned:
            return Result("screen", combined([record(screen_plan(loaded), None, [])], planned=True, synthetic=False))
        study = load_study(loaded, frame)
        records = [
            record(screen_dataset(loaded, dataset), dataset.name, [*study.roles.warnings, *dataset.warnings])
            for dataset in study.datasets
        ]
    return Result("screen", combined(records, planned=False, synthetic=study.table.synthetic))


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
    """Screen, search, recommend and fit. With `out`, also write the run folder, and resume if interrupted before.

    `started` is the `time.monotonic()` from which the budget counts, if that is not now.
    """
    started = started or time.monotonic()
    loaded, frame = _with_data(spec, data, budget=budget, screen=screen, learning_curve=learning_curve)
    folder = None if out is None else Path(out)
    if folder:
        check_destination(folder, overwrite)
    with setting_of(loaded, training=True) as chosen, workers_for(jobs, scheduler) as workers:
        study = load_study(loaded, frame)
        early = [*study.roles.warnings, *(note for each in study.datasets for note in each.warnings)]
        warn(dict.fromkeys(early))
        with store_beside(folder) as store:
            finished = Training(loaded, study, chosen, workers, store, progress).run(
                started + (loaded.budget or math.inf)
            )
            if folder:
                finished.save(folder, overwrite)
    warn(note for note in finished.result["warnings"] if note not in early)
    return finished


def refit(folder: Folder, data: TableSource = None) -> Run:
    """Fit a stored run's model again with the installed libraries, in place. The result stays as it is."""
    again = Run.open(folder, with_arrays=False).refit(data)
    replace_files({Path(folder, name): content for name, content in again.model_files().items()})
    return again


def load(folder: Folder) -> Run:
    return Run.open(folder)


def plugins() -> Json:
    """Everything that installed plugins declare, and what could not be loaded."""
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
