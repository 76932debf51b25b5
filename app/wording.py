"""Pieces of the sentences in errors and warnings, which stay short however large the table is."""

from collections.abc import Iterable, Sequence
from itertools import islice

from app.errors import MAX_LISTED, shorten
from app.schemas.base import Notice


def quoted(name: str) -> str:
    return f"'{shorten(name)}'"


def listing(items: Sequence[str], limit: int = MAX_LISTED) -> str:
    """Such as "a, b and 3 more"."""
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest


def names(items: Sequence[str], limit: int = MAX_LISTED) -> str:
    return listing([quoted(item) for item in items], limit)


def amount(value: float) -> str:
    """A count, which weights may have made fractional."""
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def counted(value: float, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{amount(value)} {noun}{'' if value == 1 else 's'}"


def notice(
    code: str, message: str, *, columns: Iterable[str] = (), rows: Iterable[int] = ()
) -> Notice:
    result: Notice = {"code": code, "message": message}
    if listed_columns := [shorten(name) for name in islice(columns, MAX_LISTED)]:
        result["columns"] = listed_columns
    if listed_rows := [int(row) for row in islice(rows, MAX_LISTED)]:
        result["rows"] = listed_rows
    return result
