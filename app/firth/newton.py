"""The safeguarded climber: Newton's method from many starts, for terrain that is not concave."""

import math
from typing import NamedTuple

import numpy as np

from app.firth.ascent import MAX_FIRST_MOVE
from app.firth.matrices import restrict
from app.firth.sample import Array, Mask
from app.firth.stack import Stack, Survey

DECREMENT_TOLERANCE = 1e-4
MIN_CURVATURE = 1e-6
SHRINK = 0.3
MAX_SHRINKS = 25
MAX_STEPS = 300


class Summits(NamedTuple):
    """Where each start ended. Heights are -inf where not even the start could be evaluated."""

    points: Array
    heights: Array
    gradients: Array
    roots: Array
    converged: Mask


def climb(
    stack: Stack,
    starts: Array,
    held: Array | None = None,
    steps: int = MAX_STEPS,
    tolerance: float = DECREMENT_TOLERANCE,
) -> Summits:
    """Reach a local maximum from each start (k x p), leaving `held @ start` (k x m) as it is."""
    count, size = starts.shape
    summits = Summits(
        starts.copy(),
        np.full(count, -np.inf),
        np.zeros((count, size)),
        np.full((count, size, size), np.nan),
        np.zeros(count, dtype=bool),
    )
    moves = np.zeros((count, size))
    radii = np.full(count, MAX_FIRST_MOVE + math.sqrt(size))
    shrinks = np.full(count, MAX_SHRINKS)
    # Whitening by a nearly singular information can let a step leave the constraint.
    allowed = None if held is None else restrict(np.eye(size), held)
    live = np.arange(count)
    for _ in range(steps):
        trials = summits.points[live] + moves[live]
        survey = stack.survey(trials, curvature=True)
        assert survey.curvatures is not None
        rounding = 1e-9 + 1e-14 * np.abs(survey.heights)
        gained = survey.heights + rounding > summits.heights[live]
        gained &= np.isfinite(survey.curvatures).all(axis=(1, 2))
        failed, moved = live[~gained], live[gained]
        moves[failed] *= SHRINK
        radii[failed] = MAX_FIRST_MOVE
        shrinks[failed] += 1
        if len(moved):
            survey = Survey(*(field[gained] for field in survey if field is not None))
            newton, decrements, lengths = _newton_steps(
                survey, None if held is None else held[moved]
            )
            if allowed is not None:
                newton = np.matvec(allowed[moved], newton)
            done = decrements < tolerance
            scales = np.where(done, 1.0, np.minimum(1.0, radii[moved] / lengths))
            moves[moved] = newton * scales[:, None]
            radii[moved] *= np.where(scales < 1, 2.0, 1.0)
            shrinks[moved] = 0
            summits.points[moved] = trials[gained] + moves[moved] * done[:, None]
            summits.heights[moved] = survey.heights + done * decrements**2 / 2
            summits.gradients[moved] = survey.gradients
            summits.roots[moved] = survey.roots
            summits.converged[moved] = done
        live = live[~summits.converged[live] & (shrinks[live] <= MAX_SHRINKS)]
        if not len(live):
            break
    return summits


def _newton_steps(survey: Survey, held: Array | None) -> tuple[Array, Array, Array]:
    """Each step, its decrement, and its length in log-odds.

    Curvatures are taken by their size, so that a step always climbs (Dauphin et al., 2014), and
    a direction that curves upwards is followed even where it is level, which leaves a saddle.
    """
    assert survey.curvatures is not None
    assert survey.metrics is not None
    roots = survey.roots
    identity = np.eye(roots.shape[-1])
    if held is not None:
        free = restrict(identity, held @ roots.mT)
        roots = free @ roots
    curvatures = roots @ survey.curvatures @ roots.mT
    if held is not None:
        curvatures += identity - free
    values, vectors = np.linalg.eigh(np.nan_to_num(curvatures))
    slopes = np.vecmat(np.matvec(roots, survey.gradients), vectors)
    sizes = np.maximum(np.abs(values), MIN_CURVATURE)
    along = slopes / sizes
    along = np.where(
        values < -MIN_CURVATURE, np.copysign(np.maximum(abs(along), 0.5), along), along
    )
    steps = np.vecmat(np.matvec(vectors, along), roots)
    decrements = np.sqrt(np.vecdot(along * sizes, along))
    return steps, decrements, np.sqrt(np.abs(np.vecdot(steps, np.matvec(survey.metrics, steps))))
