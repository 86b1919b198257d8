"""The commands for nightly triage."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import advisor
from advisor.cli.shared import AsJson, Exit, Jobs, Manual, Notify, Restricted, Scheduler, reporting

TriageFolder = Annotated[Path, typer.Option("--out", help="The folder of the history, the runs and the champions.")]
SpecName = Annotated[str, typer.Argument(metavar="NAME", help="The spec's file name, without .yaml.")]
By = Annotated[str | None, typer.Option(help="Who decided, for the log. By default, the logged-in user.")]
Why = Annotated[str, typer.Option(help="The reason, for the log.")]


def triage(
    specs: Annotated[Path, typer.Argument(metavar="SPECS_DIR", help="A folder of specs.")],
    out: TriageFolder,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    budget: Annotated[str | None, typer.Option(help="Wall time for all specs together, such as 2h.")] = None,
    keep: Annotated[
        int | None, typer.Option(help="Prune all but this many runs of each spec; never a champion.")
    ] = None,
    restricted: Restricted = False,
    manual_promotion: Manual = False,
    notify: Notify = None,
    as_json: AsJson = False,
) -> None:
    """Run every spec that changed, and judge it against its champion. Exits with 3 if something needs attention."""
    from advisor.display import digest

    def report(verdict: dict[str, Any]) -> None:
        if sys.stderr.isatty():
            print(f"{verdict['name']}: {verdict['status']}", file=sys.stderr)

    with reporting(as_json) as show:
        rules: dict[str, Any] = {"restricted": restricted, "manual_promotion": manual_promotion, "notify": notify or ()}
        result = advisor.triage(
            specs, out, jobs=jobs, scheduler=scheduler, budget=budget, keep=keep, report=report, **rules
        )
        show(result, digest.text(result.record))
    raise typer.Exit(Exit.ATTENTION if result["attention"] else 0)


def _champion_text(result: dict[str, Any]) -> str:
    return f"Run {result['champion']['number']} is the champion of {result['name']}, at {result['champion']['path']}."


def promote(
    name: SpecName,
    out: TriageFolder,
    run: Annotated[int | None, typer.Option(help="The run's number. By default, the latest.")] = None,
    why: Why = "",
    by: By = None,
    as_json: AsJson = False,
) -> None:
    """Make a run its spec's champion."""
    with reporting(as_json) as show:
        result = advisor.promote(name, out, run, by=by, why=why)
        show(result, _champion_text(result))


def rollback(name: SpecName, out: TriageFolder, why: Why = "", by: By = None, as_json: AsJson = False) -> None:
    """Undo a spec's last promotion."""
    with reporting(as_json) as show:
        result = advisor.rollback(name, out, by=by, why=why)
        show(result, _champion_text(result))


def acknowledge(name: SpecName, out: TriageFolder, why: Why = "", by: By = None, as_json: AsJson = False) -> None:
    """Clear a spec's standing attention. The same cause does not raise it again."""
    with reporting(as_json) as show:
        result = advisor.acknowledge(name, out, by=by, why=why)
        reasons = " ".join(result["acknowledged"])
        show(result, f"Acknowledged: {reasons}" if reasons else f"Nothing about {name} needs attention.")


def log(
    out: TriageFolder,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Only this spec.")] = None,
    as_json: AsJson = False,
) -> None:
    """List who promoted, rolled back or acknowledged, when and why."""
    from advisor.display.digest import action_line
    from advisor.results.night import Action

    with reporting(as_json) as show:
        result = advisor.log(out, name)
        show(result, "\n".join(action_line(Action(**each)) for each in result["actions"]) or "Nothing yet.")
