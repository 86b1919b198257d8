"""The smallest and largest tables that are taken."""

from advisor.errors import DataError

FEWEST_ROWS, FEWEST_PATIENTS = 10, 5
MOST_TRAINING_ROWS, MOST_ROWS, MOST_COLUMNS, MOST_CELLS, MOST_BYTES = (
    200_000,
    2_000_000,
    50_000,
    50_000_000,
    500_000_000,
)
SHEET_ROWS = 2**20


def check_size(name: object, rows: int, columns: int, most_rows: int = MOST_ROWS, cells: int = 0) -> None:
    sizes = {
        "rows": (rows, most_rows),
        "columns": (columns, MOST_COLUMNS),
        "cells": (cells or rows * columns, MOST_CELLS),
    }
    for unit, (size, limit) in sizes.items():
        if size > limit:
            raise DataError(f"{name} has more than the limit of {limit:,} {unit}.")
