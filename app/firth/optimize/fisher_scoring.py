"""Fisher scoring from one start to a stationary point, in as few exact passes as possible.

Only the last pass has to be on a table's own rows in double precision. A large table takes the
others in single precision, and small tables take them together, as a stack.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from app.firth.likelihood.point import Point
from app.firth.likelihood.rows import Rows
from app.firth.likelihood.stacks import stack, stack_shape
from app.firth.lockstep import Task, shared
from app.firth.matrices import TINY, matvec, vecdot
from app.firth.sample import Array, ByTable

# Converged when the next step would move no row's log-odds by more than this.
TOLERANCE = 1e-7
# A decrement that has stopped falling at this level is rounding in the gradient.
STALLED_DECREMENT = 1e-6
# With very many trials, a negligible move can still be a good part of a standard error. So the
# decrement must also be this small, which is as far as single precision goes.
CLOSE_DECREMENT = 10 * STALLED_DECREMENT
# Bounds on the work for data that is too extreme to converge.
MAX_PASSES = 200
MAX_HALVINGS = 30
# The weights change about fifty-fold over this distance in log-odds, so no step goes further.
MAX_MOVE = 4.0


class Convergence(NamedTuple):
    point: Point
    """The last exact pass."""
    theta: Array
    """The estimate, which is one negligible step on from that point."""
    passes: int


def fisher_scoring(rows: Rows, start: Array, penalized: bool = True) -> Convergence | None:
    """Maximise the objective of these rows from `start`. None if that does not converge."""
    evaluate, earlier = partial(Point, rows, penalized=penalized), 0
    if rows.is_costly and rows.levels is None:
        _, start, earlier, _ = _iterate(partial(evaluate, single_precision=True), start, True)
    point, theta, passes, converged = _iterate(evaluate, start, False)
    return Convergence(point, theta, int(earlier + passes)) if converged else None


def approach_in_stack(rows: Rows, start: Array) -> Task[tuple[Array, int]]:
    """For a small table, a start from which one pass should do, and the passes that it took."""
    return shared(_approach_together, stack_shape(rows), (rows, start))


def _approach_together(tables: list[tuple[Rows, Array]]) -> list[tuple[Array, int]]:
    rows, starts = zip(*tables, strict=True)
    start = starts[0] if len(starts) == 1 else np.array(starts)
    _, thetas, passes, _ = _iterate(partial(Point, stack(rows)), start, True)
    counts = np.full(len(rows), passes).tolist()
    return list(zip(thetas.reshape(len(rows), -1), counts, strict=True))


def _iterate(
    evaluate: Callable[[Array], Point], start: Array, stops_short: bool
) -> tuple[Point, Array, ByTable, ByTable]:
    """Step by I⁻¹g, with a line search and a secant estimate of the penalty's curvature.

    With `stops_short`, a table has arrived once its next pass is likely to be the last. It then
    stays where it is until the whole stack has. Returns the last pass, and for each table its
    estimate, its passes and whether it arrived.
    """
    point = evaluate(start)
    correction = np.zeros(point.inverse.shape)
    passes: ByTable = np.intp(0)
    is_going: ByTable = np.True_
    has_arrived: ByTable = np.False_
    last_decrement = math.inf
    least_decrement = CLOSE_DECREMENT if point.single_precision else 0.0
    for taken in range(MAX_PASSES):
        passes += is_going
        step, slope, decrement = _plan_step(point, correction)
        if point.single_precision and not (
            decrement < last_decrement and point.suits_single_precision()
        ):
            break
        # No row's log-odds moves further than this.
        move = np.sqrt(np.maximum(slope, decrement * decrement) * point.max_variance)
        if stops_short:
            # Steps shrink at a steady rate, which is roughly known even before the second.
            rate = decrement / last_decrement if taken else point.max_variance / 10
            is_close = (move * rate < 3 * TOLERANCE) | (decrement < least_decrement)
        else:
            is_close = decrement < CLOSE_DECREMENT and _is_negligible(point, step, move)
        has_stalled = (last_decrement <= decrement) & (decrement < STALLED_DECREMENT)
        has_arrived = has_arrived | (is_going & (is_close | has_stalled))
        is_going = is_going & ~has_arrived & (move < math.inf)
        if not _any(is_going):
            break
        following, is_going = _search_line(evaluate, point, step, slope, move, is_going)
        if taken:  # Over the first step the information changes, and hides the penalty's curvature.
            _learn_curvature(correction, point, following)
        point, last_decrement = following, decrement
    step[~has_arrived] = 0.0  # It is NaN if the information is singular in this precision.
    return point, point.theta + step, passes, has_arrived


def _any(mask: ByTable) -> bool:
    """`mask.any()`, which is slow for a single table."""
    return bool(np.count_nonzero(mask) if mask.ndim else mask)


def _plan_step(point: Point, correction: Array) -> tuple[Array, ByTable, ByTable]:
    """The step (I⁻¹ + C)g, the slope along it, and the decrement, which is the root of g'I⁻¹g.

    A correction C that points the step downhill is set to zero.
    """
    plain = matvec(point.inverse, point.gradient)
    step = plain + matvec(correction, point.gradient)
    if _any(is_downhill := (slope := vecdot(step, point.gradient)) < 0):
        correction[is_downhill], step[is_downhill] = 0.0, plain[is_downhill]
        slope = vecdot(step, point.gradient)
    return step, slope, np.sqrt(abs(vecdot(plain, point.gradient)))


def _is_negligible(point: Point, step: Array, move: float) -> bool:
    """Whether the step moves no log-odds by `TOLERANCE`. The bound `move` usually tells."""
    if TOLERANCE <= move < 10 * TOLERANCE:
        move = np.abs(point.rows.predict(step)).max()
    return move < TOLERANCE


def _learn_curvature(correction: Array, point: Point, following: Point) -> None:
    """Add the SR1 update of the inverse curvature to `correction`, unless it is too large."""
    moved, fall = following.theta - point.theta, point.gradient - following.gradient
    miss = moved - matvec(following.inverse + correction, fall)
    scale = vecdot(miss, fall)
    is_trusted = abs(scale) > 1e-4 * abs(vecdot(moved, fall))
    scaled = miss * (is_trusted * scale / (scale * scale + TINY))[..., None]
    correction += miss[..., :, None] * scaled[..., None, :]


def _search_line(
    evaluate: Callable[[Array], Point],
    point: Point,
    step: Array,
    slope: ByTable,
    move: ByTable,
    is_going: ByTable,
) -> tuple[Point, ByTable]:
    """Shorten each step until it gains. Returns the new point, and the tables that did gain."""
    share = np.float64(1.0) * is_going
    if _any(is_long := move > MAX_MOVE):
        length = np.sqrt(vecdot(point.leverages(), np.square(point.rows.predict(step))))
        share = share / np.maximum(is_long * length / (MAX_MOVE + step.shape[-1] ** 0.5), 1.0)
    for _ in range(MAX_HALVINGS):
        moved = step * share[..., None]
        trial = evaluate(point.theta + moved)
        before, after = slope * share, vecdot(moved, trial.gradient)
        # Over a short step the values differ only by rounding, but the slopes still tell the gain.
        has_gained = (after > -before) | (before < STALLED_DECREMENT**2)
        if _any(is_long := (move >= MAX_MOVE / 2) & (before >= STALLED_DECREMENT)):
            is_higher = (trial.value > point.value) & np.isfinite(after)
            has_gained = (is_long & is_higher) | (~is_long & has_gained)
        if not _any(has_lost := is_going & ~has_gained):
            break
        share, move = share / (1 + has_lost), move / (1 + has_lost)
    return trial, is_going & has_gained
