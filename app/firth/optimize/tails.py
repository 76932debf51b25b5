"""Starts from the fit without a column's far tail.

Where a column has outliers of several sizes, releasing the largest only captures the next. So they
are all released at once. Those that the freed slope takes the wrong way, as it may placeholders,
can each be held back by a one-sided move.
"""

import numpy as np

from app.firth.likelihood.objective import PROVEN_VARIANCE
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.fisher_scoring import MAX_MOVE, fisher_scoring
from app.firth.optimize.one_sided import OneSided
from app.firth.optimize.starts import Starts, nearest_starts, unaimed
from app.firth.sample import Array


def tail_starts(
    problem: Problem, one_sided: OneSided, held: Constraints, points: Array, maximum: Point
) -> list[Starts]:
    """For each tail that holds up a direction at this maximum, a start near each point."""
    rows, outliers, starts = problem.rows, problem.outliers, []
    for position, tail in enumerate(outliers.tails):
        variances, signs = maximum.variances()[tail], problem.signs[tail]
        leverages = maximum.weights()[tail] * variances
        is_free = (one_sided.resisters < 0) | np.isin(one_sided.resisters, tail)
        shifts = one_sided.shifts(rows.x.T[tail]) * is_free
        # A tail that is well informed, and not merely captured, has a small q where it counts.
        # Both outcomes in a tail inform it only if one-sided moves cannot take either away.
        can_be_held = any(shifts[signs == sign].any(axis=1).all() for sign in set(signs))
        if leverages[(variances > PROVEN_VARIANCE) | can_be_held].sum() < 0.5:
            continue
        if position not in outliers.fits_without:
            end = fisher_scoring(rows[np.delete(np.arange(len(rows)), tail)], maximum.theta)
            outliers.fits_without[position] = end and (end.theta, end.point.inverse)
        if without := outliers.fits_without[position]:
            near = nearest_starts(held, points, *without).points
            before, after = (rows[tail].log_odds(each) for each in (points, near))
            lengths = _holding_lengths(after, shifts) * one_sided.allowed(held)
            # A start is of use only if it takes the tail far, and each row is held or fits well.
            is_far = np.abs(before - after)[:, leverages.argmax()] > MAX_MOVE
            is_fitted = (after + lengths @ shifts.T < MAX_MOVE * shifts.any(axis=1)).all(axis=1)
            if len(useful := np.flatnonzero(is_far & is_fitted)):
                starts.append(unaimed(near[useful] + lengths[useful] @ one_sided.moves, useful))
    return starts


def _holding_lengths(log_odds: Array, shifts: Array) -> Array:
    """How far each move must go at each point (k x m) to bring the rows that it lowers to 0."""
    lengths = np.zeros((len(log_odds), shifts.shape[1]))
    for move in np.flatnonzero((shifts < 0).any(axis=0)):
        is_lowered = shifts[:, move] < 0
        needed = log_odds[:, is_lowered] / -shifts[is_lowered, move]
        lengths[:, move] = needed.max(axis=1, initial=0.0)
    return lengths
