"""Narrow down where a separating direction can lie, by proving that most rows overlap."""

from typing import NamedTuple

import numpy as np

from app.firth.likelihood import objective
from app.firth.likelihood.objective import Prediction
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import MAX_INFLATION, ROUNDING, Problem, typical_row
from app.firth.likelihood.rows import Rows
from app.firth.matrices import inflation, invert, triangular_factor
from app.firth.sample import Array, Indices, Mask
from app.firth.threads import map_blocks

# Differences this small, beside a column's spread, are ties.
TIE = 1e-12
# A proof of overlap needs every share to be positive; this much is clear of any rounding.
SAFE_SHARE = 0.1
# Rounds of leaving rows out. After these the slower, exact method decides.
MAX_PRUNINGS = 16
# A singular value this large, among rows of unit length, is not rounding.
CLEARLY_SPANNED = 1e-6


class Space(NamedTuple):
    """The directions d that are zero on the rows which overlap."""

    z: Array
    """The rows, of length 1 at most, with z'd ≥ 0 for a separating d."""
    basis: Array
    """From d to the standardised coefficients."""
    to_caller: Array
    """From those to the caller's."""
    tolerance: float
    """The size of a tie."""

    def shifts(self, rows: Indices | slice) -> Mask:
        """Whether any d moves each of these rows."""
        is_shifted: Mask = np.abs(self.z[:, rows]).max(axis=0) > 10 * self.tolerance
        return is_shifted


def find_space(problem: Problem, point: Point, ignored: Indices | None = None) -> Space | None:
    """None if no direction is left. The `ignored` rows rule none out."""
    rows = problem.rows
    kept = ~_unproven(rows, point.predictions, point.inverse)
    if ignored is None and kept.all():
        return None
    mixed = np.zeros(len(rows), dtype=bool) if rows.minority is None else rows.minority > 0
    if ignored is not None:
        kept[ignored] = mixed[ignored] = False
    overlapping, has_full_rank = _overlapping(rows, point.theta, kept, mixed)
    if has_full_rank:
        return None
    z, to_caller, tolerance = _standardise(problem)
    basis = _directions_left(z, overlapping, tolerance)
    if basis is None:
        basis = _null_space(z[:, mixed], tolerance)[0]
    if basis.shape[1] == len(basis):
        return Space(z, np.eye(len(z)), to_caller, tolerance)
    return Space(basis.T @ z, basis, to_caller, tolerance) if basis.size else None


def _unproven(rows: Rows, predictions: tuple[Prediction, ...], inverse: Array) -> Mask:
    """The rows that spoil a proof of overlap, which costs O(np).

    With r = y - mπ and δ = I⁻¹X'r, the vector r - WXδ is orthogonal to X. On a row of one outcome
    it is r times the share 1 + (1 - π)x'δ. If every share is positive, no d can exist.
    """
    step = inverse @ sum(map_blocks(objective.modified_score, predictions))
    shares = [prediction.complement * (step @ prediction.rows.x) for prediction in predictions]
    spoilt = ~(np.concatenate(shares) > SAFE_SHARE - 1)
    return spoilt if rows.minority is None else spoilt & (rows.minority == 0)


def _overlapping(rows: Rows, theta: Array, kept: Mask, mixed: Mask) -> tuple[Mask | None, bool]:
    """Rows proven to have x'd = 0 for every d, found by leaving out those that spoil the proof.

    The second result tells whether these rows clearly have full rank, so that d must be zero.
    """
    prediction = Prediction(rows, theta)
    # A row of no weight would pass the proof without taking part in it.
    kept = kept & (prediction.probability > 1e-8) | mixed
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


def _standardise(problem: Problem) -> tuple[Array, Array, float]:
    """The `z`, `to_caller` and `tolerance` of the whole space."""
    x = problem.sample.x[:, problem.used]
    centre = typical_row(x, problem.sample.has_intercept)
    z = x - centre[:, None]
    scales = _typical_sizes(z, max(1, z.shape[1] // 256))
    z /= scales[:, None]
    lengths = np.sqrt(np.einsum("ji,ji->i", z, z))
    z *= -problem.signs / np.where(lengths > 0, lengths, 1.0)
    to_caller = np.diag(1 / scales)
    to_caller[0] -= centre / scales
    return z, to_caller, TIE / 10 + ROUNDING * float(np.max(np.abs(centre) / scales))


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
