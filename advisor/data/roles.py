"""Which column plays which part, as the spec says or, where it is silent, as is safe."""

from dataclasses import dataclass

from advisor.data.columns import PATIENT_NAME, Feature, infer_feature, reason_to_leave_out
from advisor.data.structure import Structure
from advisor.data.table import Table
from advisor.errors import DataError, SpecError, listing, suggestion
from advisor.plugin import Cells, Json, Measurement, Task
from advisor.registry import installed
from advisor.spec.model import Spec

_FEWEST_PATIENTS_TO_JUDGE = 8


@dataclass(frozen=True)
class Roles:
    outcomes: list[dict[str, str]]
    """For each outcome, the column that plays each of the task's roles."""
    features: list[Feature]
    inputs: dict[str, str]
    structure: Structure
    id: str | None
    columns: list[Json]
    """Every column's name, role and type, for display."""
    warnings: list[str]

    @property
    def group(self) -> str | None:
        return self.structure.group


def assign_roles(spec: Spec, task: type[Task], table: Table) -> Roles:
    role_of: dict[str, str] = {}

    def named(key: str, name: str) -> str:
        cells = table.find(name)
        if cells is None:
            raise SpecError(key, f"the data have no column '{name}'. {suggestion(name, table.columns)}")
        return cells.name

    def claim(key: str, names: list[str] | str | None) -> list[str]:
        claimed = [named(key, name) for name in ([names] if isinstance(names, str) else names or [])]
        for name in claimed:
            if name in role_of and not {key, role_of[name]} <= {"id", "group", "ignore"}:
                raise SpecError(key, f"column '{name}' is already named under `{role_of[name]}:`")
            role_of.setdefault(name, key)
        return claimed

    for role in task.roles:
        if not getattr(spec, role):
            raise SpecError(role, f"{task.name} needs this key, naming a column of the data")
    per_role = [claim(role, getattr(spec, role)) for role in task.roles]
    outcomes = [dict(zip(task.roles, names, strict=True)) for names in zip(*per_role, strict=True)]
    group, identifier = (next(iter(claim(key, getattr(spec, key))), None) for key in ("group", "id"))
    inputs = dict(zip(claim("inputs", list(spec.inputs)), _blocks(spec), strict=True))
    if issubclass(task, Measurement):
        table.require([*task.files, *([] if group else [task.group])])
        inputs, outcomes = {**task.files, task.truth: task.truth}, [{"truth": task.truth}]
        claim("inputs", [name for name in inputs if table.find(name)])
        group = group or claim("group", task.group)[0]
    claim("ignore", spec.ignore)
    listed = claim("features", spec.features)
    categorical = {named("categorical", name) for name in spec.categorical}

    def structural(key: str) -> str | None:
        """The column that the spec names for this or, beside files, the one of that very name."""
        own = table.find(key)
        if getattr(spec, key) or not (inputs and own) or own.name in role_of:
            return next(iter(claim(key, getattr(spec, key))), None)
        return claim(key, key)[0]

    order, session, separate = (structural(key) for key in ("slice", "session", "separate"))
    warnings: list[str] = []
    if group is None:
        suspects = [cells for name, cells in table.columns.items() if name == identifier or name not in listed]
        group = next((c.name for c in suspects if _repeats_patients(c, c.name == identifier, role_of)), None)
        if group:
            role_of[group] = "group"
            warnings.append(f"Column '{group}' names the same patient in several rows, so it is used as `group:`.")

    features, left_out = [], dict[str, str]()
    for name, cells in table.columns.items():
        if name in role_of and name not in listed:
            continue
        if name not in listed and (spec.features is not None or inputs):
            role_of[name] = "ignore"
            continue
        reason = reason_to_leave_out(cells)
        if reason and name not in listed and name not in categorical:
            left_out[name] = reason
        elif reason == "dates" and name not in categorical:
            raise SpecError("features", f"column '{name}' holds dates. Give a number instead, such as an age")
        else:
            features.append(infer_feature(cells, name in categorical, warnings))
    if left_out:
        described = listing((f"'{name}' ({reason})" for name, reason in left_out.items()), 8)
        warnings.append(f"Not used as features: {described}. `features:` overrides this.")
    if not features and not inputs:
        raise DataError(" ".join(["No column is left to predict from.", *warnings]))

    types = {feature.name: feature.type for feature in features}
    columns = [
        {
            "name": name,
            "role": "feature" if name in types else role_of.get(name, "ignore").replace("ignore", "ignored"),
            "type": types.get(name) or left_out.get(name) or _plain_type(cells),
            "missing": int((cells.keys() == "" if types.get(name) == "categorical" else cells.blank()).sum()),
        }
        for name, cells in table.columns.items()
    ]
    parts = list(table.columns[separate].labels().values()) if separate else []
    return Roles(
        outcomes, features, inputs, Structure(group, order, session, separate, parts), identifier, columns, warnings
    )


def _blocks(spec: Spec) -> list[str]:
    readable = sorted({entry.component.block for entry in installed().all("reader").values()})
    blocks = list(spec.inputs.values())
    for block in blocks:
        if block not in readable:
            hint = suggestion(block, readable) if readable else "No reader plugin is installed."
            raise SpecError("inputs", f"nothing reads '{block}'. {hint}")
        if blocks.count(block) > 1:
            raise SpecError("inputs", f"only one column can be the {block}")
    return blocks


def _repeats_patients(cells: Cells, is_id: bool, role_of: dict[str, str]) -> bool:
    if not is_id and (role_of.get(cells.name, "ignore") != "ignore" or not PATIENT_NAME.fullmatch(cells.name)):
        return False
    keys = cells.keys()
    keys = keys[keys != ""]
    return _FEWEST_PATIENTS_TO_JUDGE <= len(set(keys)) < len(keys)


def _plain_type(cells: Cells) -> str:
    return "numeric" if all(cells.blank() | (cells.readable_numbers() == cells.readable_numbers())) else "text"
