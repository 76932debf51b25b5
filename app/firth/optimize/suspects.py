"""The rows that could give the objective another maximum, as seen from a stationary point.

They are rows whose log-odds the other rows say little about: an outlier, a mistyped amount, or
the last rows that inform a coefficient. Several rows that share an outlying value, such as a
placeholder, move as one. They are *twins*, and count as one row.
"""

from typing import NamedTuple

import numpy as np

from app.firth.likelihood import objective
from app.firth.likelihood.batch import Batch
from app.firth.likelihood.inverses import Inverses
from app.firth.likelihood.objective import Prediction
from app.firth.likelihood.point import Point
from app.firth.likelihood.problem import Problem
from app.firth.likelihood.rows import Rows
from app.firth.matrices import TINY
from app.firth.optimize.constraints import Constraints, whitened_constraints
from app.firth.sample import Array, Indices, Mask

# How many rows each problem looks at closely to release, and as many to capture.
SUSPECTS = 5
# A row with this leverage is captured, alone or with a few rows like it.
CAPTURED = 0.15
# A captured row with this free variance pins a direction, and is released whatever the quadratic
# model says. When a second outlier holds up the rest, that model cannot see past it.
PIN_VARIANCE = 9.0
# A row that is nearer to π = ½ than this log-odds is within reach of the aimed starts.
FAR_RELEASED = -8.0
# A leverage is not told from 1 any closer than this. A row with such a leverage is alone in its
# level, which is harmless, unless it has a wild value and so comes as a set of twins.
LEVERAGE_ROUNDING = 1e-12
# The other rows say next to nothing of a row whose log-odds has this variance without it. So it is
# an outlier, even if it stands out in no one column, as when two amounts no longer agree.
LOOSE_VARIANCE = 40.0
# A row of a thin level can have that variance too. But were all the weights equal, it would share
# its leverage with another row at least, and so have little over a half.
THIN_LEVEL = 2 / 3


class Suspects(NamedTuple):
    """One entry for each pair of a problem and a row that is doubtful in it."""

    owners: Indices
    """The problem."""
    x: Array
    trials: Array
    log_odds: Array
    is_captured: Mask
    """Whether the row gives much of the information on its own log-odds."""
    variances: Array
    """Of the log-odds, with the row left out of the fit."""
    free_variances: Array
    """The same, counting only the moves that the problem's constraint allows."""
    directions: Array
    """The cheapest such move that raises the log-odds by one."""

    def pins(self) -> Indices:
        return (self.is_captured & (self.free_variances > PIN_VARIANCE)).nonzero()[0]


def find_suspects(
    batch: Batch,
    twins: list[Indices],
    constraints: Constraints,
    points: Array,
    least_variance: float,
) -> Suspects:
    """The rows and sets of twins whose `free_variances` are over `least_variance`."""
    rows = batch.rows_of(constraints.samples)
    chosen, is_candidate, inverses = _most_promising(batch, constraints, points, least_variance)
    x = rows.x.T[chosen]
    log_odds = np.matvec(x, points) + (0.0 if rows.offset is None else rows.offset[chosen])
    trials = np.ones(chosen.shape)
    if rows.trials is not None:
        trials = np.take_along_axis(np.atleast_2d(rows.trials), chosen, axis=1)
    if twins:
        merged = zip(
            (x, log_odds, trials), *(_as_one_row(rows[t], points) for t in twins), strict=True
        )
        x, log_odds, trials = (np.concatenate(parts, axis=1) for parts in merged)
    weights = objective.weights_at(log_odds, trials)
    moves = inverses.times(x)
    directions = constraints.confine(moves, inverses)
    variances, free = np.vecdot(moves, x), np.vecdot(directions, x)
    directions /= free[..., None]
    leverages = objective.leverages(weights, variances)
    variances, free = left_out(variances, weights), left_out(free, weights)
    fields = x, trials, log_odds, leverages > CAPTURED, variances, free, directions
    is_doubtful = free > least_variance
    is_doubtful[:, : chosen.shape[1]] &= is_candidate
    return Suspects._make([is_doubtful.nonzero()[0], *(field[is_doubtful] for field in fields)])


def left_out(variances: Array, weights: Array) -> Array:
    """q / (1 - wq): the variance of a row's log-odds from the other rows alone."""
    remainders: Array = np.maximum(1 - weights * variances, LEVERAGE_ROUNDING)
    return variances / remainders


def least_informed(maximum: Point) -> tuple[Indices, Array]:
    """The few rows that the others say least of, and their variances from the others alone."""
    variances = left_out(maximum.variances(), maximum.weights())
    variances[variances >= 1 / LEVERAGE_ROUNDING] = 0.0
    rows = np.argpartition(variances, -min(SUSPECTS, len(variances)))[-SUSPECTS:]
    return rows, variances[rows]


