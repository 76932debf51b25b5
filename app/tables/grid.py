"""Finding the table in a grid of text, as a CSV or a sheet has it: titles, header, rows, totals."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from app.errors import InvalidError
from app.schemas.table import FileOptions
from app.tables import numerals
from app.tables.columns import Column
from app.tables.rules import Rules
from app.tables.table import Layout, Source, Table, tidy_name
from app.tables.text_column import SAMPLE_ROWS, Spelling, TextColumn, rows_where

TOP_LINES = 60
NUMBER_LIKE = re.compile(r"[\W_]*\d[\d\W]*([eE][+-]?\d+)?")
TOTAL = re.compile(r"((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt):?", re.IGNORECASE)
TERMS_TO_PROVE_A_SUM = 4
MAX_TITLES_WITH_NUMBERS = 6


@dataclass(frozen=True)
class Grid:
    """The rows of data, with the name of each column and the lines that they were read from."""

    cells: pl.DataFrame
    names: list[str]
    header_line: int
    lines: np.ndarray

    def marks_shown(self) -> set[numerals.Mark]:
        """List the decimal marks that the first rows prove."""
        return set(numerals.marks_shown(pl.concat(self.cells.head(SAMPLE_ROWS).get_columns())))

    def table(
        self,
        options: FileOptions,
        assume_point: bool,
        column: Callable[[str, pl.Series, Spelling, Rules], Column] = TextColumn,
        sheet: str | None = None,
        sheets: Sequence[str] = (),
    ) -> Table:
        """Make a table of the named columns."""
        marks = self.marks_shown()
        mark = next(iter(marks)) if len(marks) == 1 else None
        if assume_point and "comma" in marks:
            mark, assume_point = None, False  # the format and the cells disagree
        spelling = Spelling(mark=mark, assume_point=assume_point)
        self._refuse_totals(spelling, options)
        named = [pair for pair in zip(self.names, self.cells, strict=True) if pair[0]]
        source = Source(
            [name for name, _ in named],
            self.cells.height,
            lambda position, rules: column(*named[position], spelling, rules),
            lambda position: named[position][1],
            Layout(self.header_line, self.lines, sheet=sheet, sheets=sheets),
        )
        return Table(source, Rules.of(options))

    def _refuse_totals(self, spelling: Spelling, options: FileOptions) -> None:
        if options.footer_rows is not None or self.cells.height < 2:
            return
        last = [(cell or "").strip() for cell in self.cells.row(-1)]
        if TOTAL.fullmatch(next(filter(None, last), "")) or self._ends_in_sums(last, spelling):
            raise InvalidError(
                "totals_row",
                f"Line {self.lines[-1]} looks like a row of totals. Delete it and any subtotals, "
                "or set `file.footer_rows` to 1 to leave it out, or to 0 to keep it as data.",
                rows=[self.cells.height - 1],
            )

    def _ends_in_sums(self, last: list[str], spelling: Spelling) -> bool:
        proofs = 0
        for cell, column in zip(last, self.cells, strict=True):
            if NUMBER_LIKE.fullmatch(cell):
                values = numerals.read_plain(column, spelling.mark or "point").to_numpy()
                if not np.isclose(np.nansum(values[:-1]), values[-1], rtol=1e-6, atol=0):
                    return False
                proofs += int(np.count_nonzero(np.nan_to_num(values)) > TERMS_TO_PROVE_A_SUM)
        return proofs >= 2


def find_grid(cells: pl.DataFrame, options: FileOptions) -> Grid:
    """Split off the header, and drop titles, empty rows and the footer. Row 0 is line 1."""
    filled = _filled_rows(cells)
    if not len(filled):
        raise InvalidError("empty_table", "The file has no rows.")
    if options.header_row is None:
        header = _find_header(cells, filled[:TOP_LINES])
    elif (header := options.header_row - 1) not in filled:
        raise InvalidError(
            "empty_table", f"`file.header_row` is {header + 1}, but that line is empty."
        )
    rows = filled[filled > header]
    rows = rows[: max(len(rows) - (options.footer_rows or 0), 0)]
    unbroken = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    body = cells.slice(int(rows[0]), len(rows)) if unbroken else cells[rows]
    return Grid(body, [tidy_name(name or "") for name in cells.row(header)], header + 1, rows + 1)


def _filled_rows(cells: pl.DataFrame) -> np.ndarray:
    """List the rows that hold anything. The first column settles nearly all of them."""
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


def _find_header(cells: pl.DataFrame, top: np.ndarray) -> int:
    """Of the first rows that have words above the columns of numbers, choose the fullest."""
    rows = [[(cell or "").strip() for cell in row] for row in cells[top].rows()]
    text = np.array(rows, object)
    is_filled = text != ""
    is_number = np.vectorize(lambda cell: bool(NUMBER_LIKE.fullmatch(cell)))(text)
    is_missing = np.vectorize(lambda cell: cell.lower() in numerals.USUAL_MISSING)(text)
    is_word = is_filled & ~is_number & ~is_missing
    sizes = is_filled.sum(axis=1)
    full = 4 * sizes >= 3 * sizes.max()
    # The usual header, which may leave a first column of row labels unnamed.
    first = int(((2 * sizes > sizes.max()) | is_filled[:, 1:].all(axis=1)).argmax())

    below = slice(len(rows) // 2, None)
    numeric = is_number[below].sum(axis=0) > is_word[below].sum(axis=0)
    is_data = is_number[:, numeric].sum(axis=1) > 0
    words = is_word[:, numeric].sum(axis=1) * ~is_data
    start = int((full & (words > 0)).argmax())
    if not words.any() or is_data[:start].sum() > MAX_TITLES_WITH_NUMBERS:
        return int(top[first])
    end = start + int(np.append((is_data & full)[start:], True).argmax())
    follows_gap = np.diff(top, prepend=-1) > 1

    def rank(row: int) -> tuple[int, int]:
        # One stray word in the first row of data must not make that row the header.
        convincing = words[row] > 1 or follows_gap[row]
        return len(set(rows[row]) - {""}), row if convincing else -row

    return int(top[max(words[:end].nonzero()[0], key=rank, default=first)])
