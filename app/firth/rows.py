"""The binomial likelihood, row by row.

Rows are *folded*: one with more events than non-events has its x and offset negated, which swaps
its outcomes and changes neither the likelihood nor the information. Here π is therefore always
the probability of the outcome that the row saw less of. It is small where the fit is good, so
nothing cancels, even with 1e9 trials; and individual outcomes need no outcome column at all.

Every formula takes one point (p) or a stack of points (k x p).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from app.firth.sample import Array, Indices, Mask

Values = TypeVar("Values", Array, float)

# The largest log-odds whose exponential is finite, by the size of a float.
MAX_LOG_ODDS = {4: 80.0, 8: 700.0}
# A block of this many cells stays in cache, and outlasts the cost of calling numpy.
BLOCK_CELLS = 300_000
MIN_BLOCK_ROWS = 512

# glibc hands freed memory back to the system, to be faulted in again for the next block, until it
# has once seen a larger array freed (mallopt(3), "dynamic mmap threshold"). This is that array.
np.empty(16 * 2**20, dtype=np.uint8)


@dataclass(frozen=True)
class Rows:
    x: Array
    """The folded design (p x n)."""
    trials: Array | None
    """None where every row is one trial."""
    minority: Array | None
    """The count of each row's rarer outcome. None where every row saw one outcome only."""
    offset: Array | None

    def __len__(self) -> int:
        return int(self.x.shape[1])

    def __getitem__(self, index: slice | Indices | Mask) -> "Rows":
        vectors = (self.trials, self.minority, self.offset)
        return Rows(self.x[:, index], *(None if v is None else v[index] for v in vectors))

    def blocks(self, width: int) -> list["Rows"]:
        """Split evenly, for a pass whose arrays have `width` cells in each row."""
        most_rows = max(BLOCK_CELLS // width, MIN_BLOCK_ROWS)
        if len(self) <= 1.5 * most_rows:
            return [self]
        size = -(-len(self) // (2 * -(-len(self) // (2 * most_rows))))
        return [self[start : start + size] for start in range(0, len(self), size)]

    def narrow_x(self) -> Array:
        """x in single precision. It is kept for a small table, never for a block of one."""
        is_small = self.x.flags.owndata and self.x.size <= BLOCK_CELLS
        return self._kept_narrow_x if is_small else self.x.astype(np.float32)

    @cached_property
    def _kept_narrow_x(self) -> Array:
        return self.x.astype(np.float32)

    def single_precision(self) -> "Rows":
        vectors = (self.trials, self.minority, self.offset)
        narrowed = (None if v is None else v.astype(np.float32) for v in vectors)
        return Rows(self.narrow_x(), *narrowed)

    def with_added_trials(self, added: Array) -> "Rows":
        """These rows with `added` more trials each, half of them events."""
        half = added / 2
        return Rows(
            self.x,
            added + (1.0 if self.trials is None else self.trials),
            half if self.minority is None else half + self.minority,
            self.offset,
        )

    def times_trials(self, values: Values) -> Values | Array:
        return values if self.trials is None else values * self.trials


class Response:
    """What the model predicts for some rows at the given points."""

    __slots__ = ("_capped", "_odds", "complement", "expected", "log_odds", "probability", "rows")

    def __init__(self, rows: Rows, points: Array) -> None:
        self.rows = rows
        self.log_odds: Array = points @ rows.x
        if rows.offset is not None:
            self.log_odds += rows.offset
        cap = MAX_LOG_ODDS[points.itemsize]
        self._capped = not np.maximum.reduce(self.log_odds, None, initial=0.0) <= cap
        self._odds = odds = np.exp(
            np.minimum(self.log_odds, cap) if self._capped else self.log_odds
        )
        total = odds + 1.0
        self.complement: Array = np.reciprocal(total, out=total)
        self.probability: Array = odds * self.complement
        self.expected = rows.times_trials(self.probability)

    def log_likelihood(self) -> Array:
        """Σ yη - m log(1 + exp η)."""
        loss = np.log1p(self._odds)
        if self._capped:
            np.maximum(loss, self.log_odds, out=loss)
        rows = self.rows
        total: Array = -(
            np.add.reduce(loss, axis=-1) if rows.trials is None else loss @ rows.trials
        )
        return total if rows.minority is None else total + self.log_odds @ rows.minority

    def weights(self) -> Array:
        """w = mπ(1 - π)."""
        return self.expected * self.complement

    def score(self, leverages: Array | float | None = None) -> Array:
        """X'(y - mπ + h(½ - π)): the gradient of the objective, or without h of the likelihood."""
        if leverages is None:
            excess = self.expected
        else:
            excess = self.probability - 0.5
            excess *= leverages
            excess += self.expected
        if self.rows.minority is not None:
            excess = excess - self.rows.minority
        return -(excess @ self.rows.x.T)
