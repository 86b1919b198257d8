"""Says whose each surveyed file is, and its outcome: from headers, from folders and names, or from a table."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from advisor.data.survey import SUBJECT, Entry, Survey
from advisor.data.table import Table
from advisor.errors import DataError, listing, private

PATIENT, CLASS = "patient", "class"
_SPLITS = re.compile(r"train(ing)?|test(ing)?|val(id(ation)?)?|dev|hold_?out", re.I)
_NUMBERED = re.compile(r"((?:p|pt|pat|patient|s|sub|subj|subject|case|id|person)[-_ ]?\d+)[-_ .]", re.I)
_OF_PATIENTS = re.compile(r"(patient|subject|participant|person)([\W_]*(id|no|number|key))?|mrn|pid", re.I)
_MOST_CLASSES, _FEWEST_PATIENTS, _RIVAL = 20, 8, 0.5


@dataclass(frozen=True)
class Placed:
    """A row for each of the survey's entries, with a column `patient` if that is known."""

    rows: pd.DataFrame
    told: str


def _levels(entries: list[Entry]) -> list[list[str]]:
    """The names of the entries' folders, a level at a time, without those that tell nothing."""
    paths = [[name for name in each.path.parent.parts if not _SPLITS.fullmatch(name)] for each in entries]
    levels = [[own[depth] if depth < len(own) else "" for own in paths] for depth in range(max(map(len, paths)))]
    return [each for each in levels if len(set(each)) > 1]


def _are_classes(names: list[str]) -> bool:
    """A few folders with several files each, or with names that are more than a number."""
    distinct = set(names) - {""}
    are_numbered = all(re.search(r"\d", name) for name in distinct)
    return 2 <= len(distinct) < (_FEWEST_PATIENTS if are_numbered else min(_MOST_CLASSES, len(names) / 4) + 1)


def _own_patients(entries: list[Entry], levels: list[list[str]]) -> tuple[list[str], str] | None:
    """Each entry's patient, and where that was found."""
    named = [_NUMBERED.match(each.path.name) for each in entries]
    subjects = [SUBJECT.search(each.path.as_posix()) for each in entries]
    sources = {
        "their headers": [each.patient for each in entries],
        "their BIDS names": [each[0] if each else "" for each in subjects],
        "their folders": next((each for each in levels if not _are_classes(each)), [""]),
        "the start of their names": [each[1] if each else "" for each in named],
    }
    # An export that was made anonymous may give everyone one id.
    return next(((own, where) for where, own in sources.items() if all(own) and len(set(own)) > 1), None)


def _with_patients(rows: pd.DataFrame, found: tuple[list[str], str] | None, told: str) -> Placed:
    if found:
        return Placed(
            rows.assign(**{PATIENT: found[0]}),
            f"{told} The files' {len(set(found[0])):,} patients are told by {found[1]}.",
        )
    return Placed(
        rows,
        f"{told} Nothing tells who the patients are, so each file counts as another patient. If anyone has several, "
        "add a column `patient` to the manifest and `group: patient` to the spec, or the score will be too high.",
    )


def by_folders(found: Survey) -> Placed:
    """With a column `class`, which is empty if the folders are not classes."""
    levels = _levels(found.entries)
    has_patients = any(each.patient or SUBJECT.search(each.path.as_posix()) for each in found.entries)
    if not (classes := next((each for each in levels[:1] if _are_classes(each)), None)) or (
        has_patients and _is_mixed(found.entries, classes)
    ):
        told = "The folders give no outcome. Fill in the manifest's column `class`, or start again with --labels."
        return _with_patients(
            pd.DataFrame({CLASS: [""] * len(found.entries)}), _own_patients(found.entries, levels), told
        )
    found.keep([each for each, own in zip(found.entries, classes, strict=True) if own], "lying in no class's folder")
    spelling = {name.casefold(): name for name in classes}
    classes = [spelling[name.casefold()] for name in classes if name]
    told = f"The folders are taken for the classes {listing(sorted(set(classes)), 8)}."
    return _with_patients(
        pd.DataFrame({CLASS: classes}), _own_patients(found.entries, _levels(found.entries)[1:]), told
    )


def _is_mixed(entries: list[Entry], folders: list[str]) -> bool:
    """Whether files that are one series lie in several of these folders, which are then an export's own."""
    return any(len({file.parent for file in each.files}) > 1 for each in entries) or bool(SUBJECT.match(folders[0]))


def _key(text: str) -> str:
    """A spreadsheet drops leading zeros, and a table may leave out the `sub-` of BIDS."""
    text = text.strip().casefold().replace("\\", "/").removeprefix("./").removeprefix("sub-")
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", text)


