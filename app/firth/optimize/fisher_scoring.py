"""Fisher scoring from one start to a stationary point, in as few exact passes as possible."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.firth.likelihood.point import Point
from app.firth.likelihood.rows import Rows
from app.firth.sample import Array

# Converged when the next step would move no row's log-odds by more than this.
TOLERANCE = 1e-7
# A decrement that has stopped falling at this level is rounding in the gradient.
STALLED_DECREMENT = 1e-6
# Bounds on the work for data that is too extreme to converge.
MAX_PASSES = 200
MAX_HALVINGS = 30
# Below this many multiplications in a pass, calling numpy costs more than the arithmetic does.
COSTLY_PASS = 400_000
# The weights change about fifty-fold over this distance in log-odds, so no step goes further.
MAX_MOVE = 4.0
# Over a longer move in log-odds the information changes, and hides the penalty's curvature.
SECANT_MOVE = 1.0

# From θ, and whether single precision will do.
EvaluatePoint = Callable[[Array, bool], Point]


class Convergence(NamedTuple):
    point: Point
    """The last exact pass."""
    theta: Array
    """The estimate, which is one negligible step on from that point."""
    passes: int


def is_costly(rows: Rows) -> bool:
    return rows.pass_cost > COSTLY_PASS


def fisher_scoring(rows: Rows, start: Array, penalized: bool = True) -> Convergence | None:
    """Maximise the objective of these rows from `start`. None if that does not converge."""

    def evaluate(theta: Array, single_precision: bool) -> Point:
        return Point(rows, theta, single_precision, penalized)

    point = evaluate(start, is_costly(rows) and rows.levels is None)
    if point.single_precision and not point.suits_single_precision():
        point = evaluate(start, False)
    return _iterate(evaluate, point)


def _iterate(evaluate: EvaluatePoint, point: Point) -> Convergence | None:
    """Step by I⁻¹g, with a line search and a secant estimate of the penalty's curvature."""
    inverse: Array = point.inverse
    last_decrement = math.inf
    for passes in range(1, MAX_PASSES):
        step = inverse.dot(point.gradient)
        if not step.dot(point.gradient) > 0:
            inverse, step = point.inverse, point.inverse.dot(point.gradient)
        decrement = point.decrement()
        move = _largest_move(point, step, decrement)
        if not math.isfinite(move):
            return None
        if _has_converged(point, move, decrement, last_decrement):
            return Convergence(point, point.theta + step, passes)
        # Go on in single precision while it still gains, and the next pass will not be the last.
        rate = decrement / last_decrement if passes > 1 else min(point.max_variance / 10, 0.5)
        is_far = rate < 1 and move * rate > 3 * TOLERANCE and decrement > 10 * STALLED_DECREMENT
        following = _search_line(evaluate, point, step, move, point.single_precision and is_far)
        if following is None:
            # Rounding in single precision can point a step the wrong way.
            return (
                _iterate(evaluate, evaluate(point.theta, False)) if point.single_precision else None
            )
        correction, inverse = inverse - point.inverse, following.inverse
        if move < SECANT_MOVE:
            fall = point.gradient - following.gradient
            inverse = _rank_one_update(inverse + correction, following.theta - point.theta, fall)
        point, last_decrement = following, decrement
    return None


def _largest_move(point: Point, step: Array, decrement: float) -> float:
    """How far the step moves any row's log-odds: a bound, unless convergence hangs on it."""
    length = max(decrement, math.sqrt(abs(step.dot(point.gradient))))
    bound = length * math.sqrt(point.max_variance)
    if TOLERANCE <= bound < 10 * TOLERANCE and not point.single_precision:
        return float(np.abs(point.rows.predict(step)).max())
    return bound


def _has_converged(point: Point, move: float, decrement: float, last_decrement: float) -> bool:
    is_close = decrement < 10 * STALLED_DECREMENT and move < TOLERANCE
    has_stalled = last_decrement <= decrement < STALLED_DECREMENT
    return not point.single_precision and (is_close or has_stalled)


def _rank_one_update(inverse: Array, step: Array, fall: Array) -> Array:
    """The SR1 update of an inverse curvature, unless it is too large to trust."""
    miss = step - inverse.dot(fall)
    scale = miss.dot(fall)
    if abs(scale) <= 1e-4 * abs(step.dot(fall)):
        return inverse
    updated: Array = inverse + np.multiply.outer(miss, miss / scale)
    return updated


def _search_line(
    evaluate: EvaluatePoint, point: Point, step: Array, move: float, single_precision: bool
) -> Point | None:
    """Shorten `step` until it gains. `move` bounds its effect on any row's log-odds."""
    if move > MAX_MOVE:
        length = math.sqrt(point.leverages().dot(np.square(point.rows.predict(step))))
        step = step / max(1.0, length / (MAX_MOVE + math.sqrt(len(step))))
    single_precision = single_precision and (move < 1.0 or point.suits_single_precision())
    for _ in range(MAX_HALVINGS):
        trial = evaluate(point.theta + step, single_precision)
        slope, slope_after = step.dot(point.gradient), step.dot(trial.gradient)
        # Over a short step the values differ only by rounding, but the slopes still tell the gain.
        if move < MAX_MOVE / 2 or slope < STALLED_DECREMENT:
            if slope_after > -slope or slope < STALLED_DECREMENT**2:
                return trial
        elif trial.value > point.value and math.isfinite(slope_after):
            return trial
        step, move = step / 2, move / 2
    return None
