"""The moves that shift some rows far, while at most one row resists.

Lowering a level with no events is one, whether or not it is the reference. Another is steepening
the slope of a number that separates the outcomes, as when every default has a zero balance.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from app.firth.likelihood.levels import level_runs
from app.firth.likelihood.problem import Problem
from app.firth.likelihood.rows import Rows
from app.firth.optimize.starts import Starts, unaimed
from app.firth.sample import Array, Indices, Mask, Sample

# The penalty can halt such a slope at many scales. Each one tried is this much steeper than the
# last, which is about the reach of one start.
STEEPENING = 8.0


class OneSided(NamedTuple):
    moves: Array
    """In working coordinates (m x p). A row resists one that raises its folded log-odds."""
    resisting: Indices
    """How many rows resist each: 0 or 1."""

    def shifts(self, x: Array) -> Array:
        """How far each move takes each of these combinations (r x m), with no rounding for zero."""
        shifts: Array = x @ self.moves.T
        shifts[np.abs(shifts) < 1e-9 * (np.abs(x) @ np.abs(self.moves.T))] = 0.0
        return shifts


def find_one_sided(problem: Problem) -> OneSided:
    sample, moves, resisting = problem.sample, [], []
    has_events, has_others = sample.events > 0, sample.trials > sample.events
    for move, shifts in _plain_moves(sample, has_events, has_others):
        rises, falls = shifts > 0, shifts < 0
        against_rise = np.count_nonzero(rises & has_others | falls & has_events)
        against_fall = np.count_nonzero(falls & has_others | rises & has_events)
        for way, count in ((move, against_rise), (-move, against_fall)):
            # A row that is alone in its level resists one way only, and pins nothing.
            if count <= 1 < against_rise + against_fall:
                moves.append(way)
                resisting.append(count)
    working = np.linalg.solve(problem.to_caller, np.reshape(moves, (-1, len(sample.x))).T).T
    return OneSided(working, np.array(resisting, dtype=np.intp))


def _plain_moves(
    sample: Sample, has_events: Mask, has_others: Mask
) -> Iterator[tuple[Array, Array]]:
    """Of one coefficient or one reference level, in the caller's units, with each row's shift."""
    x, units = sample.x, np.eye(len(sample.x))
    runs = level_runs(x) if sample.has_intercept else []
    for run in runs:
        yield units[0] - units[run].sum(axis=0), 1 - x[run].sum(axis=0)
    for column, values in enumerate(x):
        pivot = 0.0
        if sample.has_intercept and column and not any(r.start <= column < r.stop for r in runs):
            pivot = _dividing_value(values[has_events], values[has_others])
        yield units[column] - pivot * units[0], values - pivot


def _dividing_value(one: Array, other: Array) -> float:
    """A value with one outcome on each side of it, or zero if there is none."""
    for below, above in ((one, other), (other, one)):
        if len(below) and len(above) and below.max() <= above.min():
            return float(below.max() + above.min()) / 2
    return 0.0


def steep_starts(rows: Rows, one_sided: OneSided, theta: Array) -> list[Starts]:
    """Steeper slopes that no row resists, up to that at which only the nearest row informs one."""
    starts = []
    for at in (one_sided.resisting == 0).nonzero()[0]:
        sizes = np.abs(rows.predict(move := one_sided.moves[at]))
        # A row that alone informs a slope is held about 2 below where it would be without it.
        length = 2 / sizes[sizes > 1e-9 * sizes.max()].min()
        while length * sizes.max() > STEEPENING:
            starts.append(theta + length * move)
            length /= STEEPENING
    return [unaimed(np.array([starts]))] if starts else []
