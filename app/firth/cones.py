"""Questions about the cone {d : Zd ≥ 0}, answered by non-negative least squares.

An active-set method is exact to rounding, so it tells a gap of 1e-9 from a tie. Linear programming
solvers work to tolerances that cannot.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from app.firth.errors import NotConvergedError
from app.firth.sample import Array, Indices, Mask

FIRST_ROWS = 256
# A row with less weight than this in a dependence may owe its place there to rounding.
SURE_WEIGHT = 1e-6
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
            try:
                weights, distance = nnls(
                    self._z[:, self._working], target, maxiter=100 * len(target)
                )
            except RuntimeError as error:
                raise NotConvergedError from error
            support, weights = self._working[weights > 0], weights[weights > 0]
            if distance <= self._tolerance:
                return Reach(support, weights, None)
            # What is left of the target proves it out of reach, unless some column leans that way.
            others = np.linalg.qr(self._z[:, support], "complete")[0][:, len(support) :]
            remainder = others @ (target @ others)
            leanings = remainder @ self._z
            leanings[self._working] = 0.0
            leaning = np.flatnonzero(leanings > 1e-15 * distance)
            if not len(leaning):
                return Reach(support, weights, remainder)
            if len(leaning) > FIRST_ROWS:
                leaning = leaning[np.argpartition(-leanings[leaning], FIRST_ROWS)[:FIRST_ROWS]]
            self._working = np.concatenate([self._working, leaning])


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
