"""Starts from the fit without a column's far tail.

Where a column has outliers of several sizes, releasing the largest only captures the next. So they
are all released at once.
"""

import numpy as np

from app.firth.likelihood.objective import PROVEN_VARIANCE, Prediction
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.fisher_scoring import MAX_MOVE, fisher_scoring
from app.firth.optimize.starts import Starts, nearest_starts
from app.firth.sample import Array


def tail_starts(problem: Problem, held: Constraints, points: Array, maximum: Point) -> list[Starts]:
    """For each tail that holds up a direction at this maximum, a start near each point."""
    rows, outliers, starts = problem.rows, problem.outliers, []
    for position, tail in enumerate(outliers.tails if outliers.has_wild_values else ()):
        variances = maximum.variances()[tail]
        leverages = maximum.weights()[tail] * variances
        # A tail that is well informed, and not merely captured, has a small q where it counts.
        if leverages[variances > PROVEN_VARIANCE].sum() < 0.5:
            continue
        if position not in outliers.fits_without:
            end = fisher_scoring(rows[np.delete(np.arange(len(rows)), tail)], maximum.theta)
            outliers.fits_without[position] = end and (end.theta, end.point.inverse)
        if without := outliers.fits_without[position]:
            near = nearest_starts(held, points, *without)
            # A start is of use only if it takes the tail far, and the way of its outcomes.
            before, after = (
                Prediction(rows[tail], each).log_odds for each in (points, near.points)
            )
            falls = (before - after)[:, leverages.argmax()]
            if (is_released := (after.max(axis=1) < 0) & (falls > MAX_MOVE)).any():
                starts.append(Starts._make(field[is_released] for field in near))
    return starts
