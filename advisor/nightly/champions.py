"""The stable path to each champion, changing champions by hand, and pruning runs."""

import os
import uuid
from pathlib import Path

from advisor.errors import InputError, suggestion
from advisor.nightly.alerts import settle
from advisor.nightly.history import History
from advisor.results.night import Champion, RunEntry
from advisor.runs.folder import remove_run


def link(history: History, name: str) -> Champion | None:
    """Points `champions/NAME` where the history says, in one step. Returns what a result says about the champion."""
    if not (champion := history.champion(name)):
        return None
    path, target = history.folder / "champions" / name, Path("..", champion.folder)
    if not (path.is_symlink() and path.readlink() == target):
        path.parent.mkdir(exist_ok=True)
        (draft := path.with_name(".draft")).unlink(missing_ok=True)
        draft.symlink_to(target, target_is_directory=True)
        if path.is_dir() and not path.is_symlink():  # a copy of the folder can turn links into copies
            remove_run(path)
            if path.exists():
                path.rename(path.with_name(f"{name}.kept-{uuid.uuid4().hex[:8]}"))
        os.replace(draft, path)
    return Champion(**champion.as_json(), path=str(path))


def _runs_of(history: History, name: str) -> list[RunEntry]:
    if not (runs := history.runs(name)):
        raise InputError(f"The history has no spec '{name}'. {suggestion(name, history.names())}")
    return runs


def promote(history: History, name: str, number: int | None, by: str, why: str) -> None:
    runs = {each.number: each for each in _runs_of(history, name) if not each.pruned}
    if (chosen := runs.get(max(runs) if number is None else number)) is None:
        raise InputError(f"'{name}' has no run {number} on disk; it has {', '.join(map(str, runs))}.")
    if chosen.champion:
        raise InputError(f"Run {chosen.number} is the champion of '{name}' already.")
    with history.database:
        history.crown(name, chosen.number)
        history.add_action(name, "promote", by, why)
        # Promoting the latest run accepts the data that it was trained on.
        kinds = ["waiting", "regressed", *["drifted"] * (chosen.number == max(runs))]
        settle(history, name, kinds, f"Run {chosen.number} was promoted by hand.")


def roll_back(history: History, name: str, by: str, why: str) -> None:
    _runs_of(history, name)
    if len(history.reigns(name)) < 2:
        raise InputError(f"'{name}' has no earlier champion to go back to.")
    with history.database:
        history.undo_crowning(name)
        history.add_action(name, "rollback", by, why)
        settle(history, name, ["regressed"], "The champion was rolled back.")


def prune(history: History, keep: int) -> int:
    """Removes all but each spec's last `keep` runs and any that was ever its champion. Returns how many went."""
    count = 0
    for name in history.names():
        spared = history.reigns(name, undone_too=True)
        for run in (each for each in history.runs(name)[:-keep] if each.number not in spared):
            with history.database:
                history.mark_pruned(name, run.number)
            remove_run(history.folder / run.folder)
            count += not run.pruned
    return count
