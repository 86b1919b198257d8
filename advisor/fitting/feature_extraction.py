"""Reducers that learn nothing. They run once for all rows, and every fold reuses their output."""

import json
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.columns import Feature
from advisor.data.encoding import Encoder
from advisor.plugin import Array, Arrays, Context, Json, Reducer

_CHUNKS, _FEWEST_ROWS, _MOST_ROWS = 8, 10, 200


def block_name(reducer: str, params: Json) -> str:
    return f"{reducer} {json.dumps(params, sort_keys=True)}"


def chunks_of(blocks: Blocks) -> list[Array]:
    """Row numbers in batches that keep each scan's slices together and in order."""
    rows = np.arange(len(blocks["table"]))
    stacks = rows if blocks.stack is None else blocks.stack
    order = np.lexsort((rows if blocks.order is None else blocks.order, stacks))
    starts = np.flatnonzero(np.diff(stacks[order], prepend=-1))
    size = np.clip(len(rows) // _CHUNKS, _FEWEST_ROWS, _MOST_ROWS)
    return np.split(order, starts[np.unique(starts // size, return_index=True)[1]][1:])


def extract(reducer: Reducer, params: Json, context: Context, blocks: Blocks, rows: Array) -> Array:
    stacks = rows if blocks.stack is None else blocks.stack[rows]
    given = {"stacks": stacks} if reducer.uses_neighbours else {}
    given |= {name: blocks[name][rows] for name in reducer.also_takes if name in blocks.arrays}
    return np.asarray(reducer.build(params, context).transform(blocks[reducer.takes][rows], **given))


def in_row_order(chunks: list[Array], outputs: list[Array]) -> Array:
    return np.concatenate(outputs)[np.argsort(np.concatenate(chunks))]


class Extracted:
    """Stands in a pipeline for such a reducer. Features for a table are imputed and scaled inside the fold."""

    def __init__(self, reducer: Reducer) -> None:
        self._name, self._is_table = reducer.name, reducer.gives == "table"
        self._state: Arrays = {}

    def fit(self, X: Array, y: Any) -> Self:
        if self._is_table:
            self._state = Encoder.fit(X, [Feature("", "numeric")] * X.shape[1]).state
        return self

    def transform(self, X: Array) -> Array:
        return Encoder(self._state).transform(X) if self._is_table else X

    def names(self, given: Sequence[str] | None) -> list[str]:
        """The names of its output's columns, given the reducer's own names if it has one for each feature."""
        numbered = [f"{self._name} {at + 1}" for at in range(len(self._state["numeric"]))]
        own = given if given and len(given) == len(numbered) else numbered
        return Encoder(self._state).names([Feature(name, "numeric") for name in own])

    def get_state(self) -> Arrays:
        return self._state

    def set_state(self, state: Arrays) -> None:
        self._state = state
