"""Firth's estimate: the highest maximum of l(β) + ½ log det I(β) that can be found."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from app.firth.errors import NotConvergedError, TooFewTrialsError
from app.firth.likelihood.batch import Batch
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import MAX_INFLATION, Problem, prepare, typical_row, whiten
from app.firth.likelihood.rows import Rows
from app.firth.lockstep import Task, run
from app.firth.matrices import inflation
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.extremes import find_hidden_maxima
from app.firth.optimize.first_start import null_start, warm_start
from app.firth.optimize.fisher_scoring import (
    MAX_PASSES,
    TOLERANCE,
    Convergence,
    approach_in_stack,
    fisher_scoring,
)
from app.firth.optimize.maxima import find_maxima
from app.firth.optimize.quasi_newton import Stopping, maximise
from app.firth.optimize.suspects import CAPTURED, FAR_RELEASED, SUSPECTS
from app.firth.sample import Array, Indices, Sample


@dataclass(frozen=True, slots=True)
class Fit:
    """A converged fit, in the caller's units. Vectors over rows follow the sample's rows."""

    sample: Sample
    estimates: Array
    std_errors: Array
    covariance: Array
    """The inverse of X'WX."""
    covariance_root: Array
    """S with SS' the covariance. It keeps digits that the covariance loses to a large mean."""
    log_odds: Array
    probabilities: Array
    leverages: Array
    log_likelihood: float
    """Without the binomial coefficients."""
    penalized_log_likelihood: float
    iterations: int
    """Exact passes on the way to this maximum."""
    score_norm: float
    """The size of the adjusted score g, as the square root of g'I⁻¹g, which has no units."""
    problem: Problem
    point: Point
    """The last exact pass, in working coordinates."""
    others: tuple[Point, ...]
    """The lower maxima that were found, likewise."""
    elsewhere: "Fit | None" = None
    """The fit at a lower maximum that needs coordinates of its own."""

    @property
    def maxima(self) -> tuple[float, ...]:
        """The penalised log-likelihood at each maximum found, highest first."""
        values = (min(other.value, self.point.value) for other in (self.point, *self.others))
        maxima = [float(value) + self.problem.penalty_shift for value in values]
        if self.elsewhere:
            maxima.append(self.elsewhere.penalized_log_likelihood)
        return tuple(sorted(maxima, reverse=True))

    @property
    def unstable_rows(self) -> Indices:
        """The sample's rows that cause the other maxima, the most important first.

        Such a row has a high leverage at one maximum, and almost none at another. Or it keeps that
        leverage only because its level makes up for a large change in the slope of an amount.
        """
        problem, here = self.problem, self.point.leverages()
        x, change = self.sample.x[:, problem.used], np.zeros(len(here))
        centre = typical_row(x, self.sample.has_intercept)
        others = [(problem, other) for other in self.others]
        if self.elsewhere:
            others.append((self.elsewhere.problem, self.elsewhere.point))
        for own, other in others:
            there, move = other.leverages(), own.to_caller @ other.theta - self.estimates
            change = np.maximum(change, np.abs(there - here))
            (kept,) = (np.minimum(here, there) > CAPTURED).nonzero()
            amounts = np.where(np.isin(x.T[kept], (0, 1)), 0.0, x.T[kept] - centre)
            farthest = np.abs(other.log_odds() - self.point.log_odds()).max()
            traded = kept[np.abs(amounts * move).max(axis=1) > farthest / 2]
            change[traded] = here[traded]
        ranked = np.argsort(-change)[: np.count_nonzero(change > change.max() / 2)]
        return np.arange(len(self.leverages))[self.problem.used][ranked]


def fit(sample: Sample) -> Fit:
    return run(fitting(sample))


