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
from app.firth.sample import Array, Indices, Mask
from app.firth.separation.cones import edges, possible_signs, strict_rows
from app.firth.separation.overlap import find_space

Direction = Literal["+inf", "-inf", "either"]
_DIRECTIONS: dict[tuple[bool, ...], Direction] = {
    (True, False): "-inf",
    (False, True): "+inf",
    (True, True): "either",
}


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
    problem = fit.problem
    if (space := find_space(problem, fit.point)) is None:
        return OVERLAP
    z, basis, to_caller, tolerance = space
    coefficients = to_caller / np.hypot.reduce(to_caller, axis=1)[:, None] @ basis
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
