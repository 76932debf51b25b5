"""What the types of Parquet and Arrow become here."""

from typing import Any

import polars as pl


def json_values(cells: pl.Series) -> list[Any]:
    """Give the cells as JSON values. A type that JSON lacks, such as a date, becomes text."""
    dtype = cells.dtype
    if dtype == pl.Float32:
        return cells.cast(pl.String).cast(pl.Float64).to_list()
    if dtype.is_integer() or dtype in (pl.Float64, pl.String, pl.Boolean):
        return cells.to_list()
    if dtype == pl.Binary:
        return cells.bin.encode("hex").to_list()
    return [None if cell is None else str(cell) for cell in cells.to_list()]
