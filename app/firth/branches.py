"""Limits and tests on rough terrain, where a profile has several branches."""

import numpy as np

from app.firth.matrices import regression_on
from app.firth.neighbours import neighbours, scatter
from app.firth.newton import Summits, climb
from app.firth.point import Point
from app.firth.rows import Rows
from app.firth.sample import Array, Mask
from app.firth.stack import Stack

MAX_WALK_STEPS = 100
MAX_STRIDE = 3.0
ROOT_TOLERANCE = 1e-3
GAP_PROBES = 16


def project(points: Array, inverses: Array, held: Array, values: Array | float) -> Array:
    """The nearest points, by the given inverse curvatures, at which `held @ point` is `values`."""
    # A curvature near singularity can lose every digit of the constraint; the second round cannot.
    for metric in (inverses, np.eye(points.shape[-1])):
        points = points + np.matvec(regression_on(metric, held), values - np.matvec(held, points))
    return points


def best_branches(
    rows: Rows, stack: Stack, points: Array, held: Array, landmarks: list[Point], allowance: int
) -> Summits:
    """For each point, the highest maximum found with `held @ point` as it is.

    The starts are the point itself, the nearest match to each landmark, its neighbours and some at
    random, up to `allowance` in all.
    """
    random = np.random.default_rng(0)
    starts, owners = [], []
    for owner, (theta, constraint) in enumerate(zip(points, held, strict=True)):
        value = constraint @ theta
        own = [theta, *(project(m.theta, m.inverse, constraint, value) for m in landmarks)]
        if len(own) < allowance and np.isfinite((point := Point(rows, theta)).max_variance):
            own += neighbours(rows, point, 4, constraint)
            own += list(project(scatter(rows, point, random, 8), point.inverse, constraint, value))
        starts += own[:allowance]
        owners += [owner] * len(own[:allowance])
    values = np.matvec(held, points)[owners]
    feasible = project(np.array(starts), np.eye(stack.size), held[owners], values)
    summits = climb(stack, feasible, held[owners], 60 if stack.has_hessian else 300)
    ranked = np.lexsort((-np.where(summits.converged, summits.heights, -np.inf), np.array(owners)))
    best = ranked[np.searchsorted(owners, np.arange(len(points)))]
    return Summits._make(field[best] for field in summits)


def walk(
    stack: Stack, starts: Array, outward: Array, top: float, depth: float
) -> tuple[Array, Mask]:
    """From points above the cut-off, follow each profile outward to where it crosses.

    This is Newton's method on the signed root of the statistic, which is nearly linear, kept
    within a bracket. Returns the crossings, and which of them were reached.
    """
    held = outward[:, None, :]
    wanted = np.sqrt(2 * depth)
    points, roots = starts.copy(), stack.survey(starts).roots
    inverses = roots.mT @ roots
    inside_points, inside_inverses = points.copy(), inverses.copy()
    origins = np.vecdot(outward, points)
    inside, outside = origins.copy(), np.full(len(points), np.inf)
    targets = origins + np.sqrt(np.vecdot(outward, np.matvec(inverses, outward))) / 2
    reached = np.zeros(len(points), dtype=bool)
    live = np.flatnonzero(np.isfinite(targets))
    for _ in range(MAX_WALK_STEPS):
        if not len(live):
            break
        at = targets[live]
        found = climb(
            stack, project(points[live], inverses[live], held[live], at[:, None]), held[live]
        )
        points[live], inverses[live] = found.points, found.roots.mT @ found.roots
        distances = np.sqrt(2 * np.maximum(top - found.heights, 0.0))
        above = live[distances < wanted]
        outside[live] = np.where(distances < wanted, outside[live], at)
        inside[above], inside_points[above] = targets[above], points[above]
        inside_inverses[above] = inverses[above]
        # A bracket that closes short of the cut-off had its far end on a lower branch.
        outside[outside - inside < 1e-6 * (inside - origins)] = np.inf

        tangents = regression_on(inverses[live], held[live])[..., 0]
        slopes = np.vecdot(found.gradients, tangents)
        newton = at + (distances - wanted) * distances / slopes
        furthest = np.minimum(outside[live], at + MAX_STRIDE * (at - origins[live]))
        usable = found.converged & (slopes < 0)
        done = usable & (np.abs(distances - wanted) < ROOT_TOLERANCE + 1e-15 * abs(top))
        trusted = done | (usable & (inside[live] < newton) & (newton < furthest))
        fallback = np.where(np.isinf(outside[live]), furthest, (inside[live] + outside[live]) / 2)
        targets[live] = np.where(trusted, newton, fallback)
        lost = live[~trusted]
        points[lost], inverses[lost] = inside_points[lost], inside_inverses[lost]
        reached[live[done]] = True
        live = live[~done]
    return project(points, inverses, held, targets[:, None]), reached


def dips_between(
    stack: Stack, one: Point, other: Point, coefficients: Array, cutoff: float
) -> Mask:
    """Whether each coefficient's profile falls below `cutoff` between two maxima."""
    shares = np.linspace(0, 1, GAP_PROBES + 2)[1:-1, None]
    line = one.theta + shares * (other.theta - one.theta)
    # Where even the straight line stays above the cut-off, every profile does.
    probes = line[~(stack.survey(line).heights >= cutoff)]
    if not len(probes):
        return np.zeros(len(coefficients), dtype=bool)
    held = np.repeat(coefficients, len(probes), axis=0)[:, None, :]
    points = np.tile(probes, (len(coefficients), 1))
    values = np.matvec(held, points)
    starts = [points, *(project(end.theta, end.inverse, held, values) for end in (one, other))]
    heights = climb(stack, np.concatenate(starts), np.concatenate([held] * 3), 60).heights
    lowest: Array = heights.reshape(3, len(coefficients), -1).max(axis=0).min(axis=1)
    return lowest < cutoff
