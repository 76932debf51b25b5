"""Profile likelihood curves, for drawing."""

from dataclasses import dataclass

import numpy as np

from app.firth.branches import project
from app.firth.newton import climb
from app.firth.sample import Array
from app.firth.solver import Fit
from app.firth.stack import Stack

POINTS_EACH_SIDE = 6
STANDARD_ERRORS_EACH_SIDE = 3.5
# Under separation the ordinary likelihood only approaches its bound; a picture needs few digits.
MAX_STEPS = 30
TOLERANCE = 3e-2


@dataclass(frozen=True, slots=True)
class ProfileCurves:
    """The most that each log-likelihood reaches with one coefficient at each of `values`.

    The middle value is the estimate. A height that could not be computed is NaN.
    """

    values: Array
    penalized: Array
    ordinary: Array


@np.errstate(all="ignore")
def profile_curves(fit: Fit, index: int) -> ProfileCurves:
    problem, top = fit.problem, fit.point
    spacing = np.linspace(-1, 1, 2 * POINTS_EACH_SIDE + 1)
    values = fit.estimates[index] + fit.std_errors[index] * STANDARD_ERRORS_EACH_SIDE * spacing
    held = np.tile(problem.to_caller[index], (len(values), 1, 1))
    points = project(top.theta, top.inverse, held, values[:, None])
    curves = []
    for penalized in (True, False):
        stack = Stack(problem.rows, len(values), penalized=penalized)
        points, heights, *_ = climb(stack, points, held, MAX_STEPS, TOLERANCE)
        curves.append(np.where(np.isfinite(heights), heights, np.nan))
    return ProfileCurves(values, curves[0] + problem.penalty_shift, curves[1])
