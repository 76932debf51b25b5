"""Where to look for the other local solutions of some problems: the objective is not concave."""

from dataclasses import dataclass, field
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
from app.firth.optimize.starts import Starts, join, unshrunk_starts
from app.firth.optimize.suspects import SUSPECTS, Suspects, find_suspects, least_informed
from app.firth.optimize.tails import tail_starts
from app.firth.optimize.vertices import captured_starts, pivot_starts
from app.firth.sample import Array


@dataclass
class Search:
    """Proposes starts for problems on one table."""

    problem: Problem
    batch: Batch
    maximum: Point
    """Any stationary point of the whole table."""
    effort: Effort
    _captured: set[tuple[int, ...]] = field(default_factory=set)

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
        aim, is_hard, exchanges, unshrinking = self.effort
        twins = self.problem.outliers.twins
        suspects = find_suspects(self.batch, twins, held, points, aim.least_variance)
        starts = [aimed_starts(suspects, points, aim, searched)] if len(suspects.owners) else []
        if is_hard and len(suspects.pins()):
            starts += [pivot_starts(self.batch, suspects, held, points)]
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

    def leave(self, maximum: Point, is_highest: bool) -> list[Starts]:
        """The rarer kinds of start from a maximum, which only a hard table needs."""
        if not self.effort.is_hard:
            return []
        free = Constraints.holding(np.zeros((1, len(maximum.theta))))
        starts = self.release_tails(free, maximum.theta[None], maximum)
        if is_highest:
            starts += steep_starts(self.problem.rows, self._one_sided, maximum.theta)
        tails = (tail for tail in self.problem.outliers.tails if len(tail) <= SUSPECTS)
        # How a set is best captured does not depend on the maximum, so each is tried once.
        sets = [*least_informed(maximum)[0][:, None], *tails]
        sets = [rows for rows in sets if tuple(rows) not in self._captured]
        self._captured.update(map(tuple, sets))
        return starts + captured_starts(self.problem, maximum, sets)

    @cached_property
    def _one_sided(self) -> OneSided:
        return find_one_sided(self.problem, self.maximum)
