"""Files appear whole or not at all, and never silently replace a run."""

import glob
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from advisor.errors import InputError

Folder = str | os.PathLike[str]
RESULT, _DRAFT = "result.json", "draft-"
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
    return path.with_name(f".{path.name}.{_DRAFT}{uuid.uuid4().hex[:8]}")


@contextmanager
def new_folder(folder: Path, overwrite: bool) -> Iterator[Path]:
    draft, replaced = _beside(folder), _beside(folder)
    try:
        draft.mkdir()
        yield draft
        check_destination(folder, overwrite)
        target = folder.resolve()
        if overwrite and (target / RESULT).exists():
            target.rename(replaced)
        # Renaming onto a folder fails unless it is empty, so two runs at once cannot replace each other either.
        os.replace(draft, target)
        # The run that was replaced, and whatever a killed process left.
        for stale in target.parent.glob(f".{glob.escape(target.name)}.{_DRAFT}*"):
            shutil.rmtree(stale, ignore_errors=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(folder)) from None
    finally:
        if replaced.exists() and not folder.exists():
            replaced.rename(folder.resolve())
        shutil.rmtree(draft, ignore_errors=True)


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def write_text(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():
        path.write_text(text, encoding="utf-8")  # a device such as /dev/stdout
    else:
        replace_files({path: text.encode()})


def replace_files(contents: dict[Path, bytes]) -> None:
    """No file changes until all are written in full."""
    drafts = {path: _beside(path) for path in contents}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            os.replace(draft, path.resolve())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def as_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    texts = {name: column.map(inert) for name, column in frame.items() if column.dtype.kind not in "iufb"}
    return str(frame.assign(**texts).rename(columns=inert).to_csv(index=False, lineterminator="\n"))
