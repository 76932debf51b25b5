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
from app.firth.optimize.starts import Starts, unaimed
from app.firth.optimize.suspects import Suspects
from app.firth.sample import Array, Indices, Mask

# How far the slope is moved, in the standard errors that it has without the outlier.
SHIFT = 1.5


def count_signs(rows: Rows) -> Indices:
    """For each column, the rows that resist a fall in its coefficient, and a rise (2 x p)."""
    is_mixed = False if rows.minority is None else (rows.minority > 0) & (rows.x != 0)
    counts: Indices = np.count_nonzero([(rows.x < 0) | is_mixed, (rows.x > 0) | is_mixed], axis=-1)
    return counts


def exchange_starts(suspects: Suspects, signs: Indices, held: Constraints, points: Array) -> Starts:
    """A start for each suspect, and each coefficient that can move it while no other row resists.

    `signs` is from `count_signs`.
    """
    x, is_captured = suspects.x, suspects.is_captured
    can_lower = (np.where(x > 0, signs[0], signs[1]) == 0) & is_captured[:, None]
    can_raise = np.where(x > 0, signs[1], signs[0]) == 1
    # A row for which both hold is alone in its level, and so pins nothing.
    is_open = (x != 0) & (can_lower != can_raise) & _free_coefficients(held)[suspects.owners]
    at, columns = (is_open & (suspects.free_variances > RELEASE_VARIANCE)[:, None]).nonzero()

    # The other rows move a captured row, and the coefficient moves it back. One that is not
    # captured yet is brought in by the coefficient alone.
    shifts = SHIFT * np.sqrt(suspects.free_variances[at]) * is_captured[at]
    shifts[can_raise[at, columns]] *= -1
    starts = points[suspects.owners[at]] + suspects.directions[at] * shifts[:, None]
    excesses = np.where(is_captured[at], shifts, suspects.log_odds[at])
    starts[np.arange(len(at)), columns] -= excesses / x[at, columns]
    return unaimed(starts, suspects.owners[at])


def twin_exchange_starts(
    suspects: Suspects, signs: Indices, held: Constraints, points: Array, twins: Rows
) -> Starts:
    """The same where the slope moves several outliers, each of which its own level must hold."""
    (at,) = (suspects.is_captured & (suspects.free_variances > RELEASE_VARIANCE)).nonzero()
    owners = suspects.owners[at]
    shifts = SHIFT * np.sqrt(suspects.free_variances[at])
    starts = points[owners] + suspects.directions[at] * shifts[:, None]
    excesses = np.maximum(Prediction(twins, starts).log_odds, 0.0)
    is_free = _free_coefficients(held)[owners]
    holders = np.zeros(excesses.shape, dtype=bool)
    for column in ((signs == 0).any(axis=0) & twins.x.any(axis=1)).nonzero()[0]:
        (rows,) = twins.x[column].nonzero()
        needed = (excesses[:, rows] / np.abs(twins.x[column, rows])).max(axis=1)
        starts[:, column] -= np.sign(twins.x[column, rows[0]]) * needed * is_free[:, column]
        holders[:, rows] |= is_free[:, column, None]
    is_moved = excesses > 0
    is_held = (holders | ~is_moved).all(axis=1) & (is_moved.sum(axis=1) > 1)
    return unaimed(starts[is_held], owners[is_held])


def _free_coefficients(held: Constraints) -> Mask:
    """Those that each problem lets move by themselves."""
    is_free: Mask = (held.directions == 0) & (held.joint < 0)[:, None]
    return is_free
