"""Find the confidence sets that are in several pieces. Each piece holds a maximum."""

import numpy as np

from app.firth.likelihood.batch import Batch
from app.firth.likelihood.point import Point
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import MAX_RIVALS
from app.firth.optimize.quasi_newton import EXPLORING, maximise
from app.firth.optimize.starts import nearest_starts
from app.firth.sample import Array, Mask

# The points between two maxima at which a profile is looked at.
PROBES = 16


def find_gaps(batch: Batch, maxima: list[Point], problems: Constraints) -> tuple[int, ...]:
    """The combinations whose profile dips below its cut-off between two maxima.

    `problems` begins with their lower limits, and has as many upper ones.
    """
    if len(maxima) == 1:
        return ()
    limits = problems.take(np.arange(np.count_nonzero(problems.is_limit) // 2))
    top, has_gap = maxima[0], np.zeros(len(limits.cutoffs), dtype=bool)
    for rival in maxima[1 : MAX_RIVALS + 1]:
        # Nearer to the estimate than this, a profile cannot have fallen to its cut-off.
        near = limits.std_errors(top.inverse) * np.sqrt(top.value - limits.cutoffs)
        is_far = np.abs(limits.directions @ (rival.theta - top.theta)) > near
        if (is_open := is_far & ~has_gap & (rival.value > limits.cutoffs)).any():
            has_gap[is_open] = _dips_between(batch, top, rival, limits.take(is_open))
    return tuple(has_gap.nonzero()[0].tolist())


def _dips_between(batch: Batch, top: Point, rival: Point, limits: Constraints) -> Mask:
    line = np.linspace(top.theta, rival.theta, PROBES + 2)[1:-1]
    # Where the straight line itself is above a cut-off, so is the profile.
    which, probes = (~(batch.evaluate(line).values >= limits.cutoffs[:, None])).nonzero()
    dips = np.zeros(len(limits.cutoffs), dtype=bool)
    if len(which):
        held = limits.take(which).held()
        from_ends = [nearest_starts(held, line[probes], m.theta, m.inverse) for m in (top, rival)]
        starts: Array = np.concatenate([line[probes], *(each.points for each in from_ends)])
        values = maximise(
            batch, held.take(np.tile(np.arange(len(which)), 3)), starts, EXPLORING
        ).values
        dips[which[np.fmax.reduce(values.reshape(3, -1)) < limits.cutoffs[which]]] = True
    return dips
