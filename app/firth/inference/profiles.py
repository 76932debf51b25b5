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
from app.firth.optimize.maxima import add_maxima, find_maxima, rank_maxima
from app.firth.optimize.search import EXPLORING, Search, may_have_several_solutions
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
    top, count = fit.point, len(combinations)
    directions = combinations @ fit.problem.to_caller
    problems = _list_problems(directions, top.value - critical_values / 2, groups)
    search, maxima = Search(fit.problem, len(problems.cutoffs)), [top, *fit.others]
    found = solve_main_branch(search, fit.problem, top, problems)
    gaps: tuple[int, ...] = ()
    is_in_doubt = may_have_several_solutions(fit.problem, found.max_variances.max())
    if is_in_doubt or fit.others or not found.converged.all():
        moved = Branches(search, maxima, problems, found).raise_all()
        # A point above the maximum proves a higher one. On a hard table a new branch may too.
        is_lead = found.values > top.value + 1e-6
        is_lead[moved] |= search.is_hard
        if is_lead.any() and (better := _with_new_maxima(fit, search, found.points[is_lead])):
            return solve_profiles(better, combinations, critical_values, groups)
        found.points[~found.converged] = found.values[~found.converged] = np.nan
        if fit.others:
            gaps = find_gaps(search, maxima, problems.take(np.arange(count)))
    lower, upper = np.vecdot(found.points[: 2 * count].reshape(2, count, -1), directions)
    # A test at the estimate itself can come out above it by rounding.
    statistics = 2 * np.abs(top.value - found.values[2 * count :])
    return Profiles(fit, lower, upper, statistics, gaps)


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
