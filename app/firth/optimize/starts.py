"""Points from which to look for another local solution of some problems."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.firth.likelihood.batch import Batch
from app.firth.likelihood.inverses import Inverses
from app.firth.likelihood.objective import modified_score
from app.firth.optimize.constraints import Constraints
from app.firth.sample import Array, Indices


class Starts(NamedTuple):
    owners: Indices
    """The problem that each start is for."""
    points: Array
    targets: Array
    """The x of the row that each start is aimed at, or NaN."""

    def among(self, which: Indices) -> "Starts":
        """The same starts, where their problems are those at `which` of a longer list."""
        return Starts(which[self.owners], self.points, self.targets)


def unaimed(points: Array, owners: Indices | None = None) -> Starts:
    """Starts with no target. Without `owners`, there are several for each problem (k x r x p)."""
    if owners is None:
        owners = np.arange(len(points)).repeat(points.shape[1])
    points = points.reshape(len(owners), points.shape[-1])
    return Starts(owners, points, np.full(points.shape, np.nan))


def join(starts: Sequence[Starts]) -> Starts:
    parts = zip(*starts, strict=True)
    return starts[0] if len(starts) == 1 else Starts._make(map(np.concatenate, parts))


def nearest_starts(held: Constraints, points: Array, wanted: Array, inverse: Array) -> Starts:
    """The starts nearest to `wanted` (p, or k x r x p) that hold what each problem's point does."""
    return unaimed(points[:, None] + held.confine(wanted - points[:, None], Inverses(inverse)))


def unshrunk_starts(
    batch: Batch, held: Constraints, points: Array, multiples: Sequence[float]
) -> Starts:
    """Starts far along the way that the likelihood would go from each point without the penalty.

    That moves all the rows which the penalty holds at once, and in the way that suits them best.
    Each start takes one of the `multiples` of the likelihood's own Newton step.
    """
    inverses, blocks = batch.row_values(points, held.samples)
    scores = np.sum([modified_score(block.prediction) for block in blocks], axis=0)
    steps = held.confine(inverses.times(scores[:, None]), inverses)
    return unaimed(points[:, None] + np.array(multiples)[:, None] * steps)
