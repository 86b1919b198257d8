"""Digests of the code that results depend on, so that a stored fit is never reused across a change to it."""

import hashlib
import re
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.metadata import PackageNotFoundError, packages_distributions, requires, version
from importlib.util import find_spec
from pathlib import Path

from advisor.registry import DISTRIBUTION, Entry

_LIBRARIES = (DISTRIBUTION, "numpy", "scipy", "numba", "scikit-learn", "scikit-survival", "optuna", "pymoo")
_DEVELOPMENT_EXTRAS = re.compile(r"extra == .(dev|test|tests|docs|benchmarks).")


@cache
def _version(distribution: str) -> str | None:
    with suppress(PackageNotFoundError):
        return version(distribution)
    return None


@cache
def distribution_of(module: str) -> str:
    """The name under which pip knows the package that provides a module."""
    top = module.partition(".")[0]
    return top if _version(top) else next(iter(packages_distributions().get(top, ())), top)


def required_versions(entry: Entry) -> dict[str, str | None]:
    """The version of each library that a component says it `requires`."""
    return _versions_of(tuple(getattr(entry.component, "requires", ())))


@cache
def _versions_of(modules: tuple[str, ...]) -> dict[str, str | None]:
    return {
        name: _version(name) or getattr(import_module(module), "__version__", None)
        for module in filter(is_installed, modules)
        for name in [distribution_of(module)]
    }


def is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except (ImportError, ValueError):
        return False


def extra_with(modules: list[str]) -> str | None:
    """The advisor's own extra that installs all of these, if one does."""
    extras: dict[str, set[str]] = {}
    for each in requires(DISTRIBUTION) or ():
        if (extra := re.search(r"extra == .([\w-]+)", each)) and not _DEVELOPMENT_EXTRAS.search(each):
            extras.setdefault(extra[1], set()).add(re.split(r"[^\w.-]", each)[0])
    return next((name for name, own in extras.items() if set(modules) <= own), None)


def library_versions() -> dict[str, str | None]:
    return {name: _version(name) for name in _LIBRARIES}


@cache
def source_digest(module: str) -> str:
    """A digest of the whole top-level package that holds this loaded module."""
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
    """A digest of a plugin's source and its libraries' versions, and of the same for the host."""
    libraries = [_requirements(name) for name in (DISTRIBUTION, entry.package) if _version(name)]
    # A file that a spec names has its digest for a version.
    sources = [source_digest(name) for name in (__name__, entry.module) if not entry.local or name == __name__]
    return hashlib.sha256(repr([entry.origin, sources, libraries, required_versions(entry)]).encode()).hexdigest()
