"""Reads a spec, remembering each key's line for error messages."""

import os
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from advisor.errors import SpecError, suggestion
from advisor.plugin import Json, Keys, Task
from advisor.spec.confinement import OUTSIDE, Confinement
from advisor.spec.model import Spec

SpecSource = Spec | Mapping[str, Any] | str | os.PathLike[str]
EXAMPLE = "example:"
MOST_BYTES, MOST_DEPTH, MOST_VALUES = 1_000_000, 8, 200_000


def load_spec(source: SpecSource, restricted: bool = False, **overrides: Any) -> Spec:
    """A spec from a file or a mapping. Overrides that are not None replace its keys.

    A `restricted` spec names no code, and no file outside its folder. A mapping's is the working directory.
    """
    places: dict[str, str] = {}
    folder = Path(source).parent if isinstance(source, str | os.PathLike) else Path()
    confinement = Confinement(folder) if restricted else None
    if isinstance(source, Spec):
        keys, places = source.model_dump(exclude_unset=True, exclude_none=True), dict(source._places)
        confinement = source.confinement or confinement
    elif isinstance(source, Mapping):
        keys = dict(source)
    elif confinement and not confinement.allows(Path(source)):
        raise SpecError("", "a restricted spec cannot be a link to another folder", str(source))
    else:
        keys = _read(Path(source), places)
    for key, value in overrides.items():
        if value is not None:
            keys[key] = value
            places.pop(key, None)
    if isinstance(keys.get("data"), str | os.PathLike) and not str(keys["data"]).startswith(EXAMPLE):
        base = Path() if overrides.get("data") else folder
        keys["data"] = str((base / Path(keys["data"]).expanduser()).absolute())
    if isinstance(source, str | os.PathLike) and isinstance(keys.get("settings"), dict):
        _anchor_paths(keys["settings"], folder)
    try:
        spec = Spec.model_validate({key: value for key, value in keys.items() if value is not None})
    except ValidationError as error:
        if misspelt := "task" not in keys and get_close_matches("task", map(str, keys), n=1):
            raise SpecError(misspelt[0], "unknown key. Did you mean 'task'?", places.get(misspelt[0], "")) from None
        raise _first_problem(error, Spec, places) from None
    if spec.plugins:
        spec = spec.model_copy(
            update={"plugins": [str((folder / Path(each).expanduser()).absolute()) for each in spec.plugins]}
        )
    spec._places, spec._confinement = places, confinement
    with spec.blaming_lines():
        if confinement and spec.plugins:
            raise SpecError("plugins", "a restricted spec runs no code of its own. Ask the operator to install them")
        if confinement and spec.data and not spec.data.startswith(EXAMPLE) and not confinement.allows(Path(spec.data)):
            raise SpecError("data", OUTSIDE)
    return spec


def task_keys(spec: Spec, task: type[Task], tasks: Iterable[type[Task]]) -> Keys:
    """The spec's keys that belong to its task, checked against the task's `Keys`. `tasks` are all of them."""
    given, own = spec.model_extra or {}, list(task.Keys.model_fields)
    for key in (each for each in given if each not in own):
        if any(key in other.Keys.model_fields for other in tasks):
            raise SpecError(key, f"{task.name} does not take this key; it takes {', '.join(own)}")
        raise SpecError(key, f"unknown key. {suggestion(key, [*own, *Spec.model_fields])}")
    try:
        return task.Keys.model_validate(given)
    except ValidationError as error:
        raise _first_problem(error, task.Keys, spec._places) from None


def spec_schema(tasks: Iterable[type[Task]]) -> Json:
    """The JSON Schema of a spec, with the keys of these tasks."""
    schema: Json = Spec.model_json_schema() | {"additionalProperties": False}
    for task in tasks:
        own = task.Keys.model_json_schema()
        schema["$defs"] |= own.get("$defs", {})
        schema["properties"]["task"].setdefault("enum", []).append(task.name)
        for key, accepted in own["properties"].items():
            known = schema["properties"].setdefault(key, accepted)
            schema["properties"][key] = known if known == accepted else {"anyOf": [known, accepted]}
    return schema


def _anchor_paths(settings: dict[str, Any], folder: Path) -> None:
    """A setting that starts with ./ or ../ is a path from the spec."""
    for own in (each for each in settings.values() if isinstance(each, dict)):
        for name, value in own.items():
            if isinstance(value, str) and value.startswith(("./", "../")):
                own[name] = str((folder / value).resolve())


