"""Confidence limits of a score that follow the shape of the profile, without the training rows.

Wald's limits are symmetric in the log-odds, and the profile likelihood of a thin level is not:
for no events in 30 trials the upper limit is 21.9% by Wald and 10.4% by the profile. The fit
records two numbers for each level, and for the whole table, from which the shape is recovered.
With m trials, probability p and leverage h in each row,

    A = sum(m p (1 - p))        the information,
    B = sum((m + h) p (1 - p))  the curvature of the penalised log-likelihood,
    excess variance = 1/A - 1/B,
    skew = sum((m + h) p (1 - p) (1 - 2p)) / B**3.

An applicant's excess variance is the largest of the table's and of the applicant's levels', since
a sum would narrow the limits where levels overlap. The skew is the table's, plus the difference
that each of the levels makes. Then, for the covariance V,

    v = x'Vx - excess variance,    g = skew / v**1.5,

and the limits are the log-odds plus t sqrt(v), at the two roots of

    (exp(g t) - 1 - g t) / g**2 = chi-square / 2.

The left side is the drop in a Poisson log-likelihood of that variance and skewness.
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import ndtri, stdtrit

from app.design.feature import Codes, Floats
from app.model.applicants import Applicants

# The roots are read off a table. If exp(u) - 1 - u = z**2 / 2, and u has the sign of z, then a
# limit lies u / z times as far out as Wald's. The grid leaves out zero, where that ratio is 0/0.
_U = np.sinh(np.linspace(-9.0, 3.5, 5000))
_Z = np.sign(_U) * np.sqrt(2 * (np.expm1(_U) - _U))
_STRETCH = _U / _Z


@np.errstate(all="ignore")
def profile_shapes(
    trials: Floats, probabilities: Floats, leverages: Floats, levels: Iterable[tuple[Codes, int]]
) -> tuple[list[float], list[float]]:
    """The excess variance and the skew of the table and then of each level, in one list each.

    `levels` holds each feature's codes and its number of levels.
    """
    variances = probabilities * (1 - probabilities)
    curvatures = (trials + leverages) * variances
    terms = trials * variances, curvatures, curvatures * (1 - 2 * probabilities)
    totals = [[np.add.reduce(term)] for term in terms]
    by_level = [[np.bincount(codes, term)[:size] for term in terms] for codes, size in levels]
    information, curvature, third = np.concatenate([totals, *by_level], axis=1)
    shapes = np.array([1 / information - 1 / curvature, third / curvature**3])
    # An offset can push every probability of a level to 0 or 1, and then it has no shape.
    excess_variances, skews = np.where(np.isfinite(shapes), shapes, 0.0).tolist()
    return excess_variances, skews


@np.errstate(all="ignore")
def score_limits(
    applicants: Applicants, rows: slice, x: Floats, log_odds: Floats, confidence_level: float
) -> tuple[Floats, Floats]:
    """The lower and upper limits of the log-odds of a block of rows, whose design matrix is `x`."""
    model, tail = applicants.model, (1 - confidence_level) / 2
    # NaN comes from overflow, and gives the limits 0 and 1.
    errors = np.fmin(np.linalg.norm(model.covariance_root.T @ x, axis=0), np.inf)
    training = model.document.get("training")
    if training is None:  # A version 1 model has Wald's limits.
        margins = -ndtri(tail) * errors
        return log_odds - margins, log_odds + margins

    # Clusters and sampling weights raise the cut-off, and leave the profile's shape as it is.
    freedom, effect = training.get("degrees_of_freedom"), training["design_effect"]
    quantile = -(ndtri(tail) if freedom is None else stdtrit(freedom, tail)) * effect**0.5

    excess_variance: Floats | float = training["excess_variance"]
    skew: Floats | float = training["skew"]
    for name, (level_excess, extra_skew) in model.level_shapes.items():
        codes = applicants.cells[name].codes
        assert codes is not None
        excess_variance = np.maximum(excess_variance, level_excess.take(codes[rows], mode="clip"))
        skew = skew + extra_skew.take(codes[rows], mode="clip")
    # The bounds are those of a single level, where a leverage is at most the trials and 1 - 2p is
    # at most 1. Without them, levels that hold the same rows would overshoot.
    variances = np.maximum(errors**2 - excess_variance, errors**2 / 2)
    errors = np.sqrt(variances / effect)
    skewness = np.fmin(np.fmax(skew / errors**3, -errors), errors)
    margins = quantile * errors
    return (
        log_odds - margins * np.interp(-quantile * skewness, _Z, _STRETCH),
        log_odds + margins * np.interp(quantile * skewness, _Z, _STRETCH),
    )
