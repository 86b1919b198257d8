"""A digest of everything that a spec's result depends on. It needs no table to be parsed."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from advisor.data.study import Study
from advisor.provenance import code_digest
from advisor.registry import Registry
from advisor.spec.loading import EXAMPLE
from advisor.spec.model import Spec


def _contents(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            # A file that cannot be read changes the digest, and the run then names it.
            with suppress(OSError), file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()


def _data_file(spec: Spec) -> Path | None:
    return Path(spec.data) if spec.data and not spec.data.startswith(EXAMPLE) else None


def spec_fingerprint(spec: Spec, registry: Registry) -> str:
    """A digest of the settings, the table and the code. Where the files lie does not count."""
    data = _data_file(spec)
    settings = spec.model_dump(mode="json", exclude={"plugins", "promotion", *["data"] * bool(data)})
    values = [value for own in spec.settings.values() for each in own.values() for value in each]
    models = [Path(value) for value in values if isinstance(value, str) and Path(value).is_absolute()]
    models = [] if spec.confinement else models  # the screen refuses them
    files = [data, *sorted(data.parent.glob("*.sas7bcat"))] if data else []
    serving = registry.for_task(spec.task).entries
    modules = {(entry.module, *getattr(entry.component, "requires", ())): entry for entry in serving}
    code = sorted(map(code_digest, modules.values()))
    return hashlib.sha256(json.dumps([settings, _contents([*files, *models]), code]).encode()).hexdigest()


def files_named(spec: Spec, study: Study) -> list[str]:
    """The files that a manifest names, as it spells them."""
    columns = filter(None, map(study.table.find, study.roles.inputs)) if _data_file(spec) else ()
    return sorted({name.replace("\\", "/") for cells in columns for name in cells.texts() if name})


def files_fingerprint(spec: Spec, names: list[str]) -> str:
    paths = (Path(spec.data or "").parent / name for name in names)
    return _contents(filter(spec.confinement.allows, paths) if spec.confinement else paths)
