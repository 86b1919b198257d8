"""Errors whose message is meant for the user."""

from collections.abc import Iterable
from difflib import get_close_matches


class AdvisorError(Exception):
    """The job could not be done; the message says why."""


class InputError(AdvisorError, ValueError):
    """Something that the user supplied must change."""


class DataError(InputError):
    """The data cannot be used as they are."""


class SpecError(InputError):
    """A key of the spec is wrong. The stage that knows the spec's file adds the line."""

    def __init__(self, key: str, problem: str, place: str = "") -> None:
        super().__init__(key, problem, place)
        self.key, self.problem, self.place = key, problem, place

    def __str__(self) -> str:
        return ": ".join(part for part in (self.place, self.key, self.problem) if part)


def suggestion(word: str, valid: Iterable[str]) -> str:
    """A sentence offering the nearest valid word or, failing that, the first few."""
    by_folded = {each.casefold(): each for each in valid}
    if nearest := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from: {listing(by_folded.values(), 20)}."


def listing(items: Iterable[object], most: int = 5) -> str:
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
