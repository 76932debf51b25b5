"""A table as a CSV or a Parquet file."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any

import polars as pl

from app.errors import InvalidError
from app.wording import quoted

# What a spreadsheet runs when a cell starts with it, in ordinary and in full-width characters.
_FORMULA = r"^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]\s*\S"
_NUMBER = r"^\s*[+-][0-9.,]+([eE][+-]?[0-9]+)?\s*$"


def frame_of(columns: Mapping[str, list[Any]]) -> pl.DataFrame:
    """A column is of whole numbers only if all its cells are."""
    return pl.DataFrame(dict(columns), strict=False)


def write_parquet(frame: pl.DataFrame, metadata: Mapping[str, str]) -> bytes:
    file = BytesIO()
    frame.write_parquet(file, metadata=dict(metadata))
    return file.getvalue()


def write_csv(frame: pl.DataFrame) -> bytes:
    """Write UTF-8. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    file = BytesIO()
    # The header is written as a row, since two names could become equal.
    header = _without_formulas(pl.Series(frame.columns, dtype=pl.String))
    header.to_frame().transpose().write_csv(file, include_header=False)
    frame.with_columns(map(_for_csv, frame)).write_csv(file, include_header=False)
    return file.getvalue()


def _for_csv(cells: pl.Series) -> pl.Series:
    dtype = cells.dtype
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return _without_formulas(cells.cast(pl.String))
    if dtype.is_nested() or dtype in (pl.Binary, pl.Duration):
        raise InvalidError(
            "unsupported_column",
            f"Column {quoted(cells.name)} has the type {dtype.base_type()}, which a CSV cannot "
            "hold. Take it out of `keep`, or ask for Parquet.",
            columns=[cells.name],
        )
    return cells


def _without_formulas(texts: pl.Series) -> pl.Series:
    is_formula = texts.str.contains(_FORMULA)
    if not is_formula.any():
        return texts
    return texts.zip_with(~is_formula | texts.str.contains(_NUMBER), "'" + texts)
