"""A table from parsed JSON: an object of columns or an array of records."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import chain, repeat
from types import NoneType
from typing import Any

import numpy as np

from app.errors import InvalidError, shorten
from app.limits import Limits
from app.schemas.table import NO_FILE_OPTIONS, FileOptions
from app.tables.columns import (
    Column,
    Indices,
    Kind,
    Levels,
    NumberColumn,
    Numbers,
    number_text,
    relabel,
)
from app.tables.table import Table

NUMBER_TYPES = frozenset({int, float})
# Looser than any number that is read. Labels that all fail it are spared the full parser.
NUMBER_LIKE = re.compile(r"^[\W_]*\d[\d\WeE]*$", re.MULTILINE)
DEFAULT_LIMITS = Limits()


def from_json(
    data: Any, options: FileOptions = NO_FILE_OPTIONS, limits: Limits = DEFAULT_LIMITS
) -> Table:
    """Check the shape of `data`. Its cells are checked when their column is used."""
    if isinstance(data, dict):
        names, row_count = list(data), _column_length(data)
    elif isinstance(data, list):
        names, row_count = _record_names(data), len(data)
    else:
        raise InvalidError(
            "invalid_table", "`data` must be an object of columns or an array of records."
        )
    limits.check_shape(row_count, len(names))

    def load(position: int) -> Column:
        name = names[position]
        cells = data[name] if isinstance(data, dict) else list(map(dict.get, data, repeat(name)))
        return _column(name, cells, options)

    return Table(names, row_count, load)


def _column_length(columns: dict[str, Any]) -> int:
    if scalars := [name for name, cells in columns.items() if type(cells) is not list]:
        raise InvalidError(
            "invalid_table",
            f"Column '{shorten(scalars[0])}' must be an array of cells. To send one row as a "
            "record, put it in an array: [{...}].",
            columns=scalars,
        )
    lengths = list(map(len, columns.values()))
    if len(set(lengths)) > 1:
        usual = int(np.bincount(lengths).argmax())
        ragged = [name for name, cells in columns.items() if len(cells) != usual]
        raise InvalidError(
            "ragged_columns",
            f"Column '{shorten(ragged[0])}' has {len(columns[ragged[0]]):,} cells, but "
            f"'{shorten(list(columns)[lengths.index(usual)])}' has {usual:,}. Give every column "
            "one cell per row, with null where it is missing.",
            columns=ragged,
        )
    return lengths[0] if lengths else 0


def _record_names(records: list[Any]) -> list[str]:
    """List every key. Many serialisers leave out nulls, so an absent key is a missing cell."""
    if set(map(type, records)) - {dict}:
        raise InvalidError(
            "invalid_table",
            "Each record in `data` must be an object of column names and cells.",
            rows=(row for row, record in enumerate(records) if type(record) is not dict),
        )
    if records and len(set().union(*records)) == len(records[0]):
        return list(records[0])
    return list(dict.fromkeys(chain.from_iterable(records)))


def _column(name: str, cells: list[Any], options: FileOptions) -> Column:
    types = set(map(type, cells))
    if types <= NUMBER_TYPES:
        return NumberColumn(name, np.fromiter(cells, np.float64, len(cells)))
    types.discard(NoneType)
    if types <= NUMBER_TYPES:
        return NumberColumn(name, np.array(cells, np.float64))
    return JsonColumn(name, cells, types, options)


def _label(cell: str | float | bool | None) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell if cell and not cell.isspace() else None
    return str(cell).lower() if isinstance(cell, int) else number_text(cell)


class JsonColumn(Column):
    """Cells of which at least one is text, true or false."""

    def __init__(self, name: str, cells: list[Any], types: set[type], options: FileOptions) -> None:
        self.name = name
        self._cells = cells
        self._options = options
        if list in types or dict in types:
            raise self.error(
                "nested_cell",
                "has an array or object in a cell. A cell is a number, text, true, false or null.",
                self._rows_of([list, dict]),
            )
        self._mixes_booleans = bool in types and not types.isdisjoint(NUMBER_TYPES)
        # As keys, true equals 1.
        keys = list(map(_label, cells)) if self._mixes_booleans else cells
        index = {key: code for code, key in enumerate(dict.fromkeys(keys))}
        codes = np.fromiter(map(index.__getitem__, keys), np.intp, len(keys))
        self._levels = relabel(codes, list(map(_label, index)))

    def _rows_of(self, types: Iterable[type]) -> Indices:
        return np.flatnonzero(list(map(set(types).__contains__, map(type, self._cells))))

    def kind(self) -> Kind:
        if not NUMBER_LIKE.search("\n".join(self.levels(None).labels)):
            return "categorical"
        return self._text.kind()

    def numbers(self) -> Numbers:
        return self._text.numbers()

    @cached_property
    def _text(self) -> Column:
        from app.tables.text_column import TextColumn  # loads polars

        return TextColumn.from_levels(self.name, self._levels, self._options)

    def cell(self, row: int) -> str:
        return self._levels.labels[int(self._levels.codes[row])]

    def levels(self, known: Collection[str] | None) -> Levels:
        if self._mixes_booleans:
            raise self.error(
                "mixed_column",
                "mixes true and false with numbers. Use one or the other.",
                min(self._rows_of([bool]), self._rows_of(NUMBER_TYPES), key=len),
            )
        return self._levels
