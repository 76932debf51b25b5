"""A table from a sheet of an Excel workbook."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import IO

import fastexcel
import numpy as np
import polars as pl

from app.errors import InvalidError
from app.schemas.table import DecimalMark
from app.tables.columns import Column, Numbers
from app.tables.damage import reading
from app.tables.excel import xls
from app.tables.excel.formats import PercentCells
from app.tables.excel.xlsx import Archive
from app.tables.grid import find_grid
from app.tables.rules import Rules
from app.tables.table import Table
from app.tables.text_column import Spelling, TextColumn
from app.wording import listing, quoted

KIND = "an Excel workbook"


def read_excel(file: IO[bytes], rules: Rules) -> Table:
    """Read a sheet as the text that a CSV would hold, so that both follow one set of rules."""
    with reading(KIND):
        content = file.read()
        archive = Archive(content, rules.limits) if content.startswith(b"PK") else None
        reader = fastexcel.read_excel(content)

        def load(name: str) -> _Sheet:
            if archive:
                archive.refuse_far_values(name)
            return _Sheet(reader, name, rules)

        sheet = _choose_sheet(reader.sheet_names, rules.options.sheet, load)
        percentages = (
            archive.percent_cells(sheet.name) if archive else xls.percent_cells(content, sheet.name)
        )
        return sheet.table(percentages, reader.sheet_names)


class _Sheet:
    """One sheet. fastexcel gives a column one type, so it is loaded once for each type needed."""

    def __init__(self, reader: fastexcel.ExcelReader, name: str, rules: Rules) -> None:
        self.name = name
        self._reader = reader
        self._rules = rules
        sheet = self._load("string")
        rules.limits.check_shape(sheet.height - 1, sheet.width)
        self._positions = {column.name: column.absolute_index for column in sheet.selected_columns}
        self._text = sheet.to_polars()
        self.is_empty = self._text.is_empty()
        self.holds_table = sheet.visible == "visible" and min(self._text.shape) > 1
        """As opposed to notes."""

    def _load(self, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        return self._reader.load_sheet(self.name, header_row=None, skip_rows=0, dtypes=dtype)

    @cached_property
    def _is_stored_number(self) -> pl.DataFrame:
        # Only true numbers, not text that looks like one, can be read as booleans.
        with reading(KIND):
            return self._load("boolean").to_polars().select(pl.all().is_not_null())

    def table(self, percent_cells: PercentCells, sheets: Sequence[str]) -> Table:
        grid = find_grid(self._text, self._rules.options)
        rows, marks = grid.layout.lines - 1, grid.marks_shown
        numbers = self._load("float").to_polars()[rows]
        cells = pl.DataFrame([_with_all_digits(text, numbers[text.name]) for text in grid.cells])

        def column(name: str, text: pl.Series, rules: Rules) -> Column:
            is_percent = pl.Series(np.isin(rows, percent_cells.get(self._positions[text.name], [])))
            is_percent &= numbers[text.name].is_not_null()
            unit = rules.options.percent or rules.fitted_percent
            if is_percent.any() and unit == "points":
                is_percent &= self._is_stored_number[text.name].gather(rows)
                points = (100 * numbers[text.name]).round_sig_figs(15).cast(pl.String)
                text = points.zip_with(is_percent, text).alias(text.name)
            mark = _decimal_mark(marks, rules)
            if mark == "comma":
                # Stored numbers must read the same way as the typed text around them.
                commas = text.str.replace(".", ",", literal=True)
                text = commas.zip_with(self._is_stored_number[text.name].gather(rows), text)
            make = _PercentColumn if is_percent.any() else TextColumn
            return make(name, text, Spelling(mark=mark, assume_point=mark != "comma"), rules)

        layout = grid.layout._replace(sheet=self.name, sheets=sheets)
        return replace(grid, cells=cells, layout=layout).table(self._rules, column)


def _with_all_digits(text: pl.Series, exact: pl.Series) -> pl.Series:
    """Restore the digits that fastexcel's text rounds away, and drop the time from a plain date."""
    differs = (exact != text.cast(pl.Float64, strict=False)).fill_null(False)
    if differs.any():
        text = exact.cast(pl.String).zip_with(differs, text)
    return text.str.strip_suffix(" 00:00:00")


def _decimal_mark(shown: set[DecimalMark], rules: Rules) -> DecimalMark | None:
    """Stored numbers show a point whatever the language, so only a comma is a sign."""
    if rules.options.decimal:
        return rules.options.decimal
    if "comma" in shown or rules.fitted_decimal == "comma":
        return "comma"
    return "point" if shown else None


def _choose_sheet(names: list[str], wanted: str | None, load: Callable[[str], _Sheet]) -> _Sheet:
    if wanted is None:
        sheets = list(map(load, names))
        tables = [sheet for sheet in sheets if sheet.holds_table]
        tables = tables or [sheet for sheet in sheets if not sheet.is_empty][:1] or sheets[:1]
        if len(tables) == 1:
            return tables[0]
        code, cause = "ambiguous_sheet", "Several sheets hold a table."
        names = [sheet.name for sheet in tables]
    elif wanted in names:
        return load(wanted)
    else:
        code, cause = "unknown_sheet", f"The workbook has no sheet {quoted(wanted)}."
    listed = listing(list(map(quoted, names)))
    raise InvalidError(code, f"{cause} Set `file.sheet` to one of {listed}.", choices=names)


class _PercentColumn(TextColumn):
    """Excel shows 8.9% and stores 0.089, and a model fitted on one misjudges the other."""

    def numbers(self) -> Numbers:
        if self._settled_percent() is None:
            raise self.error(
                "ambiguous_percent",
                'is formatted as percentages. Set `file.percent` to "points" to read 8.9% as 8.9, '
                'as in a CSV, or to "fraction" to read it as 0.089.',
            )
        return super().numbers()
