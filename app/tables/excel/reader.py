"""A table from a sheet of an Excel workbook."""

from dataclasses import replace
from functools import cached_property
from typing import IO

import fastexcel
import polars as pl

from app.errors import MAX_LISTED, InvalidError, shorten
from app.limits import Limits
from app.schemas.table import FileOptions
from app.tables.columns import Column, Kind, Numbers
from app.tables.damage import reading
from app.tables.excel.workbook import Workbook
from app.tables.grid import Grid, find_grid
from app.tables.rules import Rules
from app.tables.table import Table
from app.tables.text_column import Spelling, TextColumn


def read_excel(file: IO[bytes], options: FileOptions, limits: Limits) -> Table:
    """Read a sheet as the text that a CSV would hold, so that both follow one set of rules."""
    with reading("an Excel workbook"):
        workbook = Workbook(file, limits) if file.read(2) == b"PK" else None
        file.seek(0)
        reader = fastexcel.read_excel(file.read())
        sheet = _choose_sheet(reader, workbook, options)
        has_commas = "comma" in ({options.decimal} if options.decimal else sheet.grid.marks_shown())
        grid = replace(sheet.grid, cells=sheet.exact_cells(has_commas, options.percent == "points"))

    def column(name: str, cells: pl.Series, spelling: Spelling, rules: Rules) -> Column:
        unsettled = options.percent is None and cells.name in sheet.percent_columns
        return (_PercentColumn if unsettled else TextColumn)(name, cells, spelling, rules)

    return grid.table(
        options,
        assume_point=not has_commas,
        column=column,
        sheet=sheet.name,
        sheets=reader.sheet_names,
    )


class _Sheet:
    """One sheet. fastexcel gives a column one type, so it is loaded once for each type needed."""

    def __init__(
        self,
        reader: fastexcel.ExcelReader,
        name: str,
        workbook: Workbook | None,
        options: FileOptions,
    ) -> None:
        self.name = name
        self._reader = reader
        percentages = workbook.survey(name) if workbook else set()
        sheet = self._load("string")
        self.visible = sheet.visible == "visible"
        self.percent_columns = {
            column.name for column in sheet.selected_columns if column.absolute_index in percentages
        }
        self._text = sheet.to_polars()
        self._options = options

    def _load(self, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        return self._reader.load_sheet(self.name, header_row=None, skip_rows=0, dtypes=dtype)

    @property
    def holds_table(self) -> bool:
        """Tell a table from a sheet of notes."""
        return self.visible and self._text.height > 1 and self._text.width > 1

    @property
    def is_empty(self) -> bool:
        return self._text.is_empty()

    @cached_property
    def grid(self) -> Grid:
        return find_grid(self._text, self._options)

    def exact_cells(self, decimal_comma: bool, percent_as_points: bool) -> pl.DataFrame:
        """Give the rows of data, with the digits that fastexcel's text rounds away."""
        rows = self.grid.lines - 1
        numbers = self._load("float").to_polars()[rows]
        # Only true numbers, not text that looks like one, can be read as booleans.
        stored = self._load("boolean").to_polars()[rows] if decimal_comma else None
        columns = []
        for text in self.grid.cells:
            exact, rounded = numbers[text.name], text.cast(pl.Float64, strict=False)
            if percent_as_points and text.name in self.percent_columns:
                exact = (100 * exact).round_sig_figs(15)
            if (differs := (exact != rounded).fill_null(False)).any():
                text = exact.cast(pl.String).zip_with(differs, text)
            if stored is not None:
                commas = text.str.replace(".", ",", literal=True)
                text = commas.zip_with(stored[text.name].is_not_null(), text)
            columns.append(text.str.strip_suffix(" 00:00:00"))
        return pl.DataFrame(columns)


def _choose_sheet(
    reader: fastexcel.ExcelReader, workbook: Workbook | None, options: FileOptions
) -> _Sheet:
    names = reader.sheet_names
    if options.sheet is None:
        sheets = [_Sheet(reader, name, workbook, options) for name in names]
        tables = [sheet for sheet in sheets if sheet.holds_table]
        tables = tables or [sheet for sheet in sheets if not sheet.is_empty][:1] or sheets[:1]
        if len(tables) == 1:
            return tables[0]
        code, cause = "ambiguous_sheet", "Several sheets hold a table."
        names = [sheet.name for sheet in tables]
    elif options.sheet in names:
        return _Sheet(reader, options.sheet, workbook, options)
    else:
        code, cause = "unknown_sheet", f"The workbook has no sheet '{shorten(options.sheet)}'."
    listed = ", ".join(f"'{shorten(name)}'" for name in names[:MAX_LISTED])
    raise InvalidError(code, f"{cause} Set `file.sheet` to one of {listed}.")


class _PercentColumn(TextColumn):
    """Excel shows 8.9% and stores 0.089, and a model fitted on one misjudges the other."""

    def kind(self) -> Kind:
        self.numbers()  # refuses
        return super().kind()

    def numbers(self) -> Numbers:
        raise self.error(
            "ambiguous_percent",
            "is formatted as percentages. Set `file.percent` to `points` to read 8.9% as 8.9, as "
            "in a CSV, or to `fraction` to read it as 0.089.",
        )
