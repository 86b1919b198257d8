"""Finished fits, kept under their keys so that resuming is running again."""

import json
import sqlite3
from pathlib import Path

from advisor.fitting.saving import from_bytes, to_bytes
from advisor.plugin import Arrays


class FitStore:
    def __init__(self, path: Path) -> None:
        self.used: set[str] = set()
        self.added = 0
        self._database = sqlite3.connect(path, isolation_level=None)
        self._database.executescript(
            "PRAGMA auto_vacuum=FULL; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            "CREATE TABLE IF NOT EXISTS fits (key TEXT PRIMARY KEY, arrays BLOB NOT NULL)"
        )

    def get(self, key: str) -> Arrays | None:
        row = self._database.execute("SELECT arrays FROM fits WHERE key = ?", (key,)).fetchone()
        if row:
            self.used.add(key)
        return from_bytes(row[0]) if row else None

    def put(self, key: str, arrays: Arrays) -> None:
        self._database.execute("INSERT OR REPLACE INTO fits VALUES (?, ?)", (key, to_bytes(arrays)))
        self.used.add(key)
        self.added += 1

    def forget_unused(self) -> None:
        kept = json.dumps(list(self.used))
        self._database.execute("DELETE FROM fits WHERE key NOT IN (SELECT value FROM json_each(?))", (kept,))

    def close(self) -> None:
        self._database.close()
