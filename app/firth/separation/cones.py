"""Questions about the cone {d : Zd ≥ 0}, answered by non-negative least squares.

An active-set method is exact to rounding, so it tells a gap of 1e-9 from a tie. Linear programming
solvers work to tolerances that cannot.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgeqp3
from scipy.optimize import lsq_linear, nnls

from app.firth.sample import Array, Indices, Mask

# Rows join a least-squares problem this many at a time, since few of them ever matter.
FIRST_ROWS = 256
# A row with less weight than this in a dependence may owe its place there to rounding.
SURE_WEIGHT = 1e-6
# On vectors of unit length, a product this far from zero is not rounding.
CLEAR_SIGN = 1e-6


class Reach(NamedTuple):
    """The columns and weights that come nearest to a target."""

    support: Indices
    weights: Array
    remainder: Array | None
    """What is left of a target that is out of reach. Its negative lies in the cone."""


class Hull:
    """The non-negative combinations of the columns of `z`, of which only a few ever matter."""

    def __init__(self, z: Array, tolerance: float) -> None:
        self._z, self._tolerance = z, tolerance
        self._working = np.arange(0, z.shape[1], max(1, z.shape[1] // FIRST_ROWS))

    def reach(self, target: Array) -> Reach:
        while True:
            support, weights, remainder = _nearest(
                self._z[:, self._working], target, self._tolerance
            )
            found = Reach(self._working[support], weights, remainder)
            if remainder is None:
                return found
            # What is left of the target proves it out of reach, unless some column leans that way.
            leanings = remainder @ self._z
            leanings[self._working] = 0.0
            leaning = np.flatnonzero(leanings > 1e-15 * np.linalg.norm(remainder))
            if not len(leaning):
                return found
            if len(leaning) > FIRST_ROWS:
                leaning = leaning[np.argpartition(-leanings[leaning], FIRST_ROWS)[:FIRST_ROWS]]
            self._working = np.concatenate([self._working, leaning])


def _nearest(z: Array, target: Array, tolerance: float) -> Reach:
    """Non-negative least squares, checked. On dependent columns the quick method can stop early."""
    for solve in (_quick_weights, _careful_weights):
        weights = solve(z, target)
        support = np.flatnonzero(weights > 0)
        remainder = target - z @ weights
        if np.linalg.norm(remainder) <= tolerance:
            return Reach(support, weights[support], None)
        # A small remainder is mostly rounding along the columns in use, so that part is removed.
        remainder -= z[:, support] @ np.linalg.lstsq(z[:, support], remainder)[0]
        size = np.linalg.norm(remainder)
        if size > tolerance and (remainder @ z).max() <= max(tolerance, 1e-9 * size) * size:
            break
    return Reach(support, weights[support], remainder if size > tolerance else None)


def _quick_weights(z: Array, target: Array) -> Array:
    try:
        weights: Array = nnls(z, target, maxiter=100 * len(target))[0]
    except RuntimeError:
        return np.zeros(z.shape[1])
    return weights


def _careful_weights(z: Array, target: Array) -> Array:
    weights: Array = lsq_linear(z, target, (0, np.inf), "bvls", tol=1e-15).x
    return weights


def edges(z: Array, tolerance: float) -> Array | None:
    """The cone's edges, as columns, if it has only as many as it has dimensions.

    That is the usual case, where each edge is a level with one outcome. It needs no search.
    """
    lengths = np.sqrt(np.einsum("ji,ji->i", z, z))
    z = z[:, lengths > tolerance]
    if z.shape[1] < len(z):
        return None
    factor, pivots, *_ = dgeqp3(z)
    if abs(factor[len(z) - 1, len(z) - 1]) < CLEAR_SIGN:
        return None
    inverse = np.linalg.inv(z[:, pivots[: len(z)] - 1])
    return inverse.T if (inverse @ z).min() >= -tolerance else None


def strict_rows(z: Array, tolerance: float) -> tuple[Mask, Array]:
    """The columns of `z` that some d in the cone makes positive, and a basis of the cone's span.

    By Gordan's theorem, either some d makes them all positive, or a positive combination of a few
    is zero. Those few are then zero for every d, so their directions go, and the question repeats.
    """
    basis = np.eye(len(z))
    while True:
        projected = basis.T @ z
        strict = np.sqrt(np.einsum("ji,ji->i", projected, projected)) > tolerance
        if not strict.any():
            return strict, basis[:, :0]
        projected = projected[:, strict]
        # Weights that sum to one, and take the columns to zero.
        hull = Hull(np.vstack([projected, np.ones(projected.shape[1])]), tolerance)
        support, weights, remainder = hull.reach(np.eye(len(projected) + 1)[-1])
        if remainder is not None:
            return strict, basis
        directions, sizes, _ = np.linalg.svd(projected[:, support[weights > SURE_WEIGHT]])
        basis = basis @ directions[:, max(1, np.count_nonzero(sizes > 2 * tolerance)) :]


def possible_signs(z: Array, functions: Array, tolerance: float) -> tuple[Mask, Mask]:
    """For each row a of `functions`, whether a'd can be negative in the cone, and whether positive.

    By Farkas' lemma, a'd is never negative just if a is a non-negative sum of the columns of `z`.
    """
    hull = Hull(z, tolerance)
    signed = np.vstack([functions, -functions])
    possible = np.zeros(len(signed), dtype=bool)
    for index in np.flatnonzero(np.linalg.norm(signed, axis=1) > tolerance):
        if not possible[index] and (remainder := hull.reach(signed[index]).remainder) is not None:
            # The point of the cone that answers one question answers many of the others too.
            possible |= signed @ remainder > CLEAR_SIGN
            possible[index] = True
    return possible[: len(functions)], possible[len(functions) :]
