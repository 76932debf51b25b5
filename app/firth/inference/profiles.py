"""Solve every profile limit and likelihood-ratio test of a fit, with the full model's penalty."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.firth.fit import Fit, fit_at_highest
from app.firth.inference.branches import Branches
from app.firth.inference.gaps import find_gaps
from app.firth.inference.main_branch import solve_main_branch
from app.firth.inference.null_model import fit_null_model, is_null_model
from app.firth.likelihood.batch import Batch
from app.firth.lockstep import Task
from app.firth.matrices import largest
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import MAX_ROUNDS, effort_for_branches, needs_search
from app.firth.optimize.maxima import add_maxima, find_maxima, rank_maxima
from app.firth.optimize.quasi_newton import EXPLORING, Solutions, maximise, slack
from app.firth.optimize.search import Search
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
) -> Task[Profiles]:
    """Limits and statistics for each row of `combinations` (k x p), then for each group of rows.

    A limit is where the likelihood-ratio statistic equals that row's critical value.
    """
    is_null = np.array([is_null_model(fit.sample, group) for group in groups], dtype=bool)
    others = [group for group, null in zip(groups, is_null, strict=True) if not null]
    joint_values = np.empty(len(groups))
    for remaining in reversed(range(MAX_ROUNDS)):
        directions = combinations @ fit.problem.to_caller
        problems = _list_problems(directions, fit.point.value - critical_values / 2, others)
        batch = Batch(fit.problem.rows, len(problems.cutoffs))
        found, leads = yield from _solve(fit, batch, problems)
        if len(others) < len(groups):
            null_point, joint_values[is_null] = fit_null_model(fit.problem)
            if joint_values[is_null][0] > fit.point.value:
                leads = np.vstack([leads, null_point])
        better = _with_new_maxima(fit, batch, leads) if remaining and len(leads) else None
        if better is None:
            break
        fit = better

    count, highest = len(combinations), fit.penalized_log_likelihood
    reached = _reached(fit, problems, found)
    if other := fit.elsewhere:  # Its branches cannot be seen in the coordinates of the fit.
        cutoffs = highest - other.problem.penalty_shift - critical_values / 2
        again = _list_problems(combinations @ other.problem.to_caller, cutoffs, others)
        is_reachable = (again.cutoffs < other.point.value) & found.converged
        (which,) = (is_reachable | ~again.is_limit).nonzero()
        again = again.take(which)
        found, _ = yield from _solve(other, Batch(other.problem.rows, len(which)), again)
        reached[which] = np.fmax(reached[which], _reached(other, again, found))
    joint_values[is_null] += fit.problem.penalty_shift
    joint_values[~is_null] = reached[3 * count :]
    drops = highest - np.concatenate([reached[2 * count : 3 * count], joint_values])
    # A solution that is still above the maximum, by more than rounding, is no answer.
    drops[drops < -slack(fit.point.value)] = np.nan
    lower, upper = -reached[:count], reached[count : 2 * count]
    gaps = find_gaps(batch, [fit.point, *fit.others], problems)
    return Profiles(fit, lower, upper, 2 * np.maximum(drops, 0.0), gaps)


def _reached(fit: Fit, problems: Constraints, found: Solutions) -> Array:
    """What each problem makes as large as it can, in the caller's units. NaN if it is unsolved."""
    limits = np.vecdot(found.points, problems.directions)
    reached = np.where(problems.is_limit, limits, found.values + fit.problem.penalty_shift)
    reached[~found.converged] = np.nan
    return reached


def _solve(fit: Fit, batch: Batch, problems: Constraints) -> Task[tuple[Solutions, Array]]:
    """The solutions on the highest branches found, and those that may lead to a new maximum."""
    top = fit.point
    found = yield from solve_main_branch(batch, fit.problem, top, problems)
    is_sound = not fit.others and np.count_nonzero(found.converged) == len(found.converged)
    if is_sound and not needs_search(fit.problem, largest(found.max_variances)):
        return found, found.points[found.values > top.value]
    effort = effort_for_branches(fit.problem, top)
    search = Search(fit.problem, batch, top, effort, is_searched=True)
    moved = Branches(search, [top, *fit.others], problems, found).raise_all()
    # A point above the maximum proves a higher one. On a hard table a new branch may lead to one.
    is_lead = found.values > top.value
    is_lead[moved] |= effort.is_hard
    return found, found.points[is_lead]


def _with_new_maxima(fit: Fit, batch: Batch, starts: Array) -> Fit | None:
    """The fit again, if these starts lead to a maximum that it does not know of."""
    maxima = [fit.point, *fit.others]
    free = Constraints.holding(np.zeros(starts.shape))
    add_maxima(maxima, maximise(batch, free, starts, EXPLORING))
    maxima = rank_maxima(maxima)
    if maxima[0] is not fit.point:
        higher = fit_at_highest(fit.problem, find_maxima(fit.problem, maxima), fit.iterations)
        return replace(higher, elsewhere=fit.elsewhere)
    return replace(fit, others=tuple(maxima[1:])) if len(maxima) > 1 + len(fit.others) else None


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
