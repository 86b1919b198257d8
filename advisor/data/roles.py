"""Which column plays which part, as the spec says or, where it is silent, as is safe."""

from dataclasses import dataclass, replace

from advisor.data.columns import Feature, infer_feature
from advisor.data.non_features import DATES, FREE_TEXT, IDENTIFIER, bookkeeping, reason_to_leave_out
from advisor.data.repeats import patient_column
from advisor.data.rules import columns_read
from advisor.data.structure import Structure
from advisor.data.table import Table
from advisor.errors import DataError, SpecError, listing
from advisor.plugin import Cells, Keys
from advisor.results.screen import ColumnRole
from advisor.spec.model import Spec


@dataclass(frozen=True, kw_only=True)
class Roles:
    outcomes: list[dict[str, list[str]]]
    """For each outcome, the column that plays each of the task's roles, or the two dates that do."""
    features: list[Feature]
    inputs: dict[str, str]
    structure: Structure
    id: str | None
    columns: list[ColumnRole]
    """Every column's name, role and type, for display."""
    warnings: list[str]
    listed: list[str]
    """The features that the spec asks for by name."""
    categorical: set[str]
    trusted: set[str]
    """The columns that the spec tells the guards to leave alone."""

    @property
    def row_name(self) -> str | None:
        """What names a row in predictions: the `id`, or else the first column that was left out as an identifier."""
        found = (each.name for each in self.columns if each.type in (IDENTIFIER, FREE_TEXT))
        return self.id or next(found, None)

    def warned(self, *warnings: str) -> "Roles":
        return replace(self, warnings=[*self.warnings, *warnings])

    def without(self, reasons: dict[str, str]) -> "Roles":
        columns = [
            each.model_copy(update={"role": "ignored", "type": reasons[each.name]}) if each.name in reasons else each
            for each in self.columns
        ]
        return replace(self, features=[each for each in self.features if each.name not in reasons], columns=columns)

    @property
    def group(self) -> str | None:
        return self.structure.group


