"""A model's graph, from its inputs to the columns of `predict`, recorded by running `predict`'s own code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.columns import POOLED
from advisor.data.input_record import ABSENT, FAR, UNSEEN
from advisor.data.rules import with_derived
from advisor.data.table import Table
from advisor.errors import DataError, InputError, listing
from advisor.exporting.inputs import Input, imagined, inputs_of
from advisor.plugin import Array, Cells, Tensor, label_key, lookup
from advisor.plugin.cells import MISSING_LABEL, MISSING_NUMBER, parse_number
from advisor.plugin.tracing import ROWS, Graph, UntraceableError
from advisor.runs.model import Model
from advisor.runs.predicting import own_columns, prefixed

_MOST_INPUTS = 10_000


@dataclass(frozen=True)
class Traced:
    graph: Graph
    inputs: list[Input]
    outputs: dict[str, Tensor]
    """Each of shape (rows, 1)."""


def _spellings(labels: Sequence[str]) -> list[str]:
    """ONNX cannot fold case or spaces, so the usual spellings are listed."""
    cased = [own for each in labels for own in (each, each.lower(), each.upper(), each.title(), each.capitalize())]
    cased += [f"{each}.0" for each in labels if each.lstrip("-").isdigit()]
    return list(dict.fromkeys([*cased, *(own for each in cased for own in (f" {each}", f"{each} "))]))


@dataclass(frozen=True, eq=False)
class _Text(Cells):
    """A text input. Whatever is asked of it is looked up in a table of the known spellings."""

    known: Sequence[str] = ()
    gaps: Sequence[str] = ()

    def mapped(self, function: Callable[[Cells], Array], otherwise: float, *more: str) -> Any:
        texts: Any = self.values
        spelled = np.array(
            _spellings([*self.known, *more, *self.gaps, *sorted(MISSING_LABEL | MISSING_NUMBER)]), object
        )
        meant = np.where(np.isin(list(map(label_key, spelled)), list(map(label_key, self.gaps))), "", spelled)
        place = {text: at for at, text in enumerate(spelled.tolist())}
        index = texts.graph.add(
            "LabelEncoder",
            texts.name,
            keys_strings=list(place),
            values_int64s=list(place.values()),
            default_int64=len(place),
        )
        example = np.array([place.get(text, len(place)) for text in texts.example])
        found = function(Cells(self.name, meant, np.arange(len(meant))))
        return lookup(np.append(found, np.array(otherwise, found.dtype)), texts.apply("Cast", example, index, to=11))

    def keys(self) -> Any:
        return _Keys(self)

    def blank(self) -> Array:
        return self.mapped(Cells.blank, False)

    def readable_numbers(self, decimal: str | None = None) -> Array:
        return self.mapped(Cells.readable_numbers, np.nan)

    def numbers(self) -> Array:
        return self.readable_numbers()


@dataclass(frozen=True, eq=False)
class _Keys:
    text: _Text

    def __eq__(self, key: Any) -> Any:
        return self.text.mapped(lambda cells: cells.keys() == key, False, key)


def _cells(graph: Graph, column: Input, example: Array) -> Cells:
    values, rows = Tensor(graph, column.name, example[:, None])[:, 0], np.arange(ROWS)
    if column.is_text:
        return _Text(column.name, values, rows, known=column.feature.levels, gaps=column.codes)
    for number in filter(
        lambda each: each is not None, (parse_number(code, "," if "," in code else ".") for code in column.codes)
    ):
        values = np.where(values == number, np.nan, values)
    return Cells(column.name, values, rows)


def _warning(inputs: list[Input], table: Table) -> Any:
    """The first reason for doubt in each row, or empty text."""
    numeric, doubts, texts = [each for each in inputs if not each.is_text], [], []
    if numeric:
        values = np.column_stack([table.columns[each.name].values for each in numeric])
        low, high = np.transpose([each.limits for each in numeric])
        doubts += [(values < low) | (values > high), np.isnan(values) & np.array([e.feature.complete for e in numeric])]
        texts += [f"'{each.name}' {why}" for why in (FAR, ABSENT) for each in numeric]
    for each in (each for each in inputs if each.is_text):
        cells: Any = table.columns[each.name]
        unknown, empty = np.isnan(cells.mapped(each.feature.positions, np.nan)), cells.blank()
        doubts += [unknown & ~empty, unknown & empty & each.feature.complete]
        texts += [f"'{each.name}' {why}" for why in (UNSEEN, ABSENT)]
    found = np.column_stack(doubts)
    return lookup(np.array([*texts, ""], object), np.where(found.any(axis=1), found.argmax(axis=1), len(texts)))


def _blocks(model: Model, table: Table) -> Blocks:
    def encoded(feature: Any) -> Any:
        cells: Any = table.require([feature.name])[0]
        other = feature.levels.index(POOLED) if POOLED in feature.levels else np.nan
        return cells.mapped(feature.encode, other) if feature.type == "categorical" else cells.values

    part = encoded(inputs_of(model)[-1].feature) if model.structure.separate else None
    # A row of an unknown part gets no prediction.
    return Blocks({"table": np.column_stack(list(map(encoded, model.features)))}, part=part)


def trace(model: Model, choice: str, intervals: bool = False) -> Traced:
    """`intervals` adds them wherever the model has halves, even if `predict` was not asked for them."""
    if model.description["inputs"]:
        raise InputError("Only a model of table columns can be exported, and this one reads files.")
    graph, inputs, outputs = Graph(), inputs_of(model), dict[str, Any]()
    if len(inputs) > _MOST_INPUTS:
        raise InputError(
            f"An export takes up to {_MOST_INPUTS:,} columns. Set `max_features:`, and run the spec again."
        )
    example = imagined(model, ROWS, 0)
    columns = {
        each.name: _cells(graph, each, example[each.name].to_numpy(object if each.is_text else float))
        for each in inputs
    }
    table = Table(columns, Path())
    try:
        blocks = _blocks(model, with_derived(table, model.deriving))
    except (DataError, UntraceableError, TypeError) as error:
        raise InputError(f"Its rules cannot be exported: {str(error).rstrip('.')}.") from None
    for outcome in model.outcomes:
        try:
            predictions, extra = outcome.predict(blocks, choice)
            own = own_columns(
                outcome, blocks, choice, predictions, intervals or outcome.description.get("intervals", False)
            )
        except (TypeError, AttributeError, ValueError) as error:
            families = listing({outcome.recipe(number)[0].family for number in outcome.numbers(choice)})
            raise InputError(
                f"The {choice} model ({families}) cannot be exported: {error}. A plugin's estimator may need "
                "`for_export`; see docs/plugin-api.md. Or try --model linear."
            ) from error
        if blocks.part is not None:
            own = {k: np.where(np.isnan(blocks.part), np.nan, v) if v.dtype.kind == "f" else v for k, v in own.items()}
        outputs |= prefixed(own | extra, outcome.description["name"], len(model.outcomes))
    shaped: dict[str, Any] = {
        name: each[:, None] for name, each in (outputs | {"warning": _warning(inputs, table)}).items()
    }
    return Traced(graph.behind([each.name for each in shaped.values()]), inputs, shaped)
