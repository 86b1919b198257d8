"""What every request passes before its body is read: who sends it, from where, and how large it is."""

from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from advisor.server import accounts
from advisor.server.store import Store

COOKIE = "advisor_session"
_MOST_JSON_BYTES = 10_000_000
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
INERT = {
    "content-security-policy": "sandbox allow-downloads; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "frame-ancestors 'self'"
}
"""For a page that holds users' text: no script runs in it, and it has no part in the session."""


def _is_open(path: str) -> bool:
    return path in ("/", "/api/health") or path.startswith("/static/")


class Guard:
    def __init__(self, app: ASGIApp, store: Store, most_bytes: int) -> None:
        self._app, self._store, self._most_bytes = app, store, most_bytes

    def _user(self, request: Request) -> accounts.User:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        by_cookie = scheme.lower() != "bearer"
        if not (user := accounts.holder(self._store, request.cookies.get(COOKIE, "") if by_cookie else token.strip())):
            raise HTTPException(401, "Sign in, or send `Authorization: Bearer TOKEN`.", {"www-authenticate": "Bearer"})
        # Another site can make a browser send the cookie, but not a header of our own.
        is_foreign = request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if by_cookie and (is_foreign or (request.method != "GET" and "x-advisor" not in request.headers)):
            raise HTTPException(403, "This request comes from another site.")
        return user

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, received = Request(scope), 0
        is_upload = request.headers.get("content-type", "").lower().startswith("multipart/")
        most = self._most_bytes if is_upload else _MOST_JSON_BYTES
        too_large = HTTPException(413, f"This server takes up to {most / 1e6:g} MB at once.")

        async def counting() -> Message:
            nonlocal received
            received += len((message := await receive()).get("body", b""))
            if received > most:
                raise too_large
            return message

        async def with_headers(message: Any) -> None:
            for name, value in _HEADERS.items() if message["type"] == "http.response.start" else ():
                MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        try:
            scope["user"] = None if _is_open(scope["path"]) else self._user(request)
            if int(request.headers.get("content-length", 0)) > most:
                raise too_large
        except HTTPException as error:
            return await as_response(request, error)(scope, receive, with_headers)
        return await self._app(scope, counting, with_headers)


def as_response(request: Request, error: HTTPException) -> JSONResponse:
    field = "data" if error.status_code == 413 else None
    return JSONResponse({"error": error.detail, "field": field}, error.status_code, error.headers)
