"""Carry a limit outward from a point that is known to lie inside its confidence set."""

import numpy as np

from app.firth.likelihood.batch import Batch
from app.firth.likelihood.point import Point
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import MAX_ROUNDS
from app.firth.optimize.quasi_newton import EXPLORING, FINAL, Solutions, maximise
from app.firth.sample import Array

# Enough to stride out some standard errors and then halve the stride a few times.
BISECTION_STEPS = 8


def extend_limits(batch: Batch, top: Point, problems: Constraints, inside: Array) -> Solutions:
    """Solve each problem from its point of `inside`. A limit never ends short of that point.

    The quick step can overshoot onto a maximum that is below the cut-off, and stay there. Such a
    limit is approached again from inside, by bisection.
    """
    found, inside = maximise(batch, problems, inside, FINAL), inside.copy()
    margins = FINAL.tolerance * problems.std_errors(top.inverse)
    for remaining in reversed(range(MAX_ROUNDS // 2)):
        is_short = np.vecdot(problems.directions, found.points - inside) < -margins
        found.converged[is_short] = False
        (which,) = (problems.is_limit & ~found.converged).nonzero()
        if not remaining or not len(which):
            break
        inside[which] = _bisect(batch, problems.take(which), inside[which])
        found.put(which, maximise(batch, problems.take(which), inside[which], FINAL))
    return found


def _bisect(batch: Batch, limits: Constraints, inside: Array) -> Array:
    """Points above the cut-off that are nearer to it. Strides double until one crosses it."""
    strides, growth = np.full(len(inside), 0.5), np.full(len(inside), 2.0)
    for _ in range(BISECTION_STEPS):
        sideways = batch.evaluate(inside).inverses.times(limits.directions[:, None])[:, 0]
        scales = strides / np.sqrt(np.vecdot(sideways, limits.directions))
        trials = maximise(batch, limits.held(), inside + sideways * scales[:, None], EXPLORING)
        is_inside = trials.converged & (trials.values > limits.cutoffs)
        inside[is_inside] = trials.points[is_inside]
        growth[~is_inside] = 0.5
        strides *= growth
    return inside
