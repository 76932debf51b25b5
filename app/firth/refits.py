"""Fits to several parts of one sample side by side, as cross-validation needs them.

On a small table a fit costs little more than its calls to numpy, and the parts can share those.
"""

from collections.abc import Sequence

import numpy as np

from app.firth.errors import FirthError
from app.firth.likelihood.batch import Batch
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import MAX_INFLATION, Problem, prepare
from app.firth.likelihood.rows import BLOCK_CELLS, Counts
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import (
    FEW_ROWS,
    MAX_RIVALS,
    MAX_ROUNDS,
    effort_for_fit,
    rows_move_together,
)
from app.firth.optimize.exploring import improve
from app.firth.optimize.extremes import EXTREME
from app.firth.optimize.first_start import warm_start
from app.firth.optimize.fisher_scoring import fisher_scoring
from app.firth.optimize.maxima import find_maxima
from app.firth.optimize.quasi_newton import Solutions, Stopping, maximise
from app.firth.optimize.search import Search
from app.firth.optimize.starts import join, unaimed
from app.firth.sample import Array, Sample

# The last step leaves about a tenth of itself as error, which no metric of a model can see.
PARTS = Stopping(tolerance=3e-5, max_steps=40)


class Refitter:
    """Fits all the parts at once, from the maxima of the whole sample."""

    def __init__(self, problem: Problem, maxima: list[Point]) -> None:
        self._problem = problem
        self._whole, *self._rivals = maxima[: MAX_RIVALS + 1]
        self.size = BLOCK_CELLS // len(problem.rows)
        """The most parts to pass at once."""

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, sample: Sample, parts: int) -> "Refitter | None":
        """None for a table too large to hold that many parts of, or one that has no easy fit."""
        if sample.x.shape[1] * parts > BLOCK_CELLS:
            return None
        try:
            problem = prepare(sample)
        except FirthError:
            return None
        end = fisher_scoring(problem.rows, warm_start(problem))
        # These need the whole search of `fit` for each part.
        if end is None or len(problem.rows) < FEW_ROWS or rows_move_together(problem, end.point):
            return None
        if problem.outliers.wildness >= EXTREME:
            return None
        return cls(problem, find_maxima(problem, [end.point]))

    @np.errstate(all="ignore")
    def log_odds(self, parts: Sequence[Sample]) -> list[Array | None]:
        """Of every row, by each part's fit. None for a part that needs `fit` itself."""
        log_odds: list[Array | None] = [None] * len(parts)
        positions = np.flatnonzero([part.x is self._problem.sample.x for part in parts])
        if not len(positions):
            return log_odds
        starts = np.tile(self._whole.theta, (len(positions), 1))
        counts = self._count([parts[position] for position in positions.tolist()])
        samples = np.arange(len(starts))
        problems = Constraints.holding(np.zeros(starts.shape), samples)
        batch = Batch(self._problem.rows, len(starts), counts=counts)
        effort = effort_for_fit(self._problem, self._whole)
        search = Search(self._problem, batch, self._whole, effort)
        # A part may lack the rows that tell two columns apart.
        variances = batch.evaluate(starts, samples).inverses.diagonals()
        has_rank = (variances / self._whole.inverse.diagonal()).max(axis=1) < MAX_INFLATION
        found = _find_highest(search, problems.take(has_rank), starts[has_rank], self._rivals)
        solved = positions[has_rank][found.converged]
        for position, point in zip(solved, found.points[found.converged], strict=True):
            log_odds[position] = self._problem.log_odds(point)
        return log_odds

    def _count(self, parts: Sequence[Sample]) -> Counts:
        problem = self._problem
        trials = np.array([part.trials[problem.used] for part in parts])
        if problem.rows.minority is None:
            return Counts(trials, None)
        events = np.array([part.events[problem.used] for part in parts])
        return Counts(trials, np.where(problem.signs > 0, events, trials - events))


def _find_highest(
    search: Search, problems: Constraints, starts: Array, rivals: list[Point]
) -> Solutions:
    """Maximise each part's objective. Search from there, and from the whole sample's `rivals`."""
    found, which = maximise(search.batch, problems, starts, PARTS), np.arange(len(starts))
    for _ in range(MAX_ROUNDS):
        some, reached = problems.take(which), found.take(which)
        variances = reached.max_variances * reached.converged
        proposed = search.propose(some, reached.points, variances)
        proposed += search.release_tails(some, reached.points, search.maximum)
        proposed += [unaimed(np.tile(rival.theta, (len(which), 1, 1))) for rival in rivals]
        rivals = []
        if not proposed or not len(which):
            break
        improved, points = improve(search.batch, some, join(proposed), reached)
        which = which[improved]
        ends = maximise(search.batch, problems.take(which), points, PARTS)
        # A start that seemed to lead higher can still end at the same maximum.
        has_moved = ~ends.converged | (ends.values > found.values[which] + PARTS.tolerance)
        which = which[has_moved]
        found.put(which, ends.take(has_moved))
    return found
