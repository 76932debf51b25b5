"""Splitting delimited text into lines and cells."""

import csv
import io
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import clevercsv
import numpy as np
import polars as pl

from app.errors import UnreadableError
from app.limits import Limits
from app.tables.columns import Indices
from app.tables.grid import TOP_LINES

TOP_BYTES = 1 << 20
SAMPLE_CHARACTERS = 1 << 15
LONE_NUMBER = re.compile(r"(^| )-?\d[\d.,]*( |$)", re.MULTILINE)
NO_DELIMITER = "\x1f"

# A column that is not used may hold cells of any length.
csv.field_size_limit(sys.maxsize)


def _top(text: bytes) -> list[str]:
    *lines, rest = text[:TOP_BYTES].decode(errors="ignore").split("\n", TOP_LINES)
    return lines if lines and (len(lines) == TOP_LINES or len(text) > TOP_BYTES) else [*lines, rest]


def top_widths(text: bytes, delimiter: str, padded: bool) -> list[int]:
    """Count the cells of the first lines."""
    widths: list[int] = []
    with suppress(csv.Error):
        widths.extend(
            map(len, csv.reader(_top(text), delimiter=delimiter, skipinitialspace=padded))
        )
    return widths


def find_delimiter(text: bytes) -> str:
    """Choose among the characters that most of the first lines hold."""
    lines = [line.strip(" ") for line in _top(text) if line.strip()]
    sample = "\n".join(lines[:20])[:SAMPLE_CHARACTERS]
    # Spaces between words alone are one column of labels.
    offered = ",;\t| " if LONE_NUMBER.search(sample) or '" "' in sample else ",;\t|"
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


def _tidy_quotes(text: bytes, delimiter: str) -> bytes:
    """Remove the spaces around quoted cells. Each is matched whole, so its inside is safe."""
    if delimiter == " ":
        return text.replace(b'\\"', b'""')  # Here spaces count, and R writes \" for a quote.
    mark = re.escape(delimiter.encode())
    padded_cell = rb'(?<![^\n%b]) *+("[^"]*+(?:""[^"]*+)*+") *+(?![^\n%b])' % (mark, mark)
    is_padded = b' "' in text or b'" ' in text
    return re.sub(padded_cell, rb"\1", text) if is_padded else text


class Lines:
    """A file's lines, as a spreadsheet counts them: a quoted cell may hold line breaks.

    polars is fast but strict about quotes. The standard library rewrites what it refuses.
    """

    def __init__(self, text: bytes, delimiter: str, rows_at_least: int, limits: Limits) -> None:
        self.delimiter = delimiter
        self._has_quotes = b'"' in text
        self.text = _tidy_quotes(text, delimiter) if self._has_quotes else text
        self._rows_at_least = rows_at_least
        self._limits = limits
        self.top_widths = top_widths(self.text, delimiter, padded=False)
        top = _top(text)
        # Columns lined up with runs of spaces.
        self._aligned = delimiter == " " and (
            len(set(self.top_widths[len(top) // 2 :]) - {0}) > 1
            or "  " in next(filter(None, top), "")
        )

    def cells(self) -> pl.DataFrame:
        """Split every line, titles included."""
        if not self._aligned:
            with suppress(pl.exceptions.PolarsError):
                return self._split(self.text, max(self.top_widths, default=1))
        width = int(self.widths.max(initial=1))
        rewritten = io.StringIO()
        csv.writer(rewritten, delimiter=self.delimiter, lineterminator="\n").writerows(self._rows())
        return self._split(rewritten.getvalue().encode(), width)

    @cached_property
    def widths(self) -> Indices:
        """The number of cells on each line. A blank line has at most one."""
        if not (self._has_quotes or self._aligned):
            mark = self.delimiter.encode()
            return np.fromiter((line.count(mark) + 1 for line in io.BytesIO(self.text)), np.intp)
        widths: list[int] = []
        try:
            widths.extend(map(len, self._rows()))
        except csv.Error:
            raise _unclosed_quote(len(widths) + 1) from None
        return np.array(widths, np.intp)

    def may_end_in_empty_cells(self) -> bool:
        """Tell quickly whether any line ends in a delimiter or in "", which polars lets pass."""
        codes = np.frombuffer(self.text, np.uint8)
        ends = np.append(np.flatnonzero(codes == ord("\n")), len(codes))
        last, before = codes.take(ends - 1, mode="clip"), codes.take(ends - 2, mode="clip")
        is_quotes = (last == ord('"')) & (before == ord('"'))
        return bool((is_quotes | (last == ord(self.delimiter))).any())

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
        lines = io.TextIOWrapper(io.BytesIO(self.text), "utf-8")
        return csv.reader(
            lines, delimiter=self.delimiter, skipinitialspace=self._aligned, strict=True
        )


def _unclosed_quote(line: int) -> UnreadableError:
    return UnreadableError(
        "unreadable_file",
        f"Line {line} has a quotation mark that is not closed. Inside a quoted cell, write a "
        'quotation mark as "".',
    )
