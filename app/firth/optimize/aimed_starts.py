"""Starts aimed at the rows that cause other maxima.

A doubtful row can be in two states. It can be *captured*, held near π = ½ for the information that
it gives there, or *released* to where the other rows put it. Leave the row out, and treat the rest
of the objective as quadratic along the cheapest move that changes its log-odds η. What remains is
a function of one variable,

    φ(η) = l_row(η) + ½ log(1 + q w(η)) + g(η - η̂) - (η - η̂)² / (2κs),

where q is the variance of η without the row, s is the same within the constraint, and g is the
pull of the rest. Each other mode of φ gives a start. The rest is usually flatter than its
information says, and the *stretch* κ allows for that.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from app.firth.likelihood.objective import weights_at
from app.firth.likelihood.point import Point
from app.firth.optimize.starts import Starts
from app.firth.optimize.suspects import Suspects, left_out
from app.firth.sample import Array, Indices, Mask

# Two φ are alike if their centres, in standard errors, and the logs of their s are this close.
ALIKE = 0.25
# φ' is a straight line beyond ±40, where w vanishes, so one far point on each side is enough.
_GRID = np.concatenate([[-1e15], 2 * np.sinh(np.linspace(-3.7, 3.7, 39)), [1e15]])


class Aim(NamedTuple):
    """How hard to look."""

    stretches: Array
    """Each κ to try, in increasing order."""
    modes: int
    """How many modes of φ to try for each problem."""

    @property
    def least_variance(self) -> float:
        """The least s at which φ can have two modes: the row's own curvature must beat 1 / κs.

        With t = qw, that curvature is ½ t / (1 + t)² - t / q at most, which peaks at this t.
        """
        stretch = self.stretches[-1]
        t = (math.sqrt(1 + 8 * stretch) - 1) / (4 * stretch)
        return float(2 * (1 + t) ** 2 * (t + 1 / stretch) / t)


def aimed_starts(suspects: Suspects, points: Array, aim: Aim, searched: Point | None) -> Starts:
    """The most promising starts for each problem, from the stationary point that it has reached."""
    at, moves = _best_modes(suspects, aim)
    pins = suspects.pins()
    if searched and len(pins):
        pins = pins[~_is_alike_at(searched, suspects, points)[pins]]
    # A row gives information until its log-odds is well below -log q.
    moves = np.concatenate([moves, -6 - 2 * np.log(suspects.variances[pins])])
    at = np.concatenate([at, pins])
    owners = suspects.owners[at]
    return Starts(owners, points[owners] + suspects.directions[at] * moves[:, None], suspects.x[at])


def _is_alike_at(maximum: Point, suspects: Suspects, points: Array) -> Mask:
    """Whether each φ is nearly what it is at `maximum`, where its row has been released already."""
    x, trials = suspects.x, suspects.trials
    log_odds = suspects.log_odds + np.vecdot(x, maximum.theta - points[suspects.owners])
    weights = weights_at(log_odds, trials)
    variances = left_out(np.vecdot(x @ maximum.inverse, x), weights)
    there = log_odds - variances * _own_slope(log_odds, trials, trials * variances)
    pulls = -_own_slope(suspects.log_odds, trials, trials * suspects.variances)
    here = suspects.log_odds + suspects.free_variances * pulls
    shifts = here / np.sqrt(suspects.free_variances) - there / np.sqrt(variances)
    is_alike: Mask = (
        np.maximum(abs(shifts), abs(np.log(suspects.free_variances / variances))) < ALIKE
    )
    return is_alike


def _best_modes(suspects: Suspects, aim: Aim) -> tuple[Indices, Array]:
    """The suspect and the move η - η̂ of the few modes that each problem should try."""
    at, moves, stretches, gains = _other_modes(suspects, aim.stretches)
    # Stretch inflates a mode's gain, so some of the gain is taken back.
    ranked = np.lexsort((np.log(stretches) / 4 - gains, suspects.owners[at]))
    owners = suspects.owners[at[ranked]]
    chosen = ranked[np.arange(len(owners)) - owners.searchsorted(owners) < aim.modes]
    return at[chosen], moves[chosen]


def _other_modes(suspects: Suspects, stretches: Array) -> tuple[Indices, Array, Array, Array]:
    """For each other mode of φ: its suspect, η - η̂, the least κ that shows it, and its gain."""
    trials, here, free = suspects.trials, suspects.log_odds, suspects.free_variances
    scales = trials * suspects.variances
    pulls = -_own_slope(here, trials, scales)
    moves = _GRID - here[:, None]
    slopes = _own_slope(_GRID, trials[:, None], scales[:, None]) + pulls[:, None]
    slopes = slopes[:, None] - (moves / free[:, None])[:, None] / stretches[:, None]
    is_rising = slopes > 0
    is_other = moves[:, :-1] * moves[:, 1:] > 0
    is_mode = (is_rising[..., :-1] > is_rising[..., 1:]) & is_other[:, None]
    at, ranks, cells = np.unravel_index(is_mode.ravel().nonzero()[0], is_mode.shape)
    is_least = ranks == ranks[at.searchsorted(at)]
    at, ranks, cells = at[is_least], ranks[is_least], cells[is_least]

    before, after = slopes[at, ranks, cells], slopes[at, ranks, cells + 1]
    move = (moves[at, cells + 1] * before - moves[at, cells] * after) / (before - after)
    own = _own_value(here[at] + [[0], [1]] * move, trials[at], scales[at])
    rest = move * (pulls[at] - move / (2 * stretches[ranks] * free[at]))
    return at, move, stretches[ranks], own[1] - own[0] + rest


def _own_value(log_odds: Array, trials: Array, scales: Array) -> Array:
    """l_row + ½ log(1 + qw), where `scales` is qm. The term yη is linear, and is a part of g."""
    loss = np.logaddexp(0, log_odds)
    value: Array = np.log1p(scales * np.exp(log_odds - 2 * loss)) / 2 - trials * loss
    return value


def _own_slope(log_odds: Array, trials: Array, scales: Array) -> Array:
    """The derivative of `_own_value`: -mπ + h(½ - π), with the leverage h = qw / (1 + qw)."""
    probability = expit(log_odds)
    odds = scales * (probability * expit(-log_odds))
    slope: Array = odds / (1 + odds) * (0.5 - probability) - trials * probability
    return slope
