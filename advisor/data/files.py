"""Columns of file paths, read through reader plugins into blocks. Each file is decoded once."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from advisor.data.blocks import Blocks
from advisor.data.table import Table, read_table
from advisor.data.traits import Trait, traits_of
from advisor.errors import DataError, private
from advisor.plugin import Array, Arrays, Cells, Item, Json, Reader
from advisor.registry import Registry
from advisor.spec.confinement import OUTSIDE


def read_blocks(
    inputs: Mapping[str, str],
    table: Table,
    registry: Registry,
    layouts: Json | None = None,
    window: tuple[float, float] | None = None,
    optional: str | None = None,
) -> tuple[Arrays, Json, list[Trait]]:
    """Each block; the layouts, which are those given or those that these files suggest; and, in training, the traits.

    A block is one array if its rows' arrays share a shape, else an object array. The `optional` column may be absent
    or have empty cells, which give None.
    """
    blocks, traits, is_training, layouts = {}, list[Trait](), layouts is None, dict(layouts or {})
    for name, block in inputs.items():
        if name == optional and table.find(name) is None:
            blocks[block] = np.full(len(table), None)
            continue
        (cells,) = table.require([name])
        if name != optional:
            cells.refuse(cells.texts() == "", "names no file")
        readers = readers_of(block, registry)
        if not readers:
            raise DataError(f"Column '{name}' needs a plugin that reads {block} files, and none is installed.")
        items = _each_file(cells, partial(_read, readers, table))
        if block not in layouts:
            layouts[block] = readers[0].layout(list(items.values()), window) if items else {}
        origins = {file: item.origin for file, item in items.items()}
        conformed = _each_file(cells, partial(_conform, readers[0], items, layouts[block]))
        blocks[block] = gathered([conformed.get(text) for text in cells.texts()])
        if is_training and name != optional:
            traits += traits_of(readers[0], cells, origins, conformed)
    return blocks, layouts, traits


def readers_of(block: str, registry: Registry) -> list[Reader]:
    return [entry.component for entry in registry.all("reader").values() if entry.component.block == block]


def _each_file(cells: Cells, action: Callable[[str], Any]) -> dict[str, Any]:
    done = {}
    for row, name in zip(cells.rows, cells.texts(), strict=True):
        if name and name not in done:
            try:
                done[name] = action(name)
            except Exception as error:
                cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error).rstrip(".")
                problem = f"cannot read '{private(name)}': {private(cause)}"
                raise DataError(f"Column '{cells.name}', row {row}: {problem}.") from error
    return done


def _read(readers: list[Reader], table: Table, name: str) -> Item:
    path = table.folder / name.replace("\\", "/")
    if table.confinement and not table.confinement.allows(path):
        raise ValueError(OUTSIDE)
    return read_file(readers, path)


def read_file(readers: list[Reader], path: Path) -> Item:
    """With the reader whose suffix fits best."""
    path.stat()
    name = path.name
    takers = [(len(suffix), each) for each in readers for suffix in each.suffixes if name.lower().endswith(suffix)]
    if not takers:
        raise ValueError(f"no installed {readers[0].block} reader takes this kind of file")
    reader = max(takers, key=lambda taker: taker[0])[1]
    item = reader.read(read_table(path).columns if reader.tabular else path)
    return item if isinstance(item, Item) else Item(item)


def _conform(reader: Reader, items: dict[str, Item], layout: Json, name: str) -> Any:
    return reader.conform(items.pop(name), layout)


def gathered(rows: list[Any]) -> Array:
    """A block: one array if the rows' arrays share a shape, else an object array."""
    if all(isinstance(row, np.ndarray) and row.shape == rows[0].shape for row in rows):
        return np.array(rows)
    block = np.empty(len(rows), dtype=object)
    for position, row in enumerate(rows):
        block[position] = row
    return block


def values_of(block: Array) -> list[Array]:
    """The arrays in a block, whatever form it has."""
    return [row.values if isinstance(row, Item) else row for row in block if row is not None]


def row_digests(blocks: Blocks, names: Iterable[str]) -> list[bytes]:
    """A digest of each row's files, over those of the named blocks that every row has."""
    complete = [files for name in names if len(files := values_of(blocks[name])) == len(blocks[name])]
    return [hashlib.sha1(b"".join(each.tobytes() for each in files)).digest() for files in zip(*complete, strict=True)]
