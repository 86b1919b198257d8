"""Finds a study's files in a folder, and what their headers and their paths say about them."""

import os
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from advisor.data.files import read_file, readers_of
from advisor.data.limits import MOST_TRAINING_ROWS
from advisor.errors import DataError, listing
from advisor.plugin import Reader, Sighting
from advisor.registry import Registry

_SYSTEM = re.compile(
    r"\..*|~\$.*|__macosx|thumbs\.db|desktop\.ini|dicomdir|\$recycle\.bin|system volume information", re.I
)
_DOCUMENTS = re.compile(
    r"(readme|licen[cs]e|changes|source|manifest|participants)(\.\w+)?|.*\.(json|ya?ml|bval|bvec)", re.I
)
_NOT_RAW = ("derivatives", "sourcedata", "code")
_MASK = re.compile(r"(^|[\W_])(masks?|seg|segmentations?|labels?)([\W_]|$)", re.I)
SUBJECT = re.compile(r"sub-[A-Za-z0-9]+")
_MOST_FILES = 500_000


@dataclass(frozen=True)
class Entry:
    """One row of a manifest: a file, or the files of a series. Paths are from the surveyed folder."""

    files: list[Path]
    patient: str

    @property
    def is_series(self) -> bool:
        return len(self.files) > 1

    @property
    def path(self) -> Path:
        return self.files[0]

    @property
    def stem(self) -> str:
        return Path(re.sub(r"\.gz$", "", self.path.name, flags=re.I)).stem


@dataclass
class Survey:
    root: Path
    block: str = ""
    entries: list[Entry] = field(default_factory=list)
    unplaced: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    """Files by the reason that they are in no row."""

    def keep(self, entries: list[Entry], reason: str) -> None:
        kept = set(map(id, entries))
        self.unplaced[reason] += [file for each in self.entries if id(each) not in kept for file in each.files]
        self.entries = entries

    @property
    def notes(self) -> list[str]:
        return [f"Not placed, {why} ({len(own):,}): {listing(own, 3)}." for why, own in self.unplaced.items() if own]


def _files_in(root: Path) -> list[Path]:
    found, is_bids = list[Path](), any(SUBJECT.fullmatch(each.name) for each in root.iterdir())
    for folder, below, names in os.walk(root):
        below[:] = [each for each in below if not (_SYSTEM.fullmatch(each) or (is_bids and each in _NOT_RAW))]
        own = (name for name in names if not (_SYSTEM.fullmatch(name) or _DOCUMENTS.fullmatch(name)))
        found += [Path(folder, name).relative_to(root) for name in own if Path(folder, name).is_file()]
        if len(found) > _MOST_FILES:
            raise DataError(f"{root} holds more than {_MOST_FILES:,} files. Name the folder of one study.")
    return sorted(found)


def _sighting(reader: Reader, path: Path) -> Sighting | None:
    with suppress(Exception):  # a damaged header leaves the file unplaced
        if reader.sight:
            return reader.sight(path)
        return Sighting() if any(each and path.name.lower().endswith(each) for each in reader.suffixes) else None
    return None


def _entries(seen: dict[Path, Sighting]) -> list[Entry]:
    series: dict[object, list[Path]] = defaultdict(list)
    for path, sighting in seen.items():
        series[sighting if sighting.series else path].append(path)
    # One slice is no volume.
    kept = [files for key, files in series.items() if len(files) > 1 or key == files[0]]
    return [Entry(files, seen[files[0]].patient) for files in kept]


def survey(root: Path, registry: Registry, besides: Path | None) -> Survey:
    """The inputs of the commonest kind in `root`. `besides` is a table that may lie among them."""
    readers, found = [each.component for each in registry.all("reader").values()], Survey(root)
    files = [each for each in _files_in(root) if not (besides and (root / each).samefile(besides))]
    seen: dict[str, dict[Path, Sighting]] = defaultdict(dict)
    for path in files:
        for reader in readers:
            if (sighting := _sighting(reader, root / path)) is not None:
                seen[reader.block].setdefault(path, sighting)
    if not (kinds := {block: own for block in seen if (own := _entries(seen[block]))}):
        raise DataError(f"{root} holds no picture, volume or signal that an installed reader knows.")

    def claim(block: str) -> float:
        """Slices count for their volume rather than as pictures, and a table beside other files describes them."""
        is_tabular = any(each.tabular for each in readers_of(block, registry))
        return sum(len(each.files) * (1 + each.is_series) for each in kinds[block]) / (10 if is_tabular else 1)

    found.entries = kinds[block := max(kinds, key=claim)]
    found.block, placed = block, {file for each in found.entries for file in each.files}
    found.unplaced[f"being no {block}"] = [each for each in files if each not in placed]
    if scans := [each for each in found.entries if not _MASK.search(each.path.as_posix())]:
        found.keep(scans, "being named as masks")
    if all(SUBJECT.match(each.path.name) for each in found.entries):
        kind = Counter(each.stem.rpartition("_")[2] for each in found.entries).most_common(1)[0][0]
        found.keep(
            [each for each in found.entries if each.stem.rpartition("_")[2] == kind], f"being other scans than {kind}"
        )
    if len(found.entries) > MOST_TRAINING_ROWS:
        raise DataError(f"{root} holds {len(found.entries):,} inputs, and a run takes {MOST_TRAINING_ROWS:,} at most.")
    return found


def can_read(path: Path, block: str, registry: Registry) -> bool:
    with suppress(Exception):
        return read_file(readers_of(block, registry), path) is not None
    return False
