"""The values that lie far out in a column of the design, as typing errors and placeholders do."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from app.firth.likelihood.rows import Rows
from app.firth.sample import Indices

# Twins are this many times further from their column's centre than the next row is.
TWIN_GAP = 3.0
# A wild value is this many times further out than three in four of its column's values.
WILD = 30.0


class Outliers(NamedTuple):
    has_wild_values: bool
    twins: list[Indices]
    """Each set of rows with one outcome that lie together, far out in one column. A row that is
    wildly far from the next makes a set by itself."""


def find_outliers(rows: Rows) -> Outliers:
    sizes = np.sort(np.abs(rows.dense_x))
    # Zeros do not count, or every value of a sparse column would be wild.
    quartiles = sizes[np.arange(len(sizes)), -1 - (sizes > 0).sum(axis=1) // 4]
    outer = sizes[:, len(rows) // 2 - 1 :]
    has_gap = (outer[:, 1:] > TWIN_GAP * outer[:, :-1]) & (outer[:, :-1] > 0)
    twins = []
    for column in has_gap.any(axis=1).nonzero()[0]:
        for low, high in pairwise([*outer[column, :-1][has_gap[column]], np.inf]):
            # Folding gives the rows of each outcome a sign of their own.
            for values in (rows.dense_x[column], -rows.dense_x[column]):
                (members,) = ((low < values) & (values <= high)).nonzero()
                if len(members) > 1 or values[members].sum() > WILD * low:
                    twins.append(members)
    return Outliers(bool((sizes[:, -1] > WILD * quartiles).any()), twins)
