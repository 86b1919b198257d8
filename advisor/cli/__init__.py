"""The command line. It imports the rest only once a command runs, so that `--help` is instant."""

import gc
import io
import os
import sys
from typing import Any

import typer

import advisor
from advisor.cli import models, plugins, server, studies, triage

_PLAIN: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None, "pretty_exceptions_enable": False}
app = typer.Typer(help=advisor.__doc__, add_completion=False, **_PLAIN)
for command in (
    *(studies.init, studies.check, studies.screen, studies.run, studies.schema),
    *(models.predict, models.validate, models.update, models.explain, models.export, models.refit),
    *(triage.triage, triage.promote, triage.rollback, triage.acknowledge, triage.log),
    *(server.serve, server.submit),
):
    app.command()(command)

plugins_app = typer.Typer(help="List, write and check plugins.", **_PLAIN)
plugins_app.command("list")(plugins.list_plugins)
plugins_app.command("new")(plugins.new_plugin)
plugins_app.command("check")(plugins.check_plugin)
plugins_app.command("trust")(plugins.trust_plugin)
app.add_typer(plugins_app, name="plugins")

users_app = typer.Typer(help="Manage who can sign in to a server.", **_PLAIN)
users_app.command("add")(server.add_user)
users_app.command("list")(server.list_users)
users_app.command("reset")(server.reset_user)
users_app.command("remove")(server.remove_user)
app.add_typer(users_app, name="users")


def main() -> None:
    # Parallelism comes from worker processes; thread pools would only cost start-up time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage, and the default threshold would scan them again and again.
    gc.set_threshold(100_000)
    # Redirected output would otherwise get the system's code page, which lacks ε and many names.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        app(prog_name="advisor")
    finally:
        gc.freeze()  # spares the scans at exit too
