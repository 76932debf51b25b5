"""What the types of Parquet and Arrow become here."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from app import budget
from app.errors import InvalidError, shorten
from app.tables.columns import Column, Kind, NumberColumn
from app.tables.rules import Rules
from app.tables.text_column import Spelling, TextColumn
from app.wording import quoted

TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Binary, pl.Date, pl.Time)


def _unsupported(name: str, dtype: object) -> InvalidError:
    return InvalidError(
        "unsupported_column",
        f"Column {quoted(name)} has the type {shorten(str(dtype))}. Convert it to numbers or text.",
        columns=[name],
    )


def to_polars(name: str, cells: pa.ChunkedArray) -> pl.Series:
    """Hand a column to polars, first converting the types that polars lacks."""
    dtype = cells.type
    if isinstance(dtype, pa.UuidType):
        return pl.Series([cell and str(cell) for cell in cells.to_pylist()], dtype=pl.String)
    if isinstance(dtype, pa.BaseExtensionType):
        if dtype.extension_name == "arrow.bool8":
            return to_polars(name, cells.cast(dtype.storage_type).cast(pa.bool_()))
        return to_polars(name, cells.cast(dtype.storage_type))
    if pa.types.is_interval(dtype) or pa.types.is_run_end_encoded(dtype):
        raise _unsupported(name, dtype)
    if pa.types.is_decimal256(dtype):
        return pl.Series(cells.cast(pa.string())).cast(pl.Float64)
    if pa.types.is_timestamp(dtype) and dtype.tz and dtype.tz[0] in "+-":
        # polars knows zones only by name. This keeps the time that the zone's clocks showed.
        cells = pc.local_timestamp(cells)
    return pl.Series(cells)


class _CodeColumn(NumberColumn):
    """Numbers that the file declares to be the codes of categories."""

    def kind(self) -> Kind:
        return "categorical"


def as_column(name: str, cells: pl.Series, is_coded: bool, rules: Rules) -> Column:
    """Read a typed column. `is_coded` says that the file stores it as a dictionary of values."""
    dtype = cells.dtype
    if dtype == pl.Float32 or dtype.is_decimal():
        # By way of text, 13.99 stays 13.99, and so stays on its side of a bin's edge.
        cells = cells.cast(pl.String)
    if dtype.is_numeric() or dtype == pl.Null:
        values = cells.cast(pl.Float64).to_numpy()  # NaN is how pandas writes a missing number
        if len(infinite := np.isinf(values).nonzero()[0]):
            values = np.where(np.isinf(values), np.nan, values)
        return (_CodeColumn if is_coded else NumberColumn)(name, values, rules, infinite)
    if dtype == pl.Datetime:
        cells = cells.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    elif not isinstance(dtype, TEXT_TYPES):
        raise _unsupported(name, dtype.base_type())
    try:
        cells = cells.cast(pl.String)
    except pl.exceptions.ComputeError:  # bytes that are not text
        raise _unsupported(name, dtype) from None
    size = int(cells.str.len_bytes().cast(pl.Int64).sum())
    rules.limits.check("unpacked_bytes", size, "The file")
    budget.claim_bytes(size)
    make = _CodedTextColumn if is_coded else TextColumn
    return make(name, cells, Spelling(typed=True), rules)


class _CodedTextColumn(TextColumn):
    """Text that the file declares to be categories, even if it looks like numbers."""

    def kind(self) -> Kind:
        return "categorical"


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
