"""Checking, submitting, following, sharing and deleting runs."""

import json
from pathlib import PureWindowsPath
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, UploadFile
from fastapi.responses import JSONResponse

from advisor.plugin import Json
from advisor.runs.folder import RESULT
from advisor.server import accounts, work
from advisor.server.access import RUNS, Here, Me, Own, Readable
from advisor.server.model_routes import forget_models
from advisor.server.sandbox import RefusalError

_MOST_QUEUED = 200
router = APIRouter(prefix="/api")
Text = Annotated[str, Form(max_length=200)]


def _summary(server: Here, run: Any) -> Json:
    summary = {key: run[key] for key in ("id", "name", "owner", "submitted", "status", "score")}
    progress = server.queue.progress(run["id"]) if run["status"] == "running" else None
    # An error can quote a cell, which sharing a run does not hand on.
    error = run["error"] if run["is_own"] else run["error"] and f"Only {run['owner']} can see why."
    return summary | {
        "enrolled": bool(run["enrolled"]),
        "error": error,
        "progress": progress and {"finished": progress[0], "planned": progress[1]},
    }


@router.post("/columns")
async def columns(server: Here, data: UploadFile, sheet: Text = "", decimal: Text = "", encoding: Text = "") -> Any:
    reading = {"sheet": sheet or None, "decimal": decimal or None, "encoding": encoding or None}
    async with server.drafted(None, data) as place:
        return await server.sandboxed(work.columns, place, reading)


@router.post("/check")
async def check(server: Here, spec: UploadFile, data: UploadFile | None = None) -> Any:
    async with server.drafted(spec, data) as place:
        return await server.sandboxed(work.check, place, True)


@router.post("/runs", status_code=202)
async def submit(server: Here, me: Me, spec: UploadFile, data: UploadFile | None = None, name: Text = "") -> Any:
    if len(server.store.rows(f"{RUNS} WHERE owner = ?1 AND status = 'queued'", me.name)) >= _MOST_QUEUED:
        raise RefusalError(429, f"You have {_MOST_QUEUED} runs in the queue. Wait for some, or cancel them.")
    async with server.drafted(spec, data) as place:
        checked = await server.sandboxed(work.check, place)
        name = name.strip() or PureWindowsPath(spec.filename or "spec").stem[:200]
        server.store.accept(place.folder.name, me.name, name)
    server.queue.wake()
    return {"id": place.folder.name, "status": "queued", "warnings": checked["warnings"]}


@router.get("/runs")
def runs(server: Here, me: Me) -> Any:
    found = server.store.rows(f"{RUNS} WHERE is_own OR is_shared ORDER BY number DESC", me.name)
    return {"runs": [_summary(server, each) for each in found]}


@router.get("/runs/{id}")
def one_run(server: Here, run: Readable) -> Any:
    sharers = [user for (user,) in server.store.rows("SELECT user FROM shares WHERE run = ? ORDER BY user", run["id"])]
    result = {"result": json.loads((server.place(run).run / RESULT).read_bytes())} if run["status"] == "done" else {}
    return JSONResponse(_summary(server, run) | {"shared_with": sharers} | result)


@router.post("/runs/{id}/cancel")
def cancel(server: Here, run: Own) -> Any:
    if not server.queue.cancel(run["id"]):
        raise RefusalError(409, "This run has ended already.")
    return {"id": run["id"], "status": "cancelled"}


@router.delete("/runs/{id}")
def delete(server: Here, run: Own) -> Any:
    server.store.discard(run["id"])
    server.queue.cancel(run["id"])
    server.store.sweep(run["id"])
    forget_models()
    return {"id": run["id"], "status": "deleted"}


@router.put("/runs/{id}/shares")
def share(server: Here, run: Own, users: Annotated[list[str], Body(embed=True, max_length=1000)]) -> Any:
    names = sorted({accounts.known(server.store, name) for name in users} - {run["owner"]})
    with server.store.transaction():
        server.store.rows("DELETE FROM shares WHERE run = ?", run["id"])
        for name in names:
            server.store.rows("INSERT INTO shares VALUES (?, ?)", run["id"], name)
    return {"shared_with": names}
