"""Triage from Python. The command line only displays what these functions return."""

import getpass
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from advisor.display.pages import Result
from advisor.errors import InputError, suggestion
from advisor.nightly import alerts, champions, notices
from advisor.nightly.history import FILE, History, opened
from advisor.nightly.night import Night
from advisor.nightly.publishing import publish
from advisor.plugin import Json
from advisor.runs.folder import own_files
from advisor.runs.launching import workers_for
from advisor.runs.writing import Folder
from advisor.spec.model import seconds


def _find_specs(folder: Path, out: Path) -> dict[str, Path]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of specs.")
    found: dict[str, Path] = {}
    for path in sorted(each for each in folder.rglob("*") if each.suffix.lower() in (".yaml", ".yml")):
        parts = path.relative_to(folder).with_suffix("").parts
        ours = own_files(path.parent) is not None or path.resolve().is_relative_to(out.resolve() / "runs")
        if not ours and not any(each.startswith(".") for each in parts):
            name = ".".join(parts)
            found[name if name not in found else name + path.suffix] = path
    if not found and not (out / FILE).exists():
        raise InputError(f"{folder} holds no .yaml spec.")
    return found


def triage(
    specs: Folder,
    out: Folder,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    budget: str | float | None = None,
    keep: int | None = None,
    restricted: bool = False,
    manual_promotion: bool = False,
    notify: Sequence[str] | str = (),
    report: Callable[[Json], None] = lambda verdict: None,
) -> Result:
    """Run each changed spec in the folder `specs`, judge it against its champion in `out`, and return the night.

    `jobs` and `scheduler` are as for `run`, and `budget` is for all specs together. `keep` prunes all but that many of
    each spec's latest runs. `restricted` is as for `check`, and `manual_promotion` overrules every spec's `promotion:`.
    Each alert goes once to each Apprise URL in `notify`. `report` is told each verdict as it is reached.

    >>> advisor.triage("specs", "triage")["specs"][0]["status"]
    'unchanged'
    """
    try:
        allowed = math.inf if budget is None else seconds(budget)
    except ValueError as error:
        raise InputError(f"The budget: {error}.") from None
    if not allowed > 0 or (keep is not None and keep < 1):
        raise InputError("The budget must be above 0, and the runs to keep must be 1 or more.")
    found = _find_specs(Path(specs), Path(out))
    senders = notices.addresses([notify] if isinstance(notify, str) else notify)
    with workers_for(jobs, scheduler) as workers, opened(Path(out), create=True) as history:
        night = Night(
            history,
            history.begin_night(),
            workers,
            lambda verdict: report(verdict.as_json()),
            restricted,
            manual_promotion,
        )
        verdicts = night.run(found, time.monotonic() + allowed)
        pruned = champions.prune(history, keep) if keep else 0
        result = publish(history, night.number, verdicts)
        history.end_night()
        warnings = notices.send(history, verdicts, senders)
    return Result(result.model_copy(update={"pruned": pruned, "warnings": warnings}))


def _who(by: str | None) -> str:
    try:
        return by or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _refuse_unknown(history: History, name: str) -> None:
    if not history.last_verdict(name)[1]:
        known = [each.name for each in history.last_night()[1]]
        raise InputError(f"The history has no spec '{name}'. {suggestion(name, known)}")


def _changed(history: History, name: str) -> Json:
    publish(history, *history.last_night())
    return {"name": name, "champion": (champion := champions.link(history, name)) and champion.as_json()}


def promote(name: str, out: Folder, run: int | None = None, *, by: str | None = None, why: str = "") -> Json:
    """Make the latest run of the spec `name`, or the `run` of this number, its champion in `out`; return both.

    The history records `by` whom, which is the logged-in user unless given, and `why`.

    >>> advisor.promote("diabetes", "triage", run=2)["champion"]["number"]
    2
    """
    with opened(Path(out)) as history:
        champions.promote(history, name, run, _who(by), why)
        return _changed(history, name)


def rollback(name: str, out: Folder, *, by: str | None = None, why: str = "") -> Json:
    """Undo the last promotion of the spec `name` in `out`, and return its name and champion. See `promote`.

    >>> _ = advisor.promote("diabetes", "triage")
    >>> advisor.rollback("diabetes", "triage")["champion"]["number"]
    1
    """
    with opened(Path(out)) as history:
        champions.roll_back(history, name, _who(by), why)
        return _changed(history, name)


def acknowledge(name: str, out: Folder, *, by: str | None = None, why: str = "") -> Json:
    """Clear the standing attention of the spec `name` in `out`, and return the reasons that were `acknowledged`.

    >>> advisor.acknowledge("diabetes", "triage")["acknowledged"]
    []
    """
    with opened(Path(out)) as history:
        _refuse_unknown(history, name)
        with history.database:
            if settled := alerts.settle(history, name, None, "Acknowledged."):
                history.add_action(name, "acknowledge", _who(by), why)
        return _changed(history, name) | {"acknowledged": [each.reason for each in settled]}


def log(out: Folder, name: str | None = None) -> Json:
    """Return the promotions, rollbacks and acknowledgements in `out` as `actions`, of all specs or of one.

    >>> advisor.log("triage", "diabetes")["actions"][0]["by"]
    'triage'
    """
    with opened(Path(out), to_read=True) as history:
        if name:
            _refuse_unknown(history, name)
        return {"actions": [each.as_json() for each in history.actions(name)]}
