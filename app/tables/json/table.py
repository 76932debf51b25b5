"""A table from parsed JSON: an object of columns or an array of records."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import numpy as np

from app.errors import InvalidError
from app.limits import Limits
from app.schemas.table import NO_FILE_OPTIONS, FileOptions
from app.tables.columns import Column, Floats, NumberColumn
from app.tables.json.column import JsonColumn
from app.tables.json.packed import FEW_CELLS, NUMBER_TYPES, PackedCells, as_floats
from app.tables.rules import Rules
from app.tables.table import Contents, Table
from app.wording import quoted

DEFAULT_LIMITS = Limits()
SEPARATORS = str.maketrans("", "", " \t\u00a0\ufeff_-.")
PANDAS_HINT = (
    ' From pandas, send `df.to_dict("list")` or the array of `df.to_json(orient="records")`.'
)
# What pandas writes with orient="split" and with orient="table".
PANDAS_KEYS = ({"columns", "index", "data"}, {"columns", "data"}, {"schema", "data"})


class RecordColumns(dict[str, PackedCells]):
    """The columns of a large array of records, gathered as it was parsed."""


def from_json(
    data: Any, options: FileOptions = NO_FILE_OPTIONS, limits: Limits = DEFAULT_LIMITS
) -> Table:
    """Check the shape of `data`. Its cells are checked when their column is used."""
    if isinstance(data, dict):
        names, row_count = list(data), _column_length(data)
    elif isinstance(data, list):
        names, row_count = _record_names(data), len(data)
    else:
        hint = " It is JSON inside a string: send it unquoted." if isinstance(data, str) else ""
        raise InvalidError(
            "invalid_table", f"`data` must be an object of columns or an array of records.{hint}"
        )
    limits.check_shape(row_count, len(names))
    # One record cannot disagree with itself.
    is_records = row_count > 1 and isinstance(data, (list, RecordColumns))
    spellings = _other_spellings(names) if is_records else {}

    def sent(position: int) -> list[Any]:
        name = names[position]
        cells = data[name] if isinstance(data, dict) else _record_cells(data, name)
        return cells.values() if isinstance(cells, PackedCells) else cells

    def load(position: int, rules: Rules) -> Column:
        name = names[position]
        for other in spellings.get(position, ()):
            _refuse_misspelt_key(name, sent(position), names[other], sent(other))
        cells = data[name] if isinstance(data, dict) else _record_cells(data, name)
        numbers = cells.floats() if isinstance(cells, PackedCells) else as_floats(cells)
        if numbers is not None:
            return NumberColumn(name, numbers, rules)
        return JsonColumn(name, cells.values() if isinstance(cells, PackedCells) else cells, rules)

    plain_numbers = partial(_plain_numbers, data) if row_count <= FEW_CELLS else None
    return Table(
        Contents(names, row_count, load, sent, None, plain_numbers), Rules.of(options, limits)
    )


def _plain_numbers(data: Any, names: Sequence[str]) -> Floats | None:
    if isinstance(data, list):
        cells = [record.get(name) for name in names for record in data]
    elif all(type(data.get(name)) is list for name in names):
        cells = [cell for name in names for cell in data[name]]
    else:
        return None
    if not cells or not NUMBER_TYPES.issuperset(map(type, cells)):
        return None
    return np.array(cells, np.float64).reshape(len(names), -1)


def _other_spellings(names: list[str]) -> dict[int, list[int]]:
    """By position, the keys that are the same but for letter case, spaces and separators."""
    groups: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        groups.setdefault(name.casefold().translate(SEPARATORS), []).append(position)
    return {position: group for group in groups.values() if len(group) > 1 for position in group}


def _refuse_misspelt_key(name: str, cells: list[Any], other: str, other_cells: list[Any]) -> None:
    """A record that spells a key in another way would count as missing the value."""
    pairs = list(zip(cells, other_cells, strict=True))
    rows = [row for row, (own, theirs) in enumerate(pairs) if own is None and theirs is not None]
    # Keys that any record holds together are different columns.
    if rows and all(own is None or theirs is None for own, theirs in pairs):
        raise InvalidError(
            "inconsistent_keys",
            f"Some records have {quoted(other)} where others have {quoted(name)}. Spell the "
            "key in the same way in every record.",
            columns=[name, other],
            rows=rows,
        )


def _column_length(columns: dict[str, Any]) -> int:
    if "data" in columns and columns.keys() in PANDAS_KEYS:
        raise InvalidError("invalid_table", f"`data` is not an object of columns.{PANDAS_HINT}")
    if scalars := [
        name for name, cells in columns.items() if type(cells) not in (list, PackedCells)
    ]:
        hint = " To send one row as a record, put it in an array: [{...}]."
        if isinstance(columns[scalars[0]], dict):
            hint = PANDAS_HINT
        raise InvalidError(
            "invalid_table",
            f"Column {quoted(scalars[0])} must be an array of cells.{hint}",
            columns=scalars,
        )
    lengths = list(map(len, columns.values()))
    if len(set(lengths)) > 1:
        usual = Counter(lengths).most_common(1)[0][0]
        ragged = [name for name, cells in columns.items() if len(cells) != usual]
        raise InvalidError(
            "ragged_columns",
            f"Column {quoted(ragged[0])} has {len(columns[ragged[0]]):,} cells, but "
            f"{quoted(list(columns)[lengths.index(usual)])} has {usual:,}. Give every column "
            "one cell per row, with null where it is missing.",
            columns=ragged,
        )
    return lengths[0] if lengths else 0


def _record_names(records: list[Any], first_row: int = 0) -> list[str]:
    """List every key. Many serialisers leave out nulls, so an absent key is a missing cell."""
    if set(map(type, records)) - {dict}:
        raise InvalidError(
            "invalid_table",
            f"Each record in `data` must be an object of column names and cells.{PANDAS_HINT}",
            rows=(row for row, record in enumerate(records, first_row) if type(record) is not dict),
        )
    if records and len(set().union(*records)) == len(records[0]):
        return list(records[0])
    return list(dict.fromkeys(chain.from_iterable(records)))


def _record_cells(records: list[dict[str, Any]], name: str) -> list[Any]:
    """Gather one column from records."""
    return list(map(dict.get, records, repeat(name)))


def gather_records(records: list[Any], first_row: int, limits: Limits) -> dict[str, list[Any]]:
    """Turn a block of records into columns."""
    with suppress(TypeError, KeyError):
        # Usually every record has the keys of the first, and so they need no search.
        if len(set(map(dict.__len__, records))) == 1:
            return {name: list(map(itemgetter(name), records)) for name in records[0]}
    names = _record_names(records, first_row)
    limits.check_shape(len(records), len(names))
    return {name: _record_cells(records, name) for name in names}
