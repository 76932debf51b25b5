"""Separation, decided from the geometry of the data.

The ordinary estimate is infinite if some direction d raises the likelihood for ever. With folded
rows, that means x'd ≤ 0 on the rows that saw one outcome, x'd = 0 on those that saw both, and
x'd < 0 somewhere. The rows where it can be negative are predicted perfectly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.firth.fit import Fit
from app.firth.likelihood import objective
from app.firth.likelihood.objective import Prediction
from app.firth.likelihood.problem import MAX_INFLATION, ROUNDING, typical_row
from app.firth.likelihood.rows import Rows
from app.firth.matrices import inflation, invert, triangular_factor
from app.firth.sample import Array, Indices, Mask
from app.firth.separation.cones import edges, possible_signs, strict_rows
from app.firth.threads import map_blocks

Direction = Literal["+inf", "-inf", "either"]
_DIRECTIONS: dict[tuple[bool, ...], Direction] = {
    (True, False): "-inf",
    (False, True): "+inf",
    (True, True): "either",
}

# Differences this small, beside a column's spread, are ties.
TIE = 1e-12
# A proof of overlap needs every share to be positive; this much is clear of any rounding.
SAFE_SHARE = 0.1
# Rounds of leaving rows out. After these the slower, exact method decides.
MAX_PRUNINGS = 8
# A singular value this large, among rows of unit length, is not rounding.
CLEARLY_SPANNED = 1e-6


@dataclass(frozen=True, slots=True)
class Separation:
    status: Literal["none", "quasi_complete", "complete"]
    diverging: dict[int, Direction]
    """By index, each coefficient whose ordinary estimate is not finite."""
    rows: Indices
    """The sample's rows that are predicted perfectly."""


OVERLAP = Separation("none", {}, np.empty(0, dtype=np.intp))


@np.errstate(all="ignore")
def find_separation(fit: Fit) -> Separation:
    problem, point = fit.problem, fit.point
    rows = problem.rows
    suspects = _unproven(rows, point.predictions, point.inverse)
    if not suspects.any():
        return OVERLAP
    overlapping, has_full_rank = _overlapping(rows, point.theta, ~suspects)
    if has_full_rank:
        return OVERLAP
    z, coefficients, tolerance = _standardise(fit)
    basis = _directions_left(z, overlapping, tolerance)
    if basis is None:
        mixed = np.zeros(len(rows), dtype=bool) if rows.minority is None else rows.minority > 0
        basis = _null_space(z[:, mixed], tolerance)[0]
    if basis.shape[1] == 0:
        return OVERLAP
    if basis.shape[1] < len(basis):
        z, coefficients = basis.T @ z, coefficients @ basis
    strict, signs = _describe_cone(z, coefficients, tolerance)
    if not strict.any():
        return OVERLAP
    ways = enumerate(zip(*signs, strict=True))
    diverging = {index: _DIRECTIONS[way] for index, way in ways if any(way)}
    perfect = np.arange(len(fit.leverages))[problem.used][strict]
    return Separation("complete" if strict.all() else "quasi_complete", diverging, perfect)


def _describe_cone(z: Array, coefficients: Array, tolerance: float) -> tuple[Mask, Sequence[Mask]]:
    """The rows that some d predicts perfectly; and which coefficients can fall, and which rise."""
    if (rays := edges(z, 10 * tolerance)) is not None:
        along = coefficients @ (rays / np.linalg.norm(rays, axis=0))
        strict = np.sqrt(np.einsum("ji,ji->i", z, z)) > 10 * tolerance
        return strict, [(side * along > 100 * tolerance).any(axis=1) for side in (-1, 1)]
    strict, span = strict_rows(z, 10 * tolerance)
    if not strict.any():
        return strict, []
    return strict, possible_signs(span.T @ z[:, strict], coefficients @ span, 100 * tolerance)