def fitting(sample: Sample) -> Task[Fit]:
    """`fit`, as a task."""
    problem = prepare(sample)
    if problem.total_trials < len(sample.x) * (1 - 1e-12):
        raise TooFewTrialsError
    rows, start, passes = problem.rows, warm_start(problem), 0
    if rows.is_small:
        start, passes = yield from approach_in_stack(rows, start)
    elif rows.levels is not None:
        start, passes = _approach_by_quasi_newton(rows, start)
    problem, first = _converge(problem, start)
    maxima = find_maxima(problem, [first.point])
    if maxima[0] is first.point:
        found = _describe(problem, first, passes, maxima[1:])
    else:
        found = fit_at_highest(problem, maxima, passes + first.passes)
    if hidden := find_hidden_maxima(problem, maxima[0], found.maxima):
        other = fit_at_highest(*hidden, found.iterations)
        lower, higher = sorted([found, other], key=lambda each: each.penalized_log_likelihood)
        return replace(higher, elsewhere=lower)
    return found


def fit_at_highest(problem: Problem, maxima: Sequence[Point], passes: int) -> Fit:
    """The fit at the first of `maxima`, which took `passes` to find."""
    final, end = _converge(problem, maxima[0].theta)
    others = maxima[1:]
    if final is not problem:
        change = np.linalg.solve(final.to_caller, problem.to_caller)
        others = [Point(final.rows, change @ other.theta) for other in others]
    return _describe(final, end, passes, others)


def _converge(problem: Problem, start: Array) -> tuple[Problem, Convergence]:
    """Reach a stationary point, in better coordinates if its information needs them."""
    end = fisher_scoring(problem.rows, start)
    restarts = _restarts(problem, start)
    while end is None and (restart := next(restarts, None)) is not None:
        start, end = restart, fisher_scoring(problem.rows, restart)
    point = Point(problem.rows, start) if end is None else end.point
    if inflation(point.information, point.inverse) > 10 * MAX_INFLATION:
        problem = whiten(problem, point.root)
        end = fisher_scoring(problem.rows, np.linalg.solve(point.root.T, point.theta))
    if end is None:
        raise NotConvergedError
    return problem, end


def _restarts(problem: Problem, failed: Array) -> Iterator[Array]:
    """Starts that are reached with more care, from where no row is extreme.

    Many rows can push a mistyped one far to the wrong side. If its level has one outcome, the
    level then follows it, through points at which neither gives any information. Holding that
    row where it began avoids those points.
    """
    rows, null = problem.rows, null_start(problem)

    def holding_misfits(theta: Array) -> Iterator[Array]:
        log_odds = rows.log_odds(theta)
        for row in np.argsort(-log_odds)[:SUSPECTS]:
            if log_odds[row] > -FAR_RELEASED:
                yield _approach_by_quasi_newton(rows, null, rows.x[:, row])[0]

    yield from holding_misfits(failed)
    yield (free := _approach_by_quasi_newton(rows, null)[0])
    yield from holding_misfits(free)


def _approach_by_quasi_newton(
    rows: Rows, start: Array, held: Array | float = 0.0
) -> tuple[Array, int]:
    """Unlike Fisher scoring, this crosses flat stretches, and never inverts many levels in full."""
    batch, problems = Batch(rows, 1), Constraints.holding(np.full((1, len(start)), held))
    (point,) = maximise(batch, problems, start[None], Stopping(TOLERANCE / 10, MAX_PASSES)).points
    return point, batch.passes


def _describe(
    problem: Problem, end: Convergence, earlier_passes: int, others: Sequence[Point]
) -> Fit:
    point, theta, passes = end
    sample = problem.sample
    estimates = problem.to_caller @ theta
    root = problem.to_caller @ point.root.T
    covariance = root @ root.T
    std_errors = np.sqrt(covariance.diagonal())
    if not 0 < np.minimum.reduce(std_errors) <= np.maximum.reduce(std_errors) < math.inf:
        raise NotConvergedError
    log_odds = problem.log_odds(theta)
    leverages = np.zeros(len(log_odds))
    leverages[problem.used] = point.leverages()
    return Fit(
        sample=sample,
        estimates=estimates,
        std_errors=std_errors,
        covariance=covariance,
        covariance_root=root,
        log_odds=log_odds,
        probabilities=expit(log_odds),
        leverages=leverages,
        log_likelihood=float(point.log_likelihood),
        penalized_log_likelihood=float(point.value) + problem.penalty_shift,
        iterations=earlier_passes + passes,
        score_norm=point.decrement(),
        problem=problem,
        point=point,
        others=tuple(others),
    )