def _read(path: Path, places: dict[str, str]) -> dict[str, Any]:
    places[""] = str(path)
    try:
        if path.stat().st_size > MOST_BYTES:
            raise SpecError("", "a spec can be 1 MB at most; is this the data file?", str(path))
        content = path.read_bytes()
        _refuse_tangles(content, path)
        root = yaml.compose(content, yaml.SafeLoader)
    except OSError as error:
        raise SpecError("", f"cannot read the spec: {error.strerror}", str(path)) from None
    except yaml.MarkedYAMLError as error:
        raise SpecError("", f"not valid YAML: {error.problem}", _place(path, error.problem_mark)) from None
    except yaml.YAMLError:
        raise SpecError("", "not UTF-8 text; save the spec as UTF-8", str(path)) from None
    if not isinstance(root, yaml.MappingNode):
        raise SpecError("", "a spec is lines of `key: value`, such as `task: classification`", str(path))
    return _as_typed(root, "", path, places)


def _place(path: Path, mark: Any) -> str:
    return f"{path}, line {mark.line + 1}" if mark else str(path)


def _refuse_tangles(content: bytes, path: Path) -> None:
    """Measures depth and size, with every alias written out, before anything is built."""
    anchored: dict[str, tuple[int, int]] = {}
    entered: list[list[Any]] = []  # each open collection's anchor, the values before it, and its deepest level
    values = 0
    for event in yaml.parse(content, yaml.SafeLoader):
        size, height = isinstance(event, yaml.NodeEvent), 0
        if isinstance(event, yaml.CollectionStartEvent):
            entered.append([event.anchor, values, 0])
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, deepest = entered.pop()
            anchored[anchor] = values - before, deepest - len(entered)
        elif isinstance(event, yaml.AliasEvent):
            endless = any(event.anchor == anchor for anchor, _, _ in entered)
            size, height = (MOST_VALUES, 0) if endless else anchored.get(str(event.anchor), (1, 0))  # type: ignore[assignment]
        values += size
        for each in entered:
            each[2] = max(each[2], len(entered) + height)
        if len(entered) + height > MOST_DEPTH or values > MOST_VALUES:
            problem = (
                f"a spec can have {MOST_DEPTH} levels and {MOST_VALUES:,} values at most, with aliases written out"
            )
            raise SpecError("", problem, _place(path, event.start_mark))


def _as_typed(node: yaml.Node, key: str, path: Path, places: dict[str, str], listed: bool = False) -> Any:
    """Scalars stay text, so that a column called `no` or a label `01` is not YAML's to reinterpret."""
    if isinstance(node, yaml.SequenceNode):
        places |= {f"{key}[{number}]": _place(path, item.start_mark) for number, item in enumerate(node.value, 1)}
        return [_as_typed(item, key, path, places, listed=True) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        # Among names and codes NULL is text like any other.
        is_text = node.value and (listed or key.partition(".")[0] == "missing") and not key.startswith("settings")
        return None if node.tag.endswith(":null") and not is_text else node.value
    mapping = {}
    for name_node, value in node.value:
        if not isinstance(name_node, yaml.ScalarNode):
            raise SpecError(key, "a key must be a plain name", _place(path, name_node.start_mark))
        name = str(name_node.value)
        full, place = f"{key}.{name}".lstrip("."), _place(path, name_node.start_mark)
        if name in mapping:
            raise SpecError(full, f"this key is already set at {places[full]}", place)
        places[full] = place
        mapping[name] = _as_typed(value, full, path, places)
    return mapping


def _first_problem(error: ValidationError, model: type[Keys], places: dict[str, str]) -> SpecError:
    # A misspelt key also leaves the right one missing; the misspelling is the cause.
    detail = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    path = [part for part in detail["loc"] if isinstance(part, str)]
    key = ".".join(path)
    if detail["type"] == "extra_forbidden":
        schema = model.model_json_schema()
        own = [schema["$defs"][name] for name in re.findall(r"defs/(\w+)", str(schema["properties"].get(path[0])))]
        problem = f"unknown key. {suggestion(path[-1], [name for each in own for name in each['properties']])}"
    elif detail["type"] == "literal_error":
        valid = re.findall(r"'([^']+)'", detail["ctx"]["expected"])
        problem = f"'{detail['input']}' is not valid here. {suggestion(str(detail['input']), valid)}"
    elif detail["type"] == "missing":
        problem = "a value is required"
    elif detail["type"] == "value_error":
        problem = str(detail["ctx"]["error"])
    else:
        problem = f"{detail['msg'].replace('Input should', 'must')}, not {detail['input']!r}"
    return SpecError(key, problem, places.get(key) or places.get(path[0] if path else "") or places.get("", ""))
