"""Runs the same jobs on a Dask distributed cluster."""

import hashlib
import math
import pickle
import threading
import time
import uuid
from concurrent.futures import CancelledError, Future, InvalidStateError
from contextlib import suppress
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from advisor.errors import AdvisorError, InputError, listing
from advisor.fitting.executor import FitError, perform, unpacked
from advisor.fitting.jobs import AnyJob, Workload
from advisor.plugin import Arrays
from advisor.plugin_choice import PluginChoice
from advisor.provenance import library_versions, required_versions, source_digest
from advisor.registry import DISTRIBUTION

_WAIT_SECONDS, _WATCH_SECONDS, _ANSWER_SECONDS, _ATTEMPTS = 30, 0.25, 20, 5
Software = dict[str, str]


def software(plugins: PluginChoice) -> Software:
    """The version of each library and plugin package that a fit may use, with a digest of the plugin's source."""
    registry, found = plugins.registry(), {name: str(own) for name, own in library_versions().items()}
    for package in {entry.package for entry in registry.entries if not entry.local}:
        entries = [entry for entry in registry.entries if entry.package == package]
        modules = [__name__] * (package == DISTRIBUTION) + sorted({entry.module for entry in entries})
        digest = hashlib.sha256("".join(map(source_digest, modules)).encode()).hexdigest()
        found[package] = f"{entries[0].version} (source {digest[:8]})"
    for entry in (each for each in registry.entries if each.package != DISTRIBUTION):
        found |= {name: str(own) for name, own in required_versions(entry).items()}
    return found


def _differences(wanted: Software, theirs: Software) -> str:
    return listing(
        f"has {name} {theirs[name]}, not {own}" if name in theirs else f"lacks the plugin {name} {own}"
        for name, own in wanted.items()
        if theirs.get(name) != own
    )


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask, which the extra `dask` installs.") from None
        try:
            self.client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AdvisorError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None

    def _check(self, plugins: PluginChoice, wanted: Software) -> None:
        """Raise, naming each worker that could give another result than this process."""
        try:
            self.client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except TimeoutError:
            raise AdvisorError(f"The Dask scheduler has had no worker for {_WAIT_SECONDS} s.") from None
        names = self.client.scheduler_info(n_workers=-1)["workers"]
        problems = [
            f"worker {names.get(address, {}).get('name', '')} at {address} {problem}"
            for address, theirs in self.client.run(software, plugins, on_error="return").items()
            if not isinstance(theirs, OSError)  # one that has just died will get no work
            and (
                problem := f"cannot load it ({theirs})"
                if isinstance(theirs, Exception)
                else _differences(wanted, theirs)
            )
        ]
        if problems:
            raise AdvisorError(f"The cluster's software differs from this machine's: {'; '.join(problems)}.")

    def __call__(self, workload: Workload, plugins: PluginChoice) -> "DaskExecutor":
        wanted = software(plugins)
        self._check(plugins, wanted)
        return DaskExecutor(self.client, pickle.dumps((plugins, wanted, pickle.dumps(workload.without_code()))))

    def close(self) -> None:
        self.client.close()


class _Ticket(NamedTuple):
    name: str
    issued: float
    limit: float


