"""The slow, safeguarded check of the limits and tests that the quick way left in doubt."""

import numpy as np

from app.firth.branches import best_branches, dips_between, project, walk
from app.firth.goals import Goals
from app.firth.point import Point
from app.firth.sample import Array, Indices
from app.firth.search import ROUGH_EFFORT, Maximum, affordable_starts, search
from app.firth.solver import Fit
from app.firth.stack import Stack
from app.firth.starts import null_start

# A branch must be higher by this much to count as another, and not the same one polished.
HIGHER = 1e-4
MAX_ROUNDS = 5
MAX_LANDMARKS = 6
MIN_STARTS_EACH = 3


class Audit:
    def __init__(self, fit: Fit, goals: Goals) -> None:
        self._fit, self._goals = fit, goals
        self._rows, self._top = fit.problem.rows, fit.point
        self._cutoff = self._top.height - goals.depth
        self._stack = Stack(self._rows, len(goals.points))
        self._maxima = [Maximum(self._top.theta, self._top.height), *fit.others]

    def settle(self, doubtful: Indices) -> list[Maximum]:
        """Redo the `doubtful` goals in place, and return all the maxima known afterwards."""
        goals, top = self._goals, self._top
        lost = doubtful[~goals.settled[doubtful]]
        self._walk(lost[lost < goals.limits], top.theta)
        if len(tests := lost[lost >= goals.limits]):
            goals.points[tests] = project(top.theta, top.inverse, goals.held(tests), 0.0)
            goals.drops[tests] = np.inf
        self._raise_branches(doubtful)
        if self._stack.has_hessian:
            # A maximum that the fit's own search missed usually shows as a slope out here.
            starts = goals.points[doubtful[goals.settled[doubtful]]]
            self._maxima = search(self._rows, self._maxima, starts)
        for rival in self._rivals():
            beyond = np.flatnonzero(np.vecdot(goals.outward, rival.theta - goals.points) > 0)
            self._walk(beyond, rival.theta)
            self._raise_branches(beyond)
        return self._maxima

    def disconnected(self) -> tuple[int, ...]:
        """The coefficients whose confidence set has a gap. Each piece of one holds a maximum."""
        coefficients, top = self._fit.problem.to_caller, self._top
        gaps = np.zeros(len(coefficients), dtype=bool)
        for rival in self._rivals()[:MAX_LANDMARKS]:
            # So near the estimate, a profile cannot have fallen to the cut-off.
            shifts = np.abs(coefficients @ (rival.theta - top.theta))
            far = ~gaps & (shifts > self._fit.std_errors * np.sqrt(self._goals.depth))
            if far.any():
                other = Point(self._rows, rival.theta)
                gaps[far] = dips_between(self._stack, top, other, coefficients[far], self._cutoff)
        return tuple(np.flatnonzero(gaps).tolist())

    def _rivals(self) -> list[Maximum]:
        return [maximum for maximum in self._maxima[1:] if maximum.height > self._cutoff]

    def _walk(self, limits: Indices, starts: Array) -> None:
        if len(limits):
            goals = self._goals
            outward = goals.outward[limits]
            goals.points[limits], goals.settled[limits] = walk(
                self._stack,
                np.broadcast_to(starts, outward.shape),
                outward,
                self._top.height,
                goals.depth,
            )

    def _raise_branches(self, which: Indices) -> None:
        """Move each goal to the highest branch found; a limit then lies further out."""
        goals, stack = self._goals, self._stack
        budget = affordable_starts(self._rows, stack, ROUGH_EFFORT if self._maxima[1:] else 4)
        which = self._within(budget // MIN_STARTS_EACH, which)
        if not len(which):
            return
        others = [maximum.theta for maximum in self._maxima[1 : MAX_LANDMARKS + 1]]
        landmarks = [Point(self._rows, at) for at in (null_start(self._fit.problem), *others)]
        landmarks.append(self._top)
        for _ in range(MAX_ROUNDS):
            each = max(MIN_STARTS_EACH, budget // len(which))
            points, held = goals.points[which], goals.held(which)
            found = best_branches(self._rows, stack, points, held, landmarks, each)
            drops = np.where(found.converged, self._top.height - found.heights, np.inf)
            is_limit = which < goals.limits
            higher = drops < np.where(is_limit, goals.depth, goals.drops[which]) - HIGHER
            tested = ~is_limit & (drops < goals.drops[which] + HIGHER)
            goals.points[which[tested]] = found.points[tested]
            goals.drops[which[tested]], goals.settled[which[tested]] = drops[tested], True
            self._walk(which[higher & is_limit], found.points[higher & is_limit])
            which = which[higher & goals.settled[which]]
            if not len(which) or not stack.has_hessian:
                return

    def _within(self, count: int, which: Indices) -> Indices:
        """Every test that has no answer yet, and `count` of the settled goals, wildest first."""
        goals = self._goals
        settled = which[goals.settled[which]]
        if not self._stack.has_hessian and len(self._maxima) == 1:
            count = 0
        wildest = settled[np.argsort(-goals.max_variances[settled], kind="stable")[:count]]
        return np.concatenate([which[~goals.settled[which] & (which >= goals.limits)], wildest])