def loose_rows(problem: Problem, maximum: Point) -> Indices:
    """Those of them that are outliers. So is a row of the rarer outcome that is all but certain."""
    rows, variances = least_informed(maximum)
    x = problem.rows.x.T[rows]
    is_apart = np.vecdot(x @ problem.inverse_moments, x) > THIN_LEVEL * len(problem.rows)
    is_rare = problem.signs[rows] * (problem.total_events - problem.total_others) > 0
    is_certain = maximum.log_odds()[rows] < FAR_RELEASED
    loose: Indices = rows[is_apart & (variances > LOOSE_VARIANCE) | is_rare & is_certain]
    return loose


def _most_promising(
    batch: Batch, constraints: Constraints, points: Array, least_variance: float
) -> tuple[Indices, Mask, Inverses]:
    """The single rows to look at for each problem (k x r), and which of them are not padding.

    I⁻¹ at each point comes with them.
    """
    inverses, blocks = batch.row_values(points, constraints.samples)
    sideways = inverses.times(constraints.directions[:, None])[:, 0]
    sideways /= np.sqrt(np.vecdot(sideways, constraints.directions) + TINY)[:, None]
    joint = [
        (which, whitened_constraints(basis, inverses, which)[1])
        for which, basis in constraints.joint_problems
    ]
    chosen, costs, first = [], [], 0
    for prediction, weights, variances in blocks:
        # Few rows are doubtful at any point, and the others need no more work.
        is_doubtful = variances * (1 + least_variance * weights) > least_variance
        is_open: Mask = np.logical_or.reduce(is_doubtful)
        is_open[0] = True  # There is always one to choose.
        (some,) = is_open.nonzero()
        rows, weights, variances = prediction.rows[some], weights[:, some], variances[:, some]
        free = variances - np.square(rows.predict(sideways))
        for which, several in joint:
            free[which] -= [np.square(rows.predict(each)).sum(axis=0) for each in several]
        free = left_out(np.maximum(free, TINY), weights)
        leverages = objective.leverages(weights, variances)
        cheapest, cost = _lowest(_costs(prediction.log_odds[:, some], leverages, free))
        chosen.append(some[cheapest] + first)
        costs.append(cost)
        first += len(is_open)
    best, cost = chosen[0], costs[0]
    if len(chosen) > 1:
        lowest, cost = _lowest(np.dstack(costs))
        best = np.take_along_axis(np.dstack(chosen), lowest, axis=-1)
    return np.concatenate(best, axis=-1), np.concatenate(cost, axis=-1) < np.inf, inverses


def _costs(log_odds: Array, leverages: Array, free_variances: Array) -> Array:
    """How unpromising each row is to release, and to capture (2 x k x n).

    The two are ranked apart, since a separated table has many rows to capture, and they would
    crowd out the few to release.
    """
    gains = np.log(free_variances)
    # Capture loses about η² / 2κs of likelihood, for a usual κ, and gains ½ log s of penalty.
    losses = np.square(log_odds) / (4 * free_variances)
    is_captured = leverages > CAPTURED
    to_release = np.where(is_captured & (leverages < 1 - LEVERAGE_ROUNDING), -gains, np.inf)
    return np.array([to_release, np.where(is_captured, np.inf, losses - gains)])


def _lowest(costs: Array) -> tuple[Indices, Array]:
    """The places and values of the lowest few along the last axis. It overwrites them.

    For so few, this is several times quicker than `argpartition`.
    """
    flat, firsts = costs.reshape(-1), np.arange(0, costs.size, costs.shape[-1])
    shape = *costs.shape[:-1], SUSPECTS
    places, values = np.empty((len(firsts), SUSPECTS), np.intp), np.empty((len(firsts), SUSPECTS))
    for rank in range(SUSPECTS):
        places[:, rank] = lowest = flat.reshape(len(firsts), -1).argmin(axis=1)
        values[:, rank] = flat[cells := firsts + lowest]
        flat[cells] = np.inf
    return places.reshape(shape), values.reshape(shape)


def _as_one_row(twins: Rows, points: Array) -> tuple[Array, Array, Array]:
    """The x, log-odds and trials of a row that weighs as much as the twins, at each point."""
    prediction = Prediction(twins, points)
    weights = objective.weights(prediction)
    total = weights.sum(axis=1, keepdims=True)
    expected = prediction.expected.sum(axis=1, keepdims=True)
    odds = expected / twins.times_trials(prediction.complement).sum(axis=1, keepdims=True)
    return (twins.total(weights) / total)[:, None], np.log(odds), total * (1 + odds) ** 2 / odds
