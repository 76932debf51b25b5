"""Starts that change how an outlier is held near π = ½, where aimed starts only ask whether.

An outlier usually pins the slope of the column in which it stands out. But suppose that it is also
in a level with one outcome. That level's coefficient can run far out at no cost in likelihood, and
so hold the outlier in place while the slope goes wherever the other rows want it. No quadratic
model foresees that, since it takes the level's own information for a cost.
"""

import numpy as np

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
    """For each captured row, the other rows shift it, and a one-sided move shifts it back."""
    pins = suspects.pins()
    shifts = one_sided.shifts(suspects.x[pins])
    is_open = np.where(one_sided.resisters < 0, shifts < 0, shifts > 0)
    at, moves = (is_open & one_sided.allowed(held)[suspects.owners[pins]]).nonzero()
    shifts, at = shifts[at, moves, None], pins[at]
    exchanges = (one_sided.moves[moves] - shifts * suspects.directions[at]) / np.abs(shifts)
    lengths, owners = SHIFT * np.sqrt(suspects.free_variances[at]), suspects.owners[at]
    return unaimed(points[owners] + lengths[:, None] * exchanges, owners)
