"""A table from delimited text."""

import io
import re
from dataclasses import replace
from typing import IO

import numpy as np
import polars as pl

from app import budget
from app.errors import InvalidError
from app.tables.code_pages import Guess, decode
from app.tables.columns import Column, Indices
from app.tables.csv.lines import NO_DELIMITER, Lines, find_delimiter, top_widths
from app.tables.grid import TOP_LINES, Grid, find_grid
from app.tables.rules import Rules
from app.tables.table import Table
from app.tables.text_column import Spelling, TextColumn, rows_where
from app.wording import counted

SEPARATOR_LINE = re.compile(rb'"?sep=([,;|\t :])"?[,; ]*\n', re.IGNORECASE)
# The bytes as sent, as a Python string of up to two bytes a letter, and as UTF-8.
COPIES_WHILE_DECODING = 4


def read_csv(file: IO[bytes], rules: Rules, charset: str | None) -> Table:
    """Read every cell as text. What the text means is decided when its column is used."""
    grid, spelling = _parse(file, rules, charset)

    def column(name: str, cells: pl.Series, rules: Rules) -> Column:
        return TextColumn(name, cells, spelling, rules)

    return grid.table(rules, column, lambda: _parse(file, rules, charset)[0])


def _parse(file: IO[bytes], rules: Rules, charset: str | None) -> tuple[Grid, Spelling]:
    options, limits = rules.options, rules.limits
    budget.claim_bytes(COPIES_WHILE_DECODING * file.seek(0, io.SEEK_END))
    file.seek(0)
    text, guessed_encoding = decode(file.read(), options.encoding or charset)
    delimiter = options.delimiter
    if hint := SEPARATOR_LINE.match(text):
        delimiter, text = delimiter or hint[1].decode(), text[hint.end() - 1 :]
    is_guessed = delimiter is None
    delimiter = delimiter or find_delimiter(text)
    rows = max(int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n"))) - TOP_LINES, 0)
    width = max(top_widths(text, delimiter, padded=True), default=1)
    limits.check_shape(rows, width)
    budget.claim("read", rows, width)

    lines = Lines(text, delimiter, rows, limits)
    grid = _find_grid(lines, rules)
    header = grid.layout.header_line
    if is_guessed and header and len(grid.names) > 1 and lines.top_widths[header - 1 :][:1] == [1]:
        # One name heads one column, so the commas below it are decimal marks.
        lines = Lines(text, NO_DELIMITER, rows, limits)
        grid = _find_grid(lines, rules)
    if _has_row_names(grid, lines):
        grid = replace(grid, names=["", *grid.names[:-1]])
    _refuse_ragged(grid, lines)
    return grid, _spelling(grid, lines.delimiter, guessed_encoding)


def _find_grid(lines: Lines, rules: Rules) -> Grid:
    cells = lines.cells()

    def has_cells(empty: Indices) -> Indices:
        if cells.width > 1:
            return empty[lines.widths[empty] > 1]
        # In a file of one column a blank line is an empty cell, unless it only ends the file.
        # The left side counts the filled lines above each blank one.
        return empty[empty - np.arange(len(empty)) < cells.height - len(empty)]

    return find_grid(cells, rules.options, has_cells)


def _spelling(grid: Grid, delimiter: str, guessed_encoding: Guess | None) -> Spelling:
    marks = grid.marks_shown
    mark = next(iter(marks)) if len(marks) == 1 else None
    assume_point = delimiter in (",", NO_DELIMITER)
    if assume_point and "comma" in marks:
        mark, assume_point = None, False  # the format and the cells disagree
    return Spelling(
        mark=mark,
        assume_point=assume_point,
        comma_separated=delimiter == ",",
        guessed_encoding=guessed_encoding,
    )


def _has_row_names(grid: Grid, lines: Lines) -> bool:
    """Recognise R's write.table, whose header has no cell above the row names.

    An unquoted delimiter in every row looks much the same, so it takes two more signs of R.
    """
    header, labels = grid.layout.header_line, grid.cells[:, 0]
    if not header or not len(labels) or grid.names[-1] or grid.cells[:, -1].is_null().all():
        return False
    if lines.widths[header - 1] != grid.cells.width - 1 or not labels.is_unique().all():
        return False
    is_quoted = f'\n"{labels[0]}"{lines.delimiter}'.encode() in lines.text
    is_counted = bool(labels.str.contains("^[0-9]+$").all())
    return is_quoted + is_counted + (lines.delimiter in " \t") >= 2


def _refuse_ragged(grid: Grid, lines: Lines) -> None:
    """Refuse a line with more or fewer cells than the rest: its values may be in wrong columns."""
    cells, header, row_lines = grid.cells, grid.layout.header_line, grid.layout.lines
    is_full = grid.names[-1] and not cells[:, -1].has_nulls()
    if not cells.height or (is_full and not lines.may_end_in_empty_cells()):
        return
    widths = lines.widths[row_lines - 1]
    usual = int(np.bincount(widths).argmax())
    named = max((at + 1 for at, name in enumerate(grid.names) if name), default=0)
    expected = max(int(lines.widths[header - 1]), named) if header else usual
    is_ragged = widths < min(named, expected)
    for column in cells[:, expected:]:
        is_ragged[rows_where(column.str.strip_chars() != "")] = True
    if 0 < named < expected and not is_ragged.any():
        _refuse_overflow(cells[:, named], row_lines)
    measure = f"the header on line {header} has {expected}"
    if not header or not is_ragged.any():
        # A shifted row whose last cell is blank shows only in its count of delimiters.
        is_ragged, measure = widths != usual, f"most have {usual}"
    if len(rows := is_ragged.nonzero()[0]):
        raise InvalidError(
            "ragged_rows",
            f"Line {row_lines[rows[0]]} has {counted(widths[rows[0]], 'cell')}, but {measure}. "
            "Give each line one cell per column and quote cells that hold the delimiter, or set "
            "`file.delimiter`, `file.header_row` or, for notes below the table, "
            "`file.footer_rows`.",
            rows=rows,
            lines=row_lines[rows],
        )


def _refuse_overflow(cells: pl.Series, lines: Indices) -> None:
    """A spreadsheet saves shifted rows with one more column, which has no name and few values."""
    rows = rows_where(cells.str.strip_chars() != "")
    if 0 < 2 * len(rows) < len(cells):
        raise InvalidError(
            "ragged_rows",
            f"Line {lines[rows[0]]} has a cell to the right of the last named column, so its "
            "values may be in the wrong columns. Quote cells that hold the delimiter or, if that "
            "column is meant, give it a name.",
            rows=rows,
            lines=lines[rows],
        )
