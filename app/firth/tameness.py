"""When a stationary point can be taken as the highest maximum without a search.

log det is concave in I, so with q = x'I⁻¹x taken at any point, the objective is at most
l(θ) + ½ Σ q w(θ) + a constant, with equality there. If no q exceeds 2 that bound is concave, which
proves the point highest. Past that the test rests on evidence, which benchmarks/maxima.py collects.
"""

from typing import NamedTuple

import numpy as np

from app.firth.matrices import gram, is_positive_definite, restrict
from app.firth.point import Point
from app.firth.rows import Response, Rows
from app.firth.sample import Array, Indices, Mask

PROVEN_VARIANCE = 2.0
TAME_VARIANCE = 12.0
RARE_LEVEL_INFORMATION = 1.0
SPLIT_LEVEL_INFORMATION = 0.3


class RareLevels(NamedTuple):
    """The 0/1 columns that mark a level with little information."""

    one_outcome: Indices
    """These have one maximum, given the other coefficients."""
    mixed: Indices
    """These can have two, once their rows' log-odds lie far apart."""


def is_tame(rows: Rows, point: Point) -> bool:
    """Past the proof, q must be moderate and I - ½ X'HX, a bound on the curvature, positive.

    It is not at a saddle, nor where one row's leverage holds up a direction by itself. A harmless
    rare level would fail too, so only the spread within such a level is counted.
    """
    if point.max_variance <= PROVEN_VARIANCE:
        return True
    if point.max_variance > TAME_VARIANCE:
        return False
    convexity = gram(rows.x, point.leverages())
    levels = rare_levels(rows, point)
    if may_split(rows, levels.mixed, point.theta):
        return False
    if len(columns := np.concatenate(levels)):
        convexity = restrict(convexity, np.eye(len(convexity))[columns])
    return is_positive_definite(point.information - convexity / 2)


def rare_levels(rows: Rows, point: Point) -> RareLevels:
    columns = np.flatnonzero(point.information.diagonal() < RARE_LEVEL_INFORMATION)
    x = rows.x[columns]
    marked = x != 0
    is_level = (np.abs(x) == marked).all(axis=1) & ~marked.all(axis=1)
    one_outcome = np.abs(x.sum(axis=1)) == marked.sum(axis=1)
    if rows.minority is not None:
        one_outcome &= marked @ rows.minority == 0
    return RareLevels(columns[is_level & one_outcome], columns[is_level & ~one_outcome])


def may_split(rows: Rows, levels: Indices, points: Array) -> Mask:
    """Whether, at each point, one of these mixed levels may have a second maximum.

    Where it has, only one of its rows carries weight at a time, so its information is at most ¼.
    """
    if not len(levels):
        return np.zeros(points.shape[:-1], dtype=bool)
    within = rows[np.flatnonzero(rows.x[levels].any(axis=0))]
    informations = Response(within, points).weights() @ np.abs(within.x[levels]).T
    least: Array = informations.min(axis=-1)
    return least < SPLIT_LEVEL_INFORMATION
