"""Errors and warnings whose message is meant for the user."""

import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_OPEN, _CLOSE = "\ue000", "\ue001"


def private(value: object) -> str:
    """Mark part of an error's message as one patient's data, which only the person at the keyboard may see."""
    return f"{_OPEN}{revealed(str(value))}{_CLOSE}"


def revealed(message: str) -> str:
    """The message with its private parts in full."""
    return message.replace(_OPEN, "").replace(_CLOSE, "")


def withheld(message: str) -> str:
    """The message with an ellipsis for each private part, fit for a document that is handed on."""
    return re.sub(f"{_OPEN}[^{_CLOSE}]*{_CLOSE}", "…", message)


class AdvisorWarning(UserWarning):
    """Something to know about the data or the run before trusting its result."""


def warn(notes: Iterable[str]) -> None:
    """Issue each note as a warning, from the line that called the advisor."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    for note in notes:
        warnings.warn(note, AdvisorWarning, stacklevel=level)


class AdvisorError(Exception):
    """The job could not be done; the message says why."""

    @property
    def marked(self) -> str:
        """The message with its private parts still marked, for quoting in another error."""
        return super().__str__()

    @property
    def shareable(self) -> str:
        """The message without any patient's data."""
        return withheld(self.marked)

    def __str__(self) -> str:
        return revealed(self.marked)


class InputError(AdvisorError, ValueError):
    """Something that the user supplied must change."""


class DataError(InputError):
    """The data cannot be used as they are."""


class SpecError(InputError):
    """A key of the spec is wrong. The stage that knows the spec's file adds the line."""

    def __init__(self, key: str, problem: str, place: str = "") -> None:
        super().__init__(key, problem, place)
        self.key, self.problem, self.place = key, problem, place

    @property
    def marked(self) -> str:
        return ": ".join(part for part in (self.place, self.key, self.problem) if part)


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around imports that only an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f'This needs {error.name}, which `pip install ".[{extra}]"` adds.') from None


def suggestion(word: str, valid: Iterable[str]) -> str:
    """A sentence offering the nearest valid word or, failing that, the first few."""
    by_folded = {each.casefold(): each for each in valid}
    if nearest := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from: {listing(by_folded.values(), 20)}."


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first `most` items, joined by commas, and a count of the rest."""
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
