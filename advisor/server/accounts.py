"""Users and their tokens. A token is random and long, so that its SHA-256 is all that need be kept."""

import hashlib
import re
import secrets
import time
from typing import NamedTuple

from advisor.errors import InputError, suggestion
from advisor.plugin import Json
from advisor.server.store import Store

SESSION_SECONDS = 12 * 3600


class User(NamedTuple):
    name: str
    admin: bool


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _new_token(store: Store, name: str, expires: float | None = None) -> str:
    token = f"adv_{secrets.token_urlsafe(32)}"
    store.rows("INSERT INTO tokens VALUES (?, ?, ?)", _hashed(token), name, expires)
    return token


def users(store: Store) -> list[Json]:
    """`active` is false for one who was removed."""
    found = store.rows("SELECT name, admin, name IN (SELECT user FROM tokens) FROM users ORDER BY name")
    return [{"name": name, "admin": bool(admin), "active": bool(active)} for name, admin, active in found]


def known(store: Store, name: str) -> str:
    """The name as it is stored, whatever its letter case here."""
    if not (found := store.rows("SELECT name FROM users WHERE name = ?", name)):
        raise InputError(f"There is no user '{name}'. {suggestion(name, [each['name'] for each in users(store)])}")
    return str(found[0][0])


def add(store: Store, name: str, admin: bool) -> Json:
    if not re.fullmatch(r"\w[\w.@ -]{0,63}", name) or name != name.strip() or name.casefold() in ("triage", "unknown"):
        raise InputError("A name has up to 64 letters, digits, spaces and . @ - _, and is not triage or unknown.")
    with store.transaction():
        if not store.rows("INSERT OR IGNORE INTO users VALUES (?, ?) RETURNING name", name, admin):
            raise InputError(f"There is a user '{name}' already. `advisor users reset` gives a new token.")
        return {"name": name, "admin": admin, "token": _new_token(store, name)}


def revoke(store: Store, name: str, renew: bool) -> Json:
    """End a user's token and sessions. Their runs stay."""
    with store.transaction():
        store.rows("DELETE FROM tokens WHERE user = ?", name := known(store, name))
        return {"name": name} | ({"token": _new_token(store, name)} if renew else {})


def holder(store: Store, token: str) -> User | None:
    query = (
        "SELECT name, admin FROM tokens JOIN users ON user = name WHERE hash = ? AND (expires IS NULL OR expires > ?)"
    )
    return next((User(name, bool(admin)) for name, admin in store.rows(query, _hashed(token), time.time())), None)


def begin_session(store: Store, user: User) -> str:
    with store.transaction():
        store.rows("DELETE FROM tokens WHERE expires < ?", time.time())
        return _new_token(store, user.name, time.time() + SESSION_SECONDS)


def end_session(store: Store, token: str) -> None:
    store.change("DELETE FROM tokens WHERE hash = ? AND expires IS NOT NULL", _hashed(token))
