"""The commands that take a spec."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import advisor
from advisor.cli.shared import (
    STARTED,
    AsJson,
    Decimal,
    Encoding,
    Jobs,
    OtherData,
    Page,
    Restricted,
    Scheduler,
    Sheet,
    SpecFile,
    check_page,
    progress_bar,
    reporting,
    write_page,
)
from advisor.errors import InputError


def init(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A table, example:NAME, or a folder of files.")],
    target: Annotated[list[str] | None, typer.Option(help="The outcome column; repeat for several.")] = None,
    time: Annotated[list[str] | None, typer.Option(help="The follow-up time column; or twice, for two dates.")] = None,
    event: Annotated[str | None, typer.Option(help="The event column.")] = None,
    positive: Annotated[str | None, typer.Option(help="The label of the positive class, or of an event.")] = None,
    events: Annotated[
        list[str] | None, typer.Option(metavar="VALUE=MEANING", help="event, competing or censored.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="By default, inferred from the outcome.")] = None,
    labels: Annotated[Path | None, typer.Option(help="For a folder: a table of outcomes to join to its files.")] = None,
    key: Annotated[str | None, typer.Option(help="Its column of files or patients, if that is ambiguous.")] = None,
    out: Annotated[Path, typer.Option(help="Where to write the spec.")] = Path("spec.yaml"),
    decimal: Decimal = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Write a commented spec for a table; for a folder of files, also a manifest."""
    from advisor.display.template import SCHEMA_FILE
    from advisor.runs.writing import write_text

    with reporting(as_json) as show:
        if out.exists():
            raise InputError(f"{out} already exists. Choose another place with --out.")
        outcome = {"target": target, "time": time, "event": event, "positive": positive}
        meanings = {value: meaning for value, _, meaning in (each.rpartition("=") for each in events or ())}
        text = advisor.init(
            data,
            out.parent,
            task,
            labels,
            key,
            **outcome,
            events=meanings,
            decimal=decimal,
            sheet=sheet,
            encoding=encoding,
        )
        write_text(out, text)
        if not (beside := out.with_name(SCHEMA_FILE)).exists():
            write_text(beside, json.dumps(advisor.schema("spec"), indent=1))
        listed = {"manifest": str(out.with_name("manifest.csv"))} if Path(data).is_dir() else {}
        written = " and ".join([*listed.values(), str(out)])
        show({"spec": str(out), "text": text} | listed, f"Wrote {written}. Next: advisor check {out}")


def check(spec: SpecFile, data: OtherData = None, restricted: Restricted = False, as_json: AsJson = False) -> None:
    """Validate a spec and its data, and show each column's role and type. Trains nothing."""
    from advisor.display.listings import check_text

    with reporting(as_json) as show:
        result = advisor.check(spec, data, restricted)
        show(result, check_text(result.record))


def screen(spec: SpecFile, data: OtherData = None, out: Page = None, as_json: AsJson = False) -> None:
    """Show what the sample can afford, even before it exists. Trains nothing."""
    from advisor.display.listings import screen_text

    with reporting(as_json) as show:
        check_page(out)
        result = advisor.screen(spec, data)
        show(result, screen_text(result.record) + write_page(out, result))


def run(
    spec: SpecFile,
    out: Annotated[Path | None, typer.Option(help="The run folder. By default, runs/ and the spec's name.")] = None,
    data: OtherData = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    budget: Annotated[str | None, typer.Option(help="A hard limit on wall time, such as 30s or 10m.")] = None,
    no_screen: Annotated[bool, typer.Option("--no-screen", help="Search the same spaces unscreened.")] = False,
    curve: Annotated[bool, typer.Option("--learning-curve", help="Also project the score to larger samples.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a run that is already there.")] = False,
    as_json: AsJson = False,
) -> None:
    """Screen, search, recommend a model and estimate how good it is."""
    from advisor.display.advice import run_advice

    folder = out or Path("runs", spec.stem)
    with reporting(as_json) as show:
        with progress_bar() as progress:
            options: dict[str, Any] = {
                "jobs": jobs,
                "scheduler": scheduler,
                "budget": budget,
                "learning_curve": curve or None,
            }
            options["screen"] = False if no_screen else None
            done = advisor.run(
                spec, data, out=folder, overwrite=overwrite, progress=progress, started=STARTED, **options
            )
        show(
            done.result,
            f"{run_advice(done.record)}\n\nThe report is {folder / 'report.html'}.\n"
            f"Next: advisor predict {folder} NEW.csv --out "
            "predictions.csv",
        )


def schema(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="spec, check, screen, result, validation, explanation or night.")
    ],
    as_json: AsJson = False,
) -> None:
    """Print the JSON Schema of a spec, or of one of the documents that the commands give."""
    with reporting(as_json) as show:
        show(found := advisor.schema(name), json.dumps(found, indent=1))
