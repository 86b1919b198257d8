"""The commands that run a server, manage its users, and send it a spec."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import time
from pathlib import Path
from typing import Annotated, Any

import typer

from advisor.cli.shared import AsJson, Jobs, Manual, Notify, OtherData, Scheduler, SpecFile, progress_bar, reporting
from advisor.errors import InputError, needing

Home = Annotated[Path, typer.Option(help="The server's folder.")]
UserName = Annotated[str, typer.Argument(metavar="NAME")]


def serve(
    home: Annotated[Path, typer.Argument(metavar="HOME", help="The folder for all of the server's state.")],
    port: Annotated[int, typer.Option(help="0 takes any that is free.")] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    runs: Annotated[int, typer.Option(help="How many runs train at once.")] = 1,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    max_upload: Annotated[float, typer.Option(metavar="MB", help="Also of an archive, unpacked.")] = 200,
    max_time: Annotated[str, typer.Option(metavar="TIME", help="A run that takes longer fails.")] = "1h",
    max_memory: Annotated[float, typer.Option(metavar="GB", help="For each process of a run.")] = 8,
    triage_at: Annotated[str, typer.Option(metavar="HH:MM", help="When enrolled runs are triaged.")] = "02:00",
    manual_promotion: Manual = False,
    notify: Notify = None,
) -> None:
    """Run the team's server: a page and an HTTP API to submit specs, read reports and get predictions."""
    with reporting(False) as show, suppress(KeyboardInterrupt):
        if os.name != "posix":
            raise InputError("The server needs Linux or macOS.")
        with needing("server"):
            from advisor.server import app
        from advisor.server.settings import Settings
        from advisor.spec.model import seconds

        try:
            times: dict[str, Any] = {
                "most_seconds": seconds(max_time),
                "triage_at": time.fromisoformat(triage_at.zfill(5)),
            }
        except ValueError as error:
            raise InputError(f"--max-time is like 30m, and --triage-at like 02:00: {error}.") from None
        settings = Settings(
            home=home,
            runs=runs,
            jobs=jobs,
            scheduler=scheduler,
            most_megabytes=max_upload,
            most_gigabytes=max_memory,
            manual_promotion=manual_promotion,
            notify=notify or (),
            **times,
        )
        app.serve(settings, host, port, lambda text: show({}, text))


def submit(
    spec: SpecFile,
    to: Annotated[str, typer.Option(metavar="URL", help="The server. Your token is in ADVISOR_TOKEN.")],
    data: OtherData = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the run, and print its advice.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send a spec and its data to a server."""
    with reporting(as_json) as show:
        if not ((token := os.environ.get("ADVISOR_TOKEN", "").strip()) and token.isascii() and token.isprintable()):
            raise InputError("Put your token in the environment variable ADVISOR_TOKEN.")
        with needing("submit"):
            from advisor.server import client
        from advisor.display.advice import run_advice
        from advisor.results.run import RunResult

        with progress_bar() as progress:
            run = client.submit(spec, data, to, token, wait, progress)
        told = run_advice(RunResult.model_validate(run["result"])) + "\n\n" if wait else ""
        show(run, f"{told}Run {run['id']} is {run['status']}: {run['url']}")


@contextmanager
def _users_of(home: Path, create: bool = False) -> Iterator[tuple[Any, Any]]:
    from advisor.server import accounts
    from advisor.server.store import Store

    with closing(Store(home, create)) as store:
        yield accounts, store


def _token_text(user: dict[str, Any]) -> str:
    return f"The token of {user['name']}, which is shown only now: {user['token']}"


def add_user(
    name: UserName,
    home: Home,
    admin: Annotated[bool, typer.Option("--admin", help="Make an operator.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add a user, and print their token."""
    with reporting(as_json) as show, _users_of(home, create=True) as (accounts, store):
        show(user := accounts.add(store, name, admin), _token_text(user))


def list_users(home: Home, as_json: AsJson = False) -> None:
    """List the users."""
    with reporting(as_json) as show, _users_of(home) as (accounts, store):
        users = accounts.users(store)
        lines = [each["name"] + ", operator" * each["admin"] + ", removed" * (not each["active"]) for each in users]
        show({"users": users}, "\n".join(lines))


def reset_user(name: UserName, home: Home, as_json: AsJson = False) -> None:
    """Replace a user's token, and sign them out."""
    with reporting(as_json) as show, _users_of(home) as (accounts, store):
        show(user := accounts.revoke(store, name, renew=True), _token_text(user))


def remove_user(name: UserName, home: Home, as_json: AsJson = False) -> None:
    """End a user's access. Their runs stay, and `reset` lets them back in."""
    with reporting(as_json) as show, _users_of(home) as (accounts, store):
        show(user := accounts.revoke(store, name, renew=False), f"{user['name']} can no longer sign in.")
