"""The quick way to every limit and test at once: quasi-Newton steps, with no line search.

A test holds some coefficients at zero and maximises over the rest. A limit goes as far in one
coefficient as the cut-off allows (Venzon and Moolgavkar, 1988). Whatever does not settle here is
left to the safeguarded climber.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from app.firth.matrices import secant_update
from app.firth.point import Point
from app.firth.rows import Response, Rows
from app.firth.sample import Array, Indices, Mask
from app.firth.stack import Stack
from app.firth.threads import sum_blocks

# A goal is settled by a step this short, in standard errors. The step is still taken, so the error
# left in a limit or a statistic is of the order of its square.
TOLERANCE = 4e-3
CHEAP_TOLERANCE = 2e-2
MAX_STEPS = 25
MAX_ROUNDS = 8
# Below this n p², an exact pass costs little more than the calls to numpy around it.
CHEAP_STEPS_PAY = 40_000

Evaluate = Callable[[Array, Indices], tuple[Array, Array]]


@dataclass(frozen=True, slots=True)
class Goals:
    """The state of each limit and test. The arrays are updated in place."""

    points: Array
    inverses: Array
    """The inverse curvature. For a test it is confined to the coefficients that are free."""
    outward: Array
    """For a limit, the signed coefficient as a function of the point. For a test, zeros."""
    depth: float
    """How far below the maximum the limits lie."""
    drops: Array
    """How far below the maximum each point is."""
    settled: Mask
    max_variances: Array


def pursue(rows: Rows, top: Point, goals: Goals) -> None:
    """Move each goal's point to its solution, and mark those that an exact pass has confirmed."""
    takes_cheap_steps = rows.x.size * len(rows.x) > CHEAP_STEPS_PAY
    rough = takes_cheap_steps and top.suits_single_precision()
    stack = Stack(rows, len(goals.points), top if rough else None)
    top_height = top.height

    def exact(points: Array, which: Indices) -> tuple[Array, Array]:
        survey = stack.survey(points)
        goals.max_variances[which] = survey.max_variances
        return top_height - survey.heights, survey.gradients

    live = np.arange(len(goals.points))
    if not takes_cheap_steps:
        _advance(goals, live, exact, TOLERANCE, MAX_STEPS)
        return
    cheap = Approximation(rows, top, len(live), rough)
    for _ in range(MAX_ROUNDS):
        _advance(goals, live, cheap, CHEAP_TOLERANCE, MAX_STEPS)
        anchors = goals.points[live]
        drops, gradients = found = exact(anchors, live)
        _advance(goals, live, lambda *_, found=found: found, TOLERANCE, 1)  # type: ignore[misc]
        going = ~goals.settled[live] & np.isfinite(drops)
        live = live[going]
        if not len(live):
            break
        cheap.correct(live, anchors[going], drops[going], gradients[going])


def _advance(goals: Goals, live: Indices, evaluate: Evaluate, tolerance: float, steps: int) -> None:
    points, inverses, outward = goals.points[live], goals.inverses[live], goals.outward[live]
    is_test = ~outward.any(axis=1)
    moves = previous = None
    for remaining in reversed(range(steps)):
        drops, gradients = evaluate(points, live)
        if moves is not None:
            inverses = secant_update(inverses, moves, previous - gradients)
        uphill, sideways = np.matvec(inverses, gradients), np.matvec(inverses, outward)
        gains = np.vecdot(uphill, gradients)
        # On the quadratic model, the step V(g + λa) ends on the cut-off for this λ.
        room = np.maximum(gains + 2 * (goals.depth - drops), 0.0)
        multipliers = np.sqrt(room / (np.vecdot(sideways, outward) + is_test))[:, None]
        moves = uphill + multipliers * sideways
        lengths = np.sqrt(np.abs(np.vecdot(moves, gradients + multipliers * outward)))
        # Lengths count against the distance from the top, as errors do against a large statistic.
        lengths /= np.sqrt(np.maximum(drops / 4, 1.0))
        moves /= np.maximum(lengths / 2, 1.0)[:, None]
        points, previous = points + moves, gradients
        going = lengths >= tolerance
        # Setting finished goals aside costs more than carrying a few of them along.
        if remaining and np.count_nonzero(going) > 0.7 * len(live):
            continue
        goals.points[live], goals.inverses[live] = points, inverses
        goals.drops[live], goals.settled[live] = drops - gains / 2, lengths < tolerance
        live, points, inverses, outward, is_test, moves, previous = (
            array[going] for array in (live, points, inverses, outward, is_test, moves, previous)
        )
        if not len(live):
            return


class Approximation:
    """The objective with the leverages frozen, which costs O(np) instead of O(np²).

    That is an ordinary likelihood, of rows with h more trials, half of them events. For each goal
    a linear term makes it agree with that goal's latest exact pass.
    """

    def __init__(self, rows: Rows, top: Point, count: int, rough: bool) -> None:
        augmented = rows.with_added_trials(top.leverages())
        self._blocks = (augmented.single_precision() if rough else augmented).blocks(count)
        self._tilts = np.zeros((count, len(top.theta)))
        self._levels = np.full(count, self._likelihood(top.theta[None])[0][0])

    def __call__(self, points: Array, which: Indices) -> tuple[Array, Array]:
        """How far below the maximum each point is, and the gradient there."""
        likelihoods, scores = self._likelihood(points)
        tilts = self._tilts[which]
        return self._levels[which] - likelihoods - np.vecdot(tilts, points), scores + tilts

    def correct(self, which: Indices, points: Array, drops: Array, gradients: Array) -> None:
        likelihoods, scores = self._likelihood(points)
        self._tilts[which] = tilts = gradients - scores
        self._levels[which] = drops + likelihoods + np.vecdot(tilts, points)

    def _likelihood(self, points: Array) -> Sequence[Array]:
        narrowed = points.astype(self._blocks[0].x.dtype)

        def sweep(block: Rows) -> Sequence[Array]:
            response = Response(block, narrowed)
            return response.log_likelihood(), response.score()

        return sum_blocks(sweep, self._blocks)
