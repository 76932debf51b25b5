"""Undo the pull of Firth's probabilities towards one half (FLIC and FLAC: Puhr et al., 2017)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from app.firth.errors import CalibrationUndefinedError, NotConvergedError
from app.firth.fit import Fit
from app.firth.likelihood.objective import weights_at
from app.firth.likelihood.rows import Rows
from app.firth.matrices import largest, triangular_factor
from app.firth.optimize.fisher_scoring import fisher_scoring
from app.firth.sample import Array

# Newton's method squares its error, so after a step this small the shift is right to 12 digits.
LAST_STEP = 1e-6
# Enough for bisection alone to close a bracket of any width that a fit's log-odds can have.
MAX_STEPS = 200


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
    shift = find_shift(fit.log_odds, fit.sample.trials, rate, 1 - rate)
    estimates, log_odds = _shifted(fit.estimates, shift), fit.log_odds + shift
    return _calibrated(estimates, fit.covariance_root, log_odds, expit(log_odds))


@np.errstate(all="ignore")
def flic(fit: Fit) -> Calibrated:
    """Keep the slopes, and refit the intercept by maximum likelihood.

    The log-odds at the w-weighted mean of x has variance 1 / Σw, and is independent of the
    slopes. That holds before and after the refit, so only the first row of the covariance's root
    changes: it is the root's row for that log-odds, less the slopes' part in it.
    """
    sample, root = fit.sample, fit.covariance_root
    shift = find_shift(fit.log_odds, sample.trials, *_count_outcomes(fit))
    log_odds = fit.log_odds + shift
    sums_before = sample.x.dot(weights_at(fit.log_odds, sample.trials))
    sums = sample.x.dot(weights_at(log_odds, sample.trials))
    at_mean = sums_before @ root / np.sqrt(sums_before[0] * sums[0])
    root = root.copy()
    root[0] = at_mean - sums[1:] @ root[1:] / sums[0]
    return _calibrated(_shifted(fit.estimates, shift), root, log_odds, expit(log_odds))


@np.errstate(all="ignore")
def flac(fit: Fit) -> Calibrated:
    """Fit by maximum likelihood, with Firth's pseudo-trials on an intercept of their own."""
    _count_outcomes(fit)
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
    end = fisher_scoring(augmented, np.append(fit.point.theta, 0.0), penalized=False)
    if end is None:
        raise NotConvergedError
    point, theta, _ = end
    spread = problem.to_caller @ point.root.T[:size]
    root, log_odds = triangular_factor(spread).T, problem.log_odds(theta[:size])
    return _calibrated(problem.to_caller @ theta[:size], root, log_odds, expit(log_odds))


def _count_outcomes(fit: Fit) -> tuple[float, float]:
    """The events and the non-events. FLIC and FLAC need both, and an intercept."""
    sample = fit.sample
    if not sample.has_intercept:
        raise CalibrationUndefinedError("no_intercept")
    events = float(np.add.reduce(sample.events))
    others = float(np.add.reduce(sample.trials - sample.events))
    if not events or not others:
        raise CalibrationUndefinedError("one_outcome")
    return events, others


@np.errstate(all="ignore")
def find_shift(log_odds: Array, trials: Array, events: float, others: float) -> float:
    """The amount to add to the log-odds so that expected events are to non-events as given.

    Newton's method works on the logarithm of that ratio, which is nearly a straight line in the
    shift. A step that leaves the bracket of the root gives way to bisection.
    """
    wanted = math.log(events) - math.log(others)
    reach = largest(np.abs(log_odds)) + 1
    low, high = wanted - reach, wanted + reach
    shift = min(max(0.0, low), high)
    for _ in range(MAX_STEPS):
        odds = np.exp(log_odds + shift)
        expected, complements = trials / (1 + 1 / odds), 1 / (1 + odds)
        expected_events, expected_others = np.add.reduce(expected), trials.dot(complements)
        excess = np.log(expected_events / expected_others) - wanted
        slope = expected.dot(complements) * (1 / expected_events + 1 / expected_others)
        step = -excess / slope if excess else 0.0
        if abs(step) < LAST_STEP:
            return float(shift + step)
        low, high = (low, shift) if excess > 0 else (shift, high)
        shift = shift + step if low < shift + step < high else (low + high) / 2
    raise NotConvergedError


def _shifted(estimates: Array, shift: float) -> Array:
    shifted = estimates.copy()
    shifted[0] += shift
    return shifted


def _calibrated(estimates: Array, root: Array, log_odds: Array, probabilities: Array) -> Calibrated:
    covariance = root @ root.T
    if not math.isfinite(covariance.trace()):
        raise NotConvergedError
    return Calibrated(estimates, covariance, root, log_odds, probabilities)
