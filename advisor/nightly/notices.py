"""Sends each alert once to each address. A notice names the spec and the kind of trouble, and quotes no data."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Any

from advisor.errors import InputError, needing
from advisor.nightly.history import History
from advisor.results.night import Alert, SpecVerdict

_TEXTS = {
    "failed": "Its run failed.",
    "removed": "Its spec is gone, so nothing watches its champion.",
    "waiting": "A new model waits to be promoted.",
    "regressed": "Its champion does worse than it claimed, or cannot be used.",
    "drifted": "The column {} has drifted.",
}


def _plain(name: str) -> str:
    """Without the signs that a chat service would take for a mention, a link or markup."""
    return re.sub(r"[^\w .-]", "_", name)[:80]


def _text(alert: Alert) -> str:
    return f"{_TEXTS[alert.kind].format(_plain(alert.subject))} Open since night {alert.since}; triage has the details."


def addresses(urls: Sequence[str]) -> dict[str, Any]:
    """An Apprise sender for each URL. Messages give its position, since a URL can hold a password."""
    if not urls:
        return {}
    with needing("alerts"):
        from apprise import Apprise
    senders = {url: Apprise() for url in urls}
    for number, (url, sender) in enumerate(senders.items(), 1):
        if not sender.add(url):
            raise InputError(
                f"Address {number} for alerts is not an Apprise URL, such as json://HOST/PATH or mailto://."
            )
    return senders


def send(history: History, verdicts: Sequence[SpecVerdict], senders: dict[str, Any]) -> list[str]:
    """Returns a warning for each address that failed. What it did not get is sent the next time."""
    warnings = []
    standing = [(each.name, alert) for each in verdicts for alert in each.alerts if not alert.acknowledged]
    for number, (url, sender) in enumerate(senders.items(), 1):
        for name, alert in standing:
            key = hashlib.sha256(json.dumps([url, name, alert.kind, alert.subject, alert.since]).encode()).hexdigest()
            if history.was_sent(key):
                continue
            title = f"advisor: {_plain(name)} needs attention"
            if not sender.notify(_text(alert), title, notify_type="warning", body_format="text"):
                warnings.append(f"Address {number} for alerts did not take them. The next triage tries again.")
                break
            with history.database:
                history.mark_sent(key)
    return warnings