def assign_roles(spec: Spec, keys: Keys, table: Table) -> Roles:
    """Each column's role, given the spec and the task's own `keys`. Raises if they name a column wrongly."""
    role_of: dict[str, str] = {}

    def named(key: str, name: str) -> str:
        return table.named_by(key, name).name

    def claim(key: str, names: list[str] | str | None) -> list[str]:
        claimed = [named(key, name) for name in ([names] if isinstance(names, str) else names or [])]
        for name in claimed:
            if name in role_of and not {key, role_of[name]} <= {"id", "group", "ignore"}:
                raise SpecError(key, f"column '{name}' is already named under `{role_of[name]}:`")
            role_of.setdefault(name, key)
        return claimed

    if lacking := [role for role in keys.roles() if not getattr(keys, role)]:
        raise SpecError(lacking[0], f"{spec.task} needs this key, naming a column of the data")
    outcome = {role: claim(role, getattr(keys, role)) for role in keys.roles()}
    outcome |= {role: claim(role, own) for role in keys.optional_roles() if (own := getattr(keys, role))}
    outcomes = [outcome | {"target": [name]} for name in outcome.get("target", ())] or [outcome]
    outcome_columns = list(role_of)
    group, identifier = (next(iter(claim(key, getattr(spec, key))), None) for key in ("group", "id"))
    inputs = dict(zip(claim("inputs", list(spec.inputs)), spec.inputs.values(), strict=True))
    claim("ignore", spec.ignore)
    listed = claim("features", spec.features)
    scores, design = spec.baseline and spec.baseline.score, spec.design_column
    for key, names in (("baseline", scores or []), ("validation", [design] if design else [])):
        role_of |= {name: key for name in (named(key, each) for each in names) if name not in role_of}
    _refuse_outcome_as_input(spec, table, outcome_columns)
    derived = {rule.name for rule in spec.rules if rule.then is not None}
    categorical = {named("categorical", name) for name in spec.categorical}
    for name in (name for each in spec.missing if isinstance(each, dict) for name in each):
        named("missing", name)
    for key in ("labels", "units"):
        for name in getattr(spec, key):
            named(key, name)

    def structural(key: str) -> str | None:
        """The column that the spec names for this or, beside files, the one of that very name."""
        own = table.find(key)
        if getattr(spec, key) or not (inputs and own) or own.name in role_of:
            return next(iter(claim(key, getattr(spec, key))), None)
        return claim(key, key)[0]

    order, session, separate = (structural(key) for key in ("slice", "session", "separate"))
    warnings: list[str] = []
    if group is None:
        suspects = [
            cells
            for name, cells in table.columns.items()
            if name == identifier or (role_of.get(name, "ignore") == "ignore" and name not in {*derived, *categorical})
        ]
        if group := patient_column(table, suspects, identifier, outcome_columns):
            role_of[group] = "group"
            warnings.append(
                f"Column '{group}' seems to name the same patient in several rows, so it is used as `group:`. "
                "If it does not, list it under `features:` or `categorical:`."
            )

    features, left_out, added = [], dict[str, str](), bookkeeping(table)
    for name, cells in table.columns.items():
        if name in role_of and name not in listed:
            continue
        if name in derived:
            features.append(Feature(name, "numeric", complete=not cells.blank().any()))
            continue
        if name not in listed and (spec.features is not None or inputs):
            role_of[name] = "ignore"
            continue
        reason = added.get(name) or reason_to_leave_out(cells, table)
        if reason and name not in listed and name not in categorical:
            left_out[name] = reason
        elif reason == DATES and name not in categorical:
            raise SpecError("features", f"column '{name}' holds dates. Give a number instead, such as an age")
        else:
            features.append(infer_feature(cells, name in categorical, warnings))
    if left_out:
        warnings.append(f"Not used as features: {described(left_out)}. `features:` overrides this.")
    if not features and not inputs:
        raise DataError(" ".join(["No column is left to predict from.", *warnings]))

    types = {feature.name: feature.type for feature in features}
    columns = [
        ColumnRole(
            name=name,
            role="feature" if name in types else role_of.get(name, "ignore").replace("ignore", "ignored"),
            type=types.get(name) or left_out.get(name) or _plain_type(cells),
            missing=int((cells.keys() == "" if types.get(name) == "categorical" else cells.blank()).sum()),
        )
        for name, cells in table.columns.items()
    ]
    parts = list(table.columns[separate].labels().values()) if separate else []
    return Roles(
        outcomes=outcomes,
        features=features,
        inputs=inputs,
        structure=Structure(group, order, session, separate, parts),
        id=identifier,
        columns=columns,
        warnings=warnings,
        listed=listed,
        categorical=categorical,
        trusted={named("trusted", name) for name in spec.trusted},
    )


def described(reasons: dict[str, str]) -> str:
    """Columns with the reason that each is left out, the first few of every reason."""
    if len(reasons) <= 8:
        return ", ".join(f"'{name}' ({reason})" for name, reason in reasons.items())
    names: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names.setdefault(reason, []).append(f"'{name}'")
    return "; ".join(f"{listing(own, 8)} ({reason})" for reason, own in names.items())


def _refuse_outcome_as_input(spec: Spec, table: Table, outcome_columns: list[str]) -> None:
    baseline = spec.baseline and (spec.baseline.columns or spec.baseline.score)
    inputs = {"rules": columns_read(spec.rules), "baseline": baseline or [], "subgroups": spec.subgroups or []}
    for key, names in inputs.items():
        for name in names:
            if table.named_by(key, name).name in outcome_columns:
                raise SpecError(key, f"'{name}' is part of the outcome, which is not known when a prediction is made")


def _plain_type(cells: Cells) -> str:
    return "numeric" if all(cells.blank() | (cells.readable_numbers() == cells.readable_numbers())) else "text"
