"""Reach a stationary point, with other starts and other coordinates if it needs them."""

from collections.abc import Iterator

import numpy as np

from app.firth.errors import NotConvergedError
from app.firth.likelihood.batch import Batch
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import MAX_INFLATION, Problem, whiten
from app.firth.likelihood.rows import Rows
from app.firth.matrices import inflation
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.first_start import null_start
from app.firth.optimize.fisher_scoring import MAX_PASSES, TOLERANCE, Convergence, fisher_scoring
from app.firth.optimize.quasi_newton import Stopping, maximise
from app.firth.optimize.suspects import SUSPECTS
from app.firth.sample import Array


def converge(problem: Problem, first: Array) -> tuple[Problem, Convergence]:
    """The problem in the coordinates that were used, and the end."""
    for start in _starts(problem, first):
        own, end = problem, fisher_scoring(problem.rows, start)
        point = Point(problem.rows, start) if end is None else end.point
        if inflation(point.information, point.inverse) > 10 * MAX_INFLATION:
            own = whiten(problem, point.root)
            end = fisher_scoring(own.rows, np.linalg.solve(point.root.T, point.theta))
        if end is not None:
            return own, end
    raise NotConvergedError


def _starts(problem: Problem, first: Array) -> Iterator[Array]:
    """`first`, and then some that are reached with more care, from where no row is extreme.

    Many rows can push a mistyped one far out. If its level has one outcome, the level follows it,
    through points at which neither gives any information. Holding that row avoids those points.
    """
    yield first
    rows, null = problem.rows, null_start(problem)
    if problem.outliers.has_wild_values:
        distances = np.einsum("ji,ji->i", problem.inverse_moments @ rows.x, rows.x)
        for row in np.argsort(-distances)[:SUSPECTS]:
            yield approach_by_quasi_newton(rows, null, rows.x[:, row])[0]
    yield approach_by_quasi_newton(rows, null)[0]


def approach_by_quasi_newton(
    rows: Rows, start: Array, held: Array | float = 0.0
) -> tuple[Array, int]:
    """Unlike Fisher scoring, this crosses flat stretches, and never inverts many levels in full.

    The log-odds of a row whose x is `held` stays as it is at the start.
    """
    batch, problems = Batch(rows, 1), Constraints.holding(np.full((1, len(start)), held))
    (point,) = maximise(batch, problems, start[None], Stopping(TOLERANCE / 10, MAX_PASSES)).points
    return point, batch.passes
