"""Keeps a restricted spec to the files in its own folder."""

import os
from pathlib import Path

OUTSIDE = (
    "it lies outside the spec's folder, or beside a link that leads out, and a restricted spec reads nothing there"
)


class Confinement:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._links: dict[Path, list[Path]] = {}

    def _is_inside(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self._folder)

    def allows(self, path: Path) -> bool:
        """Whether the file or folder, and all that a reader might open with it, is inside."""
        if "\0" in str(path) or not (self._is_inside(path) and self._is_inside(path.parent)):
            return False
        if path.is_dir():
            return all(map(self._is_inside, path.rglob("*")))
        if path.parent not in self._links:
            self._links[path.parent] = [each for each in path.parent.glob("*") if not self._is_inside(each)]
        # Some formats come as several files of one name, and SAS keeps its labels in a catalogue.
        stem = path.name.partition(".")[0].casefold()
        return not any(
            each.name.casefold().startswith(f"{stem}.") or each.suffix == ".sas7bcat"
            for each in self._links[path.parent]
        )
