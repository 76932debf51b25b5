"""A table from delimited text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO

import chardet
import clevercsv
import numpy as np
import polars as pl

from app.errors import InvalidError, UnreadableError, UnsupportedMediaError, shorten
from app.limits import Limits
from app.schemas.table import FileOptions
from app.service import budget
from app.tables.grid import TOP_LINES, Grid, find_grid
from app.tables.table import Table
from app.tables.text_column import rows_where

CHUNK = 1 << 18
SAMPLE_CHARACTERS = 1 << 15
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
SEPARATOR_LINE = re.compile(rb'"?sep=([,;|\t :])"?[,; ]*\n', re.IGNORECASE)
LONE_NUMBER = re.compile(r"(^| )-?\d[\d.,]*( |$)", re.MULTILINE)
NO_DELIMITER = "\x1f"


def read_csv(file: IO[bytes], options: FileOptions, limits: Limits) -> Table:
    """Read every cell as text. What the text means is decided when its column is used."""
    text = _as_utf8(file, options.encoding or _encoding(file), limits)
    delimiter = options.delimiter
    if hint := SEPARATOR_LINE.match(text):
        delimiter, text = delimiter or hint[1].decode(), text[hint.end() - 1 :]
    guessed = delimiter is None
    delimiter = delimiter or _delimiter(text)
    reader = _Reader(text, delimiter, limits)
    grid = find_grid(reader.cells(), options)
    if guessed and len(grid.names) > 1 and reader.top_widths[grid.header_line - 1 :][:1] == [1]:
        # One name heads one column, so the commas below it are decimal marks.
        reader = _Reader(text, NO_DELIMITER, limits)
        grid = find_grid(reader.cells(), options)
    reader.refuse_ragged(grid)
    return grid.table(options, assume_point=reader.delimiter in (",", NO_DELIMITER))


def _encoding(file: IO[bytes]) -> str:
    # All the candidates agree on plain ASCII, so only the first other chunk can tell them apart.
    chunks = iter(partial(file.read, CHUNK), b"")
    sample = next((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk), b"")
    found = chardet.detect(sample, max_bytes=CHUNK, include_encodings=ENCODINGS)["encoding"]
    if found is None:
        raise UnsupportedMediaError(
            "unsupported_file",
            "The file is not CSV, Excel, Parquet or Arrow: it has bytes that text does not, such "
            "as NUL. If it is text, name its encoding in `file.encoding`.",
        )
    return found


def _as_utf8(file: IO[bytes], encoding: str, limits: Limits) -> bytes:
    """Recode, with plain line ends, and stop as soon as there are too many lines."""
    file.seek(0)
    recoded, lines = io.BytesIO(), 0
    try:
        with io.TextIOWrapper(file, encoding) as text:
            for chunk in iter(partial(text.read, CHUNK), ""):
                if "\0" in chunk:
                    raise ValueError("not text")
                lines += chunk.count("\n")
                limits.check("rows", lines - TOP_LINES)
                recoded.write(chunk.replace("\ufeff", "").encode())
    except (LookupError, ValueError):
        raise UnreadableError(
            "unreadable_file",
            f"The file cannot be read as text in the encoding '{shorten(encoding)}', or holds a "
            "NUL character. Save it as UTF-8, or name its encoding in `file.encoding`.",
        ) from None
    return recoded.getvalue()


def _top(text: bytes) -> list[str]:
    *lines, rest = text[: 4 * CHUNK].decode(errors="ignore").split("\n", TOP_LINES)
    return lines if lines and (len(lines) == TOP_LINES or len(text) > 4 * CHUNK) else [*lines, rest]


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

    def __init__(self, text: bytes, delimiter: str, limits: Limits) -> None:
        self.delimiter = delimiter
        self._text = text
        self._limits = limits
        top = _top(text)
        self.top_widths: list[int] = []
        with suppress(csv.Error):
            self.top_widths.extend(map(len, csv.reader(top, delimiter=delimiter)))
        aligned = delimiter == " " and len(set(self.top_widths[len(top) // 2 :]) - {0}) > 1
        self._padded = aligned or (delimiter == " " and "  " in next(filter(None, top), ""))
        self._padded |= delimiter != " " and f'{delimiter} "'.encode() in text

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
        lines = text.count(b"\n")
        self._limits.check_shape(max(lines - TOP_LINES, 1), width)
        budget.claim("read", lines, width)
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
