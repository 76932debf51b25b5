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


def solve_profiles(fit: Fit, depth: float, groups: Sequence[Sequence[int]]) -> Profiles:
    """Find where each profile is `depth` below the maximum, and how far below it is at zero."""
    coefficients = fit.problem.to_caller
    goals = Goals(coefficients, groups, depth)
    pursue(fit.problem.rows, fit.point, goals)
    disconnected: tuple[int, ...] = ()
    if len(doubtful := _doubtful(fit, goals)):
        audit = Audit(fit, goals)
        maxima = audit.settle(doubtful)
        if maxima[0].theta is not fit.point.theta:
            return solve_profiles(
                fit_at_highest(fit.problem, maxima, fit.iterations), depth, groups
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
        moderate[levels.one_outcome] = moderate[levels.one_outcome + len(top.theta)] = True
        safe |= moderate & ~may_split(rows, levels.mixed, goals.points)
    return np.flatnonzero(~(safe & goals.settled))
