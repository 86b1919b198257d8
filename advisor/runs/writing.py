"""Files appear whole or not at all, and never silently replace a run."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from advisor.errors import InputError

RESULT = "result.json"
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.,]*(e[+-]?\d+)?$|[+-]*$)")


def check_destination(folder: Path, overwrite: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / RESULT).is_file():
        raise InputError(f"{folder} exists and is not a run folder. Choose another place.")
    if not overwrite:
        raise InputError(f"{folder} already holds a run. Choose another place, or replace it with --overwrite.")


def _beside(path: Path) -> Path:
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")


@contextmanager
def new_folder(folder: Path, overwrite: bool) -> Iterator[Path]:
    draft, replaced = _beside(folder), _beside(folder)
    draft.mkdir()
    try:
        yield draft
        check_destination(folder, overwrite)
        target = folder.resolve()
        if overwrite and (target / RESULT).exists():
            target.rename(replaced)
        # Renaming onto a folder fails unless it is empty, so two runs at once cannot replace each other either.
        os.replace(draft, target)
        shutil.rmtree(replaced, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def write_text(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():
        path.write_text(text, encoding="utf-8")  # a device such as /dev/stdout
        return
    draft = _beside(path)
    try:
        draft.write_text(text, encoding="utf-8")
        os.replace(draft, path.resolve())
    finally:
        draft.unlink(missing_ok=True)


def as_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    texts = {name: column.map(inert) for name, column in frame.items() if column.dtype.kind not in "iufb"}
    return str(frame.assign(**texts).rename(columns=inert).to_csv(index=False, lineterminator="\n"))
