"""A table from parsed JSON: an object of columns or an array of records."""

from itertools import chain, repeat
from types import NoneType
from typing import Any

import numpy as np

from app.errors import InvalidError, shorten
from app.limits import Limits
from app.schemas.table import NO_FILE_OPTIONS, FileOptions
from app.tables.columns import (
    Column,
    Floats,
    NumberColumn,
)
from app.tables.json.column import NUMBER_TYPES, JsonColumn
from app.tables.rules import Rules
from app.tables.table import Source, Table

DEFAULT_LIMITS = Limits()


def from_json(
    data: Any, options: FileOptions = NO_FILE_OPTIONS, limits: Limits = DEFAULT_LIMITS
) -> Table:
    """Check the shape of `data`. Its cells are checked when their column is used."""
    if isinstance(data, dict):
        names, row_count = list(data), _column_length(data)
    elif isinstance(data, list):
        names, row_count = record_names(data), len(data)
    else:
        raise InvalidError(
            "invalid_table", "`data` must be an object of columns or an array of records."
        )
    limits.check_shape(row_count, len(names))

    def sent(position: int) -> Any:
        name = names[position]
        cells = data[name] if isinstance(data, dict) else record_cells(data, name)
        return cells.joined() if isinstance(cells, PackedCells) else cells

    def load(position: int, rules: Rules) -> Column:
        cells = sent(position)
        packed = _pack(cells) if isinstance(cells, list) else cells
        if isinstance(packed, list):
            return JsonColumn(names[position], packed, rules)
        return NumberColumn(names[position], packed, rules)

    return Table(Source(names, row_count, load, sent), Rules.of(options, limits))


def _column_length(columns: dict[str, Any]) -> int:
    if scalars := [
        name for name, cells in columns.items() if type(cells) not in (list, PackedCells)
    ]:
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


def record_names(records: list[Any], first_row: int = 0) -> list[str]:
    """List every key. Many serialisers leave out nulls, so an absent key is a missing cell."""
    if set(map(type, records)) - {dict}:
        raise InvalidError(
            "invalid_table",
            "Each record in `data` must be an object of column names and cells.",
            rows=(row for row, record in enumerate(records, first_row) if type(record) is not dict),
        )
    if records and len(set().union(*records)) == len(records[0]):
        return list(records[0])
    return list(dict.fromkeys(chain.from_iterable(records)))


def record_cells(records: list[dict[str, Any]], name: str) -> list[Any]:
    """Gather one column from records."""
    return list(map(dict.get, records, repeat(name)))


def _pack(cells: list[Any]) -> Floats | list[Any]:
    """Turn cells into an array if all are numbers or null."""
    types = set(map(type, cells))
    if types <= NUMBER_TYPES:
        return np.fromiter(cells, np.float64, len(cells))
    return np.array(cells, np.float64) if types - {NoneType} <= NUMBER_TYPES else cells


class PackedCells:
    """A column that arrives in blocks, held in as little memory as its cells allow."""

    def __init__(self, missing: int = 0) -> None:
        self._blocks: list[Floats | list[Any]] = [np.full(missing, np.nan)]
        self._length = missing

    def __len__(self) -> int:
        return self._length

    def extend(self, cells: list[Any]) -> None:
        """Add a block."""
        block = _pack(cells)
        if isinstance(block, list) and set(map(type, block)) <= {str, NoneType}:
            first_copies: dict[str | None, str | None] = {}
            block = list(map(first_copies.setdefault, block, block))
        self._blocks.append(block)
        self._length += len(cells)

    def joined(self) -> Floats | list[Any]:
        """Give all the cells, as an array if all are numbers or null."""
        if any(isinstance(block, list) for block in self._blocks):
            lists = (
                block
                if isinstance(block, list)
                else np.where(np.isnan(block), None, block).tolist()  # type: ignore[call-overload]
                for block in self._blocks
            )
            self._blocks = [list(chain.from_iterable(lists))]
        else:
            self._blocks = [np.concatenate(self._blocks)]
        return self._blocks[0]
