"""A large JSON body, parsed a block of rows at a time.

Parsed whole, JSON takes ten times its size in memory. In blocks, only the finished columns remain,
and a table past the limits is refused early. The parser still judges the syntax: this module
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
from app.tables.json.packed import NumberFile, PackedCells
from app.tables.json.table import RecordColumns, gather_records

# A block's Python objects should fit in the processor's cache.
BLOCK_BYTES = 1 << 17
# The numbers of a smaller body are not worth a trip to the disk.
HUGE_BYTES = 32 << 20
DATA_KEY = re.compile(rb'"data"\s*:\s*(?=[\[{])')
COLUMN_START = re.compile(rb'[{,]\s*("(?:[^"\\]|\\.)*+")\s*:\s*(?=\[)')
COLUMN_END = re.compile(rb"\s*(?=[,}])")


class _IrregularError(Exception):
    """The body is no plain table. Parsing it whole will tell what it is."""


def parse(text: mmap, limits: Limits) -> tuple[bytes, Any]:
    """Do as `syntax.parse` does, but return `data` as packed columns."""
    if len(text) > 2 * limits.max_cells:
        commas = 0
        for start in range(0, len(text), BLOCK_BYTES):
            commas += syntax.count_byte(text[start : start + BLOCK_BYTES], b",")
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
    end = window.find(b"]")
    items = window if end < 0 else window[:end]
    if not any(mark in items for mark in (b'"', b"[", b"{", b"}")):  # as in a column of numbers
        end = window.rfind(b",") if end < 0 else end
        return None if end < 0 else end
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


def _may_hold_booleans(text: bytes) -> bool:
    # The search for one letter is far quicker, and settles a column of numbers.
    return (b"t" in text and b"true" in text) or (b"f" in text and b"false" in text)


class _Reader:
    def __init__(self, text: mmap, position: int, limits: Limits) -> None:
        self.position = position
        self._text = text
        self._limits = limits
        self._file = NumberFile() if len(text) > HUGE_BYTES else None
        self._block_bytes = min(len(text) // 16 + 1, BLOCK_BYTES)

    def columns(self) -> dict[str, PackedCells]:
        columns: dict[str, PackedCells] = {}
        while self._text[self.position] != ord("}"):
            if not (start := COLUMN_START.match(self._text, self.position)):
                raise _IrregularError
            self.position, cells = start.end(), PackedCells(self._file)
            before, after = b'{"data":{%s:[' % start[1], b"]}}"
            (name,) = self._parse(before, b"", after, 0)
            for block in self._blocks():
                if not cells.extend_with_numbers(block):
                    items = self._parse(before, block, after, len(cells))[name]
                    cells.extend(items, _may_hold_booleans(block))
                self._limits.check_shape(len(cells), len(columns) + 1)
            if name in columns:
                raise syntax.repeated_key(name)
            columns[name] = cells
            if not (end := COLUMN_END.match(self._text, self.position)):
                raise _IrregularError
            self.position = end.end()
        self.position += 1
        return columns

    def records(self) -> RecordColumns:
        columns = RecordColumns()
        rows = 0
        for block in self._blocks():
            records = self._parse(b'{"data":[', block, b"]}", rows)
            gathered = gather_records(records, rows, self._limits)
            new = [name for name in gathered if name not in columns]
            self._limits.check_shape(rows + len(records), len(columns) + len(new))
            columns.update({name: PackedCells(self._file, missing=rows) for name in new})
            may_hold_booleans = _may_hold_booleans(block)
            for name, cells in columns.items():
                cells.extend(gathered.get(name) or [None] * len(records), may_hold_booleans)
            rows += len(records)
        return columns

    def _blocks(self) -> Iterator[bytes]:
        """Cut the array at `position` between items, and move `position` to each block's end."""
        first = self.position + 1
        while self._text[self.position] != ord("]"):
            start = self.position + 1
            window = self._text[start : start + self._block_bytes]
            if (length := _cut(window)) is None:
                if start + len(window) >= len(self._text):
                    detail = "The body is not valid JSON: it ends in the middle of `data`."
                    raise UnreadableError("invalid_json", detail)
                self._block_bytes *= 2  # to hold a very wide record
                continue
            self.position, block = start + length, window[:length]
            is_whole_array = start == first and window[length] == ord("]")
            if window[length] == ord("}") or not (block.strip() or is_whole_array):
                raise _IrregularError
            yield block
        self.position += 1

    def _parse(self, before: bytes, block: bytes, after: bytes, first_row: int) -> Any:
        """Parse the latest block, dressed as a small request."""
        offset = self.position - len(block) - len(before)
        try:
            return syntax.parse(before + block + after, self._limits, offset=offset)[1]
        except InvalidError as error:
            error.rows = [first_row + row for row in error.rows]
            raise
