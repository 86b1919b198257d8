"""A spec's own choice of plugins: `.py` files that it adds, and the packages that it pins.

Loading such a file runs its code. A run folder therefore records only the file's digest, and the code is taken from a
store of the files that this user has run or trusted.
"""

import hashlib
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import ModuleType

from platformdirs import user_data_path

from advisor.errors import InputError, SpecError, suggestion
from advisor.plugin import Json
from advisor.registry import DISTRIBUTION, LOCAL_MODULE, Registry, installed


@dataclass(frozen=True)
class LocalPlugin:
    path: str
    source: bytes

    @classmethod
    def read(cls, path: str) -> "LocalPlugin":
        if not path.endswith(".py"):
            raise SpecError("plugins", f"{path} is not a .py file; an installed plugin needs no mention")
        try:
            return cls(path, Path(path).read_bytes())
        except OSError as error:
            raise SpecError("plugins", f"cannot read {path}: {error.strerror}") from None

    @classmethod
    def trusted(cls, record: Json) -> "LocalPlugin":
        name, digest = record["name"], record["digest"]
        if digest in _loaded:
            return _loaded[digest]
        with suppress(OSError):
            if re.fullmatch(r"[0-9a-f]{64}", digest):
                found = cls(str(_store() / digest / Path(name).name), (_store() / f"{digest}.py").read_bytes())
                if found.digest == digest:
                    return found
        raise InputError(
            f"The model uses the plugin file {name}, and a run folder never brings its own code. Get that file as it "
            f"was (SHA-256 {digest[:12]}…), read it, and run `advisor plugins trust {name}`."
        )

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source).hexdigest()

    def record(self) -> Json:
        return {"name": Path(self.path).name, "digest": self.digest}

    def trust(self) -> None:
        _store().mkdir(parents=True, exist_ok=True)
        (_store() / f"{self.digest}.py").write_bytes(self.source)

    def load(self) -> ModuleType:
        name, _loaded[self.digest] = LOCAL_MODULE + self.digest[:16], self
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = self.path
            try:
                exec(compile(self.source, self.path, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


_loaded: dict[str, LocalPlugin] = {}
"""What this process has run already needs no further trust."""


@cache
def _store() -> Path:
    return user_data_path(DISTRIBUTION) / "trusted-plugins"


def _normalised(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package.strip()).lower()


@dataclass(frozen=True)
class PluginChoice:
    files: Sequence[LocalPlugin] = ()
    pin: Sequence[str] | None = None

    @classmethod
    def of(cls, paths: Sequence[str], pin: Sequence[str] | None) -> "PluginChoice":
        return cls([LocalPlugin.read(path) for path in paths], pin)

    def registry(self) -> Registry:
        everything = installed()
        chosen = replace(everything, entries=list(everything.entries), problems=[])
        if self.pin is not None:
            versions = {_normalised(entry.package): entry.version for entry in everything.entries}
            pinned = {_normalised(name): own.strip() for name, _, own in (each.partition("==") for each in self.pin)}
            for name, wanted in pinned.items():
                if name not in versions:
                    raise SpecError("pin", f"no plugin package '{name}' is installed. {suggestion(name, versions)}")
                if wanted and wanted != versions[name]:
                    raise SpecError("pin", f"{name} is pinned to {wanted}, and {versions[name]} is installed")
            chosen.entries = [each for each in chosen.entries if _normalised(each.package) in {*pinned, DISTRIBUTION}]
        for file in self.files:
            before, name = len(chosen.entries), Path(file.path).name
            chosen.add(file.load, name, name, file.digest[:12])
            if chosen.problems or len(chosen.entries) == before:
                raise SpecError("plugins", " ".join(chosen.problems) or f"{name} declares nothing; see docs/plugins.md")
        chosen.problems += everything.problems if self.pin is None else []
        return chosen
