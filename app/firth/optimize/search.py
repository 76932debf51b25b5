"""Look for the other local solutions of some problems, since the objective is not concave."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.firth.likelihood.batch import Batch
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem
from app.firth.likelihood.rows import BLOCK_CELLS
from app.firth.optimize.aimed_starts import aimed_starts
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import Effort, doubtful_variance
from app.firth.optimize.exchanges import capture_starts, exchange_starts
from app.firth.optimize.one_sided import OneSided, find_one_sided, steep_starts
from app.firth.optimize.quasi_newton import EXPLORING, Solutions, maximise
from app.firth.optimize.starts import Starts, join, unshrunk_starts
from app.firth.optimize.suspects import SUSPECTS, Suspects, find_suspects
from app.firth.optimize.tails import tail_starts
from app.firth.sample import Array, Indices, Mask

# A start has failed once the row that it moved is back within this much of its old log-odds.
RETURNED = 1.0
# It has failed too if its slope, kept up for this many standard errors, would not be enough.
LONGEST_CLIMB = 3.0


@dataclass
class Search:
    """Proposes starts for problems on one table, and follows them in double precision."""

    problem: Problem
    batch: Batch
    maximum: Point
    """Any stationary point of the whole table."""
    effort: Effort

    def propose(
        self,
        constraints: Constraints,
        points: Array,
        max_variances: Array,
        searched: Point | None = None,
    ) -> list[Starts]:
        """Starts from those of these stationary points that have a doubtful row.

        `searched` is a maximum whose own search has been done.
        """
        (doubtful,) = (max_variances > doubtful_variance(self.problem)).nonzero()
        starts = []
        # Each suspect of each problem has a few vectors of its own.
        most = max(1, min(self.batch.size, BLOCK_CELLS // (2 * SUSPECTS * points.shape[1])))
        for first in range(0, len(doubtful), most):
            which = doubtful[first : first + most]
            some = self._propose(constraints.take(which), points[which], searched)
            starts += [each.among(which) for each in some if len(each.owners)]
        return starts

    def _propose(self, held: Constraints, points: Array, searched: Point | None) -> list[Starts]:
        aim, _, exchanges, unshrinking = self.effort
        twins = self.problem.outliers.twins
        suspects = find_suspects(self.batch, twins, held, points, aim.least_variance)
        starts = [aimed_starts(suspects, points, aim, searched)] if len(suspects.owners) else []
        if exchanges:
            starts += self._exchange(suspects, held, points)
        if unshrinking:
            starts += [unshrunk_starts(self.batch, held, points, unshrinking)]
        return starts

    def release_tails(self, held: Constraints, points: Array, maximum: Point) -> list[Starts]:
        """Starts near these points, for the tails that hold up a direction at `maximum`."""
        if not self.problem.outliers.has_wild_values:
            return []
        return tail_starts(self.problem, self._one_sided, held, points, maximum)

    def exchange(self, maximum: Point) -> list[Array]:
        """The starts from a maximum that may leave an outlier held by a one-sided move."""
        points, twins = maximum.theta[None], self.problem.outliers.twins
        free = Constraints.holding(np.zeros(points.shape))
        suspects = find_suspects(self.batch, twins, free, points, 0.0)
        starts = self._exchange(suspects, free, points) + self.release_tails(free, points, maximum)
        return [*join(starts).points]

    def _exchange(self, suspects: Suspects, held: Constraints, points: Array) -> list[Starts]:
        return [
            exchange_starts(suspects, self._one_sided, held, points),
            capture_starts(self.problem.rows, self._one_sided, held, points),
        ]

    def steepen(self, maximum: Point) -> list[Starts]:
        """Starts from a maximum, along the slopes that no row resists."""
        if not self.effort.is_hard:
            return []
        return steep_starts(self.problem.rows, self._one_sided, maximum.theta)

    @cached_property
    def _one_sided(self) -> OneSided:
        return find_one_sided(self.problem, self.maximum)

    def explore(
        self, constraints: Constraints, starts: Starts, origins: Array, to_beat: Array
    ) -> Solutions:
        """Follow each start until it settles, falls back to its problem's origin, or cannot win."""
        homes, to_beat = np.vecdot(starts.targets, origins[starts.owners]), to_beat[starts.owners]

        def gives_up(live: Indices, points: Array, values: Array, lengths: Array) -> Mask:
            shifts = np.abs(np.vecdot(starts.targets.take(live, 0), points) - homes[live])
            has_returned = np.maximum(shifts, lengths) < RETURNED
            has_failed: Mask = has_returned | (values + LONGEST_CLIMB * lengths < to_beat[live])
            return has_failed

        stopping = EXPLORING._replace(highest=to_beat.max(), gives_up=gives_up)
        return maximise(self.batch, constraints.take(starts.owners), starts.points, stopping)

    def improve(self, held: Constraints, starts: Starts, found: Solutions) -> tuple[Indices, Array]:
        """The problems whose starts lead higher than their solution, and the best end of each."""
        ends = self.explore(held, starts, found.points, found.values)
        # A smaller gain is within the error of an end that is the same solution.
        gains = ends.values - found.values[starts.owners]
        (higher,) = (gains > EXPLORING.tolerance**2 / 10).nonzero()
        if len(higher) > 1:
            higher = higher[np.argsort(-ends.values[higher])]
            higher = higher[np.unique(starts.owners[higher], return_index=True)[1]]
        return starts.owners[higher], ends.points[higher]
