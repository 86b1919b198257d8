"""A triage folder's memory: nights, runs, champions, and when each patient arrived."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from advisor.errors import InputError
from advisor.fitting.saving import from_bytes, to_bytes
from advisor.plugin import Arrays
from advisor.results.night import Action, RunEntry, SpecVerdict

FORMAT, FILE = 2, "history.sqlite"
_OWN_NAMES = ("runs", "champions", "fits", "index.html", "digest.md")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS nights (night INTEGER PRIMARY KEY, date TEXT NOT NULL, finished INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS verdicts (night INTEGER NOT NULL, name TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS runs (
    name TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, evidence BLOB, PRIMARY KEY (name, number)
);
CREATE TABLE IF NOT EXISTS reigns (name TEXT NOT NULL, number INTEGER NOT NULL, date TEXT NOT NULL, undone TEXT);
CREATE TABLE IF NOT EXISTS arrivals (
    name TEXT NOT NULL, key TEXT NOT NULL, number INTEGER NOT NULL, PRIMARY KEY (name, key)
);
CREATE INDEX IF NOT EXISTS verdicts_by_name ON verdicts (name);
CREATE TABLE IF NOT EXISTS notices (key TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS actions (
    name TEXT NOT NULL, action TEXT NOT NULL, run INTEGER, by TEXT NOT NULL, date TEXT NOT NULL, why TEXT NOT NULL
);
-- Format 1 kept when champions changed, and neither who changed them nor why.
INSERT INTO actions SELECT name, action, run, 'unknown', date, '' FROM (
    SELECT name, 'promote' AS action, number AS run, date, rowid AS place FROM reigns
    UNION ALL SELECT name, 'rollback', NULL, undone, rowid FROM reigns WHERE undone IS NOT NULL
) WHERE NOT EXISTS (SELECT 1 FROM actions) ORDER BY date, place, action;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@contextmanager
def opened(folder: Path, create: bool = False, to_read: bool = False) -> Iterator["History"]:
    """Waits until no other process has this folder open, unless it is only `to_read`."""
    path = folder / FILE
    if not path.exists():
        if not create:
            raise InputError(f"{folder} holds no triage history.")
        # Another triage may have begun since the first look, so the history is looked for again.
        if any((folder / name).exists() for name in _OWN_NAMES) and not path.exists():
            raise InputError(f"{folder} holds files that triage would replace, and no history. Choose another place.")
    folder.mkdir(parents=True, exist_ok=True)
    with nullcontext() if to_read else FileLock(folder / ".lock"), closing(sqlite3.connect(path)) as database:
        try:
            (version,) = database.execute("PRAGMA user_version").fetchone()
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} is damaged: {error}.") from None
        if version > FORMAT:
            raise InputError(f"{path} has format {version}; this advisor reads up to {FORMAT}. Upgrade it.")
        if version < FORMAT:
            database.executescript(_SCHEMA)
        yield History(folder, database)


class History:
    """Changes are kept when they are made inside `with history.database:`, and then all of them or none."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self.database = folder, database

    def begin_night(self) -> int:
        """A night that was cut off goes on, so that what it had found is still reported."""
        with self.database:
            if not self.database.execute("SELECT 1 FROM nights WHERE NOT finished").fetchall():
                self.database.execute("INSERT INTO nights (date) VALUES (?)", (now(),))
        return int(self.database.execute("SELECT max(night) FROM nights").fetchone()[0])

    def end_night(self) -> None:
        with self.database:
            self.database.execute("UPDATE nights SET finished = 1")

    def last_night(self) -> tuple[int, list[SpecVerdict]]:
        """The last night's number, and each spec's last verdict in it."""
        (night,) = self.database.execute("SELECT max(night) FROM verdicts").fetchone()
        found = self.database.execute("SELECT name, record FROM verdicts WHERE night = ? ORDER BY rowid", (night,))
        return night, [SpecVerdict.model_validate_json(record) for _, record in sorted(dict(found).items())]

    def verdicts(self, name: str, night: int) -> list[SpecVerdict]:
        found = self.database.execute(
            "SELECT record FROM verdicts WHERE name = ? AND night = ? ORDER BY rowid", (name, night)
        )
        return [SpecVerdict.model_validate_json(record) for (record,) in found]

    def last_verdict(self, name: str) -> tuple[int, SpecVerdict | None]:
        """The night of a spec's last verdict, and that verdict; 0 and None if it has had none."""
        query = "SELECT night, record FROM verdicts WHERE name = ? ORDER BY rowid DESC LIMIT 1"
        night, record = self.database.execute(query, (name,)).fetchone() or (0, None)
        return night, record and SpecVerdict.model_validate_json(record)

    def add_verdict(self, night: int, verdict: SpecVerdict) -> None:
        row = night, verdict.name, json.dumps(verdict.as_json())
        self.database.execute("INSERT INTO verdicts VALUES (?, ?, ?)", row)

    def names(self) -> list[str]:
        return [name for (name,) in self.database.execute("SELECT DISTINCT name FROM runs ORDER BY name")]

    def runs(self, name: str) -> list[RunEntry]:
        """Oldest first; a run's number is its place here, from 1."""
        reigning = self.reigns(name)[-1:]
        found = self.database.execute(
            "SELECT number, record, evidence IS NULL FROM runs WHERE name = ? ORDER BY number", (name,)
        )
        return [
            RunEntry(
                **json.loads(record),
                number=number,
                folder=run_folder(name, number),
                pruned=pruned,
                champion=[number] == reigning,
            )
            for number, record, pruned in found
        ]

    def champion(self, name: str) -> RunEntry | None:
        return next((each for each in self.runs(name) if each.champion), None)

    def add_run(self, name: str, run: RunEntry, evidence: Arrays, keys: Iterable[str]) -> None:
        number = (record := run.as_json()).pop("number")
        self.database.execute(
            "INSERT INTO runs VALUES (?, ?, ?, ?)", (name, number, json.dumps(record), to_bytes(evidence))
        )
        self.database.executemany(
            "INSERT OR IGNORE INTO arrivals VALUES (?, ?, ?)", ((name, key, number) for key in keys)
        )

    def evidence(self, name: str, number: int) -> Arrays:
        query = "SELECT evidence FROM runs WHERE name = ? AND number = ?"
        return from_bytes(self.database.execute(query, (name, number)).fetchone()[0])

    def mark_pruned(self, name: str, number: int) -> None:
        self.database.execute("UPDATE runs SET evidence = NULL WHERE name = ? AND number = ?", (name, number))

    def arrivals(self, name: str) -> dict[str, int]:
        """For each hashed key, the run that first had it."""
        return dict(self.database.execute("SELECT key, number FROM arrivals WHERE name = ?", (name,)))

    def reigns(self, name: str, undone_too: bool = False) -> list[int]:
        query = "SELECT number FROM reigns WHERE name = ? AND (undone IS NULL OR ?) ORDER BY rowid"
        return [number for (number,) in self.database.execute(query, (name, undone_too))]

    def crown(self, name: str, number: int) -> None:
        self.database.execute("INSERT INTO reigns VALUES (?, ?, ?, NULL)", (name, number, now()))

    def undo_crowning(self, name: str) -> None:
        last = "SELECT max(rowid) FROM reigns WHERE name = ? AND undone IS NULL"
        self.database.execute(f"UPDATE reigns SET undone = ? WHERE rowid = ({last})", (now(), name))

    def add_action(self, name: str, action: str, by: str, why: str) -> None:
        row = name, action, next(reversed(self.reigns(name)), None), by, now(), why
        self.database.execute("INSERT INTO actions VALUES (?, ?, ?, ?, ?, ?)", row)

    def actions(self, name: str | None = None) -> list[Action]:
        """Oldest first; for one spec, or for all."""
        found = self.database.execute("SELECT * FROM actions WHERE name = coalesce(?, name) ORDER BY rowid", (name,))
        return [Action(**dict(zip(Action.model_fields, row, strict=True))) for row in found]

    def was_sent(self, key: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM notices WHERE key = ?", (key,)).fetchall())

    def mark_sent(self, key: str) -> None:
        self.database.execute("INSERT INTO notices VALUES (?)", (key,))


def run_folder(name: str, number: int) -> str:
    return f"runs/{name}/{number:04d}"
