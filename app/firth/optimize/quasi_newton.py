"""Solve many constrained problems side by side, with one batched pass for each step.

The curvature is the information at the current point, corrected by the last few steps
(limited-memory BFGS; Nocedal and Wright, 2006, section 7.2). A limit moves by the step of Venzon
and Moolgavkar (1988), which maximises and looks for the cut-off at the same time.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.firth.likelihood.batch import Evaluate, Evaluation
from app.firth.matrices import TINY
from app.firth.optimize.constraints import Constraints, confine_jointly
from app.firth.optimize.fisher_scoring import MAX_MOVE
from app.firth.sample import Array, Indices, Mask

# The information changes from step to step, so older steps than these teach nothing.
MEMORY = 2
# In standard errors. A first step any longer could cross the whole confidence region.
FIRST_RADIUS = 2.0
# A step may lose this much, which covers the rounding of an objective in single precision.
SLACK = 1e-3
# Powell's damping: one step may lower the curvature along itself to this share, and no further.
DAMPING = 0.3


class Stopping(NamedTuple):
    tolerance: float
    """A step this short, in standard errors, is the last. It is still taken, so the error left in
    a limit or a statistic is of the order of its square."""
    max_steps: int
    gives_up: Callable[[Indices, Array, Array, Array], Mask] | None = None
    """Picks the problems that are not worth finishing, from their positions, their next points,
    their values and the lengths of their next steps."""


class Solutions(NamedTuple):
    """Where each problem ended."""

    points: Array
    values: Array
    """The objective there."""
    max_variances: Array
    """As in an `Evaluation`."""
    converged: Mask

    def take(self, which: Indices | Mask) -> "Solutions":
        return Solutions._make(field[which] for field in self)

    def put(self, which: Indices | Mask, others: "Solutions") -> None:
        for field, new in zip(self, others, strict=True):
            field[which] = new


class _Steps(NamedTuple):
    """The step that each problem will try next."""

    moves: Array
    forces: Array
    """The curvature times the move: the part of the gradient g + λa that the move should cancel."""
    multipliers: Array
    """λ, the Lagrange multiplier of a'θ."""
    lengths: Array
    """In standard errors."""
    sizes: Array
    """For the trust region: the length, or more if the step may move some log-odds far."""

    def scaled(self, shares: Array) -> "_Steps":
        by_line = shares[:, None]
        moves, forces = self.moves * by_line, self.forces * by_line
        return _Steps(moves, forces, self.multipliers, self.lengths * shares, self.sizes * shares)


class _Secant(NamedTuple):
    """A past move s, the fall y of the gradient over it, and s / s'y. Each is k x 1 x p."""

    moves: Array
    falls: Array
    scaled_moves: Array


