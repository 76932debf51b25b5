"""Where the first maximisation begins."""

import math

import numpy as np

from app.firth.likelihood.objective import Prediction, modified_score
from app.firth.likelihood.problem import Problem
from app.firth.likelihood.rows import Rows
from app.firth.matrices import inverse_root, secant_update
from app.firth.optimize.fisher_scoring import MAX_MOVE
from app.firth.sample import Array
from app.firth.threads import sum_blocks

# A start that needs more steps than this is left to the exact passes.
MAX_CHEAP_STEPS = 12
# The first step's model of the log-odds holds up to about this variance.
MAX_FIRST_VARIANCE = 1.5


def null_start(problem: Problem) -> Array:
    """The point nearest to one probability for all rows, with the offset absorbed.

    Nearness is by Huber's loss, so that one wild offset cannot drag the other rows to 0 or 1.
    """
    rows = problem.rows
    level = math.log((problem.total_events + 0.5) / (problem.total_others + 0.5))
    theta = np.zeros(len(rows.x))
    if problem.sample.has_intercept and rows.offset is None:
        theta[0] = level / problem.to_caller[0, 0]
        return theta
    wanted = level * problem.signs - (0.0 if rows.offset is None else rows.offset)
    weights = np.ones(len(rows))
    for _ in range(MAX_CHEAP_STEPS):
        root = inverse_root(rows.gram(weights))
        theta = (root @ rows.total(weights * wanted)) @ root
        previous, weights = weights, 1 / np.maximum(abs(wanted - rows.predict(theta)) / MAX_MOVE, 1)
        if np.abs(weights / previous - 1).max() < 0.5:
            break
    return theta


def warm_start(problem: Problem) -> Array:
    """Approach the estimate in O(np) steps, as if every trial had the same leverage."""
    rows, total = problem.rows, problem.total_trials
    size, count = rows.x.shape
    rate = (problem.total_events + 0.5) / (total + 1)
    information = rate * (problem.total_others + 0.5) / (total + 1) * (total + size)
    blocks = rows.blocks(size)

    def gradient_at(theta: Array) -> Array:
        def sweep(block: Rows) -> tuple[Array]:
            return (modified_score(Prediction(block, theta), block.times_trials(size / total)),)

        return sum_blocks(sweep, blocks)[0]

    inverse = problem.inverse_moments / information
    theta = null_start(problem)
    gradient = gradient_at(theta)
    step = inverse.dot(gradient)
    variance = step.dot(gradient) / information
    step *= math.sqrt(MAX_FIRST_VARIANCE / max(variance, MAX_FIRST_VARIANCE))
    if problem.sample.has_intercept:
        # Log-odds that vary about their mean give a higher mean probability, if it is below ½.
        step[0] -= (0.5 - rate) * min(variance, MAX_FIRST_VARIANCE) / problem.to_caller[0, 0]
    for _ in range(MAX_CHEAP_STEPS if rows.is_costly else 0):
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
