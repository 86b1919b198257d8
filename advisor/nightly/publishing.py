"""What a night leaves for people to read."""

from advisor.display import digest
from advisor.display.pages import page
from advisor.nightly import champions
from advisor.nightly.history import History, now
from advisor.results.night import NightResult, SpecVerdict
from advisor.runs.writing import replace_files

_FORMAT = 1
"""Of a night's result. The history has its own."""


def publish(history: History, night: int, verdicts: list[SpecVerdict]) -> NightResult:
    """Writes the links, the index page and the digest, and returns the night's result."""
    specs = [each.model_copy(update={"champion": champions.link(history, each.name)}) for each in verdicts]
    index, attention = history.folder / "index.html", any(each.attention for each in specs)
    result = NightResult(format=_FORMAT, night=night, date=now(), attention=attention, index=str(index), specs=specs)
    trends = [
        {"name": each.name, "runs": history.runs(each.name), "actions": history.actions(each.name)} for each in verdicts
    ]
    pages = {index: page("triage", result=result, trends=trends), history.folder / "digest.md": digest.markdown(result)}
    replace_files({path: text.encode() for path, text in pages.items()})
    return result
