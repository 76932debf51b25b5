"""A table from delimited text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import clevercsv
import numpy as np
import polars as pl

from app import budget
from app.errors import InvalidError, UnreadableError
from app.limits import Limits
from app.schemas.table import FileOptions
from app.tables.csv.text import count_lines, recode
from app.tables.grid import TOP_LINES, Grid, find_grid
from app.tables.table import Table
from app.tables.text_column import rows_where

HEAD_CHUNKS = 5
TOP_BYTES = 1 << 20
SAMPLE_CHARACTERS = 1 << 15
SEPARATOR_LINE = re.compile(rb'"?sep=([,;|\t :])"?[,; ]*\n', re.IGNORECASE)
LONE_NUMBER = re.compile(r"(^| )-?\d[\d.,]*( |$)", re.MULTILINE)
NO_DELIMITER = "\x1f"


def read_csv(file: IO[bytes], options: FileOptions, limits: Limits) -> Table:
    """Read every cell as text. What the text means is decided when its column is used."""
    rows = max(count_lines(file) - TOP_LINES, 0)
    chunks = recode(file, options.encoding)
    head = b"".join(islice(chunks, HEAD_CHUNKS))
    delimiter = options.delimiter
    if hint := SEPARATOR_LINE.match(head):
        delimiter, head = delimiter or hint[1].decode(), head[hint.end() - 1 :]
    guessed = delimiter is None
    delimiter = delimiter or _delimiter(head)
    width = max(_top_widths(head, delimiter, padded=True), default=1)
    limits.check_shape(rows, width)
    budget.claim("read", rows, width)

    buffer = io.BytesIO()
    buffer.writelines(chain([head], chunks))
    text = buffer.getvalue()
    reader = _Reader(text, delimiter, rows, limits)
    grid = find_grid(reader.cells(), options)
    if guessed and len(grid.names) > 1 and reader.top_widths[grid.header_line - 1 :][:1] == [1]:
        # One name heads one column, so the commas below it are decimal marks.
        reader = _Reader(text, NO_DELIMITER, rows, limits)
        grid = find_grid(reader.cells(), options)
    reader.refuse_ragged(grid)
    return grid.table(options, assume_point=reader.delimiter in (",", NO_DELIMITER))


def _top(text: bytes) -> list[str]:
    *lines, rest = text[:TOP_BYTES].decode(errors="ignore").split("\n", TOP_LINES)
    return lines if lines and (len(lines) == TOP_LINES or len(text) > TOP_BYTES) else [*lines, rest]


def _top_widths(text: bytes, delimiter: str, padded: bool) -> list[int]:
    widths: list[int] = []
    with suppress(csv.Error):
        widths.extend(
            map(len, csv.reader(_top(text), delimiter=delimiter, skipinitialspace=padded))
        )
    return widths


def _delimiter(text: bytes) -> str:
    lines = [line.strip(" ") for line in _top(text) if line.strip()]
    sample = "\n".join(lines[:20])[:SAMPLE_CHARACTERS]
    # Spaces between words alone are one column of labels.
    offered = ",;\t| " if LONE_NUMBER.search(sample) else ",;\t|"
    below_titles = lines[(len(lines) - 1) // 2 :]
    common = [
        mark
        for mark in offered
        if 2 * sum(mark in line for line in below_titles) > len(below_titles)
    ]
    if len(common) > 1:
        dialect = clevercsv.Detector().detect(sample, delimiters=common)
        return dialect.delimiter if dialect and dialect.delimiter else common[0]
    return common[0] if common else NO_DELIMITER


class _Reader:
    """polars is fast but strict about quotes. The standard library rewrites what it refuses."""

    def __init__(self, text: bytes, delimiter: str, rows: int, limits: Limits) -> None:
        self.delimiter = delimiter
        self._text = text
        self._rows_at_least = rows
        self._limits = limits
        top = _top(text)
        self.top_widths = _top_widths(text, delimiter, padded=False)
        aligned = delimiter == " " and len(set(self.top_widths[len(top) // 2 :]) - {0}) > 1
        self._padded = aligned or (delimiter == " " and "  " in next(filter(None, top), ""))
        self._padded |= delimiter != " " and b'"' in text and f'{delimiter} "'.encode() in text

    def cells(self) -> pl.DataFrame:
        """Split every line, titles included."""
        if not self._padded:
            with suppress(pl.exceptions.PolarsError):
                return self._split(self._text, max(self.top_widths, default=1))
        width = int(self._widths().max(initial=1))
        rewritten = io.StringIO()
        csv.writer(rewritten, delimiter=self.delimiter, lineterminator="\n").writerows(self._rows())
        return self._split(rewritten.getvalue().encode(), width)

    def _split(self, text: bytes, width: int) -> pl.DataFrame:
        self._limits.check_shape(self._rows_at_least, width)
        return pl.read_csv(
            b"\n" + text if text.startswith(b"x") else text,  # or polars may take it for zlib
            has_header=False,
            separator=self.delimiter,
            schema=dict.fromkeys(map(str, range(max(width, 1))), pl.String),
            skip_lines=int(text.startswith(b"x")),
            missing_columns="insert",
            raise_if_empty=False,
        )

    def _rows(self) -> Iterator[list[str]]:
        delimiter = re.escape(self.delimiter.encode())
        text = re.sub(rb'" +(?=' + delimiter + rb"|\n|\Z)", b'"', self._text)
        return csv.reader(
            io.TextIOWrapper(io.BytesIO(text), "utf-8"),
            delimiter=self.delimiter,
            skipinitialspace=self._padded,
            strict=True,
        )

    def _widths(self) -> np.ndarray:
        widths: list[int] = []
        try:
            widths.extend(map(len, self._rows()))
        except csv.Error:
            raise UnreadableError(
                "unreadable_file",
                f"Line {len(widths) + 1} has a quotation mark that is not closed, or a cell that "
                'is too long. Inside a quoted cell, write a quotation mark as "".',
            ) from None
        return np.array(widths, np.intp)

    def refuse_ragged(self, grid: Grid) -> None:
        """Refuse a line with too few or too many cells: its values may be in the wrong columns."""
        last = max((at for at, name in enumerate(grid.names) if name), default=0)
        beyond = grid.cells[:, last + 1 :]
        if not grid.cells[:, last].has_nulls() and all(c.is_null().all() for c in beyond):
            return
        widths = self._widths()
        expected, widths = int(widths[grid.header_line - 1]), widths[grid.lines - 1]
        ragged = widths <= last
        for column in grid.cells[:, expected:]:
            ragged[rows_where(column.str.strip_chars() != "")] = True
        if len(rows := ragged.nonzero()[0]):
            raise InvalidError(
                "ragged_rows",
                f"Line {grid.lines[rows[0]]} has {widths[rows[0]]} cells, but the header on line "
                f"{grid.header_line} has {expected}. Give each line one cell per column and quote "
                "cells that hold the delimiter, or set `file.delimiter`, `file.header_row` or, "
                "for notes below the table, `file.footer_rows`.",
                rows=rows,
            )
