"""The server's state: one SQLite file, and a folder for each run."""

import secrets
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from advisor.errors import InputError

FORMAT, FILE = 1, "server.sqlite"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS users (name TEXT PRIMARY KEY COLLATE NOCASE, admin INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS tokens (hash TEXT PRIMARY KEY, user TEXT NOT NULL REFERENCES users, expires REAL);
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL REFERENCES users, name TEXT NOT NULL, submitted TEXT NOT NULL,
    enrolled INTEGER NOT NULL DEFAULT 0, due REAL, score TEXT
);
CREATE TABLE IF NOT EXISTS shares (
    run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, user TEXT NOT NULL REFERENCES users, PRIMARY KEY (run, user)
);
CREATE TABLE IF NOT EXISTS jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE, kind TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'queued', started REAL, error TEXT
);
CREATE INDEX IF NOT EXISTS jobs_by_run ON jobs (run);
CREATE INDEX IF NOT EXISTS jobs_by_status ON jobs (status);
CREATE TABLE IF NOT EXISTS litter (id TEXT PRIMARY KEY);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    """One connection, which threads take in turn."""

    def __init__(self, home: Path, create: bool = False) -> None:
        self.home = home.resolve()
        if not (path := self.home / FILE).exists():
            if not create:
                raise InputError(f"{home} is not a server's home.")
            if (self.home / "runs").exists():
                raise InputError(f"{home} holds a folder `runs` that no server wrote. Choose another place.")
            self.home.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)
        self._lock, self._database = threading.RLock(), sqlite3.connect(path, timeout=30, check_same_thread=False)
        self._database.row_factory = sqlite3.Row
        self._database.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
        if (version := self.rows("PRAGMA user_version")[0][0]) > FORMAT:
            raise InputError(f"{path} has format {version}; this advisor reads up to {FORMAT}. Upgrade it.")
        if version < FORMAT:
            self._database.executescript(_SCHEMA)
        (self.home / "runs").mkdir(0o700, exist_ok=True)

    def close(self) -> None:
        self._database.close()

    def rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock, self._database:
            yield

    def change(self, query: str, *values: object) -> list[Any]:
        """One statement, as a transaction of its own."""
        with self.transaction():
            return self.rows(query, *values)

    def folder(self, run: str) -> Path:
        return self.home / "runs" / run

    @contextmanager
    def draft(self) -> Iterator[str]:
        """The id of a new folder. It is listed as litter first, so that it goes even if the server is killed."""
        self.change("INSERT INTO litter VALUES (?)", run := secrets.token_hex(8))
        try:
            self.folder(run).mkdir()
            yield run
        finally:
            self.sweep(run)

    def accept(self, run: str, owner: str, name: str) -> None:
        """Make a draft a run, and queue it."""
        with self.transaction():
            self.rows("DELETE FROM litter WHERE id = ?", run)
            self.rows(
                "INSERT INTO runs (id, owner, name, submitted) VALUES (?, ?, ?, strftime('%Y-%m-%dT%H:%M:%SZ'))",
                run,
                owner,
                name,
            )
            self.rows("INSERT INTO jobs (run, kind) VALUES (?, 'train')", run)

    def discard(self, run: str) -> None:
        """Forget a run. `sweep` then deletes its files."""
        with self.transaction():
            self.rows("DELETE FROM runs WHERE id = ?", run)
            self.rows("INSERT OR IGNORE INTO litter VALUES (?)", run)

    def sweep(self, only: str | None = None) -> None:
        for (run,) in self.rows("SELECT id FROM litter WHERE id = coalesce(?, id)", only):
            shutil.rmtree(self.folder(run), ignore_errors=True)
            if not self.folder(run).exists():
                self.change("DELETE FROM litter WHERE id = ?", run)
