"""Solve each limit and test on the branch of its profile that passes through the maximum."""

import numpy as np

from app.firth.inference.limits import extend_limits
from app.firth.likelihood.approximation import Approximation
from app.firth.likelihood.batch import Batch
from app.firth.likelihood.inverses import Inverses
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem
from app.firth.likelihood.rows import SMALL_PASS
from app.firth.lockstep import Task
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.first_start import null_start
from app.firth.optimize.quasi_newton import EXPLORING, FINAL, Solutions, maximise
from app.firth.optimize.starts import nearest_starts
from app.firth.optimize.together import maximising
from app.firth.sample import Array

# Two steps on the cheap model leave little but its own error. A costly table takes more for the
# tests that lie far away, since that can save it an exact pass.
CHEAP_STEPS, MOST_CHEAP_STEPS = 2, 4
# Past this size of log-likelihood, single precision is out by more than the optimiser's slack.
MAX_SINGLE_LIKELIHOOD = 1e6


def solve_main_branch(
    batch: Batch, problem: Problem, top: Point, problems: Constraints
) -> Task[Solutions]:
    """The quick way, and then a careful one for whatever that leaves unsolved."""
    found = yield from _solve_quickly(batch, top, problems)
    (lost,) = (~found.converged).nonzero()
    if len(lost):
        # A limit starts again from the maximum, and a test from where no row is extreme.
        again, zeros = problems.take(lost), np.zeros((len(lost), len(top.theta)))
        starts = nearest_starts(again, zeros, null_start(problem), problem.inverse_moments).points
        starts[again.is_limit] = top.theta
        found.put(lost, extend_limits(batch, top, again, starts))
    return found


def _solve_quickly(batch: Batch, top: Point, problems: Constraints) -> Task[Solutions]:
    """A large table takes most steps on a cheap model, and the rest in single precision."""
    is_large = top.rows.pass_cost > SMALL_PASS
    is_single = is_large and -top.log_likelihood < MAX_SINGLE_LIKELIHOOD
    if is_single := is_single and top.suits_single_precision():
        batch = Batch(top.rows, len(problems.cutoffs), top)
    if is_large and top.rows.levels is None:
        model = Approximation(top, batch.size, is_single)
        starts = _quadratic_solutions(top, model.inverse, problems)
        steps = MOST_CHEAP_STEPS if top.rows.is_costly else CHEAP_STEPS
        stopping = EXPLORING._replace(max_steps=steps, highest=top.value)
        starts = maximise(model, problems, starts, stopping).points
    else:
        starts = _quadratic_solutions(top, top.inverse, problems)
    return (yield from maximising(batch, problems, starts, FINAL._replace(highest=top.value)))


def _quadratic_solutions(top: Point, inverse: Array, problems: Constraints) -> Array:
    """Each problem's solution if the objective were quadratic. A test holds its values at zero."""
    sideways = problems.directions @ inverse
    variances = np.vecdot(sideways, problems.directions)
    scales = np.sqrt(2 * (top.value - problems.cutoffs) / variances)
    thetas = top.theta[None, None].repeat(len(scales), axis=0)
    tests = problems.confine(thetas, Inverses(inverse))[:, 0]
    return np.where(problems.is_limit[:, None], top.theta + sideways * scales[:, None], tests)
