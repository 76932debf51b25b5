"""Where the climb to the estimate begins."""

import math

import numpy as np

from app.firth.ascent import is_costly
from app.firth.matrices import inverse_root, secant_update
from app.firth.problem import Problem
from app.firth.rows import Response, Rows
from app.firth.sample import Array
from app.firth.threads import sum_blocks

MAX_CHEAP_STEPS = 12
# The first step's model of the log-odds holds up to about this variance.
MAX_FIRST_VARIANCE = 1.5


def null_start(problem: Problem) -> Array:
    """The point nearest to one probability for all rows, with the offset absorbed."""
    rows = problem.rows
    level = math.log(problem.rate / (1 - problem.rate))
    if problem.sample.has_intercept and rows.offset is None:
        theta = np.zeros(len(rows.x))
        theta[0] = level / problem.to_caller[0, 0]
        return theta
    wanted = level * problem.signs - (0.0 if rows.offset is None else rows.offset)
    root = inverse_root(rows.x @ rows.x.T)
    start: Array = (root @ (rows.x @ wanted)) @ root
    return start


def warm_start(problem: Problem) -> Array:
    """Approach the estimate in O(np) steps, as if every trial had the same leverage."""
    rows, rate, total = problem.rows, problem.rate, problem.total_trials
    size, count = rows.x.shape
    information = rate * (1 - rate) * (total + size)
    blocks = rows.blocks(size)

    def gradient_at(theta: Array) -> Array:
        def sweep(block: Rows) -> tuple[Array]:
            return (Response(block, theta).score(block.times_trials(size / total)),)

        return sum_blocks(sweep, blocks)[0]

    inverse = problem.spread / information
    theta = null_start(problem)
    gradient = gradient_at(theta)
    step = inverse.dot(gradient)
    variance = step.dot(gradient) / information
    step *= math.sqrt(MAX_FIRST_VARIANCE / max(variance, MAX_FIRST_VARIANCE))
    if problem.sample.has_intercept:
        # Log-odds that vary about their mean give a higher mean probability, if it is below ½.
        step[0] -= (0.5 - rate) * min(variance, MAX_FIRST_VARIANCE) / problem.to_caller[0, 0]
    for _ in range(MAX_CHEAP_STEPS if is_costly(rows) else 0):
        theta = theta + step
        previous, gradient = gradient, gradient_at(theta)
        inverse = secant_update(inverse, step, previous - gradient)
        step = inverse.dot(gradient)
        decrement = math.sqrt(abs(step.dot(gradient)))
        step /= max(1.0, decrement / math.sqrt(information))
        # Any closer would be within the error of assuming equal leverages.
        if decrement < 0.5 * size / math.sqrt(count):
            break
    start: Array = theta + step
    return start
