"""Alerts. One stands from night to night, until its cause goes or a person deals with it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

from advisor.nightly.history import History
from advisor.plugin import Json

FAILED, REMOVED, WAITING, REGRESSED, DRIFTED = "failed", "removed", "waiting", "regressed", "drifted"


@dataclass(frozen=True)
class Alert:
    kind: str
    subject: str
    """What tells it from others of its kind: a column, an error or a run."""
    reason: str
    arrivals: Sequence[int] = ()
    """For drift, the first and last run that brought the patients in whom it was seen."""
    since: int = 0
    """The night that first raised it."""
    acknowledged: bool = False


def standing(history: History, name: str) -> list[Alert]:
    """The alerts of a spec's last verdict."""
    night, verdict = history.last_verdict(name)
    if "alerts" in verdict:
        return [Alert(**each) for each in verdict["alerts"]]
    # The first release stored only whether a verdict needed attention.
    kind = verdict.get("status") if verdict.get("status") in (FAILED, REGRESSED, DRIFTED) else WAITING
    return [Alert(str(kind), "", verdict["reason"], since=night)] if verdict.get("attention") else []


def carried_over(found: Sequence[Alert], before: Sequence[Alert], night: int) -> list[Alert]:
    """Tonight's alerts. One whose cause was there before keeps its date, and stays acknowledged if it was."""
    earlier, alerts = {(each.kind, each.subject): each for each in before}, []
    for alert in found:
        old = earlier.get((alert.kind, alert.subject), replace(alert, since=night))
        alerts.append(replace(alert, since=old.since, acknowledged=old.acknowledged))
    return alerts


def as_fields(alerts: Sequence[Alert]) -> Json:
    """What a verdict says of its alerts."""
    listed = [asdict(each) | {"arrivals": list(each.arrivals)} for each in alerts]
    return {"attention": not all(each.acknowledged for each in alerts), "alerts": listed}


def settle(history: History, name: str, dealt_with: Callable[[Alert], bool], note: str) -> list[Alert]:
    """Mark some of a spec's open alerts as acknowledged, add `note` to its verdict, and return them."""
    (night, verdict), alerts = history.last_verdict(name), standing(history, name)
    if settled := [each for each in alerts if dealt_with(each) and not each.acknowledged]:
        alerts = [replace(each, acknowledged=True) if each in settled else each for each in alerts]
        history.add_verdict(night, verdict | as_fields(alerts) | {"reason": f"{verdict['reason']} {note}"})
    return settled
