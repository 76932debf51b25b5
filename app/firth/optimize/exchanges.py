"""Starts that change how an outlier is held near π = ½, where aimed starts only ask whether.

An outlier usually pins the slope of the column in which it stands out. But suppose that it is also
in a level with one outcome. That level's coefficient can run far out at no cost in likelihood, and
so hold the outlier in place while the slope goes wherever the other rows want it. No quadratic
model foresees that, since it takes the level's own information for a cost.
"""

import numpy as np

from app.firth.likelihood.objective import Prediction
from app.firth.likelihood.rows import Rows
from app.firth.optimize.aimed_starts import RELEASE_VARIANCE
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.one_sided import OneSided
from app.firth.optimize.starts import Starts, unaimed
from app.firth.optimize.suspects import Suspects
from app.firth.sample import Array

# How far the slope is moved, in the standard errors that it has without the outlier.
SHIFT = 1.5


def exchange_starts(
    suspects: Suspects, one_sided: OneSided, held: Constraints, points: Array
) -> Starts:
    """A start for each suspect, and each move that shifts it while no other row resists."""
    (loose,) = (suspects.free_variances > RELEASE_VARIANCE).nonzero()
    x = one_sided.shifts(suspects.x[loose])
    is_open = np.where(one_sided.resisting, x > 0, (x < 0) & suspects.is_captured[loose, None])
    at, moves = (is_open & one_sided.allowed(held)[suspects.owners[loose]]).nonzero()
    x, at = x[at, moves], loose[at]

    # The other rows shift a captured row, and the move shifts it back. One that is not captured
    # yet is brought in by the move alone.
    is_captured, owners = suspects.is_captured[at], suspects.owners[at]
    shifts = -np.sign(x) * SHIFT * np.sqrt(suspects.free_variances[at]) * is_captured
    excesses = np.where(is_captured, shifts, suspects.log_odds[at])
    starts = points[owners] + suspects.directions[at] * shifts[:, None]
    return unaimed(starts - one_sided.moves[moves] * (excesses / x)[:, None], owners)


def twin_exchange_starts(
    suspects: Suspects, one_sided: OneSided, held: Constraints, points: Array, twins: Rows
) -> Starts:
    """The same where the slope moves several outliers, each of which its own level must hold."""
    (at,) = (suspects.is_captured & (suspects.free_variances > RELEASE_VARIANCE)).nonzero()
    owners = suspects.owners[at]
    shifts = SHIFT * np.sqrt(suspects.free_variances[at])
    starts = points[owners] + suspects.directions[at] * shifts[:, None]
    excesses = np.maximum(Prediction(twins, starts).log_odds, 0.0)
    is_allowed, falls = one_sided.allowed(held)[owners], -one_sided.shifts(twins.x.T).T
    holders = np.zeros(excesses.shape, dtype=bool)
    for move in ((one_sided.resisting == 0) & falls.any(axis=1)).nonzero()[0]:
        (rows,) = falls[move].nonzero()
        needed = (excesses[:, rows] / falls[move, rows]).max(axis=1)
        starts += np.outer(needed * is_allowed[:, move], one_sided.moves[move])
        holders[:, rows] |= is_allowed[:, move, None]
    is_moved = excesses > 0
    is_held = (holders | ~is_moved).all(axis=1) & (is_moved.sum(axis=1) > 1)
    return unaimed(starts[is_held], owners[is_held])
