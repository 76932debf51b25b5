"""Solve every profile limit and likelihood-ratio test of a fit, with the full model's penalty."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.firth.fit import Fit, fit_at_highest
from app.firth.inference.branches import Branches
from app.firth.inference.gaps import find_gaps
from app.firth.inference.main_branch import solve_main_branch
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import MAX_ROUNDS, may_have_several_solutions
from app.firth.optimize.maxima import add_maxima, find_maxima, rank_maxima
from app.firth.optimize.quasi_newton import Solutions, slack
from app.firth.optimize.search import EXPLORING, Search
from app.firth.sample import Array

Groups = Sequence[Sequence[int]]


class Profiles(NamedTuple):
    """Values that did not converge are NaN."""

    fit: Fit
    """Profiling can come upon other maxima, even a higher one."""
    lower: Array
    upper: Array
    statistics: Array
    """Of each combination, then of each group."""
    disconnected: tuple[int, ...]
    """The combinations whose confidence set has a gap."""


def solve_profiles(
    fit: Fit, combinations: Array, critical_values: Array, groups: Groups
) -> Profiles:
    """Limits and statistics for each row of `combinations` (k x p), then for each group of rows.

    A limit is where the likelihood-ratio statistic equals that row's critical value.
    """
    for remaining in reversed(range(MAX_ROUNDS)):
        directions = combinations @ fit.problem.to_caller
        problems = _list_problems(directions, fit.point.value - critical_values / 2, groups)
        search = Search(fit.problem, len(problems.cutoffs))
        found, leads = _solve(fit, search, problems)
        better = _with_new_maxima(fit, search, leads) if remaining and len(leads) else None
        if better is None:
            break
        fit = better

    count = len(combinations)
    drops = fit.point.value - found.values
    # A solution that is still above the maximum, by more than rounding, is no answer.
    is_missing = ~found.converged | (drops < -slack(found.values))
    found.points[is_missing] = drops[is_missing] = np.nan
    lower, upper = np.vecdot(found.points[: 2 * count].reshape(2, count, -1), directions)
    gaps = find_gaps(search, [fit.point, *fit.others], problems)
    return Profiles(fit, lower, upper, 2 * np.maximum(drops[2 * count :], 0.0), gaps)


def _solve(fit: Fit, search: Search, problems: Constraints) -> tuple[Solutions, Array]:
    """The solutions on the highest branches found, and those that may lead to a new maximum."""
    top = fit.point
    found = solve_main_branch(search, fit.problem, top, problems)
    is_in_doubt = may_have_several_solutions(fit.problem, found.max_variances.max())
    if not is_in_doubt and not fit.others and found.converged.all():
        return found, found.points[:0]
    moved = Branches(search, [top, *fit.others], problems, found).raise_all()
    # A point above the maximum proves a higher one. On a hard table a new branch may lead to one.
    is_lead = found.values > top.value
    is_lead[moved] |= search.is_hard
    return found, found.points[is_lead]


def _with_new_maxima(fit: Fit, search: Search, starts: Array) -> Fit | None:
    """The fit again, if these starts lead to a maximum that it does not know of."""
    maxima = [fit.point, *fit.others]
    free = Constraints.holding(np.zeros(starts.shape))
    add_maxima(maxima, search.solve(free, starts, EXPLORING))
    maxima = rank_maxima(maxima)
    if maxima[0] is not fit.point:
        return fit_at_highest(fit.problem, find_maxima(fit.problem, maxima), fit.iterations)
    return replace(fit, others=tuple(maxima[1:])) if len(maxima) > len(fit.maxima) else None


def _list_problems(directions: Array, cutoffs: Array, groups: Groups) -> Constraints:
    """The lower limits, the upper limits, the tests, and then the joint tests."""
    count, size = directions.shape
    return Constraints(
        np.concatenate([-directions, directions, directions, np.zeros((len(groups), size))]),
        np.concatenate([cutoffs, cutoffs, np.full(count + len(groups), np.nan)]),
        np.maximum(np.arange(-3 * count, len(groups)), -1),
        [_orthonormal(directions[list(group)]) for group in groups],
    )


def _orthonormal(rows: Array) -> Array:
    """Rows with the same span. Plain slopes already pick out one coordinate each."""
    return np.sign(rows) if np.count_nonzero(rows) == len(rows) else np.linalg.qr(rows.T)[0].T
