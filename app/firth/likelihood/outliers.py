"""The values that lie far out in a column of the design, as typing errors and placeholders do."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.firth.likelihood.rows import Rows
from app.firth.sample import Array, Indices

# Twins are this many times further from their column's centre than the next row is.
TWIN_GAP = 3.0
# A value with more wildness than this is wild.
WILD = 30.0


class Outliers(NamedTuple):
    wildness: float
    """How many times further out any value is than three in four of its column's."""
    twins: list[Indices]
    """Each set of rows with one outcome that lie together, far out in one column. A row that is
    wildly far from the next makes a set by itself."""
    tails: list[Indices]
    """Each set of several rows that lie beyond a gap in one column, or are wild in it."""
    fits_without: dict[int, tuple[Array, Array] | None]
    """By a tail's position, θ and I⁻¹ of the fit without it, once a search has needed them."""

    @property
    def has_wild_values(self) -> bool:
        return self.wildness > WILD


def find_outliers(rows: Rows) -> Outliers:
    sizes = np.sort(np.abs(rows.dense_x))
    # Zeros do not count, or every value of a sparse column would be wild.
    quartiles = sizes[np.arange(len(sizes)), -1 - (sizes > 0).sum(axis=1) // 4]
    outer = sizes[:, len(rows) // 2 - 1 :]
    has_gap = (outer[:, 1:] > TWIN_GAP * outer[:, :-1]) & (outer[:, :-1] > 0)
    wildness = sizes[:, -1] / quartiles
    twins: list[Indices] = []
    tails: list[Indices] = []
    for column in (has_gap.any(axis=1) | (wildness > WILD)).nonzero()[0]:
        values, edges = rows.dense_x[column], outer[column, :-1][has_gap[column]].tolist()
        twins += _find_twins(values, edges)
        beyond = ((abs(values) > edge).nonzero()[0] for edge in [*edges, WILD * quartiles[column]])
        tails += {len(tail): tail for tail in beyond if len(tail) > 1}.values()
    return Outliers(float(wildness.max()), twins, tails, {})


def _find_twins(values: Array, edges: list[float]) -> Iterator[Indices]:
    """The twins of one column. `edges` are the sizes after which it has a gap."""
    for low, high in pairwise([*edges, np.inf]):
        # Folding gives the rows of each outcome a sign of their own.
        for signed in (values, -values):
            (members,) = ((low < signed) & (signed <= high)).nonzero()
            if len(members) > 1 or signed[members].sum() > WILD * low:
                yield members
