"""Climb from one start to a stationary point, in as few exact passes as possible."""

import math

import numpy as np

from app.firth.matrices import invert
from app.firth.point import Point
from app.firth.rows import Rows
from app.firth.sample import Array

# Converged when the next step would move no row's log-odds by more than this.
TOLERANCE = 1e-7
# A decrement that has stopped falling at this level is rounding in the gradient.
STALLED_DECREMENT = 1e-6
MAX_PASSES = 200
MAX_HALVINGS = 30
# Below this n p², calling numpy costs more than the products do, so every pass is exact.
COSTLY_PASS = 400_000
MAX_FIRST_MOVE = 4.0
SECANT_MOVE = 0.3
RARE_LEVEL_VARIANCE = 1.5


def is_costly(rows: Rows) -> bool:
    return rows.x.size * len(rows.x) > COSTLY_PASS


def ascend(rows: Rows, start: Array, penalized: bool = True) -> tuple[Point, Array, int] | None:
    """Fisher scoring with a line search, and a secant estimate of the penalty's curvature.

    Returns the last exact pass, the estimate (one negligible step on from it) and the number of
    passes; or None if it did not converge.
    """
    point = Point(rows, start, is_costly(rows), penalized)
    if point.rough and not point.suits_single_precision():
        point = Point(rows, start, False, penalized)
    has_levels = penalized and point.max_variance > RARE_LEVEL_VARIANCE
    level_sizes = rows.times_trials(np.ones(len(rows))) @ (rows.x != 0).T if has_levels else None
    inverse = scoring = _inverse_curvature(point, level_sizes)
    last_decrement = math.inf
    for passes in range(1, MAX_PASSES):
        gradient = point.gradient
        step = inverse.dot(gradient)
        if not (slope := step.dot(gradient)) > 0:
            inverse, step = scoring, scoring.dot(gradient)
            slope = abs(step.dot(gradient))
        decrement = point.decrement()
        move = max(decrement, math.sqrt(slope)) * math.sqrt(point.max_variance)
        if not math.isfinite(move):
            return None
        # That is only a bound, and worth replacing by the true move where it makes the difference.
        if TOLERANCE <= move < 10 * TOLERANCE and not point.rough:
            move = float(np.abs(step @ rows.x).max())
        settled = decrement < 1e-5 and move < TOLERANCE
        if not point.rough and (settled or last_decrement <= decrement < STALLED_DECREMENT):
            return point, point.theta + step, passes
        # Go on in single precision only while the next pass is unlikely to be the last.
        rate = min(decrement / last_decrement, 1.0) if passes > 1 else point.max_variance / 10
        rough = point.rough and move * rate > 3 * TOLERANCE and decrement > 1e-5
        following = _search_line(rows, point, step, move, rough, penalized)
        if following is None:
            return None
        correction = inverse - scoring
        inverse = scoring = _inverse_curvature(following, level_sizes)
        # Far from the top the information itself changes too fast for a secant to mean anything.
        if move < SECANT_MOVE:
            fall = gradient - following.gradient
            inverse = _rank_one_update(scoring + correction, following.theta - point.theta, fall)
        point, last_decrement = following, decrement
    return None


def _inverse_curvature(point: Point, level_sizes: Array | None) -> Array:
    """I⁻¹, but for rare levels: the penalty gives a level of m trials the curvature of m + 1."""
    if level_sizes is None:
        return point.inverse
    information = point.information
    extra = (information / (level_sizes * information.diagonal())) @ information
    return invert(information + extra)


def _rank_one_update(inverse: Array, step: Array, fall: Array) -> Array:
    """The SR1 update of an inverse curvature, unless it is too large to trust."""
    miss = step - inverse.dot(fall)
    scale = miss.dot(fall)
    if abs(scale) <= 1e-4 * abs(step.dot(fall)):
        return inverse
    updated: Array = inverse + np.multiply.outer(miss, miss / scale)
    return updated


def _search_line(
    rows: Rows, point: Point, step: Array, move: float, rough: bool, penalized: bool
) -> Point | None:
    """Shorten `step` until it gains. `move` bounds its effect on any row's log-odds."""
    if move > MAX_FIRST_MOVE:
        length = math.sqrt(point.leverages().dot(np.square(step @ rows.x)))
        step = step / max(1.0, length / (MAX_FIRST_MOVE + math.sqrt(len(step))))
    rough = rough and (move < 1.0 or point.suits_single_precision())
    for _ in range(MAX_HALVINGS):
        trial = Point(rows, point.theta + step, rough, penalized)
        slope, slope_after = step.dot(point.gradient), step.dot(trial.gradient)
        # Over a short step the slopes tell the gain, where heights would differ only by rounding.
        if move < 2.0 or slope < 1e-6:
            if slope_after > -slope or slope < STALLED_DECREMENT**2:
                return trial
        elif trial.height > point.height and math.isfinite(slope_after):
            return trial
        step, move = step / 2, move / 2
    return None
