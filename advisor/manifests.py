"""`init` on a folder of files: writes a manifest, and gives its spec."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from advisor.data.placing import CLASS, PATIENT, by_folders, by_table
from advisor.data.survey import Entry, Survey, can_read, survey
from advisor.data.table import Reading, read_table
from advisor.display.template import spec_template, unfinished_spec
from advisor.errors import DataError, InputError, warn
from advisor.plugin import Json
from advisor.registry import Registry
from advisor.runs.writing import as_csv, write_text

MANIFEST, _SERIES = "manifest.csv", "manifest_series"


def _place_of(entry: Entry, root: Path, links: Path) -> Path:
    """A series is read as a folder. One that has none to itself gets the folder `links`, which points at its files."""
    files = [(root / each).resolve() for each in entry.files]
    if not entry.is_series:
        return root / entry.path
    if {each.resolve() for each in (root / entry.path).parent.iterdir() if each.name[0] != "."} == set(files):
        return (root / entry.path).parent
    links.mkdir(parents=True)
    for number, file in enumerate(files, 1):
        (links / f"{number:05}").symlink_to(os.path.relpath(file, links.resolve()))
    return links


@contextmanager
def _undone_on_failure(folder: Path) -> Iterator[None]:
    for path in (folder / MANIFEST, folder / _SERIES):
        if path.exists():
            raise InputError(f"{path} already exists. Choose another place with --out.")
    try:
        yield
    except BaseException:
        (folder / MANIFEST).unlink(missing_ok=True)
        shutil.rmtree(folder / _SERIES, ignore_errors=True)
        raise


def _readable_places(found: Survey, folder: Path, registry: Registry) -> dict[Path, str]:
    places = {
        each.path: _place_of(each, found.root, folder / _SERIES / f"{at:05}")
        for at, each in enumerate(found.entries, 1)
    }
    found.keep(
        [each for each in found.entries if can_read(places[each.path], found.block, registry)], "being unreadable"
    )
    if not found.entries:
        raise DataError(f"No file in {found.root} can be read as a {found.block}.")
    return {path: Path(os.path.relpath(own.resolve(), folder.resolve())).as_posix() for path, own in places.items()}


def init_folder(
    root: Path,
    folder: Path,
    labels: Path | None,
    key: str | None,
    task: str | None,
    outcome: Json,
    reading: Json,
    registry: Registry,
) -> str:
    """Write the manifest into `folder`, warn of what could not be told, and return the spec's text."""
    is_named = bool(outcome.keys() - {"positive"})
    labels = labels or next((each for each in [root / "participants.tsv"] if is_named and each.exists()), None)
    if is_named != bool(labels):
        raise InputError(
            "A table of outcomes under --labels goes with its column, under --target or --time and --event."
        )
    table = None
    if labels:
        table = read_table(labels, read_table(labels, (), Reading(**reading)).columns, Reading(**reading))
    with _undone_on_failure(folder):
        found = survey(root, registry, labels)
        places = _readable_places(found, folder, registry)
        placed = by_table(found, table, key) if table else by_folders(found)
        rows, notes = placed.rows, [placed.told, *found.notes]
        # A spreadsheet would take a path that starts with a sign for a formula.
        rows.insert(0, "path", [re.sub(r"^(?=[-+=@])", "./", places[each.path]) for each in found.entries])
        write_text(manifest := folder / MANIFEST, as_csv(rows))
        warn(notes)
        keys: Json = {"inputs": {"path": found.block}} | ({"group": PATIENT} if PATIENT in rows else {})
        keys |= {"decimal": reading["decimal"]} if "decimal" in reading else {}
        if not table and not rows[CLASS].any():
            return unfinished_spec({"task": task or "classification", "data": MANIFEST, "target": CLASS} | keys)
        task, outcome = (task, outcome) if table else (task or "classification", outcome | {"target": CLASS})
        return spec_template(os.path.relpath(manifest), folder, task, outcome, {}, registry, keys)
