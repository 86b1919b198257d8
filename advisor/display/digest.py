"""A night's triage in words."""

import re
from collections import Counter
from urllib.parse import quote

from advisor.display.advice import with_interval
from advisor.results.night import Action, NightResult, RunScore, SpecVerdict


def heading(result: NightResult) -> str:
    counts = ", ".join(f"{count} {status}" for status, count in Counter(each.status for each in result.specs).items())
    return f"Night {result.night}, {result.date[:10]}: {counts}"


def by_urgency(result: NightResult) -> list[SpecVerdict]:
    return sorted(result.specs, key=lambda each: (not each.attention, each.status == "unchanged"))


def score(run: RunScore) -> str:
    return f"{run.metric_label} {with_interval(run.estimate)}" + " on synthetic data" * run.synthetic


def action_line(action: Action) -> str:
    did = {"promote": f"promoted run {action.run}", "rollback": "rolled back", "acknowledge": "acknowledged the alerts"}
    back = f" to run {action.run}" * bool(action.action == "rollback" and action.run)
    when = f"{action.date[:10]} {action.date[11:16]} UTC"
    return f"{when}, {action.name}: {action.by} {did[action.action]}{back}. {action.why}".strip()


def _inert(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&!#@~])", r"\\\1", " ".join(text.split()))


def markdown(result: NightResult) -> str:
    lines = [f"# {heading(result)}", "", "| Spec | Status | Champion | Why |", "| --- | --- | --- | --- |"]
    for spec in by_urgency(result):
        link = spec.champion and f"[{score(spec.champion)}](champions/{quote(spec.name)}/report.html)"
        status = f"**{spec.status}**" if spec.attention else spec.status
        lines.append(f"| {_inert(spec.name)} | {status} | {link or ''} | {_inert(spec.reason)} |")
    return "\n".join(lines) + "\n"


def text(result: NightResult) -> str:
    lines = [
        f"{'!' if each.attention else ' '} {each.name}: {each.status}. {each.reason}" for each in by_urgency(result)
    ]
    return "\n".join([heading(result), "", *lines, "", f"The trends and reports are in {result.index}."])
