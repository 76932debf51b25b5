"""Follow the starts of a search, and drop each as soon as it is seen to lead nowhere new."""

import numpy as np

from app.firth.likelihood.batch import Batch
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.quasi_newton import EXPLORING, Solutions, maximise
from app.firth.optimize.starts import Starts
from app.firth.optimize.walls import overshoots
from app.firth.sample import Array, Indices, Mask

# A start has failed once the row that it moved is back within this much of its old log-odds.
RETURNED = 1.0
# A captured row stays near π = ½, so it has failed sooner: with this share of the way back left.
RELEASED_AGAIN = 0.5
# A start has failed too if its slope, kept up for this many standard errors, is not enough.
LONGEST_CLIMB = 3.0
# A step takes that row only this share of its way back, so that it jumps no solution on the way.
MOST_OF_THE_WAY = 2 / 3


def explore(
    batch: Batch, constraints: Constraints, starts: Starts, origins: Array, to_beat: Array
) -> Solutions:
    """Follow each start until it settles, falls back to its problem's origin, or cannot win."""
    constraints = constraints.take(starts.owners)
    guide = _Guide(batch, constraints, starts, origins[starts.owners], to_beat[starts.owners])
    stopping = EXPLORING._replace(highest=to_beat.max(), guide=guide)
    return maximise(batch, constraints, starts.points, stopping)


def improve(
    batch: Batch, held: Constraints, starts: Starts, found: Solutions
) -> tuple[Indices, Array]:
    """The problems whose starts lead higher than their solution, and the best end of each."""
    ends = explore(batch, held, starts, found.points, found.values)
    # A smaller gain is within the error of an end that is the same solution.
    gains = ends.values - found.values[starts.owners]
    (higher,) = (gains > EXPLORING.tolerance**2 / 10).nonzero()
    if len(higher) > 1:
        higher = higher[np.argsort(-ends.values[higher])]
        higher = higher[np.unique(starts.owners[higher], return_index=True)[1]]
    return starts.owners[higher], ends.points[higher]


class _Guide:
    def __init__(
        self, batch: Batch, constraints: Constraints, starts: Starts, origins: Array, to_beat: Array
    ) -> None:
        self._batch, self._samples = batch, constraints.samples
        self._targets, self._to_beat = starts.targets, to_beat
        self._homes = np.vecdot(starts.targets, origins)
        rises = np.vecdot(starts.targets, starts.points) - self._homes
        self._margins = np.maximum(RELEASED_AGAIN * rises, RETURNED)

    def shares(self, live: Indices, points: Array, moves: Array) -> Array:
        samples = None if self._samples is None else self._samples[live]
        ways = -np.vecdot(self._targets.take(live, 0), moves) / self._shifts(live, points)
        walls = overshoots(self._batch, samples, points, moves)
        shares: Array = 1 / np.fmax(ways / MOST_OF_THE_WAY, walls)
        return shares

    def gives_up(self, live: Indices, following: Array, values: Array, lengths: Array) -> Mask:
        has_returned = np.abs(self._shifts(live, following)) < self._margins[live]
        has_failed: Mask = has_returned | (values + LONGEST_CLIMB * lengths < self._to_beat[live])
        return has_failed

    def _shifts(self, live: Indices, points: Array) -> Array:
        shifts: Array = np.vecdot(self._targets.take(live, 0), points) - self._homes[live]
        return shifts
