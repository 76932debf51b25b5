"""Firth's estimate: the highest maximum of l(β) + ½ log det I(β) that can be found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from app.firth.errors import NotConvergedError, TooFewTrialsError
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem, prepare, typical_row
from app.firth.lockstep import Task, run
from app.firth.optimize.converging import approach_by_quasi_newton, converge
from app.firth.optimize.extremes import find_hidden_maxima
from app.firth.optimize.first_start import warm_start
from app.firth.optimize.fisher_scoring import (
    Convergence,
    approach_in_stack,
)
from app.firth.optimize.maxima import find_maxima
from app.firth.optimize.suspects import CAPTURED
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
        start, passes = approach_by_quasi_newton(rows, start)
    problem, first = converge(problem, start)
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
    final, end = converge(problem, maxima[0].theta)
    others = maxima[1:]
    if final is not problem:
        change = np.linalg.solve(final.to_caller, problem.to_caller)
        others = [Point(final.rows, change @ other.theta) for other in others]
    return _describe(final, end, passes, others)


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
