"""Firth's estimate: the highest maximum of l(β) + ½ log det I(β) that can be found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from app.firth.ascent import ascend
from app.firth.errors import NotConvergedError, TooFewTrialsError
from app.firth.matrices import inflation
from app.firth.point import Point
from app.firth.problem import Problem, prepare, whiten
from app.firth.sample import Array, Indices, Sample
from app.firth.search import Maximum, search
from app.firth.stack import affords_hessian
from app.firth.starts import null_start, warm_start
from app.firth.tameness import is_tame

MAX_INFLATION = 1e6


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
    others: tuple[Maximum, ...]
    """The lower maxima that were found, in working coordinates."""

    @property
    def maxima(self) -> tuple[float, ...]:
        """The penalised log-likelihood at each maximum found, highest first."""
        lower = (other.height + self.problem.penalty_shift for other in self.others)
        return self.penalized_log_likelihood, *lower

    @property
    def unstable_rows(self) -> Indices:
        """The sample's rows whose leverage differs most between the maxima, the greatest first."""
        rows, here = self.problem.rows, self.point.leverages()
        changes = [np.abs(Point(rows, other.theta).leverages() - here) for other in self.others]
        change = np.max([np.zeros(len(rows)), *changes], axis=0)
        ranked = np.argsort(-change)[: np.count_nonzero(change > change.max() / 2)]
        return np.arange(len(self.leverages))[self.problem.used][ranked]


@np.errstate(all="ignore")
def fit(sample: Sample) -> Fit:
    problem = prepare(sample)
    rows = problem.rows
    if problem.total_trials < len(rows.x) * (1 - 1e-12):
        raise TooFewTrialsError
    end = ascend(rows, warm_start(problem))
    if end is None:
        return fit_at_highest(problem, search(rows, [], [null_start(problem)]), 0)
    point, theta, passes = end
    if is_tame(rows, point) and inflation(point.information, point.inverse) < MAX_INFLATION:
        return _describe(problem, point, theta, passes, ())
    # `ascend` can stop on a saddle, so where Newton's method is affordable it has the last word.
    reached = [Maximum(theta, point.height)]
    if affords_hessian(rows):
        return fit_at_highest(problem, search(rows, [], [theta]) or reached, passes)
    return fit_at_highest(problem, search(rows, reached, [], reached), passes)


def fit_at_highest(problem: Problem, maxima: Sequence[Maximum], passes: int) -> Fit:
    """Polish the first of `maxima`, in better coordinates if its information needs them."""
    if not maxima:
        raise NotConvergedError
    point = Point(problem.rows, maxima[0].theta)
    if inflation(point.information, point.inverse) >= MAX_INFLATION:
        problem, shift = whiten(problem, point.root), problem.penalty_shift
        shift -= problem.penalty_shift
        maxima = [Maximum(np.linalg.solve(point.root.T, m.theta), m.height + shift) for m in maxima]
    end = ascend(problem.rows, maxima[0].theta)
    if end is None:
        raise NotConvergedError
    point, theta, more_passes = end
    # Polishing can lower a height by its rounding, which must not put another maximum ahead.
    others = tuple(Maximum(other.theta, min(other.height, point.height)) for other in maxima[1:])
    return _describe(problem, point, theta, passes + more_passes, others)


def _describe(
    problem: Problem, point: Point, theta: Array, passes: int, others: tuple[Maximum, ...]
) -> Fit:
    sample = problem.sample
    estimates = problem.to_caller @ theta
    spread = problem.to_caller @ point.root.T
    covariance = spread @ spread.T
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
        covariance_root=spread,
        log_odds=log_odds,
        probabilities=expit(log_odds),
        leverages=leverages,
        log_likelihood=point.log_likelihood,
        penalized_log_likelihood=point.height + problem.penalty_shift,
        iterations=passes,
        score_norm=point.decrement(),
        problem=problem,
        point=point,
        others=others,
    )
