"""Writing files and folders so that they appear whole or not at all."""

import glob
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

Folder = str | os.PathLike[str]
_DRAFT, _REPLACED = "draft-", "replaced-"
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.,]*(e[+-]?\d+)?$|[+-]*$)")


def _beside(path: Path, kind: str = _DRAFT) -> Path:
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{kind}{uuid.uuid4().hex[:8]}")


def _left_beside(path: Path, kind: str) -> list[Path]:
    return list(path.parent.glob(f".{glob.escape(path.name)}.{kind}{'[0-9a-f]' * 8}"))


@contextmanager
def new_folder(
    folder: Path, replacing: Callable[[], bool] = lambda: False, remove: Callable[[Path], None] = lambda old: None
) -> Iterator[Path]:
    """A draft to fill, which then becomes `folder`. If `replacing()`, the old folder is moved aside for `remove`."""
    draft, replaced = _beside(folder), _beside(folder, _REPLACED)
    try:
        draft.mkdir()
        yield draft
        target = folder.resolve()
        if replacing():
            target.rename(replaced)
        # Renaming onto a folder fails unless it is empty, so two runs at once cannot replace each other either.
        os.replace(draft, target)
        # A killed process may have left either kind.
        for old in _left_beside(target, _REPLACED):
            remove(old)
        for stale in _left_beside(target, _DRAFT):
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
