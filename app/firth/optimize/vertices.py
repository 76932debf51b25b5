"""Starts for the maxima at which a few rows hold many others far from π = ½.

Among directions that nearly separate the outcomes, the likelihood is flat inside a polyhedron and
falls steeply at its faces, one for each row. The maxima there lie at its vertices, where as many
rows are captured as there are such directions. No quadratic model sees from one to the next.
"""

from collections.abc import Sequence

import numpy as np

from app.firth.likelihood.batch import Batch
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem
from app.firth.likelihood.rows import BLOCK_CELLS
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.quasi_newton import Stopping, maximise
from app.firth.optimize.starts import Starts, unaimed
from app.firth.optimize.suspects import Suspects
from app.firth.optimize.walls import overshoots
from app.firth.sample import Array, Indices
from app.firth.separation.overlap import find_space

# Without the penalty, each step takes a separated row about one further in log-odds, for ever.
# This is far enough for the other rows to set the slopes.
UNPENALIZED = Stopping(tolerance=1e-3, max_steps=15)


def pivot_starts(batch: Batch, suspects: Suspects, held: Constraints, points: Array) -> Starts:
    """Release each pin until another row takes its place, as the simplex method does."""
    pins = suspects.pins()
    owners, moves = suspects.owners[pins], -suspects.directions[pins]
    shares = overshoots(batch, held.take(owners).samples, points[owners], moves)
    (at,) = shares.nonzero()
    return Starts(
        owners[at], points[owners[at]] + moves[at] / shares[at, None], suspects.x[pins[at]]
    )


def captured_starts(problem: Problem, maximum: Point, sets: Sequence[Indices]) -> list[Starts]:
    """The ordinary fit, with half an event and half a non-event added to each row of one set.

    That is the penalty with all the leverage on those rows. The objective is then concave, so its
    one maximum shows how they are best held, whatever the other rows must do for it.
    """
    space = find_space(problem, maximum, np.concatenate(sets)) if sets else None
    sets = [rows for rows in sets if space and space.shifts(rows).any()]
    # Each set needs counts of its own for every row.
    most = max(1, BLOCK_CELLS // len(problem.rows))
    return [_fit_captured(maximum, sets[at : at + most]) for at in range(0, len(sets), most)]


def _fit_captured(maximum: Point, sets: Sequence[Indices]) -> Starts:
    added = np.zeros((len(sets), len(maximum.rows)))
    for line, rows in zip(added, sets, strict=True):
        line[rows] = 1.0
    batch = Batch(maximum.rows, len(sets), penalized=False, counts=maximum.rows.augmented(added))
    starts = np.tile(maximum.theta, (len(sets), 1))
    free = Constraints.holding(np.zeros(starts.shape), np.arange(len(sets)))
    return unaimed(maximise(batch, free, starts, UNPENALIZED).points[None])
