"""A table from Parquet or Arrow, read one column at a time."""

from collections.abc import Callable
from typing import IO

import numpy as np
import polars as pl

from app import budget
from app.errors import InvalidError, shorten
from app.limits import Limits
from app.schemas.table import FileOptions
from app.tables.columnar.unpacked_size import Unpacked, measure_arrow, measure_parquet
from app.tables.columns import Column, NumberColumn
from app.tables.damage import reading
from app.tables.rules import Rules
from app.tables.table import Source, Table
from app.tables.text_column import Spelling, TextColumn

# Below this, one read of the whole file is quicker, and its memory does not matter.
SMALL_BYTES = 16 << 20
TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Binary, pl.Date, pl.Time)


def read_parquet(file: IO[bytes], options: FileOptions, limits: Limits) -> Table:
    """Read a Parquet file."""
    with reading("Parquet"):
        return _table("Parquet", file, measure_parquet(file), pl.scan_parquet, options, limits)


def read_arrow(file: IO[bytes], options: FileOptions, limits: Limits) -> Table:
    """Read an Arrow IPC file, which is also called Feather."""
    with reading("Arrow"):
        return _table("Arrow", file, measure_arrow(file, False), pl.scan_ipc, options, limits)


def read_arrow_stream(file: IO[bytes], options: FileOptions, limits: Limits) -> Table:
    """Read an Arrow IPC stream. It has no index, so it is read whole."""

    def scan(source: IO[bytes]) -> pl.LazyFrame:
        return pl.read_ipc_stream(source).lazy()

    with reading("Arrow"):
        return _table("Arrow", file, measure_arrow(file, True), scan, options, limits)


def _table(
    kind: str,
    file: IO[bytes],
    unpacked: Unpacked,
    scan: Callable[[IO[bytes]], pl.LazyFrame],
    options: FileOptions,
    limits: Limits,
) -> Table:
    limits.check_shape(unpacked.rows, unpacked.columns)
    limits.check("cells", unpacked.values)
    limits.check("unpacked_bytes", unpacked.size, "The file")
    budget.claim_bytes(unpacked.size)
    budget.claim("read", unpacked.rows, 1)
    file.seek(0)
    frame = scan(file)
    schema = frame.collect_schema()
    names = schema.names()
    small = max(unpacked.size, 8 * unpacked.values) < SMALL_BYTES
    if small:
        whole = frame.collect()

    def sent(position: int) -> pl.Series:
        with reading(kind):
            if small:
                cells = whole.to_series(position)
            else:
                cells = frame.select(pl.nth(position)).collect().to_series()
            if len(cells) != unpacked.rows:
                raise ValueError("the metadata and the data disagree")
            return cells

    def load(position: int, rules: Rules) -> Column:
        with reading(kind):
            return _column(names[position], sent(position), rules, limits)

    return Table(Source(names, unpacked.rows, load, sent), Rules.of(options))


def _column(name: str, cells: pl.Series, rules: Rules, limits: Limits) -> Column:
    dtype = cells.dtype
    if dtype == pl.Float32 or dtype.is_decimal():
        # By way of text, 13.99 stays 13.99, and so stays on its side of a bin's edge.
        cells = cells.cast(pl.String)
    if dtype.is_numeric() or dtype == pl.Null:
        values = cells.cast(pl.Float64).to_numpy()  # NaN is how pandas writes a missing number
        if len(infinite := np.isinf(values).nonzero()[0]):
            values = np.where(np.isinf(values), np.nan, values)
        return NumberColumn(name, values, rules, infinite)
    if dtype == pl.Datetime:
        cells = cells.dt.to_string("%F %T%.f").str.strip_suffix(" 00:00:00")
    elif not isinstance(dtype, TEXT_TYPES):
        raise InvalidError(
            "unsupported_column",
            f"Column '{shorten(name)}' has the type {dtype.base_type()}. Convert it to numbers "
            "or text.",
            columns=[name],
        )
    cells = cells.cast(pl.String)
    # A dictionary stores a long text once, however many rows repeat it.
    size = int(cells.str.len_bytes().cast(pl.Int64).sum())
    limits.check("unpacked_bytes", size, "The file")
    budget.claim_bytes(size)
    return TextColumn(name, cells, Spelling(typed=True), rules)
