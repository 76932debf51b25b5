"""JSON cells as arrays of numbers, where they are all numbers or null."""

import os
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app import spool
from app.tables.columns import EXACT_INTEGERS, Floats

try:
    from simdjson import Parser
except ImportError:  # It has no wheel for Python 3.14, where orjson reads these columns too.
    Parser = None  # type: ignore[assignment, misc, unused-ignore]

Block = NDArray[Any] | list[Any]

NUMBER_TYPES = frozenset({int, float})
# In a shorter column, the cost of each call outweighs that of the cells.
FEW_CELLS = 32
SINGLE_DIGITS = re.compile(rb"(?: ?\d,){4}")
_NUMBERS_OR_NULL = NUMBER_TYPES | {NoneType}
# The first character of text, null, true, false, an object and an array.
_STARTS_OF_OTHER_VALUES = b'"ntf{['


def as_floats(cells: list[Any]) -> Floats | None:
    """Give the cells as an array, with NaN for null, unless any is something else."""
    if type(cells[0]) is str or not (types := set(map(type, cells))) <= _NUMBERS_OR_NULL:
        return None
    if NoneType in types or len(cells) < FEW_CELLS:
        return np.array(cells, np.float64)
    return _packed(cells, "d")


def _packed(cells: list[Any], code: str) -> NDArray[Any]:
    """`struct` converts Python's numbers twice as fast as numpy does. The array is read-only."""
    return np.frombuffer(struct.Struct(f"{len(cells)}{code}").pack(*cells), code)


def _pack_plain(cells: list[Any]) -> NDArray[Any] | None:
    """Pack cells that are all numbers, in one pass of C. True and false would pass as 1 and 0."""
    for code in "qd" if type(cells[0]) is int else "d":  # whole numbers, else any
        with suppress(struct.error):
            return _packed(cells, code)
    return None


def _read_digits(text: bytes) -> NDArray[Any] | None:
    """Read cells that are one digit each, as flags are."""
    if not SINGLE_DIGITS.match(text):
        return None
    codes = np.frombuffer(text.replace(b" ", b""), np.uint8)
    digits = codes[::2] - np.uint8(ord("0"))
    is_digits = len(codes) % 2 == 1 and digits.max() <= 9 and (codes[1::2] == ord(",")).all()
    return digits if is_digits else None


def _read_numbers(text: bytes) -> NDArray[Any] | None:
    """Read cells that are all numbers. Making no Python object of each saves most of the time."""
    if Parser is None or not text.strip() or any(mark in text for mark in _STARTS_OF_OTHER_VALUES):
        return None
    has_floats = any(mark in text for mark in b".eE")
    try:
        cells: Any = Parser().parse(b"[%b]" % text)
        packed = cells.as_buffer(of_type="d" if has_floats else "i")
    except (ValueError, TypeError, RuntimeError):
        return None  # The usual parser will read the cells, or say what is wrong with them.
    numbers = np.frombuffer(packed, np.float64 if has_floats else np.int64)
    return None if _may_be_rounded(numbers) else numbers


def _may_be_rounded(numbers: NDArray[Any]) -> bool:
    """A float would round a long loan id."""
    return numbers.dtype == float and bool((abs(numbers) >= EXACT_INTEGERS).any())


class NumberFile:
    """A temporary file that keeps a huge table's numbers out of memory while it is fitted."""

    def __init__(self) -> None:
        self._file = spool.new_file()

    def put(self, numbers: NDArray[Any]) -> Callable[[], NDArray[Any]]:
        """Store an array, and return the function that fetches it."""
        start, size, dtype = self._file.tell(), numbers.nbytes, numbers.dtype
        spool.append(self._file, numbers.tobytes())
        return lambda: np.frombuffer(os.pread(self._file.fileno(), size, start), dtype)


class PackedCells:
    """A column that arrives in blocks, held in as little memory as its cells allow."""

    def __init__(self, file: NumberFile | None, missing: int = 0) -> None:
        self._file = file
        self._blocks: list[Block | Callable[[], Block]] = [np.full(missing, np.nan)]
        self._length = missing
        # Whole numbers are held as floats among nulls, and must be given back as they came.
        self._has_floats = False

    def __len__(self) -> int:
        return self._length

    def extend(self, cells: list[Any], may_hold_booleans: bool) -> None:
        """Add a block of parsed cells."""
        if cells:
            block = _pack(cells, may_hold_booleans)
            if not isinstance(block, list) and block.dtype == float:
                self._has_floats = self._has_floats or float in map(type, cells)
            self._add(block)

    def extend_with_numbers(self, text: bytes) -> bool:
        """Add a block straight from its JSON if each cell is a number, and tell whether it was."""
        if (numbers := _read_digits(text)) is None and (numbers := _read_numbers(text)) is None:
            return False
        self._has_floats = self._has_floats or numbers.dtype == float
        self._add(numbers)
        return True

    def _add(self, block: Block) -> None:
        self._length += len(block)
        if self._file is None or isinstance(block, list):
            self._blocks.append(block)
        else:
            self._blocks.append(self._file.put(block))

    def floats(self) -> Floats | None:
        """Give all the cells as `as_floats` would."""
        arrays = []
        for block in self._fetch():
            if (numbers := as_floats(block) if isinstance(block, list) else block) is None:
                return None
            arrays.append(numbers)
        return np.concatenate(arrays, dtype=np.float64)

    def values(self) -> list[Any]:
        """Give all the cells as JSON values."""
        return list(chain.from_iterable(_values(b, self._has_floats) for b in self._fetch()))

    def _fetch(self) -> Iterator[Block]:
        return (block() if callable(block) else block for block in self._blocks)


def _pack(cells: list[Any], may_hold_booleans: bool) -> Block:
    numbers = None if may_hold_booleans else _pack_plain(cells)
    if numbers is None:
        numbers = as_floats(cells)
    if numbers is None:
        if not set(map(type, cells)) <= {str, NoneType}:
            return cells
        first_copies: dict[str | None, str | None] = {}
        return list(map(first_copies.setdefault, cells, cells))
    return cells if _may_be_rounded(numbers) else numbers


def _values(block: Block, has_floats: bool) -> list[Any]:
    if isinstance(block, list):
        return block
    is_null = np.isnan(block)
    numbers = np.where(is_null, 0, block)
    cells = (numbers if has_floats else numbers.astype(np.int64)).astype(object)
    cells[is_null] = None
    return list(cells)
