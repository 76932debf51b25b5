"""Look for the other local solutions of some problems, since the objective is not concave."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from app.firth.likelihood.batch import Batch
from app.firth.likelihood.inverses import Inverses
from app.firth.likelihood.objective import PROVEN_VARIANCE, Prediction
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem
from app.firth.likelihood.rows import BLOCK_CELLS
from app.firth.matrices import inverse_root
from app.firth.optimize.aimed_starts import Aim, Starts, aimed_starts
from app.firth.optimize.constraints import Constraints
from app.firth.optimize.effort import FEW_ROWS, FIT_AIM, NARROW_AIM, WIDE_AIM, needs_broad_search
from app.firth.optimize.fisher_scoring import MAX_MOVE, fisher_scoring
from app.firth.optimize.outliers import Outliers, find_outliers
from app.firth.optimize.quasi_newton import Solutions, Stopping, maximise
from app.firth.optimize.suspects import SUSPECTS, find_suspects
from app.firth.sample import Array, Indices, Mask

# Close enough to tell which local solution a start leads to.
EXPLORING = Stopping(tolerance=3e-2, max_steps=60)
# Close enough to report: it leaves about 1e-5 of error in a limit or a statistic.
FINAL = Stopping(tolerance=4e-3, max_steps=200)
# A start has failed once the row that it moved is back within this much of its old log-odds.
RETURNED = 1.0
# It has failed too if its slope, kept up for this many standard errors, would not be enough.
LONGEST_CLIMB = 3.0


class Search:
    """Proposes starts for problems on one table, and solves them in double precision."""

    def __init__(self, problem: Problem, points: int, few_rows: int = FEW_ROWS) -> None:
        self.rows = problem.rows
        self.batch = Batch(self.rows, points)
        self.is_broad = needs_broad_search(
            len(self.rows), problem.rarer_outcomes, len(self.rows.dense_x), few_rows
        )

    @cached_property
    def _outliers(self) -> Outliers:
        return find_outliers(self.rows)

    @property
    def is_hard(self) -> bool:
        """Whether the table needs the widest aim."""
        return self.is_broad or self._outliers.has_wild_values

    @property
    def fit_aim(self) -> Aim:
        return WIDE_AIM if self.is_hard else FIT_AIM

    @property
    def branch_aim(self) -> Aim:
        return WIDE_AIM if self.is_hard else NARROW_AIM

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def solve(self, constraints: Constraints, starts: Array, stopping: Stopping) -> Solutions:
        return maximise(self.batch, constraints, starts, stopping)

    def explore(
        self, constraints: Constraints, starts: Starts, origins: Array, to_beat: Array
    ) -> Solutions:
        """Follow each start until it settles, falls back to its problem's origin, or cannot win."""
        origins, to_beat = origins[starts.owners], to_beat[starts.owners]

        def gives_up(live: Indices, points: Array, values: Array, lengths: Array) -> Mask:
            shifts = np.abs(np.vecdot(starts.targets[live], points - origins[live]))
            has_returned = np.maximum(shifts, lengths) < RETURNED
            return has_returned | (values + LONGEST_CLIMB * lengths < to_beat[live])

        stopping = EXPLORING._replace(highest=to_beat.max(), gives_up=gives_up)
        return self.solve(constraints.take(starts.owners), starts.points, stopping)

    def improve(self, held: Constraints, starts: Starts, found: Solutions) -> tuple[Indices, Array]:
        """The problems whose starts lead higher than their solution, and the best end of each."""
        ends = self.explore(held, starts, found.points, found.values)
        # A smaller gain is within the error of an end that is the same solution.
        gains = ends.values - found.values[starts.owners]
        (higher,) = (gains > EXPLORING.tolerance**2 / 10).nonzero()
        if len(higher) > 1:
            higher = higher[np.argsort(-ends.values[higher])]
            higher = higher[np.unique(starts.owners[higher], return_index=True)[1]]
        return starts.owners[higher], ends.points[higher]

    def aimed(
        self,
        constraints: Constraints,
        points: Array,
        max_variances: Array,
        aim: Aim,
        searched: Point | None = None,
    ) -> list[Starts]:
        """Starts that capture or release one doubtful row each, from these stationary points.

        `searched` is a maximum whose own search has been done.
        """
        (doubtful,) = (max_variances > PROVEN_VARIANCE).nonzero()
        # Twins share their information, so each has a modest q. A single row must have a large one.
        if len(doubtful) and not self._outliers.twins:
            (doubtful,) = (max_variances > NARROW_AIM.least_variance).nonzero()
        starts = []
        # Each suspect of each problem has a few vectors of its own.
        most = max(1, min(self.batch.size, BLOCK_CELLS // (2 * SUSPECTS * points.shape[1])))
        for first in range(0, len(doubtful), most):
            which = doubtful[first : first + most]
            held, at = constraints.take(which), points[which]
            suspects = find_suspects(self.batch, self._outliers.twins, held, at, aim.least_variance)
            if len(suspects.owners):
                aimed = aimed_starts(suspects, at, aim, searched)
                starts.append(aimed._replace(owners=which[aimed.owners]))
        return [each for each in starts if len(each.owners)]

    def releasing_tails(self, held: Constraints, points: Array, maximum: Point) -> list[Starts]:
        """Starts from the fit without each tail that holds up a direction at this maximum.

        Where a column has outliers of several sizes, releasing the largest only captures the next.
        """
        starts = []
        for tail in self._outliers.tails if self._outliers.has_wild_values else ():
            variances = maximum.variances()[tail]
            leverages = maximum.weights()[tail] * variances
            # A tail that is well informed, and not merely captured, has a small q where it counts.
            if leverages[variances > PROVEN_VARIANCE].sum() < 0.5:
                continue
            others = self.rows[np.delete(np.arange(len(self.rows)), tail)]
            if end := fisher_scoring(others, maximum.theta):
                near = nearest_starts(held, points, end.theta, end.point.inverse)
                # A start is of use only if it takes the tail far, and the way of its outcomes.
                before, after = (
                    Prediction(self.rows[tail], p).log_odds for p in (points, near.points)
                )
                falls = (before - after)[:, leverages.argmax()]
                if (is_released := (after.max(axis=1) < 0) & (falls > MAX_MOVE)).any():
                    starts.append(Starts._make(field[is_released] for field in near))
        return starts

    def scattered(self, points: Array, top: Point, count: int) -> Array:
        """Random points round each one (k x count x p), at several distances and steepnesses.

        They are scattered as if no row were captured.
        """
        freedom = np.maximum(1 - top.leverages(), 1e-4) ** 2
        root = inverse_root(self.rows.gram(top.weights() * freedom))
        shape = len(points), count
        noise = self._random.standard_normal((*shape, len(root))) @ root
        moved = points[:, None] + noise * 2.0 ** self._random.uniform(-2.0, 1.5, (*shape, 1))
        return moved * 2.0 ** self._random.uniform(-1.0, 3.0, (*shape, 1))


def nearest_starts(held: Constraints, points: Array, wanted: Array, inverse: Array) -> Starts:
    """The starts nearest to `wanted` (p, or k x r x p) that hold what each problem's point does."""
    moves = held.confine(wanted - points[:, None], Inverses(inverse))
    owners = np.arange(len(points)).repeat(moves.shape[1])
    starts = points[owners] + moves.reshape(len(owners), -1)
    return Starts(owners, starts, np.full(starts.shape, np.nan))


def join(starts: Sequence[Starts]) -> Starts:
    parts = zip(*starts, strict=True)
    return starts[0] if len(starts) == 1 else Starts._make(map(np.concatenate, parts))
