"""Move each limit and test to the highest branch of its profile that a search can find.

With a coefficient held, the others can have several local maxima. Each traces a *branch* of the
profile as the held value changes. A limit on a lower branch is too short, and a test too strong.
"""

from dataclasses import dataclass

import numpy as np

from app.firth.inference.limits import extend_limits
from app.firth.likelihood.point import Point
from app.firth.likelihood.rows import BLOCK_CELLS
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import MAX_RIVALS, MAX_ROUNDS
from app.firth.optimize.exploring import improve
from app.firth.optimize.quasi_newton import FINAL, Solutions
from app.firth.optimize.search import Search
from app.firth.optimize.starts import Starts, join, nearest_starts
from app.firth.sample import Array, Indices

# What carries one problem to a higher branch often does the same for others. Each round tries at
# most this many such moves on all the problems, and fewer if they would take much memory.
MAX_BORROWED_MOVES = 12


@dataclass(frozen=True)
class Branches:
    """Improves `found`, the solutions of `problems`, in place."""

    search: Search
    maxima: list[Point]
    problems: Constraints
    found: Solutions

    def raise_all(self) -> Indices:
        """Search until no problem moves, and return those that did."""
        problems, points = self.problems, self.found.points
        top, every = self.maxima[0], np.arange(len(points))
        self.found.values[~self.found.converged] = -np.inf
        starts = self._propose_starts(every, self.maxima[1 : MAX_RIVALS + 1])
        if len(lost := every[~self.found.converged]):
            starts += self._propose_starts(lost, [top])
        starts += self.search.release_tails(problems, points, top)
        has_moved = np.zeros(len(points), dtype=bool)
        for _ in range(MAX_ROUNDS):
            before = points.copy()
            moved = np.concatenate([self._try(starts), self._pass_witnesses()])
            if not len(moved):
                break
            moved = np.unique(moved)
            has_moved[moved] = True
            # Where a limit has got to, the branch through any maximum may be higher again.
            starts = self._propose_starts(moved, self.maxima[: MAX_RIVALS + 1])
            if self.search.effort.is_hard:
                most = min(MAX_BORROWED_MOVES, max(BLOCK_CELLS // points.size, 1))
                moves = (points - before)[moved[:: -(-len(moved) // most)]]
                starts += [nearest_starts(problems, points, points[:, None] + moves, top.inverse)]
        return has_moved.nonzero()[0]

    def _propose_starts(self, which: Indices, maxima: list[Point]) -> list[Starts]:
        points, _, max_variances, converged = self.found.take(which)
        held, variances = self.problems.take(which), max_variances * converged
        starts = self.search.propose(held, points, variances)
        starts += [nearest_starts(held, points, each.theta, each.inverse) for each in maxima]
        return [each.among(which) for each in starts]

    def _try(self, proposed: list[Starts]) -> Indices:
        """Move each problem to the best end of its starts, if that is higher."""
        if not proposed:
            return np.empty(0, dtype=np.intp)
        which, points = improve(self.search.batch, self.problems.held(), join(proposed), self.found)
        return self._restart(which, points) if len(which) else which

    def _pass_witnesses(self) -> Indices:
        """Restart each limit that falls short of a known point above its cut-off.

        Such a point may be another maximum, or the solution of any other problem. A test that does
        not reject is one, so zero never lies outside the limits unless the test rejects it.
        """
        found, problems = self.found, self.problems
        points = np.vstack([found.points, *(maximum.theta for maximum in self.maxima)])
        values = np.where(found.converged, found.values, -np.inf)
        values = np.concatenate([values, [maximum.value for maximum in self.maxima]])
        reach = problems.directions @ points.T
        own = np.where(found.converged, reach.diagonal(), -np.inf)
        reach[~(values > problems.cutoffs[:, None] - FINAL.tolerance**2)] = -np.inf
        margins = FINAL.tolerance * problems.std_errors(self.maxima[0].inverse)
        (which,) = (reach.max(axis=1) > own + margins).nonzero()
        return self._restart(which, points[reach[which].argmax(axis=1)]) if len(which) else which

    def _restart(self, which: Indices, starts: Array) -> Indices:
        """Solve some problems again from better points. Returns those that gained by it."""
        problems, before = self.problems.take(which), self.found.take(which)
        after = extend_limits(self.search.batch, self.maxima[0], problems, starts)
        further = np.vecdot(problems.directions, after.points - before.points)
        gains = np.where(problems.is_limit, further, after.values - before.values)
        is_better = after.converged & ((gains > 0) | ~before.converged)
        self.found.put(which[is_better], after.take(is_better))
        return which[is_better]
