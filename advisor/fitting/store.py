"""Finished fits, kept under their keys so that resuming is running again."""

import sqlite3
from pathlib import Path

from advisor.fitting.saving import from_bytes, to_bytes
from advisor.plugin import Arrays


class FitStore:
    def __init__(self, path: Path) -> None:
        path.touch()  # an unwritable place then gives the usual OSError, before any training
        self._database = sqlite3.connect(path, isolation_level=None)
        self._database.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            "CREATE TABLE IF NOT EXISTS fits (key TEXT PRIMARY KEY, arrays BLOB NOT NULL)"
        )

    def get(self, key: str) -> Arrays | None:
        row = self._database.execute("SELECT arrays FROM fits WHERE key = ?", (key,)).fetchone()
        return from_bytes(row[0]) if row else None

    def put(self, key: str, arrays: Arrays) -> None:
        self._database.execute("INSERT OR REPLACE INTO fits VALUES (?, ?)", (key, to_bytes(arrays)))

    def is_empty(self) -> bool:
        return self._database.execute("SELECT 1 FROM fits").fetchone() is None

    def close(self) -> None:
        self._database.close()
