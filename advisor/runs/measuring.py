"""What is particular to a run that measures files: it may have nothing to validate on, and it writes its answers."""

from dataclasses import asdict, replace

import pandas as pd

from advisor.data.study import Study
from advisor.display.pages import page
from advisor.fitting.jobs import plugin_versions
from advisor.plugin import Context, Estimate
from advisor.results.run import ChosenModel, Member, RunSection
from advisor.runs.assembly import Finished
from advisor.runs.planning import Plan
from advisor.runs.run import Run
from advisor.runs.writing import as_csv
from advisor.screening.guesses import best_guess
from advisor.screening.record import candidate_fates, screen_summary

MASKS, SCANS = "segmentations", "scans.html"


def unvalidated(study: Study, plan: Plan) -> Finished:
    """The outcome when the first family's first start is used as it is."""
    dataset, screen, task = plan.dataset, plan.screen, plan.dataset.task
    screened = next(each for each in screen.families if each.survivors)
    candidate = best_guess(screened.survivors, dict(screened.family.foremost_start))
    name, unknown = study.spec.metric or task.scorer.default, Estimate(value=None, low=None, high=None)
    choice = ChosenModel(members=[Member(**candidate.record(), weight=1.0)], estimate=unknown)
    skipped = {"status": "skipped", "reason": "there are too few true answers to validate on"}
    section = RunSection(
        outcome=dataset.name,
        metric=name,
        metric_label=task.scorer.metrics[name].label,
        estimate=unknown,
        better_than_chance=None,
        fits=0,
        warnings=[*dataset.warnings, *screen.warnings],
        recommended=choice,
        simplest=choice,
        front=[],
        screen=screen_summary(screen),
        candidates=[own for each in screen.families for own in candidate_fates(screen, each, {}, skipped)],
        advice=[],
    )
    member = {
        "recipe": candidate.recipe.record(),
        "context": asdict(Context(task.kind, 0, final=True)),
        "plugins": plugin_versions(candidate.recipe, task.name, study.registry),
    }
    choices = {model: {"weights": [1.0], "decision": {}} for model in ("recommended", "simplest")}
    return Finished(section, dataset.describe() | {"members": [member], "choices": choices})


def with_measurements(run: Run, study: Study) -> Run:
    """The run with the measurements of the study's own files, and their pictures."""
    task = run.model.measurement
    assert task
    columns, files, warnings, output = run.model.measure(study.table, study.blocks, "recommended", MASKS)
    files[task.output] = as_csv(pd.DataFrame(columns)).encode()
    pictures = task.pictures(output, study.blocks.arrays, study.table.rows)
    files[SCANS] = page("scans", pictures=pictures, synthetic=study.table.synthetic).encode()
    note = f"The measurements of {len(study.table)} rows are in {task.output}, and {SCANS} shows them on the scans."
    if task.truth in run.model.outcomes[0].members("recommended")[0][0].family.inputs:
        note += " The model learned from these rows' true answers, so their own scores there flatter it."
    told = {"warnings": [*run.record.warnings, *warnings], "advice": [*run.record.advice, note], "files": sorted(files)}
    return replace(run, _result=run.record.model_copy(update=told), files=files)
