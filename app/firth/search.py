"""Look for the other maxima of an objective that is not concave."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from app.firth.ascent import ascend
from app.firth.neighbours import neighbours, scatter
from app.firth.newton import climb
from app.firth.point import Point
from app.firth.rows import Rows
from app.firth.sample import Array
from app.firth.stack import Stack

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
    return _ranked(maxima) if maxima else []


def _ranked(maxima: list[Maximum]) -> list[Maximum]:
    """Highest first. Rounding must not decide a tie, so the first found wins one."""
    first = maxima[0]
    head_start = 1e-7 + 1e-13 * abs(first.height)
    return sorted(maxima, key=lambda each: -each.height - head_start * (each is first))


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
