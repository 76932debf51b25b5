"""Confidence limits and tests of coefficients, of contrasts and of groups of coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri, stdtrit

from app.firth.fit import Fit
from app.firth.inference.profiles import solve_profiles
from app.firth.inference.sandwich import Dependence, widening
from app.firth.lockstep import Task, run
from app.firth.sample import Array

Groups = Sequence[Sequence[int]]


@dataclass(frozen=True, slots=True)
class Inference:
    """Limits and tests of zero. A value that did not converge is NaN.

    The first six arrays have an entry for each coefficient, and then one for each contrast.
    """

    fit: Fit
    """The fit that these describe. Profiling can come upon other maxima, even a higher one."""
    estimates: Array
    std_errors: Array
    lower: Array
    upper: Array
    statistics: Array
    p_values: Array
    joint_statistics: Array
    """One for each group of coefficients."""
    joint_p_values: Array
    disconnected: tuple[int, ...]
    """The coefficients and contrasts whose confidence set has a gap. Their limits span it."""
    widening: Array | None
    """With a `Dependence`, the T that makes `fit.covariance_root @ T` a root of the sandwich."""
    design_effects: Array | None
    """With a `Dependence`, one for each coefficient, each contrast and each group."""


class _Subjects(NamedTuple):
    """What limits and tests are wanted for, with the covariance that they are to allow for."""

    estimates: Array
    roots: Array
    """A row for each of `estimates`. Times its transpose, this is their covariance."""
    std_errors: Array
    groups: Groups
    group_freedoms: list[float]
    """The degrees of freedom of each group's statistic."""
    degrees_of_freedom: int | None
    widening: Array | None
    design_effects: Array | None

    def quantile(self, confidence_level: float) -> float:
        """How many standard errors a Wald limit lies from its estimate."""
        tail, freedom = (1 - confidence_level) / 2, self.degrees_of_freedom
        return -float(ndtri(tail) if freedom is None else stdtrit(freedom, tail))


@np.errstate(all="ignore")
def wald_inference(
    fit: Fit,
    confidence_level: float,
    groups: Groups,
    contrasts: Array | None = None,
    dependence: Dependence | None = None,
) -> Inference:
    """Limits and tests from the estimates and their covariance. A contrast is a row of weights."""
    subjects = _find_subjects(fit, groups, contrasts, dependence)
    estimates = subjects.estimates
    margins = subjects.quantile(confidence_level) * subjects.std_errors
    joint = [_wald_statistic(fit, list(group)) for group in groups]
    statistics = np.concatenate([(estimates / _lengths(subjects.roots)) ** 2, joint])
    return _with_tests(fit, subjects, estimates - margins, estimates + margins, statistics, ())


def profile_inference(
    fit: Fit,
    confidence_level: float,
    groups: Groups,
    contrasts: Array | None = None,
    dependence: Dependence | None = None,
) -> Inference:
    """Profile penalised likelihood limits, and penalised likelihood-ratio tests."""
    return run(profiling(fit, confidence_level, groups, contrasts, dependence))


def profiling(
    fit: Fit,
    confidence_level: float,
    groups: Groups,
    contrasts: Array | None,
    dependence: Dependence | None,
) -> Task[Inference]:
    """`profile_inference`, as a task.

    A design effect multiplies the critical value, so that limits keep the profile's shape.
    """
    subjects = _find_subjects(fit, groups, contrasts, dependence)
    combinations = np.eye(len(fit.estimates))
    if contrasts is not None:
        combinations = np.vstack([combinations, contrasts])
    critical_values = np.full(len(combinations), subjects.quantile(confidence_level) ** 2)
    if subjects.design_effects is not None:
        critical_values *= subjects.design_effects[: len(combinations)]
    found = yield from solve_profiles(fit, combinations, critical_values, groups)
    if found.fit.estimates is not fit.estimates:
        # The search came upon a higher maximum, which has its own covariance and design effects.
        is_higher = found.fit.penalized_log_likelihood > fit.penalized_log_likelihood
        if dependence is not None and is_higher:
            return (
                yield from profiling(found.fit, confidence_level, groups, contrasts, dependence)
            )
        subjects = _find_subjects(found.fit, groups, contrasts, dependence)
    return _with_tests(
        found.fit, subjects, found.lower, found.upper, found.statistics, found.disconnected
    )


def _find_subjects(
    fit: Fit, groups: Groups, contrasts: Array | None, dependence: Dependence | None
) -> _Subjects:
    estimates, roots, errors = fit.estimates, fit.covariance_root, fit.std_errors
    if contrasts is not None:
        estimates = np.concatenate([estimates, contrasts @ estimates])
        roots = np.vstack([roots, contrasts @ roots])
        errors = _lengths(roots)
    if dependence is None:
        return _Subjects(estimates, roots, errors, groups, [*map(len, groups)], None, None, None)
    wider = widening(fit, dependence)
    wider_errors = _lengths(roots @ wider)
    joint = [_joint_design_effect(roots[list(group)], wider) for group in groups]
    effects = np.concatenate([(wider_errors / errors) ** 2, [effect for effect, _ in joint]])
    freedoms = [freedom for _, freedom in joint]
    freedom = dependence.degrees_of_freedom
    return _Subjects(estimates, roots, wider_errors, groups, freedoms, freedom, wider, effects)


def _lengths(rows: Array) -> Array:
    lengths: Array = np.sqrt(np.vecdot(rows, rows))
    return lengths


def _joint_design_effect(roots: Array, widening: Array) -> tuple[float, float]:
    """The design effect and degrees of freedom of the coefficients with these rows of V's root.

    Their statistic is a sum of chi-squares, weighted by the eigenvalues λ of V⁻¹S for the sandwich
    S. The design effect is the mean of λ (Rao and Scott). Where a few λ dominate, the sum varies
    like a chi-square of fewer degrees of freedom, (Σλ)² / Σλ² (Satterthwaite).
    """
    projected = np.linalg.qr(roots.T).Q.T @ widening
    ratio = projected @ projected.T
    return float(ratio.trace()) / len(roots), float(ratio.trace() ** 2 / np.sum(ratio**2))


def _wald_statistic(fit: Fit, group: list[int]) -> float:
    """b'V⁻¹b for a group's estimates b. It works from V's root, which has twice V's digits."""
    factor = np.asarray(np.linalg.qr(fit.covariance_root[group].T, "r"))
    whitened = np.linalg.solve(factor.T, fit.estimates[group])
    return float(whitened @ whitened)


def _with_tests(
    fit: Fit,
    subjects: _Subjects,
    lower: Array,
    upper: Array,
    statistics: Array,
    disconnected: tuple[int, ...],
) -> Inference:
    """Add the p-values of `statistics`, which take the trials as independent."""
    count = len(lower)
    freedoms = np.array([1.0] * count + subjects.group_freedoms)
    if subjects.design_effects is None:
        p_values = chdtrc(freedoms, statistics)
    else:
        statistics = statistics / subjects.design_effects
        means = statistics / ([1] * count + [len(group) for group in subjects.groups])
        if subjects.degrees_of_freedom is None:
            p_values = chdtrc(freedoms, means * freedoms)
        else:
            p_values = fdtrc(freedoms, subjects.degrees_of_freedom, means)
    return Inference(
        fit=fit,
        estimates=subjects.estimates,
        std_errors=subjects.std_errors,
        lower=lower,
        upper=upper,
        statistics=statistics[:count],
        p_values=p_values[:count],
        joint_statistics=statistics[count:],
        joint_p_values=p_values[count:],
        disconnected=disconnected,
        widening=subjects.widening,
        design_effects=subjects.design_effects,
    )
