"""A large JSON body, parsed a block of rows at a time.

Parsed whole, JSON takes ten times its size in memory. In blocks, only the finished columns remain,
and a table past the limits is refused early. Every byte still goes through the parser: this module
only chooses where to cut.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from mmap import mmap
from typing import Any

import numpy as np
import orjson

from app.errors import InvalidError, UnreadableError
from app.limits import Limits
from app.tables.json import syntax
from app.tables.json.table import PackedCells, record_cells, record_names

MAX_BLOCK_BYTES = 1 << 19
DATA_KEY = re.compile(rb'"data"\s*:\s*(?=[\[{])')
COLUMN_START = re.compile(rb'[{,]\s*("(?:[^"\\]|\\.)*+")\s*:\s*(?=\[)')
COLUMN_END = re.compile(rb"\s*(?=[,}])")


class _IrregularError(Exception):
    """The body is no plain table. Parsing it whole will tell what it is."""


def parse(text: mmap, limits: Limits) -> tuple[bytes, Any]:
    """Do as `syntax.parse` does, but return `data` as packed columns."""
    if len(text) > 2 * limits.max_cells:
        commas = 0
        for start in range(0, len(text), MAX_BLOCK_BYTES):
            block = np.frombuffer(text[start : start + MAX_BLOCK_BYTES], np.uint8)
            commas += int(np.count_nonzero(block == ord(",")))
            limits.check("cells", commas)
    with suppress(_IrregularError):
        start = _find_data(text)
        reader = _Reader(text, start, limits)
        columns = reader.records() if text[start] == ord("[") else reader.columns()
        rest = text[:start] + b"[]" + text[reader.position :]
        return syntax.parse(rest, limits, offset=reader.position - start - 2)[0], columns
    return syntax.parse(text[:], limits)


def _find_data(text: mmap) -> int:
    """Find the value of the key `data` that belongs to the outermost object."""
    for key in islice(DATA_KEY.finditer(text), 3):
        with suppress(orjson.JSONDecodeError):
            if orjson.loads(text[: key.end()].removeprefix(BOM_UTF8) + b"0}").get("data") == 0:
                return key.end()
    raise _IrregularError


def _cut(window: bytes) -> int | None:
    """In text that starts at an item of an array, find the array's end, or else a late comma."""
    if b"\\" in window:
        window = window.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    codes = np.frombuffer(window, np.uint8)
    quotes = (codes == ord('"')).nonzero()[0]

    def outside_text(positions: np.ndarray) -> Any:
        return positions[quotes.searchsorted(positions) % 2 == 0]

    braces = codes | 0x20  # turns square brackets into curly ones
    brackets = outside_text(((braces == ord("{")) | (braces == ord("}"))).nonzero()[0])
    depths = np.append(0, np.where(braces[brackets] == ord("{"), 1, -1).cumsum())
    if len(ends := brackets[depths[1:] < 0]):
        return int(ends[0])
    for tail in (len(codes) * 63 // 64, 0):
        commas = outside_text(tail + (codes[tail:] == ord(",")).nonzero()[0])
        if len(commas := commas[depths[brackets.searchsorted(commas)] == 0]):
            return int(commas[-1])
    return None


class _Reader:
    def __init__(self, text: mmap, position: int, limits: Limits) -> None:
        self.position = position
        self._text = text
        self._limits = limits
        self._block_bytes = min(len(text) // 16, MAX_BLOCK_BYTES)

    def columns(self) -> dict[str, PackedCells]:
        columns: dict[str, PackedCells] = {}
        while self._text[self.position] != ord("}"):
            if not (start := COLUMN_START.match(self._text, self.position)):
                raise _IrregularError
            self.position, cells = start.end(), PackedCells()
            for block in self._blocks(b'{"data":{%s:[' % start[1], b"]}}"):
                ((name, items),) = block.items()
                cells.extend(items)
                self._limits.check_shape(len(cells), len(columns) + 1)
            if name in columns:
                raise syntax.repeated_key(name)
            columns[name] = cells
            if not (end := COLUMN_END.match(self._text, self.position)):
                raise _IrregularError
            self.position = end.end()
        self.position += 1
        return columns

    def records(self) -> dict[str, PackedCells]:
        columns: dict[str, PackedCells] = {}
        rows = 0
        for records in self._blocks(b'{"data":[', b"]}"):
            new = [name for name in record_names(records, rows) if name not in columns]
            self._limits.check_shape(rows + len(records), len(columns) + len(new))
            columns.update({name: PackedCells(missing=rows) for name in new})
            for name, cells in columns.items():
                cells.extend(record_cells(records, name))
            rows += len(records)
        return columns

    def _blocks(self, before: bytes, after: bytes) -> Iterator[Any]:
        """Parse the array at `position` in pieces, each dressed as a small request."""
        rows, ended = 0, False
        while not ended:
            start = self.position + 1
            window = self._text[start : start + self._block_bytes]
            length = _cut(window)
            if length is None:
                if start + len(window) < len(self._text):
                    raise _IrregularError
                raise UnreadableError(
                    "invalid_json", "The body is not valid JSON: it ends in the middle of `data`."
                )
            self.position, ended = start + length, window[length] == ord("]")
            try:
                piece = before + window[:length] + after
                data = syntax.parse(piece, self._limits, offset=start - len(before))[1]
            except InvalidError as error:
                error.rows = [rows + row for row in error.rows]
                raise
            count = len(data if isinstance(data, list) else next(iter(data.values())))
            if window[length] == ord("}") or (not count and (rows or not ended)):
                raise _IrregularError
            rows += count
            yield data
        self.position += 1
