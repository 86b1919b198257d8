"""A run folder on disk: which files are the run's own, and replacing or removing those and no others."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from advisor.errors import InputError
from advisor.plugin import Json
from advisor.runs.writing import new_folder, replace_files, write_files

RESULT, MODEL, ARRAYS, PATIENTS = "result.json", "model.json", "model.safetensors", "patients.json"
SPEC, OUT_OF_FOLD, REPORT = "spec.yaml", "out_of_fold.csv", "report.html"
_ALWAYS = (MODEL, ARRAYS, PATIENTS, SPEC, OUT_OF_FOLD, REPORT, RESULT)
_MAY_CHANGE = ("checksums", "versions", "plugins", "plugin_files")


def inside(folder: Path, name: str) -> Path:
    """The path of a file that a result names. Raises ValueError if it would lie outside the folder."""
    if Path(name).is_absolute() or ".." in Path(name).parts or not (folder / name).resolve().is_relative_to(folder):
        raise ValueError(f"it names the file {name}, which is outside it")
    return folder / name


def checksums(description: Json, arrays: bytes, patients: Json) -> dict[str, str]:
    """The SHA-256 of each file that predictions rest on. Software versions are left out: they have their own check."""

    def settled(value: object) -> object:
        if isinstance(value, dict):
            return {
                key: settled(own) if key in ("outcomes", "members") else own
                for key, own in value.items()
                if key not in _MAY_CHANGE
            }
        return list(map(settled, value)) if isinstance(value, list) else value

    contents = {
        MODEL: json.dumps(settled(description)).encode(),
        ARRAYS: arrays,
        PATIENTS: json.dumps(patients).encode(),
    }
    return {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}


def own_files(folder: Path) -> list[Path] | None:
    """The files that the run in this folder wrote, its result last; None if the folder holds no run."""
    folder, further = folder.resolve(), None
    with suppress(OSError, ValueError, KeyError, TypeError):
        result = json.loads((folder / RESULT).read_text(encoding="utf-8"))
        if "pac-advisor" in result["versions"] and "format" in result:
            further = [inside(folder, name) for name in result["files"]]
    if further is None:
        # A run whose result is damaged is still known by its model.
        with suppress(OSError, ValueError, KeyError, TypeError):
            further = [] if "pac-advisor" in json.loads((folder / MODEL).read_bytes())["versions"] else None
    return None if further is None else [*further, *(folder / name for name in _ALWAYS)]


def check_destination(folder: Path, overwrite: bool) -> None:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if own_files(folder) is None:
        raise InputError(f"{folder} exists and is not a run folder. Choose another place.")
    if not overwrite:
        raise InputError(f"{folder} already holds a run. Choose another place, or replace it with --overwrite.")


def _remove(files: Iterable[Path], folder: Path) -> None:
    """Delete the files, and the folders that this leaves empty, up to `folder` itself."""
    for path in files:
        path.unlink(missing_ok=True)
        for parent in (each for each in path.parents if each.is_relative_to(folder)):
            with suppress(OSError):
                parent.rmdir()


def remove_run(folder: Path) -> None:
    """Delete a run's own files. Anything else in its folder stays, and then so does the folder."""
    _remove(own_files(folder) or (), folder.resolve())


def write_run(folder: Path, files: dict[str, bytes], overwrite: bool) -> None:
    """Write a run whole or not at all. With `overwrite`, replace an earlier run and keep all else in its folder."""
    check_destination(folder, overwrite)
    target, own = folder.resolve(), own_files(folder) or []
    ours = {*own, *(parent for path in own for parent in path.parents)}
    others = [path for path in target.rglob("*") if path not in ours]
    if not others:
        with new_folder(folder, lambda: overwrite and own_files(folder) is not None, remove_run) as draft:
            write_files(draft, files)
        return
    if taken := [name for name in files if target / name in others]:
        raise InputError(f"{folder / taken[0]} was not written by a run, and this one would replace it. Move it away.")
    # The folder cannot be swapped with the user's files in it. Checksums catch a run that is killed halfway here.
    replace_files({target / name: content for name, content in files.items()})
    _remove((path for path in own if path.relative_to(target).as_posix() not in files), target)
