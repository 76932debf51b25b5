"""Look for the other maxima of an objective that is not concave.

They come from rows whose log-odds are poorly known, with a large q = x'I⁻¹x. Such a row can be
*captured*, held near π = ½ for the information that it gives, or *released* to where the other
rows would put it. The search tries both.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from app.firth.ascent import ascend
from app.firth.matrices import gram, inverse_root, restrict
from app.firth.newton import climb
from app.firth.point import Point
from app.firth.rows import Rows
from app.firth.sample import Array
from app.firth.stack import Stack
from app.firth.tameness import PROVEN_VARIANCE, rare_levels

# Multiplications that one search may spend, and the starts that it gets whatever they cost.
SEARCH_BUDGET = 2e9
MIN_STARTS, MAX_STARTS = 6, 600
# Once a second maximum has turned up there may be many more, so the budget is multiplied.
ROUGH_EFFORT = 10
PASSES_PER_START = 15
RANDOM_STARTS = 32
SCREENING_STEPS = 40
# Two summits this close, in standard errors, are one.
SAME_SUMMIT = 0.02
# Capturing a row is hopeless when it costs this much more log-likelihood than it can gain.
HOPELESS = 12.0


class Maximum(NamedTuple):
    theta: Array
    height: float


def affordable_starts(rows: Rows, stack: Stack, effort: int) -> int:
    """How many starts `effort` times the budget pays for."""
    size = stack.size
    cost = (len(rows) + size) * size**2 * (size if stack.has_hessian else 4) * PASSES_PER_START
    return int(np.clip(SEARCH_BUDGET * effort / cost, MIN_STARTS, MAX_STARTS))


def search(
    rows: Rows, known: Sequence[Maximum], starts: Iterable[Array], explore: Sequence[Maximum] = ()
) -> list[Maximum]:
    """All maxima found, highest first: the `known`, and those reached from `starts`, from the
    neighbours of those in `explore`, and in turn from the neighbours of each new one."""
    stack = Stack(rows, 32)
    spent = 0
    maxima, unexplored, waiting = list(known), list(explore), list(starts)
    random = np.random.default_rng(0)
    while waiting or unexplored:
        allowance = affordable_starts(rows, stack, ROUGH_EFFORT if maxima[1:] else 1) - spent
        if allowance <= 0:
            break
        if unexplored:
            unexplored.sort(key=lambda maximum: maximum.height)
            point = Point(rows, unexplored.pop().theta)
            waiting.extend(neighbours(rows, point, 4 if len(maxima) < 2 else 8))
            if len(maxima) > 1 or stack.has_hessian:
                waiting.extend(scatter(rows, point, random, RANDOM_STARTS))
        batch, waiting = waiting[:allowance], []
        spent += len(batch)
        for maximum, root in _summits_from(rows, stack, batch):
            gaps = [np.linalg.solve(root.T, other.theta - maximum.theta) for other in maxima]
            if all(gap @ gap > SAME_SUMMIT**2 for gap in gaps):
                maxima.append(maximum)
                unexplored.append(maximum)
    # Rounding must not choose between maxima that tie, so the first found keeps its place.
    return sorted(maxima, key=lambda maximum: -round(maximum.height, 8))


def neighbours(rows: Rows, point: Point, count: int, held: Array | None = None) -> list[Array]:
    """Starts that capture or release up to `count` rows each, the most promising first."""
    inverse = point.inverse if held is None else restrict(point.inverse, held)
    log_odds, variances, leverages = point.log_odds(), point.variances(), point.leverages()
    harmless = rows.x[rare_levels(rows, point).one_outcome].any(axis=0)
    suspect = (variances > PROVEN_VARIANCE) & ~harmless
    cost = log_odds**2 / (2 * variances) - np.log1p(variances) / 2
    captured = _smallest(np.where(suspect & (cost < HOPELESS), cost, np.inf), count)
    released = _smallest(np.where(suspect, -leverages, np.inf), count)

    def moved(row: int, target: float) -> Array:
        direction = inverse @ rows.x[:, row]
        start: Array = direction * (target - log_odds[row]) / (direction @ rows.x[:, row] + 1e-2)
        return point.theta + start

    starts = []
    steeper = inverse @ (point.information @ point.theta)
    for rank in range(max(len(captured), len(released))):
        if rank < len(released):
            row = released[rank]
            far = 6.0 + 2 * np.log(variances[row] / max(1 - leverages[row], 1e-16))
            starts.append(moved(row, min(log_odds[row], 0) - far))
            if rank < 2:
                starts.append(moved(row, max(log_odds[row], 0) + far))
            if rank < 3 and leverages[row] > 0.5:
                starts += [moved(row, -4 * far), moved(row, 4 * far)]
        if rank < len(captured):
            starts.append(moved(captured[rank], 0.0))
        if rank == 0:
            starts += [point.theta + 2 * steeper, point.theta - 0.6 * steeper]
    return starts


def scatter(rows: Rows, point: Point, random: np.random.Generator, count: int) -> Array:
    """Random starts at several distances and steepnesses, spread as if no row were captured."""
    freedom = np.maximum(1 - point.leverages(), 1e-4) ** 2
    root = inverse_root(gram(rows.x, point.weights() * freedom))
    noise = random.standard_normal((count, len(root))) @ root
    starts: Array = point.theta + noise * 2.0 ** random.uniform(-2.0, 1.5, (count, 1))
    return starts * 2.0 ** random.uniform(-1.0, 3.0, (count, 1))


def _smallest(keys: Array, count: int) -> list[int]:
    finite = np.flatnonzero(np.isfinite(keys))
    return list(finite[np.argsort(keys[finite], kind="stable")[:count]])


def _summits_from(rows: Rows, stack: Stack, starts: list[Array]) -> list[tuple[Maximum, Array]]:
    if not starts:
        return []
    if not stack.has_hessian:
        ends = (ascend(rows, start) for start in starts)
        return [(Maximum(end[1], end[0].height), end[0].root) for end in ends if end]
    summits = climb(stack, np.array(starts), steps=SCREENING_STEPS)
    leader = np.argmax(summits.heights)
    if not summits.converged[leader]:
        summits.converged[leader] = True
        summits = climb(stack, summits.points[summits.converged])
    return [
        (Maximum(summits.points[index], float(summits.heights[index])), summits.roots[index])
        for index in np.flatnonzero(summits.converged)
    ]
