"""Which of the first lines holds the column names, if any does."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.tables.columns import Indices
from app.tables.grid.cells import BLANK, NUMBER, WORD, looks, trimmed

TOP_LINES = 60
MAX_TITLES_WITH_NUMBERS = 6
EARLIEST_YEAR = 1900
PLAIN_NUMBER_PART = re.compile(r"[\d.,\s]|^-", re.MULTILINE)


class Evidence(NamedTuple):
    """How many cells of a line look like names, and how many like the data below them."""

    names: int
    data: int


class Top:
    """The first lines that hold anything. Lines are counted from 0 here."""

    def __init__(self, cells: pl.DataFrame, lines: Indices) -> None:
        self._lines = lines[:TOP_LINES]
        self._text = trimmed(cells[self._lines])
        self._looks = looks(self._text)
        below_titles = self._looks[len(self._lines) // 2 :]
        self._is_numeric = (below_titles == NUMBER).sum(axis=0) > (below_titles == WORD).sum(axis=0)

    def find_header(self) -> int:
        """Of the first lines that have words above the columns of numbers, choose the fullest."""
        is_filled = self._looks != BLANK
        sizes = is_filled.sum(axis=1)
        is_full = 4 * sizes >= 3 * sizes.max()
        # The usual header, which may leave a first column of row labels unnamed.
        first = int(((2 * sizes > sizes.max()) | is_filled[:, 1:].all(axis=1)).argmax())

        # In the columns of numbers, a header has words and a row of data has numbers.
        in_numeric = self._looks[:, self._is_numeric]
        is_data = (in_numeric == NUMBER).any(axis=1)
        words = (in_numeric == WORD).sum(axis=1) * ~is_data
        start = int((is_full & (words > 0)).argmax())
        if not words.any() or is_data[:start].sum() > MAX_TITLES_WITH_NUMBERS:
            return int(self._lines[first])
        # The header is above the first full row of data.
        end = start + int(np.append((is_data & is_full)[start:], True).argmax())
        follows_gap = np.diff(self._lines, prepend=-1) > 1

        def rank(row: int) -> tuple[int, int]:
            # One stray word in the first row of data must not make that row the header.
            convincing = words[row] > 1 or follows_gap[row]
            return len(set(self._text[row]) - {""}), row if convincing else -row

        return int(self._lines[max(words[:end].nonzero()[0], key=rank, default=first)])

    def weigh(self, line: int) -> Evidence:
        """A name is a word above numbers. Data is a number above numbers, or a word that recurs."""
        row = int(self._lines.searchsorted(line))
        if row + 1 >= len(self._lines):
            return Evidence(0, 0)
        text, look, below = self._text[row], self._looks[row], self._text[row + 1 :]
        # Files that were joined together repeat the whole header.
        recurs = (below[(below != text).any(axis=1)] == text).any(axis=0) & (look != BLANK)
        # Names such as 30+ and 2020-01 have signs that the numbers below them lack.
        is_unlike = np.array([_signs([a]) > _signs(b) for a, b in zip(text, below.T, strict=True)])
        look = np.where(is_unlike & (look == NUMBER), WORD, look)
        is_number = self._is_numeric & (look == NUMBER)
        if _are_numbered_names(text[is_number]):
            is_number[:] = recurs[self._is_numeric] = False
        is_name = self._is_numeric & (look == WORD) & ~recurs
        # A column of outcomes may be named after one of them, so other new words offset that.
        repeats = np.array([len(set(column)) < len(column) for column in below.T])
        is_new = repeats & (look == WORD) & ~recurs
        recurring = max(int((recurs & ~is_number).sum() - is_new.sum()), 0)
        return Evidence(int(is_name.sum()), int(is_number.sum()) + recurring)


def _signs(texts: Iterable[str]) -> set[str]:
    """The characters other than those of plain numbers."""
    return set(PLAIN_NUMBER_PART.sub("", "\n".join(texts)))


def _are_numbered_names(texts: NDArray[np.object_]) -> bool:
    """Tell whether numbers are names that count up: 0, 1, 2 or 2023, 2024."""
    if not all(text.isdecimal() for text in texts):
        return False
    numbers = list(map(int, texts))
    is_long = len(numbers) > 2 or (len(numbers) == 2 and numbers[0] >= EARLIEST_YEAR)
    return is_long and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
