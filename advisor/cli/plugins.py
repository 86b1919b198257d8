"""The commands for plugin authors."""

from pathlib import Path
from typing import Annotated

import typer

import advisor
from advisor.cli.shared import AsJson, Exit, reporting


def list_plugins(as_json: AsJson = False) -> None:
    """List every task, family, reducer, reader, explainer and example."""
    from advisor.display.listings import plugins_text

    with reporting(as_json) as show:
        result = advisor.plugins()
        show(result, plugins_text(result))


def new_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME")],
    kind: Annotated[str, typer.Option(help="A family for a table, image or signal; or a reader.")] = "table",
    as_json: AsJson = False,
) -> None:
    """Write an installable package, ./NAME, that holds a working plugin and its test."""
    with reporting(as_json) as show:
        result = advisor.new_plugin(name, kind=kind)
        show(result, f"Wrote {result['folder']}. Next: pip install ./{name}, then advisor plugins check {name}")


def check_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A component, a package or a .py file.")],
    as_json: AsJson = False,
) -> None:
    """Run the conformance suite, and fit the capacity formula's constant. Exits with 1 if a check fails."""
    from advisor.display.listings import conformance_text

    with reporting(as_json) as show:
        result = advisor.check_plugin(name)
        show(result, conformance_text(result))
    raise typer.Exit(0 if result["passed"] else Exit.OTHER)


def trust_plugin(file: Annotated[Path, typer.Argument(metavar="FILE")], as_json: AsJson = False) -> None:
    """Let runs that were made with this .py file load it. That runs its code."""
    with reporting(as_json) as show:
        result = advisor.trust_plugin(file)
        show(result, f"Runs made with {result['name']} (SHA-256 {result['digest'][:12]}…) can now load it.")
