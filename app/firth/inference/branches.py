"""Move each limit and test to the highest branch of its profile that a search can find.

With a coefficient held, the others can have several local maxima. Each traces a *branch* of the
profile as the held value changes. A limit on a lower branch is too short, and a test too strong.
"""

from dataclasses import dataclass

import numpy as np

from app.firth.inference.limits import extend_limits
from app.firth.likelihood.point import Point
from app.firth.optimize.aimed_starts import Starts
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import MAX_RIVALS, MAX_ROUNDS
from app.firth.optimize.quasi_newton import Solutions
from app.firth.optimize.search import FINAL, Search, join, nearest_starts
from app.firth.sample import Array, Indices

# For each problem of a table that needs a broad search.
RANDOM_STARTS = 6


@dataclass(frozen=True)
class Branches:
    """Improves `found`, the solutions of `problems`, in place."""

    search: Search
    maxima: list[Point]
    problems: Constraints
    found: Solutions

    def raise_all(self) -> Indices:
        """Search until no problem moves, and return those that did."""
        everything = np.arange(len(self.found.points))
        starts = self._propose_starts(everything)
        top, *rivals = self.maxima[: MAX_RIVALS + 1]
        starts += self.search.releasing_tails(self.problems, self.found.points, top)
        for rival in rivals:
            starts.append(
                nearest_starts(self.problems, self.found.points, rival.theta, rival.inverse)
            )
        has_moved = np.zeros(len(everything), dtype=bool)
        for _ in range(MAX_ROUNDS):
            moved = np.concatenate([self._try(starts), self._pass_witnesses()])
            if not len(moved):
                break
            moved = np.unique(moved)
            has_moved[moved] = True
            starts = self._propose_starts(moved)
        return everything[has_moved]

    def _propose_starts(self, which: Indices) -> list[Starts]:
        held, top = self.problems.take(which), self.maxima[0]
        points, _, max_variances, converged = self.found.take(which)
        starts = self.search.aimed(
            held, points, max_variances * converged, self.search.branch_aim, top
        )
        if self.search.is_broad and starts:
            wanted = self.search.scattered(points, top, RANDOM_STARTS)
            starts.append(nearest_starts(held, points, wanted, top.inverse))
        return [each._replace(owners=which[each.owners]) for each in starts]

    def _try(self, proposed: list[Starts]) -> Indices:
        """Move each problem to the best end of its starts, if that is higher."""
        if not proposed:
            return np.empty(0, dtype=np.intp)
        which, points = self.search.improve(self.problems.held(), join(proposed), self.found)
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
        after = extend_limits(self.search, self.maxima[0], problems, starts)
        further = np.vecdot(problems.directions, after.points - before.points)
        gains = np.where(problems.is_limit, further, after.values - before.values)
        is_better = after.converged & ((gains > 0) | ~before.converged)
        self.found.put(which[is_better], after.take(is_better))
        return which[is_better]
