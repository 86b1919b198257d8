"""The commented spec that `advisor init` writes."""

import json
import os
import re
from pathlib import Path

from advisor.data.study import load_study
from advisor.data.table import Reading, read_table
from advisor.errors import InputError, listing
from advisor.plugin import Json
from advisor.registry import Registry
from advisor.spec.loading import EXAMPLE, load_spec

SCHEMA_FILE = "advisor-spec.schema.json"


def _yaml(value: str | list[str] | dict[str, str]) -> str:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    plain = re.fullmatch(r"[A-Za-z_./][\w./-]*", value) and value.lower() != "null"
    return value if plain else json.dumps(value, ensure_ascii=False)


def _infer_task(data: str, outcome: Json, reading: Json, registry: Registry) -> str:
    names = {
        role: value[0] if isinstance(value, list) else value
        for role, value in outcome.items()
        if role not in ("positive", "events")
    }
    columns = dict(
        zip(
            names, read_table(data, reading=Reading(**reading), registry=registry).require(names.values()), strict=False
        )
    )
    for name, entry in registry.all("task").items():
        if names and set(entry.component.Keys.roles()) == set(names) and entry.component.suits(columns):
            return name
    raise InputError("Name the outcome: either --target, or both --time and --event.")


def unfinished_spec(keys: Json) -> str:
    return "".join(f"{key}: {_yaml(value)}\n" for key, value in keys.items())


def spec_template(
    data: str,
    folder: Path,
    task: str | None,
    outcome: Json,
    reading: Json,
    registry: Registry,
    further: Json | None = None,
) -> str:
    """`further` holds keys that are known already, as a manifest's `inputs` are."""
    further = further or {}
    outcome = {
        key: value[0] if isinstance(value, list) and len(value) == 1 else value for key, value in outcome.items()
    }
    task = task or _infer_task(data, outcome, reading, registry)
    study = load_study(load_spec({"task": task, "data": data, **reading, **outcome, **further}), registry)
    kind, roles = study.datasets[0].task, study.roles
    place = (
        data
        if data.startswith(EXAMPLE) or os.path.isabs(data)
        else os.path.relpath(Path(data).resolve(), folder.resolve())
    )
    ignored = [column.name for column in roles.columns if column.role == "ignored"]
    options = [key for key in kind.Keys.model_fields if key not in kind.Keys.roles()]

    def named(type_: str) -> str:
        return listing((_yaml(feature.name) for feature in roles.features if feature.type == type_), 8) or "none"

    lines = [
        f"# yaml-language-server: $schema={SCHEMA_FILE}",
        f"task: {task}  # one of: {', '.join(registry.all('task'))}",
        f"data: {_yaml(place)}  # relative to this file",
        *(f"{key}: {_yaml(value)}" for key, value in (reading | outcome | further).items() if key != "group"),
        "",
        f"# Numeric features: {named('numeric')}",
        f"# Categorical features: {named('categorical')}",
        f"group: {_yaml(roles.group)}" if roles.group else "# group: patient  # needed if a patient has several rows",
        f"ignore: {_yaml(ignored)}  # see `advisor check` for why" if ignored else "# ignore: []  # columns not to use",
        "# id: record_no  # copied to the predictions; never a feature",
        "# categorical: []  # numbers that are really codes",
        "",
        f"# metric: {kind.scorer.default}  # one of: {', '.join(kind.scorer.metrics)}",
        *([f"# Also for {task}: {', '.join(options)}"] if options else []),
        "# models: []  # from `advisor plugins list`; by default every family that applies",
        "# effort: normal  # or quick, thorough",
        "# budget: 10m  # a hard limit on wall time",
        "# seed: 0",
    ]
    return "\n".join(lines) + "\n"
