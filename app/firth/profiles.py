"""Solve every profile limit and likelihood-ratio test of a fit.

The goals are stacked in one order: p lower limits, p upper limits, p tests, then the joint tests.
All of them keep the full model's penalty.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.firth.ascent import null_start
from app.firth.branches import best_branches, dips_between, project, walk
from app.firth.matrices import regression_on
from app.firth.point import Point
from app.firth.pursuit import Goals, pursue
from app.firth.sample import Array, Indices
from app.firth.search import SUSPECT_VARIANCE, Maximum, affordable_starts, search
from app.firth.solver import Fit, fit_at_highest
from app.firth.stack import Stack

# A branch must be higher by this much to count as another, and not the same one polished.
HIGHER = 1e-4
MAX_BRANCH_ROUNDS = 5
MAX_LANDMARKS = 6


class Profiles(NamedTuple):
    fit: Fit
    lower: Array
    upper: Array
    statistics: Array
    disconnected: tuple[int, ...]


def solve_profiles(fit: Fit, depth: float, groups: Sequence[Sequence[int]]) -> Profiles:
    """Find where each profile is `depth` below the maximum, and how far below it is at zero."""
    rows, top, coefficients = fit.problem.rows, fit.point, fit.problem.to_caller
    size = len(coefficients)
    joint = [_constraint(coefficients, group) for group in groups]
    goals = _first_guesses(top, coefficients, joint, depth)
    pursue(rows, top, goals)
    disconnected: tuple[int, ...] = ()
    doubtful = ~goals.settled | ~(goals.max_variances <= SUSPECT_VARIANCE) | bool(fit.others)
    if doubtful.any():
        constraints = [*coefficients[:, None]] * 3 + joint
        checker = _Checker(fit, goals, constraints)
        maxima = checker.check(np.flatnonzero(doubtful))
        if maxima[0].height > top.height + 1e-6:
            return solve_profiles(
                fit_at_highest(fit.problem, maxima, fit.iterations), depth, groups
            )
        fit = replace(fit, others=tuple(maxima[1:]))
        disconnected = checker.disconnected()
    limits = np.vecdot(goals.points[: 2 * size].reshape(2, size, size), coefficients)
    statistics = 2 * np.maximum(goals.drops[2 * size :], 0.0)
    limits.reshape(-1)[~goals.settled[: 2 * size]] = np.nan
    statistics[~goals.settled[2 * size :]] = np.nan
    return Profiles(fit, limits[0], limits[1], statistics, disconnected)


def _constraint(coefficients: Array, group: Sequence[int]) -> Array:
    """Rows whose product with a point is zero just where the group's coefficients all are."""
    held = coefficients[list(group)]
    if np.count_nonzero(held) == len(held):
        return held
    return np.linalg.qr(held.T)[0].T


def _first_guesses(top: Point, coefficients: Array, joint: list[Array], depth: float) -> Goals:
    """The solutions on the quadratic model at the maximum."""
    size = len(coefficients)
    count = 3 * size + len(joint)
    points, inverses = np.empty((count, size)), np.empty((count, size, size))
    outward = np.zeros((count, size))
    outward[:size], outward[size : 2 * size] = -coefficients, coefficients
    sideways = outward[: 2 * size] @ top.inverse
    scales = np.sqrt(2 * depth / np.vecdot(sideways, outward[: 2 * size]))
    points[: 2 * size], inverses[: 2 * size] = top.theta + sideways * scales[:, None], top.inverse
    tests = [(slice(2 * size, 3 * size), coefficients[:, None]), *enumerate(joint, 3 * size)]
    for where, held in tests:
        regression = regression_on(top.inverse, held)
        points[where] = top.theta - np.matvec(regression, held @ top.theta)
        inverses[where] = top.inverse - regression @ (held @ top.inverse)
    unknown = np.full(count, np.inf)
    return Goals(points, inverses, outward, depth, unknown, np.zeros(count, bool), unknown.copy())


