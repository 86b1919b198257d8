"""Digests of the code that results depend on, so that a stored fit is never reused across a change to it."""

import hashlib
import re
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path

from advisor.registry import DISTRIBUTION, Entry

_LIBRARIES = (DISTRIBUTION, "numpy", "scipy", "numba", "scikit-learn", "scikit-survival", "optuna", "pymoo")
_DEVELOPMENT_EXTRAS = re.compile(r"extra == .(dev|test|tests|docs|benchmarks).")


@cache
def _version(distribution: str) -> str | None:
    with suppress(PackageNotFoundError):
        return version(distribution)
    return None


def library_versions() -> dict[str, str | None]:
    return {name: _version(name) for name in _LIBRARIES}


@cache
def source_digest(module: str) -> str:
    """Of the whole top-level package that holds this loaded module."""
    top, digest = sys.modules.get(module.partition(".")[0]), hashlib.sha256()
    files = [file for folder in getattr(top, "__path__", ()) for file in sorted(Path(folder).rglob("*.py"))]
    files += [file for folder in getattr(top, "__path__", ()) for file in sorted(Path(folder).rglob("*.json"))]
    for file in files or filter(None, [getattr(top, "__file__", None)]):
        with suppress(OSError):
            digest.update(Path(file).read_bytes())
    return digest.hexdigest()


@cache
def _requirements(distribution: str) -> list[tuple[str, str | None]]:
    needed = [each for each in requires(distribution) or () if not _DEVELOPMENT_EXTRAS.search(each)]
    return [(name, _version(name)) for name in sorted({re.split(r"[^\w.-]", each)[0] for each in needed})]


def code_digest(entry: Entry) -> str:
    """Of a plugin's source and the versions of the libraries that its package requires, and the same for the host."""
    libraries = [_requirements(name) for name in (DISTRIBUTION, entry.package) if _version(name)]
    # A file that a spec names has its digest for a version.
    sources = [source_digest(name) for name in (__name__, entry.module) if not entry.local or name == __name__]
    return hashlib.sha256(repr([entry.origin, sources, libraries]).encode()).hexdigest()
