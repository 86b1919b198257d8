"""Enrolling a run in nightly triage, sending it new data, and deciding on its champion."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, UploadFile
from pydantic import BaseModel, StringConstraints

import advisor.nightly.api as nightly
from advisor.display import chart_specs, digest, plotting
from advisor.nightly import alerts
from advisor.nightly.history import FILE, opened
from advisor.plugin import Json
from advisor.server import work
from advisor.server.access import RUNS, Governed, Here, Me, Own, Watched, finished
from advisor.server.jobs import spec_name
from advisor.server.sandbox import RefusalError

router = APIRouter(prefix="/api")


class Decision(BaseModel, extra="forbid"):
    why: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
    run: int | None = None


def _state(server: Here, run: Any, in_full: bool) -> Json:
    query = "SELECT status, error FROM jobs WHERE run = ? AND kind = 'triage' ORDER BY number DESC LIMIT 1"
    job, error = next(iter(server.store.rows(query, run["id"])), (None, None))
    place, name = server.place(run), spec_name(run)
    state: Json = {key: run[key] for key in ("id", "name", "owner")} | {"enrolled": bool(run["enrolled"]), "job": job}
    state |= {"error": error and (error if run["is_own"] else "The last triage did not finish.")}
    state |= {"status": None, "reason": "", "champion": None, "alerts": [], "runs": [], "actions": []}

    def in_words(reason: str) -> str:
        return place.in_own_words(reason).replace(f"`advisor promote {name}`", "a person to promote it")

    if not (place.triage / FILE).exists():
        return state
    with opened(place.triage, to_read=True) as history:
        verdict, runs = history.last_verdict(name)[1], history.runs(name)
        standing = [each for each in alerts.standing(history, name) if not each.acknowledged]
        state["alerts"] = [
            each.as_json() | {"reason": in_words(each.reason), "subject": in_words(each.subject)} for each in standing
        ]
        state["actions"] = [
            each.as_json() | {"text": digest.action_line(each)} for each in history.actions(name)
        ] * in_full
    state |= {"status": verdict.status, "reason": in_words(verdict.reason)} if verdict else {}
    state["champion"] = next((each.number for each in runs if each.champion), None)
    kept = {"number", "date", "rows", "estimate", "champion", "pruned"}
    state["runs"] = [each.model_dump(include=kept) | {"score": digest.score(each)} for each in runs]
    if in_full and runs:
        chart = chart_specs.trend(runs)
        state["trend"] = f"data:image/svg+xml;base64,{plotting.as_file(chart, plotting.svg(chart))}"
    return state


@router.get("/triage")
def overview(server: Here, me: Me) -> Any:
    found = server.store.rows(f"{RUNS} WHERE enrolled AND (is_own OR is_shared OR ?2) ORDER BY name", me.name, me.admin)
    return {"specs": sorted((_state(server, each, False) for each in found), key=lambda each: not each["alerts"])}


@router.get("/runs/{id}/triage")
def state(server: Here, run: Watched) -> Any:
    return _state(server, run, True)


@router.post("/runs/{id}/triage", status_code=202)
def enrol(server: Here, run: Own) -> Any:
    server.queue.add_triage(finished(run)["id"])
    return {"id": run["id"], "enrolled": True}


@router.delete("/runs/{id}/triage")
def withdraw(server: Here, run: Own) -> Any:
    server.store.change("UPDATE runs SET enrolled = 0 WHERE id = ?", finished(run)["id"])
    server.queue.cancel(run["id"])
    return {"id": run["id"], "enrolled": False}


@router.post("/runs/{id}/data", status_code=202)
async def new_data(server: Here, run: Own, data: UploadFile) -> Any:
    if not run["enrolled"]:
        raise RefusalError(409, "Enrol this run in triage first.")
    async with server.drafted(None, data) as draft:
        draft.spec.write_bytes((place := server.place(run)).spec.read_bytes())
        checked = await server.sandboxed(work.check, draft)
        if not place.spec.exists():
            raise RefusalError(404, "This run was deleted meanwhile.")
        draft.uploads[0].rename(place.new_upload())
    return {"id": run["id"], "rows": checked["sample"]["rows"], "warnings": checked["warnings"]}


@router.post("/runs/{id}/triage/{action}")
def decide(
    server: Here, me: Me, run: Governed, action: Literal["promote", "rollback", "acknowledge"], given: Decision
) -> Any:
    if server.store.rows("SELECT 1 FROM jobs WHERE run = ? AND status = 'running'", run["id"]):
        raise RefusalError(409, "This run is being trained. Decide when that is done.")
    if not ((folder := server.place(run).triage) / FILE).exists():
        raise RefusalError(409, "This run has not been triaged.")
    which = {"run": given.run} if action == "promote" else {}
    getattr(nightly, action)(spec_name(run), folder, by=me.name, why=given.why, **which)
    return _state(server, run, False)
