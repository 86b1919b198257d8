"""What the commands share: options, and how results and errors are shown."""

import json
import sqlite3
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from advisor.errors import AdvisorError, AdvisorWarning, InputError

STARTED = time.monotonic()


class Exit(IntEnum):
    OTHER = 1
    BAD_INPUT = 2
    ATTENTION = 3


SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="The YAML spec.")]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `run` wrote.")]
DataFile = Annotated[str, typer.Argument(metavar="DATA", help="A table, or example:NAME.")]
OtherData = Annotated[str | None, typer.Option("--data", help="Use this file in place of the spec's data.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Which = Annotated[str, typer.Option("--model", help="recommended, simplest, linear, points or portable.")]
Decimal = Annotated[str | None, typer.Option(help="The file's decimal mark, if it is ambiguous.")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook that has several.")]
Encoding = Annotated[str | None, typer.Option(help="The file's encoding, if it is an unusual one.")]
AllowShift = Annotated[
    bool, typer.Option("--allow-shift", help="Go on although a column cannot be the one that the run was trained on.")
]
Jobs = Annotated[int | None, typer.Option(help="Worker processes. By default one a core, up to 8.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Send the fits to this Dask scheduler.")]
Restricted = Annotated[
    bool, typer.Option("--restricted", help="Run no code of a spec's, and read no file outside its folder.")
]
Notify = Annotated[
    list[str] | None, typer.Option(metavar="URL", envvar="ADVISOR_NOTIFY", help="Send each alert to this Apprise URL.")
]
Manual = Annotated[bool, typer.Option("--manual-promotion", help="Only a person replaces a champion, in every spec.")]
Page = Annotated[Path | None, typer.Option("--out", help="Also write an HTML page here.")]


def _in_words(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. The same command carries on from here."
    if isinstance(error, MemoryError):
        return "There is not enough memory for these data."
    if isinstance(error, sqlite3.Error):
        return f"Cannot store finished work ({error}). Is the disk full or read-only? The same command carries on."
    return (
        f"Cannot use {error.filename}: {error.strerror}."
        if isinstance(error, OSError) and error.filename
        else str(error)
    )


def refuse_replacing(out: Path | None, *sources: Path | str | None) -> None:
    for source in (Path(each).resolve() for each in sources if each and out):
        if out and out.exists() and source in (out.resolve(), out.resolve().parent):
            raise InputError(f"Writing {out} would replace a file that this command reads. Choose another place.")


def check_page(out: Path | None, *sources: Path | str | None) -> None:
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out names a page here, so it must end in .html, not '{out.name}'.")
    refuse_replacing(out, *sources)


def write_page(out: Path | None, result: Any) -> str:
    """Returns the line that says so."""
    from advisor.runs.writing import write_text

    if out:
        write_text(out, result.html)
    return f"\n\nWrote {out}." if out else ""


@contextmanager
def reporting(as_json: bool) -> Iterator[Callable[[dict[str, Any], str], None]]:
    """Gives `show(result, text)`. Anything else that is printed goes to standard error."""
    stdout, told = sys.stdout, set[str]()

    def tell(warning: object, *_: object) -> None:
        if str(warning) not in told:
            told.add(str(warning))
            print(f"warning: {warning}", file=sys.stderr)

    def show(result: dict[str, Any], text: str) -> None:
        for warning in result.get("warnings", ()):
            tell(warning)
        print(json.dumps(result, allow_nan=False) if as_json else text, file=stdout, flush=True)

    try:
        with redirect_stdout(sys.stderr), warnings.catch_warnings(action="always", category=AdvisorWarning):
            warnings.showwarning = tell  # type: ignore[assignment]
            yield show
    except BrokenPipeError:
        raise
    except (AdvisorError, OSError, sqlite3.Error, KeyboardInterrupt, MemoryError) as error:
        message = _in_words(error)
        print(f"error: {message}", file=sys.stderr)
        if as_json:
            print(json.dumps({"error": message}))
        raise typer.Exit(Exit.BAD_INPUT if isinstance(error, InputError) else Exit.OTHER) from None


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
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
