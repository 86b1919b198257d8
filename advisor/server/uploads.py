"""Where a run's spec and data lie, and how an upload is put there."""

import re
import shutil
import stat
import time
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from advisor.errors import DataError, SpecError
from advisor.spec.loading import EXAMPLE, load_spec
from advisor.spec.model import Spec

_MOST_MEMBERS = 100_000


@dataclass(frozen=True)
class Place:
    """A run's folder on the server. `study` is the folder of specs for its triage, which passes over hidden names."""

    folder: Path

    study = property(lambda self: self.folder / "study")
    spec = property(lambda self: self.study / ".spec.yaml")
    run = property(lambda self: self.folder / "run")
    triage = property(lambda self: self.folder / "triage")

    @property
    def uploads(self) -> list[Path]:
        """A folder for each, oldest first."""
        return sorted(self.study.glob(".data/*"))

    def new_upload(self) -> Path:
        (folder := self.study / ".data" / f"{time.time_ns():020}").parent.mkdir(parents=True, exist_ok=True)
        return folder

    def save(self, spec: BinaryIO | None, data: BinaryIO | None, name: str) -> None:
        self.study.mkdir(exist_ok=True)
        targets = [(spec, self.spec)] if spec else []
        if data:
            (folder := self.new_upload()).mkdir()
            given = PureWindowsPath(re.sub(r"[^\w./\\ -]", "_", name))
            targets.append((data, folder / f"{given.stem[:50].strip('. ') or 'data'}{given.suffix[:12]}"))
        for source, path in targets:
            with path.open("wb") as file:
                shutil.copyfileobj(source, file)

    def loaded(self, upload: int = 0) -> Spec:
        """The restricted spec, on one of the uploads whatever data it names. Without any it may name an example."""
        if not self.uploads:
            spec = load_spec(self.spec, restricted=True)
            if not (spec.data or EXAMPLE).startswith(EXAMPLE):
                raise SpecError("data", "upload the table with the spec")
            return spec
        return load_spec(self.spec, restricted=True, data=table_in(self.uploads[upload]))

    def in_own_words(self, message: str) -> str:
        """Without the server's paths."""
        message = message.replace(str(self.spec), "the spec")
        return re.sub(rf"{re.escape(str(self.folder))}/(study/\.data/\d+/|study/|triage/)?", "", message)


def table_in(upload: Path) -> Path:
    """The one file at the top of an upload; or else the one that is called manifest."""
    files = [each for each in upload.iterdir() if each.is_file() and each.suffix != ".sas7bcat" and each.name[0] != "."]
    found = files if len(files) == 1 else [each for each in files if each.stem.casefold() == "manifest"]
    if len(found) != 1:
        raise DataError("An archive needs its table at the top, alone there or called manifest, as in manifest.csv.")
    return found[0]


def unpack(upload: Path, most_bytes: int) -> None:
    """Replace an uploaded .zip with its files."""
    (path,) = upload.iterdir()
    if path.suffix.lower() != ".zip":
        return
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            path.unlink()
            members = archive.infolist()
            # The library stops reading a member at its declared size.
            if len(members) > _MOST_MEMBERS or sum(each.file_size for each in members) > most_bytes:
                raise DataError(f"An archive can hold {_MOST_MEMBERS:,} files and {most_bytes / 1e6:g} MB at most.")
            for member in members:
                name = PureWindowsPath(member.filename)
                if name.anchor or ".." in name.parts or stat.S_ISLNK(member.external_attr >> 16):
                    raise DataError(f"The archive's '{member.filename}' is a link, or lies outside it.")
            archive.extractall(upload)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotADirectoryError, FileExistsError) as error:
        raise DataError(f"The archive cannot be unpacked: {error}.") from None
