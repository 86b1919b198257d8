"""Finished fits, kept under their keys so that resuming is running again. What is damaged is discarded."""

import json
import sqlite3
import zlib
from pathlib import Path
from typing import Any

from advisor.fitting.saving import from_bytes, to_bytes
from advisor.plugin import Arrays

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_SETUP = (
    "PRAGMA auto_vacuum=FULL; PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
    "CREATE TABLE IF NOT EXISTS fits (key TEXT PRIMARY KEY, arrays BLOB NOT NULL)"
)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


class FitStore:
    def __init__(self, path: Path) -> None:
        self.used: set[str] = set()
        self.added = 0
        self._path, self._database = path, sqlite3.connect(path, isolation_level=None)
        try:
            self._database.executescript(_SETUP)
        except sqlite3.DatabaseError as error:
            self._start_afresh(error)

    def _start_afresh(self, error: sqlite3.DatabaseError) -> None:
        if error.sqlite_errorcode & 0xFF not in _DAMAGED and "unsupported file format" not in str(error):
            raise error
        self._database.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        self._database = sqlite3.connect(self._path, isolation_level=None)
        self._database.executescript(_SETUP)

    def _execute(self, query: str, *values: object) -> Any:
        try:
            return self._database.execute(query, values).fetchone()
        except sqlite3.DatabaseError as error:
            self._start_afresh(error)
            return self._database.execute(query, values).fetchone()

    def get(self, key: str) -> Arrays | None:
        row = self._execute("SELECT CAST(arrays AS BLOB) FROM fits WHERE key = ?", key)
        if not row or not row[0] or row[0][:4] != _checksum(row[0][4:]):
            return None
        self.used.add(key)
        return from_bytes(row[0][4:])

    def put(self, key: str, arrays: Arrays) -> None:
        content = to_bytes(arrays)
        self._execute("INSERT OR REPLACE INTO fits VALUES (?, ?)", key, _checksum(content) + content)
        self.used.add(key)
        self.added += 1

    def forget_unused(self) -> None:
        self._execute("DELETE FROM fits WHERE key NOT IN (SELECT value FROM json_each(?))", json.dumps(list(self.used)))

    def close(self) -> None:
        self._database.close()
