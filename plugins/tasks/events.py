"""What each value of an event column means. Nothing ambiguous is guessed."""

from advisor.plugin import Cells, DataError, Json, SpecError, label_key, listing

from .classification import NO, YES

_EVENT = YES | {"dead", "died", "death", "deceased", "event"}
_CENSORED = NO | {"alive", "living", "censored", "no event"}


def event_labels(cells: Cells, options: Json) -> Json:
    """The label keys that mean an `event`, a `competing` event, and that the patient was `censored`."""
    labels, positive = cells.labels(), options.get("positive")
    found = f"Column '{cells.name}' holds {listing(labels.values(), 8)}"
    if "events" in options:
        meanings = {label_key(label): meaning for label, meaning in options["events"].items()}
        if positive is not None:
            raise SpecError("positive", "`events:` already says which value is the event")
        if unassigned := [label for key, label in labels.items() if key not in meanings]:
            raise SpecError("events", f"{found}; say what {listing(map(repr, unassigned))} means too")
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
