"""Solve many constrained problems side by side, with one batched pass for each step.

The curvature is the information at the current point, corrected by the last few steps
(limited-memory BFGS; Nocedal and Wright, 2006, section 7.2). A limit moves by the step of Venzon
and Moolgavkar (1988), which maximises and looks for the cut-off at the same time.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from app.firth.likelihood.batch import Evaluation, Evaluator
from app.firth.matrices import TINY
from app.firth.optimize.constraints import Constraints, confine_jointly
from app.firth.optimize.fisher_scoring import COSTLY_PASS, MAX_MOVE
from app.firth.sample import Array, Indices, Mask

# The information changes from step to step, so older steps than these teach nothing.
MEMORY = 2
# In standard errors. A first step any longer could cross the whole confidence region.
FIRST_RADIUS = 2.0
# A step may lose this much, which covers the rounding of an objective in single precision.
SLACK = 1e-3
# Powell's damping: one step may lower the curvature along itself to this share, and no further.
DAMPING = 0.4
# Further below the maximum than this, a statistic needs only as many digits as it has here.
LARGE_DROP = 16.0
# With a q this large, the penalty curves about as much as the likelihood does.
LARGE_VARIANCE = 8.0


class Stopping(NamedTuple):
    tolerance: float
    """A step this short, in standard errors, is the last. It is still taken, so the error left in
    a limit or a statistic is of the order of its square."""
    max_steps: int
    highest: float = -np.inf
    """The objective's maximum, if that is known. Far below it, longer steps will do."""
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
    """The lengths, weighted by how far the quadratic model can be trusted."""

    def scaled(self, shares: Array) -> "_Steps":
        by_line = shares[:, None]
        moves, forces = self.moves * by_line, self.forces * by_line
        return _Steps(moves, forces, self.multipliers, self.lengths * shares, self.sizes * shares)


class _Secant(NamedTuple):
    """A past move s, the fall y of the gradient over it, and s / s'y. Each is k x 1 x p."""

    moves: Array
    falls: Array
    scaled_moves: Array


class _Progress(NamedTuple):
    """The problems that are still being stepped, each at the last point that it accepted."""

    positions: Indices
    points: Array
    values: Array
    gradients: Array
    max_variances: Array
    radii: Array
    """Of the trust regions."""


Lines = TypeVar("Lines", _Progress, _Steps, _Secant)


