"""A finished run's report, predictions and exports; and the same of its champion, under a fixed address."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse, JSONResponse, Response
from pydantic import BaseModel, Field

from advisor.display import advice
from advisor.exporting.inputs import form_fields
from advisor.runs.folder import REPORT
from advisor.runs.predicting import prediction_columns, prefixed
from advisor.runs.run import Run
from advisor.server import work
from advisor.server.access import Here, Readable, finished
from advisor.server.guard import INERT
from advisor.server.jobs import spec_name
from advisor.server.sandbox import RefusalError

_MOST_ROWS, _SUFFIXES = 10_000, {"calculator": "html", "mlflow": "zip"}
_opened = lru_cache(maxsize=32)(Run.open)
forget_models = _opened.cache_clear
router = APIRouter()
_one_at_a_time = threading.Lock()
"""A plugin's model need not be safe for threads."""


class Rows(BaseModel, extra="forbid"):
    rows: Annotated[list[dict[str, str | int | float | bool | None]], Field(min_length=1, max_length=_MOST_ROWS)]
    model: str = "recommended"
    allow_shift: bool = False


async def _folder(server: Here, run: Readable, request: Request) -> Path:
    """A promotion moves the link in one step, and a champion's folder is never removed."""
    place = server.place(finished(run))
    link = place.triage / "champions" / spec_name(run)
    return Path(link.resolve() if "/champion/" in request.scope["path"] and link.exists() else place.run)


Folder = Annotated[Path, Depends(_folder)]


@router.get("/report")
def report(folder: Folder) -> Any:
    return HTMLResponse((folder / REPORT).read_bytes(), headers=INERT)


@router.get("/model")
def model(folder: Folder) -> Any:
    """The advice in words, and what a form needs to ask for one patient and to show the answer."""
    run = _opened(folder)
    record, of_columns = run.record, not run.model.description["inputs"]
    sections = [
        {"heading": advice.heading(record, each, each.sample), "lines": advice.verdict_advice(each)}
        for each in record.sections
    ]
    shown = [
        {
            "column": column,
            "label": f"{each.outcome}: " * (len(sections) > 1) + str(label),
            "is_risk": not own.task.sampler.unit,
        }
        for own, each in zip(run.model.outcomes, record.sections, strict=True)
        if of_columns
        for column, label in prefixed(
            dict[str, Any](own.task.reporter.shown()), each.outcome or "", len(sections)
        ).items()
    ]
    return {
        "advice": sections,
        "warnings": record.warnings,
        "fields": form_fields(run) if of_columns else None,
        "shown": shown,
    }


@router.post("/predict")
def predict(folder: Folder, given: Rows) -> Any:
    frozen = _opened(folder).model
    if frozen.description["inputs"]:
        raise RefusalError(422, "This model reads files, and the server predicts from table columns only.", "rows")
    table = frozen.read(pd.DataFrame(given.rows))
    with _one_at_a_time:
        columns, notes = prediction_columns(frozen, table, given.model, None, None, given.allow_shift)
    cells = zip(*(each.tolist() for each in columns.values()), strict=True)
    rows = [
        {name: None if value != value else value for name, value in zip(columns, row, strict=True)}
        | {name: sent[name] for name in frozen.key_columns if name in sent}
        for row, sent in zip(cells, given.rows, strict=True)
    ]
    return JSONResponse(
        {"rows": rows, "warnings": notes} | ({"run": int(folder.name)} if folder.name.isdigit() else {})
    )


@router.get("/export")
async def export(server: Here, folder: Folder, format: str, model: str | None = None) -> Any:
    async with server.drafted() as scratch:
        about, content = await server.sandboxed(work.export, scratch, folder, format, model)
    name = f"{about['model']}.{_SUFFIXES.get(format, format)}"
    headers = {"content-disposition": f'attachment; filename="{name}"', "x-advisor-model": about["model"]}
    return Response(content, media_type="application/octet-stream", headers=headers)