def maximise(
    evaluate: Evaluate, size: int, constraints: Constraints, starts: Array, stopping: Stopping
) -> Solutions:
    """Solve each problem from its start, in batches of at most `size`."""
    count = len(starts)
    solutions = Solutions(starts.copy(), np.empty(count), np.empty(count), np.empty(count, bool))
    batches = -(-count // size)
    for batch in range(batches):
        live = np.arange(batch * count // batches, (batch + 1) * count // batches)
        _solve_batch(evaluate, constraints.take(live), live, solutions, stopping)
    return solutions


def _solve_batch(
    evaluate: Evaluate,
    constraints: Constraints,
    live: Indices,
    solutions: Solutions,
    stopping: Stopping,
) -> None:
    """Step the problems `live` until each has converged, and write where they end."""
    points = solutions.points[live]
    here = evaluate(points)
    secants: list[_Secant] = []
    radii = np.full(len(live), FIRST_RADIUS)
    steps = _plan_steps(constraints, here, secants)
    going = steps.sizes >= stopping.tolerance
    for remaining in reversed(range(stopping.max_steps)):
        values, gradients = here.values, here.gradients
        steps = steps.scaled(np.minimum(radii / steps.sizes, 1.0))
        if not remaining or np.count_nonzero(going) < len(live):
            stopped = ~going & (steps.sizes < stopping.tolerance)
            solutions.put(live, _finish(constraints, points, here, steps, stopped))
            if not remaining or not going.any():
                return
            live, constraints, radii = live[going], constraints.take(going), radii[going]
            points, values, gradients = points[going], values[going], gradients[going]
            steps = _Steps._make(field[going] for field in steps)
            secants = [_Secant._make(field[going] for field in past) for past in secants]

        here = evaluate(points + steps.moves)
        shortening = _shortening(constraints, values, gradients, here, steps)
        secants = [*secants[1 - MEMORY :], _learn(steps, gradients - here.gradients, shortening)]
        tried, steps = steps, _plan_steps(constraints, here, secants)
        going = steps.sizes >= stopping.tolerance
        if stopping.gives_up:
            following = points + tried.moves + steps.moves
            going &= ~stopping.gives_up(live, following, here.values, steps.lengths)
        if shortening is None:
            points, radii = points + tried.moves, np.maximum(radii, 2 * tried.sizes)
            continue
        # A problem whose step lost stays where it was, and tries a part of the same step.
        lost = shortening < 1
        here.values[lost], here.gradients[lost], going[lost] = values[lost], gradients[lost], True
        for field, shorter in zip(steps, tried.scaled(shortening), strict=True):
            field[lost] = shorter[lost]
        points = np.where(lost[:, None], points, points + tried.moves)
        radii = np.maximum(radii * ~lost, 2 * tried.sizes * shortening)


def _plan_steps(constraints: Constraints, here: Evaluation, secants: list[_Secant]) -> _Steps:
    """The step V(g + λa) that solves each problem on the quadratic model of the objective.

    A held problem takes the λ that leaves a'θ as it is. A limit takes the λ at which the model,
    f + ½ g'Vg - ½ λ² a'Va, meets the cut-off, or zero if it cannot.
    """
    directions, gradients = constraints.directions, here.gradients
    products = _times_inverse_curvature(constraints, here, secants)
    uphill, sideways = products[:, 0], products[:, 1]
    variances = np.maximum(np.vecdot(sideways, directions), TINY)
    room = np.maximum(np.vecdot(uphill, gradients) + 2 * (here.values - constraints.cutoffs), 0.0)
    holding = -np.vecdot(uphill, directions) / variances
    multipliers = np.where(constraints.is_limit, np.sqrt(room / variances), holding)
    moves = uphill + multipliers[:, None] * sideways
    forces = gradients + multipliers[:, None] * directions
    lengths = np.sqrt(np.abs(np.vecdot(moves, forces)))
    sizes = lengths * np.maximum(here.sensitivities / MAX_MOVE, 1.0)
    return _Steps(moves, forces, multipliers, lengths, sizes)


def _times_inverse_curvature(
    constraints: Constraints, here: Evaluation, secants: list[_Secant]
) -> Array:
    """Vg and Va (k x 2 x p), by the two-loop recursion."""
    vectors = np.concatenate([here.gradients[:, None], constraints.directions[:, None]], axis=1)
    shares = []
    for past in reversed(secants):
        shares.append(vectors @ past.scaled_moves.mT)
        vectors -= shares[-1] * past.falls
    vectors = here.inverses.times(vectors)
    for which, basis in constraints.joint_problems:
        vectors[which] = confine_jointly(vectors[which], basis, here.inverses, which)
    for past in secants:
        vectors += shares.pop() * past.moves - (vectors @ past.falls.mT) * past.scaled_moves
    return vectors


def _shortening(
    constraints: Constraints, values: Array, gradients: Array, there: Evaluation, steps: _Steps
) -> Array | None:
    """The share of each step to try again: 1 where it raised f + λa'θ. None if they all did."""
    pulls = steps.multipliers * np.vecdot(constraints.directions, steps.moves)
    gains = there.values - values + pulls
    gained = gains > -SLACK - np.spacing(16 * np.abs(values))
    if np.count_nonzero(gained) == len(gained):
        return None
    # Go to the top of the parabola through what is known, within the usual safeguards.
    slopes = np.vecdot(gradients, steps.moves) + pulls
    return np.where(gained, 1.0, np.fmin(np.fmax(slopes / (2 * (slopes - gains)), 0.1), 0.5))


def _learn(steps: _Steps, falls: Array, shortening: Array | None) -> _Secant:
    """What a step showed of the curvature. One that lost is given no say."""
    seen, expected = np.vecdot(steps.moves, falls), np.square(steps.lengths)
    if np.count_nonzero(is_flat := seen < DAMPING * expected):
        shares = np.where(is_flat, (1 - DAMPING) * expected / (expected - seen), 1.0)[:, None]
        falls = shares * falls + (1 - shares) * steps.forces
        seen = np.maximum(seen, DAMPING * expected)
    scaled_moves = steps.moves / seen[:, None]
    if shortening is not None:
        falls[shortening < 1] = scaled_moves[shortening < 1] = 0.0
    return _Secant(steps.moves[:, None], falls[:, None], scaled_moves[:, None])


def _finish(
    constraints: Constraints, points: Array, here: Evaluation, steps: _Steps, stopped: Mask
) -> Solutions:
    """Take the last step unseen. A limit that stopped with λ = 0 never reached its cut-off."""
    values = here.values + stopped * np.vecdot(here.gradients - steps.forces / 2, steps.moves)
    is_met = ~constraints.is_limit | (steps.multipliers > 0)
    converged = stopped & is_met & np.isfinite(values)
    return Solutions(points + steps.moves, values, here.max_variances, converged)