def _unproven(rows: Rows, predictions: tuple[Prediction, ...], inverse: Array) -> Mask:
    """The rows that spoil a proof of overlap, which costs O(np).

    With r = y - mπ and δ = I⁻¹X'r, the vector r - WXδ is orthogonal to X. On a row of one outcome
    it is r times the share 1 + (1 - π)x'δ. If every share is positive, no d can exist.
    """
    step = inverse @ sum(map_blocks(objective.modified_score, predictions))
    shares = [prediction.complement * (step @ prediction.rows.x) for prediction in predictions]
    spoilt = ~(np.concatenate(shares) > SAFE_SHARE - 1)
    return spoilt if rows.minority is None else spoilt & (rows.minority == 0)


def _overlapping(rows: Rows, theta: Array, kept: Mask) -> tuple[Mask | None, bool]:
    """Rows proven to have x'd = 0 for every d, found by leaving out those that spoil the proof.

    The second result tells whether these rows clearly have full rank, so that d must be zero.
    """
    prediction = Prediction(rows, theta)
    # A row of no weight would pass the proof without taking part in it.
    kept = kept & (prediction.probability > 1e-8)
    if rows.minority is not None:
        kept |= rows.minority > 0
    for _ in range(MAX_PRUNINGS):
        if not kept.any():
            break
        prediction = Prediction(rows[kept], theta)
        information = prediction.rows.gram(objective.weights(prediction))
        # The rows left may be dependent. A trace of ridge then acts as a pseudo-inverse.
        diagonal = information.diagonal().copy()
        np.fill_diagonal(information, np.where(diagonal > 0, diagonal * (1 + TIE), 1.0))
        inverse = invert(information)
        spoilt = _unproven(prediction.rows, (prediction,), inverse)
        if not spoilt.any():
            return kept, bool(diagonal.all() and inflation(information, inverse) < MAX_INFLATION)
        kept[kept] = ~spoilt
    return None, False


def _standardise(fit: Fit) -> tuple[Array, Array, float]:
    """Rows z of unit length with z'd ≥ 0 for a separating d, each coefficient as a function of d
    with unit length too, and the size of a tie."""
    problem = fit.problem
    x = fit.sample.x[:, problem.used]
    centre = typical_row(x, fit.sample.has_intercept)
    z = x - centre[:, None]
    scales = _typical_sizes(z, max(1, z.shape[1] // 256))
    z /= scales[:, None]
    lengths = np.sqrt(np.einsum("ji,ji->i", z, z))
    z *= -problem.signs / np.where(lengths > 0, lengths, 1.0)
    coefficients = np.diag(1 / scales)
    coefficients[0] -= centre / scales
    coefficients /= np.hypot.reduce(coefficients, axis=1)[:, None]
    return z, coefficients, TIE / 10 + ROUNDING * float(np.max(np.abs(centre) / scales))


def _typical_sizes(z: Array, stride: int) -> Array:
    """The median size of each column's values but for zeros, from some rows if they have any."""
    sizes = np.sort(np.abs(z[:, ::stride]))
    medians: Array = sizes[np.arange(len(z)), -1 - np.count_nonzero(sizes, axis=1) // 2]
    if stride > 1 and np.count_nonzero(is_unseen := medians == 0):
        medians[is_unseen] = _typical_sizes(z[is_unseen], 1)
    return medians


def _directions_left(z: Array, overlapping: Mask | None, tolerance: float) -> Array | None:
    """A basis for the d that are zero on the overlapping rows; None if their rank is in doubt."""
    if overlapping is None:
        return None
    z = z[:, overlapping]
    # Levels of one outcome just leave columns of zeros, and then no QR factor is needed.
    filled = z.any(axis=1)
    products = (z @ z.T)[np.ix_(filled, filled)] / z.shape[1]
    if np.linalg.eigvalsh(products).min(initial=1.0) > CLEARLY_SPANNED:
        return np.eye(len(z))[:, ~filled]
    basis, weakest = _null_space(z, tolerance)
    return basis if weakest > CLEARLY_SPANNED else None


def _null_space(z: Array, tolerance: float) -> tuple[Array, float]:
    """A basis for the d with z'd = 0, and the smallest singular value that counts as not zero."""
    _, sizes, directions = np.linalg.svd(triangular_factor(z))
    sizes /= np.sqrt(max(z.shape[1], 1))
    spanned = sizes > tolerance
    return directions[~spanned].T, float(sizes[spanned].min(initial=1.0))
