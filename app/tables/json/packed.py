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

Block = NDArray[Any] | list[Any]

NUMBER_TYPES = frozenset({int, float})
# In a shorter column, the cost of each call outweighs that of the cells.
FEW_CELLS = 32
SINGLE_DIGITS = re.compile(rb"(?: ?\d,){4}")
_NUMBERS_OR_NULL = NUMBER_TYPES | {NoneType}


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

    def extend_with_digits(self, text: bytes) -> bool:
        """Add a block straight from its JSON if each cell is one digit, as flags are."""
        if not SINGLE_DIGITS.match(text):
            return False
        codes = np.frombuffer(text.replace(b" ", b""), np.uint8)
        digits = codes[::2] - np.uint8(ord("0"))
        is_digits = len(codes) % 2 == 1 and digits.max() <= 9 and (codes[1::2] == ord(",")).all()
        if is_digits:
            self._add(digits)
        return bool(is_digits)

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
    # A float would round a long loan id.
    is_rounded = numbers.dtype == float and (abs(numbers) >= EXACT_INTEGERS).any()
    return cells if is_rounded else numbers


def _values(block: Block, has_floats: bool) -> list[Any]:
    if isinstance(block, list):
        return block
    is_null = np.isnan(block)
    numbers = np.where(is_null, 0, block)
    cells = (numbers if has_floats else numbers.astype(np.int64)).astype(object)
    cells[is_null] = None
    return list(cells)
