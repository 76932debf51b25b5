"""The rows of data in a grid of text, and the table that they make."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from app.errors import InvalidError
from app.schemas.table import DecimalMark, FileOptions
from app.tables import numerals
from app.tables.columns import NO_ROWS, Column, Indices
from app.tables.grid.footer import drop_footer, refuse_totals
from app.tables.grid.header import Top
from app.tables.rules import Rules
from app.tables.table import MAX_CACHED_CELLS, Contents, Layout, Table, tidy_name
from app.tables.text_column import SAMPLE_ROWS, rows_where


@dataclass(frozen=True)
class Grid:
    """The rows of data, with the name of each column and the lines that they were read from."""

    cells: pl.DataFrame
    names: list[str]
    layout: Layout
    header_is_data: bool = False
    """The line that was taken for the header looks like the rows below it."""

    @cached_property
    def marks_shown(self) -> set[DecimalMark]:
        """The decimal marks that the first rows prove."""
        return set(numerals.marks_shown(pl.concat(self.cells.head(SAMPLE_ROWS).get_columns())))

    def named_cells(self) -> dict[int, pl.Series]:
        """The columns that have a name, by their position in the table."""
        return dict(enumerate(compress(self.cells, self.names)))

    def table(
        self,
        rules: Rules,
        column: Callable[[str, pl.Series, Rules], Column],
        parse_again: Callable[[], "Grid"] | None = None,
    ) -> Table:
        """Make a table of the named columns, each of which `column` reads when it is used."""
        if self.header_is_data:
            line = self.layout.header_line
            raise InvalidError(
                "no_header",
                f"Line {line} looks like a row of data, not like the names of columns. Set "
                "`file.header_row` to 0 if there is no header: the columns are then column_1, "
                f"column_2 and so on. If that line is the header, set it to {line}.",
            )
        if rules.options.footer_rows != 0 and self.cells.height:
            mark: DecimalMark = "comma" if self.marks_shown == {"comma"} else "point"
            refuse_totals(self.cells, int(self.layout.lines[-1]), mark)
        names = list(filter(None, self.names))
        is_large = self.cells.height * len(names) > MAX_CACHED_CELLS
        store = _TextStore(self.named_cells(), parse_again if is_large else None)

        def load(position: int, rules: Rules) -> Column:
            return column(names[position], store.take(position), rules)

        return Table(Contents(names, self.cells.height, load, store.get, self.layout), rules)


class _TextStore:
    """The text of each column, which takes twice the memory of its numbers.

    Most requests use a column once, so a large file forgets each column that is taken. If one is
    wanted after all, the file is parsed a second time and nothing more is forgotten.
    """

    def __init__(self, cells: dict[int, pl.Series], parse_again: Callable[[], Grid] | None) -> None:
        self._cells = cells
        self._parse_again = parse_again

    def get(self, position: int) -> pl.Series:
        if position not in self._cells and self._parse_again:
            self._cells.clear()
            self._cells, self._parse_again = self._parse_again().named_cells(), None
        return self._cells[position]

    def take(self, position: int) -> pl.Series:
        cells = self.get(position)
        if self._parse_again:
            del self._cells[position]
        return cells


def find_grid(
    cells: pl.DataFrame, options: FileOptions, has_cells: Callable[[Indices], Indices] | None = None
) -> Grid:
    """Split off the header, and drop titles, empty rows and the footer. Row 0 is line 1.

    Of the lines that hold nothing, `has_cells` picks those that have empty cells, as opposed to
    no cells at all. Without it they all have.
    """
    filled = _filled_lines(cells)
    if not len(filled):
        raise InvalidError("empty_table", "The file has no rows.")
    top = Top(cells, filled)
    if options.header_row == 0:
        header, names_are_sure, header_is_data = -1, True, False
        names = [f"column_{number}" for number in range(1, cells.width + 1)]
    else:
        header = top.find_header() if options.header_row is None else options.header_row - 1
        if header not in filled:
            detail = f"`file.header_row` is {header + 1}, but that line is empty."
            raise InvalidError("empty_table", detail)
        evidence = top.weigh(header)
        names_are_sure = evidence.names > 0 and not evidence.data
        header_is_data = options.header_row is None and evidence.data > evidence.names
        names = [tidy_name(name or "") for name in cells.row(header)]

    below = filled[filled > header]
    rows = drop_footer(cells, below, options.footer_rows or 0)
    end = cells.height if len(rows) == len(below) else rows.max(initial=header) + 1
    empty = NO_ROWS
    if options.empty_rows != "skip" and end - header - 1 > len(rows):
        empty = np.setdiff1d(np.arange(header + 1, end), rows, assume_unique=True)
        empty = has_cells(empty) if has_cells else empty
    if options.empty_rows == "keep":
        rows, empty = np.union1d(rows, empty), NO_ROWS
    unbroken = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    body = cells.slice(int(rows[0]), len(rows)) if unbroken else cells[rows]
    return Grid(
        body, names, Layout(header + 1, names_are_sure, rows + 1, empty + 1), header_is_data
    )


def _filled_lines(cells: pl.DataFrame) -> Indices:
    """List the lines that hold anything. The first column settles nearly all of them."""
    blank = np.arange(cells.height)
    for column in cells:
        unsettled = column if len(blank) == cells.height else column.gather(blank)
        text = unsettled.str.strip_chars() != ""
        if cells.width == 1:
            text |= unsettled == ""  # a one-column CSV writes a missing cell as ""
        blank = blank[rows_where(~text.fill_null(False))]
        if not len(blank):
            break
    return np.delete(np.arange(cells.height), blank)
