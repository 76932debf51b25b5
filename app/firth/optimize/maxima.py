"""The maxima of the objective that a search can reach from a first stationary point."""

import numpy as np

from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem
from app.firth.optimize.aimed_starts import Starts
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import (
    FEW_ROWS_FOR_FIT,
    MAX_RIVALS,
    MAX_ROUNDS,
    may_have_several_solutions,
)
from app.firth.optimize.fisher_scoring import fisher_scoring
from app.firth.optimize.quasi_newton import Solutions
from app.firth.optimize.search import Search, join, nearest_starts
from app.firth.sample import Array, Mask

# Round each maximum of a table that needs a broad search.
RANDOM_STARTS = 32
# Two points this close, in standard errors, are at the same maximum.
SAME_MAXIMUM = 0.1


def find_maxima(problem: Problem, known: list[Point]) -> list[Point]:
    """The `known` maxima and those found from the first of them, highest first."""
    if not may_have_several_solutions(problem, known[0].max_variance):
        return known
    search = Search(problem, RANDOM_STARTS, FEW_ROWS_FOR_FIT)
    maxima, unexplored = list(known), known[:1]
    for _ in range(MAX_ROUNDS):
        unexplored.sort(key=lambda maximum: -maximum.value)
        exploring, unexplored = unexplored[:MAX_RIVALS], unexplored[MAX_RIVALS:]
        origins = np.array([maximum.theta for maximum in exploring])
        free = Constraints.holding(np.zeros(origins.shape))
        if starts := _propose_starts(search, free, exploring, origins):
            ends = search.explore(free, join(starts), origins, np.full(len(origins), -np.inf))
            unexplored += add_maxima(maxima, ends)
        if not unexplored:
            break
    return rank_maxima(maxima)


def _propose_starts(
    search: Search, free: Constraints, maxima: list[Point], origins: Array
) -> list[Starts]:
    variances = np.array([(m.variances() / abs(1 - m.leverages())).max() for m in maxima])
    starts = search.aimed(free, origins, variances, search.fit_aim)
    if search.is_broad and starts:
        wanted = np.vstack([search.scattered(m.theta[None], m, RANDOM_STARTS) for m in maxima])
        starts.append(nearest_starts(free, origins, wanted, maxima[0].inverse))
    for at, maximum in enumerate(maxima):
        releasing = search.releasing_tails(free.take(np.array([at])), origins[at, None], maximum)
        starts += [each._replace(owners=each.owners + at) for each in releasing]
    return starts


def add_maxima(maxima: list[Point], ends: Solutions) -> list[Point]:
    """Add to `maxima` the new ones among the ends of some free problems, and return those."""
    known = len(maxima)
    is_new = ends.converged | (ends.values > max(maximum.value for maximum in maxima))
    for maximum in maxima if is_new.any() else ():
        is_new &= ~_is_at(maximum, ends.points, ends.values)
    while is_new.any():
        best = np.where(is_new, ends.values, -np.inf).argmax()
        is_new[best] = False
        if end := fisher_scoring(maxima[0].rows, ends.points[best]):
            point = end.point
            is_new &= ~_is_at(point, ends.points, ends.values)
            if not any(_is_at(maximum, point.theta, point.value) for maximum in maxima):
                maxima.append(point)
    return maxima[known:]


def _is_at(maximum: Point, points: Array, values: Array | float) -> Mask:
    moves = points - maximum.theta
    squared_distances = np.vecdot(moves @ maximum.information, moves)
    is_at: Mask = np.maximum(squared_distances, np.abs(values - maximum.value)) < SAME_MAXIMUM**2
    return is_at


def rank_maxima(maxima: list[Point]) -> list[Point]:
    """Highest first, without saddles. Rounding must not decide a tie, so the first found wins."""
    if len(maxima) == 1:
        return maxima
    highest = max(maximum.value for maximum in maxima)
    top = next(m for m in maxima if m.value >= highest - 1e-7 - 1e-13 * abs(highest))
    others = [other for other in maxima if other is not top and not _rises_towards(other, top)]
    return [top, *sorted(others, key=lambda other: -other.value)]


def _rises_towards(point: Point, top: Point) -> bool:
    """Whether a stationary point is only a saddle. Symmetric data can stop any method on one."""
    move = top.theta - point.theta
    move *= SAME_MAXIMUM / 10 / np.sqrt(move @ point.information @ move)
    return Point(point.rows, point.theta + move).value > point.value
