"""Whatever reads an upload runs in a process of its own, with limits, which ends when the server does."""

import multiprocessing
import os
import resource
import signal
import threading
import time
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from advisor.errors import AdvisorError, InputError, SpecError
from advisor.server.settings import Settings
from advisor.server.uploads import Place

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["advisor.server.preload"])
_to_server: Connection


class RefusalError(Exception):
    """Why a request was not met. `field` is the spec's key or the part of the request that it concerns."""

    def __init__(self, status: int, message: str, field: str | None = None) -> None:
        super().__init__(status, message, field)
        self.status, self.message, self.field = status, message, field


def tell_progress(finished: int, planned: int) -> None:
    _to_server.send(("progress", (finished, planned)))


def _end_with_server() -> None:
    wait([multiprocessing.parent_process().sentinel])  # type: ignore[union-attr]
    os.killpg(0, signal.SIGKILL)


def _main(pipe: Connection, work: Callable[..., Any], place: Place, settings: Settings, arguments: Any) -> None:
    global _to_server
    _to_server = pipe
    os.setpgid(0, 0)
    threading.Thread(target=_end_with_server, daemon=True).start()
    os.nice(15)  # pages and predictions go first
    with suppress(ValueError):  # the system's own limit is lower already
        resource.setrlimit(resource.RLIMIT_DATA, (round(settings.most_gigabytes * 2**30),) * 2)
    warnings.simplefilter("ignore")
    try:
        pipe.send(("done", work(place, settings, *arguments)))
    except AdvisorError as error:
        field = error.key.partition(".")[0] or "spec" if isinstance(error, SpecError) else "data"
        pipe.send(("refused", (422 if isinstance(error, InputError) else 500, place.in_own_words(str(error)), field)))
    except MemoryError:
        pipe.send(("refused", (422, f"It needs more than this server's {settings.most_gigabytes:g} GB of memory.")))
    except Exception as error:
        # A library's message may quote a cell, which belongs in no log.
        print(f"{type(error).__name__} in {place.folder.name}:", *traceback.format_tb(error.__traceback__), flush=True)
        pipe.send(("refused", (500, f"It failed with {type(error).__name__}. The server's log says where.")))


class Sandboxed:
    """`work(place, settings, *arguments)`, under way."""

    def __init__(self, work: Callable[..., Any], place: Place, settings: Settings, *arguments: object) -> None:
        self._pipe, theirs = _CONTEXT.Pipe(duplex=False)
        self._process = _CONTEXT.Process(target=_main, args=(theirs, work, place, settings, arguments))
        self._process.start()
        theirs.close()
        self.progress: tuple[int, int] | None = None

    def stop(self) -> None:
        """Also its workers. Any thread may call this."""
        if self._process.pid and not self._pipe.closed:
            for kill in (os.kill, os.killpg):
                with suppress(ProcessLookupError, PermissionError):
                    kill(self._process.pid, signal.SIGKILL)

    def result(self, seconds: float) -> Any:
        end = time.monotonic() + seconds
        try:
            while (left := end - time.monotonic()) > 0 and wait([self._pipe, self._process.sentinel], left):
                if not self._pipe.poll():  # its workers hold the pipe open
                    raise EOFError
                kind, content = self._pipe.recv()
                if kind == "refused":
                    raise RefusalError(*content)
                if kind == "done":
                    return content
                self.progress = content
            raise RefusalError(422, f"It took more than this server's limit of {seconds:g} s. Set a lower `budget:`.")
        except (EOFError, OSError):
            raise RefusalError(422, "Its process died, which usually means that it ran out of memory.") from None
        finally:
            self.stop()
            self._process.join()
            self._pipe.close()
