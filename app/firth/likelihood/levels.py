"""The columns of a feature with many levels, held as one level number for each row.

A row is in one level at most, so these columns' block of X'WX is diagonal. Every product with
them then costs the same for 500 levels as for five.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array

from app.firth.sample import Array, Indices, Mask

# With fewer levels, dense products are faster than the extra steps that this needs.
MANY_LEVELS = 24


@dataclass(frozen=True)
class Levels:
    columns: slice
    """Where the levels lie among the columns of the design."""
    others: Indices
    """The rest of the columns. There is at least one."""
    other_x: Array
    """The design of the other columns."""
    codes: Indices
    """Each row's level."""
    entries: Array
    """Each row's entry in its level's column: 1, or -1 if the row is folded, or 0 in no level."""

    def __getitem__(self, index: slice | Indices | Mask) -> "Levels":
        parts = self.other_x[:, index], self.codes[index], self.entries[index]
        return Levels(self.columns, self.others, *parts)

    @property
    def count(self) -> int:
        return int(self.columns.stop - self.columns.start)

    def single_precision(self) -> "Levels":
        other_x, entries = self.other_x.astype(np.float32), self.entries.astype(np.float32)
        return replace(self, other_x=other_x, entries=entries)

    @cached_property
    def matrix(self) -> csc_array:
        """The levels' part of the design."""
        rows = len(self.codes)
        return csc_array((self.entries, self.codes, np.arange(rows + 1)), (self.count, rows))

    def predict(self, points: Array) -> Array:
        """Xθ, for the whole design."""
        log_odds = points[..., self.columns].take(self.codes, axis=-1)
        log_odds *= self.entries
        log_odds += points[..., self.others] @ self.other_x
        return log_odds

    def total(self, values: Array) -> Array:
        """X'v, for the whole design."""
        totals = np.empty((*values.shape[:-1], self.count + len(self.others)), values.dtype)
        totals[..., self.columns] = (self.matrix @ values.T).T
        totals[..., self.others] = values @ self.other_x.T
        return totals

    def gram(self, weights: Array) -> Array:
        """X'WX, for the whole design."""
        matrix = np.zeros((self.count + len(self.others),) * 2)
        matrix[self.others] = self.total(self.other_x * weights)
        matrix[:, self.others] = matrix[self.others].T
        np.fill_diagonal(matrix[self.columns, self.columns], self.matrix @ (self.entries * weights))
        return matrix

    def quadratic_forms(self, matrix: Array) -> Array:
        """x'Vx for each row of the whole design."""
        own = self.codes + self.columns.start
        beside = matrix[self.others]
        halves = beside[:, self.others] @ self.other_x + 2 * self.entries * beside[:, own]
        forms: Array = np.einsum("ji,ji->i", halves, self.other_x)
        forms += matrix.diagonal()[own] * self.entries**2
        return forms


def find_level_columns(x: Array) -> slice | None:
    """The longest run of 0/1 columns that never share a row, if it is long. Never the first."""
    # The first few rows usually show that too few columns are 0/1.
    if len(x) <= MANY_LEVELS or np.count_nonzero(_is_flag(x[:, :4])) < MANY_LEVELS:
        return None
    longest, start = slice(0, 0), 1
    taken = np.zeros(x.shape[1], dtype=bool)
    for column in range(1, len(x)):
        marked = x[column] != 0
        if (taken & marked).any():
            start, taken[:] = column, False
        taken |= marked
        if not _is_flag(x[column]):
            start, taken[:] = column + 1, False
        if column + 1 - start > longest.stop - longest.start:
            longest = slice(start, column + 1)
    return longest if longest.stop - longest.start >= MANY_LEVELS else None


def _is_flag(x: Array) -> Mask:
    is_flag: Mask = np.logical_and.reduce((x == 0) | (x == 1), axis=-1)
    return is_flag


def split_levels(x: Array, columns: slice) -> Levels:
    """The design `x`, with the levels in `columns` held apart."""
    others = np.delete(np.arange(len(x)), columns)
    entries = x[columns].sum(axis=0)
    codes = np.abs(np.arange(len(x) - len(others), dtype=float) @ x[columns]).astype(np.intp)
    return Levels(columns, others, x[others], codes, entries)
