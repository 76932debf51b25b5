"""Profile likelihood curves, for drawing."""

from dataclasses import dataclass

import numpy as np

from app.firth.fit import Fit
from app.firth.likelihood.batch import Batch
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.quasi_newton import Stopping, maximise
from app.firth.sample import Array

# Enough points for a smooth curve, reaching well past the usual limits.
POINTS_EACH_SIDE = 6
STANDARD_ERRORS_EACH_SIDE = 3.5
# Under separation the ordinary likelihood only approaches its bound; a picture needs few digits.
DRAWING = Stopping(tolerance=3e-2, max_steps=30)


@dataclass(frozen=True, slots=True)
class ProfileCurves:
    """The most that each log-likelihood reaches with one coefficient at each of `values`.

    The middle value is the estimate. A value that could not be computed is NaN.
    """

    values: Array
    penalized: Array
    ordinary: Array


@np.errstate(all="ignore")
def profile_curves(fit: Fit, index: int) -> ProfileCurves:
    problem, top = fit.problem, fit.point
    spacing = np.linspace(-1, 1, 2 * POINTS_EACH_SIDE + 1)
    values = fit.estimates[index] + fit.std_errors[index] * STANDARD_ERRORS_EACH_SIDE * spacing
    direction = problem.to_caller[index]
    constraints = Constraints.holding(np.tile(direction, (len(values), 1)))
    tangent = top.inverse @ direction / (direction @ top.inverse @ direction)
    points = top.theta + np.outer(values - direction @ top.theta, tangent)
    curves = []
    for penalized in (True, False):
        batch = Batch(problem.rows, len(values), penalized=penalized)
        points, reached, *_ = maximise(batch, constraints, points, DRAWING)
        curves.append(np.where(np.isfinite(reached), reached, np.nan))
    return ProfileCurves(values, curves[0] + problem.penalty_shift, curves[1])
