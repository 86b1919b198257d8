"""What each value of an event column means. Nothing ambiguous is guessed."""

import re

from advisor.plugin import Cells, DataError, Json, SpecError, label_key, listing, private

from .labels import DEAD, LIVING, NO, YES

_EVENT, _CENSORED = YES | DEAD, NO | LIVING
_SAYS_NO_EVENT = re.compile(
    r"cnsr|censor|(?<![a-z])(cens|cen|alive|living|survived|survives|surviving|survivor|no[\W_]?event)(?![a-z])"
    r"|(?<![a-z])(event|disease|relapse|recurrence|progression)[\W_]?free(?![\W_]?surv)"
)


def _refuse_if_it_may_be_reversed(event: Cells, time: Cells) -> None:
    """1 or yes usually marks an event, but not under a name such as CNSR, nor for all who reach the study's end."""
    keys, times = event.keys(), time.readable_numbers()
    if not set(keys) <= YES | NO:
        return
    last = keys[times == times.max()]
    closing = len(last) >= max(8, 0.1 * len(keys)) and set(last) <= YES and bool(set(keys) & NO)
    named_so = _SAYS_NO_EVENT.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", event.name).casefold())
    if named_so or closing:
        choices = " or ".join(f"`positive: {label}`" for label in event.labels().values())
        why = "its name suggests the opposite of an event" if named_so else "all with the longest time have an event"
        raise DataError(
            f"Column '{event.name}' may mark censoring: {why}. Say which value is the event, with {choices}."
        )


def event_labels(cells: Cells, time: Cells, options: Json) -> Json:
    """The label keys that mean an `event`, a `competing` event, and that the patient was `censored`."""
    labels, positive = cells.labels(), options.get("positive")
    found = f"Column '{cells.name}' holds {private(listing(labels.values(), 8))}"
    if "events" in options:
        meanings = {label_key(label): meaning for label, meaning in options["events"].items()}
        if positive is not None:
            raise SpecError("positive", "`events:` already says which value is the event")
        if unassigned := [label for key, label in labels.items() if key not in meanings]:
            raise SpecError("events", f"{found}; say what {private(listing(map(repr, unassigned)))} means too")
        if "event" not in map(meanings.get, labels):
            raise SpecError("events", f"{found}, and none of these is marked `event`")
        kinds = {
            kind: [key for key in meanings if meanings[key] == kind] for kind in ("event", "competing", "censored")
        }
        # With no competing event in the data there is none to model.
        if not labels.keys() & kinds["competing"]:
            kinds |= {"competing": [], "censored": kinds["censored"] + kinds["competing"]}
        return kinds
    # Beside "died", a third value such as "event" could be a competing one; yes and y cannot.
    if positive is None and labels.keys() <= (_EVENT | _CENSORED if len(labels) <= 2 else YES | NO):
        _refuse_if_it_may_be_reversed(cells, time)
        return {"event": sorted(_EVENT), "competing": [], "censored": sorted(_CENSORED)}
    if len(labels) > 2:
        example = "`events: {0: censored, 1: event, 2: competing}`"
        raise DataError(f"{found}. Mark each value as event, competing or censored in the spec, as in {example}.")
    if positive is None:
        raise DataError(f"{found}. Say which of them is the event, with `positive:` in the spec.")
    if label_key(positive) not in labels:
        raise SpecError("positive", f"{found}, not '{positive}'")
    others = [key for key in labels if key != label_key(positive)]
    return {"event": [label_key(positive)], "competing": [], "censored": others}