def _names_of(entries: list[Entry]) -> Iterator[tuple[str, list[str], bool]]:
    """What a table might call the entries by, and whether that names a patient."""
    yield "their headers", [each.patient for each in entries], True
    yield (
        "their BIDS names",
        [own[0] if (own := SUBJECT.search(each.path.as_posix())) else "" for each in entries],
        True,
    )
    yield from (("their folders", each, True) for each in _levels(entries) if len(set(each)) >= _FEWEST_PATIENTS)
    for depth in range(max(len(each.path.parts) for each in entries), 0, -1):
        yield "their paths", ["/".join(each.path.parts[-depth:]) for each in entries], False
    yield "their names", [each.stem for each in entries], False
    for pattern in (r"[^_ .]+", r"[^-_ .]+"):
        yield "the start of their names", [own[0] if (own := re.match(pattern, e.stem)) else "" for e in entries], True


class _Join(NamedTuple):
    """One column of the labels against one way of naming the entries."""

    column: str
    rows: list[int]
    """For each entry, its row of the labels, or -1."""
    repeated: list[str]
    """Matched keys that the column has more than once."""
    where: str
    names: list[str]
    are_patients: bool

    @property
    def matches(self) -> int:
        return len(set(self.rows) - {-1})

    def contradicts(self, other: "_Join") -> bool:
        return any(own != theirs and min(own, theirs) >= 0 for own, theirs in zip(self.rows, other.rows, strict=True))


def _joins(found: Survey, labels: pd.DataFrame, columns: list[str]) -> Iterator[_Join]:
    root = _key(found.root.resolve().name)
    namings = [
        (where, names, list(map(_key, names)), of_patients) for where, names, of_patients in _names_of(found.entries)
    ]
    for column in columns:
        keys = [_key(text).removeprefix(f"{root}/") for text in labels[column]]
        rows, times = {own: row for row, own in enumerate(keys) if own}, Counter(keys)
        for where, names, wanted, are_patients in namings:
            repeated = [own for own in wanted if own and times[own] > 1]
            yield _Join(column, [rows.get(own, -1) for own in wanted], repeated, where, names, are_patients)


def _best_join(found: Survey, labels: pd.DataFrame, key: str | None) -> _Join:
    # A column with no name is a program's numbering of the rows, which would match numbered folders by accident.
    columns = [key] if key else [name for name in labels if not name.startswith("Unnamed: ")]
    best = max(joins := list(_joins(found, labels, columns)), key=lambda each: each.matches)
    if best.matches < 2:
        raise DataError(
            "No column of the labels names these files, their folders or their patients. Is it the right table?"
        )
    for other in (each for each in joins if each.column != best.column and not each.repeated):
        if other.matches >= _RIVAL * best.matches and other.contradicts(best):
            raise DataError(
                f"Both '{best.column}' and '{other.column}' of the labels match the files. Say which does with --key."
            )
    if best.repeated:
        raise DataError(
            f"The labels have different rows for '{private(best.repeated[0])}' in '{best.column}'. Keep one for each."
        )
    folders: dict[int, Path] = {}
    for entry, row, name in zip(found.entries, best.rows, best.names, strict=True):
        if row >= 0 and not best.are_patients and folders.setdefault(row, entry.path.parent) != entry.path.parent:
            raise DataError(f"Files in several folders are called '{private(name)}'. Give their paths in the labels.")
    return best


def by_table(found: Survey, table: Table, key: str | None) -> Placed:
    """With the table's columns. It is joined by the column and the name that agree most, or by the column `key`."""
    labels = pd.DataFrame({name: cells.texts() for name, cells in table.columns.items()}).drop_duplicates()
    join = _best_join(found, labels, key and table.require([key])[0].name)
    found.keep(
        [each for each, row in zip(found.entries, join.rows, strict=True) if row >= 0], "having no row in the labels"
    )
    rows, spare = labels.iloc[[row for row in join.rows if row >= 0]].reset_index(drop=True), len(labels) - join.matches
    told = f"The labels are joined by '{join.column}'." + f" {spare:,} of their rows match no file." * bool(spare)
    patients = (
        (list(rows[join.column]), join.where)
        if join.are_patients
        else _own_patients(found.entries, _levels(found.entries))
    )
    if stated := next((name for name in rows if _OF_PATIENTS.fullmatch(name) and (rows[name] != "").all()), None):
        patients = list(rows[stated]), f"'{stated}' in the labels"
    spent = [name for name in rows if name in (stated, join.column) or name.casefold() == "path"]
    return _with_patients(rows.drop(columns=spent), patients, told)
