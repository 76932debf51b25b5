"""A column of JSON that is not all numbers."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from app.tables.columns import Column, Indices, Kind, Levels, Numbers, number_text, relabel
from app.tables.json.packed import NUMBER_TYPES
from app.tables.quantities import MAX_AMOUNTS_AS_LEVELS
from app.tables.rules import Rules

# Labels that all fail this are spared the full parser of numbers, which is slow to start.
NUMBER_LIKE = re.compile(r"[\W_]*+\d[\d\WeE]*+")


def _label(cell: str | float | bool | None) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell if cell and not cell.isspace() else None
    return str(cell).lower() if isinstance(cell, int) else number_text(cell)


def _number_cells(cells: list[Any]) -> tuple[Indices, dict[Any, int]]:
    """Number the distinct cells in order of appearance, and give each cell its number."""
    distinct: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(distinct.__getitem__, cells), np.intp, len(cells)), distinct


class JsonColumn(Column):
    """Cells of which at least one is text, true or false."""

    def __init__(self, name: str, cells: list[Any], rules: Rules) -> None:
        self.name = name
        self.reading = rules.declared()
        self._cells = cells
        self._rules = rules
        self._mixes_booleans = False
        try:
            codes, distinct = _number_cells(cells)
        except TypeError:
            raise self.error(
                "nested_cell",
                "has an array or object in a cell. A cell is a number, text, true, false or null.",
                self._rows_of([list, dict]),
            ) from None
        # As keys, true equals 1 and false equals 0, so only those keys can hide a mixture.
        if 0 in distinct or 1 in distinct:
            types = set(map(type, cells))
            self._mixes_booleans = bool in types and not types.isdisjoint(NUMBER_TYPES)
        if self._mixes_booleans:
            codes, distinct = _number_cells(list(map(_label, cells)))
        labels = self._labels(distinct)
        is_tidy = None not in distinct and labels == list(distinct)
        self._levels = Levels(codes, list(distinct)) if is_tidy else relabel(codes, labels)

    def _labels(self, distinct: Iterable[Any]) -> list[str | None]:
        labels = list(map(_label, distinct))
        rules, longest = self._rules, self._rules.limits.max_cell_length
        if max(map(len, filter(None, labels)), default=0) > longest:
            is_long = [isinstance(cell, str) and len(cell) > longest for cell in self._cells]
            self.refuse_long_cells(np.flatnonzero(is_long), longest)
        if rules.missing:
            return [
                None if label and rules.is_declared_missing(label) else label for label in labels
            ]
        return labels

    def _rows_of(self, types: Iterable[type]) -> Indices:
        return np.flatnonzero(list(map(set(types).__contains__, map(type, self._cells))))

    def kind(self) -> Kind:
        return self._kind

    @cached_property
    def _kind(self) -> Kind:
        labels = self.levels(None).labels
        if any(map(NUMBER_LIKE.fullmatch, labels)):
            return self._text.kind()
        if len(labels) > MAX_AMOUNTS_AS_LEVELS:
            self.refuse_quantities(labels)
        return "categorical"

    def numbers(self) -> Numbers:
        return self._text.numbers()

    @cached_property
    def _text(self) -> Column:
        from app.tables.text_column import TextColumn  # loads polars

        text = TextColumn.from_levels(self.name, self._levels, self._rules)
        text.reading = self.reading
        return text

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
