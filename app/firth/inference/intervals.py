"""Confidence limits and tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtrc, ndtri

from app.firth.inference.profiles import solve_profiles
from app.firth.matrices import triangular_factor
from app.firth.sample import Array
from app.firth.solver import Fit

Groups = Sequence[Sequence[int]]


@dataclass(frozen=True, slots=True)
class Inference:
    """Limits and chi-square tests of zero. A value that did not converge is NaN."""

    fit: Fit
    """The fit that these describe. Profiling can come upon other maxima, even a higher one."""
    lower: Array
    upper: Array
    statistics: Array
    p_values: Array
    joint_statistics: Array
    """One for each group of coefficients."""
    joint_p_values: Array
    disconnected: tuple[int, ...]
    """Coefficients whose confidence set has a gap; their limits are its hull."""


@np.errstate(all="ignore")
def wald_inference(fit: Fit, confidence_level: float, groups: Groups) -> Inference:
    """Limits and tests from the estimates and their covariance."""
    margins = _normal_quantile(confidence_level) * fit.std_errors
    factors = [
        (triangular_factor(fit.covariance_root[list(g)]), fit.estimates[list(g)]) for g in groups
    ]
    joint = [np.sum(solve_triangular(factor, values, "T") ** 2) for factor, values in factors]
    statistics = np.concatenate([(fit.estimates / fit.std_errors) ** 2, joint])
    return _tested(fit, fit.estimates - margins, fit.estimates + margins, statistics, groups, ())


@np.errstate(all="ignore")
def profile_inference(fit: Fit, confidence_level: float, groups: Groups) -> Inference:
    """Profile penalised likelihood limits, and penalised likelihood-ratio tests."""
    size = len(fit.estimates)
    critical_values = np.full(size, _normal_quantile(confidence_level) ** 2)
    found = solve_profiles(fit, np.eye(size), critical_values, groups)
    return _tested(
        found.fit, found.lower, found.upper, found.statistics, groups, found.disconnected
    )


def _normal_quantile(confidence_level: float) -> float:
    return -float(ndtri((1 - confidence_level) / 2))


def _tested(
    fit: Fit,
    lower: Array,
    upper: Array,
    statistics: Array,
    groups: Groups,
    disconnected: tuple[int, ...],
) -> Inference:
    size = len(lower)
    p_values = chdtrc([1] * size + [len(group) for group in groups], statistics)
    single, joint = (statistics[:size], p_values[:size]), (statistics[size:], p_values[size:])
    return Inference(fit, lower, upper, *single, *joint, disconnected)
