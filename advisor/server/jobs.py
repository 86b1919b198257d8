"""The queue of training and triage. It lives in the database, so that a killed server takes it up again."""

import re
import sqlite3
import threading
import time
from datetime import datetime, timedelta
from typing import Any

from advisor.server import work
from advisor.server.sandbox import RefusalError, Sandboxed
from advisor.server.settings import Settings
from advisor.server.store import Store
from advisor.server.uploads import Place

_NEXT = """
WITH turns AS (
    SELECT owner, sum(status = 'running') AS running, max(started) AS latest
    FROM jobs JOIN runs ON run = id GROUP BY owner
)
SELECT number, kind, id, name FROM jobs JOIN runs ON run = id JOIN turns USING (owner)
WHERE status = 'queued' AND run NOT IN (SELECT run FROM jobs WHERE status = 'running')
ORDER BY running, latest, number LIMIT 1
"""
"""The user with the fewest jobs under way goes first, and then the one whose last turn was longest ago."""


def spec_name(run: Any) -> str:
    """What triage and its alerts call a run."""
    return "-".join([*re.findall(r"[^\W_]+", run["name"][:40]), run["id"][:6]])


class Queue:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings, self._closed = store, settings, False
        self._changed = threading.Condition()
        self._running: dict[str, Sandboxed] = {}
        self._threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(settings.runs)]

    def start(self) -> None:
        self._store.change("UPDATE jobs SET status = 'queued', started = NULL WHERE status = 'running'")
        self._store.sweep()
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """What is under way stays marked so, and is queued again at the next start."""
        with self._changed:
            self._closed = True
            for each in self._running.values():
                each.stop()
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def progress(self, run: str) -> tuple[int, int] | None:
        return running.progress if (running := self._running.get(run)) else None

    def add_triage(self, run: str) -> None:
        """Queue a night now, unless one waits already, and set when the next is due."""
        due = datetime.combine(datetime.now().date(), self._settings.triage_at)
        due += timedelta(days=due <= datetime.now())
        with self._store.transaction():
            self._store.rows("UPDATE runs SET enrolled = 1, due = ? WHERE id = ?", due.timestamp(), run)
            self._store.rows("DELETE FROM jobs WHERE run = ? AND kind = 'triage' AND status != 'running'", run)
            self._store.rows("INSERT INTO jobs (run, kind) SELECT id, 'triage' FROM runs WHERE id = ?", run)
        self.wake()

    def cancel(self, run: str) -> bool:
        """Whether there was anything to cancel. Its process has ended by then."""
        query = "UPDATE jobs SET status = 'cancelled' WHERE run = ? AND status IN ('queued', 'running') RETURNING 1"
        with self._changed:
            found = self._store.change(query, run)
            if running := self._running.get(run):
                running.stop()
                self._changed.wait_for(lambda: self._running.get(run) is not running)
        return bool(found)

    def _take(self) -> Any:
        for (run,) in self._store.rows("SELECT id FROM runs WHERE enrolled AND due <= ?", time.time()):
            self.add_triage(run)
        for job in self._store.rows(_NEXT):
            own = (work.train, ()) if job["kind"] == "train" else (work.triage, (spec_name(job),))
            self._store.change("UPDATE jobs SET status = 'running', started = ? WHERE number = ?", time.time(), job[0])
            try:
                self._running[job["id"]] = Sandboxed(
                    own[0], Place(self._store.folder(job["id"])), self._settings, *own[1]
                )
            except (OSError, EOFError):
                self._store.change("UPDATE jobs SET status = 'queued' WHERE number = ?", job[0])
                raise
            return job
        return None

    def _finish(self, job: Any) -> None:
        score = error = None
        try:
            score = self._running[job["id"]].result(self._settings.most_seconds)
        except RefusalError as refusal:
            error = refusal.message
        with self._changed, self._store.transaction():
            del self._running[job["id"]]
            self._changed.notify_all()
            query = "UPDATE jobs SET status = ?, error = ? WHERE number = ? AND status = 'running' RETURNING 1"
            if not self._closed and self._store.rows(query, "failed" if error else "done", error, job["number"]):
                self._store.rows("UPDATE runs SET score = coalesce(?, score) WHERE id = ?", score, job["id"])

    def _serve(self) -> None:
        while True:
            try:
                with self._changed:
                    while not self._closed and not (job := self._take()):
                        self._changed.wait(10)
                    if self._closed:
                        return
                self._finish(job)
            except (OSError, EOFError, sqlite3.Error) as error:  # such as a full disk, which may pass
                print(f"error: the queue waits, after {error}.", flush=True)
                time.sleep(5)
