"""The rows of a regression, as the solver holds them, and their products with the design.

Rows are *folded*: one with more events than non-events has its x and offset negated, which swaps
its outcomes and changes neither the likelihood nor the information. Inside the solver, π is
therefore the probability of the outcome that the row saw less of. It is small where the fit is
good, so no digits cancel, even with 1e9 trials. Individual loans then need no outcome column.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from app.firth.likelihood.levels import Levels
from app.firth.matrices import gram
from app.firth.sample import Array, Indices, Mask

Values = TypeVar("Values", Array, float)

# A block of this many cells stays in the processor's cache, and is large enough that the
# arithmetic on it costs more than the calls to numpy.
BLOCK_CELLS = 300_000
MIN_BLOCK_ROWS = 512
# With fewer multiplications than this in a pass, calling numpy costs more than the arithmetic.
SMALL_PASS = 40_000
# With more than this, it pays to prepare cheaper passes for the fit.
COSTLY_PASS = 400_000

# glibc hands freed memory back to the system, to be faulted in again for the next block, until it
# has once seen a larger array freed (mallopt(3), "dynamic mmap threshold"). This is that array.
np.empty(16 * 2**20, dtype=np.uint8)


class Counts(NamedTuple):
    """Other trials and rarer outcomes for the same rows, or a line for each of k samples."""

    trials: Array
    minority: Array | None

    def take(self, which: Indices) -> "Counts":
        return Counts(self.trials[which], None if self.minority is None else self.minority[which])


@dataclass
class Rows:
    """One table, or a stack of them, for which each array has one more axis in front."""

    x: Array
    """The folded design (p x n)."""
    trials: Array | None
    """None where every row is one trial."""
    minority: Array | None
    """The count of each row's rarer outcome. None where every row saw one outcome only."""
    offset: Array | None
    levels: Levels | None = None
    """A faster form of `x`, where one feature has many levels."""

    def __len__(self) -> int:
        return int(self.x.shape[-1])

    def __getitem__(self, index: slice | Indices | Mask) -> "Rows":
        trials, minority, offset = (None if v is None else v[..., index] for v in self._vectors)
        return Rows(self.x[:, index], trials, minority, offset, self.levels and self.levels[index])

    @property
    def _vectors(self) -> tuple[Array | None, ...]:
        return self.trials, self.minority, self.offset

    @property
    def dense_x(self) -> Array:
        """The columns that are multiplied out in full."""
        return self.x if self.levels is None else self.levels.other_x

    @property
    def pass_cost(self) -> int:
        """Roughly the multiplications in X'WX."""
        return self.dense_x.size * len(self.dense_x)

    @property
    def is_small(self) -> bool:
        return self.levels is None and self.pass_cost <= SMALL_PASS

    @property
    def is_costly(self) -> bool:
        return self.pass_cost > COSTLY_PASS

    def predict(self, points: Array) -> Array:
        """Xθ, for one point of each table, or many points (k x p) of one."""
        if self.levels is not None:
            return self.levels.predict(points)
        sums: Array = points @ self.x if self.x.ndim == 2 else np.vecmat(points, self.x)
        return sums

    def log_odds(self, points: Array) -> Array:
        log_odds = self.predict(points)
        if self.offset is not None:
            log_odds += self.offset
        return log_odds

    def total(self, values: Array) -> Array:
        """X'v, for one value a row, or many (k x n)."""
        if self.levels is not None:
            return self.levels.total(values)
        sums: Array = values @ self.x.T if self.x.ndim == 2 else np.matvec(self.x, values)
        return sums

    def gram(self, weights: Array) -> Array:
        """X'WX, for weights that are not negative."""
        return gram(self.x, weights) if self.levels is None else self.levels.gram(weights)

    def times_trials(self, values: Values) -> Values | Array:
        return values if self.trials is None else values * self.trials

    def blocks(self, width: int) -> list["Rows"]:
        """Split evenly, for a pass whose arrays have `width` cells in each row."""
        most_rows = max(BLOCK_CELLS // width, MIN_BLOCK_ROWS)
        if self.x.shape[-1] <= 1.5 * most_rows or self.x.ndim > 2:
            return [self]
        size = -(-len(self) // (2 * -(-len(self) // (2 * most_rows))))
        return [self[start : start + size] for start in range(0, len(self), size)]

    def single_precision(self) -> "Rows":
        """These rows in float32. The copy is kept only if it is small beside the whole design."""
        is_small = self.levels is not None or (self.x.flags.owndata and self.x.size <= BLOCK_CELLS)
        return self._kept_single_precision if is_small else self._to_single_precision()

    @cached_property
    def _kept_single_precision(self) -> "Rows":
        return self._to_single_precision()

    def _to_single_precision(self) -> "Rows":
        trials, minority, offset = (v if v is None else v.astype(np.float32) for v in self._vectors)
        if self.levels is None:
            return Rows(self.x.astype(np.float32), trials, minority, offset)
        return Rows(self.x, trials, minority, offset, self.levels.single_precision())

    def with_counts(self, counts: Counts) -> "Rows":
        return Rows(self.x, *counts, self.offset, self.levels)

    def augmented(self, added: Array) -> Counts:
        """The counts with `added` more trials in each row, half of them events."""
        minority = added / 2 + (0.0 if self.minority is None else self.minority)
        return Counts(added + self.times_trials(1.0), minority)
