"""The maxima of the objective that a search can reach from a first stationary point."""

import numpy as np

from app.firth.likelihood.batch import Batch
from app.firth.likelihood.objective import PROVEN_VARIANCE
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem
from app.firth.matrices import largest
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import MAX_RIVALS, MAX_ROUNDS, effort_for_fit, needs_search
from app.firth.optimize.exploring import explore
from app.firth.optimize.fisher_scoring import fisher_scoring
from app.firth.optimize.quasi_newton import Solutions
from app.firth.optimize.search import Search
from app.firth.optimize.starts import join
from app.firth.optimize.suspects import SUSPECTS
from app.firth.sample import Array, Mask

# Two points this close, in standard errors, are at the same maximum.
SAME_MAXIMUM = 0.1


def find_maxima(problem: Problem, known: list[Point]) -> list[Point]:
    """The `known` maxima and those found from the first of them, highest first."""
    if not needs_search(problem, _max_variance(known[0])):
        return known
    batch = Batch(problem.rows, MAX_RIVALS * 2 * SUSPECTS)
    search = Search(problem, batch, known[0], effort_for_fit(problem, known[0]))
    maxima, unexplored = list(known), known[:1]
    for _ in range(MAX_ROUNDS):
        unexplored.sort(key=lambda maximum: -maximum.value)
        exploring, unexplored = unexplored[:MAX_RIVALS], unexplored[MAX_RIVALS:]
        origins = np.array([maximum.theta for maximum in exploring])
        free = Constraints.holding(np.zeros(origins.shape))
        starts = search.propose(free, origins, np.array([*map(_max_variance, exploring)]))
        for maximum, at in zip(exploring, np.arange(len(origins))[:, None], strict=True):
            released = search.release_tails(free.take(at), origins[at], maximum)
            starts += [each.among(at) for each in released + search.capture(maximum)]
        if starts:
            ends = explore(batch, free, join(starts), origins, np.full(len(origins), -np.inf))
            # A maximum that ties with another is its mirror image, and so are its neighbours.
            for new in add_maxima(maxima, ends):
                if not any(_ties(new, other) for other in maxima[: maxima.index(new)]):
                    unexplored.append(new)
        if not unexplored:
            break
    return rank_maxima(maxima)


def _max_variance(maximum: Point) -> float:
    """As in `Solutions.max_variances`."""
    if maximum.max_variance <= PROVEN_VARIANCE:
        return float(maximum.max_variance)
    return largest(maximum.variances() / abs(1 - maximum.leverages()))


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
    highest = max(maxima, key=lambda maximum: maximum.value)
    top = next(maximum for maximum in maxima if _ties(maximum, highest))
    others = [other for other in maxima if other is not top and not _rises_towards(other, top)]
    return [top, *sorted(others, key=lambda other: -other.value)]


def _ties(point: Point, other: Point) -> bool:
    return bool(abs(point.value - other.value) <= 1e-7 + 1e-13 * abs(other.value))


def _rises_towards(point: Point, top: Point) -> bool:
    """Whether a stationary point is only a saddle. Symmetric data can stop any method on one."""
    move = top.theta - point.theta
    move *= SAME_MAXIMUM / 10 / np.sqrt(move @ point.information @ move)
    return bool(Point(point.rows, point.theta + move).value > point.value)
