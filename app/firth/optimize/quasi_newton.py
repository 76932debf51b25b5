"""Solve many constrained problems side by side, with one batched pass for each step.

The curvature is the information at the current point, corrected by the last step (memoryless BFGS;
Nocedal and Wright, 2006, section 7.2). The information changes from step to step, so older steps
would mislead. A limit moves by the step of Venzon and Moolgavkar (1988), which maximises and looks
for the cut-off at the same time.
"""

from collections.abc import Iterator
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from app.firth.likelihood.batch import Evaluation, Evaluator
from app.firth.likelihood.objective import PROVEN_VARIANCE
from app.firth.matrices import TINY
from app.firth.optimize.constraints import Constraints, confine_jointly
from app.firth.optimize.fisher_scoring import MAX_MOVE
from app.firth.sample import Array, Indices, Mask

# In standard errors. A first step any longer could cross the whole confidence region.
FIRST_RADIUS = 2.0
# A step may lose this much, which covers the rounding of an objective in single precision.
SLACK = 1e-3
# Powell's damping: one step may lower the curvature along itself to this share, and no further.
DAMPING = 0.4
# Further below the maximum than this, a statistic needs only as many digits as it has here.
LARGE_DROP = 16.0
# No step counts as shorter than this. Rounding can cancel a step where the information has all but
# vanished, and the great risk of such a point then keeps it from being taken for a solution.
ROUNDED_LENGTH = 1e-12
# With a q this large, the penalty curves about as much as the likelihood does.
LARGE_VARIANCE = 8.0


class Guide(Protocol):
    """Knows more of some problems than the optimiser does. `live` are their positions."""

    def shares(self, live: Indices, points: Array, moves: Array) -> Array:
        """How much of each move may be taken."""

    def gives_up(self, live: Indices, following: Array, values: Array, lengths: Array) -> Mask:
        """The problems that are not worth their next step, which has this length in full."""


class Stopping(NamedTuple):
    tolerance: float
    """A step this short, in standard errors, is the last. It is still taken, so the error left in
    a limit or a statistic is of the order of its square."""
    max_steps: int
    highest: Array | float = -np.inf
    """The objective's maximum, if that is known. Far below it, longer steps will do."""
    guide: Guide | None = None


# Close enough to tell which local solution a start leads to.
EXPLORING = Stopping(tolerance=3e-2, max_steps=60)
# Close enough to report: it leaves about 1e-5 of error in a limit or a statistic.
FINAL = Stopping(tolerance=4e-3, max_steps=200)


class Solutions(NamedTuple):
    """Where each problem ended."""

    points: Array
    values: Array
    """The objective there."""
    max_variances: Array
    """The largest q. Where that proves nothing, a bound on any row's q with that row left out."""
    converged: Mask

    def take(self, which: Indices | Mask | slice) -> "Solutions":
        return Solutions._make([field[which] for field in self])

    def put(self, which: Indices | Mask | slice, others: "Solutions") -> None:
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
    """The last move s, the fall y of the gradient over it, and both over s'y (k x 1 x p)."""

    moves: Array
    falls: Array
    scaled_moves: Array
    scaled_falls: Array


class _Progress(NamedTuple):
    """The problems that are still being stepped, each at the last point that it accepted."""

    positions: Indices
    points: Array
    values: Array
    gradients: Array
    radii: Array
    """Of the trust regions."""
    highest: Array


class _LastStep(NamedTuple):
    """What decides whether each problem was solved when it stopped."""

    values: Array
    max_variances: Array
    max_leverages: Array
    multipliers: Array
    lengths: Array
    is_unsolved: Array | Mask


_NONE = np.empty(0, dtype=np.intp)
Lines = TypeVar("Lines", _Progress, _Steps)


