"""When a stationary point can be taken as the highest maximum without a search.

log det is concave in I, so with q = x'I⁻¹x taken at any point, the objective is at most
l(θ) + ½ Σ q w(θ) + a constant, with equality there. If no q exceeds 2 that bound is concave, which
proves the point highest. Past that the test rests on evidence, which benchmarks/maxima.py collects.
"""

import numpy as np

from app.firth.matrices import gram, inverse_root, restrict
from app.firth.point import Point
from app.firth.rows import Rows
from app.firth.sample import Indices

PROVEN_VARIANCE = 2.0
TAME_VARIANCE = 12.0
MIXED_LEVEL_INFORMATION = 0.35


def is_tame(rows: Rows, point: Point) -> bool:
    if point.max_variance <= PROVEN_VARIANCE:
        return True
    return point.max_variance <= TAME_VARIANCE and is_firmly_concave(rows, point)


def is_firmly_concave(rows: Rows, point: Point) -> bool:
    """Whether I - ½ X'HX, a lower bound on minus the Hessian, is positive definite.

    It is not at a saddle, nor where one row's leverage holds up a direction by itself. A rare
    level would fail too, yet has a single maximum; so only the spread within it is counted.
    """
    convexity = gram(rows.x, point.leverages())
    if len(levels := rare_levels(rows, point)):
        convexity = restrict(convexity, np.eye(len(convexity))[levels])
    return bool(np.isfinite(inverse_root(point.information - convexity / 2)[0, 0]))


def rare_levels(rows: Rows, point: Point) -> Indices:
    """The 0/1 columns that mark a level with little information and one maximum.

    A level that saw both outcomes can have two, if its rows' log-odds lie far apart. Then only one
    of them has any weight at a time, and the level's information is at most ¼.
    """
    informations = point.information.diagonal()
    columns = np.flatnonzero(informations < 1.0)
    x = rows.x[columns]
    marked = x != 0
    is_level = (np.abs(x) == marked).all(axis=1) & ~marked.all(axis=1)
    one_outcome = np.abs(x.sum(axis=1)) == marked.sum(axis=1)
    if rows.minority is not None:
        one_outcome &= marked @ rows.minority == 0
    return columns[is_level & (one_outcome | (informations[columns] > MIXED_LEVEL_INFORMATION))]
