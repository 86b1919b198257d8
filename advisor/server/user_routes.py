"""Signing in and out, and an operator's care of users."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response

from advisor.server import accounts
from advisor.server.access import Here, Me
from advisor.server.guard import COOKIE
from advisor.server.sandbox import RefusalError

router = APIRouter(prefix="/api")


@router.post("/session")
def sign_in(server: Here, me: Me, request: Request, response: Response) -> Any:
    if not request.headers.get("authorization", "").lower().startswith("bearer "):
        raise RefusalError(401, "A session begins with a token.")
    token, is_secure = accounts.begin_session(server.store, me), request.url.scheme == "https"
    response.set_cookie(COOKIE, token, accounts.SESSION_SECONDS, httponly=True, samesite="strict", secure=is_secure)
    return me._asdict()


@router.get("/session")
def session(me: Me) -> Any:
    return me._asdict()


@router.delete("/session")
def sign_out(server: Here, request: Request, response: Response) -> Any:
    accounts.end_session(server.store, request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)
    return {}


@router.get("/users")
def users(server: Here) -> Any:
    return {"users": accounts.users(server.store)}


@router.post("/users", status_code=201)
def add_user(server: Here, me: Me, name: Annotated[str, Body()], admin: Annotated[bool, Body()] = False) -> Any:
    if not me.admin:
        raise RefusalError(403, "Only an operator adds users.")
    return accounts.add(server.store, name, admin)
