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
from app.firth.optimize.exchanges import exchange_starts
from app.firth.optimize.one_sided import OneSided, find_one_sided
from app.firth.optimize.starts import Starts, unshrunk_starts
from app.firth.optimize.suspects import SUSPECTS, find_suspects, least_informed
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
    is_searched: bool = False
    """Whether the search from `maximum` itself has been done."""
    _captured: set[tuple[int, ...]] = field(default_factory=set)

    def propose(self, held: Constraints, points: Array, max_variances: Array) -> list[Starts]:
        """Starts from those of these stationary points that have a doubtful row."""
        (doubtful,) = (max_variances > doubtful_variance(self.problem)).nonzero()
        starts = []
        # Each suspect of each problem has a few vectors of its own.
        most = max(1, min(self.batch.size, BLOCK_CELLS // (2 * SUSPECTS * points.shape[1])))
        for first in range(0, len(doubtful), most):
            which = doubtful[first : first + most]
            some = self._propose(held.take(which), points[which])
            starts += [each.among(which) for each in some if len(each.owners)]
        return starts

    def _propose(self, held: Constraints, points: Array) -> list[Starts]:
        aim, is_hard, exchanges, unshrinking = self.effort
        twins, searched = self.problem.outliers.twins, self.maximum if self.is_searched else None
        suspects = find_suspects(self.batch, twins, held, points, aim.least_variance)
        starts = [aimed_starts(suspects, points, aim, searched)] if len(suspects.owners) else []
        if exchanges and len(suspects.pins()):
            starts += [exchange_starts(suspects, self._one_sided, held, points)]
            starts += [pivot_starts(self.batch, suspects, held, points)] if is_hard else []
        if unshrinking:
            starts += [unshrunk_starts(self.batch, held, points, unshrinking)]
        return starts

    def release_tails(self, held: Constraints, points: Array, maximum: Point) -> list[Starts]:
        """Starts near these points, for the tails that hold up a direction at `maximum`."""
        if not self.problem.outliers.has_wild_values:
            return []
        return tail_starts(self.problem, self._one_sided, held, points, maximum)

    def capture(self, maximum: Point) -> list[Starts]:
        """Starts for the estimate of a hard table, with each row or short tail captured in turn."""
        if not self.effort.is_hard:
            return []
        tails = (tail for tail in self.problem.outliers.tails if len(tail) <= SUSPECTS)
        sets = [*least_informed(maximum)[0][:, None], *tails]
        # How a set is best captured does not depend on the maximum, so each is tried once.
        sets = [rows for rows in sets if tuple(rows) not in self._captured]
        self._captured.update(map(tuple, sets))
        return captured_starts(self.problem, maximum, sets)

    def exchange(self) -> list[Starts]:
        """The starts from `maximum` that may leave an outlier held by a one-sided move."""
        points, twins = self.maximum.theta[None], self.problem.outliers.twins
        free = Constraints.holding(np.zeros(points.shape))
        suspects = find_suspects(self.batch, twins, free, points, 0.0)
        exchanges = exchange_starts(suspects, self._one_sided, free, points)
        return [exchanges, *self.release_tails(free, points, self.maximum)]

    @cached_property
    def _one_sided(self) -> OneSided:
        return find_one_sided(self.problem, self.maximum)
