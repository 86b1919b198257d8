"""What the server does with an upload, each in its own process. All of it is the Python API."""

import shutil
from pathlib import Path

import numpy as np
import yaml
from filelock import FileLock

import advisor.api as api
import advisor.exporting.api as exporting
import advisor.nightly.api as nightly
from advisor.data.columns import holds_numbers
from advisor.data.limits import MOST_TRAINING_ROWS
from advisor.data.table import Reading, read_table
from advisor.display import advice, digest, listings
from advisor.errors import SpecError
from advisor.plugin import Json
from advisor.results.night import RunScore
from advisor.runs.folder import own_files
from advisor.runs.writing import write_text
from advisor.server.sandbox import tell_progress
from advisor.server.settings import Settings
from advisor.server.uploads import Place, table_in, unpack

_MOST_LEVELS = 12


def columns(place: Place, settings: Settings, reading: Json) -> Json:
    """Enough about each column to offer it in a form."""
    unpack(place.uploads[0], settings.most_bytes)
    table, found = read_table(table_in(place.uploads[0]), (), Reading(**reading), MOST_TRAINING_ROWS), []
    for name, cells in table.columns.items():
        values = np.unique(cells.texts()[~cells.blank()]).tolist()
        levels = values if len(values) <= _MOST_LEVELS else None
        repeats = len(values) < (~cells.blank()).sum()
        found.append({"name": name, "numeric": bool(holds_numbers(cells)), "repeats": bool(repeats), "levels": levels})
    return {"rows": len(table), "columns": found}


def check(place: Place, settings: Settings, forecast: bool = False) -> Json:
    for upload in place.uploads:
        unpack(upload, settings.most_bytes)
    spec = place.loaded()
    checked = api.check(spec)
    if not forecast:
        if spec.data is None:
            raise SpecError("data", "upload the table with the spec")
        return dict(checked)
    screened = api.screen(spec)
    sections = [
        {"heading": advice.heading(screened.record, each, each.sample), "lines": listings.screen_lines(each)}
        for each in screened.record.sections
    ]
    brief = {key: value for key, value in screened.items() if key != "candidates"}
    return {"check": dict(checked), "screen": brief, "advice": sections}


def train(place: Place, settings: Settings) -> str:
    """Returns the score in words. A killed run carries on from its stored fits."""
    with FileLock(place.folder / ".lock"):
        if own_files(place.run) is None:
            api.run(
                place.loaded(), out=place.run, jobs=settings.jobs, scheduler=settings.scheduler, progress=tell_progress
            )
    record = api.load(place.run).record
    return digest.score(
        RunScore(number=1, metric_label=record.metric_label, estimate=record.estimate, synthetic=record.synthetic)
    )


def triage(place: Place, settings: Settings, name: str) -> None:
    """One night, on the latest upload. The first stays for the run itself, and those between go."""
    with FileLock(place.folder / ".lock"):
        stale, spec = (
            place.uploads[1:-1],
            place.loaded(-1).model_dump(mode="json", exclude_unset=True, exclude_none=True),
        )
        if Path(spec["data"]).is_absolute():
            spec["data"] = str(Path(spec["data"]).relative_to(place.study))
        write_text(place.study / f"{name}.yaml", yaml.safe_dump(spec, sort_keys=False))
        for upload in stale:
            shutil.rmtree(upload)
        rules: Json = {"restricted": True, "manual_promotion": settings.manual_promotion, "notify": settings.notify}
        # The budget leaves time to record the night before the hard limit.
        budget = 0.9 * settings.most_seconds
        night = nightly.triage(
            place.study, place.triage, jobs=settings.jobs, scheduler=settings.scheduler, budget=budget, keep=30, **rules
        )
    for warning in night["warnings"]:
        print(f"warning: {warning}", flush=True)


def export(place: Place, settings: Settings, run: Path, format: str, model: str | None) -> tuple[Json, bytes]:
    about = exporting.export(run, format, out := place.folder / "model", model)
    return about, Path(shutil.make_archive(str(out), "zip", out) if out.is_dir() else out).read_bytes()
