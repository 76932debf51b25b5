"""The quick way to every limit and test at once: quasi-Newton steps, side by side.

A test holds some coefficients at zero and maximises over the rest. A limit goes as far in one
coefficient as the cut-off allows (Venzon and Moolgavkar, 1988). Whatever does not settle here is
left to the audit.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.firth.approximation import Approximation
from app.firth.ascent import is_costly
from app.firth.goals import Goals
from app.firth.matrices import regression_on, secant_update
from app.firth.point import Point
from app.firth.rows import Rows
from app.firth.sample import Array, Indices
from app.firth.stack import MATRIX_CELLS, Stack


class Stage(NamedTuple):
    tolerance: float
    """A goal is settled by a step this short, in standard errors. The step is still taken, so the
    error left in a limit or a statistic is of the order of its square."""
    max_steps: int
    is_overhead: bool = False
    """Whether a pass costs little more than the calls to numpy around it."""


CHEAP = Stage(2e-2, 12)
BRIEF = Stage(2e-2, 2, is_overhead=True)
EXACT = Stage(4e-3, 120)
SMALL = Stage(4e-3, 120, is_overhead=True)
# Up to this n p², cheap steps would save nothing.
MAX_SMALL_COST = 40_000
MAX_STEP_LENGTH = 2.0
# Heights up to this size are out by less than the slack in single precision.
MAX_ROUGH_HEIGHT, SLACK = 1e6, 1e-2

# From points, and the goals they belong to: the drops, the gradients and any R with R'R = I⁻¹.
Evaluate = Callable[[Array, Indices], tuple[Array, Array, Array | None]]


class _Batch(NamedTuple):
    """Some goals, with what is known of the curvature at each."""

    which: Indices
    free: Array
    """The projections onto the moves that each goal allows."""
    inverses: Array


def pursue(rows: Rows, top: Point, goals: Goals) -> None:
    """Move each goal's point to its solution, and mark those that an exact pass has confirmed."""
    count, size = goals.points.shape
    most = min(count, max(1, MATRIX_CELLS // size**2))
    costly = rows.x.size * size > MAX_SMALL_COST
    rough = costly and -top.log_likelihood < MAX_ROUGH_HEIGHT and top.suits_single_precision()
    cheap = Approximation(rows, top, most, rough) if costly else None
    stack = Stack(rows, most, top if rough else None)
    top_height = top.height
    cheap_stage = CHEAP if is_costly(rows) else BRIEF
    # The error that a step leaves goes with the curvature's, which shrinks with the variances.
    leeway = min(max(top.max_variance, 0.1), 1.0) ** -0.5
    exact_stage = EXACT._replace(tolerance=EXACT.tolerance * leeway) if costly else SMALL

    def exact(points: Array, which: Indices) -> tuple[Array, Array, Array]:
        survey = stack.survey(points)
        goals.max_variances[which] = survey.max_variances
        return top_height - survey.heights, survey.gradients, survey.roots

    for first in range(0, count, most):
        which = np.arange(first, min(first + most, count))
        batch = _guess(goals, which, top.theta, cheap.inverse if cheap else top.inverse)
        if cheap:
            _advance(goals, batch, lambda points, _: (*cheap.evaluate(points), None), cheap_stage)
        _advance(goals, batch, exact, exact_stage)


def _guess(goals: Goals, which: Indices, theta: Array, inverse: Array) -> _Batch:
    """Put each goal at its solution on the quadratic model of the maximum."""
    tested = goals.tested[which, None]
    free = np.eye(len(theta)) - regression_on(inverse, tested) @ tested
    for goal, held in goals.joint.items():
        if which[0] <= goal <= which[-1]:
            free[goal - which[0]] -= regression_on(inverse, held) @ held
    outward = goals.outward[which]
    sideways = outward @ inverse
    scales = np.sqrt(2 * goals.depth / (np.vecdot(sideways, outward) + (which >= goals.limits)))
    goals.points[which] = free @ theta + sideways * scales[:, None]
    return _Batch(which, free, free @ inverse)


def _advance(goals: Goals, batch: _Batch, evaluate: Evaluate, stage: Stage) -> None:
    live, free, inverses = batch
    points, outward, is_test = goals.points[live], goals.outward[live], live >= goals.limits
    drops, gradients, roots = evaluate(points, live)
    if stage.is_overhead and roots is not None:
        # No cheap steps have learnt the curvature out here, so the information stands in for it.
        spreads = free @ roots.mT
        inverses = spreads @ spreads.mT
    # A test's steep slope across its constraint would magnify any rounding in V.
    gradients = np.vecmat(gradients, free)
    radii = np.full(len(live), MAX_STEP_LENGTH)
    for step in range(1, stage.max_steps + 1):
        uphill, sideways = np.matvec(inverses, gradients), np.matvec(inverses, outward)
        gains = np.vecdot(uphill, gradients)
        # On the quadratic model, the step V(g + λa) ends on the cut-off for this λ.
        room = np.maximum(gains + 2 * (goals.depth - drops), 0.0)
        multipliers = np.sqrt(room / (np.vecdot(sideways, outward) + is_test))[:, None]
        moves, pulls = uphill + multipliers * sideways, multipliers * outward
        # A step counts against the distance from the top, as an error does against a statistic.
        squares = np.abs(np.vecdot(moves, gradients + pulls))
        lengths = np.sqrt(squares / np.maximum(drops / 16, 1.0))
        moves /= np.maximum(lengths / radii, 1.0)[:, None]

        going = lengths >= stage.tolerance
        unfinished = np.count_nonzero(going) if step < stage.max_steps else 0
        if not unfinished or (unfinished < len(live) and not stage.is_overhead):
            goals.points[live], batch.inverses[live - batch.which[0]] = points + moves, inverses
            goals.drops[live], goals.settled[live] = drops - gains / 2, lengths < stage.tolerance
            if not unfinished:
                return
            live, free, inverses, points, outward, is_test = (
                array[going] for array in (live, free, inverses, points, outward, is_test)
            )
            drops, gradients, moves, pulls, lengths, radii = (
                array[going] for array in (drops, gradients, moves, pulls, lengths, radii)
            )

        trials = points + moves
        new_drops, new_gradients, _ = evaluate(trials, live)
        new_gradients = np.vecmat(new_gradients, free)
        # A step must raise the height plus λa'θ. One that does not is tried again, shorter.
        gained = new_drops - np.vecdot(pulls, moves) < drops + SLACK
        if np.count_nonzero(gained) < len(live):
            lost = ~gained
            trials[lost], moves[lost] = points[lost], 0.0
            new_drops[lost], new_gradients[lost] = drops[lost], gradients[lost]
            radii = np.where(lost, np.minimum(radii, lengths) / 8, radii)
        radii = np.minimum(2 * radii, MAX_STEP_LENGTH)
        inverses = secant_update(inverses, moves, gradients - new_gradients)
        points, drops, gradients = trials, new_drops, new_gradients