class _Checker:
    """Redoes the goals that did not settle, and looks for higher branches at the doubtful ones."""

    def __init__(self, fit: Fit, goals: Goals, constraints: list[Array]) -> None:
        self._fit, self._goals, self._constraints = fit, goals, constraints
        self._rows, self._top = fit.problem.rows, fit.point
        self._cutoff = self._top.height - goals.depth
        self._stack = Stack(self._rows, len(goals.points))
        self._limit_count = 2 * self._stack.size
        self._maxima = [Maximum(self._top.theta, self._top.height), *fit.others]
        self._landmarks = [self._top, self._point(null_start(fit.problem))]
        self._landmarks += [self._point(other.theta) for other in fit.others[:MAX_LANDMARKS]]

    def check(self, doubtful: Indices) -> list[Maximum]:
        """Settle the `doubtful` goals, and return all the maxima known afterwards."""
        goals, top = self._goals, self._top
        lost = doubtful[~goals.settled[doubtful]]
        limits = lost[lost < self._limit_count]
        self._walk(limits, np.tile(top.theta, (len(limits), 1)))
        for test in lost[lost >= self._limit_count]:
            goals.points[test] = project(top.theta, top.inverse, self._constraints[test], 0.0)
            goals.drops[test] = np.inf
        self._raise_branches(doubtful)
        if self._stack.has_hessian:
            # A maximum that the fit's search missed usually shows as a slope out here.
            starts = goals.points[doubtful[goals.settled[doubtful]]]
            self._maxima = search(self._rows, self._maxima, starts)
        for maximum in self._rivals():
            outward = goals.outward[: self._limit_count]
            passed = np.vecdot(outward, maximum.theta - goals.points[: self._limit_count]) > 0
            limits = np.flatnonzero(passed)
            self._walk(limits, np.tile(maximum.theta, (len(limits), 1)))
            self._raise_branches(limits)
        return self._maxima

    def disconnected(self) -> tuple[int, ...]:
        """The coefficients whose confidence set has a gap. Each piece of one holds a maximum."""
        coefficients = self._fit.problem.to_caller
        gaps = np.zeros(len(coefficients), dtype=bool)
        for maximum in self._rivals()[:MAX_LANDMARKS]:
            rival = self._point(maximum.theta)
            # Within a standard error of the estimate, a profile cannot have fallen to the cut-off.
            shifts = np.abs(coefficients @ (rival.theta - self._top.theta))
            far = ~gaps & (shifts > self._fit.std_errors * np.sqrt(self._goals.depth))
            if far.any():
                gaps[far] = dips_between(
                    self._stack, self._top, rival, coefficients[far], self._cutoff
                )
        return tuple(np.flatnonzero(gaps).tolist())

    def _rivals(self) -> list[Maximum]:
        return [maximum for maximum in self._maxima[1:] if maximum.height > self._cutoff]

    def _point(self, theta: Array) -> Point:
        return Point(self._rows.blocks(self._stack.size), theta)

    def _walk(self, limits: Indices, starts: Array) -> None:
        goals = self._goals
        if len(limits):
            goals.points[limits], goals.settled[limits] = walk(
                self._stack, starts, goals.outward[limits], self._top.height, goals.depth
            )

    def _raise_branches(self, which: Indices) -> None:
        goals, stack = self._goals, self._stack
        for _ in range(MAX_BRANCH_ROUNDS):
            which = self._affordable(which[goals.settled[which] | (which >= self._limit_count)])
            if not len(which):
                return
            constraints = [self._constraints[goal] for goal in which]
            held = np.zeros((len(which), max(map(len, constraints)), stack.size))
            for padded, constraint in zip(held, constraints, strict=True):
                padded[: len(constraint)] = constraint
            allowance = max(3, 4 * affordable_starts(self._rows, stack) // len(which))
            found = best_branches(
                self._rows, stack, goals.points[which], held, self._landmarks, allowance
            )
            drops = np.where(found.converged, self._top.height - found.heights, np.inf)
            is_limit = which < self._limit_count
            higher = drops < np.where(is_limit, goals.depth, goals.drops[which]) - HIGHER
            tested = ~is_limit & (drops < goals.drops[which] + HIGHER)
            goals.points[which[tested]], goals.drops[which[tested]] = (
                found.points[tested],
                drops[tested],
            )
            goals.settled[which[tested]] = True
            self._walk(which[higher & is_limit], found.points[higher & is_limit])
            which = which[higher]

    def _affordable(self, which: Indices) -> Indices:
        """Every goal that did not settle, and as many others as the budget allows, wildest first."""
        goals = self._goals
        if self._stack.has_hessian or self._fit.others:
            return which
        return which[~goals.settled[which]]