class DaskExecutor:
    """Dask cannot stop a running task. One that passes its time is given up, and holds its worker until it ends."""

    def __init__(self, client: Any, payload: bytes) -> None:
        # A second job waits at each worker, so that none idles for a round trip.
        self.workers = 2 * len(client.nthreads())
        self._client, self._payload, self._token = client, payload, uuid.uuid4().hex
        self._lock, self._sent = threading.Lock(), dict[Future[Arrays], Any]()
        self._tickets, self._closed = dict[Future[Arrays], _Ticket](), threading.Event()
        self._data = self._scatter()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        """Give up each job that has run past its limit. Waiting in the queue counts only behind a hung fit."""
        stuck_since = math.inf
        while not self._closed.wait(_WATCH_SECONDS):
            now, tickets = time.monotonic(), list(self._tickets.items())
            if not any(now - ticket.issued > ticket.limit for _, ticket in tickets):
                continue
            try:
                answers = self._client.run(_running, on_error="ignore", callback_timeout=_ANSWER_SECONDS)
                running = dict(filter(None, answers.values()))
                stuck = any(running.values())
            except (OSError, CancelledError, RuntimeError):  # compiled code can keep a worker from answering
                running, stuck = {}, True
            stuck_since = min(stuck_since, now) if stuck else math.inf
            for future, ticket in tickets:
                if running.get(ticket.name, now - max(stuck_since, ticket.issued) > ticket.limit):
                    _settle(future, TimeoutError())

    def _scatter(self) -> Any:
        return self._client.scatter(self._payload, hash=False, timeout=_WAIT_SECONDS)

    def submit(self, job: AnyJob, timeout: float) -> Future[Arrays]:
        future = Future[Arrays]()

        def tidy(_: object) -> None:
            self._tickets.pop(future, None)
            if sent := self._sent.pop(future, None):
                sent.release()

        self._tickets[future] = ticket = _Ticket(uuid.uuid4().hex, time.monotonic(), timeout)
        future.add_done_callback(tidy)
        self._send(future, pickle.dumps((ticket, job)), _ATTEMPTS)
        return future

    def _send(self, future: Future[Arrays], job: bytes, attempts: int, lost: Any = None) -> None:
        from distributed import KilledWorker

        def finished(sent: Any) -> None:
            if future.done():
                return
            try:
                _settle(future, sent.result())
            except KilledWorker:
                _settle(future, FitError("each worker that tried it died"))
            except CancelledError:
                # The only copy of the data died with its worker.
                self._send(future, job, attempts - 1, data)
            except Exception as error:
                _settle(future, error)

        try:
            with self._lock:
                if not attempts:
                    raise OSError("it keeps losing the data")
                if lost is self._data or self._data.status != "finished":
                    self._data = self._scatter()
                data = self._data
            self._sent[future] = sent = self._client.submit(_work, self._token, data, job, pure=False)
            sent.add_done_callback(finished)
        except CancelledError:
            self._send(future, job, attempts - 1, self._data)
        except Exception as error:
            _settle(
                future, AdvisorError(f"The Dask cluster was lost ({error}). The same command carries on from here.")
            )

    def close(self) -> None:
        self._closed.set()
        for future in list(self._sent):
            future.cancel()
        self._data.release()


def _settle(future: Future[Arrays], outcome: Arrays | Exception) -> None:
    with suppress(InvalidStateError):
        future.set_exception(outcome) if isinstance(outcome, Exception) else future.set_result(outcome)


_one_at_a_time = threading.Lock()
_unpacked: dict[str, Workload] = {}
_current: dict[str, float] = {}
"""In a worker: the job that it is running, and when its time is up."""


def _running() -> tuple[str, bool] | None:
    """That job's name, and whether it is overdue."""
    return next(((name, time.monotonic() > end) for name, end in list(_current.items())), None)


def _work(token: str, payload: bytes, job: bytes) -> Arrays:
    # Seeds and thread limits belong to the process, so its threads must take turns.
    with _one_at_a_time:
        if token not in _unpacked:
            plugins, wanted, workload = pickle.loads(payload)
            if problem := _differences(wanted, software(plugins)):
                raise AdvisorError(f"A worker that joined the cluster late {problem}.")
            if len(_unpacked) > 1:
                del _unpacked[next(iter(_unpacked))]
            _unpacked[token] = unpacked(workload, plugins)
            ThreadpoolController().limit(limits=1)
        ticket, own = pickle.loads(job)
        _current[ticket.name] = time.monotonic() + ticket.limit
        try:
            return perform(own, _unpacked[token])
        finally:
            _current.clear()
