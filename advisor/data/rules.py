"""A spec's if-then rules. They derive features or raise flags, each row by itself, and learn nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from advisor.data.expressions import ExpressionError, parsed
from advisor.data.table import Table
from advisor.errors import SpecError, suggestion
from advisor.plugin import Array, Arrays, Cells
from advisor.spec.model import Rule


def _names_in(rule: Rule) -> list[str]:
    texts = rule.condition, rule.then, rule.otherwise
    return [name for text in texts if text is not None for name in parsed(text).columns]


def columns_read(rules: Sequence[Rule]) -> list[str]:
    """The user's own columns that these rules need."""
    derived = {rule.name.casefold() for rule in rules if rule.then is not None}
    named = (name for rule in rules for name in _names_in(rule))
    return list(dict.fromkeys(name for name in named if name.casefold() not in derived))


def rules_behind(rules: Sequence[Rule], features: Sequence[str]) -> list[Rule]:
    """The rules that these features come from, directly or through other rules."""
    needed = {name.casefold() for name in features}
    for rule in reversed(rules):
        if rule.then is not None and rule.name.casefold() in needed:
            needed |= {name.casefold() for name in _names_in(rule)}
    return [rule for rule in rules if rule.then is not None and rule.name.casefold() in needed]


def _check(rules: Sequence[Rule], table: Table) -> None:
    known = list(table.columns)
    for number, rule in enumerate(rules, 1):
        key = f"rules[{number}]"
        if rule.then is not None and table.find(rule.name):
            raise SpecError(key, f"the data already have a column '{rule.name}'; give the rule another name")
        try:
            names = _names_in(rule)
        except ExpressionError as error:
            raise SpecError(key, f"rule '{rule.name}' cannot be read: {error}") from None
        for name in names:
            if name.casefold() not in map(str.casefold, known):
                hint = "Put text in quotes, and a name with spaces in backticks."
                raise SpecError(key, f"the data have no column '{name}'. {suggestion(name, known)} {hint}")
        known += [rule.name] * (rule.then is not None)


def _apply(table: Table, rules: Sequence[Rule]) -> tuple[Table, list[Array]]:
    """Of several rules with one name the first that holds gives the value. An unknown condition leaves it unknown."""
    table, fired = replace(table, columns=dict(table.columns)), []
    undecided: Arrays = {}

    def value(text: str) -> Array:
        return parsed(text)(lambda name: table.require([name])[0], len(table))

    for rule in rules:
        truth = np.ones(len(table)) if rule.condition is None else value(rule.condition)
        holds = np.abs(truth) > 0
        if rule.then is not None:
            values = table.columns[rule.name].values if rule.name in undecided else np.full(len(table), np.nan)
            still_open = undecided.get(rule.name, True)
            holds = holds & still_open
            undecided[rule.name] = still_open & (truth == 0)
            values = np.where(holds, value(rule.then), values)
            if rule.otherwise is not None:
                values = np.where(undecided[rule.name], value(rule.otherwise), values)
            table.columns[rule.name] = Cells(rule.name, values, table.rows)
        fired.append(holds)
    return table, fired


def with_derived(table: Table, rules: Sequence[Rule], training: bool = False) -> Table:
    if training:
        _check(rules, table)
    return _apply(table, rules)[0] if rules else table


def fired_columns(table: Table, rules: Sequence[Rule]) -> tuple[Arrays, list[str]]:
    """For each row, the rules whose condition held and the flags that they raise; and warnings."""
    usable, known, warnings = [], {name.casefold() for name in table.columns}, []
    for rule in rules:
        named = _names_in(rule)
        if absent := [name for name in named if name.casefold() not in known]:
            warnings.append(f"Rule '{rule.name}' was not checked: the data lack the column '{absent[0]}'.")
        else:
            usable.append(rule)
            known |= {rule.name.casefold()} if rule.then is not None else set()
    fired = [pair for pair in zip(usable, _apply(table, usable)[1], strict=True) if pair[0].condition is not None]

    def joined(texts: list[tuple[str, Array]]) -> Array:
        lines = ["; ".join(dict.fromkeys(text for text, rows in texts if rows[row])) for row in range(len(table))]
        return np.array(lines, dtype=object)

    columns = {}
    if any(rule.condition for rule in rules):
        columns["rules"] = joined([(rule.name, rows) for rule, rows in fired])
    if any(rule.flag for rule in rules):
        columns["flags"] = joined([(rule.flag, rows) for rule, rows in fired if rule.flag])
    return columns, warnings
