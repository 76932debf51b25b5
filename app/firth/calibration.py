"""Undo the pull of Firth's probabilities towards one half (FLIC and FLAC: Puhr et al., 2017)."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from app.firth.ascent import ascend
from app.firth.errors import CalibrationUndefinedError, NotConvergedError
from app.firth.matrices import triangular_factor
from app.firth.rows import Rows
from app.firth.sample import Array
from app.firth.solver import Fit


@dataclass(frozen=True, slots=True)
class Calibrated:
    """A calibrated model. The fields mean what they do in a `Fit`."""

    estimates: Array
    covariance: Array
    covariance_root: Array
    log_odds: Array
    probabilities: Array


def match_rate(fit: Fit, rate: float) -> Calibrated:
    """Shift the intercept, as a known amount, until the trials' mean probability is `rate`."""
    if not fit.sample.has_intercept:
        raise CalibrationUndefinedError("no_intercept")
    used = fit.problem.used
    log_odds, shares = fit.log_odds[used], fit.sample.trials[used] / fit.sample.trials.sum()
    bracket = logit(rate) - log_odds.max() - 1, logit(rate) - log_odds.min() + 1
    # Near one, it is the complement that holds the digits.
    side, wanted = (1, rate) if rate <= 0.5 else (-1, 1 - rate)

    def excess(shift: float) -> float:
        return float(shares @ expit(side * (log_odds + shift))) - wanted

    shift = brentq(excess, *bracket, xtol=1e-14, maxiter=1000)
    estimates = fit.estimates.copy()
    estimates[0] += shift
    return _calibrated(estimates, fit.covariance_root, fit.log_odds + shift)


def flic(fit: Fit) -> Calibrated:
    """Keep the slopes, and refit the intercept by maximum likelihood."""
    sample = fit.sample
    matched = match_rate(fit, _observed_rate(fit))
    # The log-odds at the weighted mean of x has variance 1 / Σw, and is independent of the slopes.
    weights = sample.trials * matched.probabilities * expit(-matched.log_odds)
    if not weights.any():
        raise NotConvergedError
    from_slopes = np.eye(len(sample.x))[:, 1:]
    from_slopes[0] = -(sample.x[1:] @ weights) / weights.sum()
    level = np.eye(len(sample.x), 1) / np.sqrt(weights.sum())
    spread = np.hstack([from_slopes @ fit.covariance_root[1:], level])
    return _calibrated(matched.estimates, spread, matched.log_odds)


@np.errstate(all="ignore")
def flac(fit: Fit) -> Calibrated:
    """Fit by maximum likelihood, with Firth's pseudo-trials on an intercept of their own."""
    _observed_rate(fit)
    problem, rows = fit.problem, fit.problem.rows
    size, count = rows.x.shape
    x = np.empty((size + 1, 2 * count))
    x[:size, :count] = x[:size, count:] = rows.x
    x[size, :count], x[size, count:] = 0.0, problem.signs
    leverages = fit.point.leverages()
    augmented = Rows(
        x,
        np.concatenate([rows.times_trials(np.ones(count)), leverages]),
        np.concatenate(
            [np.zeros(count) if rows.minority is None else rows.minority, leverages / 2]
        ),
        None if rows.offset is None else np.tile(rows.offset, 2),
    )
    end = ascend(augmented, np.append(fit.point.theta, 0.0), penalized=False)
    if end is None:
        raise NotConvergedError
    point, theta, _ = end
    spread = problem.to_caller @ point.root.T[:size]
    return _calibrated(problem.to_caller @ theta[:size], spread, problem.log_odds(theta[:size]))


def _observed_rate(fit: Fit) -> float:
    sample = fit.sample
    if not sample.has_intercept:
        raise CalibrationUndefinedError("no_intercept")
    if not sample.events.any() or np.array_equal(sample.events, sample.trials):
        raise CalibrationUndefinedError("one_outcome")
    return float(sample.events.sum() / sample.trials.sum())


def _calibrated(estimates: Array, spread: Array, log_odds: Array) -> Calibrated:
    """`spread` is any S, square or wide, with SS' the covariance."""
    root = spread if spread.shape[1] == len(spread) else triangular_factor(spread).T
    return Calibrated(estimates, root @ root.T, root, log_odds, expit(log_odds))
