"""A column's cells as they were sent, for a reply that gives them back."""

from typing import TYPE_CHECKING, Any, TypeAlias

import orjson

from app.errors import InvalidError
from app.wording import quoted

if TYPE_CHECKING:
    import polars as pl

Sent: TypeAlias = "list[Any] | pl.Series"


def refuse_rounded(name: str, cells: Sent) -> None:
    """The JSON parser makes a float of a whole number past 64 bits, and so changes a long id."""
    if not isinstance(cells, list) or float not in map(type, cells):
        return
    if rows := [
        row for row, cell in enumerate(cells) if type(cell) is float and abs(cell) >= 2**63
    ]:
        raise InvalidError(
            "number_too_large",
            f"Column {quoted(name)} has numbers too long to give back exactly. Send such ids "
            "as text.",
            columns=[name],
            rows=rows,
        )


def as_values(cells: Sent) -> list[Any]:
    """Give the cells as JSON values. A type that JSON lacks, such as a date, becomes text."""
    if isinstance(cells, list):
        return cells
    from app.tables.columnar.cells import json_values  # loads polars

    return json_values(cells)


def as_series(name: str, cells: Sent) -> "pl.Series":
    """Give the cells as one typed column. JSON cells that fit no one type become text."""
    import polars as pl  # a JSON request does without it until now

    if not isinstance(cells, list):
        return cells.alias(name)
    types = set(map(type, cells)) - {type(None)}
    if types == {int, float} and all(cell is None or float(cell) == cell for cell in cells):
        return pl.Series(name, cells, pl.Float64)
    if types == {int} and all(cell is None or -(2**63) <= cell < 2**63 for cell in cells):
        return pl.Series(name, cells, pl.Int64)
    if types in ({float}, {bool}):
        return pl.Series(name, cells)
    texts = [
        cell if cell is None or isinstance(cell, str) else orjson.dumps(cell).decode()
        for cell in cells
    ]
    return pl.Series(name, texts, pl.String)