def maximise(
    objective: Evaluator, constraints: Constraints, starts: Array, stopping: Stopping
) -> Solutions:
    """Solve each problem from its start, in batches of the size that the objective asks for."""
    count = len(starts)
    solutions = Solutions(starts.copy(), np.empty(count), np.empty(count), np.empty(count, bool))
    batches = -(-count // objective.size)
    for batch in range(batches):
        which = np.arange(batch * count // batches, (batch + 1) * count // batches)
        some = constraints if batches == 1 else constraints.take(which)
        _solve_batch(objective, some, which, solutions, stopping)
    return solutions


def _solve_batch(
    objective: Evaluator,
    constraints: Constraints,
    which: Indices,
    solutions: Solutions,
    stopping: Stopping,
) -> None:
    """Step some problems until each has stopped, and write down where they end."""
    starts, radii = solutions.points[which], np.full(len(which), FIRST_RADIUS)
    here = objective.evaluate(starts, constraints.counts)
    now = _Progress(which, starts, here.values, here.gradients, here.max_variances, radii)
    secants: list[_Secant] = []
    steps = _plan_steps(constraints, here, secants, stopping)
    going, wasted = _is_going(now, steps, stopping), 0
    for remaining in reversed(range(stopping.max_steps)):
        if np.count_nonzero(steps.sizes > now.radii):
            steps = steps.scaled(np.minimum(now.radii / steps.sizes, 1.0))
        stopped = len(going) - int(np.count_nonzero(going) if remaining else 0)
        # On a small table it costs less to go on stepping a few solved problems than to drop them.
        wasted += stopped * objective.point_cost
        if stopped == len(going) or wasted > COSTLY_PASS:
            solutions.put(now.positions, _finish(constraints, now, steps, going, stopping))
            if stopped == len(going):
                return
            (kept,), wasted = going.nonzero(), 0
            constraints, now, steps = constraints.take(kept), _take(now, kept), _take(steps, kept)
            secants = [_take(past, kept) for past in secants]

        here = objective.evaluate(now.points + steps.moves, constraints.counts)
        shortening = _shortening(constraints, now, here, steps)
        # A step that lost teaches nothing, and that of a solved problem is mostly rounding.
        is_telling = steps.sizes >= stopping.tolerance
        if shortening is not None:
            is_telling &= shortening == 1
        secant = _learn(steps, now.gradients - here.gradients, is_telling)
        secants = [*secants[1 - MEMORY :], secant]
        before, tried = now, steps
        now, steps = _accept(now, tried, here), _plan_steps(constraints, here, secants, stopping)
        going = _is_going(now, steps, stopping)
        if shortening is not None:
            _go_back(now, steps, before, tried.scaled(shortening), shortening < 1)
            going |= shortening < 1


def slack(values: Array) -> Array:
    """How far rounding may have moved these values of the objective."""
    allowed: Array = SLACK + np.spacing(16 * np.abs(values))
    return allowed


def _take(lines: Lines, which: Indices) -> Lines:
    return type(lines)._make([field[which] for field in lines])


def _accept(now: _Progress, steps: _Steps, there: Evaluation) -> _Progress:
    points, radii = now.points + steps.moves, np.maximum(now.radii, 2 * steps.sizes)
    return _Progress(
        now.positions, points, there.values, there.gradients, there.max_variances, radii
    )


def _go_back(now: _Progress, steps: _Steps, before: _Progress, shorter: _Steps, lost: Mask) -> None:
    """A problem whose step lost stays where it was, and tries a part of the same step."""
    for field, earlier in zip((*now, *steps), (*before, *shorter), strict=True):
        field[lost] = earlier[lost]
    now.radii[lost] = 2 * shorter.sizes[lost]


def _is_going(now: _Progress, steps: _Steps, stopping: Stopping) -> Mask:
    going: Mask = steps.sizes >= stopping.tolerance
    if stopping.gives_up:
        following = now.points + steps.moves
        going &= ~stopping.gives_up(now.positions, following, now.values, steps.lengths)
    return going


def _plan_steps(
    constraints: Constraints, here: Evaluation, secants: list[_Secant], stopping: Stopping
) -> _Steps:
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
    return _Steps(moves, forces, multipliers, lengths, lengths * _riskiness(here, stopping))


def _riskiness(here: Evaluation, stopping: Stopping) -> Array:
    """How much a step of one standard error counts against the trust region and the tolerance.

    The quadratic model errs by the penalty's curvature, which grows with q, and by any large move
    in log-odds. Far below the maximum, a larger error matters less.
    """
    errors = np.minimum(np.maximum(here.max_variances / LARGE_VARIANCE, 0.1), 1.0)
    drops = np.maximum((stopping.highest - here.values) / LARGE_DROP, 1.0)
    risks: Array = np.sqrt(errors / drops)
    if here.sensitivities is not None:
        risks *= np.maximum(here.sensitivities / MAX_MOVE, 1.0)
    return risks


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
    constraints: Constraints, now: _Progress, there: Evaluation, steps: _Steps
) -> Array | None:
    """The share of each step to try again: 1 where it raised f + λa'θ. None if they all did."""
    pulls = steps.multipliers * np.vecdot(constraints.directions, steps.moves)
    gains = there.values - now.values + pulls
    gained = gains > -slack(now.values)
    if np.count_nonzero(gained) == len(gained):
        return None
    # Go to the top of the parabola through what is known, within the usual safeguards.
    slopes = np.vecdot(now.gradients, steps.moves) + pulls
    return np.where(gained, 1.0, np.fmin(np.fmax(slopes / (2 * (slopes - gains)), 0.1), 0.5))


def _learn(steps: _Steps, falls: Array, is_telling: Mask) -> _Secant:
    """What each telling step showed of the curvature. The others are given no say."""
    seen, expected = np.vecdot(steps.moves, falls), np.square(steps.lengths)
    if np.count_nonzero(is_flat := seen < DAMPING * expected):
        shares = np.where(is_flat, (1 - DAMPING) * expected / (expected - seen), 1.0)[:, None]
        falls = shares * falls + (1 - shares) * steps.forces
        seen = np.maximum(seen, DAMPING * expected)
    scaled_moves = steps.moves / seen[:, None]
    if np.count_nonzero(is_telling) < len(is_telling):
        falls[~is_telling] = scaled_moves[~is_telling] = 0.0
    return _Secant(steps.moves[:, None], falls[:, None], scaled_moves[:, None])


def _finish(
    constraints: Constraints, now: _Progress, steps: _Steps, going: Mask, stopping: Stopping
) -> Solutions:
    """Take the last step unseen. A limit that stopped with λ = 0 never reached its cut-off."""
    is_still = ~going & (steps.sizes < stopping.tolerance)
    values = now.values + is_still * np.vecdot(now.gradients - steps.forces / 2, steps.moves)
    converged = is_still & (~constraints.is_limit | (steps.multipliers > 0)) & np.isfinite(values)
    return Solutions(now.points + steps.moves, values, now.max_variances, converged)
