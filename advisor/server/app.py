"""Puts the server together, and runs it."""

import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from importlib.resources import files
from mimetypes import types_map
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from filelock import FileLock, Timeout
from starlette.exceptions import HTTPException

from advisor.errors import AdvisorError, InputError
from advisor.nightly.notices import addresses
from advisor.server import accounts, model_routes, run_routes, triage_routes, user_routes
from advisor.server.access import Server
from advisor.server.guard import Guard, as_response
from advisor.server.jobs import Queue
from advisor.server.sandbox import RefusalError
from advisor.server.settings import Settings
from advisor.server.store import Store

_ASSETS = {
    **{
        each.name: each
        for each in files("advisor.server.static").iterdir()
        if each.name.endswith((".js", ".css", ".html"))
    },
    "fields.js": files("advisor.display") / "scripts" / "fields.js",
    "form.css": files("advisor.display") / "templates" / "form.css",
}


def _refused(request: Request, error: Any) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = next((each for each in first["loc"][1:] if isinstance(each, str)), None)
        error = RefusalError(422, f"{field or 'The request'}: {first['msg']}.", field)
    elif isinstance(error, AdvisorError):
        error = RefusalError(422, str(error).replace(f"{request.app.state.server.store.home}/", ""))
    return JSONResponse({"error": error.message, "field": error.field}, error.status)


def _asset(name: str) -> Response:
    if name not in _ASSETS:
        raise RefusalError(404, "There is no such file.")
    return Response(_ASSETS[name].read_bytes(), media_type=types_map[Path(name).suffix])


def application(store: Store, settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(Queue(store, settings)) as queue:
            app.state.server = Server(settings, store, queue)
            queue.start()
            yield

    # The generated documentation would load its scripts from the internet.
    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.add_middleware(Guard, store=store, most_bytes=settings.most_bytes)
    app.exception_handler(HTTPException)(as_response)
    for kind in (RefusalError, RequestValidationError, AdvisorError):
        app.exception_handler(kind)(_refused)
    for prefix in ("/api/runs/{id}", "/api/runs/{id}/champion"):
        app.include_router(model_routes.router, prefix=prefix)
    for routes in (run_routes, triage_routes, user_routes):
        app.include_router(routes.router)
    app.get("/api/health")(lambda: {"status": "ok"})
    app.get("/")(lambda: _asset("index.html"))
    app.get("/static/{name}")(_asset)
    return app


def serve(settings: Settings, host: str, port: int, say: Callable[[str], None]) -> None:
    """Serve until interrupted. `say` is told the address and, on the first start, the operator's token."""
    addresses(settings.notify)
    with closing(Store(settings.home, create=True)) as store:
        try:
            lock = FileLock(store.home / ".lock").acquire(timeout=3)
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except Timeout:
            raise InputError(f"Another server is using {settings.home}.") from None
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot listen on {host}, port {port}: {error}.") from None
        # asyncio sets this only on sockets that it makes. Without it a small answer waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        say(f"Serving {settings.home} at http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        if not accounts.users(store):
            token = accounts.add(store, "operator", admin=True)["token"]
            say(f"Sign in there as the operator with this token, which is shown only now: {token}")
            say(f"Add people with: advisor users add NAME --home {settings.home}")
        sys.setswitchinterval(0.001)  # a long prediction then holds up no page
        config = uvicorn.Config(application(store, settings), log_level="warning", timeout_graceful_shutdown=5)
        with lock, listener:
            uvicorn.Server(config).run([listener])