def maximise(
    objective: Evaluator, constraints: Constraints, starts: Array, stopping: Stopping
) -> Solutions:
    """Solve each problem from its start, in batches of the size that the objective asks for."""
    count = len(starts)
    points, last_steps = starts.copy(), np.empty((len(_LastStep._fields), count))
    batches = -(-count // objective.size)
    for batch in range(batches):
        which = np.arange(batch * count // batches, (batch + 1) * count // batches)
        some = constraints if batches == 1 else constraints.take(which)
        for positions, ends, last in _step(objective, some, which, starts[which], stopping):
            points[positions], last_steps[:, positions] = ends, last
    return _finish(constraints, points, _LastStep(*last_steps))


def _step(
    objective: Evaluator,
    constraints: Constraints,
    positions: Indices,
    starts: Array,
    stopping: Stopping,
) -> Iterator[tuple[Indices, Array, _LastStep]]:
    """Step some problems until all have stopped. Whenever any does, tell where those left are."""
    ones, highest, guide = np.ones(len(starts)), stopping.highest, stopping.guide
    highest = highest[positions] if isinstance(highest, np.ndarray) else highest * ones
    here = objective.evaluate(starts, constraints.samples)
    now = _Progress(positions, starts, here.values, here.gradients, FIRST_RADIUS * ones, highest)
    steps, lost = _plan_steps(constraints, here, None, highest), _NONE
    for remaining in reversed(range(stopping.max_steps)):
        is_unsolved, lengths = steps.sizes >= stopping.tolerance, steps.lengths
        is_unsolved[lost] = True
        shares: Array = now.radii / steps.sizes
        if guide:
            shares = np.fmin(shares, guide.shares(now.positions, now.points, steps.moves))
        if np.count_nonzero(shares < 1):
            steps = steps.scaled(np.minimum(shares, 1.0))
        following, going = now.points + steps.moves, is_unsolved
        if guide:
            going = going & ~guide.gives_up(now.positions, following, now.values, lengths)
            going[lost] = True
        (kept,) = going.nonzero()
        if len(kept) < len(going) or not remaining:
            bounds = here.max_variances, here.max_leverages
            last = _LastStep(now.values, *bounds, steps.multipliers, lengths, is_unsolved)
            yield now.positions, following, last
            if not len(kept) or not remaining:
                return
            constraints, now, steps = constraints.take(kept), _take(now, kept), _take(steps, kept)
            following = following.take(kept, 0)

        here = objective.evaluate(following, constraints.samples)
        lost, shares = _find_losses(constraints, now, here, steps)
        # A step that was cut very short is mostly rounding, and teaches nothing.
        secant = _learn(steps, now.gradients - here.gradients, steps.sizes < stopping.tolerance)
        before, tried = now, steps
        radii = np.maximum(now.radii, tried.sizes + tried.sizes)
        now = _Progress(now.positions, following, here.values, here.gradients, radii, now.highest)
        steps = _plan_steps(constraints, here, secant, now.highest)
        if len(lost):
            _go_back(now, steps, before, tried.scaled(shares), lost)


def slack(values: Array) -> Array:
    """How far rounding may have moved these values of the objective."""
    allowed: Array = SLACK + np.spacing(16 * np.abs(values))
    return allowed


def _take(lines: Lines, which: Indices) -> Lines:
    return type(lines)._make([field.take(which, 0) for field in lines])


def _go_back(
    now: _Progress, steps: _Steps, before: _Progress, shorter: _Steps, lost: Indices
) -> None:
    """A problem whose step lost stays where it was, and tries a part of the same step."""
    for field, earlier in zip((*now, *steps), (*before, *shorter), strict=True):
        field[lost] = earlier.take(lost, 0)
    now.radii[lost] = 2 * shorter.sizes[lost]


def _plan_steps(
    constraints: Constraints, here: Evaluation, secant: _Secant | None, highest: Array
) -> _Steps:
    """The step V(g + λa) that solves each problem on the quadratic model of the objective.

    A held problem takes the λ that leaves a'θ as it is. A limit takes the λ at which the model,
    f + ½ g'Vg - ½ λ² a'Va, meets the cut-off, or zero if it cannot.
    """
    directions, gradients = constraints.directions, here.gradients
    products = _times_inverse_curvature(constraints, here, secant)
    uphill, sideways = products[:, 0], products[:, 1]
    variances = np.maximum(np.vecdot(sideways, directions), TINY)
    room = np.maximum(np.vecdot(uphill, gradients) + 2 * (here.values - constraints.cutoffs), 0.0)
    holding = -np.vecdot(uphill, directions) / variances
    multipliers = np.where(constraints.is_limit, np.sqrt(room / variances), holding)
    moves = uphill + multipliers[:, None] * sideways
    # A nearly singular V loses digits of a held value, and this plain projection restores them.
    moves -= np.vecdot(moves, directions)[:, None] * constraints.normals
    forces = gradients + multipliers[:, None] * directions
    lengths = np.sqrt(np.abs(np.vecdot(moves, forces)) + ROUNDED_LENGTH**2)
    return _Steps(moves, forces, multipliers, lengths, lengths * _riskiness(here, highest))


def _riskiness(here: Evaluation, highest: Array) -> Array:
    """How much a step of one standard error counts against the trust region and the tolerance.

    The quadratic model errs by the penalty's curvature, which grows with q, and by any large move
    in log-odds. Far below the maximum, a larger error matters less.
    """
    errors = np.minimum(np.maximum(here.max_variances / LARGE_VARIANCE, 0.1), 1.0)
    drops = np.maximum((highest - here.values) / LARGE_DROP, 1.0)
    risks: Array = np.sqrt(errors / drops * np.maximum(here.max_products / MAX_MOVE**2, 1.0))
    return risks


def _times_inverse_curvature(
    constraints: Constraints, here: Evaluation, secant: _Secant | None
) -> Array:
    """Vg and Va (k x 2 x p)."""
    vectors = np.concatenate([here.gradients[:, None], constraints.directions[:, None]], axis=1)
    if secant:
        shares = vectors @ secant.scaled_moves.mT
        vectors -= shares * secant.falls
    vectors = here.inverses.times(vectors)
    for which, basis in constraints.joint_problems:
        vectors[which] = confine_jointly(vectors[which], basis, here.inverses, which)
    if secant:
        vectors += (shares - vectors @ secant.scaled_falls.mT) * secant.moves
    return vectors


def _find_losses(
    constraints: Constraints, now: _Progress, there: Evaluation, steps: _Steps
) -> tuple[Indices, Array]:
    """The steps that did not raise f + λa'θ, and the share of each step to try again if so."""
    pulls = steps.multipliers * np.vecdot(constraints.directions, steps.moves)
    gains = there.values - now.values + pulls
    if np.count_nonzero(gains > -SLACK) == len(gains):
        return _NONE, gains
    # Go to the top of the parabola through what is known, within the usual safeguards.
    slopes = np.vecdot(now.gradients, steps.moves) + pulls
    shares = np.fmin(np.fmax(slopes / (2 * (slopes - gains)), 0.1), 0.5)
    return (~(gains > -slack(now.values))).nonzero()[0], shares


def _learn(steps: _Steps, falls: Array, is_mute: Mask) -> _Secant:
    """What each step showed of the curvature, but for those that are to have no say."""
    seen, expected = np.vecdot(steps.moves, falls), np.square(steps.lengths)
    if np.count_nonzero(is_flat := seen < DAMPING * expected):
        shares = np.where(is_flat, (1 - DAMPING) * expected / (expected - seen), 1.0)[:, None]
        falls = shares * falls + (1 - shares) * steps.forces
        seen = np.maximum(seen, DAMPING * expected)
    moves, falls, seen = steps.moves[:, None], falls[:, None], seen[:, None, None]
    seen[is_mute] = np.inf
    return _Secant(moves, falls, moves / seen, falls / seen)


def _finish(constraints: Constraints, points: Array, last: _LastStep) -> Solutions:
    """The last step is taken unseen. A limit that stopped with λ = 0 never reached its cut-off."""
    is_still = (last.is_unsolved == 0) & np.isfinite(last.lengths)
    is_at_cutoff = constraints.is_limit & (last.multipliers > 0)
    foreseen = np.where(is_at_cutoff, constraints.cutoffs, last.values + last.lengths**2 / 2)
    values = np.where(is_still, foreseen, last.values)
    converged = is_still & (is_at_cutoff == constraints.is_limit) & np.isfinite(values)
    is_doubtful = last.max_variances > PROVEN_VARIANCE
    variances = last.max_variances / abs(1 - is_doubtful * last.max_leverages)
    return Solutions(points, values, variances, converged)
