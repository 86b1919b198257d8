"""The command line. It imports the rest only once a command runs, so that `--help` is instant."""

import gc
import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import advisor
from advisor.errors import AdvisorError, InputError

_STARTED = time.monotonic()


class Exit(IntEnum):
    OTHER = 1
    BAD_INPUT = 2


_PLAIN: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None, "pretty_exceptions_enable": False}
app = typer.Typer(help=advisor.__doc__, add_completion=False, **_PLAIN)
plugins_app = typer.Typer(help="Inspect installed plugins.", **_PLAIN)
app.add_typer(plugins_app, name="plugins")

SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="The YAML spec.")]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `run` wrote.")]
DataFile = Annotated[str, typer.Argument(metavar="DATA", help="A CSV file, or example:NAME.")]
OtherData = Annotated[str | None, typer.Option("--data", help="Use this file in place of the spec's data.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Which = Annotated[str, typer.Option("--model", help="recommended or simplest.")]
Decimal = Annotated[str | None, typer.Option(help="The file's decimal mark, if it is ambiguous.")]


@contextmanager
def _reporting(as_json: bool) -> Iterator[Callable[[dict[str, Any], str], None]]:
    """Gives `show(result, text)`. Anything else that is printed goes to standard error."""
    stdout = sys.stdout

    def show(result: dict[str, Any], text: str) -> None:
        for warning in result.get("warnings", ()):
            print(f"warning: {warning}", file=sys.stderr)
        print(json.dumps(result, allow_nan=False) if as_json else text, file=stdout)

    try:
        with redirect_stdout(sys.stderr):
            yield show
    except BrokenPipeError:
        raise
    except (AdvisorError, OSError, KeyboardInterrupt) as error:
        message = (
            "Interrupted. The same command carries on from here."
            if isinstance(error, KeyboardInterrupt)
            else str(error)
        )
        print(f"error: {message}", file=sys.stderr)
        if as_json:
            print(json.dumps({"error": message}))
        raise typer.Exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.OTHER) from None


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda finished, planned: None
        return
    from rich.console import Console
    from rich.progress import Progress

    # No refresh thread: workers are forked while the bar is up, and would inherit its lock.
    quiet: dict[str, Any] = {"auto_refresh": False, "redirect_stdout": False, "redirect_stderr": False}
    with Progress(console=Console(stderr=True), transient=True, **quiet) as bar:
        task = bar.add_task("Validating", total=None)
        yield lambda finished, planned: bar.update(task, completed=finished, total=planned, refresh=True)


@app.command()
def init(
    data: DataFile,
    target: Annotated[list[str] | None, typer.Option(help="The outcome column; repeat for several.")] = None,
    time: Annotated[str | None, typer.Option(help="The follow-up time column.")] = None,
    event: Annotated[str | None, typer.Option(help="The event column.")] = None,
    positive: Annotated[str | None, typer.Option(help="The label of the positive class, or of an event.")] = None,
    task: Annotated[str | None, typer.Option(help="By default, inferred from the outcome.")] = None,
    out: Annotated[Path, typer.Option(help="Where to write the spec.")] = Path("spec.yaml"),
    as_json: AsJson = False,
) -> None:
    """Write a commented spec for a table."""
    from advisor.runs.writing import write_text

    with _reporting(as_json) as show:
        if out.exists():
            raise InputError(f"{out} already exists. Choose another place with --out.")
        text = advisor.init(data, out.parent, task, target=target, time=time, event=event, positive=positive)
        write_text(out, text)
        show({"spec": str(out), "text": text}, f"Wrote {out}. Next: advisor check {out}")


@app.command()
def check(spec: SpecFile, data: OtherData = None, as_json: AsJson = False) -> None:
    """Validate a spec and its data, and show each column's role and type. Trains nothing."""
    from advisor.display.listings import check_text

    with _reporting(as_json) as show:
        result = advisor.check(spec, data)
        show(result, check_text(result))


@app.command()
def screen(spec: SpecFile, data: OtherData = None, as_json: AsJson = False) -> None:
    """Show what the sample can afford, even before it exists. Trains nothing."""
    from advisor.display.listings import screen_text

    with _reporting(as_json) as show:
        result = advisor.screen(spec, data)
        show(result, screen_text(result))


@app.command()
def run(
    spec: SpecFile,
    out: Annotated[Path | None, typer.Option(help="The run folder. By default, runs/ and the spec's name.")] = None,
    data: OtherData = None,
    jobs: Annotated[int | None, typer.Option(help="Worker processes. By default one a core, up to 8.")] = None,
    budget: Annotated[str | None, typer.Option(help="A hard limit on wall time, such as 30s or 10m.")] = None,
    no_screen: Annotated[bool, typer.Option("--no-screen", help="Search the same spaces unscreened.")] = False,
    curve: Annotated[bool, typer.Option("--learning-curve", help="Also project the score to larger samples.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a run that is already there.")] = False,
    as_json: AsJson = False,
) -> None:
    """Screen, search, recommend a model and estimate how good it is."""
    folder = out or Path("runs", spec.stem)
    with _reporting(as_json) as show:
        with _progress_bar() as progress:
            options: dict[str, Any] = {"jobs": jobs, "budget": budget, "learning_curve": curve or None}
            options["screen"] = False if no_screen else None
            done = advisor.run(
                spec, data, out=folder, overwrite=overwrite, progress=progress, started=_STARTED, **options
            )
        show(
            done.result, f"{done!r}\n\nNext: advisor predict {folder} NEW.csv --out predictions.csv [--model simplest]"
        )


@app.command()
def predict(
    folder: RunFolder,
    data: DataFile,
    out: Annotated[Path | None, typer.Option(help="The CSV file to write. By default, standard output.")] = None,
    model: Which = "recommended",
    support: Annotated[str | None, typer.Option(help="Labelled rows of the same people, to adapt to.")] = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
) -> None:
    """Predict: one row for each row of DATA, in order."""
    from advisor.runs.writing import as_csv, write_text

    with _reporting(as_json) as show:
        if out and (
            out.resolve() in (Path(data).resolve(), Path(support or data).resolve())
            or (out.exists() and out.resolve().parent == folder.resolve())
        ):
            raise InputError(f"Writing {out} would replace a file that this command reads. Choose another place.")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            frame = advisor.load(folder).predict(
                data, model, decimal, support, out and out.with_name(f"{out.stem}_files")
            )
        result = {"rows": len(frame), "columns": list(frame), "warnings": [str(each.message) for each in caught]}
        if out:
            write_text(out, as_csv(frame))
            show(result | {"out": str(out)}, f"Wrote {len(frame):,} predictions to {out}.")
        else:
            show(
                result
                | {
                    "predictions": json.loads(frame.to_json(orient="records", double_precision=15)) if as_json else None
                },
                as_csv(frame).rstrip("\n"),
            )


@app.command()
def validate(
    folder: RunFolder, data: DataFile, model: Which = "recommended", decimal: Decimal = None, as_json: AsJson = False
) -> None:
    """Score the frozen model on new patients, with a certificate."""
    from advisor.display.advice import validation_advice

    with _reporting(as_json) as show:
        result = advisor.load(folder).validate(data, model, decimal)
        show(result, validation_advice(result))


@plugins_app.command("list")
def list_plugins(as_json: AsJson = False) -> None:
    """List every task, family, reducer, reader, explainer and example."""
    from advisor.display.listings import plugins_text

    with _reporting(as_json) as show:
        result = advisor.plugins()
        show(result, plugins_text(result))


def main() -> None:
    # Parallelism comes from worker processes; thread pools would only cost start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage, and the default threshold would scan them again and again.
    gc.set_threshold(100_000)
    try:
        app(prog_name="advisor")
    finally:
        gc.freeze()  # spares the scans at exit too
