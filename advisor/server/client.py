"""Sends a spec and its data to a server."""

import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from advisor.data.table import FILE_OPTIONS, Reading, read_table
from advisor.errors import AdvisorError, InputError
from advisor.plugin import Json
from advisor.registry import installed
from advisor.spec.loading import EXAMPLE, load_spec
from advisor.spec.model import Spec

_PATIENCE_SECONDS = 120
"""How long a server may be away, as for a restart, before waiting for a run gives up."""


def _files_with(spec: Spec, table: Path) -> list[Path]:
    """What must travel with the table: the files that it names, or the catalogue of its labels."""
    task = getattr(installed().all("task").get(spec.task), "component", None)
    names = [*spec.inputs, *getattr(task, "files", ()), *filter(None, [getattr(task, "truth", None)])]
    found = sorted(table.parent.glob("*.sas7bcat")) if table.suffix.lower() in (".sas7bdat", ".xpt") else []
    read = read_table(table, names, Reading(**spec.model_dump(include=set(FILE_OPTIONS)))) if names else None
    for name in (
        {text for cells in filter(None, map(read.find, names)) for text in cells.texts() if text} if read else ()
    ):
        if (path := Path(name.replace("\\", "/"))).is_absolute() or ".." in path.parts:
            raise InputError(f"'{name}' is not within the manifest's folder, so it cannot be sent with it.")
        found += sorted((table.parent / path).rglob("*")) or [table.parent / path]
    return found


@contextmanager
def _upload(spec: Spec) -> Iterator[Json]:
    if not spec.data or spec.data.startswith(EXAMPLE):
        yield {}
    elif not (others := _files_with(spec, table := Path(spec.data))):
        with table.open("rb") as file:
            yield {"data": (table.name, file)}
    else:
        with tempfile.TemporaryFile() as packed:
            with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
                archive.write(table, table.name if others[0].suffix == ".sas7bcat" else f"manifest{table.suffix}")
                for path in dict.fromkeys(others):
                    archive.write(path, path.relative_to(table.parent))
            yield {"data": ("data.zip", packed)}


def _answer(response: httpx.Response) -> Any:
    is_json = response.headers.get("content-type") == "application/json"
    if response.is_success and is_json:
        return response.json()
    if response.status_code == 401:
        raise InputError("The server does not know the token in ADVISOR_TOKEN.")
    said = is_json and response.json().get("error")
    raise (InputError if response.is_client_error else AdvisorError)(
        said or f"{response.url} answered {response.status_code}, as no advisor does."
    )


def submit(spec: Path, data: str | None, to: str, token: str, wait: bool, progress: Callable[[int, int], None]) -> Json:
    """Return the run's `id` and `status`; with `wait`, what the server says of it once it has ended."""
    loaded = load_spec(spec, data=data)
    try:
        with httpx.Client(base_url=to, headers={"authorization": f"Bearer {token}"}, timeout=600) as client:
            with _upload(loaded) as upload:
                run = _answer(client.post("api/runs", files={"spec": (spec.name, spec.read_bytes()), **upload}))
            notes, heard = run["warnings"], time.monotonic()
            while wait and run["status"] in ("queued", "running"):
                time.sleep(0.3)
                try:
                    if (response := client.get(f"api/runs/{run['id']}")).is_server_error:
                        response.raise_for_status()
                    run, heard = _answer(response), time.monotonic()
                except httpx.HTTPError:
                    if time.monotonic() - heard > _PATIENCE_SECONDS:
                        raise AdvisorError(
                            f"{to} stopped answering. Run {run['id']} goes on when it is back."
                        ) from None
                if run.get("progress"):
                    progress(*run["progress"].values())
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise AdvisorError(f"Cannot reach {to}: {str(error).rstrip('.')}.") from None
    if run["status"] in ("failed", "cancelled"):
        raise AdvisorError(f"Run {run['id']} {'failed: ' + run['error'] if run['error'] else 'was cancelled.'}")
    return run | {
        "url": f"{to.rstrip('/')}/#/runs/{run['id']}",
        "warnings": run.get("result", {}).get("warnings", notes),
    }
