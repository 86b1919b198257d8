"""Columns of file paths, read through reader plugins into blocks."""

from collections.abc import Mapping

import numpy as np

from advisor.data.table import Table
from advisor.errors import DataError
from advisor.plugin import Arrays
from advisor.registry import installed


def read_blocks(inputs: Mapping[str, str], table: Table) -> Arrays:
    """For each block, an object array that holds one array a row."""
    blocks = {}
    for cells, block in zip(table.require(inputs), inputs.values(), strict=True):
        readers = [entry.component for entry in installed().all("reader").values() if entry.component.block == block]
        blocks[block] = np.empty(len(table), dtype=object)
        for position, (row, name) in enumerate(zip(cells.rows, cells.texts(), strict=True)):
            place = f"Column '{cells.name}', row {row}"
            reader = next((each for each in readers if name.lower().endswith(tuple(each.suffixes))), None)
            if reader is None:
                raise DataError(f"{place}: no installed {block} reader takes '{name}'.")
            try:
                blocks[block][position] = reader.read(table.folder / name)
            except Exception as error:
                raise DataError(f"{place}: cannot read '{name}': {error}") from error
    return blocks
