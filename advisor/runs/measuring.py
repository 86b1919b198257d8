"""What is particular to a run that measures files: it may have nothing to validate on, and it writes its answers."""

from dataclasses import asdict, replace

import pandas as pd

from advisor.data.dataset import Dataset
from advisor.data.study import Study
from advisor.display.pages import page
from advisor.fitting.jobs import plugin_versions
from advisor.plugin import Context, Json, Measurement
from advisor.runs.run import Run
from advisor.runs.writing import as_csv
from advisor.screening.guesses import best_guess
from advisor.screening.record import candidate_records, screen_record
from advisor.screening.screen import Screen

MASKS, SCANS = "segmentations", "scans.html"


def unvalidated(dataset: Dataset, screen: Screen, metric: str | None) -> tuple[Json, Json]:
    """The record and the model's description when the first family's first start is used as it is."""
    task, screened = dataset.task, next(each for each in screen.families if each.survivors)
    candidate = best_guess(screened.survivors, dict(screened.family.starts[0]))
    name, unknown = metric or next(iter(task.metrics)), dict.fromkeys(("value", "low", "high"))
    choice = {"members": [candidate.record() | {"weight": 1.0}], "estimate": unknown}
    reason = "there are too few true answers to validate on"
    record = {
        "outcome": dataset.name,
        "metric": name,
        "metric_label": task.metrics[name].label,
        "estimate": unknown,
        "better_than_chance": None,
        "fits": 0,
        "warnings": [*dataset.warnings, *screen.warnings],
        "recommended": choice,
        "simplest": choice,
        "front": [],
        "screen": screen_record(screen),
        "candidates": [each | {"status": "skipped", "reason": reason} for each in candidate_records(screen)],
        "advice": [],
    }
    member = {
        "recipe": candidate.recipe.record(),
        "context": asdict(Context(task.name, 0, final=True)),
        "plugins": plugin_versions(candidate.recipe, task.name),
    }
    choices = {model: {"weights": [1.0], "decision": {}} for model in ("recommended", "simplest")}
    return record, dataset.describe() | {"members": [member], "choices": choices}


def with_measurements(run: Run, study: Study, task: Measurement) -> Run:
    with run.loaded() as model:
        columns, files, warnings, output = model.measure(study.table, study.blocks, "recommended", MASKS)
    files[task.output] = as_csv(pd.DataFrame(columns)).encode()
    pictures = task.pictures(output, study.blocks, study.table.rows)
    files[SCANS] = page("scans", pictures=pictures, synthetic=study.table.synthetic).encode()
    note = f"The measurements of {len(study.table)} rows are in {task.output}, and {SCANS} shows them on the scans."
    told = {"warnings": [*run.result["warnings"], *warnings], "advice": [*run.result["advice"], note]}
    return replace(run, result=run.result | told | {"files": sorted(files)}, files=files)
