"""A column of JSON that is not all numbers."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from app.tables.columns import Column, Indices, Kind, Levels, Numbers, number_text, relabel
from app.tables.rules import Rules

NUMBER_TYPES = frozenset({int, float})
# Looser than any number that is read. Labels that all fail it are spared the full parser.
NUMBER_LIKE = re.compile(r"^[\W_]*\d[\d\WeE]*$", re.MULTILINE)


def _label(cell: str | float | bool | None) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell if cell and not cell.isspace() else None
    return str(cell).lower() if isinstance(cell, int) else number_text(cell)


class JsonColumn(Column):
    """Cells of which at least one is text, true or false."""

    def __init__(self, name: str, cells: list[Any], rules: Rules) -> None:
        self.name = name
        self._cells = cells
        self._rules = rules
        self.reading = rules.declared()
        types = set(map(type, cells))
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

        return TextColumn.from_levels(self.name, self._levels, self._rules)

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
