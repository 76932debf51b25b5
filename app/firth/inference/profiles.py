"""Solve every profile limit and likelihood-ratio test of a fit, with the full model's penalty."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.firth.audit import Audit
from app.firth.goals import Goals
from app.firth.pursuit import pursue
from app.firth.sample import Array, Indices
from app.firth.solver import Fit, fit_at_highest
from app.firth.tameness import is_tame, may_split, rare_levels

# Below this largest x'I⁻¹x, a search for a higher branch has never been seen to find one.
ALWAYS_SAFE_VARIANCE, SAFE_VARIANCE_IF_TAME = 5.0, 40.0


class Profiles(NamedTuple):
    """Values that did not converge are NaN."""

    fit: Fit
    lower: Array
    upper: Array
    statistics: Array
    """Of each coefficient, then of each group."""
    disconnected: tuple[int, ...]


def solve_profiles(
    fit: Fit, combinations: Array, critical_values: Array, groups: Sequence[Sequence[int]]
) -> Profiles:
    """Limits and statistics for each row of `combinations` (k x p), then for each group of rows.

    A limit is where the likelihood-ratio statistic equals that row's critical value.
    """
    lower, upper = np.empty((2, len(combinations)))
    for value in np.unique(critical_values):
        found, chosen = _solve(fit, combinations, value / 2, groups), critical_values == value
        lower[chosen], upper[chosen], fit = found.lower[chosen], found.upper[chosen], found.fit
    return found._replace(lower=lower, upper=upper)


def _solve(
    fit: Fit, combinations: Array, depth: float, groups: Sequence[Sequence[int]]
) -> Profiles:
    coefficients = combinations @ fit.problem.to_caller
    goals = Goals(coefficients, groups, depth)
    pursue(fit.problem.rows, fit.point, goals)
    disconnected: tuple[int, ...] = ()
    if len(doubtful := _doubtful(fit, goals)):
        audit = Audit(fit, goals)
        maxima = audit.settle(doubtful)
        if maxima[0].theta is not fit.point.theta:
            return _solve(
                fit_at_highest(fit.problem, maxima, fit.iterations), combinations, depth, groups
            )
        fit = replace(fit, others=tuple(maxima[1:]))
        disconnected = audit.disconnected()
        goals.points[~goals.settled] = goals.drops[~goals.settled] = np.nan
    ends = goals.points[: goals.limits].reshape(2, *coefficients.shape)
    lower, upper = np.vecdot(ends, coefficients)
    statistics = 2 * np.maximum(goals.drops[goals.limits :], 0.0)
    return Profiles(fit, lower, upper, statistics, disconnected)


def _doubtful(fit: Fit, goals: Goals) -> Indices:
    """The goals that did not settle, or may have settled on a lower branch."""
    if fit.others:
        return np.arange(len(goals.points))
    rows, top = fit.problem.rows, fit.point
    safe = goals.max_variances <= ALWAYS_SAFE_VARIANCE
    if not safe.all() and is_tame(rows, top):
        levels = rare_levels(rows, top)
        moderate = goals.max_variances <= SAFE_VARIANCE_IF_TAME
        # At its own limits such a level has almost no information, and that is harmless.
        moderate[levels.one_outcome] = moderate[levels.one_outcome + goals.limits // 2] = True
        safe |= moderate & ~may_split(rows, levels.mixed, goals.points)
    return np.flatnonzero(~(safe & goals.settled))
