"""What the routes share: the server's parts, and who may do what with a run."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any

import anyio
from fastapi import Depends, Request, UploadFile

from advisor.server.accounts import User
from advisor.server.jobs import Queue
from advisor.server.sandbox import RefusalError, Sandboxed
from advisor.server.settings import Settings
from advisor.server.store import Store
from advisor.server.uploads import Place

_MOST_WAITING_SECONDS = 300
RUNS = """
SELECT runs.*, status, error, owner = ?1 AS is_own, id IN (SELECT run FROM shares WHERE user = ?1) AS is_shared
FROM runs JOIN jobs ON run = id AND kind = 'train'
"""
"""Each run, as the user who is the first parameter stands to it."""


@dataclass(frozen=True)
class Server:
    settings: Settings
    store: Store
    queue: Queue
    _at_once: anyio.CapacityLimiter = field(default_factory=lambda: anyio.CapacityLimiter(4))

    def place(self, run: Any) -> Place:
        return Place(self.store.folder(run["id"]))

    @asynccontextmanager
    async def drafted(self, spec: UploadFile | None = None, data: UploadFile | None = None) -> AsyncIterator[Place]:
        """A folder with these uploads, which is deleted afterwards unless the store accepts it."""
        with self.store.draft() as run:
            place, name = Place(self.store.folder(run)), (data.filename if data else "") or "data.csv"
            await anyio.to_thread.run_sync(place.save, spec.file if spec else None, data.file if data else None, name)
            yield place

    async def sandboxed(self, work: Callable[..., Any], place: Place, *arguments: object) -> Any:
        """Work that a request waits for."""

        def result() -> Any:
            seconds = min(self.settings.most_seconds, _MOST_WAITING_SECONDS)
            return Sandboxed(work, place, self.settings, *arguments).result(seconds)

        return await anyio.to_thread.run_sync(result, limiter=self._at_once)


async def _server(request: Request) -> Server:
    return request.app.state.server


async def _user(request: Request) -> User:
    return request.scope["user"]


def _run_for(sharers: bool, operators: bool) -> Any:
    async def run(id: str, request: Request) -> Any:
        user, store = request.scope["user"], request.app.state.server.store
        found = next(iter(store.rows(f"{RUNS} WHERE id = ?2", user.name, id)), None)
        oversees = found and operators and user.admin and found["enrolled"]
        if found and (found["is_own"] or oversees or (sharers and found["is_shared"])):
            return found
        if found and found["is_shared"]:
            raise RefusalError(403, f"Only {found['owner']} can change this run.")
        raise RefusalError(404, "You have no such run.")

    return Depends(run)


def finished(run: Any) -> Any:
    if run["status"] != "done":
        raise RefusalError(409, f"This run is {run['status']}, so it has no model.")
    return run


Here = Annotated[Server, Depends(_server)]
Me = Annotated[User, Depends(_user)]
Readable = Annotated[Any, _run_for(sharers=True, operators=False)]
Own = Annotated[Any, _run_for(sharers=False, operators=False)]
Watched = Annotated[Any, _run_for(sharers=True, operators=True)]
Governed = Annotated[Any, _run_for(sharers=False, operators=True)]
"""An operator follows and decides the triage of every enrolled run, and opens nothing else of it."""
