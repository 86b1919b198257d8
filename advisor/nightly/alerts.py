"""Alerts. One stands from night to night, until its cause goes or a person deals with it."""

from collections.abc import Collection, Sequence

from advisor.nightly.history import History
from advisor.plugin import Json
from advisor.results.night import Alert


def standing(history: History, name: str) -> list[Alert]:
    """The alerts of a spec's last verdict."""
    night, verdict = history.last_verdict(name)
    if not verdict or verdict.alerts or not verdict.attention:
        return verdict.alerts if verdict else []
    # The first release stored only whether a verdict needed attention.
    kind = verdict.status if verdict.status in ("failed", "regressed", "drifted") else "waiting"
    return [Alert(kind=kind, subject="", reason=verdict.reason, since=night)]


def carried_over(found: Sequence[Alert], before: Sequence[Alert], night: int) -> list[Alert]:
    """Tonight's alerts. One whose cause was there before keeps its date, and stays acknowledged if it was."""
    earlier = {(each.kind, each.subject): {"since": each.since, "acknowledged": each.acknowledged} for each in before}
    fresh = {"since": night, "acknowledged": False}
    return [each.model_copy(update=earlier.get((each.kind, each.subject), fresh)) for each in found]


def as_fields(alerts: Sequence[Alert]) -> Json:
    """What a verdict says of its alerts."""
    return {"attention": not all(each.acknowledged for each in alerts), "alerts": alerts}


def settle(history: History, name: str, kinds: Collection[str] | None, note: str) -> list[Alert]:
    """Acknowledge a spec's open alerts of these kinds, or all; add `note` to its verdict; and return them."""
    (night, verdict), alerts = history.last_verdict(name), standing(history, name)
    settled = [each for each in alerts if (kinds is None or each.kind in kinds) and not each.acknowledged]
    if verdict and settled:
        alerts = [each.model_copy(update={"acknowledged": True}) if each in settled else each for each in alerts]
        history.add_verdict(
            night, verdict.model_copy(update=as_fields(alerts) | {"reason": f"{verdict.reason} {note}"})
        )
    return settled
